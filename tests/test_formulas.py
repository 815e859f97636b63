"""Formulas give what formulaic's own matrices give, in every call, and predict on new frames."""

import math
import pickle
import pickletools

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import quantilepath as qp
from quantilepath._csr import Csr, to_dense
from quantilepath._input.problem import build_problem


def frame(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "b": rng.uniform(1, 5, rows),
            "g": rng.choice(["low", "mid", "top"], rows),
            "h": rng.integers(0, 4, rows),
            "flag": rng.random(rows) < 0.4,
            "w": rng.uniform(0.5, 2, rows),
            "unit price": rng.uniform(1, 2, rows),
        }
    )
    return data.assign(y=data.a + np.log(data.b) * (data.g == "top") + rng.normal(size=rows))


def with_gaps(data):
    data = data.copy()
    data.loc[[3, 40], "a"] = np.nan
    data.loc[7, "g"] = None
    data.loc[[40, 90], "y"] = np.nan
    return data


def problem_of(formula, data):
    return build_problem(formula, data, 0.5, None, (), None, True)


FORMULAS = [
    "y ~ a + C(g) * np.log(b)",
    "y ~ 0 + g + a:g",
    "y ~ g:C(h)",
    "y ~ g:C(h) - 1",
    "y ~ a * g * C(h, contr.sum)",
    "y ~ C(g, contr.treatment('mid')) + C(h, contr.poly) + flag",
    "y ~ C(g, levels=['top', 'low', 'mid']) + C(h, contr.helmert):a",
    "y ~ C(g, {'rise': [-1, 0, 1], 'bend': [1, -2, 1]})",
    "y ~ bs(a, df=5) + poly(b, 2):g",
    "y ~ bs(a, df=5, include_intercept=True) + cr(b, df=4, constraints='center')",
    "y ~ poly(a, 2):bs(b, df=4) + cc(w, df=3, constraints='center')",
    "np.exp(y) ~ center(a) + scale(b) + I(a**2) + {a * b} + 2.5:w",
    "y ~ `unit price` + np.log(`unit price`) + Q('unit price'):g",
    "y ~ (a + b + g)**2 - a:b",
    "y ~ g / a + C(a > 0)",
    "y ~ hashed(g, levels=7)",
    "y ~ .",
    "y ~ 1",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_columns_and_names_are_formulaics(formula):
    data = frame()
    y, X = formulaic.model_matrix(formula, data)
    problem = problem_of(formula, data)
    assert problem.model.has_intercept == ("Intercept" in X)
    X = pd.DataFrame(X).drop(columns="Intercept", errors="ignore")
    assert problem.model.feature_names == tuple(X.columns)
    np.testing.assert_allclose(to_dense(problem.arrays.X), X.to_numpy(float), atol=1e-13)
    np.testing.assert_array_equal(problem.arrays.y, y.to_numpy()[:, 0])


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_stored_fit_predicts_any_rows_without_formulaics_classes(formula):
    data = frame()
    fit = qp.fit(formula, data, lam=0.1)
    expected = fit.intercept + to_dense(problem_of(formula, data).arrays.X) @ fit.coef
    stored = pickle.dumps(fit)
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert not [word for word in words if "formulaic" in word or "quantilepath._" in word]
    new = data.drop(columns="y").iloc[[9, 2], ::-1]
    np.testing.assert_allclose(pickle.loads(stored).predict(new), expected[[9, 2]], atol=1e-12)


def test_a_transform_that_occurs_twice_keeps_both_states():
    data = frame()
    fit = qp.fit("y ~ I(center(a) * center(a))", data)
    np.testing.assert_allclose(fit.predict(data[:3]), fit.predict(data)[:3])


def test_a_state_that_formulaic_no_longer_reads_is_refused():
    data = frame()
    fit = qp.fit("y ~ scale(a)", data)
    state = fit._model.formula.factors[0].expression.states[0]
    state["mean"] = state.pop("center")
    with pytest.raises(ValueError, match="fit the model again"):
        fit.predict(data)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda data: pl.from_pandas(data).lazy(),
        lambda data: pl.from_pandas(data).cast({"g": pl.Categorical}),
        lambda data: pl.from_pandas(data).cast({"g": pl.Enum(["low", "mid", "top", "unused"])}),
        pa.Table.from_pandas,
        lambda data: pa.Table.from_pandas(data.astype({"g": "category"})),
        lambda data: data.convert_dtypes(),
        lambda data: data.convert_dtypes(dtype_backend="pyarrow"),
        lambda data: data.astype(object),
        lambda data: data.astype({"g": pd.CategoricalDtype(["absent", "low", "mid", "top"])}),
        lambda data: data.set_axis([5] * len(data)),
        lambda data: data.to_dict("list"),
    ],
)
def test_every_kind_of_frame_gives_the_same_fit(convert):
    data, formula = with_gaps(frame()), "y ~ a + g * np.log(b) + C(h) + flag"
    expected = qp.fit(formula, data.dropna(), sample_weight=data.w[data.notna().all(axis=1)])
    fit = qp.fit(formula, convert(data), sample_weight="w")
    assert fit.feature_names == expected.feature_names
    np.testing.assert_allclose(fit.coef, expected.coef)
    np.testing.assert_allclose(fit.predict(convert(data)), expected.predict(data))


