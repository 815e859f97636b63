"""Exact solution paths for penalised, constrained quantile regression.

The problem is::

    minimise   sum_i w_i rho_tau(y_i - intercept - x_i . coef) + lam ||D coef||_1
    subject to C coef >= d,  E coef = f

``fit_path`` solves it for every ``lam``, and ``fit`` for one.
"""

from ._constraints import (
    Bounds,
    Concave,
    Convex,
    Equality,
    Inequality,
    Monotone,
    NonNegative,
    SumTo,
)
from ._core import instruction_set
from ._errors import InfeasibleError, NumericalError, QuantilePathWarning
from ._fit import Certificate, Fit
from ._path import Path
from ._penalties import Fused, Graph, Lasso, Trend
from ._solve import fit, fit_path

__version__ = "0.1.0"

__all__ = [
    "Bounds",
    "Certificate",
    "Concave",
    "Convex",
    "Equality",
    "Fit",
    "Fused",
    "Graph",
    "Inequality",
    "InfeasibleError",
    "Lasso",
    "Monotone",
    "NonNegative",
    "NumericalError",
    "Path",
    "QuantilePathWarning",
    "SumTo",
    "Trend",
    "fit",
    "fit_path",
    "instruction_set",
]

# Pickles then name the public location, and outlive a move of the private modules.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
