"""The result of ``fit_many``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _text as text
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._errors import NumericalError, UnboundedError
from .._input.arrays import read_only
from .._input.model import Model
from .._quantile.batch import Batch
from .._results.state import model_from_state, to_state

if TYPE_CHECKING:
    import pandas

_SHOWN = 10
_ERRORS = {kind.__name__: kind for kind in (ValueError, UnboundedError, NumericalError)}


class ManyFits(Reported):
    """The m fits of ``fit_many``. One that failed has NaN, and a df of -1.

    Attributes
    ----------
    coef
        An (m, p) array.
    intercept, lam, objective, loss, linear, penalty, df
        As in ``Fit``, each with m entries.
    aliased_count
        How many coefficients each fit holds at 0 because nothing identifies them.
    failures
        The error of each fit that failed, by its position.
    names
        The labels of the fits, from the columns of Y or of the weights, or None.
    feature_names
        Those of the columns of X, or None.
    criterion
        The name of the one that chose the lambdas, or None.
    """

    def __init__(
        self, model: Model, batch: Batch, names: tuple[str, ...] | None, criterion: str | None
    ) -> None:
        self._model, self._batch = model._replace(baseline=None), batch
        self.names, self.feature_names, self.criterion = names, model.feature_names, criterion
        self.coef: Floats = read_only(batch.coef)
        self.intercept: Floats = read_only(batch.intercept)
        self.lam: Floats = read_only(batch.lam)
        self.loss: Floats = read_only(batch.loss)
        self.linear: Floats = read_only(batch.linear)
        self.penalty: Floats = read_only(batch.penalty)
        self.df: Indices = read_only(batch.df)
        self.aliased_count: Indices = read_only(batch.aliased_count)
        self.failures = batch.failures
        # A zero penalty is free even at an infinite lambda.
        cost = np.where(self.penalty == 0, 0.0, self.lam) * self.penalty
        self.objective: Floats = read_only(self.loss + self.linear + cost)

    def __len__(self) -> int:
        return len(self.lam)

    def predict(self, X: Any = None) -> Floats:
        """The (n, m) fitted values. A frame's columns are matched by name."""
        return self._model.predict(X, self.intercept, self.coef)

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame with a row for each fit: lambda, df and the objective, then each term."""
        import pandas

        terms, values = self._model.terms(self.intercept, self.coef)
        about = {"lambda": self.lam, "df": self.df, "objective": self.objective}
        parts = [pandas.DataFrame(about), pandas.DataFrame(values, columns=terms, copy=True)]
        index = pandas.Index(self.names or range(len(self)), name="fit")
        return pandas.concat(parts, axis=1).set_axis(index)

    def _labels(self, positions: Iterable[Any]) -> list[str]:
        return [f"{at} ({self.names[at]!r})" if self.names else str(at) for at in positions]

    def _report(self) -> Report:
        model, loss = self._model, self._model.loss
        rows = [
            (
                (self.names or range(len(self)))[at],
                *(values[at] for values in (self.lam, self.df, self.objective, self.intercept)),
            )
            for at in range(min(len(self), _SHOWN))
        ]
        failed = list(self.failures)[:_SHOWN]
        return [
            text.title(text.counted(len(self), "quantile regression"), loss.settings()),
            f"{text.counted(model.rows, 'observation')}, "
            f"{text.counted(model.columns, 'coefficient')}",
            *model.formula_lines(),
            *text.penalty_line(model.penalty_name, bool(np.any(self.lam > 0))),
            *[f"lambda chosen by: {self.criterion}"] * bool(self.criterion),
            *(block.name for block in model.blocks),
            *[f"{text.counted(len(self.failures), 'fit')} failed"] * bool(failed),
            *(f"fit {self._labels([at])[0]}: {self.failures[at]}" for at in failed),
            "",
            *[f"the first {_SHOWN} fits:"] * (len(self) > _SHOWN),
            Table([("fit", "lambda", "df", "objective", "intercept"), *rows]),
        ]

    def __repr__(self) -> str:
        shown = {"fits": len(self), "failed": len(self.failures)}
        return text.call("ManyFits", self._model.loss.settings() | shown)

    def __getstate__(self) -> dict[str, Any]:
        failures = [(at, type(error).__name__, str(error)) for at, error in self.failures.items()]
        batch = self._batch._asdict() | {"failures": failures}
        return to_state(self._model, batch=batch, names=self.names, criterion=self.criterion)

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, stored = model_from_state(state), state["batch"]
        failures = {at: _ERRORS[kind](message) for at, kind, message in stored["failures"]}
        batch = Batch(**stored | {"failures": failures})
        ManyFits.__init__(self, model, batch, state["names"], state["criterion"])
