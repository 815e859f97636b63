import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from cases import regression

X, y = regression(60, 4)
NAMES = ["$ in^{ $", "_hidden", "a\\b", "dose"]
PATH = qp.fit_path(pd.DataFrame(X, columns=NAMES), y)


@pytest.fixture
def ax():
    """Drawing the figure afterwards finds what matplotlib cannot render."""
    figure = Figure(layout="constrained")
    yield figure.subplots()
    figure.draw_without_rendering()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line(ax, start):
    return next(line for line in ax.lines if line.get_label().startswith(start))


def test_path_draws_each_named_column_as_exact_steps(ax):
    assert PATH.plot(ax) is ax
    assert ax.get_xscale() == "log"
    assert set(NAMES) < set(legend(ax))
    for column, name in enumerate(NAMES):
        lams, values = line(ax, name).get_path().vertices.T
        assert set(PATH.lambdas[:-1]) <= set(lams)
        flat = np.flatnonzero(np.diff(lams))
        assert_array_equal(values[flat], values[flat + 1])
        assert_array_equal(values[flat], PATH.coef_at((lams[flat] + lams[flat + 1]) / 2)[:, column])


@pytest.mark.parametrize(
    ("chosen", "lam"), [("gacv", PATH.select("gacv").lam), (PATH[3], PATH[3].lam), (2.5, 2.5)]
)
def test_path_marks_the_choice(ax, chosen, lam):
    assert line(PATH.plot(ax, chosen=chosen), "chosen").get_xdata()[0] == lam


def test_a_plot_makes_its_own_axes():
    pyplot.switch_backend("agg")
    ax = PATH.plot(chosen=None)
    assert sorted(legend(ax)) == sorted(NAMES)
    pyplot.close(ax.figure)


@pytest.mark.parametrize("shape", [(8_000, 12), (160, 3_000)])
def test_large_paths_draw_a_bounded_amount(ax, shape):
    path = qp.fit_path(*regression(*shape))
    path.plot(ax, chosen=None)
    assert len(ax.lines) <= 210
    assert max(len(line.get_xdata()) for line in ax.lines) <= 2_600
    assert len(legend(ax)) == 11
    assert "coef" not in vars(path)


@pytest.mark.parametrize(
    "limits",
    [{"lambda_max": 3.0, "lambda_min": 1.0}, {"lambda_max": 1.0, "lambda_min": 1.0}, {"max_df": 0}],
)
def test_partial_paths_stay_within_their_range(ax, limits):
    path = qp.fit_path(X, y, **limits)
    lams = line(path.plot(ax), "x0").get_xdata()
    assert path.lambdas[-1] == lams.min() <= lams.max() <= path.lambda_max


def test_a_wide_path_is_shown_around_its_choice(ax):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(80, 400))
    path = qp.fit_path(design, design[:, :3] @ [2, -2, 2] + rng.standard_t(3, 80))
    best = path.select()
    top, edge = path.plot(ax).get_xlim()
    assert top > best.lam > edge
    assert path.at(edge).df <= 40
    assert np.ptp(ax.get_ylim()) < 2 * np.ptp(best.coef)
    assert {f"x{j}" for j in np.flatnonzero(best.coef)} == {s for s in legend(ax) if s[0] == "x"}
    ax.autoscale()
    assert min(ax.get_xlim()) < path.lambdas[-2]


def test_a_process_has_a_panel_for_each_term():
    pyplot.switch_backend("agg")
    process = qp.fit_process(pd.DataFrame(X * [1e-3, 1, 1e3, 1e6], columns=NAMES), y)
    figure = process.plot().figure
    figure.draw_without_rendering()
    assert [panel.get_title() for panel in figure.axes] == ["(intercept)", *NAMES]
    for column, panel in enumerate(figure.axes[1:]):
        taus, values = panel.lines[0].get_data()
        assert_array_equal(values, process.coef_at(taus)[:, column])
        assert np.ptp(panel.get_ylim()) < 1.2 * np.ptp(values)
    many = qp.fit_quantiles(*regression(60, 40), [0.3, 0.7], lam=0.1).plot().figure
    assert len(many.axes) == 20
    pyplot.close("all")


