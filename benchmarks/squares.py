"""The least-squares lasso path, by our homotopy and by scikit-learn's ``lars_path``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import lars_path

from quantilepath import least_squares

from .jobs import Job, Measurement, fastest
from .problems import Problem


class SquaresProblem(Problem):
    """Centred, since ``lars_path`` fits no intercept. A solution is the coefficients alone."""

    def objective(self, solution: np.ndarray, lam: float) -> float:
        residuals = self.y - self.X @ solution
        return float(residuals @ residuals / 2 + lam * np.abs(solution).sum())


@dataclass
class SquaresJob(Job):
    """The path through the knots ``lambdas``, with the coefficients at each."""

    def run(self) -> Any:
        (problem,) = self.problems
        options: dict[str, Any] = {"fit_intercept": False, "lambda_min": self.lambdas[-1]}
        return least_squares.fit_path(problem.X, problem.y, **options).coef

    def measure(self) -> Measurement:
        seconds, coef = fastest(self.run, self.runs)
        return Measurement(seconds, dict(enumerate(coef[: len(self.lambdas)])))


def squares_job(problem: Problem, steps: int) -> SquaresJob:
    X, y = problem.X - problem.X.mean(axis=0), problem.y - problem.y.mean()
    knots = least_squares.fit_path(X, y, fit_intercept=False).lambdas
    return SquaresJob([SquaresProblem(X, y)], knots[: steps + 1])


def scikit_learn_lars(job: Job) -> Measurement:
    (problem,) = job.problems
    steps = len(job.lambdas) - 1
    seconds, path = fastest(
        lambda: lars_path(problem.X, problem.y, method="lasso", max_iter=steps), job.runs
    )
    return Measurement(seconds, dict(enumerate(path[2].T)))
