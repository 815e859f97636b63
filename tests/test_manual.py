"""The code that readers copy: each page from top to bottom, and each example."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"


def blocks(page, language):
    """Each block is padded to its place, so that a traceback gives the page's line number."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


def run_page(page):
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), names)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_readme_prints_what_it_shows(capsys):
    run_page(README)
    shown = set(blocks(README, "text")[0].splitlines()) - {"..."}
    assert shown <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(ROOT.glob("docs/*.md")) if blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_page_runs(page):
    run_page(page)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda file: file.name)
def test_example_runs(example, monkeypatch, capsys):
    if "skfolio" in example.read_text(encoding="utf-8"):
        pytest.importorskip("skfolio")  # no extra has it, since its cvxpy-base overwrites cvxpy
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    output = capsys.readouterr().out
    assert re.search(r"\d", output)
    assert not re.search(r"\bnan\b", output)
