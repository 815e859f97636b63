"""Rank-score tests of many candidate columns, from one fit at each level."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _csr
from .. import _text as text
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._input import frames
from .._input.arrays import read_only
from .._input.problem import Problem, build_problem
from .._memory import check_fits_in_memory
from .._quantile.levels import as_distinct_levels
from .._quantile.solve import solve, warn_of_aliased
from .._results.state import check_format, contents_of, versioned
from .._statistics.chunks import MAX_COLUMNS
from .._statistics.parallel import run_all
from .candidates import blocks_of
from .restrictions import as_names
from .score_test import ScoreTest

if TYPE_CHECKING:
    import pandas

    from .._core import Solution

_SHOWN = 10
# Rows off the fit are put this far from it, in units of the noise that orders the rows on it.
_FAR = 1e6
# Of the dense X, its basis, and the copies that each block's factors take.
_BYTES_PER_ENTRY = 48


class Scan(Reported):
    """A rank-score test for each candidate. With several levels, each array has a row per level.

    Attributes
    ----------
    statistic
        chi-squared with one degree of freedom if the candidate has no effect. It is NaN for a
        candidate that the columns of X repeat, such as a constant one.
    z_value
        Its root, with the sign of the candidate's effect.
    p_value
        The chance of a larger statistic, with no allowance for the number of tests.
    names
        Those of a frame's columns, or None.
    tau
        The level or levels.
    n_rows
        The number of rows of positive weight.
    """

    def __init__(
        self,
        tau: Any,
        z_value: Floats,
        names: tuple[str, ...] | None,
        n_rows: int,
        notes: tuple[str, ...],
    ) -> None:
        from scipy.special import ndtr

        self.tau, self.names, self.n_rows, self._notes = tau, names, n_rows, notes
        self.z_value, self.statistic = read_only(z_value), read_only(np.square(z_value))
        self.p_value: Floats = read_only(2 * ndtr(-np.abs(z_value)))

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame indexed by candidate, or with several levels by tau and candidate."""
        import pandas

        index = pandas.Index(self.names or range(self.z_value.shape[-1]), name="candidate")
        if self.z_value.ndim > 1:
            index = pandas.MultiIndex.from_product([self.tau, index], names=["tau", "candidate"])
        columns = "z_value", "statistic", "p_value"
        return pandas.DataFrame({name: getattr(self, name).ravel() for name in columns}, index)

    def _report(self) -> Report:
        taus, count = np.atleast_1d(self.tau), self.z_value.shape[-1]
        z_values, p_values = self.z_value.ravel(), self.p_value.ravel()
        shown = np.argsort(-self.statistic.ravel(), kind="stable")[:_SHOWN]
        rows = [
            (
                (self.names or range(count))[at % count],
                taus[at // count],
                z_values[at],
                p_values[at],
            )
            for at in shown
        ]
        untested = int(np.isnan(z_values[:count]).sum())
        return [
            f"Rank-score tests of {text.counted(count, 'candidate')} at tau = "
            f"{', '.join(f'{tau:g}' for tau in taus)}: {text.counted(self.n_rows, 'observation')}",
            *self._notes,
            *[f"not tested: {text.counted(untested, 'candidate')} that X repeats"] * (untested > 0),
            "",
            "the least p-values:",
            Table([("candidate", "tau", "z_value", "p_value"), *rows]),
        ]

    def __repr__(self) -> str:
        return f"Scan(candidates={self.z_value.shape[-1]}, levels={np.size(self.tau)})"

    def __getstate__(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("tau", "z_value", "names", "n_rows")}
        return versioned(**fields, notes=self._notes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        Scan.__init__(self, **contents_of(state))


def scan(
    X: Any,
    y: Any,
    candidates: Any,
    tau: Any = 0.5,
    *,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Scan:
    """For each column of ``candidates``, the rank-score test of adding it to X.

    The other parameters and the errors are those of ``fit_path``. X may have no columns.

    Parameters
    ----------
    candidates
        An (n, m) array of any real type and order, which may be a mapped file, or a frame or sparse
        matrix. It is read in blocks. With a formula, it may name columns of the data.
    tau
        One level, or a sequence of distinct levels; these share one pass over the candidates.
    n_jobs
        How many blocks joblib runs at once. It never changes the result.

    Returns
    -------
    Scan
        A statistic and a p-value for each candidate.
    """
    if X is None:
        raise ValueError("scan needs a design X; for an intercept alone, pass numpy.empty((n, 0))")
    taus, is_named = as_distinct_levels(tau, "tau"), bool(as_names(candidates))
    if is_named and not isinstance(X, str):
        raise TypeError("candidates names columns, which only a formula's data has")
    by_row = {"candidates": as_names(candidates)} if is_named else {}
    problem = build_problem(X, y, taus[0], (), (), sample_weight, fit_intercept, by_row=by_row)
    _check_size(problem)
    places, total = np.arange(problem.design.rows), problem.design.rows
    if is_named:
        candidates = problem.by_row("candidates", candidates)
    elif problem.reading:
        places, total = problem.reading.kept.positions, problem.reading.kept.total
        frames.check_same_index(data=y, candidates=candidates)
    else:
        frames.check_same_index(X=X, y=y, candidates=candidates)
    blocks, names = blocks_of(candidates, total)

    solutions = [solve(problem.with_tau(level), 0.0) for level in taus.tolist()]
    warn_of_aliased(solutions[0].aliased, problem.model)
    rows = np.flatnonzero(problem.row_weights())
    weights, basis = problem.row_weights()[rows], _basis(problem, rows, solutions[0].aliased)
    scores = np.column_stack(
        [
            _multipliers(problem.with_tau(level), solution, basis.shape[1])[rows] / weights
            for level, solution in zip(taus.tolist(), solutions, strict=True)
        ]
    )
    test = ScoreTest(places[rows], total, weights, basis, scores, taus)
    z_values = np.hstack(run_all(test, blocks, n_jobs, progress, "blocks"))
    about = names, len(rows), tuple(problem.model.formula_lines())
    if np.ndim(tau):
        return Scan(read_only(taus), z_values, *about)
    return Scan(float(taus[0]), z_values[0], *about)


def _check_size(problem: Problem) -> None:
    rows, columns = problem.design.rows, problem.design.columns
    if columns > MAX_COLUMNS:
        raise ValueError(f"scan takes an X of at most {MAX_COLUMNS:,} columns, not {columns:,}")
    check_fits_in_memory(_BYTES_PER_ENTRY * rows * columns, "a basis of X", "use fewer columns")


def _basis(problem: Problem, rows: Indices, aliased: Indices) -> Floats:
    """Orthonormal columns that span the weighted rows of ``[1 X]``."""
    assert problem.design.matrix is not None
    X = np.delete(_csr.to_dense(problem.design.matrix)[rows], aliased, axis=1)
    if problem.model.has_intercept:
        X = np.column_stack([np.ones(len(rows)), X - X.mean(axis=0)])
    if len(rows) < X.shape[1] + 2:
        raise ValueError(
            f"too few rows for scan: {text.counted(X.shape[1], 'coefficient')} need at least "
            f"{X.shape[1] + 2} rows of positive weight, but there are {len(rows)}"
        )
    return np.asarray(np.linalg.qr(X * problem.row_weights()[rows, None])[0])


def _multipliers(problem: Problem, solution: Solution, rank: int) -> Floats:
    """Those of the rows, with any ties on the fit broken at random.

    Tied rows may share out their scores in many ways. The test is valid for one that is unrelated
    to the candidates, which rules out the order of the rows.
    """
    if len(tied := solution.interpolated) > rank:
        fitted = _csr.product(problem.design.matrix, solution.coef) + solution.intercept
        y = _FAR * np.sign(problem.arrays.y - fitted)
        y[tied] = np.random.default_rng(0).uniform(-1, 1, len(tied))
        solution = solve(problem._replace(arrays=problem.arrays._replace(y=y)), 0.0)
    return solution.observation_multipliers
