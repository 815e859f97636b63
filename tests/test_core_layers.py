"""The core's files include only downwards."""

import graphlib
import re
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "cpp" / "src"
# Lowest first. A file includes only from its own folder and from those before it.
FOLDERS = [
    "base",
    "linalg",
    "problem",
    "plan",
    "rows",
    "results",
    "lp/basis",
    "lp/simplex",
    "lp/spline",
    "lp/engine",
    "lp/window",
    "lp/start",
    "qp",
    "qp/sparse",
    "qp/cuts",
    "qp/ridge",
    "cone",
    "api",
]
INCLUDES = {
    file.relative_to(SOURCES).as_posix(): re.findall(r'#include "(.+)"', file.read_text("utf-8"))
    for file in SOURCES.rglob("*.[ch]pp")
}


def folder_of(name):
    return name.rpartition("/")[0]


def test_every_file_is_in_a_layer():
    assert set(map(folder_of, INCLUDES)) == set(FOLDERS)


def test_includes_go_downwards():
    upward = [
        f"{name} includes {header}"
        for name, headers in INCLUDES.items()
        for header in headers
        if header in INCLUDES and FOLDERS.index(folder_of(header)) > FOLDERS.index(folder_of(name))
    ]
    assert upward == []


def test_headers_form_no_cycle():
    assert set(graphlib.TopologicalSorter(INCLUDES).static_order()) >= set(INCLUDES)


def test_only_the_interface_knows_the_public_calls():
    callers = {
        folder_of(name)
        for name, headers in INCLUDES.items()
        if "quantilepath/quantilepath.hpp" in headers
    }
    assert callers == {"api"}
