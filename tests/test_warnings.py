"""A warning points at the caller's line, and advises only arguments that the call has."""

import inspect
import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import quantilepath as qp
from cases import regression
from quantilepath.sklearn import QuantileRegressor, QuantileRegressorCV, QuantileRegressorIC

X, y = regression(20, 30)
TWINS, FREE = X[:, [0, 0, 1]], qp.Lasso(on=[2])
PATH = qp.fit_path(X, X[:, :6] @ 2.0 ** np.arange(6), 0.15)


def roughest(path):
    return -path.df


CALLS = {
    "select": (PATH.select, lambda call: call(roughest)),
    "plot": (PATH.plot, lambda call: call(Figure().subplots(), chosen="aic")),
    "plot_criteria": (PATH.plot_criteria, lambda call: call(Figure().subplots(), criteria="aic")),
    "fit_trend": (qp.fit_trend, lambda call: call(None, y, criterion=roughest)),
    "IC": (QuantileRegressorIC, lambda call: call(criterion=roughest).fit(X, y)),
    "estimator": (QuantileRegressor, lambda call: call(penalty=FREE).fit(TWINS, y)),
    "CV": (QuantileRegressorCV, lambda call: call(penalty=FREE).fit(TWINS, y)),
    "CV of SCAD": (QuantileRegressorCV, lambda call: call(kind="scad", penalty=FREE).fit(TWINS, y)),
    "fit_nonconvex": (qp.fit_nonconvex, lambda call: call(X, y, lam=1.0, max_iter=1)),
    "constant penalty": (
        QuantileRegressorIC,
        lambda call: call(constraints=[qp.NonNegative(), qp.SumTo(1)]).fit(np.abs(TWINS), y),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_warning_suits_the_call(name):
    function, use = CALLS[name]
    with pytest.warns(qp.QuantilePathWarning) as caught:
        use(function)
    for warning in caught:
        assert warning.filename == __file__
        advised = set(re.findall(r"[a-z]+_[a-z_]+", str(warning.message)))
        assert advised <= set(inspect.signature(function).parameters)
