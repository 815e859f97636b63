"""From a guess to the exact joint optimum, by the core, on the few rows that are in doubt.

Every other row is folded into a linear term: its cost is replaced by its residual times a fixed
multiplier within its bounds, which is never more than the cost. The two are equal if the residual
has the sign that the multiplier stands for, or is zero. If that holds for every folded row at the
optimum of the reduced problem, then this is an optimum of the whole. Rows where it fails are taken
in, and the core goes on.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .. import _core
from .._csr import Floats, Indices
from .._display.progress import counting
from .._errors import UnboundedError
from .._input.constraints import Equality, Inequality
from .._input.problem import Problem, build_problem
from .joint import Guess, JointProblem, Observations, Orderings
from .solve import solve

_LEAST_ADDED = 50


class _Folding:
    """Which rows of one kind the core sees at each level, and the multipliers of the others."""

    def __init__(self, kind: Observations | Orderings, guess: Guess) -> None:
        self._kind, self._guess = kind, guess
        self._ties = guess.ties[kind.between_levels]
        self._lengths = guess.lengths[kind.between_levels]
        self.kept = [ties.basic for ties in self._ties[: kind.levels]]

    def keep_nearest(self, count: int) -> None:
        """Takes in the rows that the guess leaves nearest zero without being tied."""
        for level, kept in enumerate(self.kept):
            distances = np.abs(self._kind.residuals(self._guess.terms, level)) / self._lengths
            distances[self._ties[level].rows] = np.inf
            nearest = _least(distances, count)
            self.kept[level] = np.union1d(kept, nearest[distances[nearest] < np.inf])

    def keep_all(self) -> None:
        self.kept = [np.arange(self._kind.matrix.shape[0])] * len(self.kept)

    def keep_more(self, count: int) -> None:
        """The nearest rows up to this count, or all if that adds none."""
        before = sum(map(len, self.kept))
        self.keep_nearest(count)
        if sum(map(len, self.kept)) == before:
            self.keep_all()

    def is_whole(self) -> bool:
        return all(len(kept) == self._kind.matrix.shape[0] for kept in self.kept)

    def _is_positive(self, level: int) -> Any:
        if self._kind.between_levels:
            return np.zeros(self._kind.matrix.shape[0], dtype=bool)
        return self._kind.residuals(self._guess.terms, level) > 0

    def folded_multipliers(self, level: int) -> Floats:
        """One for every row, and zero for those that are kept."""
        multipliers = self._kind.multipliers(self._is_positive(level), level)
        multipliers[self._ties[level].rows] = self._ties[level].multipliers
        multipliers[self.kept[level]] = 0.0
        return multipliers

    def all_multipliers(self, of_kept: Floats) -> Floats:
        """A line for each level, given the core's for the kept rows."""
        multipliers = np.array([self.folded_multipliers(k) for k in range(len(self.kept))])
        multipliers[self.kept_levels(), np.concatenate(self.kept)] = of_kept
        return multipliers

    def kept_levels(self) -> Indices:
        return np.repeat(np.arange(len(self.kept)), [len(kept) for kept in self.kept])

    def add_pulls(self, pulls: Floats) -> None:
        for level in range(len(self.kept)):
            self._kind.add_pull(pulls, level, self.folded_multipliers(level) @ self._kind.matrix)

    def keep_misjudged(self, terms: Floats, most: int) -> bool:
        """Takes in the worst folded rows whose cost is not their linear term; False if none."""
        has_found = False
        for level, (kept, ties) in enumerate(zip(self.kept, self._ties, strict=False)):
            residuals = self._kind.residuals(terms, level)
            errors = np.where(self._is_positive(level), -residuals, residuals)
            errors[ties.rows] = np.abs(residuals[ties.rows])
            errors[kept] = 0.0
            if errors[ties.rows] @ self._kind.steepest(ties) <= self._guess.negligible_gap:
                # These ties are as good as zero for the objective, but the order must still hold.
                errors[ties.rows] = residuals[ties.rows] if self._kind.between_levels else 0.0
                errors[kept] = 0.0
            wrong = np.flatnonzero(errors > 0)
            wrong = wrong[errors[wrong] > self._kind.rounding(terms, level, wrong)]
            if len(wrong):
                worst = wrong[_least(-errors[wrong] / self._lengths[wrong], most)]
                self.kept[level], has_found = np.union1d(kept, worst), True
        return has_found

    def joint_rows(self, levels: int) -> Any:
        """The kept rows, over the terms of all levels."""
        rows = sparse.coo_array(self._kind.matrix[np.concatenate(self.kept)])
        terms = rows.shape[1]
        starts = terms * self.kept_levels()

        def placed(offset: int) -> Any:
            places = rows.row, rows.col + starts[rows.row] + offset
            return sparse.csr_array((rows.data, places), shape=(rows.shape[0], levels * terms))

        return placed(terms) - placed(0) if self._kind.between_levels else placed(0)


