import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from checks import assert_same_path

rng = np.random.default_rng(0)
X = rng.integers(0, 9, (31, 4)).astype(float)
y = rng.integers(-9999, 9999, 31) + 900 * X[:, 0]
WEIGHTS = rng.integers(100, 999, 31).astype(float)
NAMES = list("abcd")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def packed_field(array):
    """Its strides are no multiple of the size of a float."""
    records = np.zeros(array.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


def messy_csr(array):
    """Each entry twice at half its value, in falling column order, with 64-bit indices."""
    n, p = array.shape
    columns = np.tile(np.arange(p, dtype=np.int64)[::-1], 2 * n)
    values = np.tile(array[:, ::-1] / 2, 2).ravel()
    return sparse.csr_array((values, columns, 2 * p * np.arange(n + 1)), shape=(n, p))


ARRAY_FORMS = {
    "list": np.ndarray.tolist,
    "int": lambda a: a.astype(np.int32),
    "float32": lambda a: a.astype(np.float32),
    "object": lambda a: a.astype(object),
    "big-endian": lambda a: a.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "unaligned": packed_field,
    "read-only": read_only,
    "nothing-masked": np.ma.masked_invalid,
}
MATRIX_FORMS = {
    **{
        f"{layout}_{kind}": getattr(sparse, f"{layout}_{kind}")
        for layout in ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")
        for kind in ("array", "matrix")
    },
    "integer-csr": lambda a: sparse.csr_array(a.astype(np.int8)),
    "messy-csr": messy_csr,
    "messy-coo": lambda a: messy_csr(a).tocoo(),
    "messy-csc": lambda a: messy_csr(a.T).T,
    "pandas": pd.DataFrame,
    "pandas-nullable": lambda a: pd.DataFrame(a).astype({0: "Int64", 1: "Float32", 2: object}),
    "pandas-sparse": lambda a: pd.DataFrame(a).astype({1: pd.SparseDtype(float, 0)}),
    "polars": lambda a: pl.DataFrame(a, NAMES, orient="row").cast({"a": pl.Int8, "b": pl.Float32}),
}
VECTOR_FORMS = {
    "column": lambda a: a[:, None],
    "pandas": pd.Series,
    "pandas-nullable": lambda a: pd.Series(a, dtype="Int64"),
    "pandas-frame": pd.DataFrame,
    "polars": pl.Series,
}


def forms(*tables):
    merged = {name: form for table in tables for name, form in table.items()}
    return pytest.mark.parametrize("form", merged.values(), ids=merged)


@pytest.fixture(scope="module")
def clean():
    return qp.fit_path(X, y, sample_weight=WEIGHTS)


@forms(ARRAY_FORMS, MATRIX_FORMS)
def test_forms_of_the_design(form, clean):
    assert_same_path(qp.fit_path(form(X), y, sample_weight=WEIGHTS), clean)
    assert_allclose(qp.fit(form(X), y, sample_weight=WEIGHTS).coef, clean.coef[-1])
    assert_allclose(clean[-1].predict(form(X)), clean.intercept[-1] + X @ clean.coef[-1])


@forms(ARRAY_FORMS, VECTOR_FORMS)
def test_forms_of_vectors(form, clean):
    assert_same_path(qp.fit_path(X, form(y), sample_weight=form(WEIGHTS)), clean)


@forms(ARRAY_FORMS, MATRIX_FORMS)
def test_forms_of_penalty_and_constraint_matrices(form):
    def solve(form):
        constraints = [qp.Inequality(form(X[5:8]), -9), qp.Equality(form(X[8:9]), 0)]
        return qp.fit_path(X, y, penalty=form(X[:5]), constraints=constraints)

    assert_same_path(solve(form), solve(np.asarray))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_booleans(form):
    assert qp.fit(form(X > 4), y).loss == pytest.approx(qp.fit((X > 4) * 1.0, y).loss)


def test_memory_mapped_arrays(tmp_path, clean):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_same_path(qp.fit_path(mapped, y, sample_weight=WEIGHTS), clean)


def test_numpy_scalars():
    fit = qp.fit(X, y, np.float32(0.25), lam=np.int64(2), fit_intercept=np.True_)
    assert fit.objective == qp.fit(X, y, 0.25, lam=2.0).objective


def test_input_is_left_unchanged():
    dense, messy = [X.copy(), y.copy(), WEIGHTS.copy()], messy_csr(X)
    qp.fit_path(dense[0], dense[1], sample_weight=dense[2], penalty=messy)
    qp.fit(messy, dense[1], constraints=qp.Inequality(messy, 0))
    for array, original in zip(dense, (X, y, WEIGHTS), strict=True):
        assert_array_equal(array, original)
        assert array.flags.writeable
    assert_array_equal(messy.indices, messy_csr(X).indices)
    assert_array_equal(messy.data, messy_csr(X).data)


def test_a_path_outlives_changes_to_its_data(clean):
    data = [X.copy(), y.copy(), WEIGHTS.copy()]
    path = qp.fit_path(data[0], data[1], sample_weight=data[2])
    for array in data:
        array[:] = np.nan
    assert_same_path(path, clean)
    assert_array_equal(path.sic, clean.sic)
    assert_array_equal(path[-1].kkt().observation, clean[-1].kkt().observation)


def test_sparse_input_is_never_made_dense():
    n = 200_000  # as dense matrices, these would take 320 GB each
    identity = sparse.identity(n, format="csr")
    fit = qp.fit(
        identity,
        np.ones(n),
        lam=2.0,
        penalty=identity,
        constraints=qp.Inequality(identity, -1),
        fit_intercept=False,
    )
    assert fit.loss == n / 2
    assert not fit.predict(identity).any()
