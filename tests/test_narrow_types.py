"""X of float32 or small integers is read where it lies, with the answers of its float64 copy."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from quantilepath._input import arrays

TYPES = ["f4", "i4", "i2", "u2", "i1", "u1", "?"]
LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "frame": pd.DataFrame,
}


@pytest.fixture(autouse=True)
def _keep_small_arrays_too(monkeypatch):
    monkeypatch.setattr(arrays, "_LEAST_NARROW_ENTRIES", 0)


def data(rows, columns, dtype, density=1.0):
    """The second column is far from zero, the third constant, and the fourth spans its type."""
    rng = np.random.default_rng(rows)
    X = rng.binomial(2, 0.3, (rows, columns)) + (dtype == "f4") * rng.random((rows, columns))
    X *= rng.random(X.shape) < density
    y = X[:, 0] - X[:, -1] + rng.standard_t(3, rows)
    X[:, 1] += 100
    X[:, 2] = 7
    if np.dtype(dtype).kind in "iu":
        X[:, 3] = rng.choice([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], rows)
    return X.astype(dtype), y


def assert_same_fit(found, expected):
    assert_array_equal(found.coef, expected.coef)
    assert (found.intercept, found.objective) == (expected.intercept, expected.objective)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "shape", [(900, 6, 1), (700, 70, 1), (25, 1300, 1), (150, 90, 0.04)], ids=str
)
def test_fits_and_paths_equal_those_of_the_copy(shape, dtype, layout):
    X, y = data(*shape[:2], dtype, shape[2])
    narrow, wide = layout(X), X.astype(float)
    assert arrays.as_design(narrow, keeps_type=True).dtype == dtype
    for options in {}, {"fit_intercept": False, "sample_weight": np.arange(len(y)) % 3}:
        assert_same_fit(qp.fit(narrow, y, lam=1.0, **options), qp.fit(wide, y, lam=1.0, **options))
    path, expected = (qp.fit_path(design, y, 0.3, max_df=15) for design in (narrow, wide))
    assert_array_equal(path.lambdas, expected.lambdas)
    assert_same_fit(path.select(max_df=15), expected.select(max_df=15))
    assert_allclose(path[-1].predict(narrow), expected[-1].predict(wide), atol=1e-9)


@pytest.mark.parametrize("dtype", ["f4", "i1", "?"])
@pytest.mark.parametrize("penalty", [None, qp.Lasso(standardize=True), qp.Fused()], ids=repr)
@pytest.mark.filterwarnings("ignore:aliased")
def test_other_calls(dtype, penalty):
    X, y = data(301, 9, dtype)
    windows = np.abs(np.arange(301)[:, None] - [100, 101, 200]) < 60
    calls = [
        lambda X: qp.cross_validate(X, y, penalty=penalty).mean_loss,
        lambda X: qp.pivotal_lambda(X, penalty=penalty, sample_weight=windows[:, 0]),
        lambda X: qp.fit_many(X, np.c_[y, -y], lam=2.0, penalty=penalty).objective,
        lambda X: qp.fit_many(X, y, lam=2.0, penalty=penalty, sample_weight=windows).objective,
    ]
    for call in calls:
        assert_allclose(call(X), call(X.astype(float)), 1e-11)


def test_many_tied_rows():
    X, y = data(21_000, 5, "i1")
    y = np.round(y)
    assert_same_fit(qp.fit(X, y, lam=1.0), qp.fit(X.astype(float), y, lam=1.0))


@pytest.mark.parametrize("order", "CF")
def test_a_path_outlives_its_mapped_file(order, tmp_path):
    X, y = data(40, 60, "i1")
    mapped = np.memmap(tmp_path / "X", X.dtype, "w+", shape=X.shape, order=order)
    mapped[:] = X
    path, expected = qp.fit_path(mapped, y), qp.fit_path(X.astype(float), y)
    mapped[:] = 0
    stored = pickle.dumps(path)
    assert len(stored) < len(pickle.dumps(expected)) - 6 * X.size
    for found in path, pickle.loads(stored):
        assert_array_equal(found.coef, expected.coef)
        assert_array_equal(found[9].kkt().observation, expected[9].kkt().observation)


def test_bad_entries_are_named():
    X, y = data(30, 5, "f4")
    X[7, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 4"):
        qp.fit(X, y)
    with pytest.raises(ValueError, match="masked"):
        qp.fit(np.ma.masked_invalid(X), y)


@pytest.mark.filterwarnings("ignore:aliased")  # the constant column has no penalty
def test_a_large_array_by_columns_is_not_converted():
    """It is too large to be put in row order, too. The core's memory is in benchmarks/narrow.py."""
    X = np.tile(data(1000, 700, "i1")[0].T, (100, 1)).T
    y, penalty = data(1000, 700, "i1")[1], qp.Lasso(standardize=True)
    tracemalloc.start()
    fit = qp.fit(X, y, lam=70.0, penalty=penalty)
    fit.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size / 2
    assert fit.df > 1
    assert_allclose(fit.objective, qp.fit(X[:, :700] * 1.0, y, lam=70.0, penalty=penalty).objective)
