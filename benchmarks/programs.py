"""Programs that time themselves, on arrays passed through a folder."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .jobs import REPEAT_SECONDS, Job, Measurement

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def run_program(command: list[str], job: Job, **arrays: np.ndarray) -> Measurement:
    arrays |= {
        "tau": np.array(job.problems[0].tau),
        "lambdas": job.lambdas,
        "repeat_seconds": np.array(REPEAT_SECONDS),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            array.astype(np.float64).tofile(Path(folder, name))
        subprocess.run([*command, folder], check=True, env=os.environ | _ONE_THREAD)
        output = np.fromfile(Path(folder, "output"))
    return Measurement(output[0], dict(enumerate(output[1:].reshape(len(job.cases), -1))))


def cpp_interface(job: Job) -> Measurement:
    """Our own C++ library, by ``quantilepath_timing`` on PATH."""
    X, y = np.stack([p.X for p in job.problems]), np.stack([p.y for p in job.problems])
    return run_program(["quantilepath_timing"], job, X=X, y=y, rows=np.array(y.shape[1]))
