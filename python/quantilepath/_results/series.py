"""Recognises a series: each row observes one coefficient, and the penalty compares neighbours."""

from __future__ import annotations

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._input.problem import Arrays


def series_positions(arrays: Arrays) -> Indices | None:
    """Each row's place in the series, or None if the problem is not that of a series."""
    X, D, rows = arrays.X, arrays.D, len(arrays.y)
    if D is None or np.diff(D.indptr).max(initial=0) < 2:
        return None
    if np.any((np.diff(D.indices) != 1) & (np.diff(D.entry_rows()) == 0)):
        return None
    if X is None:
        return np.arange(rows)
    if np.count_nonzero(X.data if isinstance(X, Csr) else X) != rows:
        return None
    X = _csr.from_matrix(X)
    is_indicator = np.all(np.diff(X.indptr) == 1) and np.all(X.data == 1)
    return X.indices.astype(np.int64) if is_indicator else None


def curve_points(arrays: Arrays) -> Floats | None:
    """The x of each coefficient of a series, or None if the problem is not that of a series."""
    if arrays.D is None or series_positions(arrays) is None:
        return None
    points, columns = arrays.trend_points, arrays.D.columns
    return points if points is not None and len(points) == columns else np.arange(float(columns))
