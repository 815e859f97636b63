"""``scan`` beside the same test in NumPy, and its null p-values: ``python -m benchmarks.scan``."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row

ROWS, COVARIATES, CANDIDATES = 5000, 10, 20_000


def numpy_scan(X: np.ndarray, y: np.ndarray, candidates: np.ndarray, tau: float) -> np.ndarray:
    """The statistics, from one product and one sum of squares for each block of columns."""
    scores = qp.fit(X, y, tau).kkt().observation
    factors = np.vstack([scores, np.linalg.qr(np.column_stack([np.ones(len(y)), X]))[0].T])
    statistics = []
    for start in range(0, candidates.shape[1], 256):
        block = candidates[:, start : start + 256].astype(np.float64)
        products = factors @ block
        left = np.einsum("ij,ij->j", block, block) - np.square(products[1:]).sum(axis=0)
        statistics.append(products[0] ** 2 / (tau * (1 - tau) * left))
    return np.concatenate(statistics)


def genotypes(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    cuts = rng.integers(13, 128, columns, dtype=np.uint8)  # frequencies from 5% to 50%
    alleles = rng.integers(256, size=(2, rows, columns), dtype=np.uint8) < cuts
    return alleles.sum(axis=0, dtype=np.int8)


def print_times(X: np.ndarray, y: np.ndarray, candidates: np.ndarray, folder: str) -> None:
    np.save(file := Path(folder, "candidates.npy"), candidates)
    forms = {
        "int8, by rows": lambda: candidates,
        "int8, by columns": lambda: np.asfortranarray(candidates),
        "int8, mapped": lambda: np.load(file, mmap_mode="r"),
        "float32, by rows": lambda: candidates.astype(np.float32),
    }
    print_header("Candidates", "`scan`", "NumPy", "Ratio", "Five levels", "Peak memory")
    for name, make in forms.items():
        ours = partial(qp.scan, X, y, given := make())
        theirs = partial(numpy_scan, X, y, given, 0.5)
        np.testing.assert_allclose(ours().statistic, theirs(), rtol=1e-6, atol=1e-12)
        five = partial(ours, [0.1, 0.25, 0.5, 0.75, 0.9])
        times = [fastest(call)[0] for call in (ours, theirs, five)]
        tracemalloc.start()
        ours()
        peak = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        tracemalloc.stop()
        ratio = f"{times[1] / times[0]:.1f}"
        print_row(name, *map(duration, times[:2]), ratio, duration(times[2]), peak)


def print_null(rng: np.random.Generator, X: np.ndarray, candidates: np.ndarray) -> None:
    responses = {
        "t3 noise": X.sum(axis=1) + rng.standard_t(3, ROWS),
        "Poisson counts": rng.poisson(np.exp(X[:, 0] / 4)),
        "60% zeros": np.maximum(X[:, 0] + rng.normal(size=ROWS) - 0.36, 0),
    }
    print_header("y", "τ", "p < 0.05", "p < 0.001", "Kolmogorov distance")
    for name, y in responses.items():
        result = qp.scan(X, y, candidates, [0.25, 0.9])
        for tau, p_values in zip(result.tau, result.p_value, strict=True):
            shares = [f"{100 * np.mean(p_values < level):.2f}%" for level in (0.05, 0.001)]
            print_row(name, tau, *shares, f"{stats.kstest(p_values, 'uniform').statistic:.4f}")


def main() -> None:
    rng = np.random.default_rng(54)
    X, candidates = rng.normal(size=(ROWS, COVARIATES)), genotypes(rng, ROWS, CANDIDATES)
    with tempfile.TemporaryDirectory() as folder:
        print_times(X, X.sum(axis=1) + rng.standard_t(3, ROWS), candidates, folder)
    print()
    print_null(rng, X, candidates)


if __name__ == "__main__":
    main()
