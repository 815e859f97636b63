"""The user's constraints as ``C coef >= d`` and ``E coef = f``, and the way back to their rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._errors import InfeasibleError
from .._text import listing
from .constraints import Bounds, NonNegative, as_constraint
from .design import Design
from .terms import blaming, one_each


class Block(NamedTuple):
    """The user's number for each row of C and E that one constraint gave.

    Blocks follow each other in both matrices; in C, lower limits come before upper ones.
    """

    name: str
    unit: str  # what the numbers count
    size: int
    lower: Indices
    upper: Indices
    equal: Indices


class FeasibleSet(NamedTuple):
    C: Csr | None = None
    d: Floats | None = None
    E: Csr | None = None
    f: Floats | None = None
    blocks: tuple[Block, ...] = ()
    passed: int = 0  # a further block, if any, holds the coefficients of infinite weight


_UNCONSTRAINED = FeasibleSet()


def build_feasible_set(constraints: Any, held: dict[int, float], design: Design) -> FeasibleSet:
    if not isinstance(constraints, (list, tuple)):
        constraints = () if constraints is None else (constraints,)
    if not constraints and not held:
        return _UNCONSTRAINED
    named = [(f"constraints[{k}]", as_constraint(item)) for k, item in enumerate(constraints)]
    if held:
        fixed = sorted(held)
        values: Any = [held[position] for position in fixed] if any(held.values()) else 0
        named.append(("infinite penalty weights, as", Bounds(values, values, on=fixed)))
    blocks: list[Block] = []
    C, d, E, f = [], [], [], []
    for argument, constraint in named:
        with blaming(argument, constraint):
            # The held coefficients are positions, whatever the labels of X.
            is_own = len(blocks) == len(constraints)
            positions = np.array(fixed) if is_own else constraint._positions(design)
            rows, lower, upper = constraint._matched(positions, design)._ranges(len(positions))
            lower = one_each(lower, rows.shape[0], "the lower limit", "rows")
            upper = one_each(upper, rows.shape[0], "the upper limit", "rows")
        rows = constraint._widen(rows, positions, design)
        is_range = lower != upper
        equalities, equal = rows.where(~is_range)
        floors, above = rows.where(is_range & np.isfinite(lower))
        ceilings, below = rows.where(is_range & np.isfinite(upper))
        C += [floors, ceilings.negated()]
        d += [lower[above], -upper[below]]
        E.append(equalities)
        f.append(lower[equal])
        if isinstance(constraint, (Bounds, NonNegative)):
            unit, size, numbers = "coefficient", design.columns, positions
        else:
            unit, size, numbers = "row", len(lower), np.arange(len(lower))
        name = f"{argument} {constraint!r}"
        blocks.append(Block(name, unit, size, numbers[above], numbers[below], numbers[equal]))
    return FeasibleSet(
        _csr.stack(C, design.columns),
        np.concatenate(d),
        _csr.stack(E, design.columns),
        np.concatenate(f),
        tuple(blocks),
        len(constraints),
    )


def _starts(blocks: Sequence[Block]) -> Iterator[tuple[Block, int, int]]:
    """Each block with its first row in C and in E."""
    in_c = in_e = 0
    for block in blocks:
        yield block, in_c, in_e
        in_c += len(block.lower) + len(block.upper)
        in_e += len(block.equal)


def _pick(numbers: Indices, start: int, rows: Indices) -> Indices:
    return numbers[rows[(rows >= start) & (rows < start + len(numbers))] - start]


def user_rows(blocks: Sequence[Block], of_c: Indices, of_e: Indices) -> list[Indices]:
    """Rows of C and E in the user's numbers, one array per block."""
    return [
        np.union1d(
            _pick(np.concatenate([block.lower, block.upper]), in_c, of_c),
            _pick(block.equal, in_e, of_e),
        )
        for block, in_c, in_e in _starts(blocks)
    ]


def user_multipliers(blocks: Sequence[Block], of_c: Floats, of_e: Floats) -> list[Floats]:
    """One signed multiplier for each of the user's rows, one array per block."""
    result = []
    for block, in_c, in_e in _starts(blocks):
        multipliers = np.zeros(block.size)
        multipliers[block.lower] += of_c[in_c:][: len(block.lower)]
        multipliers[block.upper] -= of_c[in_c + len(block.lower) :][: len(block.upper)]
        multipliers[block.equal] += of_e[in_e:][: len(block.equal)]
        result.append(multipliers)
    return result


def infeasible_error(
    blocks: Sequence[Block],
    passed: int,
    names: Sequence[str] | None,
    of_c: Sequence[int],
    of_e: Sequence[int],
) -> InfeasibleError:
    rows = user_rows(blocks, np.array(of_c, dtype=np.int64), np.array(of_e, dtype=np.int64))
    conflicts = {k: numbers.tolist() for k, numbers in enumerate(rows) if len(numbers)}
    parts = []
    for k, numbers in conflicts.items():
        block = blocks[k]
        items = [names[j] for j in numbers] if names and block.unit == "coefficient" else numbers
        parts.append(f"{block.name} at {listing(block.unit, items)}")
    conflicts.pop(passed, None)
    message = "the constraints are infeasible; these cannot all hold: " + "; ".join(parts)
    return InfeasibleError(message, conflicts)
