"""How many rows best-subset selection needs to find five columns among 200.

The columns are Gaussian with AR(1) correlation 0.5, the first five coefficients are 0.2, and the
noise is t(4) / 10. The table gives means over the samples: the relative error of the coefficients,
the true and the false discovery rate, the Matthews correlation of the chosen columns with the true
ones, and the share of samples in which they are the same.
"""

import argparse

import numpy as np

import quantilepath as qp

TRUTH = np.r_[np.full(5, 0.2), np.zeros(195)]
ROWS = (50, 75, 100, 150, 200, 300)
LOSSES = ("quantile", "sqrt")


def measures(coef: np.ndarray) -> list[float]:
    chosen, true = coef != 0, TRUTH != 0
    return [
        np.linalg.norm(coef - TRUTH) / np.linalg.norm(TRUTH),
        chosen[true].mean(),
        (~true[chosen]).mean(),
        np.corrcoef(chosen, true)[0, 1],  # Matthews' is Pearson's correlation of two indicators
        np.array_equal(chosen, true),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    lags = np.abs(np.subtract.outer(range(len(TRUTH)), range(len(TRUTH))))
    mixing = np.linalg.cholesky(0.5**lags).T
    titles = "relative error", "true found", "false found", "Matthews", "exact support"
    print(f"{'loss':<10}{'n':>4}", *(f"{title:>15}" for title in titles))
    for loss in LOSSES:
        rng = np.random.default_rng(arguments.seed)  # the same samples for both losses
        for n in ROWS:
            results = []
            for _ in range(arguments.repetitions):
                X = rng.standard_normal((n, len(TRUTH))) @ mixing
                y = X @ TRUTH + rng.standard_t(4, n) / 10
                results.append(measures(qp.best_subset(X, y, np.count_nonzero(TRUTH), loss).coef))
            print(f"{loss:<10}{n:>4}", *(f"{mean:>15.3f}" for mean in np.mean(results, axis=0)))


if __name__ == "__main__":
    main()
