"""R's styling arguments, which every plot takes."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import ancova
from ancova import AncovaError, factor, lm, load_dataset, plot, plot_fit
from ancova.plots.notation import colour
from tests.support.figures import new_axes

cars, warp = load_dataset("mtcars"), load_dataset("warpbreaks")
SCOPE = {name: getattr(ancova, name) for name in ancova.__all__} | {
    "cars": cars,
    "warp": warp,
    "line": lm("mpg ~ wt", cars),
    "cells": ancova.aov("breaks ~ wool + tension", warp),
}
PLOTS = [
    "plot(cars.wt, cars.mpg, **style)",
    "plot('mpg ~ wt', cars, **style)",
    "plot(line, 1, **style)",
    "plot_fit(line, **style)",
    "avPlots(line, **style)",
    "crPlots(line, **style)",
    "termplot(line, **style)",
    "influencePlot(line, **style)",
    "boxcox(line, **style)",
    "qqnorm(cars.mpg, **style)",
    "qqPlot(line, **style)",
    "halfnorm(cars.mpg, **style)",
    "interaction_plot(warp.tension, warp.wool, warp.breaks, **style)",
    "emmip(cells, 'wool ~ tension', **style)",
    "plot(emmeans(cells, 'pairwise ~ tension'), **style)",
    "plot(cld(emmeans(cells, 'tension')), **style)",
    "plot(TukeyHSD(cells), **style)",
    "plot(glht(cells, mcp(tension='Tukey')), **style)",
    "plot(cld(glht(cells, mcp(tension='Tukey'))), **style)",
    "plot(johnson_neyman(lm('mpg ~ factor(am) * wt', cars), 'am', 'wt'), **style)",
]


@pytest.mark.parametrize("call", PLOTS)
def test_every_plot_takes_them(call):
    ax = new_axes()
    style = {"main": "$a_1$", "xlab": "across", "ylab": "up", "xlim": [-9, 99], "ylim": [50, -5], "col": "red3"}
    eval(call, SCOPE | {"style": style | {"pch": 2, "lty": 3, "lwd": 2, "cex": 2, "ax": ax}})  # noqa: S307
    assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel()) == ("$a_1$", "across", "up")
    assert not ax.title.get_parse_math()
    assert (ax.get_xlim(), ax.get_ylim()) == ((-9, 99), (50, -5))
    red = [line for line in ax.lines if to_hex(line.get_color()) == "#cd0000"]
    assert red
    assert all(line.get_marker() == "^" or line.get_linestyle() == "--" for line in red)


def test_colours_are_those_of_col2rgb():
    in_r = {
        2: "#df536b", 10: "#df536b", "4": "#2297e6", "green": "#00ff00", "Light Blue": "#add8e6", "grey": "#bebebe",
        "gray60": "#999999", "steelblue1": "#63b8ff", "green4": "#008b00", "tan1": "#ffa54f", "#123456": "#123456",
    }  # fmt: skip
    for col, expected in in_r.items():
        assert list(bytes.fromhex(to_hex(colour(col))[1:])) == pytest.approx(list(bytes.fromhex(expected[1:])), abs=1)


def test_values_are_recycled_over_groups_and_reach_the_legend():
    ax = plot_fit(lm("mpg ~ wt + factor(cyl)", cars), col=["red", "blue"], lwd=[1, 2, 3], ax=new_axes())
    fits = [line for line in ax.lines if line.get_gid() == "fit"]
    colours = ["#ff0000", "#0000ff", "#ff0000"]
    assert [(to_hex(line.get_color()), line.get_linewidth()) for line in fits] == list(zip(colours, [2, 4, 6]))
    assert [to_hex(line.get_color()) for line in ax.get_legend().get_lines()] == colours


def red_points(ax):
    (line,) = (line for line in ax.lines if line.get_gid() == "points" and to_hex(line.get_color()) == "#df536b")
    return line.get_xydata()


def test_a_factor_colours_its_own_rows_when_others_are_left_out():
    data = pd.DataFrame({"x": [1, np.nan, 3, 4, 5], "y": [2, 1, 4, 3, 9], "g": list("abbab")})
    assert red_points(plot("y ~ x", data, col="g", ax=new_axes())).tolist() == [[3, 4], [5, 9]]
    fit = lm("y ~ x", data)
    assert red_points(plot(fit, 1, col=factor(data.g), ax=new_axes()))[:, 1] == pytest.approx(fit.residuals()[[2, 4]])


def test_several_panels_share_one_title():
    figure = plot(SCOPE["line"], [1, 2], main="Checks", fig=Figure())
    assert (figure.get_suptitle(), figure.axes[0].get_title()) == ("Checks", "Residuals vs Fitted")


def test_every_symbol_and_line_can_be_drawn():
    ax = plot(range(28), pch=[*range(26), "a", "$"], ax=new_axes())
    for lty in [*range(7), "dotdash", "4212"]:
        ancova.abline(h=1, lty=lty, ax=ax)
    ax.figure.draw_without_rendering()
    assert [line.get_markerfacecolor() != "none" for line in ax.lines[:26]] == [15 <= pch <= 20 for pch in range(26)]


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ({"col": "bleu"}, "Did you mean 'blue'"),
        ({"col": 1.5}, "no colour"),
        ({"col": []}, "one value"),
        ({"pch": 26}, "from 0 to 25"),
        ({"lty": "--"}, "dashed"),
        ({"cex": 0}, "above zero"),
        ({"xlim": [1]}, "two different numbers"),
        ({"main": 1}, "must be text"),
        ({"xlabel": "a"}, "Did you mean 'xlab'"),
    ],
)
def test_refusals(style, message):
    with pytest.raises(AncovaError, match=message):
        plot([1, 2], **style)


@pytest.mark.parametrize(("las", "angles"), [(0, [0, 90]), (1, [0, 0]), (2, [90, 0]), (3, [90, 90])])
def test_las_turns_the_tick_labels(las, angles):
    ax = plot(ancova.TukeyHSD(SCOPE["cells"], "tension"), las=las, ax=new_axes())
    assert [axis.get_ticklabels()[-1].get_rotation() for axis in (ax.xaxis, ax.yaxis)] == angles


def test_id_may_be_cars_list():
    line = SCOPE["line"]
    assert ancova.qqPlot(line, id={"n": 4}, ax=new_axes()).equals(ancova.qqPlot(line, id=4, ax=new_axes()))


def test_a_logarithmic_axis_has_round_numbers():
    curve = ancova.survfit("Surv(time) ~ 1", {"time": [1, 3, 9, 27]})
    ax = plot(curve, fun="cloglog", xlim=[1, 30], risk_table=True, ax=new_axes())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "2", "5", "10", "20"]
