import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from cases import mixed_case, regression
from checks import assert_kkt, assert_optimal, close
from oracle import optimum


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(40))
def test_segments_are_optimal_to_their_edges(seed):
    case, lam = mixed_case(seed), [0.0, 0.7][seed % 2]
    arguments = case.arguments()
    del arguments["tau"]
    process = qp.fit_process(lam=lam, **arguments)
    assert (process.taus[0], process.taus[-1]) == (0, 1)
    assert np.all(np.diff(process.taus) > 0)
    for segment in {0, len(process) // 2, len(process) - 1}:
        low, high = process.taus[segment : segment + 2]
        fit = process.at((low + high) / 2)
        assert_allclose(process.coef[segment], fit.coef, atol=1e-9)
        assert process.intercept[segment] == close(fit.intercept)
        assert_optimal(dataclasses.replace(case, tau=fit.tau), fit)
        assert_kkt(dataclasses.replace(case, tau=fit.tau), fit)
        for edge in (dataclasses.replace(case, tau=tau) for tau in (low, high)):
            assert edge.objective(fit, lam) == close(optimum(edge, lam))


def test_without_columns_it_is_the_empirical_quantile_function():
    process = qp.fit_process(np.empty((4, 0)), [3.0, 1.0, 4.0, 2.0])
    assert_allclose(process.taus, [0, 0.25, 0.5, 0.75, 1])
    assert_allclose(process.intercept, [1, 2, 3, 4])


def test_views_agree():
    X, y = regression()
    process, taus = qp.fit_process(X, y), [0.8, 0.33]
    fits = [qp.fit(X, y, tau) for tau in taus]
    assert_allclose(process.coef_at(taus), [fit.coef for fit in fits])
    assert_allclose(process.predict(X, taus).T, [fit.predict(X) for fit in fits])
    assert_array_equal(process.to_frame().loc[0.33].iloc[1:], process.coef_at(0.33)[0])
    assert f"{process.at(0.9).intercept:.6g}" in process.summary()


def test_refusals():
    X, y = regression()
    with pytest.raises(ValueError, match="tau must lie strictly"):
        qp.fit_process(X, y).at(1.0)
    with pytest.raises(ValueError, match="lam must be finite"):
        qp.fit_process(X, y, np.inf)
    with pytest.raises(qp.InfeasibleError):
        qp.fit_process(X, y, constraints=[qp.NonNegative(), qp.SumTo(-1)])
