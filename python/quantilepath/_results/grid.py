"""A path that is curved in lambda: optima on a grid, and a solver for any other lambda."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from .. import _csr
from .._breakpoints import segments_at
from .._csr import Csr, Floats, Indices
from .._display.progress import segment_bar
from .._errors import NumericalError, UnboundedError
from .._input.losses import Loss
from .._input.model import Model
from .._input.problem import Arrays
from .criteria import Criteria
from .fit import Optimum
from .path import Path
from .segments import Point
from .selection import Sample
from .state import model_from_state

if TYPE_CHECKING:
    from .._core import Solution

GRID_SIZE = 100
# A grid from np.geomspace can miss ours by rounding.
_SAME_LAMBDA = 1e-12
_BY_LAMBDA = "intercept", "loss", "linear", "penalty", "df"


class Start(NamedTuple):
    """The optimum at a nearby lambda."""

    lam: float
    coef: Floats
    intercept: float


class GridSolver(Protocol):
    """Solves one problem at any lambda. It owns its data, and never changes."""

    def starting_from(self, start: Start | None) -> Callable[[float], Solution]:
        """A function that is called with falling lambdas, and may start each from the last.

        It raises the public errors.
        """

    def state(self) -> dict[str, Any]:
        """Plain arrays and numbers, for a pickle."""


class Ends(NamedTuple):
    """Where the user has asked a path to start and to stop."""

    lambda_max: float
    lambda_min: float
    lambda_min_ratio: float
    max_df: float


def plain(arrays: Arrays) -> tuple[Any, ...]:
    """Named tuples would put their private modules into a pickle."""
    return tuple(tuple(part) if isinstance(part, tuple) else part for part in arrays)


def falling_grid(top: float, floor: float, ends: Ends) -> Floats:
    """Lambdas evenly spaced in their logarithm, from ``top`` or ``lambda_max`` to the user's end.

    If that end is 0, they go down to ``floor``, and 0 follows them.
    """
    first = max(min(top, ends.lambda_max), ends.lambda_min)
    last = max(ends.lambda_min, ends.lambda_min_ratio * first)
    if first == last:
        return np.array([first])
    if last > 0:
        return np.asarray(np.unique(np.geomspace(first, last, GRID_SIZE))[::-1])
    return np.asarray(np.r_[np.geomspace(first, min(floor, first / 100), GRID_SIZE), 0.0])


class GridSegments:
    """The optima at falling lambdas. Any other lambda is solved for, from the one above it.

    ``grid["top"]`` is a lambda above which the optimum does not change, or infinity. The path
    covers the lambdas down to ``grid["bottom"]``, at which there may be no minimum.
    """

    noun = "fit"
    is_constant = False

    def __init__(self, solver: GridSolver, grid: dict[str, Any], lambda_max: float) -> None:
        self.solver, self._grid, self.lambda_max = solver, grid, lambda_max
        self.lambdas, self.aliased = grid["lambdas"], grid["aliased"]
        self.intercept: Floats = grid["intercept"]
        self.loss, self.linear = grid["loss"], grid["linear"]
        self.penalty, self.df = grid["penalty"], grid["df"]
        self.statistics, self.lambda_min = grid["statistics"], grid["bottom"]
        self._coef = Csr(*grid["coef"])

    def coefficients(self, segments: Indices) -> Floats:
        rows = self._coef.take(np.asarray(segments))
        dense = np.zeros(rows.shape)
        dense[rows.entry_rows(), rows.indices] = rows.data
        return dense

    def evaluate(self, lams: Floats) -> tuple[Floats, Floats]:
        places, is_stored = self._locate(lams)
        intercepts, coefs = self.intercept[places], self.coefficients(places)
        missing = np.flatnonzero(~is_stored)
        if len(missing):
            missing = missing[np.argsort(-lams[missing], kind="stable")]
            solve = self.solver.starting_from(self._start(int(places[missing[0]])))
            for row in missing:
                solution = solve(float(lams[row]))
                intercepts[row], coefs[row] = solution.intercept, solution.coef
        return intercepts, coefs

    def interpolate(self, lams: Floats) -> Floats:
        """Coefficients on straight lines between the stored ones, which is all a plot needs."""
        below = segments_at(self.lambdas, lams)
        above = np.maximum(below - 1, 0)
        low, high = self.lambdas[below], self.lambdas[above]
        fractions = np.divide(lams - low, high - low, out=np.zeros(len(lams)), where=below > 0)
        coefs = self.coefficients(below)
        return np.asarray(coefs + fractions[:, None] * (self.coefficients(above) - coefs))

    def point(self, segment: int) -> Point:
        return self._stored(segment, float(self.lambdas[segment]))

    def point_at(self, lam: float) -> Point:
        (place,), (is_stored,) = self._locate(np.array([lam]))
        if is_stored:
            return self._stored(int(place), lam)
        solution = self._solve(int(place), lam)
        optimum = Optimum(*(getattr(solution, name) for name in Optimum._fields))
        return Point(lam, (lam, lam), optimum, lambda: solution)

    def _locate(self, lams: Floats) -> tuple[Indices, np.ndarray[Any, np.dtype[np.bool_]]]:
        """The stored lambda at or above each, or else the first, and whether its optimum serves."""
        above = (-self.lambdas).searchsorted(-lams * (1 - _SAME_LAMBDA), side="right") - 1
        places = np.maximum(above, 0)
        stored = self.lambdas[places]
        is_same = np.abs(lams - stored) <= _SAME_LAMBDA * stored
        return places, is_same | ((places == 0) & (np.minimum(lams, stored) >= self._grid["top"]))

    def _start(self, place: int) -> Start:
        coef = self.coefficients(np.array([place]))[0]
        return Start(float(self.lambdas[place]), coef, float(self.intercept[place]))

    def _solve(self, place: int, lam: float) -> Solution:
        return self.solver.starting_from(self._start(place))(lam)

    def _stored(self, place: int, lam: float) -> Point:
        own, coef, intercept = self._start(place)
        loss, penalty, df, linear = (
            values[place].item() for values in (self.loss, self.penalty, self.df, self.linear)
        )
        optimum = Optimum(coef, intercept, loss, penalty, df, self.aliased, linear, self.statistics)
        is_top = place == 0 and own >= self._grid["top"]
        certify = partial(self._solve, place, lam if lam < math.inf else own)
        return Point(lam, (own, self.lambda_max) if is_top else (lam, lam), optimum, certify)

    def state(self) -> dict[str, Any]:
        return self.solver.state() | {"grid": self._grid}


class GridPath(Path):
    """A path of optima at K >= 1 lambdas, evenly spaced in their logarithm, from the largest down.

    The solution is curved in lambda, so there are no segments: ``path[k]`` is the ``Fit`` at
    ``lambdas[k]``, and ``select`` chooses among these. ``at``, ``coef_at`` and ``predict`` solve
    anew for any other lambda, so they are as accurate as the grid's own fits.
    """

    _segments: GridSegments

    def __init__(self, segments: GridSegments, model: Model, sample: Sample) -> None:
        super().__init__(segments, self._criteria_of(segments, model, sample), model)

    @staticmethod
    def _criteria_of(segments: GridSegments, model: Model, sample: Sample) -> Criteria:
        raise NotImplementedError

    @staticmethod
    def _restored_solver(state: dict[str, Any], model: Model) -> GridSolver:
        """The solver that had this state."""
        raise NotImplementedError

    @staticmethod
    def _stored_loss(state: dict[str, Any]) -> Loss | None:
        """None is the check loss, whose level the model's state holds."""
        return None

    def _least_lambda(self) -> float:
        return float(self._segments.lambda_min)

    def _coef_to_draw(self, lams: Floats) -> Floats:
        return self._segments.interpolate(lams)

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, core = model_from_state(state, self._stored_loss(state)), state["core"]
        solver = self._restored_solver(core, model)
        segments = GridSegments(solver, core["grid"], state["lambda_max"])
        GridPath.__init__(self, segments, model, Sample(*state["sample"]))


