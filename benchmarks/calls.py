"""Print what each interface and each use of a result costs, beside the least that it could.

The C++ rows need ``quantilepath_timing`` on PATH, and are asked for with --cpp.
"""

import argparse
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from threadpoolctl import threadpool_limits

import quantilepath as qp
from quantilepath.sklearn import QuantileRegressor, QuantileRegressorCV, QuantileRegressorIC

from .jobs import fastest
from .markdown import duration, print_header, print_row
from .problems import Problem, regression
from .programs import cpp_interface
from .workloads import WORKLOADS

Call = Callable[[], Any]
_SHAPES = [(300, 12), (30_000, 60), (150, 3_000)]
_CPP_WORKLOADS = ["A", "B", "C", "D", "H2", "H4", "K"]


def _calls(problem: Problem) -> Iterator[tuple[str, Call, str, Call]]:
    """Each call, and what it is compared with."""
    X, y = problem.X, problem.y

    def trace(design: Any = X) -> qp.Path:
        return qp.fit_path(design, y, lambda_min_ratio=0.05)

    path = trace()
    lams = np.geomspace(path.lambdas[0], path.lambdas[-1], 100)
    coef, lam = path.coef_at(lams), lams[50]

    def fit(design: Any = X) -> qp.Fit:
        return qp.fit(design, y, lam=lam)

    for name, frame in ("pandas", pd.DataFrame(X)), ("polars", pl.DataFrame(X)):
        yield f"fit, {name}", lambda frame=frame: fit(frame), "fit, arrays", fit
    yield "QuantileRegressor", lambda: QuantileRegressor(alpha=lam / len(y)).fit(X, y), "fit", fit
    yield "QuantileRegressorIC", lambda: QuantileRegressorIC().fit(X, y), "fit_path", trace
    yield "QuantileRegressorCV", lambda: QuantileRegressorCV().fit(X, y), "fit_path", trace
    yield "coef_at, 100 lambdas", lambda: path.coef_at(lams), "fit_path", trace
    yield "select", lambda: path.select("aic", np.inf), "fit_path", trace
    yield "at, with kkt", lambda: path.at(lam).kkt(), "fit", fit
    yield "predict, 100 lambdas", lambda: path.predict(X, lams), "X @ coef", lambda: X @ coef.T
    yield "pickle and load", lambda: pickle.loads(pickle.dumps(path)), "fit_path", trace


def _print(data: str, call: str, seconds: float, other: str, its_seconds: float) -> None:
    ratio = f"{seconds / its_seconds:.2g}"
    print_row(data, call, duration(seconds), other, duration(its_seconds), ratio)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calls", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpp", action="store_true", help="time the C++ interface instead")
    arguments = parser.parse_args()

    print_header("Data", "Call", "Time", "Beside", "Its time", "Share")
    with threadpool_limits(1):
        for name in _CPP_WORKLOADS if arguments.cpp else []:
            job = WORKLOADS[name].job(arguments.seed)
            _print(name, "C++", cpp_interface(job).seconds, "Python", job.measure().seconds)
        for n, p in [] if arguments.cpp else _SHAPES:
            problem = regression(np.random.default_rng(arguments.seed), n, p)
            for name, call, other, its_call in _calls(problem):
                _print(f"{n:,} x {p:,}", name, fastest(call)[0], other, fastest(its_call)[0])


if __name__ == "__main__":
    main()
