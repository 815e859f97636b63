"""A sample of each kind of problem in the campaign, and of each call."""

import pytest

from trials.designs import DESIGNS
from trials.schedule import BLOCK, CALLS, KINDS, draw
from trials.trends import TRENDS


@pytest.mark.parametrize("kind", DESIGNS + TRENDS, ids=lambda kind: kind.__name__)
def test_every_kind_is_right(kind):
    for seed in range(4 * BLOCK):
        _, attempt = draw(kind, seed)
        attempt()


@pytest.mark.parametrize("call", CALLS)
def test_every_call_is_right(call):
    drawn = (draw(kind, seed, [call]) for kind in DESIGNS + TRENDS for seed in (1, 2))
    attempts = [attempt for _, attempt in filter(None, drawn)]
    assert attempts
    for attempt in attempts:
        attempt()


@pytest.mark.parametrize(
    ("kind", "seed", "call"),
    [
        ("bursty_trend", 5064395, "path"),
        ("constrained_trend", 3008419, "path"),
        ("nearly_tied_trend", 5080267, "cross_validate"),
        ("several_trends", 3005502, "path"),
        ("spline_transformer", 1271, "row_levels"),
        ("ratios", 3091, "linear_term"),
    ],
)
def test_a_rare_hard_problem_is_right(kind, seed, call):
    _, attempt = draw(KINDS[kind], seed, [call])
    attempt()
