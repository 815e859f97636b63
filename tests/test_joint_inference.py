"""Several levels, tests of hypotheses, bands and measures of fit."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import quantilepath as qp
from benchmarks.hypotheses import rejections
from benchmarks.intervals import Cell
from cases import regression
from oracle import Case, optimum

DATA = Path(__file__).parent / "data"
RECORDED = pd.read_csv(DATA / "quantreg_tests.csv").groupby(["data", "test"])
ENGEL, SIMULATED = pd.read_csv(DATA / "engel.csv"), pd.read_csv(DATA / "simulated.csv")
FORMULA = "y ~ size + noise + treated"
TAUS = [0.7, 0.3, 0.5]
X, y = regression(201, 3)


def assert_recorded(tests, data, kind):
    numbers = [(test.statistic, *test.df, test.p_value) for test in tests]
    assert_allclose(numbers, RECORDED.get_group((data, kind)).iloc[:, 2:], rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("data", ["engel", "simulated", "weighted"])
def test_equal_slopes_agree_with_quantreg(data):
    model = ("foodexp ~ income", ENGEL) if data == "engel" else (FORMULA, SIMULATED)
    weights = "weight" if data == "weighted" else None
    result = qp.inference(*model, [0.25, 0.5, 0.9], method="nid", sample_weight=weights)
    assert_recorded([result.test_equal_slopes()], data, "slopes")
    assert_recorded(map(result.test_equal_slopes, result.names[1:]), data, "each slope")


def test_wald_agrees_with_quantreg_in_every_form():
    result = qp.inference(FORMULA, SIMULATED, 0.25, method="nid")
    frame = pd.DataFrame({"treated": [1, 1], "noise": [0, 1e6]})
    repeated = np.eye(4)[[2, 3, 3]]
    for terms in ["noise", "treated"], sparse.csr_array(np.eye(4)[2:]), frame, repeated:
        assert_recorded([result.wald(terms)], "simulated", "wald")


@pytest.mark.parametrize("cluster", [None, np.arange(201) // 5])
@pytest.mark.parametrize("method", ["auto", "rank", "nid", "ker", "iid", "bootstrap"])
def test_each_level_is_as_by_itself(method, cluster):
    options = {"method": method, "cluster": cluster, "n_resamples": 30}
    result = pickle.loads(pickle.dumps(qp.inference(X, y, TAUS, **options)))
    assert np.linalg.eigvalsh(result.cov).min() > 0
    for level, tau in enumerate(TAUS):
        alone, block = qp.inference(X, y, tau, **options), slice(4 * level, 4 * level + 4)
        assert_allclose(result.cov[block, block], alone.cov, atol=1e-12)
        assert_allclose(result.to_frame(0.8).loc[tau], alone.to_frame(0.8))
        assert_allclose(result.conf_band(X)[..., level], alone.conf_band(X))
        assert result.pseudo_r2[level] == alone.pseudo_r2
    assert_allclose(result.residuals, y[:, None] - result.predict(X), atol=1e-12)


@pytest.mark.parametrize("cluster", [None, np.arange(3000) // 10])
def test_levels_correlate_as_their_resamples_do(cluster):
    arguments = Cell(3000, 0.5, widening=1, units=0 if cluster is None else 300).draw(
        np.random.default_rng(0)
    ) | {"tau": [0.4, 0.7], "cluster": cluster}
    results = [qp.inference(**arguments, method=m, n_resamples=400) for m in ("nid", "bootstrap")]
    ours, resampled = (r.cov / np.outer(r.std_error, r.std_error) for r in results)
    assert_allclose(ours, resampled, atol=0.2)
    assert np.diag(ours, 3).min() > 0.4


@pytest.mark.parametrize("method", ["auto", "nid"])
def test_tests_and_bands_of_one_term_agree_with_its_interval(method):
    result = qp.inference(X, y, 0.8, method=method)
    for name, p_value, ends in zip(result.names, result.p_value, result.conf_int(), strict=True):
        assert_allclose(result.wald(name).p_value, p_value)
        assert_allclose([result.wald(name, end).p_value for end in ends], 0.05)
    assert_allclose(result.conf_band(np.zeros((1, 3)), 0.9)[0], result.conf_int(0.9)[0])


def test_a_sandwich_gives_the_usual_band():
    result, rows = qp.inference(X, y, method="nid"), np.column_stack([np.ones(201), X])
    errors = np.sqrt(np.diag(rows @ result.cov @ rows.T))
    expected = stats.t.interval(0.95, 197, result.predict(X), errors)
    assert_allclose(result.conf_band(sparse.csr_array(X)).T, expected)


def test_an_inverted_band_does_not_depend_on_the_origin():
    near, far = (qp.inference(X + shift, y).conf_band(X + shift) for shift in (0, 1e4))
    assert_allclose(np.diff(far), np.diff(near), rtol=0.35)


def test_an_unbounded_term_opens_only_its_own_rows_and_restrictions():
    arguments = Cell(500, 0.95, ones=20).draw(np.random.default_rng(0))
    result = qp.inference(**arguments)
    assert np.isinf(result.conf_band([[0, 1], [1, 1]])).tolist() == [[False] * 2, [False, True]]
    assert result.wald(["x0", "x1"]).df[0] == 1
    assert_allclose(result.wald("x0").p_value, result.p_value[1])


def test_default_tests_keep_their_size():
    slopes, wald, missed = rejections(Cell(120, 0.5, columns=3), [0.25, 0.75], runs=100, seed=0)
    assert max(slopes, wald, missed) <= 0.1
    widening = Cell(400, 0.5, widening=3).draw(np.random.default_rng(0)) | {"tau": [0.25, 0.75]}
    assert qp.inference(**widening).test_equal_slopes().p_value < 0.01


def test_formulas_name_terms_and_columns_and_take_new_frames():
    data = SIMULATED.assign(g=np.array(list("abc"))[np.arange(150) % 3], school=np.arange(150) // 5)
    data.loc[3, "school"] = np.nan
    options = {"cluster": "school", "sample_weight": "weight"}
    result = qp.inference("y ~ np.exp(size) + C(g)", data, TAUS, **options)
    kept = data.dropna()
    matrix = np.column_stack([np.exp(kept["size"]), kept.g == "b", kept.g == "c"])
    plain = qp.inference(matrix, kept.y, TAUS, cluster=kept.school, sample_weight=kept.weight)
    assert result.wald("C(g)").statistic == pytest.approx(plain.wald(["x1", "x2"]).statistic)
    assert result.test_equal_slopes("C(g)").df == (4, 26)
    assert "1 row with missing values dropped" in result.summary()
    new = kept.iloc[:2].assign(size=[kept["size"].iloc[0], np.nan])
    bands = pickle.loads(pickle.dumps(result)).conf_band(new)
    assert_allclose(bands[0], plain.conf_band(matrix[:1])[0])
    assert np.isnan(bands[1]).all()


@pytest.mark.parametrize("weights", [None, np.arange(201) % 4.0])
def test_pseudo_r2_of_every_kind_of_fit(weights):
    def expected(fit):
        return 1 - fit.loss / optimum(Case(np.zeros((201, 1)), y, 0.3, weights=weights), 0)

    response, options = y.copy(), {"sample_weight": weights}
    results = [
        qp.fit(X, response, 0.3, lam=2.0, **options),
        qp.fit_path(X, response, 0.3, **options),
        qp.fit_process(X, response, **options),
    ]
    response[:] = 0
    for fit, path, process in results, pickle.loads(pickle.dumps(results)):
        for one in fit, path.select(), process.at(0.3):
            assert one.pseudo_r2 == pytest.approx(expected(one))


def test_the_plot_has_a_band_for_each_term():
    result = qp.inference(X, y, TAUS)
    panels = result.plot(terms=["x2", "x0"], level=0.8).figure.axes
    for panel, term in zip(panels, [3, 1], strict=True):
        heights = panel.collections[0].get_paths()[0].vertices[:, 1]
        assert_array_equal(np.unique(heights), np.unique(result.conf_int(0.8)[:, term]))
    assert len(result.plot(pyplot.subplots()[1]).collections) == 6
    pyplot.close("all")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.wald("x9"), "no terms named 'x9'"),
        (lambda r: r.wald([]), "at least one term"),
        (lambda r: r.wald([1, 2]), "matrix with 4 columns"),
        (lambda r: r.wald("x0", [1, 2]), "value has 2 entries"),
        (lambda r: r.wald(np.eye(12)[[1, 1]], [0, 1]), "contradict"),
        (lambda r: r.conf_band(X, 95), "level must lie"),
        (lambda r: qp.inference(X, y).test_equal_slopes(), "two or more levels"),
        (lambda r: qp.inference(X, y, [0.5, 0.5]), "distinct levels"),
        (lambda r: qp.inference(X, y, TAUS, cluster=np.arange(201) % 5).wald(r.names), "clusters"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(qp.inference(X, y, TAUS, method="ker"))
