"""What the workloads hold fixed, varied one thing at a time. No exact peer should be within 2x."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.interpolate import BSpline

import quantilepath as qp

from .jobs import fits_at, path_between, path_from_the_top
from .problems import Problem, differences, image, regression, sparse_coefficients
from .workloads import Workload

Build = Callable[[Generator], Problem]


def _linear(rng: Generator, X: np.ndarray | sparse.csr_array, coef: np.ndarray) -> Problem:
    return Problem(X, X @ coef + rng.standard_t(3, X.shape[0]))


def at_level(tau: float, rng: Generator, n: int, p: int) -> Problem:
    return replace(regression(rng, n, p), tau=tau)


def collinear(rng: Generator, n: int, p: int) -> Problem:
    X = 0.1 * rng.standard_normal((n, p)) + np.sqrt(0.99) * rng.standard_normal((n, 1))
    return _linear(rng, X, sparse_coefficients(rng, p))


def dense_truth(rng: Generator, n: int, p: int) -> Problem:
    return _linear(rng, rng.standard_normal((n, p)), rng.standard_normal(p))


def weighted(rng: Generator, n: int, p: int) -> Problem:
    return replace(regression(rng, n, p), weights=rng.exponential(size=n))


def heavy_tails(rng: Generator, n: int, p: int) -> Problem:
    X = rng.standard_t(2, (n, p))
    return Problem(X, X @ sparse_coefficients(rng, p) + rng.standard_cauchy(n))


def scattered(rng: Generator, n: int, p: int) -> Problem:
    """About twenty entries a row."""
    X = sparse.csr_array(rng.standard_normal((n, p)) * (rng.random((n, p)) < 20 / p))
    return _linear(rng, X, 3 * sparse_coefficients(rng, p))


def one_hot(rng: Generator, n: int, levels: list[int]) -> Problem:
    """Five dense columns, and factors that each leave out their first level."""
    factors = [differences(size, 0)[rng.integers(size, size=n)][:, 1:] for size in levels]
    X = sparse.csr_array(sparse.hstack([rng.standard_normal((n, 5)), *factors]))
    return _linear(rng, X, rng.standard_normal(X.shape[1]))


def inequalities(rng: Generator, n: int, p: int, rows: int) -> Problem:
    C = sparse.csr_array(rng.standard_normal((rows, p)))
    return replace(regression(rng, n, p), inequalities=(C, np.full(rows, -3.0)))


def fused(rng: Generator, n: int, p: int, sparsity: float) -> Problem:
    coef = np.zeros(p)
    coef[p // 5 : p // 4], coef[p // 2 : 3 * p // 5] = rng.normal([0.3, -0.3], 0.03)
    problem = _linear(rng, rng.standard_normal((n, p)), coef)
    return replace(problem, penalty=qp.Fused(sparsity), D=differences(p, 1), sparsity=sparsity)


def _rising(problem: Problem, size: int, order: int) -> Problem:
    return replace(
        problem,
        penalty=qp.Trend(order),
        D=differences(size, order + 1),
        sparsity=0.0,
        inequalities=(differences(size, 1), np.zeros(size - 1)),
        has_intercept=False,
    )


def _stairs(rng: Generator, x: np.ndarray) -> np.ndarray:
    return 6 * x + np.sin(12 * x) + rng.standard_t(3, len(x))


def rising_trend(rng: Generator, n: int, order: int) -> Problem:
    return _rising(Problem(None, _stairs(rng, np.linspace(0, 1, n))), n, order)


def _cubic_basis(x: np.ndarray, p: int) -> sparse.csr_array:
    return BSpline.design_matrix(x, np.r_[0, 0, 0, np.linspace(0, 1, p - 2), 1, 1, 1], 3)


def rising_spline(rng: Generator, n: int, p: int) -> Problem:
    x = rng.random(n)
    return _rising(Problem(_cubic_basis(x, p), _stairs(rng, x)), p, 1)


def spline_on_counts(rng: Generator, n: int, p: int) -> Problem:
    """The counts are mostly zero over the first half."""
    x = rng.random(n)
    y = rng.poisson(np.exp(4 * x - 3)).astype(float)
    bends = differences(p, 2)
    return Problem(_cubic_basis(x, p), y, 0.5, qp.Trend(1), bends, 0.0, has_intercept=False)


def sparse_steps(rng: Generator, n: int, sparsity: float) -> Problem:
    y = _stairs(rng, np.linspace(0, 1, n))
    return Problem(None, y, 0.5, qp.Fused(sparsity), differences(n, 1), sparsity)


def trend_with_bounded_sums(rng: Generator, n: int, rows: int) -> Problem:
    """Each constraint sums four points."""
    C = sum(differences(n, 0)[rng.integers(n, size=rows)] for _ in range(4))
    y, bends = _stairs(rng, np.linspace(0, 1, n)), differences(n, 2)
    return Problem(None, y, 0.5, qp.Trend(1), bends, 0.0, inequalities=(C, np.full(rows, 8.0)))


def convex_trend(rng: Generator, n: int) -> Problem:
    x = np.linspace(0, 1, n)
    y = 8 * np.abs(x - 0.4) + np.sin(9 * x) / 2 + rng.standard_t(3, n)
    bends = differences(n, 2)
    return Problem(None, y, 0.5, qp.Trend(1), bends, 0.0, inequalities=(bends, np.zeros(n - 2)))


def surface(rng: Generator, side: int) -> Problem:
    """Second differences along both axes of a grid."""
    bends, same = differences(side, 2), differences(side, 0)
    D = sparse.csr_array(sparse.vstack([sparse.kron(same, bends), sparse.kron(bends, same)]))
    row, column = np.indices((side, side)).reshape(2, -1) / side
    y = 3 * np.sin(4 * row) * column + rng.standard_t(3, side**2)
    return Problem(None, y, 0.5, D, D, sparsity=0.0)


def words(rng: Generator, n: int, p: int) -> Problem:
    """Indicators that get rarer by a power law."""
    X = sparse.csr_array((rng.random((n, p)) < np.arange(2, p + 2) ** -0.8).astype(float))
    return _linear(rng, X, 3 * sparse_coefficients(rng, p))


def as_counts(rng: Generator, problem: Problem) -> Problem:
    return replace(problem, y=rng.poisson(np.exp(0.5 + 0.3 * problem.y.clip(-4, 4))).astype(float))


def tied(respond: Callable[[np.ndarray], np.ndarray], rng: Generator, n: int, p: int) -> Problem:
    problem = regression(rng, n, p)
    return replace(problem, y=respond(problem.y).astype(float), tau=0.7)


def _path(title: str, build: Build, ratio: float = 0.01) -> Workload:
    return Workload(
        f"path, {title}", lambda rng: path_from_the_top(build(rng), ratio), 2, ("highs",)
    )


def _path_between(title: str, build: Build, largest: float, smallest: float) -> Workload:
    return Workload(
        f"path, {title}", lambda rng: path_between(build(rng), largest, smallest), 2, ("highs",)
    )


def _fit(title: str, build: Build, lam: float, *peers: str) -> Workload:
    return Workload(f"fit, {title}", lambda rng: fits_at(lam, build(rng)), 2, peers)


_DATA = {
    "low": ("tau = 0.01", partial(at_level, 0.01)),
    "high": ("tau = 0.99", partial(at_level, 0.99)),
    "collinear": ("correlation 0.99", collinear),
    "dense": ("no zero coefficients", dense_truth),
    "weighted": ("weights", weighted),
    "heavy": ("t2 columns and Cauchy noise", heavy_tails),
}
_TIES: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "binary": ("binary y", lambda y: y > 0),
    "capped": ("y with a floor and a cap", lambda y: y.clip(-1, 1)),
    "zeros": ("y mostly zero", lambda y: (y - 2).clip(0)),
}
_SPARSE_PEERS = ("rq.fit.sfn", "highs")

VARIATIONS = {
    **{
        f"{shape}-{name}": _path(f"{n:,} x {p:,}, {title}", partial(build, n=n, p=p), ratio)
        for shape, n, p, ratio in (("tall", 5_000, 80, 0.01), ("wide", 150, 2_000, 0.05))
        for name, (title, build) in _DATA.items()
    },
    **{
        f"fit-{name}": _fit(
            f"50,000 x 30, {title}", partial(build, n=50_000, p=30), 0, "rq.fit.pfn", "conquer"
        )
        for name, (title, build) in _DATA.items()
        if name != "weighted"
    },
    **{
        name: _path(f"30,000 x 20, {title}", partial(tied, respond, n=30_000, p=20))
        for name, (title, respond) in _TIES.items()
    },
    **{
        f"fit-{name}": _fit(
            f"50,000 x 30, {title}", partial(tied, respond, n=50_000, p=30), 0, "rq.fit.pfn"
        )
        for name, (title, respond) in _TIES.items()
    },
    "fit-wide": _fit("lasso 400 x 4,000", lambda rng: regression(rng, 400, 4_000), 10, "highs"),
    "fit-square": _fit(
        "1,500 x 500", lambda rng: regression(rng, 1_500, 500), 0, "rq.fit.fnb", "conquer"
    ),
    "fit-square-lasso": _fit(
        "lasso 1,500 x 600", lambda rng: regression(rng, 1_500, 600), 3, "highs"
    ),
    "sparse-tall": _path("sparse 6,000 x 300", lambda rng: scattered(rng, 6_000, 300)),
    "sparse-wide": _path("sparse 800 x 2,000", lambda rng: scattered(rng, 800, 2_000), 0.1),
    "fit-sparse": _fit(
        "sparse 20,000 x 500", lambda rng: scattered(rng, 20_000, 500), 0, *_SPARSE_PEERS
    ),
    "fit-words": _fit(
        "lasso on words 3,000 x 5,000", lambda rng: words(rng, 3_000, 5_000), 1.3, "highs"
    ),
    "one-hot": _path("three factors, 6,000 x 350", lambda rng: one_hot(rng, 6_000, [20, 80, 250])),
    "groups": _path(
        "two factors, 20,000 x 1,000", lambda rng: one_hot(rng, 20_000, [30, 1_000]), 0.002
    ),
    "small-groups": _path(
        "one factor, 20,000 x 4,000", lambda rng: one_hot(rng, 20_000, [4_000]), 1e-4
    ),
    "fit-counts": _fit(
        "three factors and counts, 50,000 x 240",
        lambda rng: as_counts(rng, one_hot(rng, 50_000, [10, 30, 200])),
        0,
        *_SPARSE_PEERS,
    ),
    "fit-one-hot": _fit(
        "two factors, 30,000 x 2,000",
        lambda rng: one_hot(rng, 30_000, [50, 1_950]),
        0,
        *_SPARSE_PEERS,
    ),
    "inequalities": _path(
        "1,000 x 50, 3,000 dense inequalities", lambda rng: inequalities(rng, 1_000, 50, 3_000)
    ),
    "fit-inequalities": _fit(
        "300 x 30, 20,000 dense inequalities",
        lambda rng: inequalities(rng, 300, 30, 20_000),
        0,
        *_SPARSE_PEERS,
    ),
    "fused": _path("fused 150 x 2,000", lambda rng: fused(rng, 150, 2_000, 0.0)),
    "fused-lasso": _path("fused lasso 150 x 2,000", lambda rng: fused(rng, 150, 2_000, 0.1), 0.05),
    "spline": _path_between(
        "rising spline 10,000 x 100", lambda rng: rising_spline(rng, 10_000, 100), 1e4, 0.1
    ),
    "fit-spline-counts": _fit(
        "spline on counts, 30,000 x 1,000",
        lambda rng: spline_on_counts(rng, 30_000, 1_000),
        1,
        *_SPARSE_PEERS,
    ),
    "fit-sparse-steps": _fit(
        "fused lasso of light sparsity, n = 20,000",
        lambda rng: sparse_steps(rng, 20_000, 0.001),
        200,
        *_SPARSE_PEERS,
    ),
    "fit-straight": _fit(
        "stiff trend with 50 inequalities, n = 10,000",
        lambda rng: trend_with_bounded_sums(rng, 10_000, 50),
        1e8,
        *_SPARSE_PEERS,
    ),
    "rising": _path_between(
        "rising linear trend, n = 3,000", lambda rng: rising_trend(rng, 3_000, 1), 1e4, 0.1
    ),
    "rising-quadratic": _path_between(
        "rising quadratic trend, n = 3,000", lambda rng: rising_trend(rng, 3_000, 2), 1e5, 1
    ),
    "fit-convex": _fit(
        "convex trend, n = 20,000", lambda rng: convex_trend(rng, 20_000), 10, *_SPARSE_PEERS
    ),
    "fit-rising": _fit(
        "rising quadratic trend, n = 8,000",
        lambda rng: rising_trend(rng, 8_000, 2),
        1e3,
        *_SPARSE_PEERS,
    ),
    "fit-isotonic": _fit(
        "isotonic, n = 30,000", lambda rng: rising_trend(rng, 30_000, 0), 0, *_SPARSE_PEERS
    ),
    "grid": _path_between("80 x 80 grid", lambda rng: image(rng, 80), 10, 0.05),
    "fit-grid": _fit("150 x 150 grid", lambda rng: image(rng, 150), 1, *_SPARSE_PEERS),
    "surface": _path_between("smooth 25 x 25 surface", lambda rng: surface(rng, 25), 100, 0.1),
    "fit-surface": _fit("smooth 60 x 60 surface", lambda rng: surface(rng, 60), 2, *_SPARSE_PEERS),
}
