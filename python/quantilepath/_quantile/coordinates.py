"""Unknowns for the joint problem in which its design is well conditioned.

Over dates, years or powers, the rounding of a guess hides from the core which rows it fits. So
columns far from zero are centred, and those that no penalty or constraint reads are made
orthogonal. The other coefficients stay unknowns themselves, and keep their exact zeros and bounds.
"""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from .._csr import Floats, Indices
from .joint import JointProblem, Observations, Orderings, blocks, triangle_of

_ROUNDING = 2e-15  # columns that cancel to this share of their terms are collinear
# What is left of a column beside the earlier ones, as a share of its length.
_DISTINCT, _AMPLE = 1e-10, 0.02
_MOST_SPARSE_TERMS = 40  # up to which a sparse design may be made dense


class Coordinates(NamedTuple):
    """The problem over the new unknowns, and the matrices from and to a level's terms."""

    joint: JointProblem
    from_terms: Floats | None = None  # None is the identity
    to_terms: Floats | None = None

    def unknowns(self, terms: Floats) -> Floats:
        return terms if self.from_terms is None else terms @ self.from_terms.T

    def terms(self, unknowns: Floats) -> Floats:
        return unknowns if self.to_terms is None else unknowns @ self.to_terms.T


def _independent_columns(columns: Floats, lengths: Floats) -> tuple[Indices, float]:
    """Those that the earlier ones do not span, and the least share that is left of one."""
    # Each column of the orthonormal ``span`` is the same combination of the given columns.
    span, combinations = np.empty((len(columns), 0)), np.empty((len(lengths), 0))
    kept, least = [], 1.0
    for index, (rest, length) in enumerate(zip(columns.T, lengths, strict=True)):
        combination = 1.0 * (np.arange(len(lengths)) == index)
        for _ in range(2):  # the second pass removes the rounding of the first
            overlap = span.T @ rest
            rest, combination = rest - span @ overlap, combination - combinations @ overlap
        size = float(np.linalg.norm(rest))
        if size > _ROUNDING * (lengths @ np.abs(combination)):
            span = np.column_stack([span, rest / size])
            combinations = np.column_stack([combinations, combination / size])
            kept.append(index)
            least = min(least, size / length)
    return np.array(kept, dtype=np.int64), least


def _far_centres(joint: JointProblem) -> Floats:
    """The middle of each column that is far from zero, and varies by more than rounding."""
    design = joint.observations.matrix
    least = np.min([block.min(axis=0) for block in blocks(design)], axis=0)
    most = np.max([block.max(axis=0) for block in blocks(design)], axis=0)
    middle, spread = (least + most) / 2, most - least
    is_far = (spread > _DISTINCT * abs(middle)) & (spread < abs(middle) / 2)
    return np.where(is_far & joint.problem.model.has_intercept, middle, 0.0)


def well_conditioned(joint: JointProblem) -> Coordinates:
    """A free column that repeats earlier ones is held at 0.

    Nothing changes where the design is good as it is, or where only the core can tell whether
    columns differ by more than their rounding.
    """
    design, points = joint.observations.matrix, joint.orderings.matrix
    rows, terms = design.shape
    if not isinstance(design, np.ndarray) and terms > _MOST_SPARSE_TERMS:
        return Coordinates(joint)
    centre = _far_centres(joint)
    centred = triangle_of([(design, 1.0)] + [(points, 1.0)] * (points is not design), centre)
    lengths = np.linalg.norm(centred + np.outer(centred[:, 0], centre), axis=0)
    is_read = sum(np.ravel(abs(part).sum(axis=0)) for part in (joint.D, joint.C, joint.E)) > 0
    free = np.flatnonzero(~np.asarray(is_read))
    independent, least = _independent_columns(centred[:, free], lengths[free])
    if least < _DISTINCT or (least > _AMPLE and len(independent) == len(free) and not centre.any()):
        return Coordinates(joint)

    kept = free[independent]
    span, factor = np.linalg.qr(centred[:, kept])
    whitening, inverse = np.diag(is_read * 1.0), np.diag(is_read * 1.0)
    if len(kept):
        whitening[np.ix_(kept, kept)] = np.sqrt(rows) * solve_triangular(factor, np.eye(len(kept)))
        inverse[np.ix_(kept, free)] = span.T @ centred[:, free] / np.sqrt(rows)
    # Centring moves a part of each column's effect into the intercept, which is the first term.
    moved = np.outer(np.arange(terms) == 0, centre)
    to_terms, from_terms = whitening - moved @ whitening, inverse + inverse @ moved

    def changed(matrix: Any) -> Floats:
        return np.vstack([(block - centre) @ whitening for block in blocks(matrix)])

    new, old = copy.copy(joint), joint.observations
    new.observations = Observations(changed(design), old.y, old.weights, old.taus, old.unit)
    points = new.observations.matrix if points is design else changed(points)
    new.orderings = Orderings(points, old.levels, old.unit)
    new.linear = joint.linear @ to_terms
    return Coordinates(new, from_terms, to_terms)
