"""Where the work runs, and whether it is watched, never changes the result."""

import os
from functools import partial

import numpy as np
import pytest
from dask.distributed import Client, get_task_stream
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_array_equal

import quantilepath as qp
from cases import regression
from examples.dask_cluster import local_cluster, study
from quantilepath._input.shared_design import SharedDesign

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


def count_designs(dask_worker):
    """From now on the worker notes each design that it unpickles."""
    dask_worker.designs, initialise = [], SharedDesign.__init__

    def counting(self, arrays):
        dask_worker.designs.append(arrays.X.shape)
        initialise(self, arrays)

    SharedDesign.__init__ = counting


def sic_after_a_crash(marker, path):
    """The first process to get here ends at once. No other worker need have the design by then."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return path.scores("sic")
    os._exit(1)


def test_dask_workers_get_the_design_once_and_may_be_lost(tmp_path):
    responses = y[:, None] + np.random.default_rng(0).standard_normal((len(y), 64))
    expected = qp.fit_many(X, responses, lam="sic")
    with local_cluster() as cluster, Client(cluster) as client, parallel_config(backend="dask"):
        client.run(count_designs)
        assert_array_equal(qp.fit_many(X, responses, lam="sic", n_jobs=-1).coef, expected.coef)
        counts = client.run(lambda dask_worker: len(dask_worker.designs)).values()
        assert max(counts) == 1

        crashing = partial(sic_after_a_crash, tmp_path / "crashed")
        assert_array_equal(qp.fit_many(X, responses, lam=crashing, n_jobs=-1).coef, expected.coef)
        assert (tmp_path / "crashed").exists()
