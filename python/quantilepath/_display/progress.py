"""Progress bars. tqdm is imported only when one is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .._input.arrays import as_flag

_Item = TypeVar("_Item")


def counting(
    items: Iterable[_Item], progress: bool, unit: str, total: int | None = None
) -> Iterable[_Item]:
    if not as_flag(progress, "progress"):
        return items
    from tqdm.auto import tqdm

    bar: Iterable[_Item] = tqdm(items, unit=f" {unit}", total=total)
    return bar


@contextmanager
def segment_bar(progress: bool, parameter: str) -> Iterator[Callable[[int, float], None] | None]:
    """The callback for the core's walk along ``parameter``, or None."""
    if not as_flag(progress, "progress"):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="path", unit=" segments") as bar:

        def report(segments: int, value: float) -> None:
            bar.set_postfix_str(f"{parameter}={value:.4g}", refresh=False)
            bar.update(segments - bar.n)

        yield report
