"""Least squares on long series and on images: ``python -m benchmarks.squares_series``.

Y1 is the fused path beside our own quantile path. Y2 is one fit of total variation beside Clarabel,
whose time leaves out the building of its matrices. Linear trends follow.
"""

import argparse
from functools import partial
from typing import Any

import clarabel
import numpy as np
from scipy import sparse

import quantilepath as qp
from quantilepath import least_squares

from .jobs import fastest
from .markdown import duration, print_header, print_row, verdict

LONGEST, NOISE = 100_000, 0.5


def series(rng: np.random.Generator, size: int) -> np.ndarray:
    """A wave with a few jumps, and noise."""
    jumps = np.zeros(size)
    jumps[rng.integers(size, size=5)] = rng.normal(size=5)
    return np.sin(np.linspace(0, 9, size)) + jumps.cumsum() + rng.normal(0, NOISE, size)


def image(rng: np.random.Generator, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A few discs on a slope, with noise, and the edges of the grid."""
    across, down = np.meshgrid(*[np.linspace(0, 1, width)] * 2)
    picture = across / 2 + rng.normal(0, NOISE, (width, width))
    for left, top, radius, height in rng.random((4, 4)):
        picture += (height + 0.5) * (np.hypot(across - left, down - top) < 0.1 + radius / 4)
    nodes = np.arange(width * width).reshape(width, width)
    pairs = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
    return picture.ravel(), np.vstack([np.c_[one.ravel(), other.ravel()] for one, other in pairs])


def clarabel_fit(y: np.ndarray, D: Any, lam: float) -> tuple[float, np.ndarray]:
    """The time and the coefficients. The further unknowns bound the rows of ``abs(D @ coef)``."""
    (rows, size), bounds = D.shape, sparse.eye_array(D.shape[0])
    squares = sparse.diags_array(np.r_[np.ones(size), np.zeros(rows)], format="csc")
    limits = sparse.block_array([[D, -bounds], [-D, -bounds]], format="csc")
    costs, cones = np.r_[-y, np.full(rows, lam)], [clarabel.NonnegativeConeT(2 * rows)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.direct_solve_method = False, 1, "qdldl"
    problem = squares, costs, limits, np.zeros(2 * rows), cones, settings
    seconds, solution = fastest(lambda: clarabel.DefaultSolver(*problem).solve())
    return seconds, np.array(solution.x[:size])


def compare_fits(name: str, y: np.ndarray, penalty: Any, D: Any, lam: float, goal: int = 0) -> None:
    ours, fit = fastest(lambda: least_squares.fit(None, y, lam=lam, penalty=penalty))
    theirs, coef = clarabel_fit(y, D, lam)
    own, peer = (np.sum((y - b) ** 2) / 2 + lam * np.abs(D @ b).sum() for b in (fit.coef, coef))
    print_row(
        f"{name}, df {fit.df:,}",
        duration(ours),
        "Clarabel",
        duration(theirs),
        f"{theirs / ours:.1f}x",
        verdict(f"{goal}x", theirs >= goal * ours) if goal else "",
        f"{peer / own - 1:.0e}",
    )


def compare_paths(name: str, y: np.ndarray, penalty: Any, allowed: int = 0) -> None:
    ours, path = fastest(partial(least_squares.fit_path, None, y, penalty=penalty))
    theirs, _ = fastest(partial(qp.fit_path, None, y, penalty=penalty))
    print_row(
        f"{name} {len(y):,}, {len(path):,} knots",
        duration(ours),
        "our quantile path",
        duration(theirs),
        f"{theirs / ours:.1f}x",
        verdict(f"1/{allowed}x", ours <= allowed * theirs) if allowed else "",
        "",
    )


def main(seed: int, widest: int) -> None:
    rng = np.random.default_rng(seed)
    print_header("Workload", "Ours", "Peer", "Its time", "Ratio", "Target", "Its excess objective")
    for size in 1_000, 3_000, 10_000, LONGEST:
        compare_paths("Y1: fused path", series(rng, size), qp.Fused(), allowed=3)
    for width, lam in (64, 0.1), (64, 0.5), (64, 3), (256, 0.5), (512, 0.5):
        if width > widest:
            continue
        y, edges = image(rng, width)
        nodes = sparse.eye_array(len(y), format="csr")
        name = f"Y2: total variation {width} x {width}, lambda {lam}"
        compare_fits(name, y, qp.Graph(edges), nodes[edges[:, 1]] - nodes[edges[:, 0]], lam, goal=5)
    y = series(rng, LONGEST)
    D = sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(LONGEST - 2, LONGEST))
    for lam in 1e2, 1e5:
        compare_fits(f"Linear trend {LONGEST:,}, lambda {lam:,.0f}", y, qp.Trend(1), D, lam)
    compare_paths("Linear trend path", y, qp.Trend(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--widest", type=int, default=512, help="the largest width of an image")
    arguments = parser.parse_args()
    main(arguments.seed, arguments.widest)
