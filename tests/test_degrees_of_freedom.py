import numpy as np
import pytest

import quantilepath as qp
from cases import mixed_case
from checks import close, some_segments
from oracle import rank_df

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


def test_tied_responses_do_not_inflate_df():
    fit = qp.fit(np.arange(20.0)[:, None], np.ones(20), lam=1.0)
    assert (len(fit.interpolated), fit.df) == (20, 1)
