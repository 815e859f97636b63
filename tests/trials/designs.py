"""Design matrices as real tools and real tables make them, rounding included.

Each kind takes a generator and returns a ``Design`` with enough rows to draw many problems from.
"""

from dataclasses import dataclass
from functools import cache

import formulaic
import numpy as np
import pandas as pd
import patsy
from sklearn import datasets, decomposition, preprocessing
from statsmodels import datasets as statsmodels_datasets

ROWS = 120


@dataclass
class Design:
    X: np.ndarray
    y: np.ndarray = None  # Only real data sets bring a response.


def pick(rng, options):
    return options[rng.integers(len(options))]


def through_text(values):
    """The values as a spreadsheet or R's ``write.csv`` stores them, with 15 digits."""
    return np.array([float(f"{value:.15g}") for value in values.ravel()]).reshape(values.shape)


def _measurements(rng, columns):
    draws = [
        lambda: rng.normal(size=ROWS),
        lambda: rng.uniform(0, 10, ROWS),
        lambda: rng.lognormal(4, 1, ROWS).round(2),
        lambda: rng.integers(18, 80, ROWS) * 1.0,
        lambda: rng.normal(170, 10, ROWS).round(1),
    ]
    return np.column_stack([pick(rng, draws)() for _ in range(columns)])


def _beside_others(rng, *columns):
    X = np.column_stack([_measurements(rng, 2)[:, : rng.integers(3)], *columns])
    return Design(X[:, rng.permutation(X.shape[1])] if rng.random() < 0.3 else X)


def _table(rng):
    table = pd.DataFrame(_measurements(rng, 3), columns=list("abc"))
    return table.assign(
        g=rng.choice(list("pqrs"), ROWS, p=[0.5, 0.3, 0.15, 0.05]),
        h=rng.choice(list("uv"), ROWS),
        income=rng.lognormal(10, 1, ROWS).round(),
        year=rng.integers(1990, 2025, ROWS) * 1.0,
    )


_TERMS = [
    "a + b + C(g)",
    "a * C(g)",
    "C(g) * C(h)",
    "C(g):C(h) + a",
    "C(g, Sum) + b",
    "C(g, Poly) + C(h):a",
    "C(g, Helmert) + np.log(income)",
    "a * b + income",
    "year + I(year**2) + C(h)",
    "center(a) + center(b) + I(a - b)",
    "standardize(a) + a + c",
    "bs(a, df=5) + C(h)",
    "bs(a, df=6, include_intercept=True)",
    "bs(income, df=4) + bs(b, df=4)",
    "bs(a, df=4, degree=1):C(h)",
]
_NATURAL_SPLINES = [
    "cr(a, df=4)",
    "cr(a, df=7) + b",
    "cr(income, df=5)",
    "cr(year, df=5) + C(h)",
    "cr(a, df=4) + cr(b, df=4)",
    "cr(a, df=4) + a",
    "cc(a, df=5)",
    "cr(a, df=4, constraints='center') + c",
]


def _from_formula(rng, tool, terms):
    formula = pick(rng, ["", "", "0 + "]) + pick(rng, terms)
    X = np.asarray(tool(formula, _table(rng)), dtype=float)
    keeps_ones = formula.startswith("0") or rng.random() < 0.3
    return Design(X if keeps_ones else X[:, 1:])


def _formulaic(formula, table):
    return formulaic.model_matrix(formula, table, output="numpy", context={})


def formulaic_terms(rng):
    return _from_formula(rng, _formulaic, [*_TERMS, "poly(a, 4) + b", "poly(year, 3, raw=True)"])


def patsy_terms(rng):
    return _from_formula(rng, patsy.dmatrix, [*_TERMS, "te(cr(a, df=3), cr(b, df=3))"])


def natural_splines(rng):
    return _from_formula(rng, pick(rng, [_formulaic, patsy.dmatrix]), _NATURAL_SPLINES)


def spline_transformer(rng):
    transformer = preprocessing.SplineTransformer(
        n_knots=rng.integers(4, 7),
        degree=rng.integers(1, 4),
        knots=pick(rng, ["uniform", "quantile"]),
        extrapolation=pick(rng, ["constant", "periodic"]),
        include_bias=rng.random() < 0.7,
    )
    return Design(transformer.fit_transform(_measurements(rng, rng.integers(1, 3))))


