"""The candidates of a scan, cut into blocks of columns that are read where they lie."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._csr import Csr
from .._input import frames
from .._input.arrays import as_matrix, check_unmasked
from .._input.labels import as_text, is_numbering

_ENTRIES_PER_BLOCK = 1 << 23
# Narrower blocks of a matrix that is stored by rows would use little of each page that they read.
_LEAST_COLUMNS = 512
_ADVICE = "give it a row for each row of X, and a column for each candidate"


@dataclass(frozen=True)
class Block:
    """A view of adjacent columns. A task that goes to another process takes only these along."""

    first: int
    view: Any

    def values(self) -> Any:
        """A real array of the user's own type, or a sparse one."""
        if isinstance(self.view, np.ndarray) and self.view.dtype.kind in "biuf":
            return np.asarray(self.view)
        matrix = as_matrix(self.view, "candidates", _ADVICE)
        return matrix.to_scipy() if isinstance(matrix, Csr) else matrix


def blocks_of(candidates: Any, rows: int) -> tuple[list[Block], tuple[str, ...] | None]:
    """The blocks, and the names of a frame's columns."""
    labels, source = frames.column_labels(candidates), _sliceable(candidates)
    if len(source.shape) != 2 or source.shape[0] != rows or not source.shape[1]:
        raise ValueError(f"candidates has shape {source.shape}, but X has {rows} rows; {_ADVICE}")
    width = _LEAST_COLUMNS * max(_ENTRIES_PER_BLOCK // (rows * _LEAST_COLUMNS), 1)
    columns = getattr(source, "iloc", source)
    blocks = [Block(at, columns[:, at : at + width]) for at in range(0, source.shape[1], width)]
    return blocks, None if labels is None or is_numbering(labels) else as_text(labels)


def _sliceable(candidates: Any) -> Any:
    if frames.is_sparse(candidates):
        return candidates.tocsc()
    if frames.is_instance(candidates, "pandas", "DataFrame"):
        types = set(candidates.dtypes)
        is_plain = len(types) == 1 and all(isinstance(t, np.dtype) and t != "O" for t in types)
        return candidates.to_numpy() if is_plain else candidates
    if frames.column_labels(candidates) is not None:
        return frames.eager(candidates)
    check_unmasked(candidates, "candidates")
    array = np.asarray(candidates)
    return array[:, None] if array.ndim == 1 else array
