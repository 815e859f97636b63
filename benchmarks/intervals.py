"""How often the 95% intervals of ``inference`` cover: ``python -m benchmarks.intervals``.

Each cell draws its samples from a model whose quantiles are linear, with known coefficients.
"""

import argparse
import warnings
import zlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse, stats

import quantilepath as qp

from .markdown import print_header, print_row

NOISES = {
    "normal": stats.norm(),
    "t3": stats.t(3),
    "lognormal": stats.lognorm(1),
    "exponential": stats.expon(),
    "uniform": stats.uniform(),
    "Cauchy": stats.cauchy(),
}


@dataclass(frozen=True)
class Cell:
    """``y = 1 + x + (1 + widening * x) * noise``, where x is the first column."""

    n: int
    tau: float
    noise: str = "normal"
    widening: float = 0.0
    columns: int = 2  # the others are normal, and have no effect
    ones: int = 0  # x is a dummy with this many ones, or else
    skewed: bool = False  # lognormal, or else uniform from 0 to 2
    weights: float = 0.0  # the standard deviation of their logarithm
    informative: bool = False  # rows with low noise are sampled thinly, and weighted to match
    units: int = 0  # groups of rows, which share x and part of the noise unless they have effects
    correlation: float = 0.5  # of the normal scores of the noise within a unit
    effects: bool = False  # each unit has a dummy, and its noise is autoregressive if clustered
    clustered: bool = False
    bounded: bool = False  # the coefficients may not be negative; those of 0 are on the boundary

    def __str__(self) -> str:
        parts = {
            f"{self.noise} noise": True,
            f"widening by 1 + {self.widening:g} x": self.widening,
            f"{self.columns} columns": self.columns != 2,
            f"dummy with {self.ones} ones": self.ones,
            "lognormal x": self.skewed,
            "survey weights": self.weights,
            "weights that depend on y": self.informative,
            f"{self.units} unit effects": self.effects,
            "clustered by unit" if self.effects else f"{self.units} clusters": self.clustered,
            "binding bounds": self.bounded,
        }
        return ", ".join(part for part, applies in parts.items() if applies)

    def draw(self, rng: np.random.Generator) -> dict:
        """The arguments of ``inference``."""
        unit = np.arange(self.n) * (self.units or self.n) // self.n
        x = rng.lognormal(size=self.n) if self.skewed else rng.uniform(0, 2, self.n)
        scores, effect = rng.normal(size=self.n), np.zeros(self.n)
        weights = rng.lognormal(0, self.weights, self.n) if self.weights else None
        if self.informative:
            pool = rng.normal(size=10 * self.n)
            chances = np.where(pool < -0.3, 0.2, 0.8)
            sampled = np.flatnonzero(rng.random(len(pool)) < chances)[: self.n]
            scores, weights = pool[sampled], 1 / chances[sampled]
        if self.effects:
            effect = rng.normal(size=self.units)[unit]
            x += np.abs(effect)
            if self.clustered:
                x, scores = x + np.abs(self._serial(rng.normal(size=self.n))), self._serial(scores)
        elif self.units:
            shared = np.sqrt(self.correlation) * rng.normal(size=self.units)[unit]
            x, scores = x[unit], shared + np.sqrt(1 - self.correlation) * scores
        if self.ones:
            x = 1.0 * (np.arange(self.n) < self.ones)
        noise = NOISES[self.noise].ppf(stats.norm.cdf(scores))
        X = np.column_stack([x, rng.normal(size=(self.n, self.columns - 1))])
        if self.effects:
            X = sparse.hstack([X, sparse.eye(self.units, format="csr")[unit][:, 1:]], format="csr")
        return {
            "X": X,
            "y": 1 + x + effect + (1 + self.widening * x) * noise,
            "tau": self.tau,
            "sample_weight": weights,
            "cluster": unit if self.clustered else None,
            "constraints": qp.NonNegative() if self.bounded else (),
        }

    def _serial(self, shocks: np.ndarray) -> np.ndarray:
        """Standard normal still, but autoregressive within each unit."""
        series = shocks.reshape(self.units, -1).T
        for before, now in pairwise(series):
            now[:] = self.correlation * before + np.sqrt(1 - self.correlation**2) * now
        return series.T.ravel()

    def truth(self) -> np.ndarray:
        """The intercept and the first two coefficients. Unit effects make the intercept random."""
        quantile = NOISES[self.noise].ppf(self.tau)
        return np.array([np.nan if self.effects else 1 + quantile, 1 + self.widening * quantile, 0])