def test_small_integers_do_not_overflow():
    data = frame().assign(age=lambda data: (20 * data.b).astype(np.int8))
    X = problem_of("y ~ I(age**2)", data).arrays.X
    np.testing.assert_array_equal(X[:, 0], data.age.astype(float) ** 2)


@pytest.mark.parametrize("term", ["a", "center(a)", "I(a > 0)", "C(a > 0)", "bs(a, df=4)"])
def test_missing_rows_are_dropped_and_predicted_as_nan(term):
    data = with_gaps(frame())
    fit = qp.fit(f"y ~ {term} + g", data, sample_weight=data.w.to_numpy())
    assert fit._model.rows == len(data) - 4
    predicted = fit.predict(data)
    assert np.flatnonzero(np.isnan(predicted)).tolist() == [3, 7, 40]
    residuals = data.y - predicted
    assert np.nansum(data.w * np.abs(residuals)) / 2 == pytest.approx(fit.loss)
    assert np.isnan(fit.predict({"a": None, "g": "low"})).all()


def test_an_expression_may_fill_missing_values_itself():
    assert problem_of("b ~ I(a.fillna(0))", with_gaps(frame())).model.rows == 150


def test_a_large_factor_is_sparse():
    rng = np.random.default_rng(1)
    data = frame(6000).assign(firm=rng.integers(0, 2000, 6000))
    X = problem_of("y ~ C(firm) + a + C(firm):b", data).arrays.X
    assert isinstance(X, Csr)
    assert len(X.data) <= 3 * len(data)
    small = data[data.firm < 60]
    formula = "y ~ C(firm) * g + poly(a, 2):C(firm)"
    X = problem_of(formula, small).arrays.X
    assert isinstance(X, Csr)
    np.testing.assert_allclose(to_dense(X), formulaic.model_matrix(formula, small).rhs.iloc[:, 1:])


def test_on_names_terms_and_columns():
    data, formula = frame(), "y ~ a + C(g) * np.log(b) + bs(w, df=4)"
    on = ["C(g)", "np.log(b):C(g)", "bs(w,df=4)"]
    fit = qp.fit(formula, data, lam=1e6, penalty=qp.Lasso(on=on))
    assert [fit.feature_names[j] for j in np.flatnonzero(fit.coef)] == ["a", "np.log(b)"]
    fit = qp.fit(formula, data, constraints=qp.Bounds(7, 7, on="C(g)[T.top]"))
    assert fit.to_frame().coef["C(g)[T.top]"] == 7
    with pytest.raises(ValueError, match="no term or column named 'g'"):
        qp.fit(formula, data, penalty=qp.Lasso(on="g"))


