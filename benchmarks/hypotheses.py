"""How often the default tests reject a true hypothesis: ``python -m benchmarks.hypotheses``."""

import argparse
import warnings
import zlib

import numpy as np

import quantilepath as qp

from .intervals import NOISES, Cell
from .markdown import print_header, print_row
from .panels import Panel, Series

QUARTILES = [0.25, 0.5, 0.75]
CELLS = [
    (Cell(60, 0.5, "t3"), [0.25, 0.75]),
    (Cell(160, 0.5, columns=5), [0.1, 0.9]),
    (Cell(240, 0.5, "lognormal"), [0.1, 0.5, 0.9]),
    (Cell(500, 0.5, ones=20), [0.25, 0.75]),
    (Cell(300, 0.5, weights=1), [0.25, 0.75]),
    (Cell(3000, 0.5, "t3", columns=5), [0.1, 0.5, 0.9]),
    (Cell(400, 0.5, units=20, clustered=True), QUARTILES),
    (Cell(3000, 0.5, units=150, clustered=True), QUARTILES),
    (Panel(300, 6, 0.5), [0.25, 0.75]),
    (Series(600, 0.5, 6, 0.6), [0.25, 0.75]),
]


def rejections(cell: Cell | Panel | Series, taus: list, runs: int, seed: int) -> np.ndarray:
    """The shares at 5%: of equal slopes, of all slopes at their true values, and of the band.

    The noise must not widen. The band's share is that of the level and the x, of 0 or 1, at which
    it misses most often.
    """
    rng = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
    tests, misses = [], []
    for _ in range(runs):
        arguments = cell.draw(rng) | {"tau": taus}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", qp.QuantilePathWarning)
            result = qp.inference(**arguments)
        slopes = np.eye(1, arguments["X"].shape[1])[0]
        wald = result.wald(result.names[-len(slopes) :], slopes)
        tests.append([result.test_equal_slopes().p_value < 0.05, wald.p_value < 0.05])
        if not result.effects:
            lower, upper = result.conf_band(np.outer([0, 1], slopes)).swapaxes(0, 1)
            quantiles = np.add.outer([1, 2], NOISES[cell.noise].ppf(taus))
            misses.append((quantiles < lower) | (upper < quantiles))
    return np.append(np.mean(tests, axis=0), np.mean(misses, axis=0).max() if misses else np.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=53)
    options = parser.parse_args()
    print_header("Design", "τ", "`test_equal_slopes`", "`wald`", "`conf_band`")
    for cell, taus in CELLS:
        shares = rejections(cell, taus, options.runs, options.seed)
        shown = ["" if np.isnan(share) else f"{100 * share:.1f}" for share in shares]
        design = f"{cell.n:,} rows, {cell}" if isinstance(cell, Cell) else cell
        print_row(design, ", ".join(map(str, taus)), *shown)


if __name__ == "__main__":
    main()
