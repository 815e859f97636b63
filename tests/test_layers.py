"""The package's modules import only downwards, also inside functions and for type checking."""

import ast
import graphlib
from pathlib import Path

import quantilepath

PACKAGE = Path(quantilepath.__file__).parent
# Lowest first. A module imports only from its own folder and from the layers before its own.
LAYERS = [
    {"_core", "_csr", "_errors", "_memory", "_stopping"},
    {"_breakpoints", "_embedding", "_prediction", "_text"},
    {"_input"},
    {"_display"},
    {"_results"},
    {"_quantile"},
    {"_splines", "_squares"},
    {"_smooth", "_statistics"},
    {"_inference"},
    {"least_squares", "logistic"},
    {"__init__"},
    {"sklearn"},
]
FILES = [*PACKAGE.rglob("*.py"), PACKAGE / "_core.pyi"]
MODULES = {file.relative_to(PACKAGE).with_suffix("").parts: file for file in FILES}


def imported_names(module, source):
    """Each imported name as a path from the package's top, such as ("_input", "model", "Model")."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            paths = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = ["quantilepath", *module[: -node.level]] if node.level else []
            middle = node.module.split(".") if node.module else []
            paths = [[*start, *middle, alias.name] for alias in node.names]
        else:
            continue
        yield from (tuple(path[1:]) for path in paths if path[0] == "quantilepath")


def module_of(name):
    """The module that defines a name: the longest start of its path that is a file."""
    starts = (name[:length] for length in range(len(name), -1, -1))
    return next(m for start in starts for m in (start, (*start, "__init__")) if m in MODULES)


IMPORTS = {
    module: set(map(module_of, imported_names(module, file.read_text(encoding="utf-8"))))
    for module, file in MODULES.items()
}


def test_every_form_of_import_is_seen():
    source = """
import numpy, quantilepath._text
from quantilepath import fit
from .. import _csr
def later():
    from .model import Model
if TYPE_CHECKING:
    from .._results.path import Path
"""
    found = set(map(module_of, imported_names(("_input", "problem"), source)))
    assert found == {
        ("_text",),
        ("__init__",),
        ("_csr",),
        ("_input", "model"),
        ("_results", "path"),
    }


def test_every_module_is_in_a_layer():
    assert {module[0] for module in MODULES} == set().union(*LAYERS)


def test_imports_go_downwards():
    height = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    upward = [
        f"{'.'.join(module)} imports {'.'.join(target)}"
        for module, targets in IMPORTS.items()
        for target in targets
        if target[0] != module[0] and height[target[0]] >= height[module[0]]
    ]
    assert upward == []


def test_modules_form_no_cycle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)
