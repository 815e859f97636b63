"""The package as part of a process: imports, signals, threads and instruction sets."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest
from numpy.testing import assert_array_equal

import quantilepath as qp
from cases import regression


def python(code, **variables):
    helpers = os.path.dirname(find_spec("cases").origin)
    return subprocess.Popen(
        [sys.executable, "-c", f"import sys; sys.path.append({helpers!r})\n{code}"],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(code, **variables):
    return python(code, **variables).communicate()[0].strip()


def test_dense_work_imports_only_numpy():
    code = """
import quantilepath as qp
path = qp.fit_path([[1, 2], [2, 1], [4, 4]], [1, 2, 4], penalty=qp.Fused(), constraints=qp.SumTo(1))
path.select(max_df=9).summary()
qp.least_squares.sqrt_lasso([[1, 2], [2, 1], [4, 4]], [1, 2, 4]).summary()
qp.best_subset([[1, 2], [2, 1], [4, 4]], [1, 2, 4], 1)
qp.cross_validate([[1], [2], [4], [5]], [1, 2, 4, 4], cv=2).summary()
print({"scipy", "pandas", "polars", "tqdm", "joblib", "sklearn"} & set(sys.modules))
"""
    assert output_of(code) == "set()"


def test_import_is_silent_and_loads_no_other_package():
    code = """
import warnings
import numpy
before, filters = set(sys.modules), warnings.filters[:]
import quantilepath
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(loaded - sys.stdlib_module_names - {"numpy"}, warnings.filters == filters)
"""
    assert output_of(code) == "{'quantilepath'} True"


@pytest.mark.parametrize("level", qp._core.supported_instruction_sets())
def test_each_instruction_set_is_exact(level):
    code = """
import quantilepath as qp
from cases import mixed_case, regression
from checks import assert_path_optimal
from oracle import Case
for case in [*map(mixed_case, range(15)), Case(*regression(400, 37)), Case(*regression(21, 90))]:
    assert_path_optimal(case, qp.fit_path(**case.arguments()))
print(qp.instruction_set)
"""
    assert output_of(code, QUANTILEPATH_INSTRUCTION_SET=level, PYTHONWARNINGS="ignore") == level


def test_unknown_instruction_set_is_refused():
    last_line = output_of("import quantilepath", QUANTILEPATH_INSTRUCTION_SET="mmx").split("\n")[-1]
    assert "Error" in last_line
    assert "QUANTILEPATH_INSTRUCTION_SET" in last_line


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "call",
    ["fit(X, y)", "fit_path(X, y)", "fit_path(X, y, n_jobs=3)", "least_squares.fit_path(X, y)"],
)
def test_ctrl_c_stops_a_long_call(call):
    # The thread reports only once the core has released the GIL and is at work.
    code = f"""
import signal, threading
import numpy as np
import quantilepath as qp
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(6000, 3000)), rng.normal(size=6000)
threading.Timer(0.5, print, ["solving"], {{"flush": True}}).start()
try:
    qp.{call}
except KeyboardInterrupt:
    print("stopped", qp.fit([[1.0], [2.0]], [1.0, 3.0]).coef)
"""
    with python(code) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=15)[0] == "stopped [2.]\n"
        finally:
            process.kill()


def test_threads_solve_at_once():
    def solve(seed):
        return qp.fit_path(*regression(300, 20, seed)).coef

    with ThreadPoolExecutor(4) as pool:
        for seed, coef in enumerate(pool.map(solve, range(16))):
            assert_array_equal(coef, solve(seed))


def test_threads_share_a_path():
    path = qp.fit_path(*regression(300, 20))

    def read(segment):
        return [*path[segment].coef, *path[segment].kkt().observation]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(len(path)))) == list(map(read, range(len(path))))
