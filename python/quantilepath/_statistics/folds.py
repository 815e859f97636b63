"""The ``cv`` and ``groups`` arguments as pairs of training and held-out rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._csr import Floats, Indices
from .._input import frames
from .._input.arrays import as_count, as_generator
from .._input.formula_reader import Reading
from .._input.frames import is_missing
from .._input.problem import Problem
from .._memory import check_fits_in_memory
from .._results.noise import variance_inflation
from .._results.path import Path, noise_of
from .._results.series import series_positions

# A held-out run is this many times as long as the stretch over which the noise is dependent.
_RUN_MULTIPLE = 5


class Fold(NamedTuple):
    train: Indices
    test: Indices


def label_codes(labels: Any, name: str, kept: Indices, rows: int) -> Indices:
    """The labels of the kept rows as 0, 1, ..., in order of first appearance."""
    values = frames.label_array(labels)
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} must hold {rows} labels, but has shape {values.shape}")
    codes: dict[Any, int] = {}
    present = _present_labels(values.ravel(), name, kept)
    return np.array([codes.setdefault(label, len(codes)) for label in present], dtype=np.int64)


def _present_labels(values: np.ndarray[Any, Any], name: str, kept: Indices) -> list[Any]:
    labels: list[Any] = values[kept].tolist()  # None where masked
    if any(missing := list(map(is_missing, labels))):
        raise ValueError(f"{name} has missing labels, first at [{kept[missing.index(True)]}]")
    return labels


def restricted(problem: Problem, rows: Indices) -> tuple[Problem, float]:
    """The problem with weight on ``rows`` alone, and their fraction of the total weight.

    A linear term shrinks by that fraction, so that it keeps its balance with the loss.
    """
    weights, linear = problem.row_weights(), problem.arrays.linear
    kept = weights * np.bincount(rows, minlength=len(weights))
    part, fraction = problem.with_weights(kept), float(kept.sum() / weights.sum())
    return part if linear is None else part.with_linear(fraction * linear), fraction


def dealt(rows: Indices, turns: Indices, count: int) -> list[Fold]:
    """Each row is held out in the fold whose number is its turn, modulo ``count``."""
    check_fits_in_memory(8 * count * len(rows), f"the list of rows of {count:,} folds", "use fewer")
    return [Fold(rows[turns % count != k], rows[turns % count == k]) for k in range(count)]


def build_folds(
    cv: Any, groups: Any, random_state: Any, X: Any, y: Any, problem: Problem, path: Path
) -> list[Fold]:
    """``path`` is that of all rows. Its residuals tell whether a series' noise is dependent."""
    if problem.reading is None:
        frames.check_same_index(X=X, y=y, groups=groups)
    if isinstance(cv, (int, np.integer)):
        return _numbered_folds(as_count(cv, "cv", 2), groups, random_state, problem, path)
    if problem.reading is None:
        return given_folds(cv, groups, X, y, problem.row_weights())
    return folds_of_data(cv, groups, y, problem.reading, problem.row_weights())


def folds_of_data(
    cv: Any, groups: Any, data: Any, reading: Reading, kept_weights: Floats
) -> list[Fold]:
    """The user's folds count all rows of the data, also those that a formula has dropped."""
    kept = reading.kept
    # A splitter needs a response and a group for every row, so a dropped one borrows them.
    nearest = np.minimum(
        kept.positions.searchsorted(np.arange(kept.total)), len(kept.positions) - 1
    )
    weights = np.zeros(kept.total)
    weights[kept.positions] = kept_weights
    groups = None if groups is None else frames.label_array(groups)[nearest]
    X = data if frames.row_index(data) is not None else None
    folds = given_folds(cv, groups, X, reading.y[nearest], weights)
    return [Fold(*(nearest[rows[weights[rows] > 0]] for rows in fold)) for fold in folds]


def given_folds(cv: Any, groups: Any, X: Any, y: Any, weights: Floats) -> list[Fold]:
    """Those of a splitter, or of pairs of training and held-out rows."""
    rows = len(weights)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise TypeError(f"cv must be a number of folds, a splitter or index pairs, not {cv!r}")
    if hasattr(cv, "split"):
        if (labels := frames.label_array(groups)).shape in ((rows,), (rows, 1)):
            _present_labels(labels.ravel(), "groups", np.flatnonzero(weights))
        cv = cv.split(np.empty((rows, 0)) if X is None else X, y, groups)
    elif groups is not None:
        raise ValueError("groups has no effect when cv holds index pairs; pass only one of them")
    folds = [_checked_fold(pair, rows, X, y) for pair in cv]
    if not folds:
        raise ValueError("cv gave no folds")
    for number, fold in enumerate(folds):
        for part, chosen in zip(("training", "held-out"), fold, strict=True):
            if not weights[chosen].any():
                raise ValueError(f"fold {number} of cv has no {part} rows of positive weight")
    return folds


def _numbered_folds(
    count: int, groups: Any, random_state: Any, problem: Problem, path: Path
) -> list[Fold]:
    kept = np.flatnonzero(problem.row_weights())
    if groups is None:
        units, noun = np.arange(len(kept)), "rows"
    else:
        units, noun = label_codes(groups, "groups", kept, problem.design.rows), "groups"
    size = int(units.max()) + 1
    if size < count:
        raise ValueError(f"cv is {count}, but there are only {size} {noun} of positive weight")
    positions = series_positions(problem.arrays)
    if groups is None and positions is not None:
        units = _series_turns(positions[kept], noise_of(path).correlation, count)
    elif positions is None and not problem.model.identity_design:
        units = as_generator(random_state).permutation(size)[units]
    return dealt(kept, units, count)


def _series_turns(positions: Indices, correlation: float, count: int) -> Indices:
    """Rows take turns one by one, or in runs if a neighbour would give a row's noise away."""
    distinct, places = np.unique(positions, return_inverse=True)
    longest = len(distinct) // (2 * count)
    if not correlation or not longest:
        return np.argsort(np.argsort(positions, kind="stable"))
    return places // min(math.ceil(_RUN_MULTIPLE * variance_inflation(correlation, 0.5)), longest)


def _checked_fold(pair: Any, rows: int, X: Any, y: Any) -> Fold:
    if not isinstance(pair, Iterable) or len(given := list(pair)) != 2:
        raise TypeError("cv must give pairs of training and held-out rows")
    parts = list(map(np.asarray, given))
    for labelled, part in zip(given, parts, strict=True):
        if part.dtype == bool:
            frames.check_same_index(X=X, y=y, mask=labelled)
        if part.ndim != 1 or (part.size and part.dtype.kind not in "biu"):
            raise TypeError("cv must give rows as vectors of positions or as boolean masks")
    try:
        return Fold(*(np.arange(rows)[part if part.size else []] for part in parts))
    except IndexError as error:
        raise ValueError(f"cv does not fit the {rows} rows: {error}") from None
