import pickle
import pickletools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import quantilepath as qp
from quantilepath import sklearn as estimators
from stored_samples import FILE, KINDS, X, y


def names_in(value):
    """The dotted names that loading would look up."""
    # Protocol 3 is the last to write each of them in one instruction.
    rewritten = pickle.dumps(value, protocol=3)
    found = (name for code, name, _ in pickletools.genops(rewritten) if code.name == "GLOBAL")
    return {name.replace(" ", ".") for name in found}


def assert_public_names(value):
    public = {f"quantilepath.{name}" for name in qp.__all__}
    for module in (qp.least_squares, estimators):
        public |= {f"{module.__name__}.{name}" for name in module.__all__}
    ours = {name for name in names_in(value) if "quantilepath" in name}
    assert ours
    assert ours <= public


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="stored by NumPy 2")
@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_sample_still_loads(kind):
    make, read = KINDS[kind]
    stored, expected = pickle.loads(FILE.read_bytes())[kind]
    result, fresh = pickle.loads(stored), make()
    assert b"quantilepath._" not in stored
    assert type(result) is type(fresh)
    assert result.__getstate__().keys() == fresh.__getstate__().keys()
    assert_allclose(read(result), expected, atol=1e-9)


def test_every_kind_of_result_has_a_sample():
    public = [getattr(qp, name) for name in qp.__all__]
    kinds = {item.__name__ for item in public if "__getstate__" in getattr(item, "__dict__", {})}
    assert kinds <= set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_a_used_result_pickles_under_public_names(kind):
    make, read = KINDS[kind]
    result = make()
    read(result)  # fills its caches
    assert_public_names(result)


def test_terms_errors_and_lesser_results_pickle_under_public_names():
    rows = sparse.csr_array(np.eye(2))
    values = [
        qp.Lasso([1.0, 2.0]),
        qp.Fused(),
        qp.Trend(),
        qp.Graph([(0, 1)]),
        qp.Inequality(rows, [0, 0]),
        qp.Equality(rows, [0, 0]),
        qp.Bounds(0, 1),
        qp.NonNegative(),
        qp.SumTo(1),
        qp.Monotone(),
        qp.Convex(),
        qp.Concave(),
        qp.InfeasibleError("conflict", {0: [1]}),
        qp.NumericalError("lost accuracy", qp.fit_path(X, y)),
        qp.fit(X, y).kkt(),
        qp.fit_path(sparse.csr_array(X), y, penalty=rows),
        qp.least_squares.fit_path(sparse.csr_array(X), y, penalty=rows),
        qp.least_squares.fit_path(X, y)[0],
    ]
    for value in values:
        assert_public_names(value)


@pytest.mark.parametrize("module", [qp, qp.least_squares, estimators])
def test_classes_and_functions_pickle_under_public_names(module):
    for item in filter(callable, (getattr(module, name) for name in module.__all__)):
        assert_public_names(item)
