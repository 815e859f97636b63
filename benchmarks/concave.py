"""SCAD, MCP and the adaptive lasso with lambda tuned: ``python -m benchmarks.concave``.

Each run is fitted twice, the second time with y and every column in other units.
"""

import argparse
import itertools

import numpy as np

import quantilepath as qp
from quantilepath.sklearn import QuantileRegressorCV

from .choice import sparse_regression
from .markdown import print_header, print_row

CASES = (201, 30, 0.5), (201, 30, 0.9), (151, 300, 0.5)
RUNS = 12
TUNERS = {
    "`fit_nonconvex`": lambda X, y, tau, kind: qp.fit_nonconvex(X, y, tau, kind=kind).coef,
    "`QuantileRegressorCV`": lambda X, y, tau, kind: (
        QuantileRegressorCV(quantile=tau, kind=kind).fit(X, y).coef_
    ),
}


def run(rng: np.random.Generator, tuner: str, kind: str, *case: float) -> list[int]:
    """The true columns missed, the false ones kept, and whether other units change the support."""
    rows, columns, tau = case
    X, y, coef = sparse_regression(rng, int(rows), int(columns), [2.0, -1.5, 1.2, 1.0])
    kept = TUNERS[tuner](X, y, tau, kind) != 0
    again = TUNERS[tuner](X * 10 ** rng.uniform(-3, 3, len(coef)), 100 * y, tau, kind) != 0
    return [np.sum(~kept[coef != 0]), np.sum(kept[coef == 0]), np.any(kept != again)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    seed = parser.parse_args().seed
    cases = [f"n = {rows}, p = {columns}, τ = {tau}" for rows, columns, tau in CASES]
    print_header("Tuned by", "`kind`", *cases, "Supports that units change")
    for tuner, kind in itertools.product(TUNERS, ("scad", "mcp", "adaptive")):
        rng = np.random.default_rng(seed)
        runs = np.array([[run(rng, tuner, kind, *case) for _ in range(RUNS)] for case in CASES])
        errors = [f"{missed:.2f}, {false:.2f}" for missed, false, _ in runs.mean(axis=1)]
        print_row(tuner, f'`"{kind}"`', *errors, f"{runs[..., 2].sum()} of {len(CASES) * RUNS}")


if __name__ == "__main__":
    main()
