"""The optimum in exact rational arithmetic, for small problems that defeat floating point."""

from fractions import Fraction
from math import inf

import numpy as np


def exact(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values).astype(object))


def exact_optimum(case, lam):
    """Maximises ``b'z`` over ``A'z = 0`` and z in its box, by simplex with Bland's rule."""
    tau, lam = Fraction(case.tau), Fraction(lam)
    structure = np.vstack([case.D, case.C, case.E])
    ones = np.r_[np.full(len(case.y), float(case.intercept)), np.zeros(len(structure))]
    tableau = exact(np.column_stack([np.vstack([case.X, structure]), ones]).T)
    targets = exact(np.r_[case.y, np.zeros(len(case.D)), case.d, case.f])
    boxes = [(weight * (tau - 1), weight * tau) for weight in exact(case.weights)]
    boxes += [(-lam, lam)] * len(case.D) + [(0, inf)] * len(case.C) + [(-inf, inf)] * len(case.E)

    # z = 0 is feasible. The first basis is one extra variable, held at zero, in every place.
    boxes.append((0, 0))
    z = exact(np.zeros(len(boxes)))
    basis = np.full(len(tableau), len(targets))
    gains = targets.copy()
    while True:
        movable = (j for j, gain in enumerate(gains) if gain and z[j] != boxes[j][gain > 0])
        entering = next(movable, None)
        if entering is None:
            return targets @ z[:-1]
        sign = 1 if gains[entering] > 0 else -1
        rates = -sign * tableau[:, entering]
        limits = [(abs(boxes[entering][sign > 0] - z[entering]), -1, -1)]
        limits += [
            ((boxes[j][rate > 0] - z[j]) / rate, j, place)
            for place, (j, rate) in enumerate(zip(basis, rates, strict=True))
            if rate
        ]
        length, _, place = min(limits)
        if length == inf:
            return inf
        z[entering] += sign * length
        np.add.at(z, basis, rates * length)
        if place >= 0:
            row = tableau[place] / tableau[place, entering]
            gains = gains - gains[entering] * row
            tableau = tableau - np.outer(tableau[:, entering], row)
            tableau[place], basis[place] = row, entering
