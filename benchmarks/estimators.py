"""One fit through the estimator interface, by our class and by scikit-learn's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import linear_model

from quantilepath.sklearn import QuantileRegressor

from .jobs import Job, Measurement, fastest
from .problems import Problem


@dataclass
class EstimatorJob(Job):
    """One lasso problem at one lambda, with the estimator's construction and input checks."""

    estimator: type = QuantileRegressor

    def run(self) -> Any:
        ((problem, lam),) = self.cases
        model = self.estimator(quantile=problem.tau, alpha=lam / len(problem.y))
        return model.fit(problem.X, problem.y)

    def measure(self) -> Measurement:
        seconds, model = fastest(self.run, self.runs)
        return Measurement(seconds, {0: np.r_[model.intercept_, model.coef_]})


def estimator_job(problem: Problem, alpha: float) -> EstimatorJob:
    return EstimatorJob([problem], np.array([alpha * len(problem.y)]))


def scikit_learn(job: Job) -> Measurement:
    return EstimatorJob(job.problems, job.lambdas, linear_model.QuantileRegressor).measure()
