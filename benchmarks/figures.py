"""Whether the plots of wide paths can be read: ``python -m benchmarks.figures [--save FOLDER]``."""

import argparse
import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import quantilepath as qp

from .choice import sparse_regression
from .markdown import print_header, print_row

RUNS = 10


def run(
    rng: np.random.Generator, rows: int, columns: int, tau: float
) -> tuple[Figure, list[float]]:
    """The share of the axes' height that the chosen fit spans, and of its columns with names."""
    X, y, _ = sparse_regression(rng, rows, columns, [3.0, -2.0, 1.5])
    path, figure = qp.fit_path(X, y, tau), Figure(layout="constrained")
    ax, coef = path.plot(figure.subplots()), path.select().coef
    legend = {text.get_text() for text in ax.get_legend().get_texts()}
    is_named = [f"x{column}" in legend for column in np.flatnonzero(coef)]
    return figure, [np.ptp(coef) / np.ptp(ax.get_ylim()), np.mean(is_named or [True])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--save", type=Path, help="a folder for a picture of each row")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print_header("n", "p", "τ", "Height that the chosen fit spans", "Its columns in the legend")
    for (rows, columns), tau in itertools.product([(100, 100), (150, 600)], (0.5, 0.9)):
        figures, shares = zip(*(run(rng, rows, columns, tau) for _ in range(RUNS)), strict=True)
        print_row(rows, columns, tau, *(f"{share:.0%}" for share in np.mean(shares, axis=0)))
        if options.save:
            figures[0].savefig(options.save / f"path_{rows}_{columns}_{tau}.png")


if __name__ == "__main__":
    main()
