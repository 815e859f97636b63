"""Linear algebra on tall matrices, a few rows at a time: memory stays small, and Ctrl-C works."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._csr import Floats

# A dense decomposition cannot be interrupted, and past this width it takes seconds.
MAX_COLUMNS = 1000
_ENTRIES = 1 << 18


def slices(rows: int, columns: int, entries: int = _ENTRIES) -> Iterator[slice]:
    step = max(columns, min(entries, _ENTRIES) // max(columns, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def dense(block: Any) -> Floats:
    return np.asarray(block if isinstance(block, np.ndarray) else block.toarray())


def triangle(blocks: Iterable[Floats], columns: int) -> Floats:
    """R of the stacked blocks' QR. A Gram matrix would square the condition number."""
    root: Floats = np.empty((0, columns))
    for block in blocks:
        root = np.asarray(np.linalg.qr(np.vstack([root, block]), mode="r"))
    return root


def column_norms(blocks: Iterable[Floats], columns: int) -> Floats:
    """With 1 for a column of zeros, so that they can be divided by."""
    squares = sum((np.square(block).sum(axis=0) for block in blocks), np.zeros(columns))
    return np.where(squares > 0, np.sqrt(squares), 1.0)
