"""Time quantilepath beside its peers, on one thread each, and print a Markdown table.

Each time is the least of two or five runs, as many on both sides. "Our error" is the largest
relative excess of our objective over the peer's, and "peer's error" the reverse. The R peers need
Rscript on PATH, with quantreg and conquer; hdqr, hqreg and PRIMAL are used if R has them too.
"""

import argparse

from threadpoolctl import threadpool_limits

import quantilepath as qp

from .markdown import duration, print_header, print_row, verdict
from .r_peers import has_package
from .variations import VARIATIONS
from .workloads import OPTIONAL_PEERS, PEERS, WORKLOADS

_KNOWN = WORKLOADS | VARIATIONS
_TITLES = {"highs": "warm HiGHS", "scipy": "SciPy linprog"}


def _excess(objectives: dict[int, float], others: dict[int, float]) -> str:
    shared = objectives.keys() & others.keys()
    return f"{max(0.0, *(objectives[k] / others[k] - 1 for k in shared)):.1e}"


def compare(name: str, seed: int, allowed_peers: list[str]) -> None:
    workload = _KNOWN[name]
    job = workload.job(seed)
    ours = job.measure()
    our_objectives = job.objectives(ours)
    our_cells = f"{name}: {workload.title}", duration(ours.seconds)
    peers = [peer for peer in workload.peers if peer in allowed_peers]
    peers = [peer for peer in peers if peer not in OPTIONAL_PEERS or has_package(peer)]
    if not peers:
        print_row(*our_cells, *[""] * 6)
    for peer in peers:
        theirs = PEERS[peer](job)
        their_objectives = job.objectives(theirs)
        ratio = theirs.seconds / ours.seconds
        solved, cases = len(theirs.solutions), len(ours.solutions)
        note = f" (extrapolated from {solved} of {cases:,})" if solved < cases else ""
        target = verdict(f"{workload.target}x", ratio >= workload.target)
        print_row(
            *our_cells,
            _TITLES.get(peer, peer),
            duration(theirs.seconds) + note,
            f"{ratio:,.1f}x",
            target if peer == workload.peers[0] else "",
            _excess(our_objectives, their_objectives),
            _excess(their_objectives, our_objectives),
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {' '.join(_KNOWN)}; by default A to T2")
    parser.add_argument("--variations", action="store_true", help="run those in lower case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="only these")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.workloads if name not in _KNOWN]:
        parser.error(f"unknown workloads {' '.join(unknown)}; choose from {' '.join(_KNOWN)}")

    print(f"quantilepath {qp.__version__}, {qp.instruction_set}, seed {arguments.seed}\n")
    print_header(
        "Workload", "Our time", "Peer", "Its time", "Ratio", "Target", "Our error", "Peer's error"
    )
    with threadpool_limits(1):
        for name in arguments.workloads or (VARIATIONS if arguments.variations else WORKLOADS):
            compare(name, arguments.seed, arguments.peers)


if __name__ == "__main__":
    main()
