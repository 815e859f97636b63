"""Additive models, and trends at several levels, against the whole linear programme and rqss."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import sparse
from scipy.optimize import linprog

import quantilepath as qp

DATA = Path(__file__).parent / "data"
SIGNS = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
SHAPES = [(), (), *((name,) for name in SIGNS), ("increasing", "concave"), ("convex", "decreasing")]
SHAPES += [("increasing", "convex"), ("concave", "decreasing")]


def frame(rows=200, seed=0, digits=None):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0, 4, rows), rng.gamma(3, size=rows)
    if digits is not None:
        a, b = a.round(digits), b.round(digits)
    g, z = rng.choice(["f", "m"], rows), rng.normal(size=rows)
    y = np.sin(2 * a) + np.log1p(b) + (g == "m") + z + 0.2 * (1 + a) * rng.standard_t(4, rows)
    return pd.DataFrame({"a": a, "b": b, "g": g, "z": z, "y": y, "w": rng.uniform(0.5, 2, rows)})


def differences(x, degree):
    D = np.diff(np.eye(len(x)), axis=0)
    for done in range(1, degree):
        D = np.diff(D * (done / (x[done:] - x[:-done]))[:, None], axis=0)
    return D


def least_objective(linear, y, weights, terms, taus, lams, floor=None):
    """By HiGHS, with a coefficient for every distinct x. A term is (x, order, shapes)."""
    columns, penalties, shapes = [linear], [], []
    for x, order, names in terms:
        grid, places = np.unique(x, return_inverse=True)
        columns.append(np.eye(len(grid))[places])
        penalties.append(differences(grid, order + 1))
        rows = [SIGNS[name][1] * differences(grid, SIGNS[name][0]) for name in names]
        shapes.append(np.vstack([np.empty((0, len(grid))), *rows]))
    X, none = sparse.csr_array(np.hstack(columns)), np.empty((0, linear.shape[1]))
    D, C = (sparse.block_diag([none, *blocks]) for blocks in (penalties, shapes))
    levels, counts = sparse.identity(len(taus)), [len(block) for block in penalties]
    rows = sparse.kron(levels, sparse.vstack([X, D]))
    above, below = (
        np.concatenate([np.r_[weights * t, np.repeat(lam, counts)] for t, lam in zip(side, lams)])  # noqa: B905
        for side in (np.array(taus), 1 - np.array(taus))
    )
    steps = np.diff(np.eye(len(taus))[np.argsort(taus)], axis=0)
    positive = sparse.vstack([sparse.kron(levels, C), sparse.kron(steps, X)])
    slack = sparse.identity(rows.shape[0])
    result = linprog(
        np.r_[np.zeros(rows.shape[1]), above, below],
        sparse.hstack([-positive, sparse.csr_array((positive.shape[0], 2 * rows.shape[0]))]),
        np.zeros(positive.shape[0]),
        sparse.hstack([rows, slack, -slack]),
        np.tile(np.r_[y, np.zeros(D.shape[0])], len(taus)),
        [(floor, None)] * rows.shape[1] + [(0, None)] * (2 * rows.shape[0]),
    )
    assert result.status == 0
    return result.fun


def check_loss(residuals, tau, weights=1.0):
    return np.sum(weights * (residuals * (tau - (residuals < 0))).T, axis=-1)


def check_optimal(seed, taus, rows=120):
    """A random model is optimal, as judged from the numbers that it returns."""
    rng = np.random.default_rng(seed)
    data = frame(rows, seed, digits=rng.integers(1, 3))
    if seed % 4 == 0:
        data["y"] = data.y.round()
    terms = [(data[x], rng.integers(4), SHAPES[rng.integers(len(SHAPES))]) for x in "ab"]
    lams = [float(rng.choice([0.03, 0.3, 3.0] + [0.0] * bool(shapes))) for *_, shapes in terms]
    parts = [f"s({x.name}, {k}, {shapes}, {lam})" for (x, k, shapes), lam in zip(terms, lams)]  # noqa: B905
    fit = qp.fit_additive("y ~ z + g + " + " + ".join(parts), data, taus, sample_weight="w")

    linear = np.c_[np.ones(rows), data.z, data.g == "m"]
    best = least_objective(linear, data.y, data.w, terms, taus, [lams] * len(taus))
    assert fit.objective == pytest.approx(best, rel=1e-6)
    fitted = fit.predict(data, sort=False)
    assert np.diff(fitted[:, np.argsort(taus)]).min(initial=0) > -1e-9
    losses = check_loss(data.y.to_numpy()[:, None] - fitted, np.array(taus), data.w.to_numpy())
    np.testing.assert_allclose(losses, fit.loss, rtol=1e-9, atol=1e-9)
    for name, (_, order, shapes) in zip(fit.lam, terms, strict=True):
        grid, values = fit.grid[name], fit.trends[name].T
        sizes = np.abs(differences(grid, order + 1) @ values).sum(axis=0)
        np.testing.assert_allclose(sizes, fit.penalty[name], rtol=1e-6, atol=1e-5)
        for shape in shapes:
            degree, sign = SIGNS[shape]
            assert (sign * differences(grid, degree) @ values).min() > -1e-7


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(24))
def test_one_level_is_the_optimum_over_all_knots(seed):
    check_optimal(seed, [[0.5], [0.1], [0.83]][seed % 3])


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(100, 103))
def test_several_levels_are_the_joint_optimum(seed):
    check_optimal(seed, [0.6, 0.05, 0.45, 0.5], rows=50)


@pytest.mark.parametrize(
    ("column", "terms", "tau"),
    [
        ("plain", "g + s(a, lam=1.3 / 2) + s(b, lam=4.1 / 2)", 0.5),
        ("shaped", "s(a, lam=0.7 / 2) + s(b, shape=('concave', 'increasing'), lam=0.9 / 2)", 0.83),
        ("steps", "s(b, lam=1.1 / 2) + s(np.ceil(2 * a), 0, 'decreasing', lam=2.3 / 2)", 0.27),
    ],
)
def test_it_equals_rqss_at_half_its_lambdas(column, terms, tau):
    data, recorded = pd.read_csv(DATA / "additive.csv"), pd.read_csv(DATA / "rqss.csv")
    fit = qp.fit_additive(f"y ~ z + {terms}", data, tau)
    np.testing.assert_allclose(fit.predict(data), recorded[column], atol=1e-4)


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("shape", [None, "increasing", "concave"])
def test_one_term_is_fit_trend_on_continuous_x(order, shape):
    data = frame(500, order)
    shapes = {None: (), "increasing": qp.Monotone(), "concave": qp.Concave()}
    trend = qp.fit_trend(data.b, data.y, 0.3101, order, constraints=shapes[shape])
    fit = qp.fit_additive("y ~ s(b, order, shape)", data, 0.3101)
    assert fit.lam == {"s(b)": trend.lam} or not len(trend.knots)
    assert fit.objective == pytest.approx(trend.objective, rel=1e-9)
    assert (fit.df, fit.term_df["s(b)"] + 1) == (trend.df, trend.df)
    if order:
        new = np.linspace(0, 15, 50)
        np.testing.assert_allclose(fit.predict({"b": new}), trend.predict(new), atol=1e-4)
        np.testing.assert_array_equal(fit.knots["s(b)"], trend.knots)


@pytest.mark.parametrize("order", [0, 1, 2, 3])
@pytest.mark.parametrize("shape", ["concave", "increasing"])
def test_nearly_tied_x_lose_nothing(order, shape):
    data = frame(80, order, digits=0)
    data["b"] += 1e-9 * data.z
    lam, constraint = 1e-4, qp.Concave() if shape == "concave" else qp.Monotone()
    trend = qp.fit_trend(data.b, data.y, 0.31, order, lam, constraints=constraint)
    fit = qp.fit_additive("y ~ s(b, order, shape, lam)", data, 0.31)
    assert fit.objective == pytest.approx(trend.objective, rel=1e-7)
    assert check_loss(data.y.to_numpy() - fit.predict(data), 0.31) == pytest.approx(fit.loss)


def test_chosen_lambdas_find_the_signal_in_any_units():
    data = frame(1500, 3).assign(idle=np.random.default_rng(0).random(1500))
    truth = np.sin(2 * data.a) + np.log1p(data.b) + (data.g == "m") + data.z
    formula = "y ~ s(a) + s(b, shape='increasing') + s(idle) + g + z"
    fit = qp.fit_additive(formula, data)
    assert np.abs(fit.predict(data) - truth).mean() < 0.1
    assert fit.term_df["s(idle)"] <= 3 < fit.term_df["s(a)"] <= 20
    scaled = qp.fit_additive(formula, data.assign(a=1024 * data.a, y=data.y / 64))
    np.testing.assert_allclose(64 * scaled.predict(data.assign(a=1024 * data.a)), fit.predict(data))


def test_a_floor_in_y_does_not_make_the_choice_rough():
    data = frame(1500, 5).assign(idle=np.random.default_rng(0).random(1500))
    floored = data.assign(y=np.maximum(data.y - data.z - 2, 0))
    fit = qp.fit_additive("y ~ s(a) + s(b) + s(idle)", floored)
    assert max(fit.term_df.values()) < 40
    assert fit.term_df["s(idle)"] < 10


@pytest.mark.parametrize("response", ["0 * y + 3", "np.abs(a - 2) + z", "y > 2", "y.round()"])
def test_responses_with_many_zero_residuals(response):
    data = frame(400, 6, digits=1)
    data["y"] = eval(response, {"np": np}, dict(data.items())) * 1.0
    fit = qp.fit_additive("y ~ z + s(a, lam=0.2) + s(b, shape='increasing', lam=0.1)", data)
    terms = [(data.a, 1, ()), (data.b, 1, ("increasing",))]
    linear = np.c_[np.ones(400), data.z]
    best = least_objective(linear, data.y, np.ones(400), terms, [0.5], [[0.2, 0.1]])
    assert fit.objective == pytest.approx(best, rel=1e-8, abs=1e-9)


def test_missing_rows_zero_weights_and_other_frames():
    data, formula = frame(), "y ~ s(a, lam=0.5) + s(np.log(b), order=2, lam=0.5) + C(g)"
    gaps = data.copy()
    gaps.loc[[1, 2], "a"], gaps.loc[3, "g"], gaps.loc[4, "y"] = np.nan, None, np.nan
    gaps.loc[5, ["w", "a"]] = 0.0, 1e3
    fit = qp.fit_additive(formula, pl.from_pandas(gaps), sample_weight="w")
    expected = qp.fit_additive(formula, data.drop(range(1, 6)), sample_weight="w")
    np.testing.assert_allclose(fit.predict(data), expected.predict(data))
    assert np.flatnonzero(np.isnan(fit.predict(gaps))).tolist() == [1, 2, 3]
    assert "4 rows with missing values dropped" in fit.summary()
    assert list(fit.lam) == ["s(a)", "s(np.log(b))"]


def test_dates_are_counted_in_days():
    data = frame().assign(days=lambda data: (100 * data.a).round())
    data["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(data.days, "D")
    dated, counted = (qp.fit_additive(f"y ~ z + s({x}, lam=50)", data) for x in ("date", "days"))
    np.testing.assert_allclose(dated.predict(data), counted.predict(data))
    assert dated.knots["s(date)"].dtype.kind == "M"
    assert dated.plot(data=False).get_xlabel() == "date"
    pyplot.close("all")


def test_limits_of_lambda_and_forms_of_the_linear_part():
    data = frame(201)
    line = qp.fit("y ~ a + g", data, 0.31)
    assert qp.fit_additive("y ~ s(a, lam=np.inf) + g", data, 0.31).objective == pytest.approx(
        line.loss
    )
    assert qp.fit_additive("y ~ a + g", data, 0.31).objective == pytest.approx(line.loss)
    assert qp.fit_additive("y ~ s(a, lam=0)", data).loss == pytest.approx(0, abs=1e-9)
    usual, whole = (qp.fit_additive(f"y ~ {g} + s(a, lam=1)", data, 0.31) for g in ("g", "0 + g"))
    np.testing.assert_allclose(whole.coef, usual.intercept + np.r_[0, usual.coef])
    bounded = qp.fit_additive(
        "y ~ z + s(a, shape='convex')", data, constraints=qp.Bounds(3, on="z")
    )
    assert bounded.coef[0] == 3
    with pytest.raises(qp.InfeasibleError):
        qp.fit_additive("y ~ z + s(a)", data, constraints=[qp.Bounds(3), qp.SumTo(0)])
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        qp.fit_additive("y ~ a + s(a, lam=1)", data)


@pytest.mark.parametrize("tau", [0.5, [0.9, 0.1, 0.5]])
def test_results_show_and_store(tau):
    data = frame().rename(columns={"b": "<b> $x_{$"})
    fit = qp.fit_additive("y ~ s(a) + s(`<b> $x_{$`, shape='increasing') + C(g)", data, tau)
    stored = pickle.loads(pickle.dumps(fit))
    np.testing.assert_array_equal(stored.predict(data), fit.predict(data))
    assert fit.predict(data).shape == (len(data), *np.shape(tau))
    assert fit.coef.shape == (*np.shape(tau), 1)
    assert np.shape(fit.lam["s(a)"]) == np.shape(fit.df) == np.shape(fit.loss) == np.shape(tau)
    assert stored.summary() == fit.summary()
    assert "<b>" not in fit._repr_html_()
    assert len(stored.to_frame()) == 4 * np.size(tau)
    figure = stored.plot().figure
    figure.canvas.draw()
    assert [ax.get_xlabel() for ax in figure.axes] == ["a", "<b> $x_{$"]
    pyplot.close("all")


def test_levels_that_may_cross_are_single_fits():
    data, taus = frame(), [0.55, 0.5]
    fit = qp.fit_additive("y ~ s(a) + z", data, taus, noncrossing=False)
    singles = [qp.fit_additive("y ~ s(a) + z", data, tau).predict(data) for tau in taus]
    np.testing.assert_allclose(fit.predict(data).T, singles)
    assert (singles[0] < singles[1]).any()


@pytest.mark.parametrize(
    ("terms", "error", "message"),
    [
        ("s(a, shape='up')", ValueError, "shape must be one of"),
        ("s(a, shape=('convex', 'concave'))", ValueError, "opposites"),
        ("s(a, lam=-1)", ValueError, "lam must not be negative"),
        ("s(a, order=1.5)", ValueError, "whole number"),
        ("s(a, df=3)", TypeError, "df"),
        ("s(a):g", ValueError, "interaction"),
        ("s(g)", TypeError, r"s\(g\) is categorical or text"),
        ("s(C(a))", ValueError, "one number or date"),
        ("s(absent)", ValueError, "no column named 'absent'"),
        ("s(np.sign(z), order=2)", ValueError, "3 or more distinct"),
        ("s(a) - 1", ValueError, "needs its intercept"),
    ],
)
def test_bad_terms_are_refused(terms, error, message):
    with pytest.raises(error, match=message):
        qp.fit_additive(f"y ~ {terms}", frame())


@pytest.mark.parametrize(
    ("order", "shapes", "constraints"),
    [
        (0, (), ()),
        (1, ("increasing",), qp.Monotone()),
        (2, ("concave", "increasing"), [qp.Concave(), qp.Monotone()]),
        (1, (), qp.Bounds(1.5)),
    ],
)
def test_trends_at_several_levels_are_the_joint_optimum(order, shapes, constraints):
    data, taus, lams = frame(90, order, digits=1), [0.52, 0.47, 0.5], [0.1, 9.0, 0.4]
    arguments = data.b, data.y, taus, order, lams
    options = {"constraints": constraints, "sample_weight": data.w}
    fits, apart = (qp.fit_trend(*arguments, noncrossing=n, **options) for n in (True, False))
    problem = np.empty((90, 0)), data.y, data.w, [(data.b, order, shapes)], taus, np.c_[lams]
    floor = getattr(constraints, "lower", None)
    assert fits.objective == pytest.approx(least_objective(*problem, floor), rel=1e-7)
    assert fits.objective > apart.objective
    assert np.diff(fits.coef[[1, 2, 0]], axis=0).min() > -1e-10
    assert np.diff(fits.predict(np.linspace(-5, 20, 99))[:, [1, 2, 0]]).min() >= 0
    residuals = data.y.to_numpy()[:, None] - fits.fitted
    np.testing.assert_allclose(check_loss(residuals, np.array(taus), data.w.to_numpy()), fits.loss)
    single = qp.fit_trend(data.b, data.y, taus[1], order, lams[1], **options)
    np.testing.assert_allclose(apart.fitted[:, 1], single.fitted)


def test_trends_at_several_levels_choose_show_and_store():
    data, taus = frame(300), [0.03, 0.1, 0.5, 0.9, 0.97]
    data.loc[4, "y"] = np.nan
    fits = pickle.loads(pickle.dumps(qp.fit_trend(data.a, data.y, taus)))
    assert fits.lam.tolist() == [qp.fit_trend(data.a, data.y, tau).lam for tau in taus]
    assert fits.coef.shape == (5, 299)
    assert fits.to_frame().columns.tolist() == ["x", "y", *taus]
    assert "kept from crossing" in fits.summary()
    assert len(fits.plot().lines) == 6
    assert qp.fit_trend(data.a, data.y, [0.5], lam=1).fitted.shape == (300, 1)
    pyplot.close("all")
    with pytest.raises(ValueError, match="distinct levels"):
        qp.fit_trend(data.a, data.y, [0.5, 0.5])
