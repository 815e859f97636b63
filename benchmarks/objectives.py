"""Problems with a linear term, levels by row or a centre: ``python -m benchmarks.objectives``.

``speed`` times the two examples beside Clarabel, which solves a grid, and beside skfolio's own
frontier. ``choice`` judges the rules that choose lambda when the rows' levels differ.
"""

import argparse
import warnings
from typing import Any

import clarabel
import numpy as np
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import quantilepath as qp

from .jobs import fastest
from .markdown import duration, print_header, print_row

CONFIDENCE, DAYS, TRADING_COST = 0.95, 2000, 0.001 / 21
FRONTIER_POINTS, SVM_LAMBDAS = 20, 100
RUNS, NEW_ROWS = 6, 2000


def clarabel_minimum(costs: np.ndarray, rows: Any, limits: np.ndarray, equalities: int) -> float:
    """Under ``rows @ x <= limits``, of which the first few are equalities."""
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.direct_solve_method = False, 1, "qdldl"
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(limits) - equalities)]
    no_square = sparse.csc_array((len(costs), len(costs)))
    return float(
        clarabel.DefaultSolver(no_square, costs, rows, limits, cones, settings).solve().obj_val
    )


def report(name: str, ours: float, peer: str, theirs: float, difference: float) -> None:
    ratio = f"{theirs / ours:.0f}x"
    print_row(name, duration(ours), peer, duration(theirs), ratio, f"{difference:.0e}")


def cvar_frontier() -> None:
    from skfolio import RiskMeasure
    from skfolio.datasets import load_sp500_dataset
    from skfolio.optimization import MeanRisk

    R = load_sp500_dataset().pct_change().to_numpy()[-DAYS:]
    (n, p), mean, tail = R.shape, R.mean(axis=0), (1 - CONFIDENCE) * DAYS
    held = np.full(p, 1 / p)

    def frontier() -> tuple[qp.Path, np.ndarray]:
        path = qp.fit_path(
            R,
            np.zeros(n),
            CONFIDENCE,
            sample_weight=np.full(n, 1 / tail),
            linear=-mean,
            penalty=[qp.Lasso(mean.max() - mean), qp.Lasso(TRADING_COST, center=held)],
            constraints=[qp.NonNegative(), qp.SumTo(1)],
        )
        return path, path.coef

    seconds, (path, _) = fastest(frontier)
    name = f"Mean-CVaR frontier, {n:,} x {p}, {len(path)} corners"

    # The unknowns are the weights, the value at risk, each day's excess loss and each trade's size.
    assets, days, ones = sparse.eye_array(p), sparse.eye_array(n), np.ones((n, 1))
    blocks = [
        [np.ones((1, p)), None, None, None],
        [-R, -ones, -days, None],
        [None, None, -days, None],
        [-assets, None, None, None],
        [assets, None, None, -assets],
        [-assets, None, None, -assets],
    ]
    rows, limits = (
        sparse.block_array(blocks, format="csc"),
        np.r_[1, np.zeros(2 * n + p), held, -held],
    )
    risk = np.r_[np.zeros(p), 1, np.full(n, 1 / tail), np.zeros(p)]
    forgone = np.r_[mean.max() - mean, np.zeros(n + 1), np.full(p, TRADING_COST)]
    lams = np.linspace(0, path.lambdas[0], FRONTIER_POINTS)
    theirs, minima = fastest(
        lambda: [clarabel_minimum(risk + t * forgone, rows, limits, 1) for t in lams]
    )
    difference = np.abs(np.divide(minima, [path.at(lam).objective for lam in lams]) - 1).max()
    report(name, seconds, f"Clarabel, {FRONTIER_POINTS} points", theirs, difference)

    # skfolio deducts the cost of trading from each day's return, so it is a part of CVaR too.
    model = MeanRisk(
        risk_measure=RiskMeasure.CVAR,
        cvar_beta=CONFIDENCE,
        efficient_frontier_size=FRONTIER_POINTS,
        transaction_costs=TRADING_COST,
        previous_weights=held,
    )
    theirs, _ = fastest(lambda: model.fit(R))
    print_row(
        "",
        "",
        f"skfolio, {FRONTIER_POINTS} points",
        duration(theirs),
        f"{theirs / seconds:.0f}x",
        "",
    )


