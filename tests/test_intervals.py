"""Intervals cover, agree with their tests, and claim no certainty that the data do not give."""

import pickle
import warnings

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import quantilepath as qp
from benchmarks.intervals import Cell, coverage, intervals
from cases import regression
from oracle import Case, optimum
from quantilepath._inference.sample import FittedSample
from quantilepath._inference.study import Study
from quantilepath._inference.walk import ScoreWalk
from quantilepath._input.problem import build_problem
from quantilepath._quantile.solve import solve

METHODS = ["auto", "rank", "nid", "ker", "iid", "bootstrap"]
X, y = regression(201, 3)


def draw(cell):
    return cell.draw(np.random.default_rng(0))


@pytest.mark.parametrize("offset", [-50.0, 50.0])
@pytest.mark.parametrize("is_tied", [False, True])
def test_the_walk_gives_the_slopes_of_the_least_loss(is_tied, offset):
    design, response = regression(25, 2)
    response = response.round() if is_tied else response
    problem = build_problem(design, response, 0.3, (), (), None, True)
    sample = FittedSample(Study(problem, None), 0.3, solve(problem, 0.0))
    steps = ScoreWalk(sample, intercept_as_column=False).steps(1, offset, 100.0)
    distances = np.append(steps.distances, steps.distances[-1] + 1)
    values = sample.estimate[1] + np.sign(offset) * distances
    losses = [optimum(Case(design[:, 1:], response - b * design[:, 0], 0.3), 0) for b in values]
    assert len(values) > 5
    assert_allclose(np.diff(losses), steps.outer * np.diff(distances), atol=1e-7)


@pytest.mark.parametrize(
    ("cell", "method"),
    [
        (Cell(100, 0.95, widening=2), "auto"),
        (Cell(200, 0.9, ones=12), "auto"),
        (Cell(50, 0.99, widening=3), "auto"),
        (Cell(60, 0.5, weights=1.5), "auto"),
        (Cell(150, 0.1, informative=True), "auto"),
        (Cell(120, 0.5, units=20, clustered=True), "auto"),
        (Cell(100, 0.5, units=20, effects=True, clustered=True), "auto"),
        (Cell(1200, 0.5, widening=3, weights=0.5), "auto"),
        (Cell(300, 0.5, weights=1.5), "iid"),
        (Cell(200, 0.5, bounded=True), "nid"),
    ],
    ids=str,
)
def test_hard_designs_are_covered(cell, method):
    shares = coverage(cell, intervals(cell, method, 120, 0))
    assert shares[int(cell.effects) :].min() >= 0.88


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "cell",
    [
        Cell(80, 0.8, columns=6),
        Cell(300, 0.9, ones=15),
        Cell(1500, 0.5, ones=25),
        Cell(200, 0.5, columns=6, bounded=True),
        Cell(200, 0.3, units=20, clustered=True, weights=0.5),
    ],
    ids=str,
)
def test_every_view_of_a_result_agrees(cell, method):
    fresh = qp.inference(**draw(cell), method=method, n_resamples=30)
    result = pickle.loads(pickle.dumps(fresh))
    assert result.summary(0.9) == fresh.summary(0.9)
    inner = np.column_stack([result.coef] * 2)
    for level in (0.01, 0.3, 0.5, 0.8, 0.95, 0.999, 1 - 1e-9):
        ends = result.conf_int(level)
        assert np.all((ends[:, 0] <= inner[:, 0]) & (inner[:, 1] <= ends[:, 1]))
        assert_array_equal(result.p_value < 1 - level, (ends[:, 0] > 0) | (ends[:, 1] < 0))
        assert_array_equal(result.to_frame(level)[["lower", "upper"]], ends)
        inner = ends
    if not cell.bounded:
        length = 2 * stats.t.ppf(0.975, result.df_residual) * result.std_error
        assert_allclose(np.diff(result.conf_int())[:, 0], length)
    finite = np.isfinite(result.std_error)
    assert np.linalg.eigvalsh(result.cov[np.ix_(finite, finite)]).min() > 0


def test_large_samples_take_the_sandwich_for_all_but_rare_terms():
    arguments = draw(Cell(5000, 0.75, widening=1))
    result, plain = qp.inference(**arguments), qp.inference(**arguments, method="nid")
    assert result.method == "nid"
    assert_array_equal(result.cov, plain.cov)
    rare = qp.inference(**draw(Cell(5000, 0.75, ones=20)))
    assert (rare.method, rare.inverted.tolist()) == ("robust", [False, True, False])


def test_a_large_model_without_a_constant_is_not_certain():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(5000, 2))
    result = qp.inference(design, rng.normal(size=5000), fit_intercept=False)
    assert_allclose(result.std_error, np.sqrt(np.pi / 2 / 5000), rtol=0.15)


