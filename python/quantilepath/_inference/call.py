"""The public call: check the arguments, and wrap what the methods find."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._input import frames
from .._input.arrays import as_count
from .._input.problem import Problem, build_problem
from .._memory import check_fits_in_memory
from .._quantile.levels import as_distinct_levels
from .._statistics.chunks import MAX_COLUMNS
from .dependence import dependent_groups
from .effects import factor_columns
from .result import Inference

# The joint covariance, and the matrices of its size that go into it.
_BYTES_PER_ENTRY = 48
_METHODS = ("auto", "robust", "rank", "nid", "ker", "iid", "bootstrap")


def inference(
    X: Any,
    y: Any,
    tau: Any = 0.5,
    *,
    method: str = "auto",
    cluster: Any = None,
    absorb: Any = None,
    block_length: int | None = None,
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
    tau
        One level, or a sequence of distinct levels, whose joint covariance is then estimated.
    method
        "auto" is "nid" where the sample is large enough for it, and otherwise "robust". "robust"
        inverts a rank-score test that allows for uneven noise, weights and ties, for each term on
        which few rows bear. "rank" inverts quantreg's test for every term. "nid" (from two
        neighbouring fits) and "ker" (from a kernel) estimate each row's density. "iid" assumes that
        the errors do not depend on X. "bootstrap" resamples rows.
    cluster
        A label per row; rows that share one may be dependent. The bootstrap then resamples
        clusters, and the other methods sum the scores within each.
    absorb
        The labels of a factor, or a frame, matrix, list or mapping of several. Each level gets an
        effect in place of the intercept, and only the columns of X are reported.
    block_length
        For rows in time order, about how many steps their dependence lasts. Stretches of several
        times that length are treated as clusters.
    n_resamples, random_state
        The bootstrap's size, and its seed or generator.
    n_jobs
        How many batches of resamples, or inverted terms, joblib runs at once. It never changes the
        result.
    constraints
        Equalities are accounted for. Under inequalities, the intervals are those without them,
        extended to reach as far beyond the constrained estimate.

    Returns
    -------
    Inference
        The estimates, with their intervals, tests and plot.
    """
    from .absorption import absorbing  # these load SciPy
    from .bootstrap import batches
    from .findings import findings_of
    from .methods import Options

    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, _METHODS))}, not {method!r}")
    if X is None:
        raise ValueError("inference needs a design X; X=None has a coefficient for every row")
    as_count(n_resamples, "n_resamples", 2)
    taus = as_distinct_levels(tau, "tau").tolist()
    # A formula drops rows from each vector of labels, and a list of names keeps them as names.
    factors = list(absorb.values()) if isinstance(absorb, Mapping) else absorb
    is_name = isinstance(absorb, str) and isinstance(X, str)
    by_row = {"cluster": cluster, "absorb": [absorb] if is_name else factors}
    # With no penalty at all, the core reports collinear columns rather than choose among them.
    problem = build_problem(
        X, y, taus[0], (), constraints, sample_weight, fit_intercept, by_row=by_row
    )
    _check_width(problem, len(taus))
    cluster, factors = (problem.by_row(name, value) for name, value in by_row.items())
    is_keyed = isinstance(absorb, Mapping) and isinstance(factors, list)
    absorb = dict(zip(absorb, factors, strict=True)) if is_keyed else factors
    labels = {} if absorb is None else factor_columns(absorb, problem.design.rows)
    if problem.reading is None:
        by_name = {f"absorb[{name!r}]": values for name, values in labels.items()}
        frames.check_same_index(X=X, y=y, sample_weight=sample_weight, cluster=cluster, **by_name)
    absorption = None
    if labels:
        problem = _without_intercept(problem)
        absorption = absorbing(problem, labels)
    groups = dependent_groups(problem, cluster, block_length)
    width = len(taus) * (1 + problem.design.columns)
    tasks = batches(n_resamples, width, random_state) if method == "bootstrap" else []
    options = Options(tasks, n_jobs, progress)
    fits, findings = findings_of(problem, taus, groups, absorption, method, options)
    if block_length is not None:
        findings = findings._replace(n_blocks=findings.n_clusters, n_clusters=None)
    return Inference(fits if np.ndim(tau) else fits[0], findings)


def _check_width(problem: Problem, levels: int) -> None:
    rows, columns = problem.design.rows, problem.design.columns
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"inference needs a dense covariance matrix, and takes at most {MAX_COLUMNS:,} "
            f"columns, but X has {columns:,}; pass large factors as absorb, which has no limit"
        )
    check_fits_in_memory(
        _BYTES_PER_ENTRY * ((levels * columns) ** 2 + 2 * levels * rows),
        f"inference on {columns:,} columns at {levels:,} levels",
        "ask for fewer levels at a time",
    )


def _without_intercept(problem: Problem) -> Problem:
    return problem._replace(
        arrays=problem.arrays._replace(fit_intercept=False),
        model=problem.model._replace(has_intercept=False),
    )