def support_vector_machine() -> None:
    X, labels = load_breast_cancer(return_X_y=True)
    X, y, (n, p) = (X - X.mean(axis=0)) / X.std(axis=0), 2.0 * labels - 1, X.shape

    def classifiers() -> tuple[qp.Path, np.ndarray]:
        path = qp.fit_path(X, y, qp.PerRow(y > 0))
        return path, path.coef

    seconds, (path, _) = fastest(classifiers)
    # The unknowns: the intercept, the coefficients, the rows' hinges and the coefficients' sizes.
    features, cases = sparse.eye_array(p), sparse.eye_array(n)
    blocks = [
        [-y[:, None], -y[:, None] * X, -cases, None],
        [None, None, -cases, None],
        [None, features, None, -features],
        [None, -features, None, -features],
    ]
    rows, limits = sparse.block_array(blocks, format="csc"), np.r_[-np.ones(n), np.zeros(n + 2 * p)]
    lams = path.lambdas[0] * np.geomspace(1, 0.01, SVM_LAMBDAS)
    costs = [np.r_[np.zeros(p + 1), np.ones(n), np.full(p, lam)] for lam in lams]
    theirs, minima = fastest(lambda: [clarabel_minimum(c, rows, limits, 0) for c in costs])
    difference = np.abs(np.divide(minima, [path.at(lam).objective for lam in lams]) - 1).max()
    name = f"l1 support vector machine, {n} x {p}, {len(path)} segments"
    report(name, seconds, f"Clarabel, {SVM_LAMBDAS} lambdas", theirs, difference)


def speed() -> None:
    print_header("Whole path", "Time", "Peer", "Its time", "Ratio", "Relative difference")
    cvar_frontier()
    support_vector_machine()


def _draw(rng: np.random.Generator, kind: str, n: int, p: int, signal: float) -> list[np.ndarray]:
    """X, y and the levels, with five true columns."""
    X = rng.normal(size=(n, p)) + 0.4 * rng.normal(size=(n, 1))
    fitted = X[:, :5] @ [1, -1, 0.5, 1, -1] * signal / 5**0.5
    if kind == "mixed levels":
        return [X, fitted + rng.standard_t(3, n), rng.uniform(0.1, 0.9, n)]
    threshold = 1.2 * signal if kind == "hinge, a rare class" else 0.0
    y = np.sign(fitted + rng.logistic(size=n) - threshold)
    return [X, y, 1.0 * (y > 0)]


def _ratios(X: np.ndarray, y: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The loss on new rows of each rule's choice, over the least on the path."""
    old, new = slice(-NEW_ROWS), slice(-NEW_ROWS, None)
    cv = qp.cross_validate(X[old], y[old], qp.PerRow(levels[old]), lambda_min=0)
    chosen = [cv.path.select().lam, cv.path.select("sic").lam, cv.best.lam]
    residuals = y[new] - cv.path.predict(X[new], [*chosen, *cv.path.lambdas]).T
    losses = np.mean(residuals * (levels[new] - (residuals < 0)), axis=1)
    return np.asarray(losses[:3] / losses.min())


def choice(seed: int) -> None:
    warnings.simplefilter("ignore", qp.QuantilePathWarning)
    rng = np.random.default_rng(seed)
    settings = [(n, p, signal) for n, p in ((100, 10), (400, 30), (100, 300)) for signal in (2, 8)]
    print_header("Loss", '`"auto"`', '`"sic"`', "`cross_validate`")
    for kind in "hinge", "hinge, a rare class", "mixed levels":
        means = [
            np.mean([_ratios(*_draw(rng, kind, n + NEW_ROWS, *rest)) for _ in range(RUNS)], axis=0)
            for n, *rest in settings
        ]
        print_row(kind, *(f"{rule.mean():.2f} ({rule.max():.2f})" for rule in np.transpose(means)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["speed", "choice"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    speed() if arguments.study == "speed" else choice(arguments.seed)
