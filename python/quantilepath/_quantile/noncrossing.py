"""From levels that were fitted apart to the joint optimum, at which they do not cross."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from .._errors import NumericalError
from .._input.penalties import Lasso
from .._input.problem import Problem, build_problem
from .coordinates import well_conditioned
from .crossover import Vertex, cross_over
from .guess import guess_optimum
from .joint import JointProblem
from .separate import LevelDetails, LevelFits, check_losses, penalty_by_row

_MOST_TERMS = 500  # in the interior point's blocks, unless a dense X has more rows
_MANY_TERMS = 60  # from which a few crossings are left to the core
_FEW_COLUMNS = 30  # so few are not worth screening
_NEARLY_MOVING = 0.9  # a column with this share of the pull that would move it is taken in
_MOST_GROWTH = 1e5  # of the terms, before their rounding could show in the loss


def uncross(
    problem: Problem,
    taus: Floats,
    lams: Floats,
    apart: LevelFits,
    at: Floats | Csr | None,
    progress: bool,
) -> LevelFits:
    """The levels rise. They are ordered at the rows of ``at``, or else at those of X."""
    joint = JointProblem(problem, taus, lams, at)
    if joint.orderings.hold(joint.terms(apart.intercept, apart.coef)):
        return apart
    weights = _lasso_weights(problem) if at is None and lams.ndim == 1 else None
    if weights is None or apart.details or apart.coef.any(axis=0).mean() > 0.7:
        return _joint_fits(joint, lams, apart, apart.details is not None, progress)
    return _screened_fits(problem, taus, lams, weights, apart, progress)


def _lasso_weights(problem: Problem) -> Floats | None:
    """Each column's, if there are many and only the loss ties them together."""
    arrays, D = problem.arrays, problem.penalty_rows()
    has_constraints = any(side is not None and len(side) for side in (arrays.d, arrays.f))
    if arrays.X is None or arrays.penalty_center is not None or has_constraints:
        return None
    if D.columns <= _FEW_COLUMNS or D.row_lengths().max(initial=0) > 1:
        return None
    return np.asarray(np.bincount(D.indices, np.abs(D.data), D.columns), dtype=np.float64)


def _screened_fits(
    problem: Problem, taus: Floats, lams: Floats, weights: Floats, apart: LevelFits, progress: bool
) -> LevelFits:
    """Solves on the columns that some level uses, until the multipliers hold the others at zero."""
    arrays, limits = problem.arrays, np.outer(lams, weights)
    X = arrays.X.to_scipy() if isinstance(arrays.X, _csr.Csr) else np.asarray(arrays.X)
    linear = np.zeros(len(weights)) if arrays.linear is None else arrays.linear
    is_used = apart.coef.any(axis=0) | (limits == 0).any(axis=0)
    while True:
        used = np.flatnonzero(is_used)
        options = Lasso(weights[used]), (), arrays.weights, arrays.fit_intercept
        part = build_problem(X[:, used], arrays.y, 0.5, *options, linear=linear[used])
        start = apart._replace(coef=apart.coef[:, used])
        fits = _joint_fits(JointProblem(part, taus, lams, None), lams, start, True, progress)
        assert fits.details
        pulls = np.abs(fits.details.row_multipliers @ X - linear)
        if (pulls <= limits)[:, ~is_used].all():
            coef = np.zeros_like(apart.coef)
            coef[:, used] = fits.coef
            return fits._replace(coef=coef, details=None)
        is_used |= (pulls > _NEARLY_MOVING * limits).any(axis=0)


def _joint_fits(
    joint: JointProblem, lams: Floats, apart: LevelFits, detailed: bool, progress: bool
) -> LevelFits:
    problem, taus = joint.problem, joint.observations.taus
    terms = joint.terms(apart.intercept, apart.coef) - joint.shift
    vertex, terms = _find_vertex(joint, terms, progress)
    solution, terms = vertex.solution, terms + joint.shift
    intercept = terms[:, 0].copy() if problem.model.has_intercept else np.zeros(len(taus))
    coef = terms[:, int(problem.model.has_intercept) :]
    costs = solution.penalty_by_row.reshape(joint.lams.shape) if lams.any() else np.zeros(1)
    by_row = penalty_by_row(problem, coef, costs, lams.reshape(len(taus), -1))
    return LevelFits(
        intercept,
        coef,
        check_losses(problem, taus, intercept, coef),
        by_row.sum(axis=1),
        apart.aliased,
        solution.df,
        apart.pivots + solution.pivots,
        LevelDetails(*vertex.multipliers(), by_row) if detailed else None,
    )


def _find_vertex(joint: JointProblem, apart: Floats, progress: bool) -> tuple[Vertex, Floats]:
    """The optimum, and its terms."""
    if _suits_interior_points(joint, apart):
        coordinates = well_conditioned(joint)
        guess = guess_optimum(coordinates.joint, coordinates.unknowns(apart))
        # Folded rows leave a rounded linear term, which can tilt a direction that is nearly flat.
        # The core then fails, or follows that direction far out.
        with suppress(NumericalError):
            if guess:
                vertex = cross_over(coordinates.joint, guess, progress)
                terms = coordinates.terms(vertex.solution.coef.reshape(apart.shape))
                if not _has_run_away(joint, terms, apart):
                    return vertex, terms
    vertex = cross_over(joint, apart, progress)
    return vertex, vertex.solution.coef.reshape(apart.shape)


def _has_run_away(joint: JointProblem, terms: Floats, apart: Floats) -> bool:
    """Whether the terms of the predictions dwarf both y and those of the levels fitted apart."""
    observations = joint.observations
    sizes = np.ravel(abs(observations.matrix).mean(axis=0))
    usual = (abs(apart) @ sizes).max() + observations.unit
    return bool((abs(terms) @ sizes).max() > _MOST_GROWTH * usual)


def _suits_interior_points(joint: JointProblem, apart: Floats) -> bool:
    """Their blocks are dense. The core's pivots stay sparse, but many levels take very many."""
    design, levels = joint.observations.matrix, len(joint.lams)
    if joint.problem.model.identity_design:
        return False
    rows, terms = design.shape
    if terms > _MANY_TERMS and rows < 10 * terms:
        crossings = sum(joint.orderings.count_crossings(apart, k) for k in range(levels - 1))
        if crossings < terms / 8:
            return False
    if isinstance(design, np.ndarray):
        return bool(terms <= max(rows, _MOST_TERMS))
    return bool(terms <= min(max(150, 5 * levels), _MOST_TERMS))
