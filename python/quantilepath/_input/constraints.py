"""Named constraints. Each one amounts to ``lower <= rows @ coef <= upper``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from . import frames
from .abscissae import differences_and_ties
from .arrays import as_flag, as_number, as_numbers, check_finite, read_only, read_only_sparse
from .labels import Labelled, matrix_and_labels, plain, with_labels
from .terms import Term, one_each, stored_abscissae, stored_per_row, stored_values


class Ranges(NamedTuple):
    rows: Csr
    lower: float | Floats = -np.inf
    upper: float | Floats = np.inf


class Constraint(Term):
    """A named constraint."""

    def _ranges(self, size: int) -> Ranges:
        """The constraint over its ``size`` chosen columns alone."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Inequality(Constraint):
    """``C @ coef >= d``. C is dense or sparse, and its rows may be redundant."""

    C: Any
    d: Any
    _per_column = ("C",)

    def _checked(self) -> dict[str, Any]:
        matrix = _stored_matrix(self.C, "C")
        return {"C": matrix, "d": _stored_side(self.d, "d", matrix, "C")}

    def _ranges(self, size: int) -> Ranges:
        return Ranges(_rows_of(self.C, "C", size), self.d)


@dataclass(frozen=True, eq=False, repr=False)
class Equality(Constraint):
    """``E @ coef == f``. E is dense or sparse, and its rows may be redundant."""

    E: Any
    f: Any
    _per_column = ("E",)

    def _checked(self) -> dict[str, Any]:
        matrix = _stored_matrix(self.E, "E")
        return {"E": matrix, "f": _stored_side(self.f, "f", matrix, "E")}

    def _ranges(self, size: int) -> Ranges:
        return Ranges(_rows_of(self.E, "E", size), self.f, self.f)


@dataclass(frozen=True, eq=False, repr=False)
class LinearConstraint(Constraint):
    """The checked form of SciPy's class of this name."""

    A: Any
    lb: Any
    ub: Any

    def _checked(self) -> dict[str, Any]:
        return {"A": _stored_matrix(self.A, "A"), **_stored_limits(lb=self.lb, ub=self.ub)}

    def _ranges(self, size: int) -> Ranges:
        return Ranges(_rows_of(self.A, "A", size), self.lb, self.ub)


@dataclass(frozen=True, eq=False, repr=False)
class Bounds(Constraint):
    """``lower <= coef <= upper``: numbers or vectors. None or an infinity leaves a side open."""

    lower: Any = -np.inf
    upper: Any = np.inf
    _per_column = ("lower", "upper")

    def _checked(self) -> dict[str, Any]:
        return _stored_limits(lower=self.lower, upper=self.upper)

    def _ranges(self, size: int) -> Ranges:
        return Ranges(
            _csr.diagonal(np.ones(size)),
            one_each(self.lower, size, "lower", "coefficients"),
            one_each(self.upper, size, "upper", "coefficients"),
        )


class NonNegative(Constraint):
    """``coef >= 0``, for all columns or for those that ``on`` picks."""

    def _ranges(self, size: int) -> Ranges:
        return Ranges(_csr.diagonal(np.ones(size)), 0.0)


@dataclass(frozen=True, eq=False, repr=False)
class SumTo(Constraint):
    """``sum(coef) == total``."""

    total: float

    def _checked(self) -> dict[str, Any]:
        return {"total": stored_values(as_number(self.total, "total"), "total")}

    def _ranges(self, size: int) -> Ranges:
        return Ranges(_csr.from_matrix(np.ones((1, size))), self.total, self.total)


@dataclass(frozen=True, eq=False, repr=False)
class Monotone(Constraint):
    """The coefficients never fall along their sequence; with ``increasing=False``, never rise."""

    increasing: bool = True

    def _checked(self) -> dict[str, Any]:
        return {"increasing": as_flag(self.increasing, "increasing")}

    def _ranges(self, size: int) -> Ranges:
        steps = _csr.differences(size, 1)
        return Ranges(steps, lower=0.0) if self.increasing else Ranges(steps, upper=0.0)

    def _difference_entries(self, size: int) -> int:
        return 2 * size


