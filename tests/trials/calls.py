"""One trial for each public call. Each takes a problem and a generator, and asserts."""

import pickle
from dataclasses import replace

import numpy as np

import quantilepath as qp
from quantilepath import sklearn as estimators

from .designs import pick
from .judge import (
    assert_certified,
    assert_feasible,
    assert_no_worse,
    assert_same,
    judged,
    judged_loss,
    judged_path,
    predictions,
)
from .problem import Smooth
from .trends import limit_of


def _assert_equals_direct(problem, fit, what):
    direct = replace(problem, tau=fit.tau, lam=fit.lam)
    assert_same(problem, fit.objective, judged(direct, direct.fit()).objective, f"{what} and fit")


def fit(problem, rng):
    assert_certified(problem, judged(problem, problem.fit()))


def warm_start(problem, rng):
    other = pick(
        rng,
        [
            {"lam": problem.lam * pick(rng, [0.0, 0.5, 10.0])},
            {"tau": 0.4},
            {"sample_weight": rng.exponential(size=len(problem.y))},
        ],
    )
    warm = problem.fit(warm_start=replace(problem, **other).fit())
    _assert_equals_direct(problem, judged(problem, warm), "warm start")


def path(problem, rng):
    path = judged_path(problem, problem.path())
    chosen = pick(rng, [path.select, lambda: path.at(problem.lam), lambda: pick(rng, path)])()
    assert_certified(problem, judged(problem, chosen))
    _assert_equals_direct(problem, chosen, "path")


def process(problem, rng):
    process = qp.fit_process(problem.X, problem.y, problem.lam, **problem.options)
    assert np.all(np.diff(process.taus) > 0), "taus: they do not rise"
    assert_feasible(problem, process.coef)
    chosen = judged(problem, process.at(problem.tau))
    loss = problem.check_loss(predictions(problem, process, [problem.tau])[:, 0])
    assert_same(problem, loss, chosen.loss, "loss of the process's predictions")
    _assert_equals_direct(problem, chosen, "process")


def quantiles(problem, rng):
    taus = np.array(pick(rng, [(0.25, 0.75), (0.1, 0.5, 0.9), (0.45, 0.55)]))
    joint = qp.fit_quantiles(problem.X, problem.y, taus, problem.lam, **problem.options)
    fitted = predictions(problem, joint, False)
    assert_same(problem, problem.check_loss(fitted, taus), joint.loss, "loss of the levels")
    assert_feasible(problem, joint.coef)
    crossing = -np.diff(fitted).min() / np.abs(np.r_[problem.y, fitted.ravel()]).max()
    assert crossing <= problem.tolerance, f"crossing: by {crossing:.2g} of the response"
    apart = [judged(problem, replace(problem, tau=tau).fit()) for tau in taus]
    least = sum(fit.objective for fit in apart)
    assert_no_worse(problem, least, joint.objective, "separate levels")
    if np.diff([predictions(problem, fit) for fit in apart], axis=0).min() >= 0:
        assert_same(problem, joint.objective, least, "levels that never crossed")
    # One fit shared by all the levels does not cross either.
    shared = problem.check_loss(np.tile(predictions(problem, apart[0]), (len(taus), 1)).T, taus)
    rival = shared.sum() + len(taus) * problem.lam * apart[0].penalty
    assert_no_worse(problem, joint.objective, rival, "one fit for all levels")


def trend(problem, rng):
    """``fit_trend`` chooses its own grid, so the constraints are restated on that."""
    (smooth,), rows = problem.smooths, rng.permutation(len(problem.y))
    if len(np.unique(problem.x[problem.weights > 0].round(4))) < 5:
        return
    terms = [limit.term for limit in problem.limits]
    terms = [type(term)() if isinstance(term, qp.Convex | qp.Concave) else term for term in terms]
    tuning = pick(rng, [{"lam": problem.lam}] * 6 + [{}] * 3 + [{"criterion": "cv"}])
    weights = None if problem.sample_weight is None else problem.weights[rows]
    data = problem.x[rows], problem.y[rows], problem.tau, smooth.order
    result = qp.fit_trend(*data, constraints=terms, sample_weight=weights, **tuning)
    for fitted in (result.predict(problem.x), result.fitted[np.argsort(rows)]):
        assert_same(problem, problem.check_loss(fitted), result.loss, "loss of the trend")
    size = len(result.grid)
    limits = [limit_of(term, Smooth(smooth.order, result.grid), size) for term in terms]
    assert_feasible(replace(problem, dense=np.eye(size), limits=limits), result.coef)
    if len(result.grid) == len(smooth.grid):
        _assert_equals_direct(problem, result, "fit_trend")


def cross_validate(problem, rng):
    result = qp.cross_validate(problem.X, problem.y, problem.tau, cv=3, **problem.options)
    assert np.all(np.isfinite(result.mean_loss) & (result.mean_loss >= 0)), "held-out loss: invalid"
    judged(problem, result.one_se)
    _assert_equals_direct(problem, judged(problem, result.best), "cross-validation")


