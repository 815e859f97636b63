"""Independent tasks, run in turn or through joblib."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from .._display.progress import counting

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def run_all(
    work: Callable[[_Task], _Result],
    tasks: Sequence[_Task],
    n_jobs: int | None,
    progress: bool,
    unit: str,
) -> list[_Result]:
    """The results in the order of the tasks. None and 1 need no joblib."""
    results: Iterable[_Result] = map(work, tasks)
    if n_jobs is not None and n_jobs != 1:
        from joblib import Parallel, delayed

        # The core releases the GIL, and threads share the data.
        pool = Parallel(n_jobs, prefer="threads", return_as="generator" if progress else "list")
        results = pool(map(delayed(work), tasks))
    return list(counting(results, progress, unit, len(tasks)))
