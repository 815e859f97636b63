"""R's quantreg and conquer, run by ``Rscript`` and timed inside R."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from .jobs import REPEAT_SECONDS, Job, Measurement

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def _run(method: str, job: Job, **arrays: np.ndarray) -> Measurement:
    arrays |= {
        "tau": np.array(job.problems[0].tau),
        "lambdas": job.lambdas,
        "repeat_seconds": np.array(REPEAT_SECONDS),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            array.astype(np.float64).tofile(Path(folder, name))
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), method, folder]
        subprocess.run(command, check=True, env=os.environ | _ONE_THREAD)
        output = np.fromfile(Path(folder, "output"))
    return Measurement(output[0], dict(enumerate(output[1:].reshape(len(job.cases), -1))))


def dense_peer(method: str, job: Job, **settings: int | np.ndarray) -> Measurement:
    """``method`` is one of the dense solvers in ``r_peers.R``."""
    designs = np.stack([problem.design().T for problem in job.problems])
    y = np.stack([problem.y for problem in job.problems])
    arrays = {name: np.asarray(value) for name, value in settings.items()}
    return _run(method, job, designs=designs, y=y, shape=np.array(designs.shape[::-1]), **arrays)


def quantreg_sfn(job: Job) -> Measurement:
    """The penalty enters as further rows, at level one half and so with twice the weight."""
    ((problem, lam),) = job.cases
    rows = sparse.csr_array(sparse.vstack([problem.design(), 2 * lam * problem.D]))
    penalty_rows = rows.shape[0] - len(problem.y)
    levels = np.r_[np.full(len(problem.y), problem.tau), np.full(penalty_rows, 0.5)]
    return _run(
        "sfn",
        job,
        values=rows.data,
        columns=rows.indices + 1,
        starts=rows.indptr + 1,
        shape=np.array(rows.shape),
        y=np.r_[problem.y, np.zeros(penalty_rows)],
        rhs=rows.T @ (1 - levels),
    )
