"""The optimum at every lambda, as segments on which it is constant."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

import numpy as np

from .. import _core, _csr
from .. import _text as text
from .._breakpoints import lambda_between, least_penalty_segments
from .._csr import Floats, Indices
from .._errors import NumericalError
from .._input.arrays import (
    as_nonnegative,
    as_vector,
    read_only,
    read_only_sparse,
)
from .._input.model import Model
from .._memory import check_fits_in_memory
from . import automatic, selection
from .fit import Fit, Vertex
from .noise import Observations, stored_arrays
from .selection import Sample
from .state import model_from_state, to_state

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array

_Answer = TypeVar("_Answer")
Criterion = str | Callable[["Path"], Any]

# A grid from np.logspace can miss the path's ends by rounding.
_END_SLACK = 1e-12
_ENTRIES_PER_CHUNK = 1 << 22
_SEGMENTS_SAMPLED = 12
_SPARE_DF_IN_VIEW = 15
_MARGIN_OF_VIEW = 1.2


class Path:
    """An exact solution path: K >= 1 segments, from the largest lambda down.

    Segment ``k`` is optimal from ``lambdas[k]`` up to ``lambdas[k - 1]``, and segment 0 up to
    ``lambda_max``. ``path[k]`` is its ``Fit``. All arrays are read-only.

    Attributes
    ----------
    lambdas : the lower end of each segment. It falls strictly, and ends where the path stopped.
    df, loss, penalty, intercept : one value per segment; ``penalty`` is ``||D coef||_1``.
    aliased : the coefficients that nothing identifies.
    """

    _is_stepwise = True
    _scored_as_loss: tuple[str, ...] = ("auto", "gacv", "gcv")
    _tabulated = ("df", "loss", "penalty", "sic", "gacv", "intercept")

    def __init__(self, core: _core.Path, model: Model, sample: Sample, lambda_max: float) -> None:
        self._core = core
        self._model = model
        self._sample = sample
        self._lambda_max = lambda_max
        self._noises: dict[float | None, automatic.Noise] = {}
        self.lambdas = read_only(core.breakpoints)
        self.df = read_only(core.df)
        self.loss = read_only(core.loss)
        self.penalty = read_only(core.penalty)
        self.intercept = read_only(core.intercept)
        self.aliased = read_only(core.aliased)

    @property
    def tau(self) -> float:
        return self._model.tau

    @property
    def lambda_max(self) -> float:
        return self._lambda_max

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._model.feature_names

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
            sample = self._sample.counted_as(sample_size)
            if criterion == "auto":
                totals = automatic.scores(self.loss, self.df, self._noise(sample_size))
                return totals / (sample.size * sample.mean_weight)
            return selection.scores(criterion, self.loss, self.df, sample, self._model.columns)
        scores = as_vector(criterion(self), "the result of criterion")
        if len(scores) != len(self) or np.isnan(scores).any():
            raise ValueError(f"criterion must return {len(self)} scores, none of them NaN")
        return scores

    def _noise(self, sample_size: float | None = None) -> automatic.Noise:
        """Measured on first use, from the core's copy of the data."""
        size = None if sample_size is None else self._sample.counted_as(sample_size).size
        if size not in self._noises:
            data = Observations(stored_arrays(self._core.state()["problem"]), size)

            def residuals(segment: int) -> Floats:
                coef = self._coefficients(np.array([segment]))[0]
                return data.residuals(self.intercept[segment], coef)

            # The price holds in the tails too, so it has the median's cap at every level.
            cap = selection.default_cap(self.df, self._sample.counted_as(size), 0.5)
            search = automatic.NoiseSearch(data, self.loss, self.df, cap, residuals)
            self._noises[size] = search.run()
        return self._noises[size]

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

    def _coefficients(self, segments: Indices) -> Floats:
        check_fits_in_memory(
            8 * len(segments) * self._model.columns,
            f"a {len(segments):,} x {self._model.columns:,} array of coefficients",
            "ask for coef_sparse, coef_at(lams) at fewer lambdas, path[k] or select() instead",
        )
        return certified(self._core.coefficients, segments)

    def _covered(self, lams: Any, name: str) -> Floats:
        """The user's lambdas as a vector; one outside the path is refused."""
        lams = as_vector(lams, name, allow_scalar=True).reshape(-1)
        low, high = float(self.lambdas[-1]), self._lambda_max
        inside = (lams >= low * (1 - _END_SLACK)) & (lams <= high * (1 + _END_SLACK))
        if not inside.all():
            raise ValueError(
                f"{name} = {lams[~inside][0]} lies outside the path, "
                f"which covers lambda from {low} to {high}"
            )
        return np.asarray(lams)

    def _segments(self, lams: Any, name: str) -> Indices:
        return least_penalty_segments(self.lambdas, self._covered(lams, name))

    def _fit(self, segment: int, lam: float | None = None) -> Fit:
        low = float(self.lambdas[segment])
        high = float(self.lambdas[segment - 1]) if segment else self._lambda_max
        interior = lambda_between(low, high)
        lam = interior if lam is None else lam
        vertex = Vertex(
            self._coefficients(np.array([segment]))[0],
            float(self.intercept[segment]),
            float(self.loss[segment]),
            float(self.penalty[segment]),
            int(self.df[segment]),
            self.aliased,
        )
        parameter = min(max(lam, low), high) if lam < math.inf else interior
        certify = partial(certified, self._core.solution, segment, parameter)
        return Fit(self._model, lam, (low, high), vertex, certify)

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
        """The fit at ``lam``; at a breakpoint (to 1e-10, relative), the one of least penalty."""
        lam = as_nonnegative(lam, "lam")
        return self._fit(int(self._segments(np.array(lam), "lam")[0]), lam)

    def coef_at(self, lams: Any) -> Floats:
        """The (len(lams), p) coefficients at the given lambdas."""
        return self._coefficients(self._segments(lams, "lams"))

    def predict(self, X: Any, lams: Any) -> Floats:
        """The (n, len(lams)) fitted quantiles. A frame's columns are matched by name."""
        segments = self._segments(lams, "lams")
        return self._model.predict(X, self.intercept[segments], self._coefficients(segments))

    def select(
        self,
        criterion: Criterion = "auto",
        max_df: float | None = None,
        *,
        sample_size: float | None = None,
    ) -> Fit:
        """The fit with the least score.

        Parameters
        ----------
        criterion : "auto" adds to the loss a price for each degree of freedom, which it sets from
            the spread of the residuals at ``tau`` and, in a series, from their serial correlation.
            The others are "sic" (or "bic"), "gacv", "aic", "hbic", and a callable from the path to
            K scores.
        max_df : the largest df to consider. The default keeps out nearly interpolating fits, and
            warns if that decides the choice. It is ``n / 2`` for "auto", and otherwise
            ``2 tau (1 - tau) n``, but at least ``df[0]``. ``inf`` lifts it.
        sample_size : the n of the criteria; by default the number of rows of positive weight. Where
            weights count repeated rows, pass their sum.
        """
        return self._fit(self._best(criterion, max_df, sample_size))

    def _best(self, criterion: Criterion, max_df: float | None, sample_size: float | None) -> int:
        scores = self.scores(criterion, sample_size=sample_size)
        if max_df is not None:
            return selection.best_segment(scores, self.df, as_nonnegative(max_df, "max_df"))
        cap = self._default_cap(criterion, sample_size)
        best = selection.best_segment(scores, self.df, cap)
        selection.warn_if_capped(scores, self.df, best, cap)
        return best

    def _default_cap(self, criterion: Criterion, sample_size: float | None = None) -> int:
        if criterion == "auto":
            return self._noise(sample_size).cap
        return selection.default_cap(self.df, self._sample.counted_as(sample_size), self._model.tau)

    def _columns(self) -> dict[str, Any]:
        return {"lambda": self.lambdas} | {name: getattr(self, name) for name in self._tabulated}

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
        segments = text.counted(len(self), "segment")
        return f"Quantile regression path at tau = {self.tau:g}: {segments}"

    def summary(self) -> str:
        """The path as text, with a table of evenly spaced segments."""
        model, shown, columns = self._model, self._spaced(), self._columns()
        rows = zip(shown, *(column[shown] for column in columns.values()), strict=True)
        lines = [
            f"{self._title()}, lambda from {self._lambda_max:.6g} down to {self.lambdas[-1]:.6g}",
            f"{text.counted(model.rows, 'observation')}, "
            f"{text.counted(model.columns, 'coefficient')}",
            *text.penalty_line(model.penalty_name, self._lambda_max),
            *(block.name for block in model.blocks),
            "",
            *text.table([("segment", *columns), *rows]),
        ]
        return "\n".join(lines)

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
        """
        from .._display.plots import coefficient_path

        marked = self.select(chosen, max_df) if isinstance(chosen, str) else chosen
        lam = marked.lam if isinstance(marked, Fit) else marked
        edge = self._edge_of_view([] if lam is None else [lam])
        labels, steps = self._model.labels, self._is_stepwise
        return coefficient_path(
            ax, self.lambdas, self.lambda_max, self.coef_at, labels, lam, edge, steps=steps
        )

    def plot_criteria(
        self,
        ax: Axes | None = None,
        *,
        criteria: str | Sequence[str] = ("sic", "gacv", "auto"),
        max_df: float | None = None,
    ) -> Axes:
        """The criteria against log lambda, each with the choice of ``select`` marked."""
        from .._display.plots import criterion_curves

        curves = {}
        for name in [criteria] if isinstance(criteria, str) else criteria:
            scores, lam = self.scores(name), self.select(name, max_df).lam
            label = name if name == "auto" else name.upper()
            if name in self._scored_as_loss:  # its logarithm is on the scale of the others
                with np.errstate(divide="ignore"):
                    curves[f"log {label}"] = np.log(scores), lam
            else:
                curves[label] = scores, lam
        edge = self._edge_of_view([lam for _, lam in curves.values()])
        return criterion_curves(ax, self.lambdas, self.lambda_max, curves, edge)

    def _edge_of_view(self, marks: list[float]) -> float:
        """The least lambda to show. Fits that nearly interpolate would dwarf all the others."""
        if self.df.max() <= self._sample.size / 2:
            return 0.0
        largest = self._sample.size / 4
        if marks:
            marked = self.df[least_penalty_segments(self.lambdas, np.array(marks))].max()
            largest = min(2 * marked + _SPARE_DF_IN_VIEW, marked + largest / 2)
        segment = np.argmax(np.r_[self.df[1:] > largest, True])
        return float(min([self.lambdas[segment], *(lam / _MARGIN_OF_VIEW for lam in marks)]))

    def __repr__(self) -> str:
        return (
            f"Path(tau={self.tau:g}, segments={len(self)}, "
            f"lambdas={self.lambdas[0]:.6g}..{self.lambdas[-1]:.6g}, "
            f"df={self.df[0]}..{self.df[-1]})"
        )

    def __getstate__(self) -> dict[str, Any]:
        return to_state(
            self._model,
            core=self._core.state(),
            sample=tuple(self._sample),
            lambda_max=self._lambda_max,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        model = model_from_state(state)
        core = _core.restore_path(state["core"])
        Path.__init__(self, core, model, Sample(*state["sample"]), state["lambda_max"])


def certified(certify: Callable[..., _Answer], *arguments: Any) -> _Answer:
    """Asks the core for something that it verifies, and turns its failure into the public error."""
    try:
        return certify(*arguments)
    except _core.NumericalFailure as failure:
        raise NumericalError(failure.args[0]) from None
