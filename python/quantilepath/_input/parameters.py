"""The parameters of named penalties and constraints, under scikit-learn's nested names."""

from __future__ import annotations

import dataclasses
from typing import Any

from .terms import Term


def _parts(value: Any) -> dict[str, Any]:
    """A term's parameters by name, or the items of a list of terms by position."""
    if isinstance(value, Term):
        return {item.name: getattr(value, item.name) for item in dataclasses.fields(value)}
    if isinstance(value, (list, tuple)) and any(isinstance(item, Term) for item in value):
        return {str(position): item for position, item in enumerate(value)}
    return {}


def nested_parameters(value: Any, name: str) -> dict[str, Any]:
    """Such as ``penalty__sparsity``, or for a list ``penalty__0`` and ``penalty__0__sparsity``."""
    found: dict[str, Any] = {}
    for key, part in _parts(value).items():
        found |= {f"{name}__{key}": part} | nested_parameters(part, f"{name}__{key}")
    return found


def with_parameters(value: Any, name: str, changes: dict[str, Any]) -> Any:
    """A changed copy. The keys of ``changes`` are those of ``nested_parameters``."""
    parts = _parts(value)
    for key in changes:
        if key.removeprefix(f"{name}__").partition("__")[0] not in parts:
            raise ValueError(
                f"Invalid parameter {key!r} for {name} = {value!r}. "
                f"Valid parameters are: {list(nested_parameters(value, name))}."
            )
    for key in parts:
        path = f"{name}__{key}"
        parts[key] = changes.get(path, parts[key])
        if within := {k: new for k, new in changes.items() if k.startswith(f"{path}__")}:
            parts[key] = with_parameters(parts[key], path, within)
    return type(value)(**parts) if isinstance(value, Term) else type(value)(parts.values())
