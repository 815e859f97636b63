"""Coverage with absorbed factors and with dependent rows: ``python -m benchmarks.panels``."""

import argparse
import warnings
import zlib
from dataclasses import dataclass

import numpy as np
from scipy import signal, stats

import quantilepath as qp

from .intervals import NOISES
from .markdown import print_header, print_row


def autoregressive(shocks: np.ndarray, correlation: float) -> np.ndarray:
    """Standard normal still, along the last axis."""
    scaled = shocks * np.sqrt(1 - correlation**2)
    scaled[..., 0] = shocks[..., 0]
    return signal.lfilter([1], [1, -correlation], scaled)


@dataclass(frozen=True)
class Panel:
    """``y = x + effects + (1 + widening * x) * noise``, beside a column with no effect."""

    units: int
    periods: int
    tau: float
    noise: str = "normal"
    widening: float = 0.0
    correlation: float = 0.0  # of neighbouring periods; if it is not 0, units are clusters
    second: int = 0  # the levels of a second factor, which rows get at random
    unbalanced: bool = False  # each unit keeps from one to all of its periods
    weights: float = 0.0  # the standard deviation of their logarithm

    def __str__(self) -> str:
        parts = {
            f"{self.units:,} units of {'1 to ' * self.unbalanced}{self.periods} rows": True,
            f"{self.second:,} levels of a second factor": self.second,
            f"{self.noise} noise": True,
            f"widening by 1 + {self.widening:g} x": self.widening,
            f"AR({self.correlation:g}) and clustered": self.correlation,
            "survey weights": self.weights,
        }
        return ", ".join(part for part, applies in parts.items() if applies)

    def draw(self, rng: np.random.Generator) -> dict:
        shape = self.units, self.periods
        lengths = rng.integers(1, self.periods + 1, self.units) if self.unbalanced else shape[1]
        kept = np.broadcast_to(np.arange(self.periods) < np.reshape(lengths, (-1, 1)), shape)
        x, other, scores = autoregressive(rng.normal(size=(3, *shape)), self.correlation)[:, kept]
        unit = np.nonzero(kept)[0]
        effect, factors = rng.normal(size=self.units)[unit], [unit]
        x = 2 * stats.norm.cdf(x) + np.abs(effect)
        if self.second:
            factors.append(rng.integers(self.second, size=len(x)))
            effect += rng.normal(size=self.second)[factors[1]]
        noise = NOISES[self.noise].ppf(stats.norm.cdf(scores))
        return {
            "X": np.column_stack([x, other]),
            "y": x + effect + (1 + self.widening * x) * noise,
            "tau": self.tau,
            "absorb": factors,
            "cluster": unit if self.correlation else None,
            "sample_weight": rng.lognormal(0, self.weights, len(x)) if self.weights else None,
        }

    def truth(self) -> np.ndarray:
        return np.array([1 + self.widening * NOISES[self.noise].ppf(self.tau), 0])


@dataclass(frozen=True)
class Series:
    """``y = 1 + x + (1 + widening * x) * noise``; x, a further column and the noise all persist."""

    n: int
    tau: float
    block_length: int
    correlation: float = 0.0  # of an autoregression, or else a moving mean over ``block_length``
    noise: str = "normal"
    widening: float = 0.0
    trend: bool = False  # x is the time

    def __str__(self) -> str:
        kind = f"AR({self.correlation:g})" if self.correlation else "moving mean"
        parts = {
            f"{self.n:,} steps, {kind}, `block_length={self.block_length}`": True,
            f"{self.noise} noise": True,
            f"widening by 1 + {self.widening:g} x": self.widening,
            "x is the time": self.trend,
        }
        return ", ".join(part for part, applies in parts.items() if applies)

    def draw(self, rng: np.random.Generator) -> dict:
        steps = 1 if self.correlation else self.block_length
        shocks = rng.normal(size=(3, self.n + steps))
        means = signal.lfilter(np.ones(steps) / np.sqrt(steps), 1, shocks)[:, steps:]
        x, other, scores = autoregressive(means, self.correlation)
        x = np.linspace(0, 2, self.n) if self.trend else 2 * stats.norm.cdf(x)
        y = 1 + x + (1 + self.widening * x) * NOISES[self.noise].ppf(stats.norm.cdf(scores))
        X = np.column_stack([x, other])
        return {"X": X, "y": y, "tau": self.tau, "block_length": self.block_length}

    def truth(self) -> np.ndarray:
        quantile = NOISES[self.noise].ppf(self.tau)
        return np.array([1 + self.widening * quantile, 0, 1 + quantile])


CELLS = [
    Panel(30, 5, 0.5, "t3"),
    Panel(50, 5, 0.9, widening=0.5, correlation=0.5),
    Panel(50, 5, 0.9, widening=0.5),
    Panel(100, 2, 0.5),
    Panel(60, 8, 0.25, "lognormal", widening=1, unbalanced=True),
    Panel(60, 6, 0.75, second=30),
    Panel(400, 3, 0.5, "t3", weights=0.5),
    Panel(300, 10, 0.1, widening=1, correlation=0.5, second=10),
    Panel(600, 8, 0.75, "t3", unbalanced=True, second=300),
    Panel(1000, 5, 0.9, widening=0.5),
    Panel(1000, 4, 0.5, "exponential", widening=1),
    Panel(1000, 2, 0.75, widening=1),
    Panel(20, 200, 0.5, "t3", widening=1),
    Series(150, 0.5, 5, 0.6),
    Series(200, 0.9, 10, 0.8, widening=1),
    Series(300, 0.5, 10, 0.7, trend=True),
    Series(500, 0.25, 12, noise="t3"),
    Series(1000, 0.05, 10, 0.8),
    Series(3000, 0.5, 5, 0.8, widening=1),
    Series(3000, 0.75, 20, noise="lognormal"),
]


def coverage(cell: Panel | Series, runs: int, seed: int, **options: object) -> np.ndarray:
    """The share of 95% intervals that cover: of x, of the other column, and of any intercept."""
    rng, hits = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())]), []
    for _ in range(runs):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", qp.QuantilePathWarning)
            ends = qp.inference(**cell.draw(rng) | options).conf_int()
        lower, upper = np.vstack([ends[-2:], ends[:-2]]).T
        hits.append((lower <= cell.truth()) & (cell.truth() <= upper))
    return np.mean(hits, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=52)
    options = parser.parse_args()
    print_header("Design", "τ", "x", "Null column", "Intercept")
    for cell in CELLS:
        shares = [f"{100 * share:.1f}" for share in coverage(cell, options.runs, options.seed)]
        print_row(cell, cell.tau, *[*shares, ""][:3])


if __name__ == "__main__":
    main()
