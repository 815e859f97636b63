"""What must not change when a problem is restated."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import quantilepath as qp
from cases import mixed_case
from checks import close
from oracle import Case, optimum

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")
quick = settings(max_examples=120, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)


@st.composite
def integer_cases(draw):
    n, p = draw(st.integers(1, 12)), draw(st.integers(1, 5))

    def small(*shape):
        return draw(arrays(np.int64, shape, elements=st.integers(-3, 3))).astype(float)

    C = small(draw(st.integers(0, 3)), p)
    tau, D = draw(st.sampled_from([0.1, 0.5, 0.75])), small(draw(st.integers(0, 6)), p)
    return Case(small(n, p), small(n), tau, D, C, C @ small(p), intercept=draw(st.booleans()))


cases = integer_cases() | seeds.map(mixed_case)


def assert_same_curve(case, other, unit=1.0):
    """The optimal value as a function of lambda is unique, even where the coefficients are not."""
    path, other_path = qp.fit_path(**case.arguments()), qp.fit_path(**other.arguments())
    assert other_path.lambdas == close(path.lambdas)
    assert other_path.loss / unit == close(path.loss)
    assert other_path.penalty / unit == close(path.penalty)


@quick
@given(cases, st.floats(0, 20))
def test_highs_agrees(case, lam):
    expected = close(optimum(case, lam))
    assert case.objective(qp.fit(**case.arguments(), lam=lam), lam) == expected
    assert case.objective(qp.fit_path(**case.arguments()).at(lam), lam) == expected


@quick
@given(cases, st.integers(-12, 12))
def test_units_of_y(case, exponent):
    unit = 10.0**exponent
    assert_same_curve(case, replace(case, y=case.y * unit, d=case.d * unit, f=case.f * unit), unit)


@quick
@given(cases, seeds)
def test_units_of_the_columns(case, seed):
    units = 10.0 ** np.random.default_rng(seed).integers(-9, 10, case.X.shape[1])
    assert_same_curve(case, replace(case, **{name: getattr(case, name) * units for name in "XDCE"}))


@quick
@given(cases, seeds)
def test_row_order(case, seed):
    rows = np.random.default_rng(seed).permutation(len(case.y))
    other = replace(case, X=case.X[rows], y=case.y[rows], weights=case.weights[rows])
    assert_same_curve(case, other)


@quick
@given(cases)
def test_reflecting_y_reflects_tau(case):
    assert_same_curve(case, replace(case, y=-case.y, tau=1 - case.tau, C=-case.C, E=-case.E))


@quick
@given(cases, seeds)
def test_integer_weights_repeat_rows(case, seed):
    counts = np.r_[1, np.random.default_rng(seed).integers(0, 4, len(case.y) - 1)]
    repeated = replace(case, X=case.X.repeat(counts, axis=0), y=case.y.repeat(counts), weights=None)
    assert_same_curve(replace(case, weights=counts.astype(float)), repeated)
