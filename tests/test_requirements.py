"""The README's way to install what the tests need gives the same packages as the extra "test"."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_requirements_are_the_test_extra():
    extra = re.search(r"^test = (.*)", (ROOT / "pyproject.toml").read_text("utf-8"), re.MULTILINE)
    lines = (ROOT / "tests/requirements.txt").read_text("utf-8").splitlines()
    assert [line for line in lines if not line.startswith("#")] == re.findall('"(.+?)"', extra[1])
