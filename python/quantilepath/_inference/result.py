"""An unpenalised fit with its uncertainty."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _text as text
from .._csr import Floats
from .._input.arrays import as_level, read_only
from .._results.fit import Fit
from .._results.state import check_format, restored, versioned
from .intervals import Intervals, around

if TYPE_CHECKING:
    import pandas

_FIELDS = ("method", "coef", "cov", "n_rows", "n_clusters", "df_residual", "draws")


class Inference:
    """An unpenalised fit with its uncertainty. Any intercept comes first; arrays are read-only.

    Attributes
    ----------
    names, coef : one per term; ``coef`` is NaN for an aliased one.
    std_error : for an inverted term, the one that gives the length of its 95% interval. It is
        infinite if the data do not bound the term, and NaN for a reason in ``notes``.
    t_value, p_value : the test against 0 that agrees with ``conf_int``. ``t_value`` is
        ``coef / std_error``, unless the term is inverted or an inequality binds.
    cov : the covariance matrix of ``coef``, with ``std_error ** 2`` on its diagonal.
    method : the method that was used; never "auto".
    inverted : for each term, whether its interval comes from inverting the rank-score test.
    notes : sentences that say why a value is NaN, and what to doubt.
    df_residual : the degrees of freedom of the t distribution behind intervals and p-values.
    n_rows, n_clusters : how many have positive weight; ``n_clusters`` is None without clusters.
    draws : the bootstrap's estimates, a row per resample; None for the other methods.
    fit : the ``Fit`` itself, which predicts.
    """

    def __init__(
        self,
        fit: Fit,
        method: str,
        coef: Floats,
        cov: Floats,
        n_rows: int,
        n_clusters: int | None,
        df_residual: int,
        draws: Floats | None,
        intervals: Intervals,
        notes: tuple[str, ...],
    ) -> None:
        self.fit, self.tau, self.method, self.notes = fit, fit.tau, method, notes
        self.names = tuple(fit._terms(np.arange(len(fit.coef)))[0])
        self.coef, self.cov = read_only(coef), read_only(cov)
        self.std_error = read_only(np.sqrt(np.diag(cov)))
        self.t_value = read_only(intervals.statistics(self.std_error))
        self.inverted = read_only(np.array([j in intervals.profiles for j in range(len(coef))]))
        self.n_rows, self.n_clusters, self.df_residual = n_rows, n_clusters, df_residual
        self.draws = None if draws is None else read_only(draws)
        self._intervals = intervals

    @property
    def p_value(self) -> Floats:
        """Two-sided. It is under ``1 - level`` just when ``conf_int(level)`` excludes 0."""
        from scipy.special import stdtr

        return read_only(np.asarray(2 * stdtr(self.df_residual, -np.abs(self.t_value))))

    def conf_int(self, level: float = 0.95) -> Floats:
        """A row per term, with its lower and upper end; infinite where the data set no bound."""
        from scipy.special import stdtrit

        critical = stdtrit(self.df_residual, (1 + as_level(level, "level")) / 2)
        return self._intervals.ends(float(critical), self.std_error)

    def _columns(self, level: float) -> dict[str, Floats]:
        lower, upper = self.conf_int(level).T
        names = "coef", "std_error", "t_value", "p_value"
        return {name: getattr(self, name) for name in names} | {"lower": lower, "upper": upper}

    def to_frame(self, level: float = 0.95) -> pandas.DataFrame:
        """The table of ``summary`` as a pandas frame, indexed by name."""
        import pandas

        return pandas.DataFrame(self._columns(level), pandas.Index(self.names, name="term"))

    def summary(self, level: float = 0.95) -> str:
        """Estimates, standard errors, tests and intervals as text."""
        columns = self._columns(level)
        sample = text.counted(self.n_rows, "observation")
        if self.n_clusters:
            sample += f" in {text.counted(self.n_clusters, 'cluster')}"
        method = self.method
        if self.draws is not None:
            method += f" ({text.counted(len(self.draws), 'resample')})"
        lines = [
            f"Quantile regression at tau = {self.tau:g}: {sample}",
            f"method {method}; {100 * level:g}% intervals from t({self.df_residual})",
            "",
            *text.table([("term", *columns), *zip(self.names, *columns.values(), strict=True)]),
            "",
        ]
        for is_meant, remark in [
            (
                self.inverted,
                "rank-score test inverted; std_error follows the 95% interval",
            ),
            (np.isinf(columns["upper"] - columns["lower"]), "the data set no bound at this level"),
        ]:
            if names := [name for name, flag in zip(self.names, is_meant, strict=True) if flag]:
                terms = "all terms" if is_meant.all() else text.listing("term", names)
                lines.append(f"{terms}: {remark}")
        return "\n".join([*lines, *self.notes]).rstrip()

    def __repr__(self) -> str:
        return f"Inference(tau={self.tau:g}, method={self.method!r}, terms={len(self.coef)})"

    def __getstate__(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _FIELDS}
        intervals = self._intervals._asdict()
        return versioned(
            fit=self.fit.__getstate__(), intervals=intervals, notes=self.notes, **fields
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        # Version 0.1 stored neither intervals nor notes.
        stored = state.get("intervals")
        Inference.__init__(
            self,
            restored(Fit, state["fit"]),
            **{name: state[name] for name in _FIELDS},
            intervals=Intervals(**stored) if stored else around(state["coef"]),
            notes=state.get("notes", ()),
        )
