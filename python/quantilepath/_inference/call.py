"""The public call: check the arguments, fit, set aside what no method handles, and wrap."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _text as text
from .._errors import warn
from .._input import frames
from .._input.arrays import as_count
from .._input.problem import Problem, build_problem
from .._quantile.solve import solve, warn_of_aliased
from .._results.fit import Fit
from .._statistics.chunks import MAX_COLUMNS
from .._statistics.folds import label_codes
from . import relaxation
from .intervals import Intervals
from .result import Inference

if TYPE_CHECKING:
    from .._core import Solution
    from .._csr import Indices
    from .methods import Uncertainty
    from .sample import FittedSample

_METHODS = ("auto", "robust", "rank", "nid", "ker", "iid", "bootstrap")


def inference(
    X: Any,
    y: Any,
    tau: float = 0.5,
    *,
    method: str = "auto",
    cluster: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 999,
    random_state: Any = 0,
    n_jobs: int | None = None,
    constraints: Any = (),
    fit_intercept: bool = True,
    progress: bool = False,
) -> Inference:
    """The unpenalised fit at ``tau``, with standard errors, intervals and tests.

    The other parameters and the errors are those of ``fit_path``.

    Parameters
    ----------
    method : "auto" is "nid" where the sample is large enough for it, and otherwise "robust".
        "robust" inverts a rank-score test that allows for uneven noise, weights and ties, for
        each term on which few rows bear. "rank" inverts quantreg's test for every term. "nid"
        (from two neighbouring fits) and "ker" (from a kernel) estimate each row's density. "iid"
        assumes that the errors do not depend on X. "bootstrap" resamples rows.
    cluster : a label per row; rows that share one may be dependent. The bootstrap then resamples
        clusters, and the other methods sum the scores within each.
    n_resamples, random_state : the bootstrap's size, and its seed or generator.
    n_jobs : how many batches of resamples, or inverted terms, joblib runs at once. It never
        changes the result.
    constraints : equalities are accounted for. Under inequalities, the intervals are those without
        them, extended to reach as far beyond the constrained estimate.
    """
    from .methods import Options, assess  # these load SciPy
    from .sample import FittedSample

    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, _METHODS))}, not {method!r}")
    if X is None:
        raise ValueError("inference needs a design X; X=None has a coefficient for every row")
    options = Options(as_count(n_resamples, "n_resamples", 2), random_state, n_jobs, progress)
    # With no penalty at all, the core reports collinear columns rather than choose among them.
    problem = build_problem(X, y, tau, (), constraints, sample_weight, fit_intercept)
    _check_width(problem)
    solution = solve(problem, 0.0)
    clusters = None
    if cluster is not None:
        frames.check_same_index(X=X, y=y, cluster=cluster)
        clusters = _cluster_codes(cluster, problem)
    sample = FittedSample(*relaxation.relaxed(problem, solution), clusters)
    _check_rows(sample)
    warn_of_aliased(solution.aliased, problem.model)
    return _wrap(problem, solution, sample, assess(sample, method, options))


def _check_width(problem: Problem) -> None:
    if problem.design.columns > MAX_COLUMNS:
        raise ValueError(
            f"inference needs a dense covariance matrix, and takes at most {MAX_COLUMNS:,} "
            f"columns, but X has {problem.design.columns:,}; use fewer, as by merging rare "
            "categories, or call fit on resampled rows and keep the coefficients of interest"
        )


def _check_rows(sample: FittedSample) -> None:
    if sample.size < (rank := sample.design.rank) + 2:
        raise ValueError(
            f"too few rows for inference: {text.counted(rank, 'free coefficient')} need at "
            f"least {rank + 2} rows of positive weight, but there are {sample.size}"
        )


def _cluster_codes(cluster: Any, problem: Problem) -> Indices:
    rows = np.flatnonzero(problem.row_weights())
    codes = label_codes(cluster, "cluster", rows, problem.model.rows)
    if not codes.any():
        raise ValueError("cluster must hold two or more labels among rows of positive weight")
    return codes


def _wrap(
    problem: Problem, solution: Solution, sample: FittedSample, found: Uncertainty
) -> Inference:
    from .sample import terms_of

    model = problem.model
    fit, coef = Fit(model, 0.0, (0.0, 0.0), solution, solution), terms_of(solution, problem)
    names = fit._terms(np.arange(model.columns))[0]
    aliased = solution.aliased + int(model.has_intercept)
    coef[aliased] = np.nan
    if not np.array_equal(sample.solution.aliased, solution.aliased):
        from .design import FreeDesign

        terms = FreeDesign.of(problem).unidentified(np.arange(sample.size))
        found.unknown["only the inequalities tell collinear columns apart"] = terms

    notes = [f"the standard errors are unreliable: {doubt}" for doubt in found.doubts]
    is_blank = np.isnan(coef)
    for reason, terms in found.unknown.items():
        if fresh := [names[term] for term in terms if not is_blank[term]]:
            notes.append(f"no standard error for {text.listing('term', fresh)}: {reason}")
        is_blank[terms] = True
    for note in notes:
        warn(note)
    if len(aliased):
        notes.append(f"aliased: {text.listing('term', [names[term] for term in aliased])}")
    if len(solution.binding_inequalities):
        notes.append(
            "an inequality binds: the intervals reach beyond both this estimate and the one "
            "without inequalities, and the standard errors are the latter's"
        )

    found.cov[is_blank] = found.cov[:, is_blank] = np.nan
    if found.draws is not None:
        found.draws[:, aliased] = np.nan
    intervals = Intervals(
        np.column_stack([np.minimum(coef, sample.estimate), np.maximum(coef, sample.estimate)]),
        relaxation.limits(problem),
        {term: sides for term, sides in found.profiles.items() if not is_blank[term]},
    )
    setting = sample.size, sample.n_clusters, sample.df_residual
    return Inference(
        fit, found.method, coef, found.cov, *setting, found.draws, intervals, tuple(notes)
    )
