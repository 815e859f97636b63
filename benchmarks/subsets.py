"""Compare best_subset with skscope's ScopeSolver, and with exhaustive search.

The design is that of examples/best_subset_study.py. ScopeSolver runs in two ways, and the ratio is
to the faster: with a compiled JAX objective, and with NumPy and a gradient written out. Times are
medians over the samples, on one thread. Neither side fits an intercept.
"""

import argparse
import itertools
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator, default_rng
from threadpoolctl import threadpool_limits

import quantilepath as qp

from .markdown import duration, print_header, print_row, verdict
from .problems import correlated_design

SIZE = 5
LOSSES = ("quantile", "sqrt")
TARGET = 2


def sample(rng: Generator, n: int, p: int, noise: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    X = correlated_design(rng, n, p)
    return X, 0.2 * X[:, :SIZE].sum(axis=1) + noise * rng.standard_t(4, n)


def ours(X: np.ndarray, y: np.ndarray, loss: str) -> np.ndarray:
    return qp.best_subset(X, y, SIZE, loss, fit_intercept=False).coef


def scope(X: np.ndarray, y: np.ndarray, loss: str, use_jax: bool) -> np.ndarray:
    from jax import numpy as jax_numpy
    from skscope import ScopeSolver

    arrays = jax_numpy if use_jax else np

    def objective(coef: np.ndarray) -> float:
        residuals = y - X @ coef
        if loss == "quantile":
            return arrays.abs(residuals).mean() / 2
        return arrays.sqrt((residuals**2).mean())

    def gradient(coef: np.ndarray) -> np.ndarray:
        residuals = y - X @ coef
        if loss == "quantile":
            return -(np.sign(residuals) @ X) / (2 * len(y))
        return -(residuals @ X) / np.sqrt(len(y) * (residuals @ residuals))

    solver = ScopeSolver(X.shape[1], SIZE)
    return solver.solve(objective, jit=use_jax, gradient=None if use_jax else gradient)


def _score(solve: Callable[..., np.ndarray], samples: list, loss: str) -> tuple[float, float]:
    """The share of samples with the true support, and the median time."""
    found, times = [], []
    for X, y in samples:
        start = time.perf_counter()
        coef = solve(X, y, loss)
        times.append(time.perf_counter() - start)
        found.append(np.array_equal(np.flatnonzero(coef), np.arange(SIZE)))
    return float(np.mean(found)), float(np.median(times))


def against_skscope(repetitions: int, seed: int) -> None:
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")
    solvers = ours, partial(scope, use_jax=True), partial(scope, use_jax=False)
    names = "quantilepath", "ScopeSolver, JAX", "ScopeSolver, NumPy"
    print_header("Loss", "n", *(f"{name}: recovered, time" for name in names), "Ratio", "Target")
    for loss, n in itertools.product(LOSSES, (50, 100, 200, 300)):
        rng = default_rng([seed, n])
        samples = [sample(rng, n, 200) for _ in range(repetitions)]
        shares, times = zip(*(_score(solve, samples, loss) for solve in solvers), strict=True)
        cells = [f"{share:.0%}, {duration(t)}" for share, t in zip(shares, times, strict=True)]
        ratio = min(times[1:]) / times[0]
        is_met = ratio >= TARGET and shares[0] == max(shares)
        print_row(loss, n, *cells, f"{ratio:.1f}x", verdict(f"as often, {TARGET}x", is_met))


def least_loss(X: np.ndarray, y: np.ndarray, size: int, loss: str) -> float:
    """Over every subset, with an intercept."""

    def of(columns: tuple[int, ...]) -> float:
        if loss == "quantile":
            return qp.fit(X[:, columns], y).loss
        design = np.column_stack([np.ones(len(y)), X[:, columns]])
        return float(np.sqrt(np.linalg.lstsq(design, y, rcond=None)[1][0] / len(y)))

    return min(map(of, itertools.combinations(range(X.shape[1]), size)))


def against_exhaustive_search(repetitions: int, seed: int) -> None:
    print_header("Loss", "Noise", "Size", "Equals exhaustive search", "Largest excess loss")
    for loss, noise, size in itertools.product(LOSSES, (0.1, 1.0), (3, 5)):
        rng = default_rng(seed)
        excess = np.empty(repetitions)
        for k in range(repetitions):
            X, y = sample(rng, 50, 15, noise)
            excess[k] = qp.best_subset(X, y, size, loss).loss / least_loss(X, y, size, loss) - 1
        equal = f"{np.sum(excess < 1e-9)} of {repetitions}"
        print_row(loss, f"{noise:g} t4", size, equal, f"{max(0.0, excess.max()):.1%}")


def main() -> None:
    comparisons = {"skscope": against_skscope, "exhaustive": against_exhaustive_search}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.subsets", description=__doc__)
    parser.add_argument("peer", choices=comparisons)
    parser.add_argument("--repetitions", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        comparisons[arguments.peer](arguments.repetitions, arguments.seed)


if __name__ == "__main__":
    main()