def test_trends_at_several_levels_are_curves(ax):
    x = np.arange(60.0) ** 2
    result = qp.fit_quantiles(None, y, [0.9, 0.1], lam=50, penalty=qp.Trend(1, x))
    pickle.loads(pickle.dumps(result)).plot(ax)
    assert legend(ax) == ["τ = 0.9", "τ = 0.1"]
    assert_array_equal(line(ax, "τ = 0.1").get_data(), [x, result.coef[1]])
    process = qp.fit_process(None, y, lam=50, penalty=qp.Trend(1, x))
    assert_array_equal(line(process.plot(ax), "τ = 0.5").get_data(), [x, process.coef_at(0.5)[0]])


def test_paths_without_a_breakpoint(ax):
    assert not line(qp.fit_path(X, np.ones(60)).plot(ax), "x0").get_ydata().any()
    with pytest.raises(ValueError, match="only lambda = 0"):
        qp.fit_path(X, y, lambda_max=0).plot(ax)


def test_criteria_mark_their_minima(ax):
    assert PATH.plot_criteria(ax) is ax
    assert_array_equal(line(ax, "SIC").get_ydata()[::2], PATH.sic)
    dots = [item.get_xydata()[0] for item in ax.lines if item.get_marker() == "o"]
    assert_allclose(dots[0], [PATH.select("sic").lam, PATH.sic.min()])
    assert_allclose(dots[2], [PATH.select().lam, np.log(PATH.scores("auto").min())])
    assert_allclose(dots[1], [PATH.select("gacv").lam, np.log(PATH.gacv.min())])


def test_validation_curve_shows_its_band_and_choices(ax):
    result = qp.cross_validate(X, y)
    assert result.plot(ax) is ax
    lams, loss = line(ax, "mean").get_data()
    assert loss[lams == result.best.lam] == result.mean_loss.min() == loss.min()
    assert line(ax, "one-SE").get_xdata()[0] == result.one_se.lam
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == (result.mean_loss + result.std_error).max()


def test_process_draws_the_chosen_terms(ax):
    process = qp.fit_process(pd.DataFrame(X, columns=NAMES), y)
    assert process.plot(ax) is ax
    assert sorted(legend(ax)) == sorted(NAMES)
    taus, values = line(ax, "dose").get_data()
    assert_array_equal(values, process.coef_at(taus)[:, 3])
    process.plot(ax, terms="(intercept)")
    assert set(line(ax, "(intercept)").get_ydata()) <= set(process.intercept)
    with pytest.raises(ValueError, match="'height'"):
        process.plot(ax, terms=["dose", "height"])


@pytest.mark.parametrize("kind", ["f8", "M8[D]", "m8[h]"])
def test_trends_share_their_data(ax, kind):
    x = np.arange(60).astype(kind)
    low, high = (qp.fit_trend(x, y, tau, lam=5.0) for tau in (0.1, 0.9))
    assert high.plot(low.plot(ax), data=False) is ax
    for drawn, values in zip(ax.lines, (y, low.coef, high.coef), strict=True):
        assert_array_equal(drawn.get_ydata(), values)
    assert legend(ax) == ["τ = 0.1, λ = 5", "τ = 0.9, λ = 5"]


def test_quantiles_are_drawn_in_rising_order(ax):
    result = qp.fit_quantiles(X, y, [0.8, 0.2, 0.5])
    taus, values = line(result.plot(ax, terms=["x1"]), "x1").get_data()
    assert_array_equal(taus, [0.2, 0.5, 0.8])
    assert_array_equal(values, result.coef[[1, 2, 0], 1])
