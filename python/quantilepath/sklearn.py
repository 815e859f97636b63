"""scikit-learn estimators, on its scale: ``quantile`` is tau, and ``alpha = lam / sum(w)``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Real
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import check_array, check_scalar
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, validate_data

from . import Fit, NonconvexFit, cross_validate, fit_path
from ._csr import Floats
from ._input.arrays import as_design, as_flag, as_level, as_nonnegative, check_unmasked
from ._input.frames import Labels, column_labels
from ._input.labels import select_columns
from ._input.parameters import nested_parameters, with_parameters
from ._input.problem import build_problem
from ._prediction import fitted_values
from ._quantile.levels import as_distinct_levels, fit_levels
from ._quantile.process import rearranged
from ._quantile.separate import LevelFits, LevelStart
from ._quantile.solve import CURVED, warn_of_aliased
from ._results.state import check_format, contents_of, versioned
from ._statistics.concave import Concave
from ._statistics.concave_tuning import cross_validate_concave
from ._statistics.cv_curve import Curve
from ._statistics.folds import build_folds

__all__ = ["QuantileRegressor", "QuantileRegressorCV", "QuantileRegressorIC"]

_SPARSE_FORMATS = ("csr", "csc", "coo")
_SOLVERS = ("highs", "highs-ds", "highs-ipm", "revised simplex")
_SAME_TOTAL = 1e-9  # weights scaled to mean 1 sum to the number of rows only up to rounding
_TERMS = ("penalty", "constraints")
_Choice = tuple[Curve, float, Fit]  # the held-out loss, the chosen lambda and its fit
_Tuned = tuple[Fit, float, dict[str, Floats]]  # a level's fit, its lambda, and curves by name
_Estimator = TypeVar("_Estimator", bound="_LinearQuantileModel")


class _Training(NamedTuple):
    arguments: dict[str, Any]  # those that fit_path and cross_validate share, but for tau
    taus: Floats
    total_weight: float
    weighted_rows: int


def _is_empty(constraints: Any) -> bool:
    return constraints is None or (isinstance(constraints, (list, tuple)) and not constraints)


def _takes_groups(cv: Any) -> bool:
    """Routed groups may be meant for an outer splitter alone."""
    if not get_config()["enable_metadata_routing"]:
        return True
    if hasattr(cv, "get_metadata_routing"):
        return bool(get_routing_for_object(cv).consumes("split", ["groups"]))
    return not isinstance(cv, Iterable)


class _LinearQuantileModel(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """What the estimators share. Once fitted they hold plain arrays, and none of the data."""

    quantile: Any
    fit_intercept: bool
    penalty: Any
    constraints: Any
    coef_: Floats
    intercept_: Any
    _column_labels: Labels | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, also ``penalty__sparsity``, ``constraints__0__upper`` and the like."""
        parameters: dict[str, Any] = super().get_params(deep)
        for name in _TERMS if deep else ():
            parameters |= nested_parameters(getattr(self, name), name)
        return parameters

    def set_params(self: _Estimator, **parameters: Any) -> _Estimator:
        """A penalty or constraint is immutable, so a change to its parameters replaces it."""
        for name in _TERMS:
            keys = [key for key in parameters if key.startswith(f"{name}__")]
            if changes := {key: parameters.pop(key) for key in keys}:
                term = parameters.get(name, getattr(self, name))
                parameters[name] = with_parameters(term, name, changes)
        super().set_params(**parameters)
        return self

    def _training(self, X: Any, y: Any, sample_weight: Any, least_rows: int = 1) -> _Training:
        if np.ndim(self.quantile):
            taus = as_distinct_levels(self.quantile, "quantile")
        else:
            taus = np.array([as_level(self.quantile, "quantile")])
        for name, values in ("X", X), ("y", y), ("sample_weight", sample_weight):
            check_unmasked(values, name)
        matrix, y = validate_data(
            self, X, y, accept_sparse=_SPARSE_FORMATS, y_numeric=True, ensure_min_samples=least_rows
        )
        # scikit-learn remembers and checks only labels that are text.
        labels = column_labels(X)
        self.__dict__.pop("_column_labels", None)
        if labels and not hasattr(self, "feature_names_in_"):
            self._column_labels = labels
        # A penalty or constraint may name its columns, and only the frame knows the names.
        has_terms = self.penalty is not None or not _is_empty(self.constraints)
        arguments = {
            "X": X if has_terms and labels else matrix,
            "y": y,
            "sample_weight": None,
            "penalty": self.penalty,
            "constraints": self.constraints,
            "fit_intercept": self.fit_intercept,
        }
        if sample_weight is None:
            return _Training(arguments, taus, len(y), len(y))
        weights = check_array(
            np.full(len(y), sample_weight) if isinstance(sample_weight, Real) else sample_weight,
            dtype=np.float64,
            ensure_2d=False,
            ensure_non_negative=True,
            input_name="sample_weight",
        )
        arguments["sample_weight"] = weights
        return _Training(arguments, taus, float(weights.sum()), int(np.count_nonzero(weights)))

    def _fit_levels(
        self, training: _Training, lams: Floats, start: LevelStart | None = None
    ) -> LevelFits:
        # Levels that may not cross are one linear programme, which has no room for curves.
        takes = CURVED if len(training.taus) == 1 else ()
        problem = build_problem(**training.arguments, tau=0.5, takes=takes)
        fits = fit_levels(problem, training.taus, lams, start=start)
        warn_of_aliased(fits.aliased, problem.model)
        return fits

    def _adopt(self, taus: Floats, intercept: Floats, coef: Floats, df: int) -> None:
        """The arrays have a first axis for the levels, which a single number does not keep."""
        self.df_ = df
        if np.ndim(self.quantile):
            self.intercept_, self.coef_, self._levels = intercept, coef, taus.copy()
        else:
            self.intercept_, self.coef_ = float(intercept[0]), coef[0]

    def _tune(
        self, training: _Training, choose: Callable[[float], _Tuned], refit: bool = True
    ) -> None:
        """Chooses each level's lambda by itself; with ``refit`` they are then fitted together."""
        fits, chosen, curves = zip(*map(choose, training.taus.tolist()), strict=True)
        lams, is_list = np.array(chosen), bool(np.ndim(self.quantile))
        self.alpha_ = (lams if is_list else chosen[0]) / training.total_weight
        for name, first in curves[0].items():
            setattr(self, name, [each[name] for each in curves] if is_list else first)
        apart = LevelStart(np.array([f.intercept for f in fits]), np.array([f.coef for f in fits]))
        if refit and len(fits) > 1:
            joint = self._fit_levels(training, lams, apart)
            self._adopt(training.taus, joint.intercept, joint.coef, joint.df)
        else:
            self._adopt(training.taus, *apart, sum(fit.df for fit in fits))

    def predict(self, X: Any) -> Floats:
        """The fitted quantile at each row; for a list of levels, a column each, never crossing."""
        check_is_fitted(self)
        check_unmasked(X, "X")
        X = select_columns(X, self._column_labels)
        X = validate_data(self, X, accept_sparse=_SPARSE_FORMATS, reset=False)
        predictions = fitted_values(
            as_design(X, keeps_type=True), np.atleast_1d(self.intercept_), np.atleast_2d(self.coef_)
        )
        return predictions[:, 0] if self.coef_.ndim == 1 else rearranged(predictions, self._levels)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared; for a list of levels, the mean of their ``d2_pinball_score``."""
        check_is_fitted(self)
        if self.coef_.ndim == 1:
            return float(super().score(X, y, sample_weight))
        scores = [
            d2_pinball_score(y, predicted, sample_weight=sample_weight, alpha=tau)
            for predicted, tau in zip(self.predict(X).T, self._levels, strict=True)
        ]
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return versioned(**vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        super().__setstate__(contents_of(state))


class QuantileRegressor(_LinearQuantileModel):
    """Minimises the weighted mean check loss plus ``alpha * ||D coef||_1``, exactly.

    It replaces ``sklearn.linear_model.QuantileRegressor``.

    Parameters
    ----------
    quantile
        The quantile level, strictly between 0 and 1, or a list of distinct levels. These are fitted
        together so that they do not cross, as in ``quantilepath.fit_quantiles``.
    alpha
        The weight of the penalty beside the mean loss, which is ``lam / sum(sample_weight)``.
    fit_intercept
        Whether the model has an intercept.
    solver, solver_options
        scikit-learn's values are accepted, and have no effect.
    penalty, constraints
        As in ``quantilepath.fit_path``; by default the lasso, unconstrained.
    warm_start
        Whether ``fit`` starts from the last fit, if that has as many levels and columns. It changes
        the time taken, never the objective.

    Attributes
    ----------
    coef_, intercept_, n_features_in_, feature_names_in_
        As in scikit-learn. For a list of levels the first two have a first axis for them.
    df_
        The fit's degrees of freedom, of all levels together.
    n_iter_
        The number of pivots.
    """

    def __init__(
        self,
        *,
        quantile: Any = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "highs",
        solver_options: dict[str, Any] | None = None,
        penalty: Any = None,
        constraints: Any = (),
        warm_start: bool = False,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.solver_options = solver_options
        self.penalty = penalty
        self.constraints = constraints
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> QuantileRegressor:
        """Fit to a dense or sparse ``X``, or a data frame."""
        alpha = as_nonnegative(self.alpha, "alpha")
        if self.solver == "interior-point":  # code that catches scikit-learn's refusal still works
            raise ValueError("Solver interior-point is not anymore available in SciPy >= 1.11.0.")
        if self.solver not in _SOLVERS:
            raise ValueError(f"solver must be one of {_SOLVERS}, not {self.solver!r}")
        training = self._training(X, y, sample_weight)
        levels, start = len(training.taus), None
        if levels > 1 and alpha == np.inf:
            raise ValueError("alpha must be finite for a list of quantiles")
        if as_flag(self.warm_start, "warm_start") and hasattr(self, "coef_"):
            last = LevelStart(np.atleast_1d(self.intercept_), np.atleast_2d(self.coef_))
            start = last if last.coef.shape == (levels, self.n_features_in_) else None
        fits = self._fit_levels(training, np.full(levels, alpha * training.total_weight), start)
        self._adopt(training.taus, fits.intercept, fits.coef, fits.df)
        self.n_iter_ = fits.pivots
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"warm_start": False} | state)


class QuantileRegressorIC(_LinearQuantileModel):
    """Chooses ``alpha`` by an information criterion, over every segment of the exact path.

    As scikit-learn requires, a weight of 2 counts as two rows: the criterion's n is the sum of the
    weights, and never less than the number of rows with a positive one. This differs from
    ``Path.select``. Scale weights that are only relative to mean 1.

    Parameters
    ----------
    quantile, fit_intercept, penalty, constraints
        As in ``QuantileRegressor``.
    criterion, max_df
        As in ``Path.select``.
    alpha_min_ratio
        The path stops at this share of its first breakpoint.

    Attributes
    ----------
    coef_, intercept_, df_, n_features_in_, feature_names_in_
        As in ``QuantileRegressor``.
    alpha_
        A value inside the chosen segment. Each of a list of levels chooses its own, and they are
        then fitted together.
    alphas_, criterion_
        The lower end and the score of each segment; for several levels, lists.
    """

    def __init__(
        self,
        *,
        quantile: Any = 0.5,
        criterion: Any = "auto",
        max_df: float | None = None,
        alpha_min_ratio: float = 0.0,
        fit_intercept: bool = True,
        penalty: Any = None,
        constraints: Any = (),
    ) -> None:
        self.quantile = quantile
        self.criterion = criterion
        self.max_df = max_df
        self.alpha_min_ratio = alpha_min_ratio
        self.fit_intercept = fit_intercept
        self.penalty = penalty
        self.constraints = constraints

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> QuantileRegressorIC:
        """Compute the path and keep its best fit."""
        check_scalar(self.alpha_min_ratio, "alpha_min_ratio", Real, min_val=0, max_val=1)
        training = self._training(X, y, sample_weight)
        counts_rows = training.total_weight > training.weighted_rows * (1 + _SAME_TOTAL)
        size = training.total_weight if counts_rows else None

        def choose(tau: float) -> _Tuned:
            path = fit_path(**training.arguments, tau=tau, lambda_min_ratio=self.alpha_min_ratio)
            best = path.select(self.criterion, self.max_df, sample_size=size)
            alphas = path.lambdas / training.total_weight
            scores = path.scores(self.criterion, sample_size=size)
            return best, best.lam, {"alphas_": alphas, "criterion_": scores}

        self._tune(training, choose)
        return self


class QuantileRegressorCV(_LinearQuantileModel):
    """Chooses ``alpha`` by cross-validation: exactly for the lasso, and on a grid for other kinds.

    Parameters
    ----------
    quantile, fit_intercept, penalty, constraints
        As in ``QuantileRegressor``.
    cv, random_state, n_jobs, max_df
        As in ``quantilepath.cross_validate``. A number of folds shuffles the rows.
    one_se
        Whether to take the largest ``alpha`` within one standard error of the best.
    kind, gamma
        "lasso" for the convex penalty itself, or "scad", "mcp" or "adaptive" as in
        ``fit_nonconvex`` with ``lam=None``, which the units of y and of the columns do not affect.

    Attributes
    ----------
    coef_, intercept_, df_, n_features_in_, feature_names_in_
        As in ``QuantileRegressor``.
    alpha_
        The chosen value. Each of a list of levels chooses its own. With ``kind="lasso"`` they are
        then fitted together; otherwise they stay apart, and only ``predict`` orders them.
    alphas_, mean_loss_, std_error_
        The lower end, the held-out check loss and its standard error for each step of the curve;
        for several levels, lists.
    """

    # Under metadata routing ``groups`` arrive unasked, as at scikit-learn's group splitters.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        quantile: Any = 0.5,
        kind: str = "lasso",
        gamma: float | None = None,
        cv: Any = 5,
        one_se: bool = False,
        max_df: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        penalty: Any = None,
        constraints: Any = (),
    ) -> None:
        self.quantile = quantile
        self.kind = kind
        self.gamma = gamma
        self.cv = cv
        self.one_se = one_se
        self.max_df = max_df
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.fit_intercept = fit_intercept
        self.penalty = penalty
        self.constraints = constraints

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> QuantileRegressorCV:
        """Cross-validate and keep the chosen fit to all rows. ``groups`` go to the splitter."""
        one_se = as_flag(self.one_se, "one_se")
        training = self._training(X, y, sample_weight, least_rows=2)
        cv = 5 if self.cv is None else self.cv
        folding = {
            "cv": list(cv) if isinstance(cv, Iterator) else cv,  # each level reads the folds
            "groups": groups if _takes_groups(self.cv) else None,
            "random_state": self.random_state,
        }
        validate = self._convex if self.kind == "lasso" else self._concave

        def choose(tau: float) -> _Tuned:
            curve, lam, chosen = validate(training.arguments | {"tau": tau}, folding, one_se)
            curves = {
                "alphas_": curve.lambdas / training.total_weight,
                "mean_loss_": curve.mean_loss.copy(),
                "std_error_": curve.std_error.copy(),
            }
            return chosen, lam, curves

        self._tune(training, choose, refit=self.kind == "lasso")
        return self

    def _convex(self, arguments: dict[str, Any], folding: dict[str, Any], one_se: bool) -> _Choice:
        if self.gamma is not None:
            raise ValueError("gamma has no effect with kind='lasso'")
        result = cross_validate(**arguments, **folding, n_jobs=self.n_jobs, max_df=self.max_df)
        chosen = result.one_se if one_se else result.best
        return Curve(result.lambdas, result.mean_loss, result.std_error), chosen.lam, chosen

    def _concave(self, arguments: dict[str, Any], folding: dict[str, Any], one_se: bool) -> _Choice:
        if self.kind not in ("scad", "mcp", "adaptive"):
            raise ValueError(
                f"kind must be 'lasso', 'scad', 'mcp' or 'adaptive', not {self.kind!r}"
            )
        concave = Concave.checked(self.kind, self.gamma)
        problem = build_problem(**arguments)
        folds_of = partial(
            build_folds,
            folding["cv"],
            folding["groups"],
            self.random_state,
            arguments["X"],
            arguments["y"],
        )
        curve, candidates = cross_validate_concave(
            problem, self.penalty, concave, folds_of, self.max_df, self.n_jobs
        )
        lam, solution, outcome = candidates[curve.choices()[one_se]]
        warn_of_aliased(solution.aliased, problem.model)
        return curve, lam, NonconvexFit(problem.model, lam, solution, outcome)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"kind": "lasso", "gamma": None} | state)
