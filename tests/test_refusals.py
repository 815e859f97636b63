import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, sparse

import quantilepath as qp
from cases import regression

X, y = regression(6, 2)
FRAME = pd.DataFrame(X, columns=["a", "b"])
TEXT = list("uvuvuv")
DATES = [datetime.date(2020, 1, day) for day in range(1, 7)]


def spoiled(array, value):
    array = np.array(array, dtype=np.result_type(array, value))
    array.flat[3] = value
    return array


def with_polars_column(values, dtype=None):
    return pl.DataFrame({"a": X[:, 0], "c": pl.Series(values, dtype=dtype)})


BAD_VALUES = [
    *(
        ({name: spoiled(array, value)}, rf"(?i)\b{name}\b.*(nan|inf|finite)")
        for name, array in {"X": X, "y": y, "sample_weight": np.ones(6), "penalty": X}.items()
        for value in (np.nan, np.inf, -np.inf)
    ),
    ({"X": sparse.csr_array(spoiled(X, np.nan))}, "X.*NaN"),
    ({"penalty": sparse.csr_array(spoiled(X, np.nan))}, r"penalty contains NaN.*\[1, 1\]"),
    ({"X": spoiled(X, np.inf), "penalty": qp.Lasso(standardize=True)}, "(?i)X.*inf"),
    ({"X": FRAME.assign(c=pd.array([1, 2, None, 4, 5, 6], dtype="Int64"))}, "X.*NaN"),
    ({"X": with_polars_column([1, 2, None, 4, 5, 6])}, "X.*NaN"),
    ({"y": [1, 2, None, 4, 5, 6]}, "y.*NaN"),
    ({"X": np.ma.masked_less(X, 0)}, "X has masked"),
    ({"y": np.ma.masked_equal(y, y[0])}, "y has masked"),
    ({"X": FRAME, "y": pd.Series(y)[::-1]}, "index of y differs from the index of X"),
    ({"y": pd.Series(y), "sample_weight": pd.Series(1.0, range(1, 7))}, "index of sample_weight"),
    ({"y": y[:5]}, "y has 5 entries, but X has 6 rows"),
    ({"y": X}, "y must be one-dimensional"),
    ({"X": y}, "X must be two-dimensional"),
    ({"X": [[1, 2], [3]]}, "X is not a rectangular"),
    ({"X": X[:0], "y": y[:0]}, "no rows"),
    ({"X": None}, "needs a penalty"),
    *(({"tau": tau}, "tau must lie") for tau in (0, 1, -0.5, 50, np.nan)),
    ({"sample_weight": np.ones(5)}, "sample_weight has 5 entries"),
    ({"sample_weight": spoiled(np.ones(6), -1)}, "sample_weight.*negative"),
    ({"sample_weight": np.zeros(6)}, "sample_weight.*(zero|positive)"),
    ({"sample_weight": np.zeros(6), "penalty": qp.Lasso(standardize=True)}, "sample_weight"),
    ({"penalty": np.eye(3)}, "penalty has 3 columns, but X has 2"),
    ({"penalty": [1.0, 2.0]}, r"penalty must be two-dimensional.*Lasso\(weights\)"),
    ({"penalty": qp.Lasso([1, 2, 3])}, "penalty Lasso.*weights has 3 entries"),
    ({"penalty": qp.Trend(x=[1, 2, 3])}, "penalty Trend.*x has 3 entries"),
    ({"penalty": qp.Graph([(0, 2)])}, "edges holds 2"),
    ({"penalty": qp.Lasso(on=[True])}, "the mask on has 1 entries"),
    ({"penalty": qp.Lasso(on=[2])}, "on holds 2"),
    ({"penalty": qp.Lasso(on=[1, -1])}, "same column"),
    ({"penalty": qp.Lasso(on=["a"])}, "X is not a data frame"),
    ({"X": FRAME, "penalty": qp.Lasso(on=["z"])}, "no columns named 'z'"),
    ({"constraints": qp.Inequality(np.eye(3), 0)}, r"constraints\[0\].*C has 3 columns"),
    ({"constraints": [qp.Convex(), qp.Bounds([0] * 3)]}, r"constraints\[1\].*lower has 3"),
    ({"constraints": optimize.LinearConstraint(np.eye(2), np.nan)}, "lb contains NaN"),
]
BAD_TYPES = [
    ({"X": X + 0j}, "X holds complex"),
    ({"X": sparse.csr_array(X + 1j)}, "X holds complex"),
    ({"X": FRAME.assign(c=1j)}, "X column 'c' holds complex"),
    ({"y": spoiled(y, 1j).astype(object)}, "y holds complex"),
    ({"X": X.astype(str)}, "X is categorical or text"),
    ({"X": FRAME.assign(c=TEXT)}, "X column 'c' is categorical or text.*get_dummies"),
    ({"X": FRAME.assign(c=pd.Series(list("123456"), dtype=object))}, "column 'c' is categorical"),
    ({"X": FRAME.assign(c=pd.Categorical(range(6)))}, "X column 'c' is categorical"),
    ({"X": FRAME.assign(c=pd.to_datetime(DATES))}, "X column 'c' holds dates.*convert"),
    ({"X": FRAME.assign(c=DATES)}, "X column 'c' holds dates"),
    ({"X": with_polars_column(TEXT)}, "X column 'c' is categorical or text"),
    ({"X": with_polars_column(TEXT, pl.Categorical)}, "X column 'c' is categorical"),
    ({"X": with_polars_column(DATES)}, "X column 'c' holds dates"),
    ({"y": pd.Categorical(range(6))}, "y is categorical"),
    ({"y": sparse.csr_array(y[:, None])}, "y must be a dense vector"),
    ({"y": None}, "y must hold numbers"),
    ({"X": {"a": y}}, "X must hold only real numbers"),
    *(({"tau": tau}, "tau must be one real number") for tau in ("0.5", [0.1, 0.9], None)),
    ({"fit_intercept": "no"}, "fit_intercept must be True or False"),
    *(({"penalty": bad}, "penalty must be") for bad in ("lasso", qp.Lasso, qp.NonNegative())),
    *(({"constraints": bad}, "constraints must hold") for bad in (qp.Lasso(), (X, y), X)),
]


