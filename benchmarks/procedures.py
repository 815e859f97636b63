"""Jobs that are more than a fit or a path: all quantiles, the bootstrap and cross-validation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

import quantilepath as qp

from .jobs import Job, Measurement
from .problems import Problem

LEVELS = np.arange(1, 20) / 20
RESAMPLES = 200
FOLDS = 5
_UNPENALISED = np.zeros(1)


class ProcessJob(Job):
    """Every coefficient at every tau. The objectives are compared at ``LEVELS``."""

    @cached_property
    def cases(self) -> list[tuple[Problem, float]]:
        return [(replace(self.problems[0], tau=tau), 0.0) for tau in LEVELS]

    def run(self) -> Any:
        process = qp.fit_process(self.problems[0].X, self.problems[0].y)
        return process, process.coef

    def fits(self, result: Any) -> list[qp.Fit]:
        return [result[0].at(tau) for tau in LEVELS]


class BootstrapJob(Job):
    """A fit and its pairs bootstrap. Each side draws its own resamples, so the fit is compared."""

    def run(self) -> Any:
        (p,) = self.problems
        return [qp.inference(p.X, p.y, p.tau, method="bootstrap", n_resamples=RESAMPLES).fit]


@dataclass
class ValidationJob(Job):
    """Each side chooses its own lambda, so the fits are compared by their loss on new rows."""

    new_rows: Problem

    def run(self) -> Any:
        (problem,) = self.problems
        return [qp.cross_validate(problem.X, problem.y, problem.tau, cv=FOLDS).best]

    def objectives(self, measurement: Measurement) -> dict[int, float]:
        return {0: self.new_rows.objective(measurement.solutions[0], 0.0)}


def process_job(problem: Problem) -> Job:
    return ProcessJob([problem], _UNPENALISED)


def bootstrap_job(problem: Problem) -> Job:
    return BootstrapJob([problem], _UNPENALISED)


def validation_job(problem: Problem, rows: int) -> Job:
    """The first ``rows`` are the data, and the others are new."""
    parts = slice(rows), slice(rows, None)
    data, new = (replace(problem, X=problem.X[part], y=problem.y[part]) for part in parts)
    return ValidationJob([data], _UNPENALISED, new)
