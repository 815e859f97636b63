"""Time levels that do not cross beside Clarabel, and separate levels beside the path in tau.

Clarabel gets the joint linear programme ready built, with one slack for each row and level, at its
default settings. Each time is the least of the runs that fit in a second.
"""

import argparse
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import NamedTuple

import clarabel
import numpy as np
from numpy.random import Generator
from scipy import sparse
from threadpoolctl import threadpool_limits

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row, verdict
from .problems import Problem, counts, regression, scores_with_a_floor, trend

_TARGET = 10


class Study(NamedTuple):
    build: Callable[[Generator], Problem]
    levels: int
    lam: float = 0.0

    def taus(self) -> np.ndarray:
        return np.arange(1, self.levels + 1) / (self.levels + 1)

    def fit(self, problem: Problem, noncrossing: bool = True) -> qp.Quantiles:
        data = problem.X, problem.y, self.taus(), self.lam
        return qp.fit_quantiles(*data, noncrossing=noncrossing, **problem.options)

    def objective(self, problem: Problem, solutions: np.ndarray) -> float:
        pairs = zip(self.taus(), solutions, strict=True)
        return sum(replace(problem, tau=tau).objective(row, self.lam) for tau, row in pairs)


def forecasts(rng: Generator, n: int = 365, p: int = 10) -> Problem:
    """Point forecasts of one series, with correlation 0.98, to be combined."""
    level = rng.standard_normal((n, 1))
    X = np.sqrt(0.98) * level + np.sqrt(0.02) * rng.standard_normal((n, p))
    return Problem(X, level[:, 0] + 0.3 * rng.standard_t(3, n))


def censored(problem: Problem) -> Problem:
    return replace(problem, y=np.maximum(problem.y, np.quantile(problem.y, 0.4)))


def weighted(problem: Problem, rng: Generator) -> Problem:
    return replace(problem, weights=rng.lognormal(size=len(problem.y)))


def groups(rng: Generator, n: int, size: int) -> Problem:
    """A sparse factor beside two dense columns."""
    problem, group = regression(rng, n, 2), rng.integers(size, size=n)
    X = sparse.hstack([sparse.csr_array(problem.X), np.eye(size)[group, 1:]], "csr")
    return Problem(X, problem.y + rng.standard_normal(size)[group])


WORKLOADS = {
    "U1: 49 levels, 365 x 10": Study(forecasts, 49),
    "U1: 99 levels, 365 x 10": Study(forecasts, 99),
    "U2: 19 levels, 700 x 25": Study(lambda rng: forecasts(rng, 700, 25), 19),
    "U2: 25 levels, splines of 1,000 scores with a floor": Study(scores_with_a_floor, 25),
}
VARIATIONS = {
    "5 levels, 365 x 10": Study(forecasts, 5),
    "49 levels, 100 x 3": Study(lambda rng: regression(rng, 100, 3), 49),
    "19 levels, 5,000 x 10": Study(lambda rng: regression(rng, 5000, 10), 19),
    "9 levels, 500 x 100": Study(lambda rng: regression(rng, 500, 100), 9),
    "49 levels, 500 x 10, weights": Study(lambda rng: weighted(regression(rng, 500, 10), rng), 49),
    "49 levels, 500 x 10, 40% at a floor": Study(lambda g: censored(regression(g, 500, 10)), 49),
    "19 levels, 1,000 x 10, counts": Study(lambda rng: counts(rng, 1000, 10), 19),
    "19 levels, 300 x 50, lasso": Study(lambda rng: regression(rng, 300, 50), 19, 3.0),
    "9 levels, 100 x 500, lasso": Study(lambda rng: regression(rng, 100, 500), 9, 3.0),
    "19 levels, 1,000 rows in 30 groups": Study(lambda rng: groups(rng, 1000, 30), 19),
    "9 levels, 3,000 rows in 300 groups": Study(lambda rng: groups(rng, 3000, 300), 9),
    "19 levels, a trend of 1,000 points": Study(lambda rng: trend(rng, 1000), 19, 10.0),
}
GROWTH = {
    f"{levels} levels, {n:,} x 10": Study(lambda rng, n=n: forecasts(rng, n), levels)
    for n, levels in [(365, 25), (365, 99), (365, 399), (10_000, 99)]
}
GROWTH["19 levels, 100,000 x 10, 40% at a floor"] = Study(
    lambda rng: censored(forecasts(rng, 100_000)), 19
)


