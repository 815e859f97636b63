"""A path walked on several threads is the path walked on one."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from cases import regression
from checks import close


def problem(name):
    rng = np.random.default_rng(0)
    X, y = regression(*({"wide": (250, 1500), "square": (500, 600)}.get(name, (20_000, 30))))
    if name == "ties":
        return {"X": (X > 0.3) * 1.0, "y": y.round()}
    if name == "sparse":
        X = sparse.csr_array(rng.normal(size=(4000, 200)) * (rng.random((4000, 200)) < 0.02))
        return {"X": X, "y": y[:4000]}
    if name == "trend":
        x = np.cumsum(rng.uniform(1, 2, 8000))  # on an even grid, the optimum is often not unique
        return {"X": None, "y": np.sin(x / 700) + y[:8000], "penalty": qp.Trend(1, x)}
    if name == "fused series":
        return {"X": None, "y": y[:6000].round(), "penalty": qp.Fused(0.1)}
    if name == "unbounded":
        return {"X": X[:4000], "y": y[:4000], "linear": np.full(30, 300.0)}
    extra = {"constrained": {"constraints": qp.SumTo(1.0)}, "max_df": {"max_df": 25}}
    return {"X": X, "y": y, **extra.get(name, {})}


def objectives(path, lams):
    return [path.at(lam).objective for lam in lams]


@pytest.mark.parametrize(
    "name", ["tall", "wide", "square", "sparse", "trend", "constrained", "max_df", "unbounded"]
)
def test_a_unique_path_is_the_same(name):
    arguments = problem(name) | {"tau": 0.31234567}
    alone, shared = qp.fit_path(**arguments), qp.fit_path(**arguments, n_jobs=4)
    assert shared.lambdas[[0, -1]] == close(alone.lambdas[[0, -1]], 1e-9)
    assert_allclose(shared.lambdas, alone.lambdas, rtol=1e-7)
    assert_array_equal(shared.df, alone.df)
    lams = np.sqrt(alone.lambdas[1:] * alone.lambdas[:-1])[:: len(alone) // 40]
    stored = pickle.loads(pickle.dumps(shared))
    assert_allclose(stored.coef_at(lams), alone.coef_at(lams), rtol=1e-8, atol=1e-8)
    assert max(stored.at(lam).kkt().gap for lam in lams[::8]) < 1e-7


@pytest.mark.parametrize("name", ["ties", "fused series"])
def test_a_degenerate_path_has_the_same_objective(name):
    arguments = problem(name)
    alone, shared = qp.fit_path(**arguments), qp.fit_path(**arguments, n_jobs=4)
    stored = pickle.loads(pickle.dumps(shared))
    lams = alone.lambdas[:: len(alone) // 20 + 1]
    assert objectives(stored, lams) == close(objectives(alone, lams), 1e-9)
    some = slice(None, None, len(stored) // 100 + 1)
    coef = stored.coef[some].T
    fitted = stored.intercept[some] + (coef if arguments["X"] is None else arguments["X"] @ coef)
    assert np.abs(arguments["y"] - fitted.T).sum(axis=1) / 2 == close(stored.loss[some], 1e-9)


def test_the_work_is_shared_and_a_ratio_still_ends_the_path():
    path = qp.fit_path(*regression(60_000, 30), lambda_min_ratio=0.01, n_jobs=2)
    assert path.statistics["stretches"] > 1
    assert path.lambdas[-1] == close(path.lambdas[0] / 100, 1e-12)


@pytest.mark.parametrize(
    ("n_jobs", "error"), [(0, ValueError), (5000, ValueError), (1.5, TypeError)]
)
def test_a_bad_number_of_threads_is_refused(n_jobs, error):
    with pytest.raises(error, match="n_jobs"):
        qp.fit_path(*regression(), n_jobs=n_jobs)


def test_errors_reach_the_caller():
    with pytest.raises(qp.InfeasibleError):
        qp.fit_path(*regression(), constraints=[qp.NonNegative(), qp.SumTo(-1.0)], n_jobs=-1)
