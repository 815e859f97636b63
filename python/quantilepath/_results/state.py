"""The versioned, plain states in which results are pickled."""

from __future__ import annotations

from typing import Any, TypeVar, cast

from .._input.baseline import Baseline
from .._input.feasible_set import Block
from .._input.formula import Formula
from .._input.losses import CheckLoss, Loss, RowCheckLoss, stored_check_loss
from .._input.model import Model
from .checksum import checksum

_STATE_FORMAT = 1
_Result = TypeVar("_Result")


def versioned(**contents: Any) -> dict[str, Any]:
    return extended({"format": _STATE_FORMAT, "checksums": {}}, **contents)


def extended(state: dict[str, Any], /, **contents: Any) -> dict[str, Any]:
    """The state with further parts, each under a checksum."""
    checksums = {name: checksum(value) for name, value in contents.items()}
    return state | contents | {"checksums": state["checksums"] | checksums}


def to_state(model: Model, *, at_any_level: bool = False, **contents: Any) -> dict[str, Any]:
    """A result's state for pickling, in arrays and built-in types only.

    It holds y only for a result that must give a fit, and so a pseudo R2, ``at_any_level``.
    """
    plain = model._asdict() | {"blocks": [block._asdict() for block in model.blocks]}
    plain["formula"] = model.formula.state() if model.formula else None
    if isinstance(model.baseline, Baseline):
        own = model.baseline_loss() if isinstance(model.loss, (CheckLoss, RowCheckLoss)) else None
        plain["baseline"] = tuple(model.baseline) if at_any_level else own
    del plain["loss"]
    return versioned(model=model.loss.state() | plain, **contents)


def check_format(state: dict[str, Any]) -> None:
    """Refuses a state of another format, or one that has changed since it was stored."""
    if state["format"] != _STATE_FORMAT:
        raise ValueError(
            f"this result was stored in format {state['format']}, and this version of "
            f"quantilepath reads format {_STATE_FORMAT}"
        )
    # The states of version 0.1.0 have no checksums.
    for name, expected in state.get("checksums", {}).items():
        if name not in state or checksum(state[name]) != expected:
            raise ValueError(f"the stored result is damaged: its {name!r} fails its checksum")


def contents_of(state: dict[str, Any]) -> dict[str, Any]:
    """What was passed to ``versioned``."""
    return {name: value for name, value in state.items() if name not in ("format", "checksums")}


def model_from_state(state: dict[str, Any], loss: Loss | None = None) -> Model:
    """A state does not name its loss. It is the check loss, unless the result's class gives one."""
    check_format(state)
    plain = dict(state["model"])
    tau = plain.pop("tau", None)
    if plain.get("formula"):
        plain["formula"] = Formula.from_state(plain["formula"])
    if isinstance(plain.get("baseline"), tuple):
        plain["baseline"] = Baseline(*plain["baseline"])
    plain["blocks"] = tuple(Block(**block) for block in plain["blocks"])
    return Model(loss or stored_check_loss(tau), **plain)


def restored(kind: type[_Result], state: dict[str, Any]) -> _Result:
    """A result that another one stored within its own state."""
    result: Any = object.__new__(kind)
    result.__setstate__(state)
    return cast("_Result", result)
