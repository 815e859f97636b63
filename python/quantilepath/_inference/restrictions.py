"""Users' hypotheses as rows over the estimates of all levels, which stand level by level."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Floats
from .._input.arrays import as_numbers, check_finite
from .._input.labels import as_text, find_labels, is_numbering, matrix_and_labels
from .._input.model import Model


def as_names(terms: Any) -> list[str] | None:
    """One name or several as a list; None for anything else."""
    if isinstance(terms, str):
        return [terms]
    is_listed = isinstance(terms, (list, tuple)) or getattr(terms, "ndim", 0) == 1
    return list(terms) if is_listed and all(isinstance(name, str) for name in terms) else None


def named_terms(wanted: list[str], names: tuple[str, ...], model: Model) -> list[int]:
    """A formula's term, such as a factor, stands for all of its columns."""
    if not wanted:
        raise ValueError("terms must name at least one term")

    def positions(name: str) -> Iterator[int]:
        if name == "Intercept" and name not in names:  # formulaic's name for it
            name = "(intercept)"
        if model.formula is None or name == "(intercept)":
            return iter(find_labels([name], names, "the model", "terms"))
        columns = model.formula.positions([name], model.feature_names or ())
        return (column + len(names) - model.columns for column in columns)

    return list(dict.fromkeys(position for name in wanted for position in positions(name)))


def across(over_levels: Floats, over_terms: Floats) -> Floats:
    """Each combination of the levels, applied to each combination of the terms."""
    return np.asarray(np.kron(over_levels, over_terms), dtype=np.float64)


def restriction_rows(terms: Any, names: tuple[str, ...], model: Model, levels: int) -> Floats:
    """Names, and matrices with a column per term, apply at every level."""
    if (wanted := as_names(terms)) is not None:
        return across(np.eye(levels), np.eye(len(names))[named_terms(wanted, names, model)])
    given, _, labels = matrix_and_labels(terms, "terms")
    rows = np.atleast_2d(_csr.to_dense(as_numbers(given, "terms")))
    if labels is not None and not is_numbering(labels):
        rows = rows @ np.eye(len(names))[find_labels(as_text(labels), names, "the model", "terms")]
    check_finite(rows, "terms")
    if rows.ndim != 2 or rows.shape[1] not in (len(names), levels * len(names)):
        joint = f", or {levels * len(names)} for those of all levels" if levels > 1 else ""
        raise ValueError(
            f"terms must be names, or a matrix with {len(names)} columns, one for each term with "
            f"any intercept first{joint}; but it has shape {rows.shape}"
        )
    if not rows.any():
        raise ValueError("terms must hold a restriction, but has only zeros")
    return across(np.eye(levels), rows) if rows.shape[1] == len(names) else rows


def restriction_values(value: Any, count: int, levels: int) -> Floats:
    """One for all ``count`` restrictions, one for each, or one for each of a level's."""
    values = _csr.to_dense(as_numbers(value, "value")).ravel()
    check_finite(values, "value")
    if len(values) not in (1, count, count / levels):
        raise ValueError(f"value has {len(values)} entries, but there are {count} restrictions")
    return np.resize(values, count)
