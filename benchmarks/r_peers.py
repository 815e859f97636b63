"""R's quantreg, conquer, hdqr, hqreg and PRIMAL, run by ``Rscript`` and timed inside R."""

import subprocess
from pathlib import Path

import numpy as np
from scipy import sparse

from .jobs import Job, Measurement
from .problems import differences
from .programs import run_program


def has_package(name: str) -> bool:
    test = f"quit(status = !requireNamespace('{name}', quietly = TRUE))"
    return subprocess.run(["Rscript", "-e", test], check=False).returncode == 0


def _run(method: str, job: Job, **arrays: np.ndarray) -> Measurement:
    command = ["Rscript", str(Path(__file__).with_suffix(".R")), method]
    return run_program(command, job, runs=np.array(job.runs), **arrays)


def dense_peer(method: str, job: Job, **settings: int | np.ndarray) -> Measurement:
    """``method`` is one of the dense solvers in ``r_peers.R``."""
    designs = np.stack([problem.design().T for problem in job.problems])
    y = np.stack([problem.y for problem in job.problems])
    arrays = {name: np.asarray(value) for name, value in settings.items()}
    return _run(method, job, designs=designs, y=y, shape=np.array(designs.shape[::-1]), **arrays)


def quantreg_sfn(job: Job) -> Measurement:
    """The penalty enters as further rows, at level one half and so with twice the weight."""
    ((problem, lam),) = job.cases
    design = sparse.csr_array(problem.design())
    lasso = problem.sparsity * differences(design.shape[1] - problem.has_intercept, 0)
    penalties = [problem.padded(2 * lam * D) for D in (problem.D, lasso) if D is not None]
    rows = sparse.csr_array(sparse.vstack([design, *penalties]))
    rows.eliminate_zeros()
    rows = rows[(np.diff(rows.indptr) > 0) | (np.arange(rows.shape[0]) < len(problem.y))]
    penalty_rows = rows.shape[0] - len(problem.y)
    levels = np.r_[np.full(len(problem.y), problem.tau), np.full(penalty_rows, 0.5)]
    arrays = _sparse_arrays("rows", rows)
    if problem.inequalities is not None:
        C, arrays["d"] = problem.inequalities
        arrays |= _sparse_arrays("C", problem.padded(C))
    y = np.r_[problem.y, np.zeros(penalty_rows)]
    method = "sfn" if problem.inequalities is None else "sfnc"
    return _run(method, job, y=y, rhs=rows.T @ (1 - levels), **arrays)


def _sparse_arrays(name: str, matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    parts = matrix.data, matrix.indices + 1, matrix.indptr + 1, np.array(matrix.shape)
    return dict(zip((f"{name}_{part}" for part in ("ra", "ja", "ia", "shape")), parts, strict=True))
