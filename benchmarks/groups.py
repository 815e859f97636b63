"""Group-lasso paths beside conquer's, on the same 100 lambdas: ``python -m benchmarks.groups``."""

import argparse
from dataclasses import replace

import numpy as np

import quantilepath as qp

from .jobs import Job, fastest
from .markdown import duration, print_header, print_row, verdict
from .problems import regression
from .r_peers import dense_peer

GROUP_SIZE = 5
RUNS = 2
SHAPES = (2_000, 200), (200, 5_000)


def compare(seed: int, n: int, p: int) -> None:
    problem = regression(np.random.default_rng(seed), n, p)
    # conquer standardises the columns, so both sides solve one problem only if they already are.
    X, y = problem.X / problem.X.std(axis=0, ddof=1), problem.y
    groups = np.arange(p) // GROUP_SIZE
    options = {"penalty": qp.GroupLasso(groups), "lambda_min_ratio": 0.05 if p > n else 0.01}
    seconds, path = fastest(lambda: qp.fit_path(X, y, **options), RUNS)
    gap = max(fit.kkt().gap for fit in path)

    job = Job([replace(problem, X=X)], path.lambdas)
    job.runs = RUNS
    peer = dense_peer("conquer_group", job, groups=groups + 1)
    solutions = np.array(list(peer.solutions.values()))
    loss = np.abs(y - solutions[:, :1] - solutions[:, 1:] @ X.T).sum(axis=1) / 2
    norms = np.linalg.norm(solutions[:, 1:].reshape(len(path), -1, GROUP_SIZE), axis=2)
    theirs = loss + path.lambdas * np.sqrt(GROUP_SIZE) * norms.sum(axis=1)
    excess = theirs / (path.loss + path.lambdas * path.penalty) - 1
    ratio = peer.seconds / seconds
    print_row(
        f"{n:,} x {p:,}",
        duration(seconds),
        f"{gap:.0e}",
        duration(peer.seconds),
        f"{excess.min():.2%} to {excess.max():.2%}",
        f"{ratio:.2f}",
        verdict("1", ratio >= 1 and gap <= 1e-7),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[0])
    seeds = parser.parse_args().seed
    print_header("X3", "Ours", "Largest gap", "conquer", "Its excess objective", "Ratio", "Target")
    for n, p in SHAPES:
        for seed in seeds:
            compare(seed, n, p)


if __name__ == "__main__":
    main()
