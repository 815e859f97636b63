"""Wald tests of linear hypotheses about the estimates of all levels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table

if TYPE_CHECKING:
    import pandas

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, repr=False)
class WaldTest(Reported):
    """A test of linear restrictions on the terms.

    Attributes
    ----------
    hypothesis
        What was tested, in words.
    statistic
        Follows the F distribution if the hypothesis is true.
    df
        A pair: the number of independent restrictions, and the degrees of freedom of the
        denominator.
    p_value
        The chance of a larger statistic.
    """

    hypothesis: str
    statistic: float
    df: tuple[int, int]
    p_value: float

    def _columns(self) -> dict[str, Any]:
        numbers = self.statistic, *self.df, self.p_value
        return dict(zip(("statistic", "df_num", "df_denom", "p_value"), numbers, strict=True))

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame of one row, indexed by the hypothesis."""
        import pandas

        return pandas.DataFrame(self._columns(), pandas.Index([self.hypothesis], name="hypothesis"))

    def _report(self) -> Report:
        columns = self._columns()
        return [f"Wald test: {self.hypothesis}", Table([("", *columns), ("F", *columns.values())])]

    def __repr__(self) -> str:
        return f"WaldTest(F{self.df} = {self.statistic:.6g}, p_value={self.p_value:.4g})"


def pooled(cov: Floats, shape: Floats, levels: Indices) -> Floats:
    """The covariance of some terms, in which the inverted ones of each level share one scale.

    ``levels`` numbers the level of each inverted term, and is -1 for the others. ``shape`` is their
    covariance up to a factor for each level. The lengths of inverted intervals are noisy, and a
    test that used each by itself would reject too often, most of all with correlated terms.
    """
    is_bounded, factors = np.isfinite(np.diag(cov)), np.ones(len(cov))
    for level in np.unique(levels[levels >= 0]):
        if (members := (levels == level) & is_bounded & (np.diag(shape) > 0)).any():
            factors[members] = np.sqrt(np.mean(np.diag(cov)[members] / np.diag(shape)[members]))
    return np.where(np.outer(is_bounded, is_bounded), shape * np.outer(factors, factors), cov)


def chi_squared(rows: Floats, values: Floats, ends: Floats, cov: Floats) -> tuple[float, int]:
    """Wald's statistic for ``rows @ terms == values``, and the number of independent restrictions.

    The estimate is anywhere between the two columns of ``ends``, and the point that best fits the
    hypothesis is tested. Terms of infinite variance can meet any restriction that they appear in,
    so only the combinations of restrictions without them count.
    """
    is_bounded = np.isfinite(np.diag(cov))
    errors = np.sqrt(np.diag(cov), where=is_bounded, out=np.zeros(len(cov)))
    sizes = np.abs(rows) @ errors
    sizes[sizes == 0] = 1.0
    rows, values = rows / sizes[:, None], values / sizes
    misses = rows @ ends - values[:, None]
    rounding = np.linalg.norm(np.abs(rows) @ np.abs(ends)) * _NEGLIGIBLE
    spread = rows[:, is_bounded] @ cov[np.ix_(is_bounded, is_bounded)] @ rows[:, is_bounded].T
    if not is_bounded.all():
        loose = rows[:, ~is_bounded] / np.linalg.norm(rows[:, ~is_bounded], axis=0)
        free_of = np.linalg.svd(loose)[0][:, np.linalg.matrix_rank(loose) :]
        misses, spread = free_of.T @ misses, free_of.T @ spread @ free_of
    variances, axes = np.linalg.eigh(spread)
    varies, misses = variances > _NEGLIGIBLE, axes.T @ misses
    if np.abs(misses[~varies, 0]).max(initial=0.0) > rounding + 10 * np.sqrt(_NEGLIGIBLE):
        raise ValueError(
            "the hypothesis cannot be tested: a combination of its restrictions has no variance. "
            "They contradict each other or an equality, or outnumber the clusters or resamples"
        )
    first, second = misses[varies].T / np.sqrt(variances[varies])
    if (step := second - first).any():
        first = first + np.clip(-(first @ step) / (step @ step), 0.0, 1.0) * step
    return float(first @ first), len(first)


def f_test(hypothesis: str, statistic: float, count: int, df: int, *, grouped: bool) -> WaldTest:
    """From the result of ``chi_squared``.

    A covariance from ``df + 1`` groups is itself noisy, and the statistic is then Hotelling's T^2.
    """
    from scipy.special import fdtrc

    if not count:
        return WaldTest(hypothesis, 0.0, (0, df), 1.0)
    if grouped and count > df:
        raise ValueError(
            f"a test of {count} restrictions needs more than {count} clusters or blocks, "
            f"but there are {df + 1}"
        )
    denominator = df - count + 1 if grouped else df
    ratio = statistic / count * denominator / df
    return WaldTest(
        hypothesis, ratio, (count, denominator), float(fdtrc(count, denominator, ratio))
    )
