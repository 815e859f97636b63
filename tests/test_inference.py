from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import quantilepath as qp
from cases import regression
from checks import close
from oracle import Case, optimum

DATA = Path(__file__).parent / "data"
RECORDED = pd.read_csv(DATA / "quantreg.csv").groupby(["data", "tau"])
RECORDED_RANK = pd.read_csv(DATA / "quantreg_rank.csv").groupby(["data", "tau"])
SANDWICHES = ["iid", "nid", "ker"]
METHODS = [*SANDWICHES, "bootstrap", "rank", "auto"]
X, y = regression(201, 3)


def run(X, y, method, **options):
    return qp.inference(X, y, 0.37, method=method, n_resamples=60, **options)


def recorded_inference(data, tau, method):
    is_engel = data in ("engel", "distinct")
    frame = pd.read_csv(DATA / ("engel.csv" if is_engel else "simulated.csv"))
    frame = frame.drop_duplicates() if data == "distinct" else frame
    weights = frame.pop("weight") if "weight" in frame else None
    response = frame.pop(frame.columns[-1])
    weights = weights if data == "weighted" else None
    return qp.inference(frame, response, tau, method=method, sample_weight=weights)


@pytest.mark.parametrize(
    ("data", "tau", "method"),
    # quantreg's "iid" takes weights for precisions, and ours for survey weights.
    [
        (*key, m)
        for key in RECORDED.groups
        for m in SANDWICHES
        if (key[0], m) != ("weighted", "iid")
    ],
)
def test_agrees_with_quantreg(data, tau, method):
    result, expected = recorded_inference(data, tau, method), RECORDED.get_group((data, tau))
    assert_allclose(result.coef, expected.coef, rtol=1e-7)
    assert_allclose(result.std_error, expected[method], rtol=1e-5)


@pytest.mark.parametrize(("data", "tau"), list(RECORDED_RANK.groups))
def test_rank_intervals_agree_with_quantreg(data, tau):
    result = recorded_inference(data, tau, "rank")
    for level, expected in RECORDED_RANK.get_group((data, tau)).groupby("level"):
        assert_allclose(result.conf_int(level), expected[["lower", "upper"]], rtol=1e-6)


def test_table():
    result = qp.inference(pd.DataFrame(X, columns=list("abc")), y, method="nid")
    table = result.to_frame(0.9)
    assert list(table.index) == ["(intercept)", "a", "b", "c"]
    expected = stats.t.interval(0.9, 197, result.coef, result.std_error)
    assert_allclose(table[["lower", "upper"]].T, expected)
    assert_allclose(table.p_value, 2 * stats.t.sf(np.abs(result.coef / result.std_error), 197))
    assert f"{result.std_error[2]:.6g}" in result.summary()


@pytest.mark.parametrize("method", METHODS)
def test_units_and_forms_of_input_do_not_matter(method):
    expected, units = run(X, y, method).std_error, np.array([1e-6, 1, 1e7])
    assert_allclose(run(X * units, y * 1e-9, method).std_error * np.r_[1, units], expected * 1e-9)
    assert_allclose(run(sparse.csr_array(X), list(y), method).std_error, expected)
    padded = run(np.r_[X, X], np.r_[y, -y], method, sample_weight=3 * (np.arange(402) < 201))
    assert_allclose(padded.std_error, expected)


