"""The arguments of ``fit_many``: one checked problem, and what differs from fit to fit."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats
from . import frames
from .arrays import as_numbers, as_vector
from .formula_reader import Reading, parse, read_responses
from .frames import Labels
from .labels import as_text, matching, vector_and_labels
from .losses import Loss, RowCheckLoss
from .problem import Problem, build_problem


class Variations(NamedTuple):
    """Each part has a last axis over the fits. A matrix is None if the problem's own vector serves.

    The matrices keep the user's type and may be sparse, since only a block is converted at a time.
    """

    lams: Floats
    responses: Any = None
    weights: Any = None

    def block(self, fits: slice) -> Variations:
        matrices = (None if matrix is None else matrix[:, fits] for matrix in self[1:])
        return Variations(self.lams[fits], *matrices)

    def as_floats(self) -> Variations:
        dense = (part.toarray() if frames.is_sparse(part) else part for part in self[1:])
        return Variations(self.lams, *(a if a is None else np.asarray(a, float) for a in dense))


class _Argument(NamedTuple):
    """An argument's values with a last axis over the fits, or None if it is the same for all."""

    values: Any = None
    labels: Labels | None = None


def build_many(
    X: Any, Y: Any, loss: Loss, lam: Any, sample_weight: Any, **others: Any
) -> tuple[Problem, Variations, tuple[str, ...] | None]:
    """Also gives the names of the fits, if they have any. ``others`` go to ``build_problem``."""
    response_names = None
    if isinstance(X, str):
        X, Y, response_names = _read_formula(X, Y, loss, sample_weight)
        sample_weight = X.by_row["sample_weight"]
    else:
        frames.check_same_index(X=X, Y=Y, sample_weight=sample_weight)
    responses, weights = _columns(Y, "Y"), _columns(sample_weight, "sample_weight")
    responses = responses._replace(labels=response_names or responses.labels)
    if weights.values is not None:
        sample_weight = None
    if isinstance(X, Reading):
        X = X._replace(by_row=X.by_row | {"sample_weight": sample_weight})
    elif responses.values is not None:
        Y = _stand_in(Y, responses.values.shape[0], X)
    problem = build_problem(X, Y, loss, sample_weight=sample_weight, **others)
    if weights.values is not None and (rows := weights.values.shape[0]) != problem.design.rows:
        raise ValueError(f"sample_weight has {rows} rows, but Y has {problem.design.rows}")

    names, values = _aligned(Y=responses, sample_weight=weights, lam=_lambdas(lam))
    return problem, Variations(values["lam"], values["Y"], values["sample_weight"]), names


def _read_formula(
    text: str, data: Any, loss: Loss, sample_weight: Any
) -> tuple[Reading, Floats, tuple[str, ...] | None]:
    levels = loss.tau._labelled() if isinstance(loss, RowCheckLoss) else None
    parsed = parse(text, data, takes_several=True)
    reading, responses, names = read_responses(
        parsed, {"sample_weight": sample_weight, "tau": levels}
    )
    return reading, responses, names if len(names) > 1 else None


def _columns(value: Any, name: str) -> _Argument:
    if value is None or isinstance(value, str):
        return _Argument()
    matrix: Any = value
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf") or np.ma.is_masked(value):
        matrix = as_numbers(value, name)
    matrix = matrix.to_scipy().tocsc() if isinstance(matrix, Csr) else np.asarray(matrix)
    if matrix.ndim > 2 or matrix.shape[1:] == (0,):
        raise ValueError(f"{name} must have shape (n,) or (n, fits), but has shape {matrix.shape}")
    if matrix.ndim < 2 or matrix.shape[1] == 1:
        return _Argument(None, frames.column_labels(value))
    return _Argument(matrix, frames.column_labels(value))


def _stand_in(Y: Any, rows: int, X: Any) -> Any:
    """Zeros for the problem's y. With ``X=None``, their index labels the coefficients."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and shape[0] != rows:
        raise ValueError(f"Y has {rows} rows, but X has {shape[0]}; Y needs a column for each fit")
    index = frames.row_index(Y)
    return np.zeros(rows) if index is None else sys.modules["pandas"].Series(0.0, index)


def _lambdas(lam: Any) -> _Argument:
    values, labels = vector_and_labels(lam)
    lams = as_vector(values, "lam", allow_scalar=True).reshape(-1)
    if not len(lams):
        raise ValueError("lam is empty; it must be a number, or one for each fit")
    if len(bad := np.flatnonzero(~(lams >= 0))):
        where = f" at position {bad[0]}" if len(lams) > 1 else ""
        raise ValueError(f"lam must not be negative or NaN, but is {lams[bad[0]]}{where}")
    return _Argument(lams.copy(), labels)


def _aligned(**arguments: _Argument) -> tuple[tuple[str, ...] | None, dict[str, Any]]:
    """The names of the fits, and each argument's values in the order of those names."""
    sizes = {name: 1 if a.values is None else a.values.shape[-1] for name, a in arguments.items()}
    count = max(sizes.values())
    if set(sizes.values()) - {1, count}:
        found = " and ".join(f"{name} has {size}" for name, size in sizes.items() if size > 1)
        raise ValueError(f"the arguments disagree on the number of fits: {found}")
    values: dict[str, Any] = {}
    labels, owner = None, ""
    for name, argument in arguments.items():
        values[name] = argument.values
        if sizes[name] < count:
            if argument.values is not None:
                values[name] = np.repeat(argument.values, count)
        elif labels is None:
            labels, owner = argument.labels, name
        elif count > 1:
            order = matching(argument.labels, labels, name, f"the columns of {owner}")
            values[name] = argument.values[..., order]
    return None if labels in (None, range(count)) else as_text(labels or ()), values
