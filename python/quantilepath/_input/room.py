"""The memory that a solve is sure to need, checked before its matrices are built.

The sizes are a little under the least measured peaks, so that nothing is refused that would fit.
What a solve needs beyond them is caught while it runs.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Csr
from .._memory import SMALL_SIZE, check_fits_in_memory
from .abscissae import Abscissae
from .constraints import Constraint
from .design import Design
from .penalties import Penalty
from .terms import Term

_BYTES_PER_DENSE_ROW = 32
_BYTES_PER_SPARSE_ROW = 100
_BYTES_PER_IDENTITY_ROW = 400
# For each entry in the rows of a difference penalty, and of a constraint on the shape.
_BYTES_PER_ENTRY: dict[type[Term], int] = {Penalty: 220, Constraint: 100}
_BYTES_TO_SORT = 80  # for each row of a trend
_ADVICE = "use a part of the data, or aggregate it first"
_FEW = SMALL_SIZE // 4096  # rows and columns that are not worth a look


def check_room_to_solve(design: Design, penalty: Any, constraints: Any) -> None:
    if design.rows + design.columns < _FEW:
        return
    if design.matrix is None:
        size, what = _BYTES_PER_IDENTITY_ROW * design.rows, f"a fit to {design.rows:,} points"
    else:
        is_sparse = isinstance(design.matrix, Csr)
        size = design.rows * (_BYTES_PER_SPARSE_ROW if is_sparse else _BYTES_PER_DENSE_ROW)
        what = f"a fit to {design.rows:,} rows and {design.columns:,} columns"
    for (kind, each), terms in zip(_BYTES_PER_ENTRY.items(), (penalty, constraints), strict=True):
        for term in terms if isinstance(terms, (list, tuple)) else [terms]:
            if isinstance(term, kind) and term.on is None:
                size += each * term._difference_entries(design.columns)
    check_fits_in_memory(size, what, _ADVICE)


def check_room_for_trend(x: Abscissae, trend: Penalty, constraints: Any) -> None:
    """The same for a trend over ``x``, before the slow sort that keeps track of its rows."""

    def check(points: int) -> None:
        check_room_to_solve(Design(None, points, points, None, None), trend, constraints)

    check_fits_in_memory(_BYTES_TO_SORT * len(x), f"sorting {len(x):,} points", _ADVICE)
    try:
        check(len(x))
    except MemoryError:  # repeated points need less, so now they are worth counting
        rising = np.sort(x if x.dtype.kind == "f" else x.view(np.int64))
    else:
        return
    check(1 + int(np.count_nonzero(rising[1:] != rising[:-1])))
