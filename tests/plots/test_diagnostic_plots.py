from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from ancova import AncovaError, AncovaWarning, aov, avPlots, glm, lm, load_dataset, plot
from ancova.plots.lowess import lowess
from tests.support.figures import drawn, new_axes, texts

teengamb, mtcars = load_dataset("teengamb"), load_dataset("mtcars")
FITS = {
    "lm": lm("gamble ~ sex * income", teengamb),
    "weighted": lm("gamble ~ sex + income", teengamb, weights="verbal - 1"),
    "glm": glm("verbal ~ sex + status", "quasipoisson", teengamb),
}
FROM_R = pd.read_csv(Path(__file__).with_name("diagnostics.csv"))


@pytest.mark.parametrize("row", list(FROM_R.itertuples()), ids=lambda row: f"{row.fit}-{row.panel}")
def test_the_points_are_those_of_r(row):
    fit, ax = FITS[row.fit], new_axes()
    assert (avPlots(fit, "sex", ax=ax) if row.panel == "added" else plot(fit, int(row.panel), ax=ax)) is ax
    x, y = drawn(ax, "points").T
    assert [len(x), x @ x, y @ y, x @ y] == pytest.approx([row.n, row.xx, row.yy, row.xy], rel=1e-6, abs=1e-7)


def test_lowess_matches_r():
    trend = lowess(mtcars["wt"].to_numpy(), mtcars["mpg"].to_numpy())[1]
    assert trend[[0, 5, 10, -1]] == pytest.approx([31.50709268, 25.69430301, 21.24459473, 11.47828525])


def test_four_panels_with_the_extreme_rows_named():
    panels = FITS["lm"].plot(fig=Figure()).axes
    titles = ["Residuals vs Fitted", "Q-Q Residuals", "Scale-Location", "Residuals vs Leverage"]
    assert [panel.get_title() for panel in panels] == titles
    assert [texts(panel)[:3] for panel in panels] == [["24", "39", "36"]] * 3 + [["24", "39", "42"]]


def test_names_follow_their_rows_past_missing_values():
    cars = mtcars.assign(hp=mtcars["hp"].mask(mtcars["cyl"] == 6), short=mtcars.index.str[:3])
    fit = lm("mpg ~ wt + hp", cars, na_action="na.exclude")
    assert texts(plot(fit, 4, id_n=1, ax=new_axes())) == ["Chrysler Imperial"]
    for labels in ("short", cars["short"], cars["short"].tolist()):
        assert texts(plot(fit, 4, id_n=1, labels_id=labels, ax=new_axes())) == ["Chr"]
    bare = plot(fit, 1, id_n=0, add_smooth=False, ax=new_axes())
    assert not texts(bare)
    assert not len(drawn(bare, "smooth"))


def test_cooks_contours():
    leverage, residual = drawn(plot(FITS["lm"], 5, cook_levels=[0.5], ax=new_axes()), "cook").T
    assert residual**2 * leverage / (1 - leverage) / 4 == pytest.approx(0.5)


def test_a_balanced_design_shows_levels_in_place_of_leverage():
    ax = plot(aov("breaks ~ tension * wool", load_dataset("warpbreaks")), 5, ax=new_axes())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["L", "M", "H"]
    assert len(np.unique(drawn(ax, "points")[:, 0])) == 6


def test_rows_of_leverage_one_are_named_in_a_warning():
    with pytest.warns(AncovaWarning, match="leverage one: 'Ferrari Dino', 'Maserati Bora'"):
        figure = plot(lm("mpg ~ wt + factor(carb)", mtcars), range(1, 7), fig=Figure())
    assert len(drawn(figure.axes[1], "points")) == 30


@pytest.mark.parametrize("y", [[1.0, 2, 3, 4], [0.0, 0, 0, 0], [1.0, 1, 1, 5]])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ 1"])
def test_degenerate_fits_still_draw(formula, y):
    figure = plot(lm(formula, {"x": [1, 2, 3, 4], "y": y}), range(1, 7), fig=Figure())
    figure.draw_without_rendering()
    assert len(drawn(figure.axes[0], "points")) == 4


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        (None, ["wt", "factor(cyl)6", "factor(cyl)8"]),
        ("~ . - wt", ["factor(cyl)6", "factor(cyl)8"]),
        (["wt", "factor(cyl)8"], ["wt", "factor(cyl)8"]),
    ],
)
def test_added_variable_slopes_are_the_coefficients(terms, names):
    fit = lm("mpg ~ wt + factor(cyl) + I(2 * wt)", mtcars)
    panels = avPlots(fit, terms, fig=Figure()).axes
    assert [panel.get_xlabel() for panel in panels] == [f"{name} | others" for name in names]
    assert [np.polyfit(*drawn(panel, "points").T, 1)[0] for panel in panels] == pytest.approx(list(fit.coef()[names]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: plot(fit, 7), "from 1 to 6"),
        (lambda fit: plot(fit, "qq"), "from 1 to 6"),
        (lambda fit: plot(fit, id_n=-1), "id_n"),
        (lambda fit: plot(fit, cook_levels="a"), "cook_levels"),
        (lambda fit: plot(fit, colour="red"), "It takes"),
        (lambda fit: plot(fit, ax=new_axes()), "4 panels"),
        (lambda fit: plot(fit.summary()), "does not apply to a"),
        (lambda fit: plot(lm("gamble ~ income", teengamb.iloc[[0, 1]])), "no residual degrees"),
        (lambda fit: avPlots(fit, "incme"), "Did you mean 'income'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(AncovaError, match=message):
        call(FITS["lm"])
