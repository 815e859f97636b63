"""The optimum at every lambda, under any loss."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, SupportsIndex, cast

import numpy as np

from .. import _core, _csr
from .. import _text as text
from .._breakpoints import least_penalty_segments
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._errors import warn
from .._input.arrays import (
    as_nonnegative,
    as_vector,
    read_only,
    read_only_sparse,
)
from .._input.losses import tau_of
from .._input.model import Model
from .._memory import check_fits_in_memory
from . import selection
from .automatic import Noise
from .criteria import CheckCriteria, Criteria
from .fit import Fit
from .ridge_segments import RidgeSegments
from .segments import ConstantSegments, Segments
from .selection import Sample
from .state import model_from_state, to_state

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array

Criterion = str | Callable[["Path"], Any]

# A grid from np.logspace can miss the path's ends by rounding.
_END_SLACK = 1e-12
_ENTRIES_PER_CHUNK = 1 << 22
_SEGMENTS_SAMPLED = 12
_SPARE_DF_IN_VIEW = 15
_MARGIN_OF_VIEW = 1.2


class Path(Reported):
    """An exact solution path: K >= 1 segments, from the largest lambda down.

    Segment ``k`` is optimal from ``lambdas[k]`` up to ``lambdas[k - 1]``, and segment 0 up to
    ``lambda_max``. ``path[k]`` is its ``Fit``, ``len(path)`` is K, and iteration gives the fits in
    turn. All arrays are read-only.

    Under a ridge the solution is linear in ``1 / lam`` within a segment, rather than constant.
    ``path[k]`` and the arrays are then those at ``lambdas[k]``, and ``df`` holds for the segment.

    Attributes
    ----------
    lambdas
        The lower end of each segment. It falls strictly, and ends where the path stopped.
    df, loss, linear, penalty, intercept
        One value per segment, as in ``Fit``.
    aliased
        The positions of the coefficients that the data do not identify.
    """

    _fit_type = Fit

    def __init__(self, segments: Segments, criteria: Criteria, model: Model) -> None:
        self._segments = segments
        self._criteria = criteria
        self._model = model
        self.lambdas = read_only(segments.lambdas)
        self.df = read_only(segments.df)
        self.loss = read_only(segments.loss)
        self.linear = read_only(segments.linear)
        self.penalty = read_only(segments.penalty)
        self.intercept = read_only(segments.intercept)
        self.aliased = read_only(segments.aliased)

    @property
    def tau(self) -> Any:
        """The level of the check loss, or its ``PerRow``. Under another loss there is none."""
        return tau_of(self._model.loss)

    @property
    def lambda_max(self) -> float:
        """The lambda at which the path starts; by default infinity."""
        return self._segments.lambda_max

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of X's columns, from a frame or a formula; otherwise None."""
        return self._model.feature_names

    @property
    def statistics(self) -> dict[str, Any]:
        """A dictionary of what the solver ran, with the keys of ``Fit.statistics``."""
        return dict(self._segments.statistics)

    @cached_property
    def sic(self) -> Floats:
        """``log(loss / n) + df log(n) / (2 n)``, and infinite where ``df >= n``."""
        return read_only(self.scores("sic"))

    @cached_property
    def gacv(self) -> Floats:
        """``loss / (n - df)``, and infinite where ``df >= n``."""
        return read_only(self.scores("gacv"))

    def scores(self, criterion: Criterion = "sic", *, sample_size: float | None = None) -> Floats:
        """One score per segment. The parameters are those of ``select``."""
        if not callable(criterion):
            return self._criteria.scores(criterion, sample_size)
        scores = as_vector(criterion(self), "the result of criterion")
        if len(scores) != len(self) or np.isnan(scores).any():
            raise ValueError(f"criterion must return {len(self)} scores, none of them NaN")
        return scores

    @cached_property
    def coef(self) -> Floats:
        """The (K, p) coefficients, built on first use."""
        return read_only(self._coefficients(np.arange(len(self))))

    @property
    def coef_sparse(self) -> csr_array[np.float64]:
        """``coef`` as a SciPy CSR array, built on first use without the dense array."""
        # Assignment can replace a sparse array's buffers, so each caller gets its own wrapper.
        return copy.copy(self._coef_sparse)

    @cached_property
    def _coef_sparse(self) -> csr_array[np.float64]:
        columns = self._model.columns
        sampled = self._coefficients(self._spaced())
        entries = np.count_nonzero(sampled) * len(self) / len(sampled)
        check_fits_in_memory(
            32 * entries,  # bytes an entry, in the chunks and in their stack
            "coef_sparse",
            "ask for coef_at(lams) at a few lambdas, path[k] or select() instead",
        )
        chunks = np.array_split(np.arange(len(self)), 1 + len(self) * columns // _ENTRIES_PER_CHUNK)
        rows = _csr.stack([_csr.from_matrix(self._coefficients(c)) for c in chunks], columns)
        return read_only_sparse(rows.to_scipy())

    def _spaced(self) -> Indices:
        """A few evenly spaced segments, with the first and the last."""
        return np.linspace(0, len(self) - 1, min(len(self), _SEGMENTS_SAMPLED)).astype(np.int64)

    def _check_room_for(self, rows: int) -> None:
        check_fits_in_memory(
            8 * rows * self._model.columns,
            f"a {rows:,} x {self._model.columns:,} array of coefficients",
            "ask for coef_sparse, coef_at(lams) at fewer lambdas, path[k] or select() instead",
        )

    def _coefficients(self, segments: Indices) -> Floats:
        self._check_room_for(len(segments))
        return self._segments.coefficients(segments)

    def _least_lambda(self) -> float:
        segments = self._segments
        return float(
            segments.lambda_min if isinstance(segments, RidgeSegments) else self.lambdas[-1]
        )

    def _coef_to_draw(self, lams: Floats) -> Floats:
        return self.coef_at(lams)

    def _covered(self, lams: Any, name: str) -> Floats:
        """The user's lambdas as a vector; one outside the path is refused."""
        lams = as_vector(lams, name, allow_scalar=True).reshape(-1)
        low, high = self._least_lambda(), self.lambda_max
        inside = (lams >= low * (1 - _END_SLACK)) & (lams <= high * (1 + _END_SLACK))
        if not inside.all():
            raise ValueError(
                f"{name} = {lams[~inside][0]} lies outside the path, "
                f"which covers lambda from {low} to {high}"
            )
        return np.asarray(lams)

    def _evaluate(self, lams: Any) -> tuple[Floats, Floats]:
        lams = self._covered(lams, "lams")
        self._check_room_for(len(lams))
        return self._segments.evaluate(lams)

    def _fit(self, segment: int) -> Fit:
        return self._fit_type(self._model, *self._segments.point(segment))

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, segment: SupportsIndex) -> Fit:
        position = operator.index(segment)
        if not -len(self) <= position < len(self):
            raise IndexError(f"there is no segment {position} in a path of {len(self)}")
        return self._fit(position % len(self))

    def __iter__(self) -> Iterator[Fit]:
        return map(self._fit, range(len(self)))

    def at(self, lam: float) -> Fit:
        """The ``Fit`` at ``lam``. A lambda outside the path is an error.

        At a breakpoint (to 1e-10, relatively) it is the optimum of least penalty.
        """
        lam = as_nonnegative(lam, "lam")
        self._covered(lam, "lam")
        return self._fit_type(self._model, *self._segments.point_at(lam))

    def coef_at(self, lams: Any) -> Floats:
        """The (len(lams), p) coefficients at the given lambdas."""
        return self._evaluate(lams)[1]

    def predict(self, X: Any, lams: Any) -> Floats:
        """The (n, len(lams)) fitted values. A frame's columns are matched by name."""
        return self._model.predict(X, *self._evaluate(lams))

    def select(
        self,
        criterion: Criterion = "auto",
        max_df: float | None = None,
        *,
        sample_size: float | None = None,
    ) -> Fit:
        """The ``Fit`` with the least score, among those with ``df <= max_df``.

        The classical criteria for quantiles are these, and are infinite where ``df >= n``::

            "sic" or "bic"    log(loss / n) + df log(n) / (2 n)
            "hbic"            log(loss / n) + df log(n) max(1, log p) / (2 n)
            "aic"             log(loss / n) + df / n
            "gacv"            loss / (n - df)

        Least squares has "bic", which "auto" means there, "aic" and "gcv".

        Parameters
        ----------
        criterion
            "auto" adds to the mean loss a price for each degree of freedom, which it sets from the
            spread of the residuals at ``tau`` and, in a series, from their serial correlation. The
            others are the names above, and a function from the path to K scores.
        max_df
            The largest df to consider. The default keeps out nearly interpolating fits, and warns
            if that decides the choice. It is ``n / 2`` for "auto" and for least squares, and
            otherwise ``2 tau (1 - tau) n``, but at least ``df[0]``. ``inf`` lifts it.
        sample_size
            The n of the criteria; by default the number of rows of positive weight. The weights are
            rescaled to sum to it. Where weights count repeated rows, pass their sum.
        """
        return self._fit(self._best(criterion, max_df, sample_size))

    def _best(
        self,
        criterion: Criterion,
        max_df: float | None,
        sample_size: float | None,
        on_cap: Callable[[str], None] = warn,
    ) -> int:
        scores = self.scores(criterion, sample_size=sample_size)
        if max_df is not None:
            return selection.best_segment(scores, self.df, as_nonnegative(max_df, "max_df"))
        cap = self._criteria.default_cap(None if callable(criterion) else criterion, sample_size)
        best = selection.best_segment(scores, self.df, cap)
        selection.warn_if_capped(scores, self.df, best, cap, on_cap)
        return best

    def _columns(self) -> dict[str, Any]:
        names = "df", "loss", *["linear"] * self._model.has_linear, "penalty"
        values = {"lambda": self.lambdas} | {name: getattr(self, name) for name in names}
        scores = {name: self.scores(name) for name in self._criteria.tabulated}
        return values | scores | {"intercept": self.intercept}

    def to_frame(self, *, coef: bool = False) -> pandas.DataFrame:
        """A pandas frame with a row per segment; ``coef=True`` adds a column per coefficient."""
        import pandas

        frames = [pandas.DataFrame(self._columns())]
        if coef:
            check_fits_in_memory(
                16 * len(self) * self._model.columns,  # the coefficients, and the frame's copy
                "a frame with the coefficients",
                "ask for coef_sparse, or for coef_at(lams) at a few lambdas",
            )
            names = self._model.labels(range(self._model.columns))
            frames.append(pandas.DataFrame(self.coef, columns=names, copy=True))
        return pandas.concat(frames, axis=1).rename_axis("segment")

    def _title(self) -> str:
        loss, count = self._model.loss, text.counted(len(self), self._segments.noun)
        return f"{text.title(loss.path_title, loss.settings())}: {count}"

    def _report(self) -> Report:
        """A table of evenly spaced segments."""
        model, shown, columns = self._model, self._spaced(), self._columns()
        rows = zip(shown, *(column[shown] for column in columns.values()), strict=True)
        return [
            f"{self._title()}, lambda from {self.lambda_max:.6g} down to {self.lambdas[-1]:.6g}",
            f"{text.counted(model.rows, 'observation')}, "
            f"{text.counted(model.columns, 'coefficient')}",
            *model.formula_lines(),
            *text.penalty_line(model.penalty_name, self.lambda_max),
            *(block.name for block in model.blocks),
            "",
            Table([("segment", *columns), *rows]),
        ]

    def plot(
        self,
        ax: Axes | None = None,
        *,
        chosen: Fit | float | str | None = "auto",
        max_df: float | None = None,
    ) -> Axes:
        """The coefficients against log lambda. The legend names those of the chosen fit.

        ``chosen`` is what to mark: a fit, a lambda, None, or the choice of ``select`` under this
        criterion and ``max_df``. A path that nears interpolation is shown around its choice;
        ``ax.autoscale()`` shows all of it.

        The legend names up to 20 columns, and up to 200 more are drawn in grey. A path with more
        than 2,000 segments, or with very many columns, is sampled on a grid.
        """
        from .._display.plots import coefficient_path

        marked = self.select(chosen, max_df) if isinstance(chosen, str) else chosen
        lam = marked.lam if isinstance(marked, Fit) else marked
        edge = self._edge_of_view([] if lam is None else [lam])
        labels, steps = self._model.labels, self._segments.is_constant
        return coefficient_path(
            ax, self.lambdas, self.lambda_max, self._coef_to_draw, labels, lam, edge, steps=steps
        )

    def plot_criteria(
        self,
        ax: Axes | None = None,
        *,
        criteria: str | Sequence[str] | None = None,
        max_df: float | None = None,
    ) -> Axes:
        """The criteria against log lambda, each with the choice of ``select`` marked.

        By default they are "sic", "gacv" and "auto", or for least squares "bic" and "gcv".
        GACV and "auto" are drawn as logarithms.
        """
        from .._display.plots import criterion_curves

        criteria = self._criteria.plotted if criteria is None else criteria
        curves = {}
        for name in [criteria] if isinstance(criteria, str) else criteria:
            scores, lam = self.scores(name), self.select(name, max_df).lam
            label = name if name == "auto" else name.upper()
            if name in self._criteria.on_scale_of_loss and scores.min() >= 0:
                with np.errstate(divide="ignore"):
                    curves[f"log {label}"] = np.log(scores), lam
            else:
                curves[label] = scores, lam
        edge = self._edge_of_view([lam for _, lam in curves.values()])
        return criterion_curves(ax, self.lambdas, self.lambda_max, curves, edge)

    def _edge_of_view(self, marks: list[float]) -> float:
        """The least lambda to show. Fits that nearly interpolate would dwarf all the others."""
        rows = self._criteria.sample.size
        if self.df.max() <= rows / 2:
            return 0.0
        largest = rows / 4
        if marks:
            marked = self.df[least_penalty_segments(self.lambdas, np.array(marks))].max()
            largest = min(2 * marked + _SPARE_DF_IN_VIEW, marked + largest / 2)
        segment = np.argmax(np.r_[self.df[1:] > largest, True])
        return float(min([self.lambdas[segment], *(lam / _MARGIN_OF_VIEW for lam in marks)]))

    def __repr__(self) -> str:
        shown = {
            f"{self._segments.noun}s": len(self),
            "lambdas": f"{self.lambdas[0]:.6g}..{self.lambdas[-1]:.6g}",
            "df": f"{round(self.df[0], 2)}..{round(self.df[-1], 2)}",
        }
        return text.call("Path", self._model.loss.settings() | shown)

    def __getstate__(self) -> dict[str, Any]:
        return to_state(
            self._model,
            core=self._segments.state(),
            sample=tuple(self._criteria.sample),
            lambda_max=self.lambda_max,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, sample = model_from_state(state), Sample(*state["sample"])
        stored, lambda_max = state["core"], state["lambda_max"]
        segments: Segments = (
            RidgeSegments.restored(stored, lambda_max, model.columns)
            if "l1_penalty" in stored
            else ConstantSegments(
                _core.restore_path(stored), lambda_max, stored.get("statistics", {})
            )
        )
        Path.__init__(self, segments, CheckCriteria(segments, model, sample), model)


def quantile_path(core: _core.Path, model: Model, sample: Sample, lambda_max: float) -> Path:
    segments = ConstantSegments(core, lambda_max, core.statistics)
    return Path(segments, CheckCriteria(segments, model, sample), model)


def noise_of(path: Path) -> Noise:
    """What the residuals of a path under the check loss show of the noise."""
    return cast("CheckCriteria", path._criteria).noise()
