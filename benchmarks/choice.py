"""How well lambda is chosen, on simulated data: ``python -m benchmarks.choice``.

A trend's regret is its mean absolute error over that of the best segment on the same path. A cell
is the median regret of some runs with one signal, noise, size and level.
"""

import argparse
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import signal, stats

import quantilepath as qp

from .markdown import print_header, print_row

SIGNALS = {
    "wave": lambda x: np.cos(5 * np.pi * x),
    "chirp": lambda x: 1.2 * np.sin(14 * x**2),
    "peak": lambda x: x + 2 / (1 + ((x - 0.6) / 0.06) ** 2),
    "hinge": lambda x: 5 * np.maximum(x - 0.55, 0),
    "growth": lambda x: 2 * (1 - np.exp(-4 * x)),
}
NOISES = {
    "normal": stats.norm(scale=0.35),
    "heavy": stats.t(2.5, scale=0.25),
    "skewed": stats.gamma(1.5, scale=0.3),
    "widening": stats.logistic(scale=0.2),
}
LEVELS = (0.03, 0.2, 0.5, 0.9, 0.97)


@dataclass(frozen=True)
class Trends:
    """A grid of cells."""

    signals: tuple[str, ...] = ("wave", "peak", "hinge")
    noises: tuple[str, ...] = ("heavy", "skewed")
    sizes: tuple[int, ...] = (400,)
    levels: tuple[float, ...] = (0.05, 0.5, 0.9)
    order: int = 1
    correlation: float = 0.0
    criterion: str = "auto"
    constraints: Any = ()
    rounding: float = 0.0
    is_weighted: bool = False
    repeats: int = 1

    def cells(self) -> Iterator[tuple[str, str, int, float]]:
        return itertools.product(self.signals, self.noises, self.sizes, self.levels)

    def regrets(self, rng: np.random.Generator, *cell: Any) -> list[float]:
        """Those of the criterion and of SIC, in one run."""
        shape, noise, n, tau = cell
        x = np.repeat(np.sort(rng.random(n // self.repeats)), self.repeats)
        if self.correlation:
            x = np.linspace(0, 1, n)
        scale = 0.25 + 1.5 * x if noise == "widening" else 1.0
        errors = NOISES[noise].ppf(stats.norm.cdf(autoregressive(rng, self.correlation, n)))
        y = SIGNALS[shape](x) + scale * errors
        if self.rounding:
            y = self.rounding * np.round(y / self.rounding)
        options = {
            "criterion": self.criterion,
            "constraints": self.constraints,
            "sample_weight": rng.lognormal(0, 0.7, n) if self.is_weighted else None,
        }
        trend = qp.fit_trend(x, y, tau, self.order, **options)
        truth = (SIGNALS[shape](x) + scale * NOISES[noise].ppf(tau))[:: self.repeats]
        least = np.abs(trend.path.coef - truth).mean(axis=1).min()
        return [
            np.abs(fit.coef - truth).mean() / least for fit in (trend, trend.path.select("sic"))
        ]


_SERIAL = Trends(noises=("normal", "heavy"), sizes=(300, 1000))
TRENDS = {
    "Independent noise": Trends(tuple(SIGNALS)[:4], tuple(NOISES), (200, 1000), LEVELS),
    "Order 0": Trends(order=0),
    "Order 2": Trends(order=2),
    "Order 3": Trends(order=3),
    "`Monotone`": Trends(("hinge", "growth"), tuple(NOISES), constraints=qp.Monotone()),
    "y rounded to 0.25": Trends(rounding=0.25),
    "Lognormal weights": Trends(is_weighted=True),
    "Ten rows at each x": Trends(repeats=10),
    "AR(1) noise, 0.7": replace(_SERIAL, correlation=0.7),
    "AR(1) noise, 0.8": replace(_SERIAL, correlation=0.8),
}
VALIDATED = {
    'AR(1) noise, 0.75, by `"cv"`': Trends(noises=("normal",), correlation=0.75, criterion="cv"),
}


def autoregressive(rng: np.random.Generator, correlation: float, *shape: int) -> np.ndarray:
    """Standard normal values, which follow AR(1) along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks)


def sparse_regression(
    rng: np.random.Generator, rows: int, columns: int, effects: list[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y and the coefficients. Neighbouring columns correlate by 0.3, and the noise is t3."""
    X, coef = autoregressive(rng, 0.3, rows, columns), np.zeros(columns)
    coef[rng.choice(columns, len(effects), replace=False)] = effects
    return X, X @ coef + rng.standard_t(3, rows), coef


def study_trends(grids: dict[str, Trends], rng: np.random.Generator, runs: int) -> None:
    for name, grid in grids.items():
        regrets = [[grid.regrets(rng, *cell) for _ in range(runs)] for cell in grid.cells()]
        ours, sic = np.quantile(np.median(regrets, axis=1), [0.5, 0.9, 1], axis=0).T
        print_row(
            name, len(regrets), *(f"{r:.2f}" for r in ours), ", ".join(f"{r:.2f}" for r in sic)
        )


def lasso_run(rng: np.random.Generator, rows: int, columns: int, tau: float) -> list[list[float]]:
    """The check loss on new rows and the number of false columns, under "auto" and under SIC."""
    X, y, coef = sparse_regression(rng, rows + 2000, columns, [2.0, -1.5, 1.0])
    path, results = qp.fit_path(X[:rows], y[:rows], tau), []
    for fit in path.select("auto"), path.select("sic"):
        errors = y[rows:] - fit.predict(X[rows:])
        results.append(
            [np.mean(errors * (tau - (errors < 0))), np.count_nonzero(fit.coef[coef == 0])]
        )
    return results


def study_lasso(rng: np.random.Generator, runs: int) -> None:
    print_header("Lasso", "τ", "Loss on new rows, over SIC's", "False columns", "SIC's")
    shapes = (150, 20), (1000, 100), (100, 400), (200, 500)
    for (rows, columns), tau in itertools.product(shapes, (0.05, 0.5, 0.9)):
        ours, sic = np.mean([lasso_run(rng, rows, columns, tau) for _ in range(runs)], axis=0)
        figures = f"{ours[0] / sic[0]:.3f}", f"{ours[1]:.1f}", f"{sic[1]:.1f}"
        print_row(f"{rows:,} × {columns}", tau, *figures)  # noqa: RUF001


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    seed = parser.parse_args().seed
    warnings.simplefilter("ignore", qp.QuantilePathWarning)  # SIC often meets its cap
    print_header("Trends", "Cells", "Median cell", "90th percentile", "Worst", "SIC's three")
    for grids in TRENDS, VALIDATED:
        study_trends(grids, np.random.default_rng(seed), runs=9)
    print()
    study_lasso(np.random.default_rng(seed), runs=30)


if __name__ == "__main__":
    main()
