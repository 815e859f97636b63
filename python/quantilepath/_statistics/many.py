"""Many responses, weightings or lambdas on one design."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _text as text
from .._errors import InfeasibleError, NumericalError, warn
from .._input.arrays import as_nonnegative, check_finite
from .._input.losses import as_loss_by_row
from .._input.many import Variations, build_many
from .._input.penalties import is_standardized
from .._input.per_row import PerRow
from .._input.problem import Problem
from .._memory import check_fits_in_memory
from .._quantile.batch import Batch, largest_batch, solve_batch
from .._quantile.solve import CURVED, solve, trace
from .._results.fit import Fit
from .many_fits import ManyFits
from .parallel import run_all

# The fits are cut into this many blocks, whatever the number of workers, so that no result depends
# on who computes it. Tiny fits go into fewer, each with at least so many entries of X in all.
_BLOCKS = 32
_LEAST_WORK = 1 << 15
# The coefficients are held in their blocks and in the result.
_BYTES_PER_COEFFICIENT = 16


def fit_many(
    X: Any,
    Y: Any,
    tau: float | PerRow = 0.5,
    *,
    lam: Any = 0.0,
    penalty: Any = None,
    constraints: Any = (),
    linear: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    max_df: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> ManyFits:
    """The optimum of ``fit`` for each of m responses, weightings or lambdas of one design.

    A fit that fails, such as one with NaN in its response, is listed in ``failures`` and in a
    warning. If all fail, the first error is raised. The other parameters are those of ``fit_path``.

    Parameters
    ----------
    Y
        An (n, m) array or frame, or one response for all fits. A formula may have several
        responses, as in ``"a + b ~ x"``, and drops a row that lacks any of them.
    lam
        A number, m numbers, or a criterion of ``Path.select`` by which each fit chooses its own
        from its whole path.
    sample_weight
        One per row, or an (n, m) array, frame or sparse matrix. Columns of zeros and ones give
        rolling windows. ``Lasso(standardize=True)`` follows each column of weights.
    max_df
        With a criterion, the largest df to consider.
    n_jobs
        How many blocks of fits joblib runs at once. It never changes the result.

    Returns
    -------
    ManyFits
        The m fits, as arrays.
    """
    criterion = lam if isinstance(lam, str) or callable(lam) else None
    if max_df is not None:
        max_df = as_nonnegative(max_df, "max_df")
        if criterion is None:
            raise ValueError("max_df needs a criterion for lam, such as lam='auto'")
    problem, variations, names = build_many(
        X,
        Y,
        as_loss_by_row(tau),
        lam if criterion is None else 0.0,
        sample_weight,
        penalty=penalty,
        constraints=constraints,
        fit_intercept=fit_intercept,
        linear=linear,
        keeps_type=True,
        takes=CURVED,
    )
    count, columns = len(variations.lams), problem.design.columns
    check_fits_in_memory(
        _BYTES_PER_COEFFICIENT * count * columns,
        f"a {count:,} x {columns:,} array of coefficients",
        "fit fewer responses at a time",
    )
    is_reweighed = variations.weights is not None and is_standardized(penalty)
    work = _Work(problem.sharing_design(), criterion, max_df, penalty if is_reweighed else None)
    size = work.block_size(count)
    blocks = [variations.block(slice(first, first + size)) for first in range(0, count, size)]
    batches, capped = zip(*run_all(work.run, blocks, n_jobs, progress, "blocks"), strict=True)
    batch = Batch.joined(batches)
    if len(batch.failures) == count:
        raise batch.failures[0]
    name = criterion if criterion is None or isinstance(criterion, str) else "a callable"
    result = ManyFits(problem.model, batch, names, name)
    _warn_of(result, np.concatenate(capped))
    return result


class _Work(NamedTuple):
    """What every block needs. A worker gets it once."""

    problem: Problem
    criterion: Any
    max_df: float | None
    reweighed_penalty: Any  # the user's penalty, if each weighting makes another D of it

    def block_size(self, count: int) -> int:
        rows, columns = self.problem.design.rows, self.problem.design.columns
        least = 1 if self.criterion is not None else _LEAST_WORK // (rows * (columns + 1))
        return min(max(math.ceil(count / _BLOCKS), least), largest_batch(rows))

    def run(self, block: Variations) -> tuple[Batch, list[bool]]:
        """Also tells for each fit whether the default cap on df decided its lambda."""
        if self.criterion is None and self.reweighed_penalty is None and not self.problem.groups:
            return solve_batch(self.problem, block), [False] * len(block.lams)
        self._check_common_parts()
        block, batches, capped = block.as_floats(), [], []
        for position, lam in enumerate(block.lams.tolist()):
            notes: list[str] = []
            batches.append(self._one(self._varied(block, position), lam, notes.append))
            capped.append(bool(notes))
        return Batch.joined(batches), capped

    def _check_common_parts(self) -> None:
        """A bad X would otherwise fail the fits one by one."""
        try:
            self.problem.for_core()
        except ValueError:
            if (X := self.problem.design.matrix) is not None:
                check_finite(X, "X", self.problem.design.feature_names)
            raise

    def _varied(self, block: Variations, position: int) -> Problem:
        problem = self.problem
        if block.responses is not None:
            arrays = problem.arrays._replace(y=block.responses[:, position])
            problem = problem._replace(arrays=arrays)
        if block.weights is not None:
            problem = problem.with_weights(block.weights[:, position])
        if self.reweighed_penalty is not None:
            problem = problem.restandardized(self.reweighed_penalty)
        return problem

    def _one(self, problem: Problem, lam: float, on_cap: Callable[[str], None]) -> Batch:
        try:
            if self.criterion is None:
                solution = solve(problem, lam)
                return _batch_of(Fit(problem.model, lam, (lam, lam), solution, solution))
            path = trace(problem, math.inf, 0.0)
        except InfeasibleError:
            raise
        except (ValueError, NumericalError) as error:
            return _failed(error, problem.design.columns, math.nan if self.criterion else lam)
        return _batch_of(path[path._best(self.criterion, self.max_df, None, on_cap)])


def _batch_of(fit: Fit) -> Batch:
    values = fit.coef, fit.intercept, fit.lam, fit.loss, fit.linear, fit.penalty, fit.df
    return Batch._make([*(np.array([value]) for value in (*values, len(fit.aliased))), {}])


def _failed(error: Exception, columns: int, lam: float) -> Batch:
    """The error is made anew, without the frames and the path that would keep the data alive."""
    missing = np.full(columns, math.nan), math.nan, lam, math.nan, math.nan, math.nan, -1, 0
    return Batch._make([*(np.array([value]) for value in missing), {0: type(error)(str(error))}])


def _warn_of(result: ManyFits, is_capped: Any) -> None:
    if result.failures:
        first = next(iter(result.failures.values()))
        warn(
            f"{text.listing('fit', result._labels(result.failures))} failed, and got NaN; "
            f"failures holds each cause, and the first is: {first}"
        )
    if len(aliased := np.flatnonzero(result.aliased_count)):
        warn(
            f"aliased coefficients held at 0 in {text.listing('fit', result._labels(aliased))}: "
            "the columns of X are collinear on the rows with weight"
        )
    if len(capped := np.flatnonzero(is_capped)):
        warn(
            f"the default cap on df, which keeps out nearly interpolating fits, decided the lambda "
            f"of {text.listing('fit', result._labels(capped))}; pass max_df to set another cap"
        )
