"""What is timed on quantilepath's side, and how."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import quantilepath as qp

from .problems import Problem

REPEAT_SECONDS = 1.0


class Measurement(NamedTuple):
    seconds: float
    solutions: dict[int, np.ndarray]  # by position in Job.cases; a peer may solve only some


def fastest(run: Callable[[], Any], runs: int | None = None) -> tuple[float, Any]:
    """The least time and the last result of ``runs`` runs, by default of ``REPEAT_SECONDS``."""
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS if runs is None else len(times) < runs:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


@dataclass
class Job:
    """Each of the problems, solved at each of the lambdas by direct fits."""

    problems: list[Problem]
    lambdas: np.ndarray

    @cached_property
    def cases(self) -> list[tuple[Problem, float]]:
        return [(problem, lam) for problem in self.problems for lam in self.lambdas.tolist()]

    @cached_property
    def runs(self) -> int:
        """How often each side is timed. A run of ours that is not counted decides."""
        seconds, _ = fastest(self.run, 1)
        return 5 if seconds < 0.01 else 2

    def run(self) -> Any:
        return [qp.fit(p.X, p.y, p.tau, lam=lam, **p.options) for p, lam in self.cases]

    def fits(self, result: Any) -> list[qp.Fit]:
        return list(result)

    def measure(self) -> Measurement:
        seconds, result = fastest(self.run, self.runs)
        first = 0 if self.problems[0].has_intercept else 1
        solutions = [np.r_[fit.intercept, fit.coef][first:] for fit in self.fits(result)]
        return Measurement(seconds, dict(enumerate(solutions)))

    def objectives(self, measurement: Measurement) -> dict[int, float]:
        cases = self.cases
        return {k: cases[k][0].objective(x, cases[k][1]) for k, x in measurement.solutions.items()}


@dataclass
class PathJob(Job):
    """One problem: the exact path over the grid's range, its criteria, and the grid's fits."""

    lambda_max: float = np.inf

    def run(self) -> Any:
        (problem,) = self.problems
        ends = {"lambda_max": self.lambda_max, "lambda_min": self.lambdas[-1]}
        path = qp.fit_path(problem.X, problem.y, problem.tau, **ends, **problem.options)
        return path, path.sic, path.gacv, path.coef_at(self.lambdas)

    def fits(self, result: Any) -> list[qp.Fit]:
        return [result[0].at(lam) for lam in self.lambdas]


def path_from_the_top(problem: Problem, ratio: float = 0.01) -> PathJob:
    top = qp.fit_path(problem.X, problem.y, problem.tau, lambda_min_ratio=1, **problem.options)
    return PathJob([problem], top.lambdas[0] * np.geomspace(1, ratio, 100))


def fit_at_ratio(problem: Problem, ratio: float) -> Job:
    """One fit at the last lambda of ``path_from_the_top``."""
    return fits_at(path_from_the_top(problem, ratio).lambdas[-1], problem)


def path_between(problem: Problem, largest: float, smallest: float) -> PathJob:
    return PathJob([problem], np.geomspace(largest, smallest, 50), largest)


def fits_at(lam: float, *problems: Problem) -> Job:
    return Job(list(problems), np.array([lam]))