@pytest.mark.parametrize("call", [qp.fit, qp.fit_path])
@pytest.mark.parametrize(
    ("error", "changes", "message"),
    [(ValueError, *bad) for bad in BAD_VALUES] + [(TypeError, *bad) for bad in BAD_TYPES],
)
def test_bad_problems(call, error, changes, message):
    with pytest.raises(error, match=message):
        call(**{"X": X, "y": y} | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qp.fit(X, y, lam=-1), "lam must not be negative"),
        (lambda: qp.fit(X, y, lam=np.nan), "lam must not be negative or NaN"),
        (lambda: qp.fit(X, y, warm_start=np.zeros(2)), "warm_start must be a Fit"),
        (lambda: qp.fit(X, y, warm_start=qp.fit(X[:, :1], y)), "warm_start has 1"),
        (lambda: qp.fit_path(X, y, lambda_min=-1), "lambda_min must not be negative"),
        (lambda: qp.fit_path(X, y, lambda_min=np.inf), "lambda_min must be finite"),
        (lambda: qp.fit_path(X, y, lambda_min=2, lambda_max=1), "at most lambda_max"),
        (lambda: qp.fit_path(X, y, lambda_min_ratio=2), "lambda_min_ratio"),
        (lambda: qp.fit_path(X, y, max_df=-1), "max_df"),
        (lambda: qp.fit(X, y).predict(X[:, :1]), "X has 1 columns, but the model has 2"),
        (lambda: qp.fit(X, y).predict(spoiled(X, np.nan)), "X contains NaN"),
        (lambda: qp.fit(X, y).predict(None), "X must hold numbers"),
        (lambda: qp.Lasso([1, -1]), "weights must not be negative"),
        (lambda: qp.Lasso([1, np.nan]), "weights contains NaN"),
        (lambda: qp.Lasso(on=[0, "a"]), "either column positions or column names"),
        (lambda: qp.Fused(on={0, 1}), "on must be ordered"),
        (lambda: qp.Fused(-1), "sparsity must not be negative"),
        (lambda: qp.Fused(np.inf), "sparsity contains NaN or infinity"),
        (lambda: qp.Trend(1.5), "order must be a whole number"),
        (lambda: qp.Trend(x=[0, 1, 1]), r"x must rise strictly, but x\[2\]"),
        (lambda: qp.Graph([0, 1, 2]), r"edges must be a dense \(m, 2\) array"),
        (lambda: qp.Graph([(0, -1)]), "edges must hold column positions"),
        (lambda: qp.Graph([(0, 1)], [1, 2]), "weights has 2 entries, but there are 1 edges"),
        (lambda: qp.Inequality(np.eye(2), [1, 2, 3]), "d has 3 entries"),
        (lambda: qp.Inequality(spoiled(X, np.nan), 0), "C contains NaN"),
        (lambda: qp.Equality(np.eye(2), np.inf), "f contains NaN or infinity"),
        (lambda: qp.Bounds(np.inf), "lower contains inf"),
        (lambda: qp.SumTo(np.nan), "total contains NaN"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