@pytest.mark.parametrize("method", ["auto", "rank"])
def test_an_end_that_the_data_do_not_bound_is_infinite(method):
    # With chance 0.36, none of the 20 rows lies above their quantile.
    result = qp.inference(**draw(Cell(500, 0.95, ones=20)), method=method)
    assert np.isinf(result.conf_int()).tolist() == [[False, False], [False, True], [False, False]]
    assert result.std_error[1] == np.inf
    assert "term x0: the data set no bound" in result.summary()


def test_unit_effects_with_no_rows_beyond_the_quantile_warn():
    with pytest.warns(qp.QuantilePathWarning, match="biased if the spread of y depends on X"):
        qp.inference(**draw(Cell(60, 0.9, units=12, effects=True)))


def test_a_single_quantile_lies_between_the_exact_order_statistics():
    values = np.sort(y)
    lower, upper = qp.inference(np.ones((201, 1)), values, 0.2, fit_intercept=False).conf_int()[0]
    first, last = stats.binom.interval(0.95, 201, 0.2)
    assert values[int(first) - 2] < lower < values[int(first) + 1]
    assert values[int(last) - 2] < upper < values[int(last) + 1]


@pytest.mark.parametrize("method", ["auto", "rank"])
@pytest.mark.parametrize("rows", [150, 1500])
def test_inversion_is_valid_for_tied_y(rows, method):
    rng, hits = np.random.default_rng(0), []
    for _ in range(6000 // rows):
        design = np.column_stack([rng.random(rows) < 0.5, rng.normal(size=rows)])
        counts = rng.poisson(3, rows) + design[:, 0]
        result = qp.inference(design, counts, 0.45, method=method)
        lower, upper = result.conf_int().T
        hits.append((lower <= [3, 1, 0]) & (upper >= [3, 1, 0]))
        assert result.std_error.min() > 1e-3
        assert result.p_value[2] > 1e-3
    assert np.mean(hits) >= 0.93


def test_the_bootstrap_gives_no_error_for_tied_y():
    counts = np.random.default_rng(0).poisson(2, 201)
    with pytest.warns(qp.QuantilePathWarning, match="y is tied"):
        result = qp.inference(X, counts, method="bootstrap", n_resamples=20)
    assert np.isnan([result.std_error, result.p_value, *result.conf_int().T]).all()
    assert "y is tied" in pickle.loads(pickle.dumps(result)).summary()


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_fit_gives_no_error(method):
    with pytest.warns(qp.QuantilePathWarning, match="passes through every row"):
        result = qp.inference(X, np.full(201, 3.0), method=method, n_resamples=5)
    assert np.isnan([result.std_error, result.p_value]).all()


def test_a_group_of_one_value_gives_no_error():
    group = np.arange(201) < 100
    with pytest.warns(qp.QuantilePathWarning, match=r"\(intercept\): y is tied"):
        result = qp.inference(group[:, None], np.where(group, y, 3.0))
    assert np.isnan(result.std_error).tolist() == [True, False]


@pytest.mark.parametrize("method", METHODS)
def test_a_clusters_own_effect_has_no_error(method):
    arguments = draw(Cell(600, 0.5, units=10, effects=True, clustered=True))
    with pytest.warns(qp.QuantilePathWarning, match="rests on a single cluster"):
        result = qp.inference(**arguments, method=method, n_resamples=20)
    assert np.flatnonzero(~np.isnan(result.std_error)).tolist() == [1, 2]
    assert_array_equal(np.isnan(result.p_value), np.isnan(result.std_error))
    assert np.isfinite(result.coef).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_binding_bound_gives_no_certainty(method):
    options = {"method": method, "n_resamples": 30}
    response = y - (5 + qp.fit(X, y).coef[0]) * X[:, 0]
    free = qp.inference(X, response, **options)
    result = qp.inference(X, response, constraints=qp.NonNegative(on=[0]), **options)
    assert_allclose(result.std_error, free.std_error)
    assert (result.coef[1], result.p_value[1]) == (0, 1)
    assert_allclose(result.conf_int()[1], [0, free.conf_int()[1, 1] - free.coef[1]])
    assert "an inequality binds" in result.summary()


def test_columns_that_only_bounds_tell_apart_have_no_error():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", qp.QuantilePathWarning)
        result = qp.inference(np.c_[X, X[:, 0]], y, constraints=qp.Bounds(-0.1, 0.1, on=[0, 3]))
    assert np.isnan(result.std_error).tolist() == [False, True, False, False, True]


def test_a_pickle_holds_no_rows_beyond_its_fit_and_residuals():
    result = qp.inference(**draw(Cell(20000, 0.5)), method="rank")
    assert len(pickle.dumps(result)) - len(pickle.dumps(result.fit)) < result.residuals.nbytes * 1.6


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_do_not_change_the_result(backend):
    with parallel_config(backend=backend):
        shared = qp.inference(X, y, n_jobs=2)
    assert_array_equal(shared.conf_int(), qp.inference(X, y).conf_int())
