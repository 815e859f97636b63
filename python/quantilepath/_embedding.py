"""Where the installed package keeps what C and C++ programs need."""

from pathlib import Path

from . import _core

# In an editable install the compiled files lie apart from the Python sources.
_FOLDER = Path(_core.__file__).parent


def get_include() -> str:
    """The folder to search for ``quantilepath/quantilepath.h`` and the C++ headers."""
    return str(_FOLDER / "include")


def get_cmake_dir() -> str:
    """The folder of the CMake package, to be passed to CMake as ``quantilepath_DIR``.

    After ``find_package(quantilepath)``, the target ``quantilepath::quantilepath`` links the same
    shared library that Python uses.
    """
    return str(_FOLDER / "lib" / "cmake" / "quantilepath")
