"""Each fit of ``fit_many`` is the one that ``fit`` or ``select`` gives alone."""

import _thread
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog

import quantilepath as qp

N, P, M = 49, 5, 7  # with an odd N, the median is unique
rng = np.random.default_rng(0)
X = rng.standard_normal((N, P)) + np.r_[0, 0, 0, 0, 100.0]
Y = X[:, :2] @ rng.standard_normal((2, M)) + rng.standard_t(2, (N, M))
LAMS = np.r_[0, rng.uniform(0, 6, M - 2), np.inf]
WINDOWS = np.array([(np.arange(N) >= k) & (np.arange(N) < k + 25) for k in range(M)]).T
WEIGHTS = {
    "none": None,
    "vector": rng.integers(0, 3, N) * rng.random(N),
    "matrix": rng.exponential(size=(N, M)) * (rng.random((N, M)) < 0.8),
    "windows": WINDOWS,
}
OPTIONS = {
    "plain": {},
    "no intercept": {"fit_intercept": False, "tau": 0.9},
    "standardized": {"penalty": qp.Lasso(standardize=True), "tau": 0.3},
    "fused": {"penalty": qp.Fused(0.5), "constraints": [qp.Bounds(-1, 1), qp.SumTo(1)]},
    "centred": {"penalty": qp.Lasso(center=np.arange(P) / 9), "linear": np.full(P, 0.1)},
    "row levels": {"tau": qp.PerRow(rng.uniform(0.1, 0.9, N))},
}


def column(values, k):
    return values[:, k] if np.ndim(values) == 2 else values


def assert_same(many, fits):
    assert not many.failures
    for name in ("coef", "intercept", "objective", "loss", "penalty", "lam", "df"):
        assert_allclose(getattr(many, name), [getattr(fit, name) for fit in fits], 1e-8, 1e-8)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
def test_each_fit_is_that_of_fit(weights, options, form):
    for responses, lams in (Y, LAMS), (Y[:, 0], LAMS), (Y, 0.0):
        many = qp.fit_many(form(X), responses, lam=lams, sample_weight=weights, **options)
        fits = [
            qp.fit(X, column(responses, k), lam=lam, sample_weight=column(weights, k), **options)
            for k, lam in enumerate(np.broadcast_to(lams, M))
        ]
        assert_same(many, fits)


@pytest.mark.parametrize("tau", [0.02, 0.5, 0.8])
def test_objectives_are_those_of_highs(tau):
    generator = np.random.default_rng(1)
    design = generator.integers(0, 3, (120, 8)) * np.logspace(-3, 3, 8)
    responses = np.c_[
        generator.standard_cauchy(120), generator.integers(0, 3, 120), np.ones(120), design[:, 4]
    ]
    many = qp.fit_many(design, responses, tau)
    rows = np.c_[np.ones(120), design].T
    best = [
        -linprog(-y, A_eq=rows, b_eq=np.zeros(9), bounds=(tau - 1, tau)).fun for y in responses.T
    ]
    residuals = responses - many.predict(design)
    assert_allclose(many.objective, best, 1e-7, 1e-7)
    assert_allclose((residuals * (tau - (residuals < 0))).sum(axis=0), best, 1e-7, 1e-7)


@pytest.mark.parametrize("criterion", ["auto", "sic", lambda path: path.loss + path.df])
@pytest.mark.parametrize("weights", [None, WINDOWS])
def test_a_criterion_chooses_as_select_does(criterion, weights):
    options = {"penalty": qp.Lasso(standardize=True)}
    many = qp.fit_many(X, Y, lam=criterion, max_df=4, sample_weight=weights, **options)
    paths = [qp.fit_path(X, Y[:, k], sample_weight=column(weights, k), **options) for k in range(M)]
    assert_same(many, [path.select(criterion, 4) for path in paths])


def test_series_without_a_design():
    options = {"penalty": qp.Trend(), "constraints": qp.Monotone(), "lam": 3.3}
    many = qp.fit_many(None, Y, sample_weight=WINDOWS + 0.5, **options)
    fits = [qp.fit(None, Y[:, k], sample_weight=WINDOWS[:, k] + 0.5, **options) for k in range(M)]
    assert_allclose(many.objective, [fit.objective for fit in fits])
    assert_array_equal(many.predict(), many.coef.T)


def test_sparse_weights_and_other_types():
    expected = qp.fit_many(X, Y.astype("f4").astype(float), sample_weight=WINDOWS * 1.0)
    found = qp.fit_many(X.tolist(), Y.astype("f4"), sample_weight=sparse.coo_array(WINDOWS))
    assert_array_equal(found.coef, expected.coef)