def trace_grid(
    solver: GridSolver,
    lambdas: Floats,
    ends: Ends,
    wrap: Callable[[GridSegments], Path],
    *,
    top: float = math.inf,
    start: Start | None = None,
    progress: bool = False,
) -> Path:
    """Solves at each of the falling ``lambdas``, as far as there is a minimum within ``max_df``.

    Above ``top`` the optimum does not change. ``wrap`` makes the path, also for the error that
    carries the verified part of one.
    """
    solve, found = solver.starting_from(start), _Found()
    bottom = float(lambdas[-1])
    with segment_bar(progress, "lambda") as report:
        for lam in lambdas.tolist():
            try:
                solution = solve(lam)
            except UnboundedError:
                if not found.lambdas:
                    raise
                break
            except NumericalError as error:
                if found.lambdas:
                    grid = found.grid(top, found.lambdas[-1])
                    error.path = wrap(GridSegments(solver, grid, ends.lambda_max))
                raise
            if found.lambdas and solution.df > ends.max_df:
                bottom = found.lambdas[-1]
                break
            found.add(lam, solution)
            if report:
                report(len(found.lambdas), lam)
    return wrap(GridSegments(solver, found.grid(top, bottom), ends.lambda_max))


class _Found:
    """What a path keeps of each solution. The multipliers would take as much room as X."""

    def __init__(self) -> None:
        self.lambdas: list[float] = []
        self._coefs: list[Csr] = []
        self._values: dict[str, list[float]] = {name: [] for name in _BY_LAMBDA}
        self._last: dict[str, Any] = {}

    def add(self, lam: float, solution: Solution) -> None:
        self.lambdas.append(lam)
        self._coefs.append(_csr.from_matrix(solution.coef[None]))
        for name, values in self._values.items():
            values.append(getattr(solution, name))
        self._last = {"aliased": np.array(solution.aliased), "statistics": solution.statistics}

    def grid(self, top: float, bottom: float) -> dict[str, Any]:
        arrays = {name: np.array(values) for name, values in self._values.items()}
        coef = tuple(_csr.stack(self._coefs, self._coefs[0].columns))
        ends = {"lambdas": np.array(self.lambdas), "top": top, "bottom": bottom}
        return arrays | ends | self._last | {"coef": coef}
