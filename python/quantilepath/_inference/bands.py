"""Pointwise intervals for the fitted quantile of one level."""

from __future__ import annotations

import numpy as np

from .._csr import Csr, Floats
from .._statistics import chunks


def band(
    X: Floats | Csr, ends: Floats, reaches: Floats, shape: Floats, column_sizes: Floats
) -> Floats:
    """A row of two limits for each row of X, which lacks the intercept's column if there is one.

    ``ends`` holds two estimates of each term, which the band includes. ``reaches`` holds how far
    each term's interval goes below and above them. ``shape`` is their covariance up to a factor,
    which for each row and side comes from the reaches of the terms that the row uses. So a row that
    uses one term has that term's interval, and under a sandwich the band is the usual one.
    """
    matrix, first = X.to_scipy() if isinstance(X, Csr) else X, len(ends) - X.shape[1]
    variances = np.diag(shape)
    is_unknown, moves = np.isnan(reaches).any(axis=1), variances > 0
    is_open = np.isinf(reaches)
    stretches = np.zeros_like(reaches)
    stretches[moves] = np.where(is_open, 0.0, reaches**2)[moves] / variances[moves, None]
    stretches, shape, ends = map(np.nan_to_num, (stretches, shape, ends))
    limits = np.empty((X.shape[0], 2))
    for part in chunks.slices(X.shape[0], len(ends)):
        rows = np.pad(chunks.dense(matrix[part]), [(0, 0), (first, 0)], constant_values=1.0)
        spread = np.maximum(np.einsum("ij,ij->i", rows @ shape, rows), 0.0)
        shares = np.square(rows / column_sizes) * moves
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        # A negative entry turns the term's lower reach into the row's upper one.
        up, down = rows > 0, rows < 0
        stretch = (shares * up) @ stretches + (shares * down) @ stretches[:, ::-1]
        lengths = np.sqrt(spread[:, None] * stretch)
        lengths[up @ is_open | down @ is_open[:, ::-1]] = np.inf
        lengths[(up | down) @ is_unknown] = np.nan
        limits[part] = np.sort(rows @ ends, axis=1) + lengths * [-1, 1]
    return limits
