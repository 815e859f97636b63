"""Requests that cannot be met are refused by name, and parallel work stops when asked."""

import signal
import sys
import threading

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal

import quantilepath as qp
from cases import regression
from quantilepath import _memory
from quantilepath._statistics.parallel import run_all
from test_runtime import output_of, python

X, y = regression(30, 2)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's accounts of memory")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qp.fit_trend(None, np.arange(99), order=50), "order must be at most 10"),
        (lambda: qp.least_squares.fit_path(X, y, penalty=qp.Trend(10**9)), "at most 10"),
        (lambda: qp.inference(X, y, method="bootstrap", n_resamples=10**9), "at most 10,000,000"),
        (lambda: qp.pivotal_lambda(X, n_draws=10**9), "n_draws must be at most"),
    ],
)
def test_stated_limits(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.fixture(params=[1, 2], ids=["cgroup v1", "cgroup v2"])
def container(request, tmp_path, monkeypatch):
    """The parent of the process's group allows 120 MB, and holds 100 MB besides cached files."""
    line, root, limit, unlimited, stat = {
        1: ("4:memory:", "memory", "memory.limit_in_bytes", 2**63, "total_cache 9\ntotal_rss"),
        2: ("0::", "", "memory.max", "max", "file 9\nanon"),
    }[request.param]
    group = tmp_path / root / "pod" / "job"
    group.mkdir(parents=True)
    (tmp_path / "cgroup").write_text(f"9:cpu:/\n{line}/pod/job\n")
    (group / limit).write_text(f"{unlimited}\n")
    (group.parent / limit).write_text("120000000\n")
    (group.parent / "memory.stat").write_text(f"{stat} 100000000\n")
    monkeypatch.setattr(_memory, "_PROCESS", tmp_path)
    monkeypatch.setattr(_memory, "_CGROUPS", tmp_path)


LONG = np.broadcast_to(1.0, 100_000)


@on_linux
@pytest.mark.parametrize(
    "call",
    [
        lambda: qp.fit_trend(None, LONG),
        lambda: qp.fit_trend(np.arange(len(LONG)) // 2, LONG),
        lambda: qp.fit(None, LONG, penalty=[], constraints=qp.Monotone()),
        lambda: qp.least_squares.fit_path(None, LONG, penalty=qp.Fused()),
        lambda: qp.fit_path(np.broadcast_to(1.0, (len(LONG), 99)), LONG),
        lambda: qp.fit(np.broadcast_to(np.int64(1), (len(LONG), 99)), LONG),
        lambda: qp.fit_quantiles(LONG[None], [1.0], np.arange(1, 100) / 100),
        lambda: qp.inference(X, y, method="bootstrap", n_resamples=10**6),
        lambda: qp.fit_path(X, y).coef_at(np.zeros(2_000_000)),
    ],
)
@pytest.mark.usefixtures("container")
def test_a_container_s_limit_is_named(call):
    with pytest.raises(MemoryError, match=r"needs .*\(cgroup\) is 120 MB, of which 20 MB is free"):
        call()


@on_linux
@pytest.mark.usefixtures("container")
def test_growing_work_ends_short_of_the_limit(monkeypatch):
    watch = _memory.MemoryWatch("the work", "do less")
    watch.check()
    watch.check()  # nothing has grown
    monkeypatch.setattr(_memory, "SMALL_SIZE", 10**7)
    watch._peak -= 2 * 10**7
    with pytest.raises(MemoryError, match=r"the work ran out of memory.*\(cgroup\) is 120 MB"):
        watch.check()


@on_linux
@pytest.mark.parametrize(
    ("name", "counted"), [("RLIMIT_AS", "VmSize:"), ("RLIMIT_DATA", "VmData:")]
)
def test_a_resource_limit_is_named(name, counted):
    # The second problem passes the first check, which leaves out terms on some columns.
    code = f"""
import resource, numpy as np, quantilepath as qp
y = np.random.default_rng(0).normal(size=1_000_000)
used = qp._memory._numbers(qp._memory._PROCESS / "status")[{counted!r}]
resource.setrlimit(resource.{name}, (1024 * used + 10**8, 2**40))
for size, on in (len(y), None), (150_000, slice(None)):
    try:
        qp.fit(None, y[:size], lam=9, penalty=qp.Trend(3, on=on))
    except MemoryError as error:
        print(error)
"""
    at_once, later = output_of(code).splitlines()
    assert "a fit to 1,000,000 points needs" in at_once
    assert "ran out of memory" in later
    assert name in at_once
    assert name in later


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("call", ["fit", "least_squares.fit_path"])
def test_ctrl_c_stops_workers_within_a_solve(call):
    code = f"""
import signal, threading
import joblib, numpy as np
import quantilepath as qp
from quantilepath._statistics.parallel import run_all
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(4000, 2000)), rng.normal(size=4000)
announce, ends = threading.Timer(0.2, print, ["solving"], {{"flush": True}}), []
both = threading.Barrier(2, announce.start)
def work(task):
    both.wait()
    try:
        qp.{call}(X, y)
    except Exception as error:
        ends.append(type(error).__name__)
        raise
try:
    run_all(work, range(4), 2, False, "tasks")
except KeyboardInterrupt:
    print(*ends)
"""
    with python(code) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "StoppedError StoppedError\n"
            assert process.returncode == 0
        finally:
            process.kill()


@pytest.mark.parametrize("config", [{}, {"prefer": "threads"}, {"backend": "threading"}])
def test_parallel_config_sets_the_number_of_jobs(config):
    def threads(n_jobs):
        return set(run_all(lambda _: threading.current_thread(), range(4), n_jobs, False, ""))

    with parallel_config(n_jobs=2, **config):
        assert threading.current_thread() not in threads(None)
        assert threads(1) == {threading.current_thread()}
    assert threads(None) == {threading.current_thread()}


@pytest.mark.parametrize(
    "call",
    [
        lambda state: qp.cross_validate(X, y, random_state=state).mean_loss.sum(),
        lambda state: qp.pivotal_lambda(X, random_state=state),
        lambda state: (
            qp.inference(X, y, method="bootstrap", n_resamples=99, random_state=state).cov
        ),
    ],
)
def test_a_random_state_needs_no_new_numpy(call, monkeypatch):
    def before_numpy_2_2(seed=None, default_rng=np.random.default_rng):
        assert not isinstance(seed, np.random.RandomState)
        return default_rng(seed)

    monkeypatch.setattr(np.random, "default_rng", before_numpy_2_2)
    assert_array_equal(call(np.random.RandomState(1)), call(np.random.RandomState(1)))
    assert np.any(call(np.random.RandomState(1)) != call(np.random.RandomState(2)))