def polynomial_features(rng):
    columns, degree = pick(rng, [(1, 3), (1, 4), (2, 2), (2, 3), (3, 2)])
    X = _measurements(rng, columns)
    if columns > 1 and rng.random() < 0.3:
        X[:, 0] = rng.random(ROWS) < 0.4  # The powers of a dummy repeat it.
    transformer = preprocessing.PolynomialFeatures(degree, include_bias=rng.random() < 0.5)
    return Design(transformer.fit_transform(X))


def one_hot(rng):
    encoder = preprocessing.OneHotEncoder(drop=pick(rng, [None, "first"]), sparse_output=False)
    labels = rng.geometric(0.5, (ROWS, rng.integers(1, 3))).clip(max=5)
    return _beside_others(rng, encoder.fit_transform(labels))


def scaled(rng):
    """Scaling turns exact relations among columns into ones that hold but for rounding."""
    scalers = ["StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler", "Normalizer"]
    X = pick(rng, [one_hot, totals, shares, spline_transformer])(rng).X
    return Design(getattr(preprocessing, pick(rng, scalers))().fit_transform(X))


def null_scores(rng):
    """The last principal components of collinear columns are rounding noise."""
    X = pick(rng, [one_hot, totals, shares])(rng).X
    X = preprocessing.scale(X) if rng.random() < 0.5 else X
    return Design(decomposition.PCA(svd_solver="full").fit_transform(X))


def _amounts(rng):
    return rng.lognormal(rng.integers(6), 1, (ROWS, rng.integers(2, 5))).round(2) + 0.01


def ratios(rng):
    amount, rate = _amounts(rng)[:, 0], pick(rng, [0.2, 0.19, 0.075])
    if rng.random() < 0.5:
        return _beside_others(rng, amount * rate / amount)
    return _beside_others(rng, amount, amount * rate, amount * (1 + rate))


def totals(rng):
    parts = _amounts(rng)
    derived = [parts.sum(axis=1), parts.mean(axis=1), parts[:, 0] - parts[:, 1]]
    return _beside_others(rng, parts, pick(rng, derived))


def shares(rng):
    parts = _amounts(rng)
    return _beside_others(rng, pick(rng, [1, 100]) * parts / parts.sum(axis=1, keepdims=True))


def unit_conversions(rng):
    celsius, inches = rng.normal(15, 8, ROWS).round(1), rng.normal(67, 4, ROWS).round(1)
    seconds, amount = 1.7e9 + rng.integers(0, 86400 * 30, ROWS), _amounts(rng)[:, 0]
    pairs = [
        (celsius, celsius * 9 / 5 + 32),
        (celsius, celsius + 273.15),
        (inches, inches * 2.54),
        (seconds, seconds / 86400),
        (seconds, 1970 + seconds / 31557600),
        (np.log(amount), np.log10(amount)),
    ]
    return _beside_others(rng, *pick(rng, pairs))


def fifteen_digits(rng):
    kind = pick(rng, [ratios, totals, shares, unit_conversions, spline_transformer])
    return Design(through_text(kind(rng).X))


def single_precision(rng):
    kind = pick(rng, [totals, totals, shares, ratios, spline_transformer, natural_splines, scaled])
    return Design(kind(rng).X.astype(np.float32))


_SKLEARN_DATA = ["diabetes", "wine", "iris", "breast_cancer", "linnerud", "digits"]
_STATSMODELS_DATA = [
    *("anes96", "ccard", "committee", "copper", "cpunish", "engel", "fair", "grunfeld"),
    *("longley", "macrodata", "randhie", "scotland", "stackloss", "star98", "statecrime"),
]


@cache
def _data_set(name):
    """Its numeric columns, the response among them. These ship inside the two packages."""
    if name in _SKLEARN_DATA:
        return np.column_stack(getattr(datasets, f"load_{name}")(return_X_y=True))
    table = getattr(statsmodels_datasets, name).load_pandas().data
    return table.select_dtypes("number").dropna().to_numpy(dtype=float)


def real_data(rng):
    table = _data_set(pick(rng, _SKLEARN_DATA + _STATSMODELS_DATA))
    table = table[rng.permutation(len(table))[:ROWS]]
    response = pick(rng, np.flatnonzero(np.ptp(table, axis=0)))
    others = np.delete(np.arange(table.shape[1]), response)
    return Design(table[:, np.sort(rng.permutation(others)[:10])], table[:, response])


DESIGNS = [
    formulaic_terms,
    patsy_terms,
    natural_splines,
    spline_transformer,
    polynomial_features,
    one_hot,
    scaled,
    null_scores,
    ratios,
    totals,
    shares,
    unit_conversions,
    fifteen_digits,
    single_precision,
    real_data,
]
