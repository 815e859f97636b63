"""Loads the build of the compiled core that suits this processor."""

import importlib
import os

supported_instruction_sets = importlib.import_module(
    "._processor", __package__
).supported_instruction_sets

_VARIABLE = "QUANTILEPATH_INSTRUCTION_SET"

instruction_set = os.environ.get(_VARIABLE) or supported_instruction_sets()[-1]
if instruction_set not in supported_instruction_sets():
    raise ImportError(
        f"{_VARIABLE} is {instruction_set!r}, but this processor runs only "
        + ", ".join(supported_instruction_sets())
    )

_build = importlib.import_module(f"._core_{instruction_set}", __package__)
globals().update({name: value for name, value in vars(_build).items() if not name.startswith("_")})
