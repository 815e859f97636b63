"""What each start, screen and special basis gains: a workload's time without it, over that with it.

The last rows do the same for a second thread.
"""

import argparse
from functools import partial
from typing import Any
from unittest.mock import patch

from numpy.random import default_rng
from threadpoolctl import threadpool_limits

import quantilepath as qp
from quantilepath import _core

from .jobs import Job, fastest, fit_at_ratio, fits_at
from .markdown import duration, print_header, print_row
from .problems import counts, image, regression
from .variations import VARIATIONS, scattered
from .workloads import WORKLOADS, Workload

_OWN = {
    "counts": ("fit, counts 300,000 x 20", lambda rng: fits_at(0, counts(rng, 300_000, 20))),
    "fit-scattered": (
        "fit, sparse 800 x 2,000",
        lambda rng: fit_at_ratio(scattered(rng, 800, 2_000), 0.1),
    ),
    "fit-few": (
        "fit, lasso 400 x 8,000",
        lambda rng: fit_at_ratio(regression(rng, 400, 8_000), 0.2),
    ),
    "light-grid": ("fit, 120 x 120 grid, lambda 0.3", lambda rng: fits_at(0.3, image(rng, 120))),
}
_KNOWN = WORKLOADS | VARIATIONS | {name: Workload(*own, 1, ()) for name, own in _OWN.items()}
# A shortcut, a workload that takes it, and the plan without it.
_SHORTCUTS: list[tuple[str, str, dict[str, Any]]] = [
    ("subsample start", "counts", {"starts": ["smoothed"]}),
    ("smoothed start", "H2", {"starts": []}),
    ("interior start, dense", "H4", {"starts": ["smoothed"]}),
    ("interior start, wide", "fit-wide", {"starts": []}),
    ("interior start, scattered", "fit-scattered", {"starts": []}),
    ("interior start, sparse", "fit-rising", {"starts": []}),
    ("trial before it", "fit-straight", {"starts": ["interior"]}),
    ("interpolating start", "light-grid", {"starts": []}),
    ("path as the start", "fit-few", {"starts": []}),
    ("windows", "Q2", {"basis": "dense"}),
    ("column screen", "D", {"screens_columns": False}),
    ("row screen, sparse X", "spline", {"screens_rows": False}),
    ("Schur basis", "fused", {"basis": "dense"}),
    ("forest basis", "I", {"basis": "sparse"}),
    ("spline basis", "G", {"basis": "sparse"}),
]


def _seconds_under(plan: dict[str, Any], job: Job) -> float:
    with (
        patch.object(_core, "fit", partial(_core.fit, **plan)),
        patch.object(_core, "fit_path", partial(_core.fit_path, **plan)),
    ):
        return fastest(job.run)[0]


def _print_gain(shortcut: str, title: str, with_it: float, without: float) -> None:
    print_row(shortcut, title, duration(with_it), duration(without), f"{without / with_it:.1f}x")


def _time_threads(seed: int, n: int, p: int, ratio: float) -> None:
    problem = regression(default_rng(seed), n, p)
    walk = partial(qp.fit_path, problem.X, problem.y, lambda_min_ratio=ratio)
    two, one = (fastest(partial(walk, n_jobs=n_jobs))[0] for n_jobs in (2, 1))
    _print_gain("second thread", f"lasso {n:,} x {p:,}", two, one)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shortcuts", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-threads", action="store_true")
    arguments = parser.parse_args()
    print_header("Shortcut", "Workload", "With it", "Without", "Gain")
    with threadpool_limits(1):
        for shortcut, name, plan in _SHORTCUTS:
            job = _KNOWN[name].job(arguments.seed)
            with_it = _seconds_under({}, job)
            _print_gain(shortcut, _KNOWN[name].title, with_it, _seconds_under(plan, job))
        shapes = (300_000, 20, 0.01), (1_000, 10_000, 0.05), (2_000, 2_000, 0.01)
        for shape in () if arguments.no_threads else shapes:
            _time_threads(arguments.seed, *shape)


if __name__ == "__main__":
    main()
