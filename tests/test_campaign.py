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
        ("null_scores", 5036656, "idle_constraint"),
        ("constrained_trend", 5064335, "least_squares"),
        ("several_trends", 5049911, "pickling"),
        # Two trends share their x but for its units.
        ("several_trends", 5034079, "warm_start"),
        ("several_trends", 5046050, "path"),
        ("several_trends", 5048873, "fit"),
        # A shape lies on a trend of higher order than the first.
        ("several_trends", 5060224, "fit"),
        ("several_trends", 5069119, "process"),
        # The only rate of a degenerate row is the error of the solve.
        ("constrained_trend", 5008959, "fit"),
        ("constrained_trend", 5029682, "row_levels"),
        ("several_trends", 5044381, "warm_start"),
        # The multiplier of a heavy penalty row dwarfs a real descent.
        ("several_trends", 5046265, "process"),
        # Double precision hands over a basis that misses a bound at a nearly equal point.
        ("constrained_trend", 7000269, "path"),
        ("spline_transformer", 5047817, "row_levels"),
        # A very short segment magnifies the error of a slack.
        ("lognormal_trend", 5054136, "process"),
        ("constrained_trend", 7200470, "process"),
        # The fit touches a bound at nearly equal points.
        ("constrained_trend", 7207269, "path"),
        ("constrained_trend", 7530229, "process"),
        ("constrained_trend", 7560472, "process"),
        # Two points differ only by rounding.
        ("nearly_tied_trend", 7201997, "exact_arithmetic"),
        # A long step moves some rows too slowly for them to block.
        ("constrained_trend", 5039289, "trend"),
        # Each recomputation's rounding exceeds the tolerance of Newton's method.
        ("several_trends", 11200585, "squares_ridge"),
        # Under a ridge, the rounding of repeated columns pushes along their flat direction.
        ("null_scores", 11011477, "ridge_path"),
        ("null_scores", 11104674, "ridge_path"),
        # A row slips past zero by a rounding, beside a very heavy ridge.
        ("null_scores", 11010680, "ridge_path"),
        # At lambda = 0 the ridge only breaks ties.
        ("single_precision", 11101441, "ridge_fit"),
        ("null_scores", 11006147, "ridge_fit"),
        # At the top of a ridge's path, most of the penalty is rounding.
        ("unit_conversions", 10049819, "ridge_path"),
        # Under a ridge, all the coefficients of a constraint are rounding error.
        ("trend_and_covariates", 12055380, "ridge_path"),
        ("constrained_trend", 12061396, "ridge_fit"),
        # A value is extrapolated from nearly equal points, and drifts between recomputations.
        ("nearly_tied_trend", 12028294, "path"),
        # A penalty row that is tight at the start moves too slowly to get a side.
        ("nearly_tied_trend", 13050447, "path"),
        # The fitted values become far larger than y.
        ("bursty_trend", 12028585, "row_levels"),
        ("bursty_trend", 13054727, "process"),
        # A very short segment ends at a penalty row.
        ("bursty_trend", 12121952, "row_levels"),
        # A leap past a negligible pivot passes the last lambda that has a minimum.
        ("patsy_terms", 12145225, "unbounded"),
        # The terms of a prediction cancel to ten digits.
        ("unit_conversions", 12073136, "path"),
        # A flat direction moves an exact row of a trend by far less than a rounding.
        ("several_trends", 12045913, "idle_constraint"),
        ("several_trends", 13172596, "warm_start"),
        # Under a ridge, the whole fit is at the level of the data's rounding.
        ("fifteen_digits", 13076006, "ridge_fit"),
        ("fifteen_digits", 13141865, "ridge_path"),
        # Between nearly equal points, a tolerance hides a real bend.
        ("nearly_tied_trend", 15087258, "ridge_fit"),
        ("nearly_tied_trend", 15061470, "ridge_path"),
        ("constrained_trend", 15078965, "trend"),
        # Putting a coefficient on its bound changes the logistic loss.
        ("constrained_trend", 20604810, "logistic"),
        # Newton's method fails from the fit at the lambda before.
        ("several_trends", 20234148, "logistic"),
        ("unit_conversions", 20155579, "logistic"),
        # Below the last knot of a ridge's path, the loss falls slowly and far.
        ("single_precision", 20237154, "ridge_path"),
        ("single_precision", 20257872, "ridge_path"),
        # Rates that pass for rounding add up to a real part of the penalty.
        ("trend_and_covariates", 20688289, "ridge_path"),
        # The ridge on a column of tiny entries is 1e30 times as stiff as the others.
        ("null_scores", 20258804, "ridge_path"),
        ("null_scores", 30027221, "group_fit"),
        ("null_scores", 30020542, "group_path"),
        # Interior points drift along the polynomials that two trends share.
        ("several_trends", 20374426, "squares_fit"),
        # The same pivot is refused after every checkpoint.
        ("constrained_trend", 20459808, "path"),
        # Under the hinge loss, a descent that is only rounding leads to coefficients of 1e16.
        ("patsy_terms", 20362574, "ridge_fit"),
        # A step would gain less than the rounding of the coefficients at its end.
        ("several_trends", 21058131, "path"),
        ("several_trends", 50023833, "path"),
        ("null_scores", 21015263, "row_levels"),
        ("several_trends", 50163261, "row_levels"),
        ("spline_transformer", 50308216, "pickling"),
        # So would a step that only chooses among the optima at lambda = 0.
        ("null_scores", 50348979, "free_column"),
        # A slight descent along a column of tiny entries is worth its step.
        ("coupled_units", 80281604, "solver"),
        ("coupled_units", 80440255, "solver"),
        # So is one that only the rounding of a single huge row could cancel.
        ("huge_row", 70019530, "solver"),
        ("huge_row", 80748256, "solver"),
        ("huge_row", 80863249, "solver"),
        # A difference of 1e-34 is a real part of the penalty.
        ("constrained_trend", 20602085, "linear_term"),
        # A heavy penalty swells the gradient of a path in tau.
        ("constrained_trend", 50132183, "process"),
        # A multiplier's box is narrower than its rounding.
        ("several_trends", 20241996, "process"),
        # Two long flat edges differ by one that is not flat.
        ("null_scores", 50030607, "linear_term"),
        # A large shift of a trend's row is still no more than rounding.
        ("several_trends", 70056066, "linear_term"),
        ("several_trends", 70125770, "linear_term"),
        # The rounding of folded rows tilts a flat direction of several levels.
        ("scaled", 70139652, "quantiles"),
        # The shift along a flat edge outlives the gradient's constant.
        ("unit_conversions", 20729873, "process"),
        # Only the error of a solve stops a flat edge.
        ("several_trends", 50087708, "free_column"),
        ("trend_and_covariates", 20664328, "least_squares"),
        # One value of a trend moves 1e19 times as fast as those that stop it.
        ("nearly_tied_trend", 50347808, "row_levels"),
        # The loss of a short trend has fallen far below the number of its rows.
        ("lognormal_trend", 50142753, "path"),
        # The error in such a loss comes from the pivot before the last.
        ("lognormal_trend", 70077600, "path"),
        ("bursty_trend", 80206269, "path"),
        # Under a ridge, three points within 1e-9 hide a real part of the penalty.
        ("trend_and_covariates", 80580172, "ridge_path"),
        # Under a ridge, the tracked loss drifts where large terms cancel.
        ("single_precision", 70140934, "ridge_path"),
        ("single_precision", 80204840, "ridge_path"),
        # The classes are separable only by the rounding of float32 columns.
        ("single_precision", 20209201, "logistic"),
        # The bounds of a column of tiny entries set its unit.
        ("null_scores", 50022715, "group_fit"),
        # At the top of a ridge's path, the rounding of heavy rows passes for a penalty.
        ("several_trends", 50065318, "ridge_path"),
        # Under a ridge, a zero hinge loss at lambda = 0 is the measure of the homotopy's too.
        ("null_scores", 50333489, "ridge_fit"),
    ],
)
def test_a_rare_hard_problem_is_right(kind, seed, call):
    _, attempt = draw(KINDS[kind], seed, [call])
    attempt()
