# This import loads the shared library, which the extension module then finds by its name.
import quantilepath  # noqa: F401

from ._native import instruction_set, select

__all__ = ["instruction_set", "select"]
