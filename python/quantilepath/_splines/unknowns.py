"""The unknowns in which the core sees a spline, and the way from them to its derivatives.

Usually they are its coefficients, and a derivative is a matrix of scaled differences. Between knots
at nearly tied x those differences are so large that their rounding would forbid even a straight
line. The coefficients of every derivative are then unknowns too, and equalities link each to the
next: ``c[j + 1] - c[j] = integral[j] * c'[j]``. No rounding in those can bend a polynomial.
"""

from __future__ import annotations

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from .basis import Basis

# Differences may magnify the rounding of the coefficients by this much, over the range of x.
_MOST_MAGNIFICATION = 1e8


class Unknowns:
    """The first ``basis.size`` of the ``count`` unknowns are always the spline's coefficients.

    Attributes
    ----------
    jumps
        Rows that give the jump at each knot.
    links
        Rows that must be zero.
    """

    def __init__(self, basis: Basis) -> None:
        self._basis, order = basis, basis.order
        self._range = float(basis.x[-1] - basis.x[0]) or 1.0
        self.count, self.jumps = basis.size, basis.differences(order + 1)
        self.links = self.jumps.take(np.arange(0))
        largest = np.abs(self.jumps.data).max(initial=0.0)
        self._has_derivatives = largest * self._range**order > _MOST_MAGNIFICATION
        if not self._has_derivatives:
            return
        # Derivative d is stored times range^d, so that all unknowns have the unit of y.
        self._starts = np.cumsum([0, *(basis.size - np.arange(order + 1))])
        self.count = int(self._starts[-1])
        links = []
        for derivative, integrals in enumerate(basis.integrals):
            own = self._starts[derivative] + np.arange(len(integrals))
            columns = np.c_[own, own + 1, own + len(integrals) + 1]
            values = np.c_[-np.ones(len(own)), np.ones(len(own)), -integrals / self._range]
            rows, shape = np.arange(len(own)).repeat(3), (len(own), self.count)
            links.append(_csr.from_entries(rows, columns.ravel(), values.ravel(), shape))
        self.links = _csr.stack(links, self.count)
        self.jumps = self._placed(_csr.differences(basis.size - order, 1), order)

    def _placed(self, rows: Csr, derivative: int) -> Csr:
        indices = rows.indices + np.int32(self._starts[derivative])
        return Csr(rows.indptr, indices, rows.data / self._range**derivative, self.count)

    def rows_over(self, rows: Csr, derivative: int) -> Csr:
        """Rows over the coefficients of a derivative, as rows over the unknowns."""
        if self._has_derivatives:
            return self._placed(rows, derivative)
        return self._basis.over_coefficients(rows, derivative)

    def derivatives(self, unknowns: Floats) -> list[Floats]:
        """The coefficients of each derivative from 0 to the order."""
        if not self._has_derivatives:
            return self._basis.derivatives(unknowns)
        parts = np.split(unknowns, self._starts[1:-1])
        return [part / self._range**derivative for derivative, part in enumerate(parts)]

    def of(self, derivatives: list[Floats]) -> Floats:
        """The inverse of ``derivatives``."""
        if not self._has_derivatives:
            return derivatives[0]
        return np.concatenate([part * self._range**d for d, part in enumerate(derivatives)])