@pytest.mark.parametrize("method", METHODS)
def test_aliased_coefficients_are_nan(method):
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        result = run(np.column_stack([X, 2 * X[:, 0], np.ones(201)]), y, method)
    known = ~np.isnan(result.coef)
    assert known.sum() == 4
    assert_array_equal(np.isnan(result.cov), ~np.outer(known, known))
    reduced = np.column_stack([X, 2 * X[:, 0], np.ones(201)])[:, known[1:]]
    assert_allclose(result.cov[np.ix_(known, known)], run(reduced, y, method).cov, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_an_equality_is_a_smaller_model(method):
    result = run(X, y, method, constraints=qp.SumTo(1.0, on=[0, 1]), fit_intercept=False)
    smaller = np.column_stack([X[:, 0] - X[:, 1], X[:, 2]])
    expected = run(smaller, y - X[:, 1], method, fit_intercept=False)
    assert_allclose(result.std_error, expected.std_error[[0, 0, 1]])
    assert result.df_residual == 199


def test_each_draw_is_the_optimum_of_a_resample_of_clusters():
    cluster = np.arange(201) % 2
    cases = [Case(X, y, 0.37, weights=np.choose(cluster, w)) for w in ([2, 0], [1, 1], [0, 2])]
    fits = [qp.fit(**case.arguments()) for case in cases]
    assert [fit.loss for fit in fits] == close([optimum(case, 0) for case in cases])
    possible = np.array([np.r_[fit.intercept, fit.coef] for fit in fits])
    result = run(X, y, "bootstrap", cluster=cluster)
    matches = np.abs(result.draws[:, None] - possible).max(axis=2) < 1e-9
    assert matches.any(axis=1).all()
    assert matches.any(axis=0).all()
    assert_allclose(result.cov, np.cov(result.draws.T))


def test_a_resample_that_misses_a_level_leaves_out_what_it_cannot_identify():
    common = np.arange(201) >= 2  # without the two others, this column is the intercept's
    result = run(np.column_stack([X, common]), y, "bootstrap")
    missing = np.isnan(result.draws)
    assert_array_equal(missing.any(axis=0), [True, False, False, False, True])
    assert_array_equal(missing[:, 0], missing[:, 4])
    assert_allclose(result.std_error, np.nanstd(result.draws, axis=0, ddof=1))


def covered(method, tau, seed, clustered):
    rng = np.random.default_rng(seed)
    cluster = np.arange(600) // 10 if clustered else np.arange(600)
    x = rng.uniform(0, 2, 600)[cluster]
    noise = (rng.normal(size=600)[cluster] + rng.normal(size=600)) / np.sqrt(2)
    growth = 0.0 if method == "iid" else 0.5
    options = {"method": method, "n_resamples": 50, "cluster": cluster if clustered else None}
    lower, upper = qp.inference(
        x[:, None], x + (1 + growth * x) * noise, tau, **options
    ).conf_int()[1]
    return lower < 1 + growth * stats.norm.ppf(tau) < upper


@pytest.mark.parametrize(("tau", "clustered"), [(0.5, False), (0.05, False), (0.5, True)])
@pytest.mark.parametrize("method", [*SANDWICHES, "bootstrap"])
def test_intervals_cover(method, tau, clustered):
    assert 0.87 <= np.mean([covered(method, tau, seed, clustered) for seed in range(150)]) < 1


def test_doubts_warn():
    with pytest.warns(qp.QuantilePathWarning, match="about 2 rows lie beyond"):
        qp.inference(X, y, 0.01, method="ker")
    with pytest.warns(qp.QuantilePathWarning, match="fewer than two rows for each"):
        qp.inference(*regression(200, 40), method="nid")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X[:5], "y": y[:5]}, "too few rows for inference"),
        ({"X": X[:9], "y": y[:9], "method": "iid"}, "too few rows for method='iid'"),
        ({"y": np.abs(y) > 5, "method": "nid"}, "too many ties"),
        ({"y": np.abs(y) > 5, "method": "ker"}, "too many ties"),
        ({"X": None}, "needs a design"),
        ({"method": "wald"}, "method must be"),
        ({"n_resamples": 1}, "n_resamples must be at least 2"),
        ({"cluster": np.zeros(201)}, "two or more labels"),
        ({"cluster": pd.array(["a", "b", None] * 67, dtype="string")}, "missing labels"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        qp.inference(**{"X": X, "y": y} | options)


@pytest.mark.parametrize("cluster", [None, np.arange(201) // 3])
@pytest.mark.parametrize("method", [*SANDWICHES, "auto"])
def test_sparse_chunks_agree_with_dense(method, cluster, monkeypatch):
    design = X * (np.random.default_rng(0).random(X.shape) < 0.5) * [1e-6, 1, 1e7]
    expected = run(design, y, method, cluster=cluster).cov
    monkeypatch.setattr("quantilepath._statistics.chunks._ENTRIES", 40)
    assert_allclose(run(sparse.csr_array(design), y, method, cluster=cluster).cov, expected)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="at most 1,000 columns"):
        qp.inference(sparse.eye(2000, 1001, format="csr"), np.zeros(2000))
