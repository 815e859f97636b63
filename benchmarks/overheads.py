"""What a call costs beyond the paths that it solves: ``python -m benchmarks.overheads``."""

import argparse
from functools import partial
from typing import Any

import numpy as np

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row, verdict

FOLDS = 5


def report(name: str, call: Any, beside: str, solves: Any, target: float) -> None:
    seconds, least = fastest(call)[0], fastest(solves)[0]
    met = verdict(f"under {target:g}x", seconds < target * least)
    print_row(name, duration(seconds), beside, duration(least), f"{seconds / least:.2f}x", met)


def validation(name: str, target: float, X: Any, y: np.ndarray, low: float, **options: Any) -> None:
    """Both sides solve the same folds, down to the same lambda."""
    masks = [np.arange(len(y)) % FOLDS != fold for fold in range(FOLDS)]

    def paths() -> None:
        qp.fit_path(X, y, lambda_min=low, **options)
        for mask in masks:
            qp.fit_path(X, y, sample_weight=mask, lambda_min=low * mask.mean(), **options)

    folds = [(mask, ~mask) for mask in masks]
    call = partial(qp.cross_validate, X, y, cv=folds, lambda_min=low, **options)
    report(name, call, "its six paths", paths, target)


def main(seed: int) -> None:
    rng = np.random.default_rng(seed)
    print_header("Call", "Time", "Beside", "Its time", "Ratio", "Target")
    X = rng.binomial(2, rng.uniform(0.05, 0.5, 50_000), (2000, 50_000)).astype(np.float64)
    y = X[:, :10].sum(axis=1) / 2 + rng.standard_t(3, len(X))
    validation("`cross_validate`, 2,000 x 50,000 genotypes", 1.5, X, y, 50.0)
    for n in 1000, 4000, 100_000:
        y = np.sin(np.linspace(0, 12, n)) + 0.3 * rng.standard_t(3, n)
        validation(f"`cross_validate`, trend of {n:,}", 2, None, y, 1.0, penalty=qp.Trend(1))
    X = rng.normal(size=(100, 10))
    path = partial(qp.fit_path, X, X[:, 0] + rng.normal(size=100))
    for constraint in qp.NonNegative(), qp.Bounds(-5, 5), qp.SumTo(1):
        name = f"`fit_path`, 100 x 10, `{type(constraint).__name__}`"
        report(name, partial(path, constraints=constraint), "no constraint", path, 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    main(parser.parse_args().seed)
