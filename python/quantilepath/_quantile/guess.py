"""A guess at the joint optimum of several levels, by interior points.

Where the rows are many, each level takes those nearest its fit and a thinning sample of the
others, each of which stands for those around it in distance. A linear term makes this model agree
with the loss at the fit, so it is exact nearby and about right further out. Its optimum becomes the
next fit, until no row outside the nearest changes sides.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import null_space

from .._csr import Floats, Indices
from .._memory import check_fits_in_memory
from .interior import Estimate, Rows, minimise
from .joint import Guess, JointProblem, Observations, Orderings, Ties, blocks, triangle_of
from .joint_basis import BasisSweep, unit_rows
from .level_rows import DenseRows, LevelRows, SharedRows, SparseRows
from .separate import penalty_residuals

_FEW_ROWS = 50_000  # of all levels together; so few are not worth sampling
_NEAR_PER_TERM, _LEAST_NEAR = 15, 200
_PROBES = 5000
_FLAT = 1e-12  # a singular value under this share of the largest is rounding
_NEGLIGIBLE = 1e-13  # a duality gap, as a share of the loss of typical residuals
_BYTES_PER_ROW = 150  # of the interior point's vectors


def _directions(joint: JointProblem) -> Floats:
    """Columns that span the moves which keep the equalities, and in which the design is white."""
    design = joint.observations.matrix
    # Penalties and constraints only matter here where the design is flat.
    faint = 1e-6
    parts = [(design, 1.0), (joint.D, min(joint.lams.max(initial=0.0), 1.0)), (joint.C, faint)]
    points = joint.orderings.matrix
    triangle = triangle_of(parts + [(points, faint)] * (points is not design))
    norms = np.linalg.norm(triangle, axis=0)
    moves = np.diag(1 / np.where(norms > 0, norms, 1.0))
    if len(joint.f):
        moves = moves @ null_space(unit_rows(joint.E @ moves)[0])
    _, values, right = np.linalg.svd(triangle @ moves, full_matrices=False)
    is_seen = values > _FLAT * values.max(initial=0.0)
    return np.asarray(moves @ right[is_seen].T * (math.sqrt(design.shape[0]) / values[is_seen]))


def _stays_sparse(matrix: Any) -> bool:
    """Whether a sparse product with an entry's cost of many dense ones is still the cheaper."""
    rows, terms = matrix.shape
    return not isinstance(matrix, np.ndarray) and terms > 40 and 8 * matrix.nnz < rows * terms


def _thinned_ranks(rows: int, near: int) -> tuple[Indices, Floats]:
    """The first ``near`` ranks and ever fewer of the rest, and how many each stands for."""
    steps = np.arange(math.ceil(near * math.log(rows / near)))
    edges = np.unique(np.r_[np.arange(near), (near * np.exp(steps / near)).astype(int), rows])
    return (edges[:-1] + edges[1:]) // 2, np.diff(edges).astype(float)


