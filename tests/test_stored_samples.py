import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import quantilepath as qp
from stored_samples import FILE, KINDS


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
