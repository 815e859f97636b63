"""A simulation study of the degrees of freedom, of SIC against GACV, and of outliers.

The model is a median regression with four true coefficients among twelve, fitted by the lasso with
and without constraints that the truth satisfies, under three kinds of noise.

The covariance df is sum_i Cov(fitted_i, score(noise_i)), where score = -f'/f for the noise density
f. By Stein's identity it is the expected divergence of the fit, which `df` estimates from a single
sample. Under normal noise it is the familiar sum_i Cov(fitted_i, y_i) / variance.

Last, the median regression meets the least-squares lasso, each tuned by Schwarz's criterion, as a
growing share of the normal noise is replaced by outliers twenty times as wide.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

import quantilepath as qp

Noise = Callable[[Generator], tuple[np.ndarray, np.ndarray]]  # a sample, and its scores

ROWS = 100
TRUTH = np.array([3.0, 1.5, 0, 0, 2.0, 0, 0, 0, 0.5, 0, 0, 0])
LAMBDAS = (20.0, 5.0, 1.0)
CRITERIA = ("sic", "gacv")
OUTLIER_SHARES = (0.0, 0.02, 0.1, 0.2)
CONSTRAINTS = {"none": [], "true": [qp.NonNegative(), qp.SumTo(TRUTH[:2].sum(), on=[0, 1])]}


def normal(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    noise = rng.standard_normal(ROWS)
    return noise, noise


def student(rng: Generator, degrees: int = 3) -> tuple[np.ndarray, np.ndarray]:
    noise = rng.standard_t(degrees, ROWS)
    return noise, (degrees + 1) * noise / (degrees + noise**2)


def contaminated(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Normal, with one draw in ten five times as wide."""
    shares, scales = np.array([0.9, 0.1]), np.array([1.0, 5.0])
    noise = rng.choice(scales, ROWS, p=shares) * rng.standard_normal(ROWS)
    densities = shares / scales * np.exp(-0.5 * (noise[:, None] / scales) ** 2)
    return noise, noise * (densities @ scales**-2) / densities.sum(axis=1)


NOISES = {"normal": normal, "t(3)": student, "contaminated": contaminated}


def replicate(X: np.ndarray, noise: Noise, constraints: Any, rng: Generator) -> dict[str, Any]:
    errors, scores = noise(rng)
    signal = X @ TRUTH
    path = qp.fit_path(X, signal + errors, constraints=constraints)
    outcome = {
        "df": [path.at(lam).df for lam in LAMBDAS],
        "fitted": path.predict(X, LAMBDAS),
        "scores": scores,
    }
    for criterion in CRITERIA:
        fit = path.select(criterion)
        kept, true = fit.coef != 0, TRUTH != 0
        error = np.mean((fit.predict(X) - signal) ** 2)
        outcome[criterion] = [error, fit.df, np.sum(kept & ~true), np.sum(true & ~kept)]
    return outcome


def errors_of_both_losses(X: np.ndarray, outlier_share: float, rng: Generator) -> list[float]:
    signal = X @ TRUTH
    y = signal + np.where(rng.random(ROWS) < outlier_share, 20, 1) * rng.standard_normal(ROWS)
    fits = qp.fit_path(X, y).select("sic"), qp.least_squares.fit_path(X, y).select("bic")
    return [np.mean((fit.predict(X) - signal) ** 2) for fit in fits]


def covariance_terms(fitted: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """One term per sample and lambda; their mean over samples is the covariance df."""
    samples = len(fitted)
    return np.einsum("sil,si->sl", fitted - fitted.mean(axis=0), scores) * samples / (samples - 1)


def means(samples: np.ndarray) -> list[str]:
    """Each column's mean, with its standard error."""
    errors = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    return [f"{m:.3f} ({e:.3f})" for m, e in zip(samples.mean(axis=0), errors, strict=True)]


def print_row(*cells: object) -> None:
    print("".join(f"{cell:<16}" for cell in cells).rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    columns = np.arange(len(TRUTH))
    correlation = 0.5 ** np.abs(columns[:, None] - columns)
    design_seed, noise_seed = np.random.SeedSequence(arguments.seed).spawn(2)
    X = np.random.default_rng(design_seed).standard_normal((ROWS, len(TRUTH)))
    X = X @ np.linalg.cholesky(correlation).T

    results = {}
    for noise_name, noise in NOISES.items():
        for name, constraints in CONSTRAINTS.items():
            rng = np.random.default_rng(noise_seed)  # the same samples, with and without
            runs = [replicate(X, noise, constraints, rng) for _ in range(arguments.repetitions)]
            results[noise_name, name] = {k: np.array([run[k] for run in runs]) for k in runs[0]}

    print(f"Means of {arguments.repetitions} samples of {ROWS} rows, with standard errors.\n")
    print_row("noise", "constraints", "lambda", "estimated df", "covariance df")
    for setting, result in results.items():
        covariance = covariance_terms(result["fitted"], result["scores"])
        for cells in zip(LAMBDAS, means(result["df"]), means(covariance), strict=True):
            print_row(*setting, *cells)
    print()
    print_row("noise", "constraints", "criterion", "squared error", "df", "false kept", "true lost")
    for setting, result in results.items():
        for criterion in CRITERIA:
            print_row(*setting, criterion.upper(), *means(result[criterion]))
    print("\nSquared error of the fitted values.")
    print_row("outliers", "quantile loss", "squared loss")
    for share in OUTLIER_SHARES:
        rng = np.random.default_rng(noise_seed)
        errors = [errors_of_both_losses(X, share, rng) for _ in range(arguments.repetitions)]
        print_row(f"{share:.0%}", *means(np.array(errors)))


if __name__ == "__main__":
    main()
