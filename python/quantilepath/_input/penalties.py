"""Named penalties, and the matrix D that the ``penalty`` argument stands for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .abscissae import differences_and_ties
from .arrays import (
    as_count,
    as_flag,
    as_matrix,
    as_nonnegative,
    as_numbers,
    check_finite,
    read_only,
)
from .design import Design
from .labels import matching, matrix_and_labels, plain
from .terms import Term, blaming, one_each, stored_abscissae, stored_per_row, stored_values

# Differences of higher degree cancel so many digits that a solve stalls or fails.
_MAX_ORDER = 10
# Relative to a trend's other rows. Tied points then part only long after the fit has stopped
# smoothing, as lambda reaches 0.
_TIE_WEIGHT = 1e6


class Penalty(Term):
    """A named penalty."""

    def _rows(self, positions: Indices, design: Design) -> Csr:
        """The rows of D, over the chosen columns alone."""
        raise NotImplementedError

    def _centers(self, positions: Indices) -> Floats | None:
        """For each row of D, the value of its one coefficient that costs nothing. None is zeros."""
        return None

    def _held(self, positions: Indices) -> dict[int, float]:
        """The coefficients that an infinite weight holds, and the values that they keep."""
        return {}

    def _parts(self) -> tuple[Penalty, ...]:
        """The penalties that this one is the sum of."""
        return (self,)


class CurvedPenalty(Penalty):
    """A penalty that rows of D cannot express, so that a solver which only reads D would miss it.

    ``build_penalty`` refuses it unless the call names its class in ``takes``.
    """

    def _rows(self, positions: Indices, design: Design) -> Csr:
        return _csr.diagonal(np.empty(0))._replace(columns=len(positions))

    def _norms(self, positions: Indices, design: Design) -> Csr | None:
        """Rows over all the columns, each of which costs the norm of ``row * coef``."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Lasso(Penalty):
    """The penalty ``sum_j weights[j] * |coef[j] - center[j]|``, which sets coefficients to zero.

    Like every named penalty and constraint it is an immutable value, and its labelled parameters
    are matched to the columns of X by name.

    Parameters
    ----------
    weights
        A number, or one per column; by default 1. Weight 0 leaves a coefficient free, and ``inf``
        holds it at its centre.
    standardize
        Whether to multiply each weight by its column's weighted standard deviation (ddof 0). The
        data, and so the units of the coefficients, stay as they are.
    center
        The values that the coefficients are shrunk to; by default 0.
    on
        The columns that it acts on, by default all: positions, a slice, a boolean mask, or names.
    """

    weights: Any = None
    standardize: bool = False
    center: Any = None
    _per_column = ("weights", "center")

    def _checked(self) -> dict[str, Any]:
        return {
            "weights": stored_weights(self.weights, allow_infinite=True),
            "standardize": as_flag(self.standardize, "standardize"),
            "center": None if self.center is None else stored_values(self.center, "center"),
        }

    def _rows(self, positions: Indices, design: Design) -> Csr:
        weights = weight_each(self.weights, len(positions), "coefficients")
        weights[np.isinf(weights)] = 0.0  # an empty row keeps the numbering of the others
        if self.standardize:
            weights *= design.standard_deviations()[positions]
        return _csr.diagonal(weights)

    def _centers(self, positions: Indices) -> Floats | None:
        if self.center is None:
            return None
        return one_each(self.center, len(positions), "center", "coefficients")

    def _held(self, positions: Indices) -> dict[int, float]:
        is_held = np.isinf(weight_each(self.weights, len(positions), "coefficients"))
        centers = self._centers(positions)
        values = np.zeros(len(positions)) if centers is None else centers
        return dict(zip(positions[is_held].tolist(), values[is_held].tolist(), strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Ridge(CurvedPenalty):
    """The penalty ``sum_j weights[j] * coef[j]**2 / 2``, which may be added to any other.

    Parameters
    ----------
    weights
        One for all coefficients, or one for each; 1 by default. Weight 0 leaves a coefficient
        free, and ``inf`` holds it at 0.
    standardize
        Whether to multiply each coefficient by its column's weighted standard deviation (ddof 0)
        before it is squared.
    on
        The columns that it acts on, as in ``Lasso``.
    """

    weights: Any = None
    standardize: bool = False
    _per_column = ("weights",)

    def _checked(self) -> dict[str, Any]:
        return {
            "weights": stored_weights(self.weights, allow_infinite=True),
            "standardize": as_flag(self.standardize, "standardize"),
        }

    def _curvatures(self, positions: Indices, design: Design) -> Floats:
        """The second derivative in each of the chosen coefficients."""
        weights = weight_each(self.weights, len(positions), "coefficients")
        weights[np.isinf(weights)] = 0.0
        if self.standardize:
            weights *= design.standard_deviations()[positions] ** 2
        return weights

    def _held(self, positions: Indices) -> dict[int, float]:
        return Lasso(self.weights)._held(positions)


@dataclass(frozen=True, eq=False, repr=False)
class ElasticNet(Penalty):
    """The sum of ``Lasso(l1_ratio)`` and ``Ridge(1 - l1_ratio)``.

    It sets coefficients to zero as the lasso does, and gives identical columns equal ones.

    Parameters
    ----------
    l1_ratio
        The lasso's share, from 0 to 1.
    standardize
        Whether both parts measure each coefficient in standard deviations of its column.
    on
        The columns that it acts on, as in ``Lasso``.
    """

    l1_ratio: float = 0.5
    standardize: bool = False

    def _checked(self) -> dict[str, Any]:
        ratio = as_nonnegative(self.l1_ratio, "l1_ratio")
        if ratio > 1:
            raise ValueError(f"l1_ratio must lie between 0 and 1, but is {ratio}")
        return {"l1_ratio": ratio, "standardize": as_flag(self.standardize, "standardize")}

    def _parts(self) -> tuple[Penalty, ...]:
        return (
            Lasso(self.l1_ratio, self.standardize, on=self.on),
            Ridge(1 - self.l1_ratio, self.standardize, on=self.on),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fused(Penalty):
    """The fused lasso, which makes neighbouring coefficients equal.

    The penalty is ``sum_j |coef[j + 1] - coef[j]| + sparsity * sum_j |coef[j]|``. In D the
    differences come first. ``on`` picks columns, as in ``Lasso``.
    """

    sparsity: float = 0.0

    def _checked(self) -> dict[str, Any]:
        return {"sparsity": _stored_sparsity(self.sparsity)}

    def _rows(self, positions: Indices, design: Design) -> Csr:
        return _with_sparsity(_csr.differences(len(positions), 1), self.sparsity)

    def _difference_entries(self, size: int) -> int:
        return 2 * size


@dataclass(frozen=True, eq=False, repr=False)
class Trend(Penalty):
    """The trend filter, which makes the sequence of coefficients a piecewise polynomial.

    The penalty is the sum of the absolute differences of degree ``order + 1``.

    Parameters
    ----------
    order
        The degree of the pieces, at most 10: 0 is piecewise constant, 1 piecewise linear.
    x
        A strictly rising position for each coefficient. The differences are then divided
        differences, scaled so that ``arange(p)`` equals None. Points that differ only by rounding
        count as one: their coefficients are fused by further, heavy rows of D, which come last.
    on
        As in ``Lasso``.
    """

    order: int = 1
    x: Any = None
    _per_column = ("x",)

    def _checked(self) -> dict[str, Any]:
        order = as_nonnegative(self.order, "order")
        if not order.is_integer():
            raise ValueError(f"order must be a whole number, but is {order}")
        return {"order": int(order), "x": stored_abscissae(self.x)}

    def _rows(self, positions: Indices, design: Design) -> Csr:
        if self.order == 0:  # first differences are the same over any points
            return _csr.differences(len(positions), 1, self.x)
        rows, ties = differences_and_ties(len(positions), self._degree(), self.x)
        if ties is None:
            return rows
        weight = _TIE_WEIGHT * (np.abs(rows.data).max() if len(rows.data) else 1.0)
        return _csr.stack([rows, ties._replace(data=weight * ties.data)], rows.columns)

    def _difference_entries(self, size: int) -> int:
        return size * (self._degree() + 1)

    def _degree(self) -> int:
        # Checked on use, so that a stored term of any order still opens.
        return as_count(self.order, "order", 0, _MAX_ORDER) + 1


class TrendOverDistinct(Trend):
    """A trend whose points are known to be distinct however close they are, as dates are."""

    def _rows(self, positions: Indices, design: Design) -> Csr:
        return _csr.differences(len(positions), self._degree(), self.x)

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, Trend.__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Penalty):
    """The fused lasso on a graph, which makes the coefficients at the ends of an edge equal.

    The penalty is::

        sum_k weights[k] * |coef[edges[k, 1]] - coef[edges[k, 0]]| + sparsity * sum_j |coef[j]|

    ``edges`` is an (m, 2) array, and may form cycles. ``on`` picks columns, as in ``Lasso``, and
    the edges then count within those.
    """

    edges: Any
    weights: Any = None
    sparsity: float = 0.0

    def _checked(self) -> dict[str, Any]:
        edges, rows, _ = matrix_and_labels(self.edges, "edges")
        edges = as_numbers(edges, "edges")
        if isinstance(edges, Csr) or not (edges.shape[1:] == (2,) or edges.shape == (0,)):
            raise ValueError(f"edges must be a dense (m, 2) array, but has shape {edges.shape}")
        check_finite(edges, "edges")
        if np.any((edges < 0) | (edges % 1 != 0) | (edges > np.iinfo(np.int32).max)):
            raise ValueError("edges must hold column positions: whole numbers from 0")
        weights = stored_weights(self.weights, allow_infinite=False)
        weights = plain(stored_per_row(weights, rows, "weights", "the rows of edges"))
        weight_each(weights, len(edges), "edges")
        return {
            "edges": read_only(edges.astype(np.int64).reshape(-1, 2)),
            "weights": weights,
            "sparsity": _stored_sparsity(self.sparsity),
        }

    def _rows(self, positions: Indices, design: Design) -> Csr:
        shape = len(self.edges), len(positions)
        if (last := self.edges.max(initial=-1)) >= shape[1]:
            raise ValueError(f"edges holds {last}, but there are {shape[1]} coefficients")
        weights = weight_each(self.weights, shape[0], "edges")
        weights[self.edges[:, 0] == self.edges[:, 1]] = 0.0
        values = np.outer(weights, [-1.0, 1.0]).ravel()
        rows = _csr.from_entries(np.arange(shape[0]).repeat(2), self.edges.ravel(), values, shape)
        return _with_sparsity(rows, self.sparsity)

    def _difference_entries(self, size: int) -> int:
        return len(self.edges)  # an edge takes about half the room of a row of a trend


def stored_weights(weights: Any, *, allow_infinite: bool) -> Any:
    if weights is None:
        return None
    stored = stored_values(weights, "weights", allow_infinite=allow_infinite)
    if np.any(plain(stored) < 0):
        raise ValueError(f"weights must not be negative, but holds {np.min(plain(stored))}")
    return stored


def weight_each(weights: float | Floats | None, count: int, things: str) -> Floats:
    return one_each(1.0 if weights is None else weights, count, "weights", things)


def _stored_sparsity(sparsity: Any) -> float:
    number = as_nonnegative(sparsity, "sparsity")
    check_finite(np.array(number), "sparsity")
    return number


def _with_sparsity(rows: Csr, sparsity: float) -> Csr:
    if not sparsity:
        return rows
    return _csr.stack([rows, _csr.diagonal(np.full(rows.columns, sparsity))], rows.columns)


def _is_whole_penalty(item: Any) -> bool:
    """Tells an item of a list to stack from a row of a matrix that is written as a list."""
    if isinstance(item, (list, tuple)):
        return bool(item) and np.ndim(item[0]) > 0
    return isinstance(item, Term) or len(getattr(item, "shape", ())) == 2


def _matrix_rows(penalty: Any, design: Design) -> Csr:
    if penalty is None or isinstance(penalty, (str, type, Term)):
        raise TypeError(f"penalty must be a matrix or a penalty such as Lasso(), not {penalty!r}")
    penalty, _, labels = matrix_and_labels(penalty, "penalty")
    matrix = as_matrix(penalty, "penalty", "for a weight per coefficient use Lasso(weights)")
    check_finite(matrix, "penalty", labels)
    order = matching(labels, design.labels() if labels else None, "penalty", design.labels_owner())
    if isinstance(order, list):
        matrix = _csr.from_matrix(matrix).spread(np.argsort(order), len(order))
    if matrix.shape[1] != design.columns:
        raise ValueError(f"penalty has {matrix.shape[1]} columns, but X has {design.columns}")
    return _csr.from_matrix(matrix)


def _stacked(penalty: Any) -> Any:
    is_list = isinstance(penalty, (list, tuple))
    return (
        penalty if is_list and (not penalty or any(map(_is_whole_penalty, penalty))) else [penalty]
    )


def is_standardized(penalty: Any) -> bool:
    """Whether the penalty depends on the rows of X and their weights."""
    terms = penalty if isinstance(penalty, (list, tuple)) else [penalty]
    return any(isinstance(term, Penalty) and vars(term).get("standardize") for term in terms)


def penalty_name(penalty: Any) -> str:
    """A penalty that ``build_penalty`` has accepted, as a summary shows it."""
    if penalty is None:
        return "Lasso()"
    return " + ".join(
        repr(item) if isinstance(item, Term) else "a {} x {} matrix".format(*np.shape(item))
        for item in _stacked(penalty)
    )


class PenaltyRows(NamedTuple):
    """Row k of D costs ``|D[k] @ (coef - center[k])|``."""

    D: Csr | None  # None is the identity
    held: dict[int, float]  # the coefficients that infinite weights hold, and their values
    center: Floats | None = None  # None is zeros
    ridge: Floats | None = None  # the further cost ``ridge @ coef**2 / 2``; None is zeros
    groups: Csr | None = None  # each row costs the norm of ``row * coef``, and none is empty


# The curved penalties that a call can solve for.
Takes = tuple[type[CurvedPenalty], ...]


def _terms(penalty: Any, takes: Takes) -> Iterator[tuple[Any, Any]]:
    """Each part of the penalty, after the item of the user's that it belongs to."""
    for item in _stacked(penalty):
        for part in item._parts() if isinstance(item, Penalty) else [item]:
            if isinstance(part, CurvedPenalty) and not isinstance(part, takes):
                raise ValueError(
                    f"penalty {item!r}: this call does not take {type(item).__name__}; "
                    "quantilepath.fit, fit_path and cross_validate do"
                )
            yield item, part


def build_penalty(penalty: Any, design: Design, takes: Takes = ()) -> PenaltyRows:
    if penalty is None or (isinstance(penalty, Lasso) and _is_plain(penalty)):
        return PenaltyRows(None, {})
    blocks: list[Csr] = []
    centers: dict[int, Floats] = {}
    held: dict[int, float] = {}
    ridge = np.zeros(design.columns)
    norms: list[Csr] = []
    for item, term in _terms(penalty, takes):
        if not isinstance(term, Penalty):
            blocks.append(_matrix_rows(term, design))
            continue
        with blaming("penalty", item):
            positions = term._positions(design)
            term = term._matched(positions, design)
            if (center := term._centers(positions)) is not None:
                centers[len(blocks)] = center
            blocks.append(term._widen(term._rows(positions, design), positions, design))
            if isinstance(term, Ridge):
                ridge[positions] += term._curvatures(positions, design)
            if isinstance(term, CurvedPenalty) and (own := term._norms(positions, design)):
                norms.append(own.where(own.row_lengths() > 0)[0])
            for position, value in term._held(positions).items():
                if held.setdefault(position, value) != value:
                    raise ValueError(f"another infinite weight holds coefficient {position} too")
    rows = PenaltyRows(
        _csr.stack(blocks, design.columns), held, None, ridge if ridge.any() else None
    )
    if any(len(own.data) for own in norms):
        rows = rows._replace(groups=_csr.stack(norms, design.columns))
    if not centers:
        return rows
    by_block = [centers.get(k, np.zeros(block.shape[0])) for k, block in enumerate(blocks)]
    return rows._replace(center=np.concatenate(by_block))


def _is_plain(lasso: Lasso) -> bool:
    options = lasso.weights, lasso.center, lasso.on
    return not lasso.standardize and all(option is None for option in options)
