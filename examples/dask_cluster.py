"""Many fits, a scan, resampling and a simulation study on a Dask cluster, through joblib.

It needs joblib and dask[distributed]. Without --scheduler it starts two workers on this machine.
The workers of any other cluster need quantilepath installed.
"""

import argparse

import numpy as np
from dask.distributed import Client, LocalCluster
from joblib import Parallel, delayed, parallel_config

import quantilepath as qp

TRUTH = np.array([2.0, -1.0, 0, 0, 0, 0])


def sample(seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((400, len(TRUTH)))
    return X, X @ TRUTH + rng.standard_t(3, len(X))


def covers(seed: int) -> bool:
    lower, upper = qp.inference(*sample(seed)).conf_int()[1]
    return bool(lower < TRUTH[0] < upper)


def study(n_jobs: int | None) -> dict[str, float]:
    """Nothing here knows of Dask: the work goes wherever joblib's backend sends it."""
    X, y = sample(0)
    chosen = qp.cross_validate(X, y, cv=10, n_jobs=n_jobs)
    errors = qp.inference(X, y, method="bootstrap", n_jobs=n_jobs)
    rng = np.random.default_rng(1)
    responses = (X @ TRUTH)[:, None] + rng.standard_t(3, (len(X), 500))
    # Each worker gets X once, and then only blocks of responses or of candidates.
    fits = qp.fit_many(X, responses, n_jobs=n_jobs)
    genotypes = rng.binomial(2, 0.3, (len(X), 6000)).astype(np.int8)
    tests = qp.scan(X, y, genotypes, n_jobs=n_jobs)
    covered = Parallel(n_jobs)(delayed(covers)(seed) for seed in range(100))
    return {
        "lambda by cross-validation": chosen.best.lam,
        "bootstrap standard error": float(errors.std_error[1]),
        "standard error over 500 new responses": float(fits.coef[:, 0].std()),
        "fraction of null candidates with p < 0.05": float(np.mean(tests.p_value < 0.05)),
        "coverage of 95% intervals": float(np.mean(covered)),
    }


def local_cluster() -> LocalCluster:
    """It listens on loopback only, at free ports."""
    return LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def report(cluster: str | LocalCluster) -> None:
    with Client(cluster), parallel_config(backend="dask"):
        for name, value in study(n_jobs=-1).items():
            print(f"{name}: {value:.4g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="the address of a running Dask scheduler")
    if address := parser.parse_args().scheduler:
        report(address)
    else:
        with local_cluster() as cluster:
            report(cluster)


if __name__ == "__main__":
    main()
