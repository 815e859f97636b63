"""An extension module that links the installed library gets what Python gets."""

import os
from pathlib import Path

import downstream
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import quantilepath as qp


@pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")
@pytest.mark.parametrize("tau", [0.1, 0.5, 0.8])
@pytest.mark.parametrize("columns", [8, 90])
def test_same_choice_to_the_last_bit(tau, columns):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(80, columns)), rng.integers(0, 4, 80)
    y = 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=80)
    coef, df = downstream.select(X, y, weights, tau)
    fit = qp.fit_path(X, y, tau, sample_weight=weights).select("sic")
    assert_array_equal(coef, fit.coef)
    assert df == fit.df


def test_same_instruction_set():
    assert downstream.instruction_set() == qp.instruction_set


def test_errors_cross_the_libraries():
    with pytest.raises(ValueError, match="tau"):
        downstream.select([[1.0]], [1.0], [1.0], 2.0)


def test_headers_are_where_python_says():
    assert {"quantilepath.h", "quantilepath.hpp"} <= set(
        os.listdir(Path(qp.get_include(), "quantilepath"))
    )
