"""Labelled input gives what plain arrays give in the order of X, or is refused."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline

import quantilepath as qp
from cases import regression
from quantilepath.sklearn import QuantileRegressor, QuantileRegressorCV, QuantileRegressorIC

X, y = regression(41, 4)
SHUFFLE = [2, 0, 3, 1]
VALUES = np.array([0.1, 0.25, 0.7, 3.0])
MATRIX = np.array([[1.0, -2, 0, 0.5], [0, 1, 3, -1]])
LABELS = {
    "text": list("abcd"),
    "default": pd.RangeIndex(4),
    "falling range": pd.RangeIndex(3, -1, -1),
    "years": [2020, 2021, 2022, 2023],
    "dates": pd.date_range("2020", periods=4),
    "mixed": [("a", 1), ("a", 2), "b", 7],
}
FRAME = pd.DataFrame(X, columns=LABELS["text"])
LIBRARIES = {
    "pandas": lambda frame: frame,
    "pandas on arrow": lambda frame: frame.astype("float64[pyarrow]"),
    "pandas sparse": lambda frame: frame.astype(pd.SparseDtype(float, 0)),
    "polars": pl.from_pandas,
    "polars lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
}
# Each makes arguments from a maker of vectors and a maker of matrices.
TERMS = {
    "weights": lambda v, m: {"penalty": qp.Lasso(v(VALUES))},
    "infinite weight": lambda v, m: {"penalty": qp.Lasso(v([np.inf, 1, 2, 3]))},
    "D": lambda v, m: {"penalty": m(MATRIX)},
    "stacked D": lambda v, m: {"penalty": [qp.Lasso(), m(MATRIX)]},
    "D by rows": lambda v, m: {"penalty": [v(MATRIX[0]), v(MATRIX[1])]},
    "x of a trend": lambda v, m: {"penalty": qp.Trend(1, v(VALUES))},
    "mask": lambda v, m: {"penalty": qp.Lasso(on=v([True, True, False, False]))},
    "bounds": lambda v, m: {"constraints": qp.Bounds(v(-VALUES), v(VALUES))},
    "C": lambda v, m: {"constraints": qp.Inequality(m(MATRIX), [9, 9])},
    "one row": lambda v, m: {"constraints": qp.Equality(v(VALUES), 1)},
    "x of a shape": lambda v, m: {"constraints": qp.Convex(v(VALUES))},
}
CALLS = {
    "fit_path": lambda X, **terms: qp.fit_path(X, y, **terms).coef,
    "fit_process": lambda X, **terms: qp.fit_process(X, y, 2.0, **terms).coef,
    "fit_quantiles": lambda X, **terms: qp.fit_quantiles(X, y, [0.4, 0.5], 2.0, **terms).coef,
    "cross_validate": lambda X, **terms: qp.cross_validate(X, y, cv=2, **terms).mean_loss,
    "fit_nonconvex": lambda X, **terms: qp.fit_nonconvex(X, y, 0.5, 2.0, **terms).coef,
    "least_squares": lambda X, **terms: qp.least_squares.fit_path(X, y, **terms).coef,
    "estimator": lambda X, **terms: clone(QuantileRegressor(alpha=0.05, **terms)).fit(X, y).coef_,
}


def each(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


def shuffled(labels):
    return (
        lambda values: pd.Series(values, labels).iloc[SHUFFLE],
        lambda values: pd.DataFrame(values, columns=labels).iloc[:, SHUFFLE],
    )


@each("terms", TERMS)
@each("call", CALLS)
def test_every_call_matches_terms_by_name(call, terms):
    expected = call(X, **terms(np.array, np.array))
    assert_allclose(call(FRAME, **terms(*shuffled(FRAME.columns))), expected, atol=1e-9)


@each("terms", TERMS)
@each("labels", LABELS)
def test_any_kind_of_label_is_matched_or_refused(labels, terms):
    frame, expected = pd.DataFrame(X, columns=labels), terms(np.array, np.array)
    given = pickle.loads(pickle.dumps(terms(*shuffled(labels))))
    assert_allclose(qp.fit(frame, y, lam=2, **given).coef, qp.fit(X, y, lam=2, **expected).coef)
    with pytest.raises(ValueError, match=r"labels of .* differ.* lacks .* unknown .*'99'"):
        qp.fit(frame, y, **terms(*shuffled([*labels[:3], 99])))


@each("library", LIBRARIES)
def test_every_library_keeps_its_names(library):
    other = library(FRAME.iloc[:, SHUFFLE].assign(extra=1.0))
    fit = qp.fit(library(FRAME), y)
    assert fit.feature_names == tuple("abcd")
    assert_allclose(fit.predict(other), qp.fit(X, y).predict(X))
    C = library(shuffled(FRAME.columns)[1](MATRIX))
    assert_allclose(MATRIX @ qp.fit(FRAME, y, constraints=qp.Equality(C, [1, 2])).coef, [1, 2])
    with pytest.raises(ValueError, match="no columns named 'a'"):
        fit.predict(library(FRAME.rename(columns={"a": "z"})))
    spoiled = library(FRAME.assign(c=FRAME.c.where(FRAME.index != 5)))
    for call in fit.predict, lambda X: qp.fit(X, y), lambda X: qp.least_squares.fit_path(X, y):
        with pytest.raises(ValueError, match=r"X contains NaN.*column 'c'"):
            call(spoiled)


@pytest.mark.parametrize(
    "column", [pa.array(["u"] * 41), pa.array([1] * 41).dictionary_encode(), pa.array([[1]] * 41)]
)
def test_an_arrow_column_that_is_not_numeric_is_named(column):
    with pytest.raises(TypeError, match="X column 'z' is categorical"):
        qp.fit(pa.Table.from_pandas(FRAME).append_column("z", column), y)


@each("labels", LABELS)
def test_new_rows_and_starts_are_matched(labels):
    frame = pd.DataFrame(X, columns=labels)
    frames, expected = (frame, frame.iloc[:, SHUFFLE], frame.iloc[:, ::-1]), qp.fit(X, y)
    adaptive = qp.fit_nonconvex(X, y, 0.5, 2.0, "adaptive", initial=expected).predict(X)
    ordered = qp.fit_quantiles(X, y, [0.45, 0.5], noncrossing_at=9 * X).objective
    for fitted in frames:
        fit = pickle.loads(pickle.dumps(qp.fit(fitted, y)))
        for new in frames:
            assert_allclose(fit.predict(new), expected.predict(X))
            result = qp.fit_nonconvex(new, y, 0.5, 2.0, "adaptive", initial=fit)
            assert_allclose(result.predict(new), adaptive)
            joint = qp.fit_quantiles(fitted, y, [0.45, 0.5], noncrossing_at=9 * new)
            assert_allclose(joint.objective, ordered)
        weights = qp.adaptive_weights(fit, penalty=shuffled(labels)[1](MATRIX))
        assert_allclose(weights, 1 / np.abs(MATRIX @ expected.coef))
    with pytest.raises(ValueError, match="labels of warm_start differ"):
        qp.fit(frame.set_axis([5, 6, 7, 8], axis=1), y, warm_start=fit)


def test_columns_with_levels_or_repeats():
    levels = FRAME.set_axis(pd.MultiIndex.from_product([list("ab"), list("uv")]), axis=1)
    expected = qp.fit(X, y).predict(X)
    assert_allclose(qp.fit(levels, y).predict(levels.iloc[:, SHUFFLE]), expected)
    assert_allclose(qp.fit(FRAME[[]], y).predict(FRAME), np.full(len(y), np.median(y)))
    repeats = FRAME.astype("Float64").set_axis(list("aabc"), axis=1)
    assert_allclose(qp.fit(repeats, y).predict(repeats), expected)
    assert_allclose(qp.fit(FRAME, y).predict(pd.concat([levels, levels, FRAME], axis=1)), expected)
    with pytest.raises(ValueError, match="2 entries named 'a'"):
        qp.fit(repeats, y, penalty=qp.Lasso({"a": 1, "b": 2, "c": 3}))


@pytest.mark.parametrize("kind", [QuantileRegressor, QuantileRegressorIC, QuantileRegressorCV])
def test_estimators_match_integer_labels(kind):
    frame = pd.DataFrame(X)
    model = pickle.loads(pickle.dumps(kind().fit(frame[SHUFFLE], y)))
    assert_allclose(model.predict(frame), model.predict(X[:, SHUFFLE]))
    assert_allclose(model.fit(X, y).predict(frame), model.predict(X))
    with pytest.raises(ValueError, match="y has masked"):
        model.fit(X, np.ma.masked_less(y, 0))


def test_what_has_no_names_pairs_by_position():
    expected = qp.fit(X, y, lam=2, penalty=qp.Lasso(VALUES))
    for design, weights in (FRAME, pd.Series(VALUES)), (X, pd.Series(VALUES, list("dcba"))):
        fit = qp.fit(design, y, lam=2, penalty=qp.Lasso(weights))
        assert_allclose(fit.predict(pd.DataFrame(X)), expected.predict(FRAME))
    with pytest.raises(ValueError, match="X has 5 columns"):
        qp.fit(pd.DataFrame(X), y).predict(pd.DataFrame(np.c_[y, X]))
    limits = qp.Bounds(pd.Series(-VALUES, list("abcd")), pd.Series(VALUES, list("dcba")))
    for design in X, pd.DataFrame(X):
        with pytest.raises(ValueError, match="labels of lower and upper differ"):
            qp.fit(design, y, constraints=limits)


@pytest.mark.parametrize(
    "upper",
    [
        {"d": -2, "b": -1},
        pd.Series({"d": -2, "a": -9, "c": -9, "b": -1}),
        pd.Series({"d": -2, "b": -1}).to_frame(),
        pl.DataFrame({"d": [-2], "b": [-1]}),
    ],
)
def test_labelled_values_on_some_columns(upper):
    fit = qp.fit(FRAME, y, constraints=qp.Bounds(upper=upper, on=["b", "d"]))
    assert_array_equal(
        fit.coef, qp.fit(X, y, constraints=qp.Bounds(None, [-1, -2], on=[1, 3])).coef
    )


def test_integers_in_on():
    def held(labels, on):
        frame = pd.DataFrame(X, columns=labels)
        return np.flatnonzero(qp.fit(frame, y, constraints=qp.Bounds(0, 0, on=on)).coef == 0)

    assert held(LABELS["years"], [2021]) == held(LABELS["years"], [1]) == 1
    assert held(SHUFFLE, pd.Index([0])) == held(SHUFFLE, ["0"]) == 1
    assert held(LABELS["dates"], LABELS["dates"][1:2]) == held(list("abcd"), pa.array(["b"])) == 1
    assert held(list("abcd"), pd.Series([1])) == 1
    with pytest.raises(ValueError, match="positions or the integer labels"):
        held(SHUFFLE, [0])
    assert qp.best_subset(pd.DataFrame(X, columns=SHUFFLE), y, 2).loss == pytest.approx(
        qp.best_subset(X, y, 2).loss
    )


def test_row_labels_of_constraints_and_edges():
    E = pd.DataFrame(MATRIX, ["u", "v"], FRAME.columns)
    equality = qp.Equality(E, pd.Series({"v": 2, "u": 1}))
    assert_allclose(MATRIX @ qp.fit(FRAME, y, constraints=equality).coef, [1, 2])
    assert copy.deepcopy(equality) == equality != qp.Equality(MATRIX, [1, 2])
    assert b"quantilepath._" not in pickle.dumps(equality)
    with pytest.raises(ValueError, match="labels of d differ from those of the rows of C"):
        qp.Inequality(E, pd.Series({"w": 2, "u": 1}))
    edges = pd.DataFrame([[0, 1], [1, 3]], ["u", "v"])
    assert qp.Graph(edges, pd.Series({"v": 2, "u": 1})) == qp.Graph(edges.to_numpy(), [1, 2])


def test_a_series_is_matched_to_the_rows_of_y():
    dates = pd.date_range("2020", periods=len(y))
    series, floor = pd.Series(y, dates), np.linspace(-3, 3, len(y))
    limit = qp.Bounds(pd.Series(floor, dates)[::-1])
    expected = qp.fit_trend(None, y, lam=1, constraints=qp.Bounds(floor)).objective
    rows = pd.DataFrame({"x": dates, "y": y, "floor": floor}).sample(frac=1, random_state=0)
    for fit in (
        qp.fit(None, series, lam=1, penalty=qp.Trend(), constraints=limit),
        qp.fit_trend(None, series[::-1], lam=1, constraints=limit),
        qp.fit_trend(dates.to_numpy(), y, lam=1, constraints=limit),
        qp.fit_trend(rows.x, rows.y, lam=1, constraints=qp.Bounds(rows.floor)),
    ):
        assert fit.objective == pytest.approx(expected)


def test_a_lambda_per_level_is_matched():
    lams = pd.Series({0.7: 2.0, 0.3: 1.0})
    assert qp.fit_quantiles(X, y, [0.3, 0.7], lams).lam.tolist() == [1, 2]


def test_inference_holds_an_aliased_column_by_position():
    frame = pd.DataFrame(np.c_[X, X[:, 0]], columns=[4, 3, 2, 1, 0])
    with pytest.warns(qp.QuantilePathWarning, match="aliased coefficient 0"):
        assert np.isnan(qp.inference(frame, y).coef).tolist() == [False] * 5 + [True]


def test_stored_zeros_are_zeros():
    D = sparse.csr_array(np.diff(np.eye(4), axis=0))
    D.data[:2] = 0
    assert qp.pivotal_lambda(X, penalty=D) == qp.pivotal_lambda(X, penalty=D.toarray())
    assert qp.Equality(D, 0) == qp.Equality(sparse.csr_array(D.toarray()), 0)
    assert D.nnz == 6


def test_messages_name_the_column():
    with pytest.raises(ValueError, match="upper contains NaN, labelled 'b'"):
        qp.Bounds(upper=pd.Series({"a": 1, "b": np.nan}))
    with pytest.raises(qp.InfeasibleError, match=r"NonNegative\(\) at coefficient c"):
        qp.fit(FRAME, y, constraints=[qp.NonNegative(), qp.Bounds(upper=-1, on="c")])


GROUPS = np.arange(len(y)) // 4


@pytest.mark.parametrize(
    "labels",
    [
        [np.nan, *map(str, GROUPS[1:])],
        [np.ma.masked, *GROUPS[1:]],
        np.ma.masked_equal(GROUPS, 0),
        pd.Series([None, *GROUPS[1:]], dtype="Int64"),
        pd.Categorical([None, *GROUPS[1:]]),
        np.array(["NaT", *GROUPS[1:].astype("M8[D]")], dtype="M8[ns]"),
        pl.Series([None, *map(str, GROUPS[1:])], dtype=pl.Categorical),
        pa.array([None, *GROUPS[1:]]).dictionary_encode(),
        pa.table({"g": pa.array([None, *GROUPS[1:]]).dictionary_encode()}),
        pa.chunked_array([pa.array([None, *map(str, GROUPS[1:])]).dictionary_encode()]),
    ],
)
def test_missing_labels_are_refused(labels):
    with pytest.raises(ValueError, match=r"cluster has missing labels, first at \[0\]"):
        qp.inference(X, y, cluster=labels)
    for cv in 2, GroupKFold(2):
        with pytest.raises(ValueError, match="groups has missing labels"):
            qp.cross_validate(X, y, cv=cv, groups=labels)


def test_masked_rows_in_a_list_are_refused():
    with pytest.raises(ValueError, match="X has masked"):
        qp.fit(list(np.ma.masked_equal(X, X[5, 1])), y)


def test_a_number_and_its_text_are_two_labels():
    assert qp.inference(X, y, cluster=[*range(20), *map(str, range(21))]).n_clusters == 41


def test_nested_parameters_replace_the_term():
    penalty = qp.Fused()
    model = QuantileRegressor(alpha=0.05, penalty=penalty, constraints=[qp.Bounds(), qp.SumTo(1)])
    model.set_params(penalty__sparsity=2, constraints__1__total=3)
    assert (penalty, model.penalty) == (qp.Fused(), qp.Fused(2))
    assert model.get_params()["constraints__1__total"] == 3
    assert clone(model).set_params(**model.get_params()).constraints == [qp.Bounds(), qp.SumTo(3)]
    grid = {"quantileregressor__penalty__sparsity": [1e3, 0.0]}
    search = GridSearchCV(make_pipeline(model.set_params(constraints=())), grid, cv=2).fit(X, y)
    assert search.best_estimator_[0].penalty == qp.Fused(0)
    with pytest.raises(ValueError, match="Invalid parameter 'penalty__order'"):
        model.set_params(penalty__order=1)


@pytest.mark.parametrize(("cv", "groups"), [(GroupKFold(3), GROUPS), (3, GROUPS), (KFold(3), None)])
def test_groups_are_routed(cv, groups):
    expected = QuantileRegressorCV(cv=cv).fit(X, y, groups=groups).mean_loss_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(QuantileRegressorCV(cv=cv)).fit(X, y, groups=GROUPS)
    assert_array_equal(pipeline[0].mean_loss_, expected)
