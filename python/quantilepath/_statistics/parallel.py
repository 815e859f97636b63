"""Independent tasks, run in turn or through joblib."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from .._display.progress import counting
from .._stopping import Workers

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def run_all(
    work: Callable[[_Task], _Result],
    tasks: Sequence[_Task],
    n_jobs: int | None,
    progress: bool,
    unit: str,
) -> list[_Result]:
    """The results in the order of the tasks. Ctrl-C, or an error in one task, stops them all."""
    if n_jobs is None:
        n_jobs = _configured_jobs()
    n_jobs = min(n_jobs, max(len(tasks), 1))  # joblib would start every thread that it is asked for
    if n_jobs == 1:
        return list(counting(map(work, tasks), progress, unit, len(tasks)))
    from joblib import Parallel, delayed

    # The core releases the GIL, and threads share the data.
    pool = Parallel(n_jobs, prefer="threads", return_as="generator" if progress else "list")
    workers = Workers()
    try:
        with _sent_once(work) as sent:
            results = pool(delayed(workers.run)(sent, task) for task in tasks)
            return list(counting(results, progress, unit, len(tasks)))
    finally:
        workers.stop()


@contextmanager
def _sent_once(work: Any) -> Iterator[Any]:
    """On a Dask cluster, a future of ``work``; each worker then fetches it, and its data, once.

    joblib would send it again with every task. Data that is scattered is lost with its worker,
    while the scheduler can make the result of a task again.
    """
    from joblib.parallel import get_active_backend

    client = getattr(get_active_backend(prefer="threads")[0], "client", None)
    if client is None:
        yield work
        return
    import dask.config

    # Dask warns of a large task because it advises scattering.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        yield client.submit(partial(_itself, work), pure=False)


def _itself(work: Any) -> Any:
    return work


def _configured_jobs() -> int:
    """What an enclosing ``joblib.parallel_config`` asks for. There is none without joblib."""
    if sys.modules.get("joblib") is None:
        return 1
    from joblib.parallel import get_active_backend

    # Under a preference for threads, joblib would forget the configured number. A backend's own
    # default does not count: within a Dask task it is all workers, which would wait for each other.
    _, n_jobs = get_active_backend(prefer=None)
    return 1 if n_jobs is None else int(n_jobs)
