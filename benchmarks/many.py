"""``fit_many`` against a loop over ``fit``. Run ``python -m benchmarks.many``."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import quantilepath as qp

from .jobs import fastest

_LOOPED = 2000


def _least(work: Callable[[], Any]) -> float:
    return fastest(work, 3)[0]


def responses(rows: int, columns: int, count: int, seed: int, **options: Any) -> None:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    Y = X @ rng.standard_normal((columns, count)) + rng.standard_t(3, (rows, count))
    looped = np.ascontiguousarray(Y.T[:_LOOPED])
    loop = _least(lambda: [qp.fit(X, y, **options) for y in looped]) / len(looped)
    many = _least(lambda: qp.fit_many(X, Y, **options)) / count
    one, two = (_least(partial(qp.fit_many, X, Y, n_jobs=n_jobs, **options)) for n_jobs in (1, 2))
    print(
        f"{rows} x {columns} {options}: loop {1e6 * loop:.1f} us, fit_many {1e6 * many:.1f} us "
        f"({loop / many:.2f}x); two threads {one / two:.2f}x more"
    )


def windows(rows: int, columns: int, length: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    y = X.sum(axis=1) + rng.standard_t(3, rows)
    starts = np.arange(rows - length + 1)
    ages = np.arange(rows)[:, None] - starts
    weights = (ages >= 0) & (ages < length)
    loop = _least(lambda: [qp.fit(X[at : at + length], y[at : at + length]) for at in starts])
    many = _least(lambda: qp.fit_many(X, y, sample_weight=weights))
    print(
        f"{len(starts)} windows of {length} x {columns}: loop over slices {loop:.3f} s, "
        f"fit_many {many:.3f} s ({loop / many:.2f}x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--responses", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for rows, columns in (60, 3), (500, 11):
        for options in {}, {"tau": 0.9}, {"lam": 2.0}:
            responses(rows, columns, given.responses, given.seed, **options)
    windows(2500, 5, 250, given.seed)


if __name__ == "__main__":
    main()
