import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp


def integer_data(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(-3, 4, (20, 4)), rng.integers(-5, 6, 20)


@pytest.mark.parametrize("seed", range(20))
def test_a_rounded_breakpoint_gives_the_least_penalty_as_fit_does(seed):
    X, y = integer_data(seed)
    path = qp.fit_path(X, y)
    for k, breakpoint in enumerate(path.lambdas[:-1]):
        lams = [round(breakpoint, 12), np.nextafter(breakpoint, 0), breakpoint * (1 - 5e-11)]
        assert_array_equal(path.coef_at(lams), path.coef[[k, k, k]])
        assert_allclose(path.predict(X, lams).T, [path[k].predict(X)] * 3, atol=1e-12)
        assert all(path.at(lam).lam_range == path[k].lam_range for lam in lams)
        assert_allclose(qp.fit(X, y, lam=lams[0]).penalty, path.penalty[k], atol=1e-9)
        assert path.at(lams[0]).kkt().gap < 1e-9
        assert path.at(breakpoint * (1 - 2e-10)).lam_range == path[k + 1].lam_range


def test_a_very_short_segment_keeps_its_own_lambdas():
    X, y = integer_data(0)
    end = qp.fit_path(X, y).lambdas[1] * (1 - 1.5e-10)
    path = qp.fit_path(X, y, lambda_min=end)
    assert len(path) == 3
    for fit, low in zip(path, path.lambdas, strict=True):
        assert path.at(low).lam_range == path.at(fit.lam).lam_range == fit.lam_range
