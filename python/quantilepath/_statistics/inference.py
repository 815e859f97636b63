"""Standard errors, intervals and tests for an unpenalised fit."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from .._csr import Floats
from .._display import text
from .._errors import QuantilePathWarning
from .._input import frames
from .._input.arrays import as_count, as_level, read_only
from .._input.constraints import Bounds
from .._input.problem import Problem, build_problem
from .._quantile.solve import solve, warn_of_aliased
from .._results.fit import Fit
from .._results.state import check_format, restored, versioned
from . import bootstrap
from .chunks import MAX_COLUMNS
from .folds import label_codes

if TYPE_CHECKING:
    import pandas

    from .._core import Solution

_METHODS = ("iid", "nid", "ker", "bootstrap")
_FIELDS = ("method", "coef", "cov", "n_rows", "n_clusters", "df_residual", "draws")


class Inference:
    """An unpenalised fit with its uncertainty. Any intercept comes first; arrays are read-only.

    Attributes
    ----------
    names, coef, std_error, t_value, p_value : one per term; NaN for an aliased one.
    cov : the covariance matrix of ``coef``.
    df_residual : the degrees of freedom of the t distribution behind intervals and p-values.
    n_rows, n_clusters : how many have positive weight; ``n_clusters`` is None without clusters.
    draws : the bootstrap's estimates, a row per resample; None for the other methods.
    fit : the ``Fit`` itself, which predicts.
    """

    def __init__(
        self,
        fit: Fit,
        method: str,
        coef: Floats,
        cov: Floats,
        n_rows: int,
        n_clusters: int | None,
        df_residual: int,
        draws: Floats | None,
    ) -> None:
        self.fit, self.tau, self.method = fit, fit.tau, method
        self.names = tuple(fit._terms(np.arange(len(fit.coef)))[0])
        self.coef, self.cov = read_only(coef), read_only(cov)
        self.std_error = read_only(np.sqrt(np.diag(cov)))
        self.t_value = read_only(coef / np.where(self.std_error > 0, self.std_error, np.nan))
        self.n_rows, self.n_clusters, self.df_residual = n_rows, n_clusters, df_residual
        self.draws = None if draws is None else read_only(draws)

    @property
    def p_value(self) -> Floats:
        """Two-sided, against a coefficient of 0."""
        from scipy.special import stdtr

        return read_only(np.asarray(2 * stdtr(self.df_residual, -np.abs(self.t_value))))

    def conf_int(self, level: float = 0.95) -> Floats:
        """A row per term, with the lower and the upper end of its t interval."""
        from scipy.special import stdtrit

        reach = stdtrit(self.df_residual, (1 + as_level(level, "level")) / 2) * self.std_error
        return np.column_stack([self.coef - reach, self.coef + reach])

    def _columns(self, level: float) -> dict[str, Floats]:
        lower, upper = self.conf_int(level).T
        names = "coef", "std_error", "t_value", "p_value"
        return {name: getattr(self, name) for name in names} | {"lower": lower, "upper": upper}

    def to_frame(self, level: float = 0.95) -> pandas.DataFrame:
        """The table of ``summary`` as a pandas frame, indexed by name."""
        import pandas

        return pandas.DataFrame(self._columns(level), pandas.Index(self.names, name="term"))

    def summary(self, level: float = 0.95) -> str:
        """Estimates, standard errors, tests and intervals as text."""
        columns = self._columns(level)
        sample = text.counted(self.n_rows, "observation")
        if self.n_clusters:
            sample += f" in {text.counted(self.n_clusters, 'cluster')}"
        method = self.method
        if self.draws is not None:
            method += f" ({text.counted(len(self.draws), 'resample')})"
        lines = [
            f"Quantile regression at tau = {self.tau:g}: {sample}",
            f"standard errors by {method}; {100 * level:g}% intervals from t({self.df_residual})",
            "",
            *text.table([("term", *columns), *zip(self.names, *columns.values(), strict=True)]),
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Inference(tau={self.tau:g}, method={self.method!r}, terms={len(self.coef)})"

    def __getstate__(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _FIELDS}
        return versioned(fit=self.fit.__getstate__(), **fields)

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        Inference.__init__(self, restored(Fit, state["fit"]), *(state[name] for name in _FIELDS))


def inference(
    X: Any,
    y: Any,
    tau: float = 0.5,
    *,
    method: str = "nid",
    cluster: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 999,
    random_state: Any = 0,
    n_jobs: int | None = None,
    constraints: Any = (),
    fit_intercept: bool = True,
    progress: bool = False,
) -> Inference:
    """The unpenalised fit at ``tau``, with standard errors.

    The other parameters and the errors are those of ``fit_path``.

    Parameters
    ----------
    method : "iid" assumes that the errors do not depend on X. "nid" (from two neighbouring fits)
        and "ker" (from a kernel) estimate each row's density. "bootstrap" resamples rows.
    cluster : a label per row; rows that share one may be dependent. The bootstrap then resamples
        clusters, and the other methods sum the scores within each.
    n_resamples, random_state : the bootstrap's size, and its seed or generator.
    n_jobs : how many batches of resamples joblib runs at once. It never changes the result.
    constraints : equalities are accounted for. An inequality that binds warns.
    """
    if method not in _METHODS:
        raise ValueError(f"method must be 'iid', 'nid', 'ker' or 'bootstrap', not {method!r}")
    if X is None:
        raise ValueError("inference needs a design X; X=None has a coefficient for every row")
    n_resamples = as_count(n_resamples, "n_resamples", 2)
    # With no penalty at all, the core reports collinear columns rather than choose among them.
    problem = build_problem(X, y, tau, (), constraints, sample_weight, fit_intercept)
    if problem.design.columns > MAX_COLUMNS:
        raise ValueError(
            f"inference needs a dense covariance matrix, and takes at most {MAX_COLUMNS:,} "
            f"columns, but X has {problem.design.columns:,}; use fewer, as by merging rare "
            "categories, or call fit on resampled rows and keep the coefficients of interest"
        )
    solution, model = solve(problem, 0.0), problem.model
    fit = Fit(model, 0.0, (0.0, 0.0), solution, solution)
    rows, aliased = np.flatnonzero(problem.row_weights()), solution.aliased
    if len(aliased):
        listed = constraints if isinstance(constraints, (list, tuple)) else [constraints]
        # A mask cannot be taken for the integer labels of a frame, as positions could.
        is_aliased = np.isin(np.arange(model.columns), aliased)
        held = [*(c for c in listed if c is not None), Bounds(0, 0, on=is_aliased)]
        problem = build_problem(X, y, tau, (), held, sample_weight, fit_intercept)
    rank = _free_terms(problem)
    _check_sample(problem, solution, len(rows), rank)
    warn_of_aliased(aliased, model)

    clusters = n_clusters = draws = None
    if cluster is not None:
        frames.check_same_index(X=X, y=y, cluster=cluster)
        clusters = label_codes(cluster, "cluster", rows, model.rows)
        if (n_clusters := int(clusters.max()) + 1) < 2:
            raise ValueError("cluster must hold two or more labels among rows of positive weight")
    missing = aliased + int(model.has_intercept)
    if method == "bootstrap":
        draws = bootstrap.resample(
            problem, solution, clusters, n_resamples, random_state, n_jobs, progress
        )
        draws[:, missing] = np.nan
        cov = bootstrap.covariance_of(draws)
    else:
        from .covariance import FreeDesign, sandwich  # it loads SciPy

        cov = sandwich(problem, solution, FreeDesign.of(problem), method, clusters)
    coef = np.r_[[fit.intercept] * model.has_intercept, fit.coef]
    coef[missing] = cov[missing] = cov[:, missing] = np.nan
    df_residual = n_clusters - 1 if n_clusters else len(rows) - rank
    return Inference(fit, method, coef, cov, len(rows), n_clusters, df_residual, draws)


def _free_terms(problem: Problem) -> int:
    E = problem.dense_equalities()
    fixed = int(np.linalg.matrix_rank(E)) if len(E) else 0
    return problem.design.columns + problem.model.has_intercept - fixed


def _check_sample(problem: Problem, solution: Solution, rows: int, rank: int) -> None:
    if rows < rank + 2:
        raise ValueError(
            f"too few rows for inference: {text.counted(rank, 'free coefficient')} need at "
            f"least {rank + 2} rows of positive weight, but there are {rows}"
        )
    tau, doubts = problem.model.tau, []
    if (beyond := rows * min(tau, 1 - tau)) < rank:
        doubts.append(
            f"about {beyond:.2g} rows lie beyond the quantile tau = {tau:g}, "
            f"fewer than the {rank} free coefficients"
        )
    if len(solution.binding_inequalities):
        doubts.append("an inequality binds, so the estimate is far from normally distributed")
    for doubt in doubts:
        message = f"the standard errors are unreliable: {doubt}"
        warnings.warn(message, QuantilePathWarning, stacklevel=3)
