"""Every plan gives the optimum, and the shortcuts run where they are meant to."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

import quantilepath as qp
from cases import difference_matrix, regression
from checks import assert_kkt, assert_optimal, assert_path_optimal, close
from oracle import Case
from plans import forced


def fused(is_sparse):
    X, y = regression(150, 12, seed=2)
    case = Case(X, y.round(1), 0.3, difference_matrix(12), np.eye(12), np.full(12, -0.5))
    return case, case.arguments() | {"X": sparse.csr_array(X) if is_sparse else X}


def series():
    y = np.random.default_rng(1).standard_t(3, 60) + np.arange(60) // 20
    case = Case(np.eye(60), y, 0.6, difference_matrix(60), intercept=False)
    return case, case.arguments() | {"X": None}


PLANS = [
    (partial(fused, False), {"basis": "dense"}),
    (partial(fused, False), {"basis": "schur"}),
    (partial(fused, True), {"basis": "dense", "screens_rows": False}),
    (partial(fused, True), {"basis": "sparse", "screens_rows": True}),
    (partial(fused, True), {"basis": "sparse", "screens_rows": False}),
    *[(series, {"basis": basis}) for basis in ("dense", "sparse", "forest", "spline")],
]


@pytest.mark.parametrize("precision", ["double", "double-double", "quad-double"])
@pytest.mark.parametrize(("problem", "plan"), PLANS)
def test_every_basis_in_every_precision(problem, plan, precision):
    case, arguments = problem()
    fit, of_fit = forced(qp.fit, arguments | {"lam": 1.5}, **plan, precision=precision)
    path, of_path = forced(qp.fit_path, arguments, **plan, precision=precision)
    assert_optimal(case, fit)
    assert_path_optimal(case, path)
    for ran in (of_fit, of_path):
        assert ran.items() >= (plan | {"precisions": (precision,)}).items()
    assert of_path["pivots"] >= len(path) - 1


@pytest.mark.parametrize(
    ("problem", "basis", "start"),
    [
        (partial(fused, False), "dense", "smoothed"),
        (partial(fused, False), "dense", "interior"),
        (partial(fused, False), "dense", "path"),
        (partial(fused, False), "schur", "smoothed"),
        (partial(fused, True), "sparse", "interior"),
        (series, "sparse", "interpolating"),
        (series, "forest", "interpolating"),
    ],
)
def test_every_start(problem, basis, start):
    case, arguments = problem()
    fit, ran = forced(qp.fit, arguments | {"lam": 0.7}, basis=basis, starts=[start])
    assert_optimal(case, fit)
    assert ran["starts"] == ("cold", start)


@pytest.mark.parametrize(
    "plan",
    [
        {"basis": "spline"},
        {"basis": "forest"},
        {"basis": "sparse"},
        {"screens_rows": False},
        {"starts": ["interpolating"]},
    ],
)
def test_a_plan_that_cannot_serve_is_refused(plan):
    with pytest.raises(ValueError, match="the plan cannot use"):
        forced(qp.fit, fused(False)[1], **plan)


def counts():
    rng = np.random.default_rng(0)
    X = (rng.random((21_000, 4)) < 0.3) * 1.0
    return {"X": X, "y": rng.poisson(2 + 3 * X[:, 0]) * 1.0}


def dense(n, p, **options):
    X, y = regression(n, p)
    return {"X": X, "y": y, **options}


def trend(penalty, lam, constraints=()):
    y = np.linspace(0, 2, 400) ** 2 + np.random.default_rng(0).standard_t(3, 400)
    return {"X": None, "y": y, "lam": lam, "penalty": penalty, "constraints": constraints}


SHORTCUTS = {
    "subsample": counts,
    "smoothed": partial(dense, 5000, 8),
    "interior": partial(dense, 500, 100),
    "trial": partial(trend, qp.Trend(1), 1e5, qp.Monotone()),
    "interpolating": partial(trend, qp.Fused(0.01), 0.6),
}


@pytest.mark.parametrize("start", SHORTCUTS)
def test_each_start_is_chosen_where_it_saves_work(start):
    arguments = SHORTCUTS[start]()
    fit, ran = forced(qp.fit, arguments)
    cold, ran_cold = forced(qp.fit, arguments, starts=[])
    assert start in ran["starts"]
    assert ran_cold["starts"] == ("cold",)
    assert fit.objective == close(cold.objective, 1e-9)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (dense(30, 3), {"basis": "dense", "screens_rows": True, "screens_columns": False}),
        (dense(30, 900, lam=3.0), {"basis": "dense", "screens_columns": True}),
        (dense(30, 500, lam=3.0, penalty=qp.Fused()), {"basis": "schur"}),
        (trend(qp.Trend(2), 50.0), {"basis": "spline", "precisions": ("double",)}),
        (trend(qp.Fused(0.01), 5.0), {"basis": "forest", "screens_rows": False}),
        (trend(qp.Trend(4), 1.0), {"basis": "sparse"}),
    ],
)
def test_the_plan_follows_the_structure(arguments, expected):
    assert forced(qp.fit, arguments)[1].items() >= expected.items()


def test_a_recovery_is_reported_with_its_cause():
    X, y = regression(12, 14)
    y[0] = 1e7
    _, ran = forced(qp.fit_path, {"X": X, "y": y})
    assert ran["precisions"] == ("double", "double-double")
    assert "large coefficients" in ran["recoveries"]


def large(name):
    rng = np.random.default_rng(5)
    n, p = {"tall": (700, 410), "square": (150, 150)}.get(name, (120, 600))
    X, y = regression(n, p, seed=5)
    case = Case(X, y, 0.3)
    if name == "correlated":
        case.X = 0.1 * X + rng.normal(size=(n, 1))
    elif name == "counts":
        case.X, case.y = (X > 0.3) * 1.0, y.round()
    elif name == "twins":
        X[:, 1::2] = X[:, ::2]
    elif name == "free columns":
        case.D = np.diag(rng.exponential(size=p) * (np.arange(p) > 9))
        case.weights = rng.exponential(size=n) * (rng.random(n) < 0.95)
    elif name == "constrained":
        case.C, case.d, case.E, case.f = np.eye(p), np.full(p, -0.3), np.ones((1, p)), np.ones(1)
    return case


@pytest.mark.parametrize(
    "name",
    ["wide", "square", "tall", "correlated", "counts", "twins", "free columns", "constrained"],
)
def test_a_large_df_is_reached_from_an_interior_point(name):
    case = large(name)
    fit, ran = forced(qp.fit, case.arguments() | {"lam": 0.05})
    assert "interior" in ran["starts"]
    assert_kkt(case, fit)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_middling_df_is_reached_by_the_path(is_sparse):
    X, y = regression(500, 700, seed=5)
    case = Case(X * (np.abs(X) > 2.2) if is_sparse else X, y, 0.3)
    fit, ran = forced(qp.fit, case.arguments() | {"lam": 3.0 if is_sparse else 13.0})
    assert (ran["starts"], ran["basis"]) == (("cold", "path"), "tableau")
    assert_kkt(case, fit)


def test_a_tall_fit_does_not_walk_the_path():
    X, y = regression(2000, 450, seed=5)
    _, ran = forced(qp.fit, {"X": X, "y": y, "lam": 22.0})
    assert "path" not in ran["starts"]


def test_a_small_df_is_reached_by_pivots():
    case = large("wide")
    fit, ran = forced(qp.fit, case.arguments() | {"lam": 14.0})
    assert ran["starts"] == ("cold", "trial")
    assert_kkt(case, fit)


@pytest.mark.parametrize("name", ["wide", "tall", "free columns"])
def test_a_warm_start_from_the_optimum_takes_no_pivots(name):
    arguments = large(name).arguments() | {"lam": 2.0}
    assert qp.fit(**arguments, warm_start=qp.fit(**arguments)).pivots == 0


def test_the_least_penalty_at_zero_is_reached_by_long_steps():
    """The first group's median is not unique, and moving it moves every other coefficient."""
    groups = np.r_[0, 0, np.repeat(np.arange(1, 1001), 3)]
    y = np.r_[-3.0, 3.0, np.random.default_rng(0).normal(size=3000)]
    X = sparse.csr_array(sparse.identity(1001, format="csr")[groups][:, 1:])
    start = qp.fit(X, np.r_[-3.0, -3.0, y[2:]])
    fit = qp.fit(X, y, warm_start=start)
    medians = np.median(y[2:].reshape(-1, 3), axis=1)
    assert fit.penalty == close(np.abs(medians - np.median(medians)).sum())
    assert fit.pivots < 20
