"""The versioned, plain states in which results are pickled."""

from __future__ import annotations

from typing import Any, TypeVar, cast

from .._input.feasible_set import Block
from .._input.model import Model

_STATE_FORMAT = 1
_Result = TypeVar("_Result")


def versioned(**contents: Any) -> dict[str, Any]:
    return {"format": _STATE_FORMAT, **contents}


def to_state(model: Model, **contents: Any) -> dict[str, Any]:
    """A result's state for pickling, in arrays and built-in types only."""
    plain = model._asdict() | {"blocks": [block._asdict() for block in model.blocks]}
    return versioned(model=plain, **contents)


def check_format(state: dict[str, Any]) -> None:
    if state["format"] != _STATE_FORMAT:
        raise ValueError(
            f"this result was stored in format {state['format']}, and this version of "
            f"quantilepath reads format {_STATE_FORMAT}"
        )


def model_from_state(state: dict[str, Any]) -> Model:
    check_format(state)
    plain = state["model"]
    return Model(**plain | {"blocks": tuple(Block(**block) for block in plain["blocks"])})


def restored(kind: type[_Result], state: dict[str, Any]) -> _Result:
    """A result that another one stored within its own state."""
    result: Any = object.__new__(kind)
    result.__setstate__(state)
    return cast("_Result", result)
