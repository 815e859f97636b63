"""Solves seeded problems through every public call, and counts wrong answers, errors and hangs.

Each failure is printed with the arguments that repeat it. A single problem is run in this process,
and shows its traceback.
"""

import argparse
import os
import signal
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from threadpoolctl import threadpool_limits

from trials.schedule import BLOCK, CALLS, GROUPS, KINDS, draw, rota

OUTCOMES = ("right", "wrong", "errors", "hangs")


def _stop(*_):
    raise TimeoutError("no answer in time")


def _outcome(attempt, arguments):
    """One of ``OUTCOMES``, and the exception behind it."""
    # This timer counts processor time, so a busy machine makes no hangs.
    signal.signal(signal.SIGPROF, _stop)
    signal.setitimer(signal.ITIMER_PROF, arguments.hang_seconds)
    try:
        attempt()
    except Exception as error:
        if arguments.problems == 1:
            traceback.print_exc()
        return {AssertionError: "wrong", TimeoutError: "hangs"}.get(type(error), "errors"), error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "right", None


def _run(seeds, kinds, arguments):
    """The outcomes and the seconds by kind and call, and a line for each failure."""
    tally, failures = Counter(), []
    for seed in seeds:
        start, kind = time.process_time(), kinds[seed // BLOCK % len(kinds)]
        if drawn := draw(KINDS[kind], seed, arguments.calls):
            call, attempt = drawn
            outcome, error = _outcome(attempt, arguments)
            tally[kind, call, outcome] += 1
            tally[kind, call, "seconds"] += time.process_time() - start
            if error:
                only = f" --calls {call}" if call in CALLS else ""
                failures.append(f"1 --first-seed {seed} --kinds {kind}{only}  # {error!r:.150}")
    return tally, failures


def _print_table(tally, title, position):
    rows = defaultdict(Counter)
    for key, count in sorted(tally.items()):
        rows[key[position]][key[2]] += count
    rows["all"] = sum(rows.values(), Counter())
    print(f"\n{title:26}", *(f"{name:>9}" for name in (*OUTCOMES, "seconds", "ms each")))
    for name, row in rows.items():
        each = 1000 * row["seconds"] / max(sum(row[outcome] for outcome in OUTCOMES), 1)
        counts = (f"{row[outcome]:9,}" for outcome in OUTCOMES)
        print(f"{name:26}", *counts, f"{row['seconds']:9.1f} {each:9.2f}")


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add, kinds = parser.add_argument, [*GROUPS, *KINDS]
    add("problems", type=int, nargs="?", default=1_000_000)
    add("--first-seed", type=int, default=0)
    add("--kinds", nargs="+", choices=kinds, default=GROUPS, metavar="KIND", help=", ".join(kinds))
    add(
        "--calls",
        nargs="+",
        choices=CALLS,
        default=list(CALLS),
        metavar="CALL",
        help=", ".join(CALLS) + "; the hard cases have one check of their own",
    )
    add("--processes", type=int, default=os.cpu_count())
    add("--hang-seconds", type=float, default=20.0, help="processor time allowed for one problem")
    return parser.parse_args()


def _results(arguments):
    chosen = [kind for name in arguments.kinds for kind in GROUPS.get(name) or [KINDS[name]]]
    run = partial(_run, kinds=rota(chosen), arguments=arguments)
    seeds, size = range(arguments.first_seed, arguments.first_seed + arguments.problems), 10 * BLOCK
    chunks = [seeds[first : first + size] for first in range(0, len(seeds), size)]
    if arguments.processes == 1 or len(chunks) == 1:
        with threadpool_limits(1):
            yield from map(run, chunks)
    else:
        with ProcessPoolExecutor(arguments.processes, None, threadpool_limits, (1,)) as pool:
            yield from pool.map(run, chunks)


def main():
    total, failed = Counter(), False
    for tally, failures in _results(_arguments()):
        total.update(tally)
        for failure in failures:
            failed = True
            print("python tests/campaign.py", failure, flush=True)
    _print_table(total, "kind", 0)
    _print_table(total, "call", 1)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
