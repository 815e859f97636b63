"""From a checked problem to what a result holds: fit, assess each level, and say what to doubt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .. import _text as text
from .._csr import Floats, Indices, product
from .._errors import warn
from .._input.problem import Problem
from .._quantile.solve import solve, warn_of_aliased
from .._results.fit import Fit
from . import relaxation
from .absorption import Absorption
from .bias import allowances_for_bias
from .design import FreeDesign
from .effects import level_positions, summed
from .intervals import Intervals
from .joint import joined
from .methods import Options, Uncertainty, assess
from .result import Findings
from .sample import FittedSample, terms_of
from .study import Study

if TYPE_CHECKING:
    from .._core import Solution

_BINDS = (
    "an inequality binds: the intervals reach beyond both this estimate and the one without "
    "inequalities, and the standard errors are the latter's"
)
# A bias of this many standard errors costs a 95% interval a tenth of a point of coverage.
_NOTABLE_BIAS = 0.1
_BIASED = "the intervals are extended for the bias of fitting an effect to few rows"


def findings_of(
    problem: Problem,
    taus: list[float],
    groups: Indices | None,
    absorption: Absorption | None,
    method: str,
    options: Options,
) -> tuple[list[Fit], Findings]:
    """``problem`` is the user's own, without the columns of absorbed levels."""
    solved = absorption.problem if absorption else problem
    solutions = [solve(solved.with_tau(tau), 0.0) for tau in taus]
    optima = [
        relaxation.relaxed_optimum(solved.with_tau(tau), solution)
        for tau, solution in zip(taus, solutions, strict=True)
    ]
    study = Study(relaxation.relaxed(solved, optima[0].aliased), groups, absorption)
    _check_rows(study)
    samples = [FittedSample(study, *pair) for pair in zip(taus, optima, strict=True)]
    study.known = {sample.tau: sample.solution for sample in samples}
    aliased = absorption.aliased if absorption else solutions[0].aliased
    warn_of_aliased(aliased, problem.model)
    levels = [assess(sample, method, options) for sample in samples]
    if not np.array_equal(optima[0].aliased, solutions[0].aliased):
        terms = FreeDesign.of(solved, absorption).unidentified(np.arange(study.size))
        for found in levels:
            found.unknown["only the inequalities tell collinear columns apart"] = terms

    first = int(problem.model.has_intercept)
    names = ["(intercept)"] * first + problem.model.labels(range(problem.model.columns))
    coef = np.array([terms_of(solution, solved)[: len(names)] for solution in solutions])
    coef[:, aliased + first] = np.nan
    is_blank = np.isnan(coef)
    notes = _doubts(taus, levels, names, is_blank)
    for note in notes:
        warn(note)
    if len(aliased):
        notes.append(f"aliased: {text.listing('term', [names[term] for term in aliased + first])}")
    notes += [_BINDS] * any(len(solution.binding_inequalities) for solution in solutions)

    joint = joined(study, levels, is_blank)
    if joint.draws is not None:
        joint.draws[:, np.isnan(coef).ravel()] = np.nan
    relaxed = np.concatenate([sample.estimate for sample in samples])
    estimates = [coef.ravel(), relaxed]
    if method in ("auto", "robust") and (biases := _biases(study, taus, joint.cov)).any():
        estimates.extend(relaxed - biases)
        notes.append(_BIASED)
    core = np.column_stack([np.min(estimates, axis=0), np.max(estimates, axis=0)])
    findings = Findings(
        joint.method,
        coef.ravel(),
        joint.cov,
        study.size,
        study.n_clusters,
        study.df_residual,
        joint.draws,
        Intervals(core, np.tile(relaxation.limits(problem), (len(taus), 1)), joint.profiles),
        tuple(notes),
        shape=joint.shape,
        column_sizes=study.design.scales,
    )
    return _with_fits(findings, problem, taus, solutions, absorption)


def _biases(study: Study, taus: list[float], cov: Floats) -> Floats:
    """The allowances that are not lost beside the standard errors, as rows over all terms."""
    biases = allowances_for_bias(study, taus).reshape(2, -1)
    return np.where(np.abs(biases) > _NOTABLE_BIAS * np.sqrt(np.diag(cov)), biases, 0.0)


def _check_rows(study: Study) -> None:
    if study.size < study.rank + 2:
        raise ValueError(
            f"too few rows for inference: {text.counted(study.rank, 'free coefficient')} need at "
            f"least {study.rank + 2} rows of positive weight, but there are {study.size}"
        )


def _doubts(
    taus: list[float], levels: list[Uncertainty], names: list[str], is_blank: NDArray[np.bool_]
) -> list[str]:
    """Marks the terms that get no standard error. A note that holds at all levels stands once."""
    levels_of: dict[str, list[str]] = {}
    for tau, found, blank in zip(taus, levels, is_blank, strict=True):
        notes = [f"the standard errors are unreliable: {doubt}" for doubt in found.doubts]
        for reason, terms in found.unknown.items():
            if fresh := [names[term] for term in terms if not blank[term]]:
                notes.append(f"no standard error for {text.listing('term', fresh)}: {reason}")
            blank[terms] = True
        for note in notes:
            levels_of.setdefault(note, []).append(f"{tau:g}")
    return [
        note if len(where) == len(taus) else f"at tau = {', '.join(where)}, {note}"
        for note, where in levels_of.items()
    ]


def _with_fits(
    findings: Findings,
    problem: Problem,
    taus: list[float],
    solutions: Sequence[Solution],
    absorption: Absorption | None,
) -> tuple[list[Fit], Findings]:
    """Adds the fits over the user's own columns, the residuals and any absorbed effects."""
    residuals: Floats = np.empty((problem.design.rows, len(taus)), order="F")
    residuals[:] = problem.arrays.y[:, None]
    effects = None
    if absorption:
        effects, intercepts = absorption.effects(solutions)
        solutions = list(map(absorption.reported, solutions, intercepts))
        problem = problem._replace(model=problem.model._replace(has_intercept=True))
        residuals -= summed(effects, level_positions(effects, absorption.labels, len(residuals)))
    for column, solution in zip(residuals.T, solutions, strict=True):
        column -= product(problem.design.matrix, solution.coef) + solution.intercept
        column[solution.interpolated] = 0.0
    models = map(problem.model.with_tau, taus)
    fits = [Fit(m, 0.0, (0.0, 0.0), s, s) for m, s in zip(models, solutions, strict=True)]
    return fits, findings._replace(residuals=residuals, effects=effects)
