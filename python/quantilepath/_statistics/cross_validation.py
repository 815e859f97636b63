"""The choice of lambda by exact cross-validation."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _text as text
from .._breakpoints import lambda_between
from .._display.report import Report, Reported, Table
from .._input.arrays import read_only
from .._input.losses import as_loss_by_row
from .._input.per_row import PerRow
from .._input.problem import build_problem
from .._quantile.group_path import GroupPath
from .._quantile.solve import CURVED, trace, warn_of_aliased
from .._results.fit import Fit
from .._results.path import Path
from .._results.state import check_format, restored, versioned
from .cv_curve import Curve, Steps, fold_scores, fold_steps, merge, scored_lambdas
from .folds import build_folds
from .parallel import run_all

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

# The default range may end where df reaches one of these shares of the rows.
_PAUSES = (0.25, 0.5)
_CLEAR_RISE = 0.1
_CLEAR_STANDARD_ERRORS = 2


class CrossValidation(Reported):
    """The exact cross-validation curve, a step function of lambda. Its arrays are read-only.

    Under a ridge or a group lasso the curve has no steps. It is then exact at each of ``lambdas``,
    and the choices are among those. They are several hundred, or the group lasso's grid.

    Attributes
    ----------
    lambdas
        The lower end of each step, falling, on the scale of the full data.
    mean_loss
        The mean over the folds of the weighted mean held-out check loss, plus any linear term
        divided by the total weight.
    std_error
        The standard error of that mean; NaN for a single fold.
    best
        The fit to all rows at a lambda within the step of least ``mean_loss``.
    one_se
        The same within the highest step that is at most one standard error worse.
    best_index, one_se_index
        The positions of those two steps.
    path
        The path of all rows, over the same range.
    n_folds
        The number of folds.
    """

    def __init__(self, path: Path, curve: Curve, n_folds: int) -> None:
        self.path = path
        self.n_folds = n_folds
        self.lambdas, self.mean_loss, self.std_error = map(read_only, curve)
        self.best_index, self.one_se_index = curve.choices()
        self.best = self._fit(self.best_index)
        self.one_se = self._fit(self.one_se_index)

    @property
    def tau(self) -> Any:
        """The level of the check loss, or its ``PerRow``."""
        return self.path.tau

    def _tau_text(self) -> str:
        return self.path._model.loss.settings()["tau"]

    def _fit(self, step: int) -> Fit:
        low = float(self.lambdas[step])
        if not self.path._segments.is_constant:
            return self.path.at(low)
        if step:
            return self.path.at(lambda_between(low, float(self.lambdas[step - 1])))
        # Every fold is at its simplest here, so the full fit should be too.
        return self.path.at(lambda_between(max(low, self.path.lambdas[0]), self.path.lambda_max))

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame with a row per step."""
        import pandas

        columns = {"lambda": self.lambdas, "mean_loss": self.mean_loss, "std_error": self.std_error}
        return pandas.DataFrame(columns).rename_axis("segment")

    def _report(self) -> Report:
        """The two chosen fits."""
        chosen = ("best", self.best, self.best_index), ("one_se", self.one_se, self.one_se_index)
        rows = [(name, f.lam, f.df, self.mean_loss[k], self.std_error[k]) for name, f, k in chosen]
        return [
            f"Cross-validation at tau = {self._tau_text()}: {text.counted(self.n_folds, 'fold')}, "
            f"{text.counted(len(self.lambdas), 'segment')}, "
            f"lambda from {self.path.lambda_max:.6g} down to {self.lambdas[-1]:.6g}",
            *self.path._model.formula_lines(),
            "",
            Table([("fit", "lambda", "df", "mean_loss", "std_error"), *rows]),
        ]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The curve against log lambda, with its standard error and the two choices."""
        from .._display.plots import validation_curve

        curve = self.lambdas, self.mean_loss, self.std_error
        marks = {"best": self.best.lam, "one-SE": self.one_se.lam}
        return validation_curve(
            ax, curve, self.path.lambda_max, marks, f"mean, τ = {self._tau_text()}"
        )

    def __repr__(self) -> str:
        return (
            f"CrossValidation(tau={self._tau_text()}, folds={self.n_folds}, "
            f"best={self.best.lam:.6g}, one_se={self.one_se.lam:.6g})"
        )

    def __getstate__(self) -> dict[str, Any]:
        curve = self.lambdas, self.mean_loss, self.std_error
        path, has_groups = self.path.__getstate__(), isinstance(self.path, GroupPath)
        return versioned(path=path, has_groups=has_groups, curve=curve, n_folds=self.n_folds)

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        path = restored(GroupPath if state.get("has_groups") else Path, state["path"])
        CrossValidation.__init__(self, path, Curve(*state["curve"]), state["n_folds"])


def cross_validate(
    X: Any,
    y: Any,
    tau: float | PerRow = 0.5,
    *,
    cv: Any = 5,
    groups: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    penalty: Any = None,
    constraints: Any = (),
    linear: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    lambda_max: float = math.inf,
    lambda_min: float | None = None,
    lambda_min_ratio: float | None = None,
    max_df: float | None = None,
    progress: bool = False,
) -> CrossValidation:
    """The held-out check loss at every lambda, merged from the folds' exact paths.

    Lambdas are on the scale of the full data: a fold uses ``lam`` and ``linear`` times its share of
    the weight. The curve ends where a fold, or the full data, has no minimum any more.
    The problem, the other parameters and the errors are those of ``fit_path``.

    Parameters
    ----------
    cv
        A number of folds, a scikit-learn splitter, or pairs of training and held-out rows, as
        positions or masks. Numbered folds are shuffled, except that with ``X=None`` or in a series
        they interleave: row by row, or in runs of rows if the series' noise is serially correlated.
    groups
        A label per row. Numbered folds keep each group together, and a splitter receives it.
    random_state
        The seed or generator of the shuffle.
    n_jobs
        How many folds joblib runs at once, -1 for all it can. It never changes the result.
    lambda_min, lambda_min_ratio, max_df
        They end the path of the full data, and the curve with it. Without any of them, the curve
        may end once it is clearly past its minimum; ``lambda_min=0`` gives all of it.
    progress
        Whether to show a bar that counts folds, which needs tqdm.

    Returns
    -------
    CrossValidation
        The curve, and the two fits that it suggests.
    """
    problem = build_problem(
        X,
        y,
        as_loss_by_row(tau),
        penalty,
        constraints,
        sample_weight,
        fit_intercept,
        linear=linear,
        by_row={"groups": groups},
        keeps_type=True,
        takes=CURVED,
    )
    problem, groups = problem.sharing_design(), problem.by_row("groups", groups)
    limits = [max_df]
    if lambda_min is None and lambda_min_ratio is None and max_df is None:
        rows = int(np.count_nonzero(problem.row_weights()))
        limits = [*(share * rows for share in _PAUSES), None]

    steps: list[Steps] = []
    for limit in limits:
        path = trace(problem, lambda_max, lambda_min or 0.0, lambda_min_ratio or 0.0, limit)
        if not steps:  # the core has now checked the weights, which the folds rely on
            folds = build_folds(cv, groups, random_state, X, y, problem, path)
            high = path.lambda_max
        low = float(path.lambdas[-1])
        if steps and low == high:  # the higher limit on df has added nothing to the range
            continue
        if path._segments.is_constant:
            work = partial(fold_steps, problem, penalty, high, low)
        else:
            work = partial(fold_scores, problem, penalty, scored_lambdas(path, high))
        further = run_all(work, folds, n_jobs, progress, "folds")
        steps = list(map(Steps.followed_by, steps, further)) if steps else further
        curve = merge(steps, path.lambda_max)
        # A linear term can leave a fold without a minimum before the path of all rows ends.
        if low == 0 or curve.lambdas[-1] > low or _is_clearly_past_minimum(curve):
            break
        high = low
    warn_of_aliased(path.aliased, problem.model)
    return CrossValidation(path, curve, len(folds))


def _is_clearly_past_minimum(curve: Curve) -> bool:
    best = np.argmin(curve.mean_loss)
    rise = curve.mean_loss[-1] - curve.mean_loss[best]
    return bool(
        rise > _CLEAR_RISE * abs(curve.mean_loss[best])
        and rise > _CLEAR_STANDARD_ERRORS * curve.std_error[best]
    )
