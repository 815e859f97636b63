"""Time and memory with int8 genotypes, against their float64 copy. Linux only.

Run ``python -m benchmarks.narrow``. With ``--large`` it scans and fits a mapped file of 4 GB.
"""

from __future__ import annotations

import argparse
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

import quantilepath as qp


def _own_memory() -> int:
    """In bytes, without the pages of mapped files."""
    lines = Path("/proc/self/status").read_text(encoding="ascii").splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))


def _measured(work: Callable[[], Any]) -> str:
    """The calling thread's processor time, and the rise in memory, sampled every 5 ms."""
    samples, done = [_own_memory()], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            samples.append(_own_memory())

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.thread_time()
    try:
        work()
    finally:
        seconds = time.thread_time() - start
        done.set()
        watcher.join()
    return f"{seconds:.2f} s, {(max(samples) - samples[0]) / 1e6:.0f} MB"


def _genotypes(file: Path, shape: tuple[int, int], order: Literal["C", "F"], seed: int) -> Any:
    """Each is the sum of two alleles, with frequencies from 0.05 to 0.5."""
    rng = np.random.default_rng(seed)
    X = np.memmap(file, np.int8, "w+", shape=shape, order=order)
    for first in range(0, shape[1], 1000):
        block = X[:, first : first + 1000]
        limits = rng.integers(13, 128, block.shape[1], dtype=np.uint8)
        alleles = rng.integers(0, 256, (2, *block.shape), dtype=np.uint8) < limits
        block[:] = alleles.sum(axis=0, dtype=np.int8)
    return X, X[:, :10] @ np.ones(10) + rng.standard_t(3, shape[0])


def compare(file: Path, order: Literal["C", "F"], seed: int) -> None:
    X, y = _genotypes(file, (2000, 50_000), order, seed)
    calls: dict[str, Callable[[Any], Any]] = {
        "fit": partial(qp.fit, y=y, lam=50.0),
        "standardized fit": partial(qp.fit, y=y, lam=80.0, penalty=qp.Lasso(standardize=True)),
        "path": partial(qp.fit_path, y=y, lambda_min=50.0),
        "pivotal_lambda": partial(qp.pivotal_lambda, n_draws=200),
        "cross_validate": partial(qp.cross_validate, y=y, lambda_min=50.0),
    }
    forms = {"mapped": X, "int8": np.array(X), "float64": np.array(X, np.float64)}
    for name, call in calls.items():
        found = (f"{form} {_measured(partial(call, design))}" for form, design in forms.items())
        print(f"{name}, order {order}:", "; ".join(found), flush=True)


def large(file: Path, order: Literal["C", "F"], seed: int) -> None:
    X, y = _genotypes(file, (20_000, 200_000), order, seed)
    print(f"scan, order {order}:", _measured(lambda: qp.scan(np.empty((len(y), 0)), y, X)))
    print(f"fit, order {order}:", _measured(lambda: print(qp.fit(X, y, lam=220.0))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--orders", default="CF")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for order in given.orders:
        with tempfile.TemporaryDirectory() as folder:
            (large if given.large else compare)(Path(folder, "genotypes"), order, given.seed)


if __name__ == "__main__":
    main()