CELLS = [
    Cell(50, 0.5, "t3", widening=2),
    Cell(50, 0.1, "lognormal"),
    Cell(50, 0.99),
    Cell(100, 0.95),
    Cell(100, 0.75, "Cauchy", widening=4),
    Cell(150, 0.25, "exponential", columns=12),
    Cell(300, 0.9, "t3", widening=1, skewed=True),
    Cell(400, 0.01, "t3", widening=1),
    Cell(1000, 0.99, "lognormal", widening=3),
    Cell(2000, 0.5, "t3", widening=3, columns=8),
    Cell(20000, 0.95, widening=1),
    Cell(500, 0.5, "t3", ones=20, widening=2),
    Cell(500, 0.9, ones=20),
    Cell(500, 0.95, ones=20),
    Cell(5000, 0.25, "lognormal", ones=30),
    Cell(100, 0.5, "t3", weights=1),
    Cell(500, 0.05, widening=1, weights=1),
    Cell(4000, 0.5, "lognormal", weights=1),
    Cell(300, 0.1, informative=True),
    Cell(300, 0.8, "t3", informative=True),
    Cell(240, 0.5, "t3", units=12, clustered=True),
    Cell(500, 0.9, widening=1, units=50, clustered=True, correlation=0.3),
    Cell(1000, 0.02, units=100, clustered=True),
    Cell(400, 0.25, ones=50, units=40, clustered=True),
    Cell(3000, 0.5, units=300, clustered=True, weights=0.5),
    Cell(150, 0.5, "t3", units=25, effects=True),
    Cell(150, 0.9, units=25, effects=True),
    Cell(500, 0.5, units=100, effects=True, clustered=True),
    Cell(400, 0.1, "t3", units=40, effects=True, clustered=True),
    Cell(200, 0.75, "t3", widening=1, bounded=True),
    # Here the estimate itself is biased, and the interval is extended for that.
    Cell(250, 0.9, widening=0.5, units=50, effects=True, clustered=True),
]


def intervals(cell: Cell, method: str, runs: int, seed: int) -> np.ndarray:
    """A (runs, 3, 2) array, which is NaN where the method refuses."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
    ends = np.full((runs, 3, 2), np.nan)
    for run in range(runs):
        arguments = cell.draw(rng)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", qp.QuantilePathWarning)
            try:
                ends[run] = qp.inference(**arguments, method=method).conf_int()[:3]
            except ValueError:
                if method == "auto":
                    raise
    return ends


def coverage(cell: Cell, ends: np.ndarray) -> np.ndarray:
    return np.mean((ends[..., 0] <= cell.truth()) & (cell.truth() <= ends[..., 1]), axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=600)
    parser.add_argument("--seed", type=int, default=31)
    options = parser.parse_args()
    print_header("n", "τ", "Design", "Intercept", "x", "Null column", "x unbounded", "x by `nid`")
    for cell in CELLS:
        ends, plain = (intervals(cell, m, options.runs, options.seed) for m in ("auto", "nid"))
        unbounded = np.isinf(ends[:, 1]).any(axis=1).mean()
        shares = [*coverage(cell, ends), unbounded, coverage(cell, plain)[1]]
        shown = [f"{100 * share:.1f}" for share in shares]
        print_row(cell.n, cell.tau, cell, "" if cell.effects else shown[0], *shown[1:])


if __name__ == "__main__":
    main()
