import contextlib
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from cases import regression
from checks import close
from quantilepath._memory import Limit

X, y = regression(41, 4)
FRAME = pd.DataFrame(X, columns=["age", "bmi", "dose", "sex"])


@pytest.fixture
def path():
    return qp.fit_path(FRAME, y, 0.3, constraints=qp.Bounds(upper=1.0))


def test_segments_are_fits(path):
    edges = [np.inf, *path.lambdas]
    for k, fit in enumerate(path):
        assert fit.lam_range == (edges[k + 1], edges[k])
        assert edges[k + 1] < fit.lam < edges[k]
        assert_array_equal(fit.coef, path.coef[k])
        assert_array_equal(path.at(fit.lam).coef, fit.coef)
        for name in ("intercept", "loss", "penalty", "df"):
            assert getattr(fit, name) == getattr(path, name)[k]
        assert (fit.tau, fit.objective) == (0.3, fit.loss + fit.lam * fit.penalty)
    assert k == len(path) - 1 > 5


def test_indexing(path):
    assert path[-1].lam == path[np.int64(len(path) - 1)].lam
    for outside in (len(path), -len(path) - 1):
        with pytest.raises(IndexError):
            path[outside]
    with pytest.raises(TypeError):
        path[0.5]


def test_infinite_lambda(path):
    top = path.at(np.inf)
    assert (top.lam, top.objective) == (np.inf, path.loss[0])
    assert top.kkt().gap < 1e-9


def test_coef_at_and_predict_take_any_order(path):
    segments = [3, 0, len(path) - 1, 3]
    lams = path.lambdas[segments]
    assert_array_equal(path.coef_at(lams), path.coef[segments])
    assert_allclose(path.predict(X, lams), path.intercept[segments] + X @ path.coef[segments].T)
    assert path.coef_at(1.0).shape == (1, 4)
    assert path.predict(X, []).shape == (41, 0)


def test_coef_sparse_in_chunks(path, monkeypatch):
    monkeypatch.setattr("quantilepath._results.path._ENTRIES_PER_CHUNK", 10)
    assert path.coef_sparse.nnz == np.count_nonzero(path.coef)
    assert_array_equal(path.coef_sparse.toarray(), path.coef)


def test_requests_beyond_memory_say_what_to_ask_for():
    wide = qp.fit_path(*regression(3, 100_000), max_df=1)
    lams = np.broadcast_to(np.inf, 5_000_000)
    with pytest.raises(MemoryError, match=r"5,000,000 x 100,000.*coef_sparse"):
        wide.coef_at(lams)
    narrow = qp.fit_path(*regression(5, 1))
    with pytest.raises(MemoryError, match="fewer rows"):
        narrow.predict(np.broadcast_to(1.0, (10**6, 1)), lams)


def test_select_needs_no_room_for_all_coefficients(path, monkeypatch):
    monkeypatch.setattr("quantilepath._memory.tightest_limit", lambda: Limit("memory", 100, 0))
    monkeypatch.setattr("quantilepath._memory.SMALL_SIZE", 0)
    assert path.select().df > 1
    for name in ("coef", "coef_sparse"):
        with pytest.raises(MemoryError, match="select"):
            getattr(path, name)


def test_results_cannot_be_changed_by_accident(path):
    fit, direct = path[-1], qp.fit(X, y)
    arrays = [path.lambdas, path.df, path.loss, path.sic, path.coef, path.coef_sparse.data]
    for array in [*arrays, fit.coef, fit.interpolated, direct.coef, direct.kkt().observation]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7
    path.coef_at([0.0])[:] = 7
    with contextlib.suppress(ValueError):
        path.coef_sparse.resize(1, 1)
    assert_array_equal(path.coef_at([0.0])[0], fit.coef)
    assert_array_equal(path.coef_sparse.toarray(), path.coef)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_predict_matches_columns_by_name(path, form):
    fit = path[-1]
    assert fit.feature_names == path.feature_names == ("age", "bmi", "dose", "sex")
    columns = {name: FRAME[name].to_numpy() for name in reversed(FRAME.columns)}
    assert_allclose(fit.predict(form(columns | {"note": ["text"] * 41})), fit.predict(X))
    del columns["bmi"]
    with pytest.raises(ValueError, match="no columns named 'bmi'"):
        path.predict(form(columns), [1.0])


def test_frames(path):
    table = path.to_frame(coef=True)
    assert_array_equal(table["lambda"], path.lambdas)
    assert_array_equal(table["gacv"], path.gacv)
    assert_array_equal(table[FRAME.columns], path.coef)
    terms = path[-1].to_frame()["coef"]
    assert terms.index.tolist() == ["(intercept)", *FRAME.columns]
    assert terms.tolist() == [path.intercept[-1], *path.coef[-1]]
    assert qp.fit(X, y, fit_intercept=False).to_frame().index.tolist() == ["x0", "x1", "x2", "x3"]


def test_summaries_and_reprs(path):
    fit = path[-1]
    lines = fit.summary().splitlines()
    assert float(next(line for line in lines if line.startswith("bmi")).split()[1]) == close(
        fit.coef[1], 1e-5
    )
    assert lines[-1] == "constraints[0] Bounds(upper=1.0) binds at coefficient age"
    assert f"{len(path)} segments" in path.summary()
    for result in (path, fit, fit.kkt()):
        assert repr(result).startswith(type(result).__name__ + "(")
        assert len(repr(result)) < 80


def test_summaries_of_large_results_stay_short():
    path = qp.fit_path(*regression(60, 200))
    assert len(path.summary().splitlines()) < 20
    assert len(path[-1].summary().splitlines()) < 40
    assert "170 smaller or zero coefficients" in path[-1].summary()


@pytest.mark.parametrize(
    "solve", [qp.fit, qp.fit_path, qp.least_squares.fit_path, qp.least_squares.sqrt_lasso]
)
def test_statistics_tell_what_ran_and_outlive_a_pickle(solve):
    result = solve(*regression(40, 5))
    statistics = result.statistics
    assert (statistics["precisions"], statistics["recoveries"]) == (("double",), ())
    assert statistics["pivots"] > 0
    result.statistics.clear()
    assert pickle.loads(pickle.dumps(result)).statistics == statistics != {}


def test_a_fit_of_a_path_has_the_statistics_of_the_path():
    path = qp.fit_path(None, regression(40)[1], penalty=qp.Trend())
    assert path.statistics["basis"] == "spline"
    assert path.statistics["pivots"] >= len(path) - 1
    assert path[3].statistics == path.statistics
