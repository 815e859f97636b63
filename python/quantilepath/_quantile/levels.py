"""The one way to fit a checked problem at several levels."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Csr, Floats
from .._input.arrays import as_levels
from .._input.per_row import PerRow
from .._input.problem import Problem
from .._memory import check_fits_in_memory
from .separate import LevelDetails, LevelFits, LevelStart, fit_apart


def as_distinct_levels(values: Any, name: str) -> Floats:
    if isinstance(values, PerRow):
        raise TypeError(
            f"{name} must be one level or several, each for all rows; PerRow is for fit, fit_path "
            "and cross_validate"
        )
    taus = as_levels(values, name)
    if not 0 < len(np.unique(taus)) == len(taus):
        raise ValueError(f"{name} must hold one or more distinct levels, but is {taus.tolist()}")
    return taus


def fit_levels(
    problem: Problem,
    taus: Floats,
    lams: Floats,
    *,
    noncrossing: bool = True,
    at: Floats | Csr | None = None,
    start: LevelStart | None = None,
    detailed: bool = False,
    progress: bool = False,
) -> LevelFits:
    """The exact optimum at distinct levels in any order, with no warnings.

    With ``noncrossing`` the quantiles are in order at the rows of ``at``, or else at those of X.
    ``lams`` has a number for each level, or a row with one for each row of D. ``detailed`` asks
    for ``details``, and does not go with ``at``.
    """
    check_fits_in_memory(
        len(taus) * (24 * problem.model.columns + 100),
        f"a fit at {len(taus):,} levels",
        "ask for fewer, or for all levels with fit_process",
    )
    rising = np.argsort(taus)
    taus, lams = taus[rising], lams[rising]
    start = start and LevelStart(start.intercept[rising], start.coef[rising])
    fits = fit_apart(problem, taus, lams, start, detailed, progress)
    if noncrossing and len(taus) > 1:
        from .noncrossing import uncross  # it loads SciPy

        fits = uncross(problem, taus, lams, fits, at, progress)
    given = np.argsort(rising)
    return fits._replace(
        details=fits.details and LevelDetails(*(part[given] for part in fits.details)),
        intercept=fits.intercept[given],
        coef=fits.coef[given],
        loss=fits.loss[given],
        penalty=fits.penalty[given],
    )
