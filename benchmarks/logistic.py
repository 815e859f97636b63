"""Logistic paths against R's glmnet, on the same 100 lambdas. It needs ``Rscript`` on PATH.

python -m benchmarks.logistic --seed 1
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import quantilepath as qp

from .jobs import Job
from .markdown import duration, print_header, print_row, verdict
from .problems import Problem, correlated_design, sparse_coefficients
from .programs import run_program

# Rows, columns, the lasso's share of the penalty, and the last lambda as a share of the first.
WORKLOADS = {
    "Z": (2000, 500, 1.0, 0.01),
    "wide": (200, 5000, 1.0, 0.05),
    "tall": (50_000, 50, 1.0, 0.01),
    "elastic net": (2000, 500, 0.5, 0.01),
}
# glmnet's default, and one at which its objectives agree with ours to about nine digits.
THRESHOLDS = 1e-7, 1e-11


def objectives(X, y, l1_ratio, lambdas, solutions):
    """``solutions`` has a row for each lambda, with the intercept first."""
    intercepts, coefs = solutions[:, 0], solutions[:, 1:]
    losses = np.logaddexp(0, (1 - 2 * y) * (coefs @ X.T + intercepts[:, None])).sum(axis=1)
    return losses + lambdas * (l1_ratio * np.abs(coefs) + (1 - l1_ratio) / 2 * coefs**2).sum(axis=1)


def compare(name, rng):
    n, p, l1_ratio, ratio = WORKLOADS[name]
    X = correlated_design(rng, n, p)
    y = 1.0 * (X @ sparse_coefficients(rng, p) > rng.logistic(size=n))
    options = {"penalty": qp.ElasticNet(l1_ratio), "lambda_min_ratio": ratio}
    run = partial(qp.logistic.fit_path, X, y, **options)
    path, seconds = run(), min(timeit.repeat(run, timer=time.process_time, repeat=3, number=1))
    ours = objectives(X, y, l1_ratio, path.lambdas, np.c_[path.intercept, path.coef])
    cells, ratios = [], []
    for threshold in THRESHOLDS:
        command = ["Rscript", str(Path(__file__).with_suffix(".R"))]
        settings = {"l1_ratio": np.array(l1_ratio), "threshold": np.array(threshold)}
        peer = run_program(command, Job([Problem(X, y)], path.lambdas), X=X.T, y=y, **settings)
        theirs = objectives(X, y, l1_ratio, path.lambdas, np.array(list(peer.solutions.values())))
        ratios.append(peer.seconds / seconds)
        excess = (theirs / ours - 1).max()
        cells.append(f"{duration(peer.seconds)}, {ratios[-1]:.1f}x ({excess:.0e})")
    target = verdict("1x", ratios[-1] >= 1) if name == "Z" else ""
    print_row(f"{name}, {n:,} x {p:,}", duration(seconds), *cells, target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    peers = (f"glmnet, `thresh={threshold:g}` (worst excess objective)" for threshold in THRESHOLDS)
    print_header("Path", "Ours", *peers, "Target")
    for name in WORKLOADS:
        compare(name, np.random.default_rng(seed))


if __name__ == "__main__":
    main()
