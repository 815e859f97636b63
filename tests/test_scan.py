import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import quantilepath as qp
from benchmarks.scan import numpy_scan
from cases import regression

DATA = Path(__file__).parent / "data"
X, y = regression(301, 3)
GENOTYPES = np.random.default_rng(1).binomial(2, 0.3, size=(301, 1100)).astype(np.int8)
EXPECTED = numpy_scan(X, y, GENOTYPES, 0.3)


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr("quantilepath._inference.candidates._ENTRIES_PER_BLOCK", 1)


@pytest.mark.parametrize("data", ["simulated", "weighted"])
def test_agrees_with_quantreg(data):
    recorded = pd.read_csv(DATA / "quantreg_tests.csv").query("data == @data and test == 'rank'")
    frame, weights = pd.read_csv(DATA / "simulated.csv"), "weight" if data == "weighted" else None
    result = qp.scan("y ~ size", frame, ["noise", "treated"], [0.25, 0.9], sample_weight=weights)
    table = pickle.loads(pickle.dumps(result)).to_frame()
    assert_allclose(table[["statistic", "p_value"]], recorded[["Tn", "pvalue"]], rtol=1e-7)
    assert table.index[1] == (0.25, "treated")


FORMS = {
    "int8": lambda g: g,
    "by columns": np.asfortranarray,
    "strided": lambda g: np.repeat(g, 2, axis=1)[:, ::2],
    "large bytes": lambda g: np.asfortranarray(g.astype(np.uint8) * 120 + 9),
    "float32": lambda g: g.astype(np.float32),
    "far from zero": lambda g: g + 1e6,
    "tiny": lambda g: g * 1e-161,
    "huge": lambda g: g * 1e200,
    "mostly X": lambda g: g + 1e4 * X[:, :1],
    "lists": lambda g: g.tolist(),
    "sparse": sparse.csr_array,
    "pandas": pd.DataFrame,
    "mixed pandas": lambda g: pd.DataFrame(g).astype({0: float, 1: "Int64"}),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_candidates_gives_the_same(form):
    result = qp.scan(X, y, FORMS[form](GENOTYPES), 0.3)
    assert_allclose(result.statistic, EXPECTED, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("order", "CF")
def test_a_mapped_file_is_not_copied(order, tmp_path):
    mapped = np.memmap(tmp_path / "genotypes", np.int8, "w+", shape=(301, 44000), order=order)
    mapped[:] = np.tile(GENOTYPES, 40)
    tracemalloc.start()
    result = qp.scan(X, y, mapped, 0.3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(result.statistic[-1100:], EXPECTED, rtol=1e-6, atol=1e-12)
    assert peak < mapped.nbytes / 4


def test_rows_that_do_not_count_are_left_out():
    data = pd.DataFrame({"y": np.where(np.arange(301) % 7, y, np.nan), "a": X[:, 0]})
    kept = data.y.notna().to_numpy()
    expected = qp.scan(X[kept, :1], y[kept], GENOTYPES[kept]).z_value
    assert_allclose(qp.scan("y ~ a", data, GENOTYPES).z_value, expected, rtol=1e-6, atol=1e-12)
    holed = np.where(kept[:, None], GENOTYPES, np.nan)
    assert_allclose(
        qp.scan(X[:, :1], y, holed, sample_weight=kept).z_value, expected, rtol=1e-6, atol=1e-12
    )


def test_candidates_that_x_repeats_are_not_tested():
    design = np.column_stack([X, GENOTYPES[:, 0]])
    candidates = np.column_stack([GENOTYPES[:, :2], np.zeros(301), np.full(301, 2)]).astype(np.int8)
    result = qp.scan(design, y + 3 * GENOTYPES[:, 1], candidates)
    assert np.isnan(result.p_value).tolist() == [True, False, True, True]
    assert result.z_value[1] > 5
    assert "not tested: 3 candidates" in result.summary()


@pytest.mark.parametrize("is_tied", [False, True])
def test_null_p_values_are_uniform_also_for_sorted_rows(is_tied):
    rng, p_values = np.random.default_rng(0), []
    candidates = np.column_stack([np.arange(400), np.arange(400) % 2, rng.normal(size=400)])
    for _ in range(200):
        response = rng.poisson(1.5, 400) if is_tied else rng.standard_cauchy(400)
        p_values.append(qp.scan(rng.normal(size=(400, 2)), response, candidates, 0.4).p_value)
    assert min(stats.kstest(column, "uniform").pvalue for column in np.transpose(p_values)) > 0.001


def test_workers_do_not_change_the_result():
    expected = qp.scan(X, y, GENOTYPES, [0.3, 0.6]).z_value
    assert_array_equal(qp.scan(X, y, GENOTYPES, [0.3, 0.6], n_jobs=2).z_value, expected)
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(**settings), parallel_config(backend="dask"):
        assert_array_equal(qp.scan(X, y, GENOTYPES, [0.3, 0.6], n_jobs=2).z_value, expected)


@pytest.mark.parametrize(
    ("candidates", "error", "message"),
    [
        (GENOTYPES.T, ValueError, "but X has 301 rows"),
        (np.where(np.arange(1100) == 700, np.nan, GENOTYPES), ValueError, r"NaN .* at \[0, 700\]"),
        (GENOTYPES.astype(str), TypeError, "candidates is categorical or text"),
        (np.ma.masked_equal(GENOTYPES, 2), ValueError, "masked"),
        (["a"], TypeError, "only a formula's data"),
    ],
)
def test_refusals(candidates, error, message):
    with pytest.raises(error, match=message):
        qp.scan(X, y, candidates)