class _Models:
    """Builds and solves the interior point's problems, in units where all is about 1."""

    def __init__(self, joint: JointProblem, terms: Floats) -> None:
        self._joint, self.directions = joint, _directions(joint)
        observations = joint.observations
        self._weight_unit = float(observations.weights.mean())
        # The unit is a typical residual, whatever ties and outliers there are.
        middle = len(terms) // 2
        sizes = np.abs(observations.residuals(terms, middle))
        probes = np.arange(0, len(sizes), len(sizes) // _PROBES + 1)
        sizes = sizes[probes][sizes[probes] > 1e3 * observations.rounding(terms, middle, probes)]
        spread = np.abs(joint.orderings.matrix @ np.ptp(terms, axis=0)).mean()
        self._unit = float(np.median(sizes) if len(sizes) else spread)
        self.lengths = [
            np.concatenate([unit_rows(rows @ self.directions)[1] for rows in blocks(kind.matrix)])
            for kind in joint.kinds
        ]

    def solve(self, terms: Floats, sampled: _Sample | None) -> Guess | None:
        """The optimum over the sampled rows, or over all."""
        joint, levels = self._joint, len(terms)
        pull = np.tile(-joint.linear, (levels, 1)) + (sampled.pull if sampled else 0.0)
        chosen: list[Indices | None] = sampled.rows if sampled else [None, None]
        self._check_room(levels, chosen)

        observations = joint.observations
        weights = sampled.weights if sampled else observations.weights
        upper = observations.taus[:, None] * weights / self._weight_unit
        bounds = upper - weights / self._weight_unit, upper
        # Most orderings are implied by those of high leverage, and would only bend the path.
        leverage = self.lengths[1][slice(None) if chosen[1] is None else chosen[1]] ** 2
        centring = 0.3 * leverage / leverage.mean() + 0.01
        kinds = [
            Rows(*self._rows(observations, terms, chosen[0]), bounds),
            *self._penalties_and_constraints(terms),
            Rows(*self._rows(joint.orderings, terms, chosen[1]), None, True, centring),
        ]
        estimate = minimise(kinds, pull @ self.directions / self._weight_unit)
        if estimate is None:
            return None
        negligible_gap = _NEGLIGIBLE * self._unit * observations.weights.sum()
        moved = terms + self._unit * estimate.x @ self.directions.T
        signs = self._equality_signs(estimate, chosen, pull) if len(joint.f) else None
        return Guess(
            moved, self._ties(kinds, estimate, chosen), self.lengths, negligible_gap, signs
        )

    def _equality_signs(
        self, estimate: Estimate, chosen: list[Indices | None], pull: Floats
    ) -> Floats:
        """The equalities' multipliers balance what the other rows leave of the pull."""
        joint, left = self._joint, pull / self._weight_unit
        observed, *structural, ordered = estimate.multipliers
        for kind, rows, multipliers in zip(joint.kinds, chosen, (observed, ordered), strict=True):
            for level, line in enumerate(multipliers):
                kind.add_pull(
                    left, level, line @ (kind.matrix if rows is None else kind.matrix[rows[level]])
                )
        present = (matrix for matrix in (joint.D, joint.C) if matrix.shape[0])
        for matrix, multipliers in zip(present, structural, strict=True):
            left += multipliers / unit_rows(matrix @ self.directions)[1] @ matrix
        balance = np.linalg.lstsq(joint.E.toarray().T, -left.T, rcond=None)[0]
        return np.where(balance.T.ravel() < 0, -1.0, 1.0)

    def _check_room(self, levels: int, chosen: list[Indices | None]) -> None:
        terms = self.directions.shape[1]
        size = 64 * terms**2  # the blocks of the normal equations, and their factor
        for kind, rows in zip(self._joint.kinds, chosen, strict=True):
            if rows is None:
                size += _BYTES_PER_ROW * kind.matrix.shape[0]
            else:
                size += (
                    _BYTES_PER_ROW + 8 * terms * (not _stays_sparse(kind.matrix))
                ) * rows.shape[1]
        advice = "ask for fewer levels, or pass noncrossing=False"
        check_fits_in_memory(levels * size, f"keeping {levels:,} levels from crossing", advice)

    def _rows(
        self, kind: Observations | Orderings, terms: Floats, chosen: Indices | None
    ) -> tuple[LevelRows, Floats]:
        """The chosen rows of each level, or all, and their residuals."""
        matrix, directions = kind.matrix, self.directions
        picks: Any = [slice(None)] * kind.levels if chosen is None else chosen
        residuals = np.array([kind.residuals(terms, k)[rows] for k, rows in enumerate(picks)])
        residuals /= self._unit
        if _stays_sparse(matrix):
            each = [matrix] * kind.levels if chosen is None else [matrix[rows] for rows in chosen]
            return SparseRows(each, directions), residuals
        if chosen is None:
            return SharedRows(matrix @ directions, kind.levels), residuals
        matrices = np.empty((*chosen.shape, directions.shape[1]))
        for level, rows in enumerate(chosen):
            matrices[level] = matrix[rows] @ directions
        return DenseRows(matrices), residuals

    def _penalties_and_constraints(self, terms: Floats) -> Iterator[Rows]:
        joint = self._joint
        if joint.D.shape[0]:
            rows, lengths = unit_rows(joint.D @ self.directions)
            # A multiplier needs some room between its bounds, and has no use for a vast one.
            limit = np.clip(joint.lams * lengths / self._weight_unit, 1e-12, 1e12)
            residuals = penalty_residuals(joint.problem, terms[:, -joint.problem.model.columns :])
            yield Rows(
                SharedRows(rows, len(terms)), residuals / lengths / self._unit, (-limit, limit)
            )
        if joint.C.shape[0]:
            rows, lengths = unit_rows(joint.C @ self.directions)
            residuals = joint.d - (joint.C @ terms.T).T
            yield Rows(SharedRows(rows, len(terms)), residuals / lengths / self._unit)

    def _ties(
        self, kinds: list[Rows], estimate: Estimate, chosen: list[Indices | None]
    ) -> tuple[list[Ties], list[Ties]]:
        def tight_rows(kind: int, level: int) -> Floats:
            return unit_rows(
                kinds[kind].matrix.take(level, np.flatnonzero(estimate.is_tight[kind][level]))
            )[0]

        def ties(kind: int, level: int, basic: Indices) -> Ties:
            is_tight, sampled = estimate.is_tight[kind][level], chosen[kind]
            rows = np.flatnonzero(is_tight) if sampled is None else sampled[level, is_tight]
            multipliers = self._weight_unit * estimate.multipliers[kind][level, is_tight]
            return Ties(rows, multipliers, rows[basic])

        # The observations are the first kind of row, and the orderings the last.
        no_rows = np.empty((0, self.directions.shape[1]))
        sweep, observed, ordered = BasisSweep(no_rows.shape[1]), [], []
        for level in range(len(estimate.x)):
            held = np.vstack([no_rows, *(tight_rows(k, level) for k in range(1, len(kinds) - 1))])
            below = tight_rows(-1, level - 1) if level else no_rows
            observations, orderings = sweep.take(held, tight_rows(0, level), below)
            observed.append(ties(0, level, observations))
            if level:
                ordered.append(ties(-1, level - 1, orderings))
        return observed, ordered


class _Sample:
    """The rows of each level's model around ``guess``."""

    def __init__(self, joint: JointProblem, guess: Guess, near: int) -> None:
        self._joint, self._centre, self._near = joint, guess.terms, near
        observations, orderings = joint.observations, joint.orderings
        ranks, shares = _thinned_ranks(len(observations.y), near)
        taken = np.empty((observations.levels, len(ranks)), dtype=np.int64)
        self.pull = np.empty(guess.terms.shape)
        for level in range(observations.levels):
            residuals = observations.residuals(guess.terms, level)
            taken[level] = np.argsort(np.abs(residuals) / guess.lengths[0])[ranks]
            multipliers = observations.multipliers(residuals > 0, level)
            multipliers[taken[level]] *= 1 - shares
            self.pull[level] = multipliers @ observations.matrix
        self.weights = observations.weights[taken] * shares
        self._exact = taken[:, shares == 1]

        self.rows: list[Indices | None] = [taken, None]
        if orderings.matrix.shape[0] > 2 * near:
            self.rows[1] = np.array([self._points(guess, k) for k in range(orderings.levels)])

    def _points(self, guess: Guess, level: int) -> Indices:
        """Where the order was tight, where it is most at risk, and where leverage is highest."""
        risk = self._joint.orderings.residuals(guess.terms, level) / guess.lengths[1]
        tight, multipliers, _ = guess.ties[1][level]
        risk[tight[np.argsort(-multipliers)[: self._near // 4]]] = np.inf
        risk[np.argpartition(-guess.lengths[1], self._near // 4)[: self._near // 4]] = np.inf
        return np.argpartition(-risk, self._near)[: self._near].copy()

    def count_misses(self, guess: Guess) -> int:
        """The most rows of any level on which the model is wrong at its optimum."""
        observations, orderings = self._joint.observations, self._joint.orderings
        most = 0
        for level, exact in enumerate(self._exact):
            before, after = (observations.residuals(t, level) for t in (self._centre, guess.terms))
            is_missed = (before > 0) != (after > 0)
            is_missed[guess.ties[0][level].rows] = True
            is_missed[exact] = False
            most = max(most, int(np.count_nonzero(is_missed)))
        # The interior point meets the orderings that it has only to about 1e-9 of their terms.
        crossings = (
            orderings.count_crossings(guess.terms, k, 1e5) for k in range(orderings.levels)
        )
        return max(most, *crossings)


def guess_optimum(joint: JointProblem, terms: Floats) -> Guess | None:
    """From terms that meet the equalities to about the optimum; None if the steps fail."""
    models, rows = _Models(joint, terms), len(joint.observations.y)
    guess = joint.plain_guess(terms)._replace(lengths=models.lengths)
    near, last_misses = max(_NEAR_PER_TERM * terms.shape[1], _LEAST_NEAR), math.inf
    while rows * len(terms) > _FEW_ROWS and rows > 8 * near:
        sample = _Sample(joint, guess, near)
        better = models.solve(guess.terms, sample)
        misses = sample.count_misses(better) if better else math.inf
        if better and misses == 0:
            return better
        if misses >= last_misses / 2:
            near *= 2
        guess, last_misses = better or guess, misses
    return models.solve(terms, None)
