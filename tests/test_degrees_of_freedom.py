import numpy as np
import pytest

import quantilepath as qp
from cases import difference_matrix, mixed_case
from checks import close, some_segments
from hard_cases import fixed_effects, grid_graph, monotone_trend, network, surface
from oracle import Case, rank_df

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")


def divergence(case, fit, step=1e-6):
    """The sum over rows of the derivative of a fitted value in its own response."""
    total = 0.0
    for row in np.flatnonzero(case.weights):
        y = case.y + step * (np.arange(len(case.y)) == row)
        moved = qp.fit(**case.arguments() | {"y": y}, lam=fit.lam)
        total += (moved.predict(case.X)[row] - fit.predict(case.X)[row]) / step
    return total


@pytest.mark.parametrize("seed", range(60))
def test_df_is_the_divergence_for_continuous_data(seed):
    case = mixed_case(seed, tied=False)
    # Generic weights make the fitted values unique, so that they have a derivative.
    case.weights = np.random.default_rng(seed).uniform(0.5, 2, len(case.y))
    path = qp.fit_path(**case.arguments())
    for segment in some_segments(path, 3):
        fit = path[segment]
        assert fit.df == len(fit.interpolated) == close(divergence(case, fit), 1e-4)


@pytest.mark.parametrize("seed", range(200))
def test_df_is_the_rank_under_ties(seed):
    case = mixed_case(seed, tied=True)
    path = qp.fit_path(**case.arguments())
    assert path.df.tolist() == [rank_df(case, fit) for fit in path]
    direct = qp.fit(**case.arguments(), lam=0.37)
    assert direct.df == rank_df(case, direct)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("kind", [grid_graph, monotone_trend])
def test_df_is_the_rank_on_graphs_and_constrained_trends(kind, seed):
    case = kind(np.random.default_rng(seed))
    path = qp.fit_path(**case.arguments())
    assert path.df.tolist() == [rank_df(case, fit) for fit in path]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", [network, surface, fixed_effects])
def test_df_is_the_rank_in_large_sparse_fits(kind, seed):
    case = kind(np.random.default_rng(seed))
    for lam in (0.3, 2.0):
        fit = qp.fit(**case.arguments(), lam=lam)
        assert fit.df == rank_df(case, fit)


@pytest.mark.parametrize("seed", range(5))
def test_df_where_zero_counts_repeat_a_bound(seed):
    y = np.random.default_rng(seed).poisson(np.linspace(0, 2, 30) ** 2).astype(float)
    case = Case(np.eye(30), y, 0.7, difference_matrix(30, 3), np.eye(30), np.zeros(30))
    case.intercept = False
    path = qp.fit_path(**case.arguments())
    clear = [fit for fit in path if not np.any((fit.coef > 0) & (fit.coef < 1e-6))]
    assert [fit.df for fit in clear] == [rank_df(case, fit) for fit in clear]


def test_tied_responses_do_not_inflate_df():
    fit = qp.fit(np.arange(20.0)[:, None], np.ones(20), lam=1.0)
    assert (len(fit.interpolated), fit.df) == (20, 1)