def test_names_and_values_are_never_code(tmp_path):
    trace = tmp_path / "ran"
    code = f"open({str(trace)!r}, 'w')"
    data = frame()[["y", "a", "g", "w"]].replace({"g": {"mid": code, "top": "{0.__class__}"}})
    data = data.rename(columns={"a": code, "w": "1/0"})
    fit = qp.fit("y ~ .", data, lam=1.0, penalty=qp.Lasso(on=code), sample_weight="1/0")
    assert fit.feature_names == (code, f"g[T.{code}]", "g[T.{0.__class__}]", "1/0")
    assert np.isfinite(pickle.loads(pickle.dumps(fit)).predict(data)).all()
    assert np.isfinite(qp.fit(f"y ~ np.abs(`{code}`) + C(g)", data).predict(data)).all()
    assert not trace.exists()


def test_columns_may_share_the_names_of_transforms():
    data = frame()
    renamed = data.rename(columns={"g": "C", "a": "scale", "b": "np"})
    fit = qp.fit("y ~ C(C) + scale(scale) + np.log(np)", renamed)
    np.testing.assert_allclose(fit.coef, qp.fit("y ~ C(g) + scale(a) + np.log(b)", data).coef)


def halved(values):
    return values / 2


def test_the_callers_constants_functions_and_modules_are_kept():
    data, knots = frame(), [2.0, 3.0]
    formula = "y ~ bs(b, knots=knots) + halved(a) + I(w * math.pi) + pd.cut(h, [-1, 1, 3])"
    fit = qp.fit(formula, data)
    expected = fit.predict(data)
    knots[0] = math.nan
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fit)).predict(data[:4]), expected[:4])


@pytest.mark.parametrize(
    ("formula", "options", "error", "message"),
    [
        ("y ~ a + absent", {}, ValueError, "no column named 'absent'"),
        ("y ~ np.log(absent)", {}, ValueError, "no column named 'absent'"),
        ("y ~ I(a * outside)", {}, ValueError, "no column named 'outside'"),
        ("y ~ a", {"sample_weight": "v"}, ValueError, "'v', which sample_weight needs"),
        ("y ~ a", {"sample_weight": [1.0, 2.0]}, ValueError, "the data has 150 rows"),
        ("y ~ a", {"sample_weight": frame().w[::-1]}, ValueError, "index of sample_weight"),
        ("y ~ a", {"fit_intercept": False}, ValueError, "write '- 1'"),
        ("a + b", {}, ValueError, "response ~ terms"),
        ("y ~ a | g", {}, ValueError, "response ~ terms"),
        ("y + a ~ b", {}, ValueError, "one response"),
        ("g ~ a", {}, TypeError, "one column of numbers"),
        ("y ~ a +* (b", {}, ValueError, "cannot be parsed"),
        ("y ~ s(a)", {}, ValueError, "fit_additive"),
        ("y ~ np.log(h)", {}, ValueError, r"np.log\(h\) is infinite in row"),
        ("y ~ np.mean(a)", {}, ValueError, "one value for each row"),
        ("y ~ C(g, levels=['low', 'mid'])", {}, ValueError, "unseen level 'top'"),
        ("y ~ C(g, contr.treatment('none'))", {}, ValueError, "cannot be coded"),
        ("y ~ day", {}, TypeError, "dates"),
        ("y ~ empty", {}, ValueError, "each has a missing value"),
    ],
)
def test_bad_formulas_are_refused(formula, options, error, message):
    data = frame().assign(day=pd.date_range("2020-01-01", periods=150), empty=None)
    outside = np.ones(len(data))  # noqa: F841
    with pytest.raises(error, match=message):
        qp.fit(formula, data, **options)