def inference(problem, rng):
    problem = problem.unpenalised()
    method = pick(rng, ["auto", "rank", "nid", "iid", "ker", "bootstrap"])
    options = {"sample_weight": problem.sample_weight, "fit_intercept": problem.intercept}
    try:
        result = qp.inference(
            problem.X, problem.y, problem.tau, method=method, n_resamples=8, **options
        )
    except ValueError as error:
        # Small or tied samples are refused, as docs/inference.md says.
        if type(error) is ValueError and any(word in str(error) for word in ("density", "rows")):
            return
        raise
    assert_same(problem, judged_loss(problem, result.fit), problem.fit().loss, "inference and fit")
    if method != "bootstrap":
        errors = result.std_error[~np.isnan(result.coef)]
        has_reason = any("no standard error" in note for note in result.notes)
        assert has_reason or np.all(errors >= 0), "standard error: NaN without a reason"


def nonconvex(problem, rng):
    kind = pick(rng, ["scad", "mcp", "adaptive"])
    result = qp.fit_nonconvex(
        problem.X, problem.y, problem.tau, problem.lam, kind, **problem.options
    )
    judged_loss(problem, result)
    assert_feasible(problem, result.coef)


def best_subset(problem, rng):
    problem, size = problem.unpenalised(), rng.integers(1, min(problem.dense.shape[1], 3) + 1)
    loss = pick(rng, ["quantile", "sqrt"])
    options = {"sample_weight": problem.sample_weight, "fit_intercept": problem.intercept}
    result = qp.best_subset(problem.X, problem.y, size, loss, problem.tau, **options)
    support = np.flatnonzero(result.coef)
    assert len(support) <= size, "subset: too many columns"
    chosen = problem.unpenalised(problem.dense[:, support])
    if loss == "sqrt":
        found, expected = _judged_root_loss(problem, result), chosen.squares_path().loss[-1]
    else:
        found, expected = judged_loss(problem, result), chosen.fit().loss
    assert_same(problem, found, expected, "subset and fit", loss == "sqrt")


def least_squares(problem, rng):
    path = judged_path(problem, problem.squares_path(), squared=True)
    lams = [problem.lam * problem.y_unit, rng.random() * path.lambdas[0], pick(rng, path.lambdas)]
    chosen = path.select() if rng.random() < 0.2 else path.at(pick(rng, lams))
    assert_certified(problem, judged(problem, chosen, squared=True), squared=True)
    best_knot = (path.loss + chosen.lam * path.penalty).min()
    assert_no_worse(problem, chosen.objective, best_knot, "another knot", squared=True)


def _judged_root_loss(problem, fit):
    """Half the RSS, if the predictions give the reported ``sqrt(RSS / n)``."""
    reported = fit.loss**2 * problem.weights.sum() / 2
    found = problem.squared_loss(predictions(problem, fit))
    assert_same(problem, found, reported, "loss of the predictions", squared=True)
    return reported


def sqrt_lasso(problem, rng):
    result = qp.least_squares.sqrt_lasso(problem.X, problem.y, problem.lam, **problem.options)
    _judged_root_loss(problem, result)
    assert_feasible(problem, result.coef)
    path, n = problem.squares_path(), np.count_nonzero(problem.weights)
    knots = np.sqrt(2 * path.loss / problem.weights.sum()) + problem.lam / n * path.penalty
    assert_no_worse(problem, n * result.objective, n * knots.min(), "a knot of the path")


def estimator(problem, rng):
    options = problem.options | {"quantile": problem.tau}
    weights, total = options.pop("sample_weight"), problem.weights.sum()
    kind, more = pick(
        rng,
        [
            (estimators.QuantileRegressor, {"alpha": problem.lam / total}),
            (estimators.QuantileRegressorIC, {}),
            (estimators.QuantileRegressorCV, {"cv": 3}),
        ],
    )
    X = problem.dense if problem.X is None else problem.X
    model = kind(**options, **more).fit(X, problem.y, sample_weight=weights)
    assert_feasible(problem, model.coef_)
    lam = problem.lam if "alpha" in more else model.alpha_ * total
    # At a breakpoint the loss is not unique, but it lies between those on either side.
    least, most = (replace(problem, lam=lam * factor).fit().loss for factor in (0.99, 1.01))
    loss = problem.check_loss(model.predict(X))
    assert_no_worse(problem, loss, most, "estimator and fit")
    assert_no_worse(problem, least, loss, "fit and estimator")


def pickling(problem, rng):
    makers = [
        (problem.fit, ()),
        (problem.path, ([problem.lam, 0.0],)),
        (problem.squares_path, ([problem.lam, 0.0],)),
        (lambda: qp.fit_process(problem.X, problem.y, problem.lam, **problem.options), ([0.3],)),
    ]
    make, where = pick(rng, makers)
    result = make()
    copy = pickle.loads(pickle.dumps(result))
    before, after = (
        predictions(problem, each, *where)[problem.weights > 0] for each in (result, copy)
    )
    moved = np.abs(after - before).max() / max(np.abs(problem.y).max(), np.abs(before).max())
    assert moved <= problem.tolerance, f"pickle: predictions moved by {moved:.2g}"
    assert_feasible(problem, copy.coef)
