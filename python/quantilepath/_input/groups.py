"""The group lasso, and the matrix that stands for its groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from . import frames
from .arrays import as_flag, check_unmasked, read_only
from .design import Design
from .labels import Labelled, matching, vector_and_labels, with_labels
from .penalties import CurvedPenalty, stored_weights, weight_each


@dataclass(frozen=True, eq=False, repr=False)
class GroupLasso(CurvedPenalty):
    """``sum_g weights[g] * norm2(coef[groups == g])``, which keeps or drops each group as a whole.

    It stacks with any other penalty, and with further groupings that overlap this one. Each fit is
    certified to a relative duality gap of 1e-7 or less, and its zeros are exact. The solution is
    curved in lambda, so its path is a grid: see ``GroupPath``.

    Parameters
    ----------
    groups
        A label for each column: numbers or text, in any order. A series or a dictionary is matched
        to X's columns by name. With a formula, None makes one group of each term.
    weights
        One for all groups, or one for each; by default the root of the group's size. A series or a
        dictionary is matched to the groups' labels. A plain vector follows the sorted labels, or
        the formula's terms. Weight 0 leaves a group free, and ``inf`` holds it at 0.
    standardize
        Whether to multiply each coefficient by its column's weighted standard deviation (ddof 0)
        within the norm.
    on
        The columns that it acts on, as in ``Lasso``.
    """

    groups: Any = None
    weights: Any = None
    standardize: bool = False
    _per_column = ("groups",)

    def _checked(self) -> dict[str, Any]:
        return {
            "groups": None if self.groups is None else _stored_labels(self.groups),
            "weights": stored_weights(self.weights, allow_infinite=True),
            "standardize": as_flag(self.standardize, "standardize"),
        }

    def _matched(self, positions: Indices, design: Design) -> GroupLasso:
        """The same penalty with its groups numbered from 0, and a weight for each."""
        names, numbers = self._numbered(positions, design)
        weights = self.weights
        if weights is None:
            weights = np.sqrt(np.bincount(numbers))
        elif isinstance(weights, Labelled):
            weights = weights.values[matching(weights.axes[0], names, "weights", "the groups")]
        return replace(self, groups=numbers, weights=weight_each(weights, len(names), "groups"))

    def _numbered(self, positions: Indices, design: Design) -> tuple[tuple[str, ...], Indices]:
        """The names of the groups, and for each chosen column the position of its own."""
        if self.groups is not None:
            labels = CurvedPenalty._matched(self, positions, design).groups
            if len(labels) != len(positions):
                raise ValueError(
                    f"groups has {len(labels)} labels, but there are {len(positions)} coefficients"
                )
            distinct, numbers = np.unique(labels, return_inverse=True)
            return tuple(map(str, distinct.tolist())), numbers
        if design.formula is None:
            raise ValueError("groups must give a label for each column, unless X is a formula")
        terms = design.formula.term_of_each_column()
        firsts = np.array([design.formula.terms[terms[column]][0] for column in positions], int)
        distinct, numbers = np.unique(firsts, return_inverse=True)
        return tuple(terms[column] for column in distinct), numbers

    def _norms(self, positions: Indices, design: Design) -> Csr:
        factors: Floats = self.weights[self.groups]
        factors[np.isinf(factors)] = 0.0
        if self.standardize:
            factors *= design.standard_deviations()[positions]
        shape = len(self.weights), design.columns
        return _csr.from_entries(self.groups, positions, factors, shape)

    def _held(self, positions: Indices) -> dict[int, float]:
        return dict.fromkeys(positions[np.isinf(self.weights[self.groups])].tolist(), 0.0)


def _stored_labels(groups: Any) -> Any:
    """A read-only vector of numbers or of text, with the names of its columns if it has any."""
    check_unmasked(groups, "groups")
    values, columns = vector_and_labels(groups)
    if hasattr(values, "__array__"):
        values = np.asarray(values).tolist()
    if not isinstance(values, (list, tuple, range)) or not all(map(_is_label, values)):
        raise TypeError(
            "groups must hold one label for each column, such as [0, 0, 1] or ['a', 'a', 'b']"
        )
    if any(map(frames.is_missing, values)):
        raise ValueError(
            "groups has a missing label; to leave columns free, give their group the weight 0, or "
            "choose the others with on="
        )
    if not all(isinstance(label, Real) for label in values):
        values = list(map(str, values))
    elif all(float(label).is_integer() and abs(label) < 2**63 for label in values):
        values = list(map(int, values))
    else:
        values = list(map(float, values))
    return with_labels(read_only(np.array(values)), columns)


def _is_label(value: Any) -> bool:
    return isinstance(value, (str, bytes)) or not hasattr(value, "__len__")