def test_bad_new_frames_are_refused():
    data = frame()
    fit = qp.fit("y ~ a + g + np.log(b)", data)
    b = data.b  # noqa: F841
    with pytest.raises(ValueError, match="g has the unseen level 'new'; the model knows"):
        fit.predict(data.assign(g="new"))
    with pytest.raises(ValueError, match="no column named 'b'"):
        fit.predict(data.drop(columns="b"))
    with pytest.raises(TypeError, match="a holds categories or text"):
        fit.predict(data.assign(a="1"))
    with pytest.raises(TypeError, match="only a formula's data has"):
        qp.fit(data[["a"]], data.y, sample_weight="w")
    assert fit.predict(data[:0]).shape == (0,)


def test_every_call_takes_a_formula():
    data, formula = with_gaps(frame()), "y ~ a + C(g) * np.log(b)"
    y, X = formulaic.model_matrix(formula, data)
    arrays, weights = (pd.DataFrame(X).iloc[:, 1:], y.y), data.w[X.index]
    calls = [
        lambda *given, **more: qp.fit_path(*given, **more).select(),
        lambda *given, **more: qp.fit_process(*given, **more).at(0.31),
        lambda *given, **more: qp.fit_quantiles(*given, [0.31, 0.35], **more),
        lambda *given, **more: qp.cross_validate(*given, **more).best,
        lambda *given, **more: qp.fit_nonconvex(*given, **more),
        lambda *given, **more: qp.best_subset(*given, 2, **more),
        lambda *given, **more: qp.least_squares.fit_path(*given, **more).at(3.0),
        lambda *given, **more: qp.least_squares.sqrt_lasso(*given, **more),
    ]
    for call in calls:
        result = pickle.loads(pickle.dumps(call(formula, data, sample_weight="w")))
        assert f"formula: {formula}\n4 rows with missing values dropped" in result.summary()
        expected = call(*arrays, sample_weight=weights)
        np.testing.assert_allclose(result.coef, expected.coef, atol=1e-9)
        np.testing.assert_allclose(result.predict(data.loc[X.index]), expected.predict(arrays[0]))

    for call in qp.fit_path, qp.fit_process, qp.cross_validate, qp.least_squares.fit_path:
        assert "4 rows with missing values dropped" in call(formula, data).summary()

    lam = qp.pivotal_lambda(arrays[0], 0.3, sample_weight=weights)
    assert qp.pivotal_lambda(formula, data, 0.3, sample_weight="w") == pytest.approx(lam)
    one_sided = qp.pivotal_lambda(formula[2:], data.dropna(), tau=0.3, sample_weight="w")
    assert one_sided == pytest.approx(lam)
    fit = qp.fit(formula, data)
    by_term = qp.adaptive_weights(fit, penalty=qp.Lasso(on="C(g)"))
    np.testing.assert_allclose(by_term, 1 / np.abs(fit.coef[1:3]))


@pytest.mark.parametrize("tau", [0.3, [0.2, 0.8]])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_trend_takes_a_formula(tau, library):
    data = with_gaps(frame()).set_axis(np.arange(150)[::-1])
    kept = data.dropna(subset=["a", "y"])
    plain = qp.fit_trend(np.exp(kept.a), kept.y, tau, sample_weight=kept.w, groups=kept.h, cv=3)
    trend = qp.fit_trend("y ~ np.exp(a)", library(data), tau, sample_weight="w", groups="h", cv=3)
    trend = pickle.loads(pickle.dumps(trend))
    np.testing.assert_array_equal(trend.lam, plain.lam)
    np.testing.assert_array_equal(trend.predict(library(kept)), plain.fitted)
    np.testing.assert_array_equal(trend.predict([1.0, 2.0]), plain.predict([1.0, 2.0]))
    assert np.isnan(trend.predict(library(data))[[3, 40]]).all()
    assert "3 rows with missing values dropped" in trend.summary()


