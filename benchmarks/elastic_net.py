"""The exact elastic-net path beside R's hdqr, conquer and hqreg, which solve 100 lambdas.

Rscript must be on PATH. hdqr holds its ridge fixed along a path, so it gets that of the middle
lambda, and its error is measured on that problem.
"""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import quantilepath as qp

from .jobs import PathJob, fastest, path_from_the_top
from .markdown import duration, print_header, print_row, verdict
from .problems import Problem, regression
from .programs import run_program

L1_RATIO = 0.5
TARGET = 3
SHAPES = {"X1": (2_000, 200, 0.01), "X2": (200, 5_000, 0.05)}
PEERS = "hdqr", "conquer", "hqreg"


def elastic_net_job(rng: np.random.Generator, n: int, p: int, ratio: float) -> PathJob:
    data = regression(rng, n, p)
    penalty = qp.ElasticNet(L1_RATIO)
    return path_from_the_top(Problem(data.X, data.y, penalty=penalty, sparsity=L1_RATIO), ratio)


def excess(problem: Problem, solution: np.ndarray, lam: float, ridge: float) -> float:
    """Of a peer's objective over the least, where ``ridge`` is the whole weight of the squares."""
    penalty = [qp.Lasso(L1_RATIO), qp.Ridge(ridge / lam)]
    least = qp.fit(problem.X, problem.y, lam=lam, penalty=penalty).objective
    return (problem.objective(solution, lam) + ridge * solution[1:] @ solution[1:] / 2) / least - 1


def run_peer(peer: str, job: PathJob) -> tuple[float, float]:
    """Its time, and its worst excess at every eleventh lambda."""
    (problem,), ridges = job.problems, (1 - L1_RATIO) * job.lambdas
    fixed = np.median(ridges)
    command = ["Rscript", str(Path(__file__).with_suffix(".R")), peer]
    numbers = {"l1_ratio": np.array(L1_RATIO), "fixed_ridge": np.array(fixed)}
    seconds, solutions = run_program(command, job, X=problem.X.T, y=problem.y, **numbers)
    return seconds, max(
        excess(problem, solutions[k], job.lambdas[k], fixed if peer == "hdqr" else ridges[k])
        for k in range(0, len(ridges), 11)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.elastic_net", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS, help="only these")
    arguments = parser.parse_args()
    print_header("Workload", "Our time", "Peer", "Its time", "Ratio", "Target", "Peer's error")
    for name, (n, p, ratio) in SHAPES.items():
        with threadpool_limits(1):
            job = elastic_net_job(np.random.default_rng(arguments.seed), n, p, ratio)
            ours, _ = fastest(job.run, job.runs)
            results = sorted((*run_peer(peer, job), peer) for peer in arguments.peers)
        for seconds, error, peer in results:
            target = verdict(f"{TARGET}x", seconds >= TARGET * ours) * (peer == results[0][2])
            cells = duration(ours), peer, duration(seconds), f"{seconds / ours:.1f}x", target
            print_row(f"{name}: elastic net {n:,} x {p:,}", *cells, f"{error:.1e}")


if __name__ == "__main__":
    main()
