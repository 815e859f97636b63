"""Columns whose names read like code in the formula.

formulaic tells factors apart by their text alone. So it would take a column named ``1`` for the
intercept, and one named ``np.log(b)`` for that expression, and silently keep only one of the two.
Such a name carries a mark while the formula is parsed, and then becomes ``Q('name')``.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

_MARK = "\ue000"  # Unicode leaves this character to private use


def marked(text: str, labels: Sequence[str]) -> tuple[str, list[str]]:
    """The formula and the names of the columns, with a mark on each ambiguous name."""
    code, names = "".join(re.sub("`[^`]*`", "`", text).split()), []
    for label in labels:
        could_be_code = re.search(r"[^\w\s.]", label) and "".join(label.split()) in code
        if label == "1" or could_be_code:
            text, label = text.replace(f"`{label}`", f"`{label}{_MARK}`"), label + _MARK
        names.append(label)
    return text, names


def unmarked(terms: Any) -> list[Any]:
    from formulaic.parser.types import Factor, Term

    def restored(factor: Any) -> Any:
        if _MARK not in factor.expr:
            return factor
        text, is_name = factor.expr.replace(_MARK, ""), factor.eval_method.value == "lookup"
        return Factor(f"Q({text!r})" if is_name else text, eval_method="python")

    return [Term(map(restored, term.factors)) for term in terms]
