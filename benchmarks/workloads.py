"""The workloads, each with its peers and its target."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from numpy.random import Generator, default_rng

from .estimators import estimator_job, scikit_learn
from .highs_peers import scipy_linprog, warm_highs
from .jobs import Job, Measurement, fit_at_ratio, fits_at, path_between, path_from_the_top
from .problems import constrained_fused, counts, image, regression, trend
from .procedures import FOLDS, LEVELS, RESAMPLES, bootstrap_job, process_job, validation_job
from .r_peers import dense_peer, quantreg_sfn
from .squares import scikit_learn_lars, squares_job

PEERS: dict[str, Callable[[Job], Measurement]] = {
    "highs": warm_highs,
    "scipy": scipy_linprog,
    "rq.fit.br": partial(dense_peer, "br"),
    "rq.fit.fnb": partial(dense_peer, "fnb"),
    "rq.fit.pfn": partial(dense_peer, "pfn"),
    "rq.fit.sfn": quantreg_sfn,
    "rq(tau=-1)": partial(dense_peer, "process", levels=LEVELS),
    "boot.rq": partial(dense_peer, "bootstrap", resamples=RESAMPLES),
    "conquer.cv.reg": partial(dense_peer, "conquer_cv", folds=FOLDS),
    "conquer": partial(dense_peer, "conquer"),
    "conquer.reg": partial(dense_peer, "conquer_lasso"),
    "hdqr": partial(dense_peer, "hdqr"),
    "hqreg": partial(dense_peer, "hqreg"),
    "PRIMAL": partial(dense_peer, "PRIMAL"),
    "scikit-learn": scikit_learn,
    "lars_path": scikit_learn_lars,
}
# These must be built from CRAN, so they are compared only where R has them.
OPTIONAL_PEERS = "hdqr", "hqreg", "PRIMAL"
_PATH_PEERS = "highs", "scipy", "conquer.reg", "hdqr", "hqreg"


class Workload(NamedTuple):
    title: str
    build: Callable[[Generator], Job]
    target: float  # how many times as fast as the first peer
    peers: tuple[str, ...]

    def job(self, seed: int = 0) -> Job:
        return self.build(default_rng(seed))


def _lasso(n: int, p: int, target: float, *peers: str) -> Workload:
    return Workload(
        f"lasso {n:,} x {p:,}",
        lambda rng: path_from_the_top(regression(rng, n, p), 0.05 if p > n else 0.01),
        target,
        peers or _PATH_PEERS,
    )


def _lasso_fit(n: int, p: int, target: float) -> Workload:
    return Workload(
        f"one lasso fit {n:,} x {p:,}",
        lambda rng: fit_at_ratio(regression(rng, n, p), 0.05 if p > n else 0.01),
        target,
        ("conquer.reg", "hdqr"),
    )


def _one_fit(n: int, p: int, target: float, *peers: str) -> Workload:
    title = f"one fit {n:,} x {p:,}"
    return Workload(title, lambda rng: fits_at(0.0, regression(rng, n, p)), target, peers)


def _trend_fit(n: int) -> Workload:
    title = f"one linear trend fit, n = {n:,}"
    return Workload(title, lambda rng: fits_at(100.0, trend(rng, n)), 2, ("rq.fit.sfn",))


WORKLOADS = {
    "A": _lasso(200, 50, 25, *_PATH_PEERS, "PRIMAL"),
    "B": _lasso(2_000, 200, 25),
    "C": _lasso(20_000, 100, 50),
    "D": _lasso(200, 5_000, 60, *_PATH_PEERS, "PRIMAL"),
    "E": _lasso(1_000, 10_000, 5, "hdqr", "conquer.reg", "hqreg"),
    "F": Workload(
        "fused lasso on a simplex 500 x 100",
        lambda rng: path_from_the_top(constrained_fused(rng, 500, 100)),
        12,
        ("highs", "scipy"),
    ),
    "G": Workload(
        "linear trend filter, n = 2,000",
        lambda rng: path_between(trend(rng, 2_000), 1e4, 0.1),
        8,
        ("highs", "scipy"),
    ),
    "H1": _one_fit(5_000, 20, 8, "rq.fit.fnb", "rq.fit.pfn", "scipy", "conquer"),
    "H2": _one_fit(100_000, 20, 10, "rq.fit.pfn", "rq.fit.fnb", "scipy", "conquer"),
    "H3": _one_fit(1_000_000, 20, 10, "rq.fit.pfn", "conquer"),
    "H4": _one_fit(20_000, 200, 6, "rq.fit.fnb", "scipy", "conquer"),
    "I": Workload(
        "total variation on a 44 x 44 grid",
        lambda rng: path_between(image(rng, 44), 10, 0.05),
        3,
        ("highs", "scipy"),
    ),
    "J": Workload(
        "lasso on counts 18,000 x 45",
        lambda rng: path_from_the_top(counts(rng, 18_000, 45)),
        20,
        ("highs", "scipy"),
    ),
    "K": Workload(
        "3,000 fits of 60 x 3",
        lambda rng: fits_at(0.0, *(regression(rng, 60, 3) for _ in range(3_000))),
        2,
        ("rq.fit.br", "scipy"),
    ),
    "L": Workload(
        "all quantiles 3,000 x 8",
        lambda rng: process_job(regression(rng, 3_000, 8)),
        10,
        ("rq(tau=-1)",),
    ),
    "M": Workload(
        f"{RESAMPLES} bootstrap fits 4,000 x 12",
        lambda rng: bootstrap_job(regression(rng, 4_000, 12)),
        10,
        ("boot.rq",),
    ),
    "N": Workload(
        f"{FOLDS}-fold lasso cross-validation 1,500 x 80",
        lambda rng: validation_job(regression(rng, 21_500, 80), 1_500),
        2,
        ("conquer.cv.reg",),
    ),
    "O": Workload(
        "one lasso fit by the estimator 3,000 x 40",
        lambda rng: estimator_job(regression(rng, 3_000, 40), alpha=0.01),
        100,
        ("scikit-learn",),
    ),
    "P": Workload(
        "least-squares lasso path 400 x 1,500, 440 steps",
        lambda rng: squares_job(regression(rng, 400, 1_500), 440),
        3,
        ("lars_path",),
    ),
    "Q1": _lasso(2_000, 2_000, 3, "hdqr", "conquer.reg", "hqreg"),
    "Q2": _lasso(5_000, 1_000, 3, "hdqr", "conquer.reg", "hqreg"),
    "R1": _lasso_fit(1_000, 10_000, 6),
    "R2": _lasso_fit(2_000, 2_000, 1),
    "R3": _lasso_fit(5_000, 1_000, 2),
    "T1": _trend_fit(10_000),
    "T2": _trend_fit(100_000),
}