@pytest.mark.parametrize("lam", [0.0, "sic"])
def test_a_failed_fit_loses_no_other(lam):
    responses, weights = Y.copy(), WINDOWS * 1.0
    responses[40, 1], weights[:, 3], weights[9, 4] = np.nan, 0, -1
    with pytest.warns(qp.QuantilePathWarning, match="fits 1, 3, 4 failed"):
        many = qp.fit_many(X, responses, lam=lam, sample_weight=weights)
    many = pickle.loads(pickle.dumps(many))
    causes = {1: "NaN at row 40", 3: "all zero", 4: "negative at row 9"}
    assert many.failures.keys() == causes.keys()
    for position, cause in causes.items():
        assert cause in str(many.failures[position])
        assert cause in many.summary()
        assert np.isnan(np.r_[many.coef[position], many.objective[position]]).all()
    others = [0, 2, 5, 6]
    assert_allclose(
        many.coef[others], qp.fit_many(X, Y, lam=lam, sample_weight=WINDOWS).coef[others]
    )


def test_an_unbounded_fit_is_reported():
    with pytest.warns(qp.QuantilePathWarning, match="fit 1 failed"):
        many = qp.fit_many(X, Y[:, 0], lam=[200, 0, 300], linear=np.full(P, 100.0))
    assert isinstance(many.failures[1], qp.UnboundedError)
    assert_array_equal(many.df, [1, -1, 1])


def test_collinear_columns_warn_once():
    with pytest.warns(qp.QuantilePathWarning, match="aliased") as caught:
        many = qp.fit_many(np.c_[X, X[:, 0]], Y, penalty=[])
    assert len(caught) == 1
    assert_array_equal(many.aliased_count, 1)
    assert_allclose(many.objective, qp.fit_many(X, Y).objective)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": Y.T}, "Y has 7 rows, but X has 49"),
        ({"Y": Y[:, :0]}, "Y must have shape"),
        ({"Y": Y * np.nan}, "NaN"),
        ({"X": np.where(X > 102, np.inf, X)}, "X contains infinity"),
        ({"X": np.where(X > 102, np.inf, X), "lam": "sic"}, "X contains .*infinity"),
        ({"lam": [1, 2]}, "Y has 7 and lam has 2"),
        ({"lam": -LAMS}, "lam must not be negative"),
        ({"lam": "best"}, "criterion must be"),
        ({"max_df": 3}, "max_df needs a criterion"),
        ({"sample_weight": WINDOWS[1:]}, "sample_weight has 48 rows"),
        ({"sample_weight": -np.ones(N)}, "sample_weight is negative"),
        ({"constraints": [qp.NonNegative(), qp.SumTo(-1)]}, "infeasible|conflict"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        qp.fit_many(**{"X": X, "Y": Y} | arguments)


def test_frames_are_matched_by_label():
    design = pd.DataFrame(X, columns=list("abcde"))
    responses = pd.DataFrame(Y, columns=list("tuvwxyz"))
    weights = pd.DataFrame(WINDOWS, columns=responses.columns).iloc[:, ::-1]
    lams = pd.Series(LAMS, responses.columns).iloc[::-1]
    many = qp.fit_many(design, responses, lam=lams, sample_weight=weights)
    table, plain = many.to_frame(), qp.fit_many(X, Y, lam=LAMS, sample_weight=WINDOWS)
    assert list(table.index) == list("tuvwxyz")
    assert_allclose(table[list("abcde")], plain.coef)
    assert_allclose(many.predict(design.iloc[:, ::-1]), plain.predict(X))
    with pytest.raises(ValueError, match="index of Y"):
        qp.fit_many(design, responses.iloc[::-1])


def test_a_formula_may_have_several_responses():
    data = pd.DataFrame(np.c_[X[:, :2], Y[:, :2]], columns=list("abuv")).assign(w=np.arange(N) + 1)
    data.loc[3, "v"] = np.nan
    many = qp.fit_many("u + v ~ a + b", data, sample_weight="w")
    assert many.names == ("u", "v")
    assert_same(many, [qp.fit(f"{y} ~ a + b", data.dropna(), sample_weight="w") for y in "uv"])
    windows = qp.fit_many("v ~ a + b", data, sample_weight=WINDOWS)
    assert_same(windows, [qp.fit("v ~ a + b", data, sample_weight=w) for w in WINDOWS.T])


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_n_jobs_changes_nothing(backend):
    responses = np.random.default_rng(2).integers(0, 3, (N, 500)).astype(float)
    responses[0, 321] = np.inf
    with pytest.warns(qp.QuantilePathWarning, match="fit 321 "), parallel_config(backend=backend):
        one, two = (qp.fit_many(X, responses, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert_array_equal(one.coef, two.coef)
    assert list(two.failures) == [321]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_the_call(n_jobs, request):
    # A process that was started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    design = np.random.default_rng(3).standard_normal((500, 40))
    endless = np.broadcast_to(design[:, :1] ** 2, (500, 200_000))
    weights = np.lib.stride_tricks.sliding_window_view(np.arange(200_499) % 2, 200_000)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        qp.fit_many(design, endless, sample_weight=weights, n_jobs=n_jobs)
