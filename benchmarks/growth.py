"""Print how time and peak memory grow with ten times the rows, each size in a fresh process."""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row, verdict
from .problems import Problem, counts, regression, trend

_LARGEST_RATIO = 25
_LARGEST_MEGABYTES = 1000


def _select_on_whole_path(problem: Problem) -> qp.Fit:
    return qp.fit_path(problem.X, problem.y, problem.tau, **problem.options).select()


# Each study: its larger number of rows, its problem, and the call that is timed.
_STUDIES = {
    "tall path, p = 20": (300_000, lambda rng, n: regression(rng, n, 20), _select_on_whole_path),
    "tied fit, p = 20": (300_000, lambda rng, n: counts(rng, n, 20), lambda p: qp.fit(p.X, p.y)),
    "linear trend path": (100_000, trend, _select_on_whole_path),
}


def _measure(study: str, rows: int, seed: int) -> tuple[float, float]:
    """Seconds, and the whole process's peak in megabytes."""
    _, build, call = _STUDIES[study]
    problem = build(np.random.default_rng(seed), rows)
    seconds, _ = fastest(lambda: call(problem).df)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def _measure_in_fresh_process(study: str, rows: int, seed: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, study, rows, seed).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the numbers of rows")
    arguments = parser.parse_args()

    print_header("Study", "Rows", "Time", "Ratio", "Target", "Peak memory", "Target")
    for study, (largest, _, _) in _STUDIES.items():
        rows = round(arguments.scale * largest / 10)
        short, _ = _measure_in_fresh_process(study, rows, arguments.seed)
        long, peak = _measure_in_fresh_process(study, 10 * rows, arguments.seed)
        print_row(
            study,
            f"{rows:,} to {10 * rows:,}",
            f"{duration(short)} to {duration(long)}",
            f"{long / short:.1f}x",
            verdict(f"at most {_LARGEST_RATIO}x", long <= _LARGEST_RATIO * short),
            f"{peak:,.0f} MB",
            verdict(f"under {_LARGEST_MEGABYTES:,} MB", peak < _LARGEST_MEGABYTES),
        )


if __name__ == "__main__":
    main()
