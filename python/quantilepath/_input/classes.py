"""A response with two values of any type becomes the signs -1 and 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Floats
from .._errors import UnboundedError
from .._text import listing
from . import frames
from .formula_reader import parse, read
from .losses import LogisticLoss
from .penalties import Ridge
from .problem import Problem, build_problem


def build_two_class_problem(
    X: Any, y: Any, penalty: Any, constraints: Any, sample_weight: Any, fit_intercept: Any
) -> Problem:
    """``build_problem`` for the logistic loss."""
    if isinstance(X, str):
        parsed = parse(X, y)
        response = parsed.values(parsed.expression(parsed.response))
        by_row = {"sample_weight": sample_weight}
        reading = read(parsed._replace(response=None), by_row, response.is_missing)
        name = f"the formula's response {response.text}"
        signs, classes = _signs(response.take(reading.kept.positions).data, name)
        X = reading._replace(y=signs)
    else:
        index = frames.row_index(y)
        y, classes = _signs(y, "y")
        if index is not None:
            import pandas

            y = pandas.Series(y, index)
    loss = LogisticLoss(classes)
    problem = build_problem(
        X, y, loss, penalty, constraints, sample_weight, fit_intercept, takes=(Ridge,)
    )
    weighted = problem.arrays.y[problem.row_weights() != 0]
    if problem.arrays.fit_intercept and len(np.unique(weighted)) == 1:
        raise UnboundedError(
            "the logistic loss has no minimum: sample_weight leaves only one of y's two classes"
        )
    return problem


def _signs(y: Any, name: str) -> tuple[Floats, tuple[Any, Any]]:
    if frames.is_sparse(y):
        raise TypeError(f"{name} must be a dense vector, not a sparse matrix")
    labels = frames.label_array(y)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one-dimensional, but has shape {labels.shape}")
    is_missing = np.ma.getmaskarray(labels).ravel()
    labels = np.asarray(labels).ravel()
    if labels.dtype.kind == "c":
        raise frames.refusal(name, "c", labels.dtype)
    if labels.dtype.kind == "O":
        is_missing = is_missing | np.fromiter(map(frames.is_missing, labels), bool)
    elif labels.dtype.kind in "fMm":
        is_missing = is_missing | ~np.isfinite(labels)
    if is_missing.any():
        raise ValueError(f"{name} is missing or not finite at row {is_missing.argmax()}")
    try:
        classes = np.unique(labels)
    except TypeError:
        raise TypeError(
            f"{name} mixes values that cannot be compared, such as text and numbers"
        ) from None
    if len(classes) != 2:
        raise ValueError(
            f"{name} must have exactly two distinct values, but has {len(classes):,}: "
            f"{listing('value', classes.tolist())}"
        )
    if getattr(getattr(y, "dtype", None), "ordered", False):  # pandas' ordered categories
        classes = classes[np.argsort(y.dtype.categories.get_indexer(classes))]
    low, high = (value.item() if isinstance(value, np.generic) else value for value in classes)
    return np.where(labels == classes[1], 1.0, -1.0), (low, high)
