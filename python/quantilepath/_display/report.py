"""A result's summary as sentences and tables, which are set as text or, in a notebook, as HTML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import TypeAlias

from .._csr import Floats

_LONGEST_TABLE = 30
# Notebooks leave elements of these classes alone, so dollar signs in names are not set as formulas.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


class Table:
    """The first row holds the headings, and the first column the names of the rows."""

    def __init__(self, rows: Iterable[Sequence[object]]) -> None:
        self._cells = [[f"{c:.6g}" if isinstance(c, float) else str(c) for c in r] for r in rows]

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self._cells, strict=True)]
        return "\n".join(
            "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
            for first, *others in self._cells
        )

    def html(self) -> str:
        head, *body = self._cells
        rows = "\n".join(_html_row(row, "td") for row in body)
        return f"<table>\n<thead>{_html_row(head, 'th')}</thead>\n<tbody>{rows}</tbody>\n</table>"


def _html_row(cells: list[str], tag: str) -> str:
    first, *others = map(escape, cells)
    values = "".join(f"<{tag}>{cell}</{tag}>" for cell in others)
    return f'<tr><th style="text-align: left">{first}</th>{values}</tr>'


# Each string is a line, and an empty one is a gap in the text.
Report: TypeAlias = list[str | Table]


def table_by_level(taus: Iterable[float], names: Sequence[str], values: Floats) -> Report:
    """A column per level and a row per term; ``values`` has a row per level."""
    shown = zip(names[:_LONGEST_TABLE], *values[:, :_LONGEST_TABLE].tolist(), strict=True)
    report: Report = [Table([("tau", *taus), *shown])]
    if len(names) > _LONGEST_TABLE:
        report.append(f"({len(names) - _LONGEST_TABLE:,} more coefficients not shown)")
    return report


def as_text(report: Report) -> str:
    return "\n".join(map(str, report)).rstrip()


def as_html(report: Report) -> str:
    parts = (p.html() if isinstance(p, Table) else f"<div>{escape(p)}</div>" for p in report if p)
    return "\n".join([f'<div class="{_NO_MATHEMATICS}">', *parts, "</div>"])


class Reported:
    """A result that gives its ``_report`` gets ``summary`` and its display in a notebook."""

    __slots__ = ()

    def _report(self) -> Report:
        raise NotImplementedError

    def summary(self) -> str:
        """The result as text. A notebook shows the same as HTML."""
        return as_text(self._report())

    def _repr_html_(self) -> str:
        return as_html(self._report())