def clarabel_solver(problem: Problem, taus: np.ndarray, lam: float) -> Callable[[], np.ndarray]:
    """Returns the call that gives a solution for each level."""
    design = sparse.csr_array(problem.design())
    terms, each = design.shape[1], sparse.identity(len(taus))
    D = sparse.identity(terms - problem.has_intercept) if problem.D is None else problem.D
    rows = sparse.vstack([design, problem.padded(D)] if lam else [design])
    targets = np.r_[problem.y, np.zeros(rows.shape[0] - len(problem.y))]
    weights, lams = problem.row_weights(), np.full(len(targets) - len(problem.y), lam)
    # A row costs lower * r + width * max(r, 0), and its slack is at least that last factor.
    width = np.tile(np.r_[weights, 2 * lams], len(taus))
    lower = np.concatenate([np.r_[(tau - 1) * weights, -lams] for tau in taus])
    fits, slacks = sparse.kron(each, rows), sparse.identity(len(width))
    ordering = sparse.kron(np.diff(each.toarray(), axis=0), design)
    A = -sparse.bmat([[fits, slacks], [None, slacks], [ordering, None]], "csc")
    b = np.r_[-np.tile(targets, len(taus)), np.zeros(len(width) + ordering.shape[0])]
    costs, settings = np.r_[-lower @ fits, width], clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    data = sparse.csc_matrix((len(costs),) * 2), costs, sparse.csc_matrix(A), b

    def run() -> np.ndarray:
        solver = clarabel.DefaultSolver(*data, [clarabel.NonnegativeConeT(len(b))], settings)
        return np.reshape(solver.solve().x[: len(taus) * terms], (len(taus), terms))

    return run


def compare(name: str, study: Study, seed: int) -> None:
    problem, taus = study.build(np.random.default_rng(seed)), study.taus()
    ours, result = fastest(lambda: study.fit(problem))
    theirs, solutions = fastest(clarabel_solver(problem, taus, study.lam))
    apart, _ = fastest(lambda: study.fit(problem, noncrossing=False))
    data = problem.X, problem.y, study.lam
    process, _ = fastest(lambda: qp.fit_process(*data, **problem.options).coef_at(taus))
    print_row(
        name,
        duration(ours),
        duration(theirs),
        f"{theirs / ours:.1f}x",
        verdict(f"{_TARGET}x", theirs >= _TARGET * ours) if name in WORKLOADS else "",
        f"{study.objective(problem, solutions) / result.objective - 1:.0e}",
        f"{apart / process:.2f}",
    )


def _time_and_memory(name: str, seed: int) -> tuple[float, float]:
    """Seconds, and the megabytes by which the process's peak grows."""
    problem, peaks = GROWTH[name].build(np.random.default_rng(seed)), []
    with threadpool_limits(1):
        for study, data in (Study(forecasts, 9), None), (GROWTH[name], problem):
            data = data or study.build(np.random.default_rng(seed))
            seconds, _ = fastest(lambda study=study, data=data: study.fit(data))
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return seconds, (peaks[1] - peaks[0]) * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.levels", description=__doc__)
    parser.add_argument("table", nargs="?", choices=["workloads", "variations", "growth"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.table == "growth":
        print_header("Problem", "Time", "Added memory")
        for name in GROWTH:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(_time_and_memory, name, arguments.seed).result()
            print_row(name, duration(seconds), f"{megabytes:,.0f} MB")
        return
    print_header(
        "Problem", "Our time", "Clarabel", "Ratio", "Target", "Its excess", "Apart over the process"
    )
    with threadpool_limits(1):
        for name, study in (VARIATIONS if arguments.table == "variations" else WORKLOADS).items():
            compare(name, study, arguments.seed)


if __name__ == "__main__":
    main()
