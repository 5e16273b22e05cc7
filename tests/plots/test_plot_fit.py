"""Lines and bands are compared with predict, whose numbers the transcripts hold to R's."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from ancova import AncovaError, AncovaWarning, glm, lm, load_dataset, plot, plot_fit, vcovHC
from tests.support.figures import drawn, lines, new_axes, texts

teengamb, mtcars, clot, msleep, teeth = map(load_dataset, ("teengamb", "mtcars", "clot", "msleep", "ToothGrowth"))
GAMBLING = lm("gamble ~ sex * income", teengamb)


def band_at(ax, group, x):
    corners = ax.collections[group].get_paths()[0].vertices
    return [bound(corners[corners[:, 0] == x, 1]) for bound in (min, max)]


@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_each_group_has_its_points_line_and_band(interval):
    ax = plot_fit(GAMBLING, interval=interval, level=0.9, ax=new_axes())
    assert texts(ax.get_legend()) == ["Female", "Male"]
    for group, (sex, rows) in enumerate(teengamb.groupby("sex", observed=True)):
        assert lines(ax, "points")[group].tolist() == rows[["income", "gamble"]].to_numpy().tolist()
        x, y = lines(ax, "fit")[group].T
        assert [x[0], x[-1]] == pytest.approx([rows["income"].min(), rows["income"].max()])
        expected = GAMBLING.predict({"income": x, "sex": [sex] * len(x)}, interval=interval, level=0.9)
        assert y == pytest.approx(expected["fit"].to_numpy())
        assert band_at(ax, group, x[7]) == pytest.approx(expected.iloc[7, 1:].tolist())


def test_robust_bands():
    ax = plot_fit(GAMBLING, vcov_=vcovHC, ax=new_axes())
    row = np.array([1, 0, 10, 0])
    assert np.ptp(band_at(ax, 0, 10)) == pytest.approx(2 * 2.016692199 * np.sqrt(row @ vcovHC(GAMBLING) @ row))


@pytest.mark.parametrize("right", ["poly(wt, 2)", "wt + I(wt^2)", "bs(wt, df = 4)", "log(wt)", "wt * I(wt > 3)"])
def test_curves_with_the_rest_held_fixed(right):
    fit = lm(f"mpg ~ {right} + log(hp) + qsec + factor(cyl) + offset(drat)", mtcars)
    figure = plot_fit(fit, "wt", by=False, panel=False, at={"qsec": 17}, fig=Figure())
    x, y = drawn(figure.axes[0], "fit").T
    held = pd.DataFrame({"wt": x, "hp": mtcars["hp"].mean(), "qsec": 17, "drat": mtcars["drat"].mean()})
    assert y == pytest.approx(np.mean([fit.predict(held.assign(cyl=cyl)) for cyl in (4, 6, 8)], axis=0))
    assert "hp = 146.7 (mean), qsec = 17, averaged over cyl" in " ".join(figure.get_supxlabel().split())


def test_a_transformed_model_is_drawn_on_its_own_scales():
    ax = plot_fit(lm("log(time) ~ lot * log(conc)", clot), ax=new_axes())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("log(conc)", "log(time)")
    assert drawn(ax, "points") == pytest.approx(np.log(clot[["conc", "time"]].to_numpy(float)))


def test_a_glm_is_drawn_on_the_scale_of_the_response():
    fit = glm("time ~ lot * log(conc)", "Gamma", clot)
    ax = plot_fit(fit, "conc", ax=new_axes())
    x, y = lines(ax, "fit")[1].T
    link = fit.predict({"conc": x, "lot": ["two"] * len(x)}, se_fit=True)
    assert y == pytest.approx(1 / link.fit.to_numpy())
    assert band_at(ax, 1, x[0]) == pytest.approx(1 / (link.fit[0] + np.array([1, -1]) * 2.144786688 * link.se_fit[0]))


def test_a_band_that_crosses_a_pole_is_open_on_that_side():
    ax = plot_fit(glm("y ~ x", "Gamma", {"x": [1, 2, 3, 4], "y": [1, 9, 2, 30]}), ax=new_axes())
    x, y = drawn(ax, "fit")[-1]
    lower, upper = band_at(ax, 0, x)
    assert 0 < lower < y < upper == ax.get_ylim()[1]


def test_a_dummy_makes_groups_and_a_second_factor_makes_panels():
    fit = lm("mpg ~ am * wt + factor(cyl)", mtcars)
    figure = plot_fit(fit, fig=Figure())
    assert [panel.get_title() for panel in figure.axes] == ["cyl = 4", "cyl = 6", "cyl = 8"]
    assert [len(drawn(panel, "points")) for panel in figure.axes] == [11, 7, 14]
    x, y = lines(figure.axes[2], "fit")[1].T
    assert y == pytest.approx(fit.predict(pd.DataFrame({"wt": x, "am": 1, "cyl": 8})).to_numpy())


def test_a_group_also_sets_other_terms_that_read_its_column():
    fit = lm("mpg ~ factor(cyl) + wt + cyl:wt", mtcars)
    x, y = lines(plot_fit(fit, "wt", "cyl", ax=new_axes()), "fit")[2].T
    assert y == pytest.approx(fit.predict(pd.DataFrame({"wt": x, "cyl": 8})).to_numpy())


def test_rows_that_the_fit_did_not_use_are_not_drawn():
    fit = lm("sleep_rem ~ vore + log(bodywt)", msleep, weights="as.numeric(sleep_total > 4)")
    assert len(drawn(plot_fit(fit, ax=new_axes()), "points")) == fit.nobs


def test_a_weighted_fit_has_no_prediction_band():
    with pytest.raises(AncovaError, match="no weights"):
        plot_fit(lm("mpg ~ wt", mtcars, weights="hp"), interval="prediction")


def test_an_offset_argument_follows_the_axis():
    fits = lm("mpg ~ wt", mtcars, offset="log(wt)"), lm("mpg ~ wt + offset(log(wt))", mtcars)
    np.testing.assert_allclose(*(lines(plot_fit(fit, ax=new_axes()), "fit") for fit in fits))


def test_what_cannot_be_estimated_is_left_out_with_a_warning():
    with pytest.warns(AncovaWarning, match="cannot be estimated"):
        ax = plot_fit(lm("mpg ~ wt + factor(cyl) * factor(gear)", mtcars), ax=new_axes())
    assert [bool(np.isnan(line[:, 1]).all()) for line in lines(ax, "fit")] == [False, False, True]


def test_factors_alone_give_boxes_with_means():
    ax = plot_fit(lm("len ~ factor(dose) * supp", teeth), ax=new_axes())
    cells = teeth.groupby(["dose", "supp"], observed=True)["len"]
    assert drawn(ax, "fit")[:, 1] == pytest.approx(cells.mean().to_numpy())
    boxes = np.array([path.vertices[[0, 2], 1] for path in ax.collections[0].get_paths()])
    assert boxes.ravel() == pytest.approx(cells.quantile([0.25, 0.75]).to_numpy())
    assert ax.collections[4].get_offsets()[:, 1].tolist() == [22.5, 30.9]


def test_few_outcomes_give_points_sized_by_count():
    births = load_dataset("birthwt")
    sizes = plot_fit(glm("low ~ factor(smoke)", "binomial", births), ax=new_axes()).collections[0].get_sizes()
    assert sizes / sizes.sum() == pytest.approx(births.groupby(["smoke", "low"]).size().to_numpy() / len(births))


def test_nineteen_long_names_do_not_collide():
    figure = plot_fit(lm("sleep_total ~ order", msleep), fig=Figure())
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(boxes) == 19
    assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)


@pytest.mark.parametrize("ending", ["", " and its relatives" * 4])
def test_nineteen_long_names_fit_in_the_legend(ending):
    figure = plot_fit(
        lm("sleep_total ~ order + log(bodywt)", msleep.assign(order=msleep["order"] + ending)), fig=Figure()
    )
    figure.draw_without_rendering()
    legend = figure.axes[0].get_legend()
    assert len({(line.get_color(), line.get_marker()) for line in legend.legend_handles}) == 19
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())
    assert min(figure.axes[0].bbox.size) > 300


def test_labels_stay_text():
    names = [r"$\bad{$", "_low", "$5 to $10"]
    data = pd.DataFrame(
        {"$g^$": names * 6, "$h^$": np.repeat(names, 6), "$x^$": np.arange(18.0), "$y^$": np.sin(range(18))}
    )
    fit = lm("`$y^$` ~ `$g^$` + `$h^$` + `$x^$`", data.set_axis([f"$^{j}^$" for j in range(18)]))
    figures = [plot_fit(fit, fig=Figure()), plot_fit(fit, "$g^$", fig=Figure()), plot(fit, fig=Figure())]
    for figure in figures:
        figure.savefig(io.BytesIO(), dpi=20)
    assert set(texts(figures[0].legends[0])) == set(names)


def test_many_points_are_thinned_but_no_outlier_is_lost():
    random = np.random.default_rng(1)
    groups, x = random.integers(2, size=100_000), random.normal(size=100_000)
    y = x + 12 * groups + random.normal(size=len(x))
    # One lies far from all, and the other deep inside the other group's cloud.
    groups[:2], x[:2], y[:2] = 0, 0, [30, 12]
    fit = lm("y ~ factor(g) + x", {"g": groups, "x": x, "y": y})
    points = drawn(plot_fit(fit, ax=new_axes()), "points")
    assert len(points) < 10_000
    assert {(0, 30), (0, 12)} <= set(map(tuple, points))
    for panel in plot(fit, [1, 2, 3, 4], id_n=2, fig=Figure()).axes:
        assert texts(panel) == ["0", "1"]
        assert len(drawn(panel, "points")) < 20_000


def test_no_global_style_changes():
    before = dict(matplotlib.rcParams)
    plot_fit(GAMBLING, fig=Figure())
    assert dict(matplotlib.rcParams) == before


def test_matplotlib_is_imported_late_and_pyplot_only_if_needed():
    script = """
