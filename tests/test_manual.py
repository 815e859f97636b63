"""The code that readers copy: each page from top to bottom, and each example."""

import importlib
import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))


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


@pytest.mark.parametrize(
    "page",
    [page for page in [README, *PAGES] if blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_page_gives_the_output_and_the_pictures_that_it_shows(page, capsys):
    run_page(page)
    shown = {line.strip() for block in blocks(page, "text") for line in block.splitlines()}
    printed = {line.strip() for line in capsys.readouterr().out.splitlines()}
    assert shown - {"", "..."} <= printed
    pictures = re.findall(r'([\w-]+\.png)(?:\)|" width)', page.read_text(encoding="utf-8"))
    assert all(Path(picture).exists() for picture in pictures)


@pytest.mark.parametrize("module", ["", "least_squares.", "logistic.", "sklearn."])
def test_reference_lists_every_public_name(module):
    names = importlib.import_module(f"quantilepath.{module}".rstrip(".")).__all__
    words = re.findall(r"[\w.]+", (ROOT / "docs/reference.md").read_text(encoding="utf-8"))
    listed = {*words, *(word.partition(".")[0] for word in words)}
    assert {module + name for name in names} <= listed


def test_readme_shows_the_example_that_its_command_runs():
    example = (ROOT / "examples/quickstart.py").read_text(encoding="utf-8")
    assert example.endswith(blocks(README, "python")[0].lstrip())


def test_readme_links_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", README.read_text(encoding="utf-8")))
    assert linked == {page.name for page in PAGES} - {"changelog.md"}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda file: file.name)
def test_example_runs(example, monkeypatch, capsys):
    if "skfolio" in example.read_text(encoding="utf-8"):
        pytest.importorskip("skfolio")  # no extra has it, since its cvxpy-base overwrites cvxpy
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    output = capsys.readouterr().out
    assert re.search(r"\d", output)
    assert not re.search(r"\bnan\b", output)
