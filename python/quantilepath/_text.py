"""Text for summaries and messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

_LONGEST_LISTING = 10


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(noun: str, items: Sequence[object]) -> str:
    """For example ``rows 0, 1, 2``; a long list is cut short."""
    text = ", ".join(map(str, items[:_LONGEST_LISTING]))
    if len(items) > _LONGEST_LISTING:
        text += f" and {len(items) - _LONGEST_LISTING:,} more"
    return f"{noun}{'' if len(items) == 1 else 's'} {text}"


def title(name: str, settings: Mapping[str, object]) -> str:
    """For example ``Quantile regression at tau = 0.5, lambda = 2``."""
    shown = ", ".join(f"{key} = {value}" for key, value in settings.items())
    return f"{name} at {shown}" if shown else name


def call(name: str, arguments: Mapping[str, object]) -> str:
    """A repr, such as ``Fit(tau=0.5, lam=2)``."""
    return f"{name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"


def penalty_line(name: str, lam: float) -> list[str]:
    """A summary's line for the penalty, or none if it is unknown or has no weight."""
    return [f"penalty: {name}"] if name and lam else []
