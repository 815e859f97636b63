"""Growth curves that rise with age and never cross, on a spline basis. The heights are simulated.

A B-spline rises wherever its coefficients do, so `Monotone()` on the full basis is enough. One
spline lies above another if each of its coefficients does, so ordering the quantiles at the rows
of the identity matrix orders them at every age, not only at the observed ones.
"""

import argparse

import numpy as np
from scipy.interpolate import BSpline

import quantilepath as qp

CHILDREN, DEGREE = 300, 3
TAUS = [0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97]
KNOTS = np.r_[[0] * DEGREE, np.linspace(0, 20, 13), [20] * DEGREE]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--plot", metavar="FILE", help="save a figure, which needs matplotlib")
arguments = parser.parse_args()

rng = np.random.default_rng(0)
age = rng.uniform(0, 20, CHILDREN)
typical = 50 + 110 * (1 - np.exp(-age / 6)) + 20 / (1 + np.exp(13 - age))
height = typical * (1 + 0.04 * rng.standard_normal(CHILDREN))

basis = BSpline.design_matrix(age, KNOTS, DEGREE)
separate = qp.fit_quantiles(basis, height, TAUS, noncrossing=False, fit_intercept=False)
joint = qp.fit_quantiles(
    basis,
    height,
    TAUS,
    lam=0.05,
    penalty=qp.Trend(1),
    constraints=qp.Monotone(),
    noncrossing_at=np.eye(basis.shape[1]),
    fit_intercept=False,
)

ages = np.linspace(0, 20, 201)
grid = BSpline.design_matrix(ages, KNOTS, DEGREE)
for name, result in {"Separate, unconstrained fits": separate, "The joint fit": joint}.items():
    curves = result.predict(grid, sort=False)
    falls, crossings = ((np.diff(curves, axis=axis) < -1e-8).sum() for axis in (0, 1))
    print(f"{name}: {falls} falls and {crossings} crossings on a grid of {len(ages)} ages")

curves = joint.predict(grid)
print("\nage" + "".join(f"{tau:8.0%}" for tau in TAUS))
for year, centimetres in zip(ages[::20], curves[::20], strict=True):
    print(f"{year:3.0f}" + "".join(f"{value:8.1f}" for value in centimetres))

if arguments.plot:
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(layout="constrained")
    ax.plot(age, height, ".", color="0.7")
    ax.plot(ages, curves, label=[f"{tau:.0%}" for tau in TAUS])
    ax.set(xlabel="age (years)", ylabel="height (cm)")
    ax.legend(reverse=True)
    figure.savefig(arguments.plot)
