"""Every result shows in a notebook what its summary says, and users' names stay text."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import quantilepath as qp
from cases import regression
from stored_samples import KINDS

X, y = regression(60, 2)
NAME = "<b>a&amp;$x$</b>"
FRAME = pd.DataFrame(X, columns=[NAME, "b"])
NAMED = {
    "fit": lambda: qp.fit(FRAME, y, constraints=qp.Bounds(9, 9, on=[NAME])),
    "least squares": lambda: qp.least_squares.fit_path(FRAME, y)[-1],
    "process": lambda: qp.fit_process(FRAME, y),
    "quantiles": lambda: qp.fit_quantiles(FRAME, y, [0.3, 0.6]),
    "inference": lambda: qp.inference(FRAME, y, [0.3, 0.6], absorb={NAME: np.arange(60) % 2}),
    "formula": lambda: qp.inference("y ~ C(g)", {"y": y, "g": ["!", NAME] * 30}),
    "test": lambda: qp.inference(FRAME, y).wald(NAME),
    "scan": lambda: qp.scan(X[:, :0], y, FRAME),
}


def shown(result):
    page = ElementTree.fromstring(result._repr_html_())
    assert " ".join(page.itertext()).split() == result.summary().split()
    return page


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "Regressor" not in kind])
def test_html_says_what_the_summary_says(kind):
    assert shown(KINDS[kind][0]()).find("table/tbody/tr/td") is not None


@pytest.mark.parametrize("kind", NAMED)
def test_names_stay_text(kind):
    page = shown(NAMED[kind]())
    assert NAME in "".join(page.itertext())
    assert page.find(".//b") is None


def test_every_result_with_a_summary_has_html():
    public = [getattr(module, n) for module in (qp, qp.least_squares) for n in module.__all__]
    results = [kind for kind in public if hasattr(kind, "summary")]
    assert len(results) > 10
    assert [kind for kind in results if not hasattr(kind, "_repr_html_")] == []