def test_the_folds_of_a_trend_count_the_rows_of_its_data():
    data, rows = with_gaps(frame()), np.arange(150)
    is_kept = data[["a", "y"]].notna().all(axis=1).to_numpy()

    def folds(of):
        return [(np.flatnonzero(of % 3 != k), np.flatnonzero(of % 3 == k)) for k in range(3)]

    plain = qp.fit_trend(data.a[is_kept], data.y[is_kept], cv=folds(rows[is_kept]))
    assert qp.fit_trend("y ~ a", data, cv=folds(rows)).lam == plain.lam


@pytest.mark.parametrize("tau", [0.5, [0.2, 0.8]])
def test_a_trend_in_dates_names_its_axes(tau):
    from matplotlib.figure import Figure

    data = frame().assign(**{"$^{$": pd.date_range("2020", periods=150)})
    ax = qp.fit_trend("y ~ `$^{$`", data, tau, lam=50.0).plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$^{$", "y")


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ a:b", "y ~ 1", "y ~ s(a)", "y ~ a - 1"])
def test_a_trend_has_one_variable(formula):
    with pytest.raises(ValueError, match="one variable"):
        qp.fit_trend(formula, frame())


def test_the_intercept_also_goes_by_formulaics_name():
    result = qp.inference("y ~ a", frame())
    assert result.wald("Intercept").statistic == result.wald("(intercept)").statistic


def test_a_function_from_r_gets_advice_even_if_a_variable_has_its_name():
    factor = 2  # noqa: F841
    with pytest.raises(ValueError, match=r"write C\(\)"):
        qp.fit("y ~ factor(g)", frame())


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_long_identifiers_stay_apart_beside_a_missing_one(library):
    data = frame()
    data["unit"] = (data.h.astype("Int64") + 2**60).mask(data.index == 5)
    data["flag"] = data.flag.astype("boolean").mask(data.index == 5)
    whole, given = data.dropna(), library(data)
    fit, plain = (qp.fit("y ~ a + C(unit) + C(flag)", each) for each in (given, whole))
    assert fit.feature_names == plain.feature_names
    assert len(fit.coef) == 5
    np.testing.assert_array_equal(np.delete(fit.predict(given), 5), plain.predict(whole))

    result = qp.inference("y ~ a", given, absorb="unit", cluster="unit", sample_weight="unit")
    assert result.n_clusters == len(result.effects["unit"]) == 4
    assert np.flatnonzero(np.isnan(result.predict(given))).tolist() == [5]


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("y ~ .", "y ~ a + b + w"),
        ("y ~ `1` + I(`1`**2) - 1", "y ~ b + I(b**2) - 1"),
        ("y ~ . - `1`", "y ~ a + w"),
        ("`1` ~ .", "b ~ a + w + y"),
        ("y ~ . + np.exp( a )", "y ~ a + b + w + np.exp(a)"),
        ("y ~ `np.exp(a)` + np.exp(a)", "y ~ w + np.exp(a)"),
    ],
)
def test_a_column_is_not_taken_for_the_code_that_its_name_reads_like(formula, same):
    data = frame()[["a", "b", "w", "y"]]
    renamed = data.rename(columns={"b": 1, "w": "np.exp(a)"})
    fit, plain = qp.fit(formula, renamed), qp.fit(same, data)
    np.testing.assert_allclose(fit.coef, plain.coef)
    np.testing.assert_allclose(fit.predict(renamed), plain.predict(data))


def test_a_formula_that_cannot_be_parsed_is_refused_in_plain_text():
    with pytest.raises(ValueError, match="cannot be parsed") as caught:
        qp.fit("y ~ a +", frame())
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("call", [qp.inference, qp.fit_additive, qp.fit_quantiles])
def test_a_call_for_several_levels_says_where_levels_by_row_belong(call):
    with pytest.raises(TypeError, match="PerRow is for fit"):
        call("y ~ a", frame(), qp.PerRow("w"))
