"""Stops the solves of worker threads, which Ctrl-C does not reach."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


class StoppedError(Exception):
    """Ends a task whose result nobody waits for any more. It never reaches the user."""


class Workers:
    """The threads that run the tasks of one call."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._running = 0
        self._changed = threading.Condition()

    def run(self, work: Callable[[_Task], _Result], task: _Task) -> _Result:
        """One task, within which ``check_not_stopped`` answers for these workers."""
        token = _current.set(self)
        with self._changed:
            self._running += 1
        try:
            check_not_stopped()
            return work(task)
        finally:
            _current.reset(token)
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def stop(self) -> None:
        """Returns once no task runs: a thread left inside the core would abort Python's exit."""
        with self._changed:
            self.is_stopped = True
            self._changed.wait_for(lambda: not self._running)

    def __reduce__(self) -> tuple[Any, ...]:
        # A lock cannot go to another process, and joblib ends such workers itself.
        return Workers, ()


_current: ContextVar[Workers | None] = ContextVar("workers", default=None)


def check_not_stopped() -> None:
    """Long work calls this often. Outside a worker's task it does nothing."""
    workers = _current.get()
    if workers is not None and workers.is_stopped:
        raise StoppedError
