"""Which kind of problem and which call a seed stands for."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

import quantilepath as qp
from hard_cases import BADLY_SCALED, DEGENERATE, LARGE

from . import calls, groups, objectives, oracles, relations, ridges, smooth, solver, squares
from .designs import DESIGNS
from .regressions import regression
from .trends import TRENDS

# So many consecutive seeds share a kind and a design, since a tool takes longer than a fit.
BLOCK = 25
HARD_CASES = DEGENERATE + BADLY_SCALED + LARGE
KINDS = {kind.__name__: kind for kind in DESIGNS + TRENDS + HARD_CASES}
GROUPS = {"designs": DESIGNS, "trends": TRENDS, "hard_cases": HARD_CASES}


class Call(NamedTuple):
    trial: Callable
    weight: float
    suits: Callable = lambda problem: True


def _is_regression(problem):
    return not problem.smooths


# The weights favour the cheap calls.
CALLS = {
    call.trial.__name__: call
    for call in [
        Call(calls.fit, 20),
        Call(calls.warm_start, 8),
        Call(calls.path, 14),
        Call(calls.process, 4),
        Call(calls.quantiles, 1.5, lambda problem: not problem.has_tied_y),
        Call(calls.trend, 20, lambda problem: problem.x is not None),
        Call(calls.cross_validate, 1.5),
        Call(calls.inference, 3, _is_regression),
        Call(calls.nonconvex, 2, lambda problem: problem.lam > 0),
        Call(calls.best_subset, 1, _is_regression),
        Call(calls.least_squares, 8),
        Call(calls.sqrt_lasso, 2),
        Call(squares.squares_fit, 4),
        Call(squares.squares_centre, 1, objectives.has_lasso),
        Call(squares.squares_series, 1),
        Call(smooth.logistic, 5),
        Call(smooth.squares_ridge, 2),
        Call(calls.estimator, 1),
        Call(calls.pickling, 2),
        Call(relations.idle_constraint, 10),
        Call(relations.free_column, 8),
        Call(relations.redundant_column, 10, _is_regression),
        Call(relations.contradiction, 1, lambda problem: problem.dense.shape[1] > 1),
        Call(objectives.row_levels, 5),
        Call(objectives.linear_term, 5),
        Call(objectives.unbounded, 1, _is_regression),
        Call(objectives.centre, 3, objectives.has_lasso),
        Call(ridges.ridge_fit, 5, ridges.is_small),
        Call(ridges.ridge_path, 5, ridges.is_small),
        Call(groups.group_fit, 4, _is_regression),
        Call(groups.group_path, 0.5, _is_regression),
        Call(oracles.highs, 4),
        Call(oracles.exact_arithmetic, 4, oracles.is_small_trend),
    ]
}


def rota(kinds):
    """The names of the kinds that successive blocks take. Cheap kinds come up more often."""
    turns = [(DESIGNS, 32), (TRENDS, 20), (DEGENERATE + BADLY_SCALED, 2), (LARGE, 1)]
    names = [kind.__name__ for group, count in turns for kind in group * count if kind in kinds]
    return np.random.default_rng(0).permutation(names).tolist()


@lru_cache(maxsize=1)
def _design(kind, block):
    return kind(np.random.default_rng([block, 1]))


def problem_of(kind, seed):
    rng = np.random.default_rng(seed)
    return kind(rng) if kind in TRENDS else regression(rng, _design(kind, seed // BLOCK))


def draw(kind, seed, call_names=tuple(CALLS)):
    """The name of the seed's call and a function that tries it, or None if no call suits.

    The problem and the call's own draws are the same whichever calls there are to choose from.
    """
    if kind in HARD_CASES:
        return "solver", lambda: solver.check(kind, seed, with_oracle=seed % 25 == 0)
    problem, rng = problem_of(kind, seed), np.random.default_rng([seed, 2])
    names = [name for name in call_names if CALLS[name].suits(problem)]
    if not names:
        return None
    ends = np.cumsum([CALLS[name].weight for name in names])
    name = names[ends.searchsorted(rng.random() * ends[-1])]

    def attempt():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", qp.QuantilePathWarning)
            CALLS[name].trial(problem, rng)

    return name, attempt
