"""Where the work runs, and whether it is watched, never changes the result."""

import numpy as np
import pytest
from dask.distributed import Client, get_task_stream
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_array_equal

import quantilepath as qp
from cases import regression
from examples.dask_cluster import local_cluster, study

X, y = regression(90, 4)
RESAMPLING = {
    "folds": lambda **options: qp.cross_validate(X, y, **options).mean_loss,
    "batches": lambda **options: (
        qp.inference(X, y, method="bootstrap", n_resamples=60, **options).draws
    ),
}
LONG_WORK = RESAMPLING | {
    "tau=0": lambda **options: qp.fit_process(X, y, **options).coef,
    "rounds": lambda **options: qp.fit_quantiles(X, y, [0.4, 0.45, 0.5], **options).coef,
    "lambda=": lambda **options: qp.fit_trend(X[:, 0], y, **options).coef,
    "fits": lambda **options: qp.fit_nonconvex(X, y, 0.5, 9.0, **options).coef,
    "1/1": lambda **options: qp.pivotal_lambda(X, **options),
}


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("call", RESAMPLING.values())
def test_any_n_jobs(call, backend):
    with parallel_config(backend=backend):
        assert_array_equal(call(n_jobs=2), call())
        assert_array_equal(call(n_jobs=2, progress=True), call())


@pytest.mark.parametrize(("shown", "call"), LONG_WORK.items())
def test_progress(shown, call, capsys):
    expected = call()
    assert capsys.readouterr().err == ""
    assert_array_equal(call(progress=True), expected)
    assert shown in capsys.readouterr().err


def test_bootstrap_follows_its_seed():
    call = RESAMPLING["batches"]
    assert_array_equal(call(random_state=np.random.default_rng(3)), call(random_state=3))
    assert len(np.unique(np.r_[call(), call(random_state=3)], axis=0)) > 110


def test_dask_cluster():
    expected = study(None), [call() for call in RESAMPLING.values()]
    with local_cluster() as cluster, Client(cluster), parallel_config(backend="dask"):
        assert cluster.scheduler_address.startswith("tcp://127.0.0.1:")
        assert study(-1) == expected[0]
        # Calls within tasks must not wait for the workers that those tasks occupy.
        nested = Parallel(-1, timeout=60)(delayed(qp.cross_validate)(X, y) for _ in range(4))
        assert_array_equal(nested[3].mean_loss, expected[1][0])
        for call, result in zip(RESAMPLING.values(), expected[1], strict=True):
            with get_task_stream() as stream:
                assert_array_equal(call(n_jobs=-1, progress=True), result)
            assert stream.data
