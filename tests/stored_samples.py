"""A sample of each kind that pickles. Running this file adds the missing ones to ``FILE``.

Those that are stored never change: they stand for users' old pickles.
"""

import pickle
from pathlib import Path

import numpy as np

import quantilepath as qp
from cases import regression
from quantilepath.sklearn import QuantileRegressor, QuantileRegressorCV, QuantileRegressorIC

FILE = Path(__file__).with_suffix(".pickle")
X, y = regression(15, 2)
DATA = {"a": X[:, 0], "b": X[:, 1], "g": ["u", "v", "w"] * 5, "y": y}
TERMS = {"penalty": qp.Lasso([1.0, 2.0]), "constraints": [qp.Bounds(upper=1.0)]}
TABLE = {"y": y, "a": X[:, 0], "b": X[:, 1]}


def _predictions(result):
    return result.predict(X)


# For each kind: how to make one, and how to read numbers that depend on all of its state.
KINDS = {
    "Fit": (lambda: qp.fit(X, y, lam=0.5, **TERMS), _predictions),
    "Path": (lambda: qp.fit_path(X, y, **TERMS), lambda path: path[-1].kkt().observation),
    "Path with resting rows": (
        lambda: qp.fit_path(X, y, penalty=qp.Fused(0.5)),
        lambda path: path[0].kkt().observation,
    ),
    "Path in the widest precision": (
        lambda: qp.fit_path(X * [1e-8, 1e8], y, penalty=qp.Fused()),
        lambda path: path[-1].kkt().observation,
    ),
    "CrossValidation": (lambda: qp.cross_validate(X, y, cv=2), lambda cv: cv.best.predict(X)),
    "Process": (lambda: qp.fit_process(X, y), lambda process: process.at(0.3).predict(X)),
    "Quantiles": (lambda: qp.fit_quantiles(X, y, [0.3, 0.7]), _predictions),
    "TrendFit": (lambda: qp.fit_trend(X[:, 0], y, lam=1.0), lambda trend: trend.fitted),
    "TrendFits": (lambda: qp.fit_trend(X[:, 0], y, [0.3, 0.7], lam=1.0), lambda fits: fits.fitted),
    "AdditiveFit": (
        lambda: qp.fit_additive("y ~ s(a, lam=1.0) + b", TABLE),
        lambda fit: fit.predict(TABLE),
    ),
    "Fit of a formula": (
        lambda: qp.fit("y ~ bs(a, df=4) + scale(b) * C(g, contr.sum)", DATA, lam=0.1),
        lambda fit: fit.predict({name: values[:4] for name, values in DATA.items()}),
    ),
    "NonconvexFit": (lambda: qp.fit_nonconvex(X, y, 0.5, 1.0), _predictions),
    "Inference": (lambda: qp.inference(X, y, method="ker"), lambda result: result.conf_int()),
    "Inference at several levels": (
        lambda: qp.inference(X, y, [0.4, 0.6], absorb=np.arange(15) % 2),
        lambda result: [result.wald("x0").statistic, *result.conf_int().ravel()],
    ),
    "Scan": (lambda: qp.scan(X[:, :1], y, X[:, 1:], [0.4, 0.6]), lambda scan: scan.p_value),
    "ManyFits": (lambda: qp.fit_many(X, np.c_[y, -y], lam=[0.5, 1.0], **TERMS), _predictions),
    "least_squares.Path": (
        lambda: qp.least_squares.fit_path(X, y, **TERMS),
        lambda path: path.at(0.5).kkt().observation,
    ),
    "least_squares.Path of a network": (
        lambda: qp.least_squares.fit_path(
            None, y, penalty=qp.Fused(0.2), constraints=qp.Bounds(-1)
        ),
        lambda path: path.at(0.5).kkt().observation,
    ),
    "least_squares.Path of a trend": (
        lambda: qp.least_squares.fit_path(None, y, penalty=qp.Trend(1)),
        lambda path: path.at(0.5).kkt().observation,
    ),
    "least_squares.SqrtFit": (lambda: qp.least_squares.sqrt_lasso(X, y), lambda fit: fit.objective),
    "QuantileRegressor": (lambda: QuantileRegressor(alpha=0.01, **TERMS).fit(X, y), _predictions),
    "QuantileRegressorIC": (lambda: QuantileRegressorIC().fit(X, y), _predictions),
    "QuantileRegressorCV": (lambda: QuantileRegressorCV(cv=2).fit(X, y), _predictions),
}


def sample(kind):
    make, read = KINDS[kind]
    result = make()
    return pickle.dumps(result, protocol=4), np.asarray(read(result)).tolist()


if __name__ == "__main__":
    stored = pickle.loads(FILE.read_bytes())
    FILE.write_bytes(pickle.dumps({kind: sample(kind) for kind in KINDS} | stored, protocol=4))
