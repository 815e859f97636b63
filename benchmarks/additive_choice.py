"""How well ``fit_additive`` chooses its lambdas: ``python -m benchmarks.additive_choice``.

A run's regret is its mean absolute error over that of the best lambdas, which a search finds with
knowledge of the true quantile. A cell is the median regret of some runs in one setting.
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from scipy import stats

import quantilepath as qp

from .choice import NOISES, SIGNALS
from .markdown import print_header, print_row

# The signals of the three variables, their options in s(), and the correlation of the variables.
MODELS = {
    "Wave, peak and hinge": (("wave", "peak", "hinge"), ("", "", ""), 0.0),
    "The same, variables correlated at 0.8": (("wave", "peak", "hinge"), ("", "", ""), 0.8),
    "Chirp, growth and no effect": (("chirp", "growth", None), ("", "", ""), 0.3),
    "Order 2, increasing and convex": (
        ("wave", "growth", "hinge"),
        ("order=2, ", "shape='increasing', ", "shape='convex', "),
        0.3,
    ),
}
CELLS = list(itertools.product(("heavy", "widening"), (200, 1000), (0.05, 0.5, 0.9)))
_STEPS = 9.0, 3.0, 1.7


def simulate(
    rng: np.random.Generator, model: str, noise: str, rows: int, tau: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """The data, and the true quantile of each row."""
    signals, _, correlation = MODELS[model]
    normal = np.sqrt(1 - correlation) * rng.normal(size=(3, rows))
    x = stats.norm.cdf(normal + np.sqrt(correlation) * rng.normal(size=rows))
    z = rng.normal(size=rows)
    centre = 0.5 * z + sum(SIGNALS[name](x[k]) for k, name in enumerate(signals) if name)
    scale = 0.25 + 1.5 * x[0] if noise == "widening" else 1.0
    y = centre + scale * NOISES[noise].rvs(rows, random_state=rng)
    data = pd.DataFrame({"x0": x[0], "x1": x[1], "x2": x[2], "z": z, "y": y})
    return data, centre + scale * NOISES[noise].ppf(tau)


def error(
    model: str, data: pd.DataFrame, truth: np.ndarray, tau: float, lams: list
) -> tuple[float, list]:
    """Of the fit at these lambdas, of which None is chosen; also the lambdas that it had."""
    terms = (f"s(x{k}, {options}lam={lams[k]})" for k, options in enumerate(MODELS[model][1]))
    fit = qp.fit_additive("y ~ z + " + " + ".join(terms), data, tau)
    return float(np.abs(fit.predict(data) - truth).mean()), list(fit.lam.values())


def least_error(model: str, data: pd.DataFrame, truth: np.ndarray, tau: float, lams: list) -> float:
    """From ``lams``, each lambda in turn moves in ever finer steps while the error falls."""
    least = error(model, data, truth, tau, lams)[0]
    for step, term in itertools.product(_STEPS, range(len(lams))):
        for factor in step, 1 / step:
            before = least
            while True:
                tried = [lam * factor if k == term else lam for k, lam in enumerate(lams)]
                if (found := error(model, data, truth, tau, tried)[0]) >= 0.9999 * least:
                    break
                least, lams = found, tried
            if least < before:
                break
    return least


def regret(rng: np.random.Generator, model: str, noise: str, rows: int, tau: float) -> float:
    data, truth = simulate(rng, model, noise, rows, tau)
    chosen, lams = error(model, data, truth, tau, [None] * 3)
    return chosen / least_error(model, data, truth, tau, lams)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print_header("Terms", "Median cell", "Worst cell", "Worst run")
    for model in MODELS:
        runs = [[regret(rng, model, *cell) for _ in range(options.runs)] for cell in CELLS]
        cells = np.median(runs, axis=1)
        print_row(model, *(f"{v:.2f}" for v in (np.median(cells), cells.max(), np.max(runs))))


if __name__ == "__main__":
    main()