@dataclass(frozen=True, eq=False, repr=False)
class _Curvature(Constraint):
    x: Any = None
    _per_column = ("x",)

    def _checked(self) -> dict[str, Any]:
        return {"x": stored_abscissae(self.x)}

    def _difference_entries(self, size: int) -> int:
        return 3 * size

    def _bends(self, size: int) -> tuple[Csr, Floats]:
        """The changes of slope, then any ties, each with its other limit: infinite, or 0."""
        bends, ties = differences_and_ties(size, 2, self.x)
        if ties is None:
            return bends, np.full(bends.shape[0], np.inf)
        limits = np.repeat([np.inf, 0.0], [bends.shape[0], ties.shape[0]])
        return _csr.stack([bends, ties], size), limits


class Convex(_Curvature):
    """The slope of the coefficient sequence over ``x``, by default even steps, never falls.

    Points of ``x`` that differ only by rounding get equal coefficients.
    """

    def _ranges(self, size: int) -> Ranges:
        rows, limits = self._bends(size)
        return Ranges(rows, 0.0, limits)


class Concave(_Curvature):
    """The slope of the coefficient sequence over ``x``, by default even steps, never rises.

    Points of ``x`` that differ only by rounding get equal coefficients.
    """

    def _ranges(self, size: int) -> Ranges:
        rows, limits = self._bends(size)
        return Ranges(rows, -limits, 0.0)


def as_constraint(value: Any) -> Constraint:
    if isinstance(value, Constraint):
        return value
    if frames.is_instance(value, "scipy.optimize", "LinearConstraint"):
        return LinearConstraint(value.A, value.lb, value.ub)
    if frames.is_instance(value, "scipy.optimize", "Bounds"):
        # SciPy stores a scalar bound as a vector of length 1.
        return Bounds(np.squeeze(value.lb), np.squeeze(value.ub))
    raise TypeError(
        "constraints must hold constraints such as NonNegative() or Inequality(C, d), "
        f"or SciPy's Bounds or LinearConstraint, not {value!r}"
    )


def _stored_matrix(value: Any, name: str) -> Any:
    """A read-only copy, dense or sparse as given, with any labels. A vector is one row."""
    value, rows, columns = matrix_and_labels(value, name)
    matrix = as_numbers(value, name)
    if len(matrix.shape) not in (1, 2):
        raise ValueError(f"{name} must be a matrix or one row, but has shape {matrix.shape}")
    check_finite(matrix, name, columns)
    if not isinstance(matrix, Csr):
        return with_labels(read_only(np.array(matrix, ndmin=2)), rows, columns)
    return with_labels(read_only_sparse(matrix.to_scipy().copy()), rows, columns)


def _stored_side(value: Any, name: str, matrix: Any, matrix_name: str) -> Any:
    rows = matrix.axes[0] if isinstance(matrix, Labelled) else None
    side = stored_per_row(stored_values(value, name), rows, name, f"the rows of {matrix_name}")
    values = read_only(one_each(plain(side), matrix.shape[0], name, "rows"))
    return side if isinstance(side, Labelled) else values


def _stored_limits(**limits: Any) -> dict[str, Any]:
    """The lower limit comes first."""
    stored = {}
    for (name, value), open_end in zip(limits.items(), (-np.inf, np.inf), strict=True):
        if isinstance(value, (list, tuple)):
            value = [open_end if entry is None else entry for entry in value]
        elif isinstance(value, dict):
            value = {key: open_end if entry is None else entry for key, entry in value.items()}
        limit = stored_values(open_end if value is None else value, name, allow_infinite=True)
        if np.any(plain(limit) == -open_end):
            raise ValueError(f"{name} contains {-open_end}, which no coefficients can satisfy")
        stored[name] = limit
    return stored


def _rows_of(matrix: Any, name: str, size: int) -> Csr:
    if matrix.shape[1] != size:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but there are {size} coefficients")
    return _csr.from_matrix(as_numbers(matrix, name))