import sys, ancova
fit = ancova.lm("mpg ~ wt", ancova.load_dataset("mtcars"))
assert "matplotlib" not in sys.modules
from matplotlib.figure import Figure
ancova.plot_fit(fit, fig=Figure()), fit.plot(fig=Figure())
assert "matplotlib.pyplot" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False).stderr == ""


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(AncovaError, match=r"\[plot\]"):
        plot_fit(GAMBLING)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "incme"}, "Did you mean 'income'"),
        ({"x": "sex", "by": "sex"}, "different variables"),
        ({"by": "income", "panel": "sex"}, "no variable left"),
        ({"interval": "wide"}, "Unknown interval"),
        ({"kind": "box"}, "x is a factor"),
        ({"at": {"age": 1}}, "Unknown variable in at"),
        ({"panel": "sex", "ax": new_axes()}, "2 panels"),
        ({"ax": [1]}, "one matplotlib Axes"),
        ({"fig": new_axes().figure}, "empty"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(AncovaError, match=message):
        plot_fit(GAMBLING, **arguments)


def test_a_transformed_response_goes_back_on_request():
    fit = lm("log(time) ~ log(conc)", clot)
    ax = plot_fit(fit, "conc", type="response", ax=new_axes())
    x, y = drawn(ax, "fit").T
    assert ax.get_ylabel() == "time"
    assert drawn(ax, "points")[:, 1] == pytest.approx(clot["time"].to_numpy())
    assert y == pytest.approx(np.exp(fit.predict({"conc": x}).to_numpy()))


@pytest.mark.parametrize("step", ["10D", "7h"])
def test_dates_are_drawn_as_dates(step):
    days = pd.date_range("2020-03-01", periods=9, freq=step)
    ax = plot_fit(lm("y ~ day", pd.DataFrame({"day": days, "y": np.arange(9.0)})), ax=new_axes())
    assert drawn(ax, "points")[:, 0] == pytest.approx(date2num(days), abs=1e-6)
    assert drawn(ax, "fit")[-1] == pytest.approx([date2num(days[-1]), 8], abs=1e-6)
    assert isinstance(ax.xaxis.get_major_formatter(), ConciseDateFormatter)


def test_an_installed_font_stands_in_for_wide_labels(monkeypatch):
    monkeypatch.setattr("ancova.plots.canvas.WIDE_FONTS", ("No Such Font", "DejaVu Serif"))
    data = load_dataset("teengamb").rename(columns={"income": "収入"})
    (panel,) = plot_fit(lm("gamble ~ 収入", data), fig=Figure()).axes
    assert panel.xaxis.label.get_fontfamily() == [*panel.yaxis.label.get_fontfamily(), "DejaVu Serif"]