def _least(values: Floats, count: int) -> Indices:
    return np.arange(len(values)) if count >= len(values) else values.argpartition(count)[:count]


def _reduced_problem(
    joint: JointProblem, observed: _Folding, ordered: _Folding, signs: Floats | None
) -> Problem:
    """With ``signs``, each equality is imposed only from the side on which it is pushed."""
    observations, levels = joint.observations, len(joint.lams)
    pulls = np.tile(-joint.linear, (levels, 1))
    observed.add_pulls(pulls)
    ordered.add_pulls(pulls)

    def at_each_level(rows: Any) -> Any:
        return sparse.kron(sparse.identity(levels), rows, "csr")

    E, f = at_each_level(joint.E), np.tile(joint.f, levels)
    constraints = [
        Inequality(at_each_level(joint.C), np.tile(joint.d, levels)),
        Inequality(ordered.joint_rows(levels), 0.0),
        Equality(E, f) if signs is None else Inequality(sparse.diags(signs) @ E, signs * f),
    ]
    rows, D = np.concatenate(observed.kept), at_each_level(joint.D)
    D.data = D.data * np.repeat(joint.lams.ravel(), np.diff(D.indptr))
    X, y, weights = observed.joint_rows(levels), observations.y[rows], observations.weights[rows]
    problem = build_problem(X, y, 0.5, D, constraints, weights, False)
    points = joint.problem.arrays.trend_points
    if points is not None:
        points = np.tile(np.r_[np.zeros(len(joint.shift) - len(points)), points], levels)
    arrays = problem.arrays._replace(
        trend_points=points,
        linear=-pulls.ravel() if pulls.any() else None,
        row_tau=observations.taus[observed.kept_levels()],
        penalty_center=np.tile(joint.centre, levels) if joint.centre.any() else None,
    )
    return problem._replace(arrays=arrays)


def _holds_equalities(solution: _core.Solution, count: int) -> bool:
    """Whether the last ``count`` inequalities all bind."""
    first = len(solution.inequality_multipliers) - count
    return bool(np.count_nonzero(solution.binding_inequalities >= first) == count)


class Vertex(NamedTuple):
    """The joint optimum: ``solution`` is over the terms of all levels in turn."""

    joint: JointProblem
    solution: _core.Solution
    observed: _Folding
    ordered: _Folding

    def multipliers(self) -> tuple[Floats, Floats]:
        """Those of ``LevelDetails``, for levels that are ordered at the rows of X."""
        joint, levels = self.joint, len(self.joint.lams)
        ends = np.cumsum([levels * len(joint.d), len(self.ordered.kept_levels())])
        own, between, _ = np.split(self.solution.inequality_multipliers, ends)
        rows = np.zeros((levels, len(joint.counted)))
        rows[:, joint.counted] = self.observed.all_multipliers(
            self.solution.observation_multipliers
        )
        orderings = self.ordered.all_multipliers(between)
        rows[1:] += orderings
        rows[:-1] -= orderings
        return rows, own.reshape(levels, len(joint.d))


def cross_over(joint: JointProblem, start: Guess | Floats, progress: bool) -> Vertex:
    """From mere terms the core gets every observation, and the orderings as they are violated."""
    guess = start if isinstance(start, Guess) else joint.plain_guess(start)
    terms, nearest = guess.terms, guess.terms.shape[1]
    most_added = _LEAST_ADDED + nearest
    # An equality's two sides are a tie, which the core would have to break at every level.
    signs = guess.equality_signs
    observed, ordered = foldings = [_Folding(kind, guess) for kind in joint.kinds]
    if guess is start:
        observed.keep_nearest(nearest)
        ordered.keep_nearest(nearest)
    else:
        observed.keep_all()
        ordered.keep_misjudged(terms, most_added)
    for _ in counting(itertools.count(), progress, "rounds"):
        try:
            solution = solve(_reduced_problem(joint, observed, ordered, signs), 1.0, terms.ravel())
        except UnboundedError:
            if signs is None and all(folding.is_whole() for folding in foldings):
                raise
            signs, nearest = None, 4 * nearest
            for folding in foldings:
                folding.keep_more(nearest)
            continue
        terms = solution.coef.reshape(terms.shape)
        if signs is not None and not _holds_equalities(solution, len(signs)):
            signs = None
        elif not sum(folding.keep_misjudged(terms, most_added) for folding in foldings):
            break
        most_added += most_added // 2
    return Vertex(joint, solution, observed, ordered)
