"""Exact solution paths for penalised, constrained quantile regression.

The problem is::

    minimise   sum_i w_i rho_tau(y_i - intercept - x_i . coef) + c . coef + lam ||D coef||_1
    subject to C coef >= d,  E coef = f

``fit_path`` solves it for every ``lam``, and ``fit`` for one.
"""

from . import least_squares, logistic
from ._core import instruction_set
from ._embedding import get_cmake_dir, get_include
from ._errors import InfeasibleError, NumericalError, QuantilePathWarning, UnboundedError
from ._inference.call import inference
from ._inference.hypotheses import WaldTest
from ._inference.result import Inference
from ._inference.scan import Scan, scan
from ._input.constraints import (
    Bounds,
    Concave,
    Convex,
    Equality,
    Inequality,
    Monotone,
    NonNegative,
    SumTo,
)
from ._input.groups import GroupLasso
from ._input.penalties import ElasticNet, Fused, Graph, Lasso, Ridge, Trend
from ._input.per_row import PerRow
from ._quantile.group_path import GroupPath
from ._quantile.process import Process, fit_process
from ._quantile.quantiles import Quantiles, fit_quantiles
from ._quantile.solve import fit, fit_path
from ._results.fit import Certificate, Fit
from ._results.path import Path
from ._statistics.additive import fit_additive
from ._statistics.additive_fit import AdditiveFit
from ._statistics.cross_validation import CrossValidation, cross_validate
from ._statistics.many import fit_many
from ._statistics.many_fits import ManyFits
from ._statistics.pivotal import pivotal_lambda
from ._statistics.reweighting import NonconvexFit, adaptive_weights, fit_nonconvex
from ._statistics.subset import best_subset
from ._statistics.trend import TrendFit, fit_trend
from ._statistics.trend_levels import TrendFits

__version__ = "0.2.0"

__all__ = [
    "AdditiveFit",
    "Bounds",
    "Certificate",
    "Concave",
    "Convex",
    "CrossValidation",
    "ElasticNet",
    "Equality",
    "Fit",
    "Fused",
    "Graph",
    "GroupLasso",
    "GroupPath",
    "Inequality",
    "InfeasibleError",
    "Inference",
    "Lasso",
    "ManyFits",
    "Monotone",
    "NonNegative",
    "NonconvexFit",
    "NumericalError",
    "Path",
    "PerRow",
    "Process",
    "QuantilePathWarning",
    "Quantiles",
    "Ridge",
    "Scan",
    "SumTo",
    "Trend",
    "TrendFit",
    "TrendFits",
    "UnboundedError",
    "WaldTest",
    "adaptive_weights",
    "best_subset",
    "cross_validate",
    "fit",
    "fit_additive",
    "fit_many",
    "fit_nonconvex",
    "fit_path",
    "fit_process",
    "fit_quantiles",
    "fit_trend",
    "get_cmake_dir",
    "get_include",
    "inference",
    "instruction_set",
    "least_squares",
    "logistic",
    "pivotal_lambda",
    "scan",
]

# Pickles then name the public location, and outlive a move of the private modules.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
