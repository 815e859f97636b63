"""Additive models and a growth chart beside quantreg's rqss: ``python -m benchmarks.additive``.

It needs ``Rscript`` with quantreg on PATH. At given lambdas the excess is that of rqss's objective
over ours, for levels that are fitted apart as rqss fits them.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row, verdict

CENTILES = [0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97]


def rqss(data: pd.DataFrame, formula: str, taus: list, lams: Any, limit: float) -> list[float]:
    """Its seconds and objective; past ``limit`` seconds, that and NaN. None is Schwarz's choice."""
    lambdas = "aic" if lams is None else ",".join(map(str, 2 * np.ravel(lams)))
    script = Path(__file__).with_suffix(".R")
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        command = ["Rscript", script, folder, formula, ",".join(map(str, taus)), lambdas]
        try:
            output = subprocess.check_output(command, text=True, timeout=limit)
        except subprocess.TimeoutExpired:
            return [limit, np.nan]
    return list(map(float, output.split()))


def report(name: str, ours: float, theirs: float, excess: float, target: float) -> None:
    shown = "" if np.isnan(excess) else f"{excess:.0e}"
    ratio = theirs / ours
    met = verdict(f"{target:g}x", ratio >= target)
    print_row(name, duration(ours), duration(theirs), f"{ratio:.3g}x", shown, met)


def three_terms(rng: np.random.Generator, digits: int | None, limit: float) -> None:
    x, z = rng.random((3, 10_000)), rng.normal(size=10_000)
    x = x if digits is None else x.round(digits)
    y = np.sin(6 * x[0]) + 4 * (x[1] - 0.4) ** 2 + np.tanh(9 * x[2] - 5) + 0.5 * z
    data = pd.DataFrame({"x0": x[0], "x1": x[1], "x2": x[2], "z": z})
    data["y"] = y + 0.5 * rng.standard_t(3, len(y))
    tuning, tuned = fastest(lambda: qp.fit_additive("y ~ z + s(x0) + s(x1) + s(x2)", data))
    lams = list(tuned.lam.values())
    given = "y ~ z + " + " + ".join(f"s(x{k}, lam={lam})" for k, lam in enumerate(lams))
    fitting, fit = fastest(lambda: qp.fit_additive(given, data))
    in_r = "y ~ z + " + " + ".join(f"qss(x{k}, lambda = lam[{k + 1}])" for k in range(3))
    seconds, objective = rqss(data, in_r, [0.5], lams, limit)
    name = f"Three terms of {len(np.unique(x[0])):,} values"
    note = " (rqss stopped)" if np.isnan(objective) else ""
    report(f"{name}, one fit{note}", fitting, seconds, objective / fit.objective - 1, 3)
    report(f"{name}, tuned, beside ten fits{note}", tuning, 10 * seconds, np.nan, 1)


def growth_chart(rng: np.random.Generator, limit: float) -> None:
    """The chart of docs/trends.md."""
    age = rng.uniform(0, 20, 5000).round(2)
    typical = 50 + 110 * (1 - np.exp(-age / 6)) + 20 / (1 + np.exp(13 - age))
    data = pd.DataFrame({"x0": age, "y": typical * rng.normal(1, 0.04, len(age))})

    def chart(**options: Any) -> Any:
        return qp.fit_trend(data.x0, data.y, CENTILES, constraints=qp.Monotone(), **options)

    in_r = "y ~ qss(x0, constraint = 'I', lambda = lam)"
    tuning, tuned = fastest(chart)
    report("Growth chart, tuned", tuning, rqss(data, in_r, CENTILES, None, limit)[0], np.nan, 5)
    seconds, objective = rqss(data, in_r, CENTILES, tuned.lam, limit)
    excess = objective / chart(lam=tuned.lam, noncrossing=False).objective - 1
    report("Growth chart, given λ", fastest(lambda: chart(lam=tuned.lam))[0], seconds, excess, 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--limit", type=float, default=60, help="seconds for each run of R")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print_header("Workload", "Ours", "rqss", "Ratio", "Its excess", "Target")
    growth_chart(rng, options.limit)
    for digits in 2, 3, None:
        three_terms(rng, digits, options.limit)


if __name__ == "__main__":
    main()
