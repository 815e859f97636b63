"""Unpenalised fits at one or several levels, with their uncertainty."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _text as text
from .._csr import Floats
from .._display.report import Report, Reported, Table, as_text
from .._input.arrays import as_level, read_only
from .._results.fit import Fit
from .._results.state import check_format, restored, versioned
from .bands import band
from .effects import Effects, effects_at
from .hypotheses import WaldTest, chi_squared, f_test, pooled
from .intervals import Intervals, around, critical_value
from .restrictions import across, as_names, named_terms, restriction_rows, restriction_values

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


class Findings(NamedTuple):
    """Vectors and matrices over the terms hold those of every level, level by level."""

    method: str
    coef: Floats
    cov: Floats
    n_rows: int
    n_clusters: int | None
    df_residual: int
    draws: Floats | None
    intervals: Intervals
    notes: tuple[str, ...] = ()
    n_blocks: int | None = None
    residuals: Floats | None = None  # a column per level
    shape: Floats | None = None  # as in ``Joint``
    column_sizes: Floats | None = None
    effects: Effects | None = None


class Inference(Reported):
    """Unpenalised fits with their uncertainty. Any intercept comes first; arrays are read-only.

    If ``tau`` is a sequence, what has a value per term gains a first axis for the levels, and what
    has a value per row gains a last one.

    Attributes
    ----------
    names, coef
        One per term; ``coef`` is NaN for an aliased one.
    std_error
        For an inverted term, the one that gives the length of its 95% interval. It is infinite if
        the data do not bound the term, and NaN for a reason in ``notes``.
    t_value, p_value
        The test against 0 that agrees with ``conf_int``. ``t_value`` is ``coef / std_error``,
        unless the term is inverted or its interval is extended.
    cov
        The covariance matrix of ``coef.ravel()``, with ``std_error ** 2`` on its diagonal.
    method
        The method that was used; never "auto", and "robust" if any level needed that.
    inverted
        For each term, whether its interval comes from inverting the rank-score test.
    notes
        Sentences that say why a value is NaN, and what to doubt.
    df_residual
        The degrees of freedom of the t distribution behind intervals and p-values.
    tau
        The level or levels.
    n_rows, n_clusters
        How many have positive weight; ``n_clusters`` is None without clusters.
    draws
        The bootstrap's estimates, one like ``coef`` per resample; None for other methods.
    fit
        The ``Fit`` itself, or a tuple with one per level. With absorbed factors, its intercept is
        the mean of the effects.
    """

    def __init__(self, fit: Fit | Sequence[Fit], findings: Findings) -> None:
        self._fits = (fit,) if isinstance(fit, Fit) else tuple(fit)
        self._findings, self._model = findings, self._fits[0]._model
        self._taus = read_only(np.array([one.tau for one in self._fits]))
        self._has_axis = not isinstance(fit, Fit)
        self.fit: Any = self._fits if self._has_axis else fit
        self.tau: Any = self._taus if self._has_axis else self._fits[0].tau
        names = self._fits[0]._terms(np.arange(self._model.columns))[0]
        self.names = tuple(names[1:] if findings.effects else names)
        self.method, self.notes, self.cov = findings.method, findings.notes, read_only(findings.cov)
        self.n_rows, self.n_clusters = findings.n_rows, findings.n_clusters
        self.df_residual, self.coef = findings.df_residual, self._by_level(findings.coef)
        self.std_error = self._by_level(np.sqrt(np.diag(findings.cov)))
        self.t_value = self._by_level(findings.intervals.statistics(self.std_error.ravel()))
        inverted = np.isin(np.arange(self.coef.size), list(findings.intervals.profiles))
        self.inverted = read_only(inverted.reshape(self.coef.shape))
        draws = findings.draws
        self.draws = None if draws is None else read_only(draws.reshape(-1, *self.coef.shape))

    def _by_level(self, values: Floats) -> Floats:
        shape = [len(self._fits)] * self._has_axis + [len(self.names), *values.shape[1:]]
        return read_only(values.reshape(shape))

    def _by_row(self, values: Floats) -> Floats:
        """From an array whose last axis is for the levels."""
        return values if self._has_axis else values[..., 0]

    @property
    def p_value(self) -> Floats:
        """The two-sided p-value: under ``1 - level`` just when ``conf_int(level)`` excludes 0."""
        from scipy.special import stdtr

        return read_only(np.asarray(2 * stdtr(self.df_residual, -np.abs(self.t_value))))

    @property
    def pseudo_r2(self) -> Any:
        """Koenker and Machado's R1, as in ``Fit``."""
        shares = read_only(np.array([fit.pseudo_r2 for fit in self._fits]))
        return shares if self._has_axis else float(shares[0])

    @property
    def residuals(self) -> Floats:
        """y less the fitted quantile, for each row that a formula has not dropped."""
        if self._findings.residuals is None:
            raise AttributeError("version 0.1 stored no residuals; use y - predict(X)")
        return read_only(self._by_row(self._findings.residuals))

    @property
    def effects(self) -> dict[str, dict[str, Any]]:
        """For each absorbed factor, each level's effect by its label as text; they average 0."""
        if (effects := self._findings.effects) is None:
            return {}
        return {
            name: dict(zip(labels, self._by_row(values).tolist(), strict=True))
            for (name, labels), values in zip(effects.levels.items(), effects.values, strict=True)
        }

    def conf_int(self, level: float = 0.95) -> Floats:
        """A row per term, with its lower and upper end; infinite where the data set no bound."""
        critical = critical_value(self.df_residual, as_level(level, "level"))
        return self._by_level(
            self._findings.intervals.ends(critical, self.std_error.ravel())
        ).copy()

    def predict(self, X: Any, *, absorb: Any = None) -> Floats:
        """The fitted quantile at each row. Levels are fitted apart, so they may cross.

        ``absorb`` holds the new rows' labels, unless X is a formula's frame with those columns.
        """
        intercepts = np.array([fit.intercept for fit in self._fits])
        fitted = self._model.predict(X, intercepts, np.array([fit.coef for fit in self._fits]))
        if effects := self._findings.effects:
            fitted += effects_at(effects, X if self._model.formula else None, absorb, len(fitted))
        elif absorb is not None:
            raise ValueError("absorb was passed, but the model has no absorbed factors")
        return self._by_row(fitted)

    def conf_band(self, X: Any, level: float = 0.95) -> Floats:
        """Pointwise limits for ``predict``: (n, 2), or with several levels (n, 2, levels)."""
        found, terms = self._findings, len(self.names)
        if found.effects:
            raise ValueError(
                "conf_band needs the uncertainty of every term, and absorbed effects have none; "
                "put the factor into X instead"
            )
        new, critical = (
            self._model.new_rows(X),
            critical_value(self.df_residual, as_level(level, "level")),
        )
        reaches = found.intervals.reaches(critical, self.std_error.ravel())
        reaches[np.isnan(found.coef)] = 0.0  # the model is the one without aliased terms
        ends = found.intervals.estimates(found.coef)
        joint = self.cov if found.shape is None else found.shape
        shapes = [joint[at : at + terms, at : at + terms] for at in range(0, len(joint), terms)]
        sizes = np.ones(terms) if found.column_sizes is None else found.column_sizes
        levels = zip(ends.reshape(-1, terms, 2), reaches.reshape(-1, terms, 2), shapes, strict=True)
        limits = np.stack([band(new.matrix, *one, sizes) for one in levels], axis=-1)
        return self._by_row(new.spread(limits))

    def wald(self, terms: Any, value: Any = 0) -> WaldTest:
        """Tests that some terms, or linear combinations of them, equal ``value``.

        Parameters
        ----------
        terms
            Names, or a matrix with a row per restriction and a column per term, or a mapping from
            names to the factors of one restriction. A term of a formula, such as ``"C(g)"``, stands
            for all its columns. These hold at every level. To compare levels, give the matrix a
            column for each entry of ``coef.ravel()``.
        value
            One number, or one per restriction.

        Returns
        -------
        WaldTest
            An F statistic, with its degrees of freedom and its p-value.
        """
        rows = restriction_rows(terms, self.names, self._model, len(self._fits))
        values, names = restriction_values(value, len(rows), len(self._fits)), as_names(terms)
        subject = text.listing("term", names) if names else text.counted(len(rows), "combination")
        target = "the given values" if np.ptp(values) else f"{values[0]:g}"
        statistic = self._chi_squared(rows, values)
        return f_test(
            f"{subject} = {target}", *statistic, self.df_residual, grouped=self._is_grouped
        )

    def test_equal_slopes(self, terms: Any = None) -> WaldTest:
        """Tests that the named terms are the same at all levels, and returns a ``WaldTest``.

        By default these are all that have a standard error at every level, but the intercept.
        """
        if len(self._fits) < 2:
            raise ValueError("test_equal_slopes needs inference at two or more levels of tau")
        if terms is None:
            is_slope = np.arange(len(self.names)) >= len(self.names) - self._model.columns
            chosen = np.flatnonzero(is_slope & ~np.isnan(self.std_error).any(axis=0)).tolist()
            if not chosen:
                raise ValueError("the model has no slope with a standard error at every level")
        else:
            chosen = self._named(terms)
        rows = across(np.diff(np.eye(len(self._fits)), axis=0), np.eye(len(self.names))[chosen])
        statistic, count = self._chi_squared(rows, np.zeros(len(rows)))
        # Without groups, the denominator is quantreg's: each row counts once for every level.
        df = self.df_residual if self._is_grouped else len(self._fits) * self.n_rows - count
        subject = "the slopes" if terms is None else text.listing("term", as_names(terms) or ())
        levels = ", ".join(f"{tau:g}" for tau in self._taus)
        hypothesis = f"{subject} equal at tau = {levels}"
        return f_test(hypothesis, statistic, count, df, grouped=self._is_grouped)

    @property
    def _is_grouped(self) -> bool:
        return bool(self.n_clusters or self._findings.n_blocks)

    def _named(self, terms: Any) -> list[int]:
        if (names := as_names(terms)) is None:
            raise TypeError(f"terms must be a name or a list of names, not {terms!r}")
        return named_terms(names, self.names, self._model)

    def _chi_squared(self, rows: Floats, values: Floats) -> tuple[float, int]:
        found, used = self._findings, np.flatnonzero(rows.any(axis=0))
        if len(unknown := used[np.isnan(self.std_error.ravel()[used])]):
            names = [self.names[term] for term in np.unique(unknown % len(self.names))]
            raise ValueError(f"no standard error for {text.listing('term', names)}; see the notes")
        is_inverted, among = self.inverted.ravel()[used], np.ix_(used, used)
        if len(rows) == len(used) == 1 and is_inverted[0]:  # its own test is at hand
            value = values[0] / rows[0, used[0]]
            return float(found.intervals.statistics(self.std_error.ravel(), value)[used[0]] ** 2), 1
        cov = self.cov[among]
        if found.shape is not None:
            cov = pooled(
                cov, found.shape[among], np.where(is_inverted, used // len(self.names), -1)
            )
        return chi_squared(rows[:, used], values, found.intervals.estimates(found.coef)[used], cov)

    def plot(self, ax: Axes | None = None, *, terms: Any = None, level: float = 0.95) -> Axes:
        """A panel per term, with its estimate and interval against tau; it returns the first.

        On a given ``ax``, the terms share it. A band that fills the panel's height is unbounded.
        """
        from .._display.levels import terms_by_level

        rising, shape = np.argsort(self._taus), (len(self._fits), len(self.names))
        coef, ends = self.coef.reshape(shape), self.conf_int(level).reshape(*shape, 2)
        shown = None if terms is None else [self.names[term] for term in self._named(terms)]
        names, taus = list(self.names), self._taus[rising]
        return terms_by_level(ax, taus, names, coef[rising], shown, bands=ends[rising], marker=".")

    def _columns(self, level: float) -> dict[str, Floats]:
        lower, upper = self.conf_int(level).reshape(-1, 2).T
        columns = {n: getattr(self, n).ravel() for n in ("coef", "std_error", "t_value", "p_value")}
        return columns | {"lower": lower, "upper": upper}

    def to_frame(self, level: float = 0.95) -> pandas.DataFrame:
        """The table of ``summary`` as a pandas frame, indexed by term, or by tau and term."""
        import pandas

        index = pandas.Index(self.names, name="term")
        if self._has_axis:
            index = pandas.MultiIndex.from_product([self._taus, index], names=["tau", "term"])
        return pandas.DataFrame(self._columns(level), index)

    def summary(self, level: float = 0.95) -> str:
        """Estimates, standard errors, tests and intervals as text."""
        return as_text(self._report(level))

    def _report(self, level: float = 0.95) -> Report:
        columns, found = self._columns(level), self._findings
        table = np.column_stack(list(columns.values())).reshape(len(self._fits), -1, len(columns))
        report: Report = [*self._heading(level)]
        flags: Any = self.inverted.reshape(table.shape[:2])
        for fit, rows, inverted in zip(self._fits, table, flags, strict=True):
            share = "" if found.residuals is None else f"pseudo R2 {fit.pseudo_r2:.4g}"
            report += ["", f"tau = {fit.tau:g}: {share}"] if self._has_axis else [share, ""]
            report.append(Table([("term", *columns), *zip(self.names, *rows.T, strict=True)]))
            for is_meant, remark in [
                (inverted, "rank-score test inverted; std_error follows the 95% interval"),
                (np.isinf(rows[:, -1] - rows[:, -2]), "the data set no bound at this level"),
            ]:
                if names := [name for name, flag in zip(self.names, is_meant, strict=True) if flag]:
                    terms = "all terms" if is_meant.all() else text.listing("term", names)
                    report.append(f"{terms}: {remark}")
        return [*report, "", *self.notes]

    def _heading(self, level: float) -> list[str]:
        found, sample = self._findings, text.counted(self.n_rows, "observation")
        for count, noun in (self.n_clusters, "cluster"), (found.n_blocks, "block"):
            sample += f" in {text.counted(count, noun)}" if count else ""
        method = self.method
        if self.draws is not None:
            method += f" ({text.counted(len(self.draws), 'resample')})"
        where = text.counted(len(self._fits), "level") if self._has_axis else f"tau = {self.tau:g}"
        absorbed = found.effects.levels if found.effects else {}
        return [
            f"Quantile regression at {where}: {sample}",
            *self._model.formula_lines(),
            *(
                f"absorbed: {n}, with {text.counted(len(ls), 'level')}"
                for n, ls in absorbed.items()
            ),
            f"method {method}; {100 * level:g}% intervals from t({self.df_residual})",
        ]

    def __repr__(self) -> str:
        where = f"levels={len(self._fits)}" if self._has_axis else f"tau={self.tau:g}"
        return f"Inference({where}, method={self.method!r}, terms={len(self.names)})"

    def __getstate__(self) -> dict[str, Any]:
        found, fits = self._findings, [fit.__getstate__() for fit in self._fits]
        plain = {
            "intervals": found.intervals._asdict(),
            "effects": found.effects and found.effects._asdict(),
        }
        return versioned(fit=fits if self._has_axis else fits[0], **found._asdict() | plain)

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        # Version 0.1 stored none of the findings that have a default, and no intervals.
        fields = {name: state[name] for name in Findings._fields if name in state}
        intervals, effects, fits = state.get("intervals"), state.get("effects"), state["fit"]
        fields["intervals"] = Intervals(**intervals) if intervals else around(state["coef"])
        fields["effects"] = effects and Effects(**effects)
        fit = restored(Fit, fits) if isinstance(fits, dict) else [restored(Fit, f) for f in fits]
        Inference.__init__(self, fit, Findings(**fields))
