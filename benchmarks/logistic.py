"""Logistic paths against R's glmnet, and the choice of lambda. It needs ``Rscript`` on PATH.

python -m benchmarks.logistic --seed 1
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special

import quantilepath as qp

from .jobs import Job, fastest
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
CRITERIA = "auto", "aic", "bic"
# Rows, columns, the size of the ten true coefficients, and the intercept.
CHOICES = [
    (60, 300, 1, 0),
    (100, 20, 0.5, 0),
    (100, 20, 2, 0),
    (300, 100, 1, 0),
    (400, 30, 0.5, -4),
    (500, 50, 0.3, 0),
    (1000, 20, 3, 0),
    (200, 50, 0, 0),
]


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
    seconds, path = fastest(run, 3)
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


def excess_of_choices(rng, n, p, strength, offset, penalty):
    """The expected loss on new rows of each criterion's choice, over that of the best fit."""
    X = correlated_design(rng, n + 500, p)
    log_odds = offset + strength * X @ sparse_coefficients(rng, p)
    path = qp.logistic.fit_path(X[:n], log_odds[:n] > rng.logistic(size=n), penalty=penalty)
    lams = [*(path.select(name, n / 2).lam for name in CRITERIA), *path.lambdas]
    predicted = path.predict(X[n:], lams).T
    losses = (np.logaddexp(0, predicted) - special.expit(log_odds[n:]) * predicted).mean(axis=1)
    return losses[: len(CRITERIA)] / losses.min()


def study_criteria(rng):
    draws = itertools.product(CHOICES, [qp.Lasso(), qp.Ridge()], range(5))
    ratios = np.array([excess_of_choices(rng, *cell, penalty) for cell, penalty, _ in draws])
    print_header("Criterion", "Median", "90th percentile", "Worst")
    for name, column in zip(CRITERIA, ratios.T, strict=True):
        print_row(name, *(f"{value:.2f}" for value in np.quantile(column, [0.5, 0.9, 1])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    peers = (f"glmnet, `thresh={threshold:g}` (worst excess objective)" for threshold in THRESHOLDS)
    print_header("Path", "Ours", *peers, "Target")
    for name in WORKLOADS:
        compare(name, np.random.default_rng(seed))
    print()
    study_criteria(np.random.default_rng(seed))


if __name__ == "__main__":
    main()
