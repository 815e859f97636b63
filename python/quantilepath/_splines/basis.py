"""Discrete B-splines: a sparse basis of the trends that have only some given knots.

Over the rising points x, *derivative* 0 of a trend is its values, and derivative d is the first
differences of derivative d - 1 divided by ``steps(x, d)``. For a trend of order k, derivative k is
constant between knots. Knot t lies between its entries t and t + 1, and the jump there is row t of
the penalty ``Trend(k, x)``. As with ordinary B-splines, the derivative of a spline is a spline
whose coefficients are scaled differences of its own.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._input.arrays import as_design


def steps(x: Floats, derivative: int) -> Floats:
    return (x[derivative:] - x[:-derivative]) / derivative


class Band(NamedTuple):
    """A basis at each point: ``values[i]`` are those of the functions from ``first[i]`` on."""

    first: Indices
    values: Floats

    @property
    def size(self) -> int:
        return int(self.first[-1] + self.values.shape[1])

    def columns(self, points: Any = slice(None)) -> Indices:
        return np.asarray(self.first[points, None] + np.arange(self.values.shape[1]))

    def times(self, coef: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self.values, coef[self.columns()]))

    def rows(self, points: Indices | slice) -> Csr:
        values = self.values[points]
        is_stored = values != 0
        indptr = np.r_[0, np.cumsum(is_stored)][:: values.shape[1]].copy()
        columns = self.columns(points)[is_stored].astype(np.int32)
        return Csr(indptr, columns, values[is_stored], self.size)

    def integrated(self, step_sizes: Floats) -> tuple[Band, Floats]:
        """The basis of one degree more, and the integral of each function of this one.

        The running integral of each function is scaled to rise from 0 to 1. The new functions are
        the differences of adjacent ones of these.
        """
        width, functions = self.values.shape[1], np.arange(self.size)
        rising = np.zeros((len(self.first) + 1, width + 2))
        rising[:, 0] = 1.0
        integrals = np.empty(self.size)
        starts = self.first.searchsorted(functions - width, "right")
        stops = self.first.searchsorted(functions, "right")
        for function, start, stop in zip(functions, starts, stops, strict=True):
            points, slots = np.arange(start, stop), function - self.first[start:stop]
            running = np.cumsum(self.values[points, slots] * step_sizes[start:stop])
            integrals[function] = running[-1]
            rising[points + 1, slots + 1] = running / running[-1]
        return Band(np.r_[0, self.first], rising[:, :-1] - rising[:, 1:]), integrals


class Basis:
    """The trends of one order over ``x`` whose knots are among ``knots``, which rise.

    Attributes
    ----------
    bands
        The basis of each derivative from 0 to ``order``. The functions of each sum to 1.
    integrals
        Those of the functions of each derivative from 1 on.
    size
        The number of coefficients.
    """

    def __init__(self, x: Floats, order: int, knots: Indices) -> None:
        self.x, self.order, self.knots = x, order, knots
        self.size = len(knots) + order + 1
        pieces = knots.searchsorted(np.arange(len(x) - order))
        self.bands = [Band(pieces, np.ones((len(pieces), 1)))]
        self.integrals: list[Floats] = []
        for derivative in range(order, 0, -1):
            band, integrals = self.bands[0].integrated(steps(x, derivative))
            self.bands.insert(0, band)
            self.integrals.insert(0, integrals)

    def differences(self, derivative: int) -> Csr:
        """From the coefficients to those of a derivative; one past the order gives the jumps."""
        band = np.ones((self.size, 1))
        for done in range(derivative):
            zeros = np.zeros((len(band) - 1, 1))
            band = np.hstack([zeros, band[1:]]) - np.hstack([band[:-1], zeros])
            if done < self.order:
                band /= self.integrals[done][:, None]
        return _csr.from_band(band, self.size)

    def derivatives(self, coef: Floats) -> list[Floats]:
        """The coefficients of each derivative from 0 to ``order``."""
        chain = [coef]
        for integrals in self.integrals:
            chain.append(np.diff(chain[-1]) / integrals)
        return chain

    def over_coefficients(self, rows: Csr, derivative: int) -> Csr:
        """Rows over the coefficients of a derivative, as rows over those of the spline."""
        product: Any = rows.to_scipy() @ self.differences(derivative).to_scipy()
        return _csr.from_matrix(as_design(product))

    def converted(self, derivatives: list[Floats], other: Basis) -> list[Floats]:
        """The derivatives here of a spline in another basis, if its knots are among these."""
        *lower, highest = derivatives
        chain = [highest[other.bands[-1].first[np.r_[0, self.knots + 1]]]]
        for below, integrals in zip(reversed(lower), reversed(self.integrals), strict=True):
            chain.insert(0, np.cumsum(np.r_[below[0], chain[0] * integrals]))
        return chain
