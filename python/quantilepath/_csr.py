"""Compressed sparse rows in the core's format, built without importing SciPy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

_TILE_ENTRIES, _TILE_COLUMNS = 1 << 16, 256


class Csr(NamedTuple):
    """A sparse matrix whose rows each have sorted, distinct columns."""

    indptr: Indices
    indices: np.ndarray[Any, np.dtype[np.int32]]
    data: Floats
    columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.columns

    def row_lengths(self) -> Indices:
        return self.indptr[1:] - self.indptr[:-1]

    def entry_rows(self) -> Indices:
        """The row of each stored entry."""
        return np.arange(self.shape[0]).repeat(self.row_lengths())

    def take(self, rows: Indices) -> Csr:
        counts = self.row_lengths()[rows]
        indptr = _offsets(counts)
        entries = np.repeat(self.indptr[rows] - indptr[:-1], counts) + np.arange(indptr[-1])
        return Csr(indptr, self.indices[entries], self.data[entries], self.columns)

    def where(self, is_kept: np.ndarray[Any, np.dtype[np.bool_]]) -> tuple[Csr, Indices]:
        """The marked rows, with no copy if they are all or none, and their numbers."""
        (rows,) = is_kept.nonzero()
        if not len(rows):
            return Csr(self.indptr[:1], self.indices[:0], self.data[:0], self.columns), rows
        return self if len(rows) == len(is_kept) else self.take(rows), rows

    def negated(self) -> Csr:
        return Csr(self.indptr, self.indices, -self.data, self.columns)

    def spread(self, positions: Indices, columns: int) -> Csr:
        """A wider matrix that has column ``j`` at ``positions[j]``."""
        shape = self.shape[0], columns
        return from_entries(self.entry_rows(), positions[self.indices], self.data, shape)

    def to_scipy(self) -> csr_array[np.float64]:
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), shape=self.shape)


def _offsets(counts: np.ndarray[Any, Any]) -> Indices:
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def from_entries(rows: Indices, columns: Indices, values: Floats, shape: tuple[int, int]) -> Csr:
    """Entries may come in any order. Zeros are dropped; the others need distinct places."""
    kept = np.flatnonzero(values)
    # The stable sort takes linear time on entries that are already in order.
    kept = kept[np.argsort(rows[kept] * shape[1] + columns[kept], kind="stable")]
    indptr = _offsets(np.bincount(rows[kept], minlength=shape[0]))
    return Csr(indptr, columns[kept].astype(np.int32), values[kept], shape[1])


def from_matrix(matrix: Floats | Csr) -> Csr:
    if isinstance(matrix, Csr):
        return matrix
    nonzero = matrix != 0
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
    return Csr(_offsets(nonzero.sum(axis=1)), columns[nonzero], matrix[nonzero], matrix.shape[1])


def from_band(band: Floats, columns: int) -> Csr:
    """Row ``i`` holds ``band[i]``, starting at column ``i``."""
    rows, offsets = np.indices(band.shape).reshape(2, -1)
    return from_entries(rows, rows + offsets, band.ravel(), (len(band), columns))


def diagonal(values: Floats) -> Csr:
    is_stored = values != 0
    columns = is_stored.nonzero()[0].astype(np.int32)
    return Csr(_offsets(is_stored), columns, values[is_stored], len(values))


def stack(blocks: Sequence[Csr], columns: int) -> Csr:
    blocks = [block for block in blocks if len(block.indptr) > 1] or blocks[:1]
    if len(blocks) == 1:
        return blocks[0]
    blocks = blocks or [diagonal(np.empty(0))]
    return Csr(
        _offsets(np.concatenate([block.row_lengths() for block in blocks])),
        np.concatenate([block.indices for block in blocks]),
        np.concatenate([block.data for block in blocks]),
        columns,
    )


def differences(size: int, degree: int, x: Floats | None = None) -> Csr:
    """Differences of a sequence as ``np.diff`` takes them, or divided differences over ``x``."""
    if x is not None and len(x) != size:
        raise ValueError(f"x has {len(x)} entries, but there are {size} coefficients")
    band = np.ones((size, 1))
    for done in range(min(degree, size)):
        if x is not None and done:
            band *= (done / (x[done:] - x[:-done]))[:, None]
        wider = np.zeros((len(band) - 1, done + 2))
        wider[:, 1:] = band[1:]
        wider[:, :-1] -= band[:-1]
        band = wider
    return from_band(band, size)


def product(matrix: Floats | Csr | None, values: Floats) -> Floats:
    """``matrix @ values``, where None is the identity."""
    if matrix is None:
        return values
    if isinstance(matrix, np.ndarray) and matrix.dtype != np.float64:
        return _product_in_tiles(matrix, values)
    return np.asarray((matrix.to_scipy() if isinstance(matrix, Csr) else matrix) @ values)


def _product_in_tiles(matrix: np.ndarray[Any, Any], values: Floats) -> Floats:
    """NumPy would convert the whole of a narrow matrix first."""
    out = np.zeros((len(matrix), *values.shape[1:]))
    for rows, columns in tiles(*matrix.shape):
        if values[columns].any():
            out[rows] += matrix[rows, columns].astype(np.float64) @ values[columns]
    return out


def tiles(rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    """Parts of a dense matrix that fit in cache, and are quick to read in either order."""
    width = min(max(columns, 1), _TILE_COLUMNS)
    height = _TILE_ENTRIES // width
    for left in range(0, columns, width):
        for top in range(0, rows, height):
            yield slice(top, top + height), slice(left, left + width)


def to_dense(matrix: Floats | Csr) -> Floats:
    return np.asarray(matrix.to_scipy().toarray()) if isinstance(matrix, Csr) else matrix
