"""The manual's analyses beside quantreg, and what inference costs beyond its fits.

Run ``python -m benchmarks.analyses``, with ``Rscript`` on PATH. No side draws its plots.
"""

import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from linearmodels.datasets import wage_panel
from scipy import sparse
from statsmodels.datasets import engel
from threadpoolctl import threadpool_limits

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row
from .panels import Panel

ENGEL, WAGES = engel.load_pandas().data, wage_panel.load()
WAGE_MODEL = "lwage ~ educ + exper + I(exper**2) + union + married + C(occupation) + C(year)"
RESAMPLES = 200


def engel_analysis(method: str) -> tuple:
    result = qp.inference("foodexp ~ income", ENGEL, np.arange(1, 20) / 20, method=method)
    return result.conf_int(), result.test_equal_slopes()


def wage_equation(method: str) -> np.ndarray:
    options = {"cluster": "nr", "method": method, "n_resamples": RESAMPLES}
    return qp.inference(WAGE_MODEL, WAGES, [0.1, 0.25, 0.5, 0.75, 0.9], **options).conf_int()


def print_beside_quantreg(folder: Path) -> None:
    ENGEL.to_csv(folder / "engel.csv")
    WAGES.to_csv(folder / "wages.csv")
    command = ["Rscript", str(Path(__file__).with_suffix(".R")), str(folder)]
    rank, nid, boot, statistic = map(float, subprocess.check_output(command).split())
    print_header("Analysis", "Our method", "Time", "quantreg's", "Time", "Ratio")
    for analysis, method, peer, theirs in [
        (engel_analysis, "auto", "rank", rank),
        (engel_analysis, "rank", "rank", rank),
        (engel_analysis, "nid", "nid", nid),
        (wage_equation, "auto", "boot", boot),
        (wage_equation, "bootstrap", "boot", boot),
    ]:
        ours, name = fastest(partial(analysis, method))[0], analysis.__name__.split("_")[0].title()
        print_row(name, method, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}")
    barro = pd.read_csv(folder / "barro.csv")
    result = qp.inference(barro.iloc[:, 1:6], barro["y.net"], [0.1, 0.9], method="nid")
    print(f"\nEqual slopes on barro: {result.test_equal_slopes()}; quantreg has {statistic}\n")


def refits(X: sparse.csr_array, y: np.ndarray, unit: np.ndarray) -> None:
    rng, fit, units = np.random.default_rng(0), qp.fit(X, y), unit.max() + 1
    for _ in range(RESAMPLES):
        counts = np.bincount(rng.integers(units, size=units), minlength=units)
        qp.fit(X, y, sample_weight=counts[unit], warm_start=fit)


def print_costs(rng: np.random.Generator) -> None:
    def compare(name: str, call: partial, unit: str, base: partial) -> None:
        ours, least = fastest(call)[0], fastest(base)[0]
        print_row(name, duration(ours), unit, f"{ours / least:.1f}")

    print_header("Call", "Time", "Compared with", "Ratio")
    X = rng.normal(size=(50_000, 10))
    y = X.sum(axis=1) + rng.standard_t(3, len(X))
    for method in "nid", "auto":
        call = partial(qp.inference, X, y, method=method)
        compare(f"`{method}`, 50,000 x 11", call, "one fit", partial(qp.fit, X, y))
    for units, periods in (200, 11), (100_000, 5):
        panel = Panel(units, periods, 0.5).draw(rng)
        X, y, (unit,) = panel["X"], panel["y"], panel["absorb"]
        dummies = sparse.hstack([X, sparse.eye(units, format="csr")[unit][:, 1:]], format="csr")
        absorbed = partial(qp.inference, X, y, absorb=unit, cluster=unit)
        name = f"{units:,} units of {periods} rows, clustered"
        compare(f"{name}, absorbed", absorbed, "one fit", partial(qp.fit, dummies, y))
        if units < 1000:
            explicit = partial(qp.inference, dummies, y, cluster=unit)
            for form, call in ("absorbed", absorbed), ("dummies", explicit):
                resampled = partial(call, method="bootstrap", n_resamples=RESAMPLES)
                base = partial(refits, dummies, y, unit)
                compare(f"{name}, {form}, bootstrap", resampled, f"{RESAMPLES} refits", base)


def main() -> None:
    warnings.simplefilter("ignore", qp.QuantilePathWarning)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        print_beside_quantreg(Path(folder))
        print_costs(np.random.default_rng(55))


if __name__ == "__main__":
    main()
