"""Each plot shows the numbers of its result, which the transcripts hold to R's."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from ancova import (
    AncovaError,
    AncovaWarning,
    TukeyHSD,
    aov,
    cld,
    emmeans,
    emmip,
    emtrends,
    glht,
    johnson_neyman,
    joint_tests,
    lm,
    load_dataset,
    mcp,
    pairs,
    plot,
)
from tests.support.figures import drawn, lines, new_axes, texts

teengamb, pigs, iris = map(load_dataset, ("teengamb", "pigs", "iris"))
WARP = aov("breaks ~ wool * tension", load_dataset("warpbreaks"))
GAMBLING = lm("gamble ~ sex * income", teengamb)
PIGS = lm("log(conc) ~ source + factor(percent)", pigs)


def intervals(ax):
    """Estimate, lower and upper limit of each row, from the top."""
    bars = {a[1]: [a[0], b[0]] for collection in ax.collections for a, b in collection.get_segments()}
    return np.array([[value, *bars[row]] for value, row in sorted(drawn(ax, "estimate").tolist(), key=lambda p: p[1])])


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_means_under_the_headings_of_their_groups():
    means = emmeans(WARP, "~ tension | wool", level=0.9)
    ax = plot(means, ax=new_axes())
    assert row_names(ax) == ["wool = A", "L", "M", "H", "wool = B", "L", "M", "H"]
    assert intervals(ax) == pytest.approx(means.to_frame()[["emmean", "lower.CL", "upper.CL"]].to_numpy())


def test_ratios_keep_their_adjustment_and_are_held_against_one():
    both = emmeans(PIGS, "pairwise ~ source")
    ax = plot(both, 2, type="response", ax=Figure(layout="constrained").subplots())
    expected = both.contrasts.confint(type="response").to_frame()
    assert intervals(ax) == pytest.approx(expected[["ratio", "lower.CL", "upper.CL"]].to_numpy())
    clear, unclear = lines(ax, "estimate")
    assert (clear[:, 1].tolist(), unclear[:, 1].tolist()) == ([0, 1], [2])
    assert "tukey" in texts(ax)[0]
    assert "cover 1" in " ".join(texts(ax)[0].split())


def test_prediction_intervals_upright():
    means = emmeans(PIGS, "source")
    ax = plot(means, PIs=True, horizontal=False, ax=new_axes())
    limits = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert limits == pytest.approx(means.predict(interval="prediction").to_frame()[["lower.PL", "upper.PL"]].to_numpy())


def test_letters_follow_the_sorted_means():
    table = cld(emmeans(PIGS, "source"), Letters="abc", reversed=True)
    ax = plot(table, ax=new_axes())
    assert (row_names(ax), texts(ax)) == (["skim", "soy", "fish"], ["a", "a", "b"])
    assert np.array([text.xy for text in ax.texts]) == pytest.approx(drawn(ax, "estimate"))
    assert intervals(ax)[:, 0] == pytest.approx(table["emmean"].to_numpy())


def test_slopes():
    assert plot(emtrends(GAMBLING, "sex", var="income"), ax=new_axes()).get_xlabel() == "Slope of income"


def test_an_empty_cell_is_marked():
    ax = plot(emmeans(lm("mpg ~ factor(cyl) * factor(gear)", load_dataset("mtcars")), "~ cyl * gear"), ax=new_axes())
    assert [row_names(ax)[int(text.get_position()[1])] for text in ax.texts if text.get_text() == "not estimable"] == [
        "8, 4"
    ]


def test_tukey():
    result = TukeyHSD(WARP)
    assert intervals(plot(result, ax=new_axes())) == pytest.approx(result.to_frame().to_numpy()[:, :3])
    assert row_names(plot(result, "tension", ax=new_axes())) == ["M-L", "H-L", "H-M"]


def test_one_sided_intervals_run_to_the_edge():
    tests = glht(lm("weight ~ group", load_dataset("PlantGrowth")), mcp(group="Dunnett"), alternative="greater")
    ax = plot(tests, ax=new_axes())
    assert intervals(ax)[:, :2] == pytest.approx(tests.confint().to_frame().to_numpy()[:, :2])
    assert intervals(ax)[:, 2] == pytest.approx(ax.get_xlim()[1])


def test_emmip_draws_a_trace_for_each_level():
    ax = emmip(WARP, "wool ~ tension", ax=new_axes())
    means = load_dataset("warpbreaks").groupby(["wool", "tension"], observed=True)["breaks"].mean()
    assert drawn(ax, "estimate")[:, 1] == pytest.approx(means.to_numpy())
    assert texts(ax.get_legend()) == ["A", "B"]
    assert emmip(WARP, "wool ~ tension", plotit=False).set_index(["wool", "tension"])[
        "emmean"
    ].to_dict() == pytest.approx(means.to_dict())


def test_emmip_along_a_covariate_in_panels():
    figure = emmip(GAMBLING, "~ income | sex", CIs=True, at={"income": range(12, 0, -1)}, fig=Figure())
    assert [panel.get_title() for panel in figure.axes] == ["sex = Female", "sex = Male"]
    x, y = drawn(figure.axes[1], "estimate").T
    assert x.tolist() == list(range(1, 13))
    assert y == pytest.approx(GAMBLING.predict({"income": x, "sex": ["Male"] * 12}).to_numpy())
    with pytest.warns(AncovaWarning, match="held at one value"):
        emmip(GAMBLING, "sex ~ income", fig=Figure())


def test_the_johnson_neyman_band_changes_colour_at_the_bound():
    ax = plot(johnson_neyman(GAMBLING, "sex", "income"), ax=new_axes())
    assert drawn(ax, "bound")[:, 0] == pytest.approx(3.082660084)
    assert np.array([line[[0, -1], 0] for line in lines(ax, "fit")]).ravel() == pytest.approx(
        [0.6, 3.08266, 3.08266, 15]
    )
    result = johnson_neyman(lm("Sepal.Length ~ Species * Sepal.Width", iris), "Species", "Sepal.Width")
    assert [panel.get_title() for panel in plot(result, fig=Figure()).axes] == list(result.bounds)
    assert plot(result, "virginica - setosa", ax=new_axes()).get_ylabel() == "virginica - setosa"


def test_labels_stay_text():
    data = pd.DataFrame({"g$^$": ["$^$", "_a"] * 6, "h$^$": np.repeat(["$^$", "_b"], 6), "x$^$": np.arange(12.0)})
    fit = aov("y ~ `g$^$` * `x$^$` + `h$^$`", data.assign(y=np.sin(np.arange(12))))
    means = emmeans(fit, ["g$^$", "x$^$"], by="h$^$")
    figures = [plot(result, fig=Figure()) for result in (means, pairs(means), johnson_neyman(fit, "g$^$", "x$^$"))]
    for figure in [*figures, emmip(means, "`g$^$` ~ `h$^$` | `x$^$`", fig=Figure())]:
        figure.savefig(io.BytesIO(), dpi=20)
    assert row_names(figures[0].axes[0])[:3] == ["h$^$ = _b", "_a", "$^$"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot(joint_tests(WARP)), "no intervals"),
        (lambda: plot(emmeans(PIGS, "pairwise ~ source"), 3), "from 1 to 2"),
        (lambda: plot(emmeans(PIGS, "source"), colour="red"), "colour"),
        (lambda: plot(TukeyHSD(WARP), "tensoin"), "Did you mean 'tension'"),
        (lambda: plot(johnson_neyman(GAMBLING, "sex", "income"), "a - b"), "Male - Female"),
        (lambda: emmip(WARP, "wool ~ wool"), "each variable once"),
        (lambda: emmip(WARP, "wool ~ tensoin"), "Did you mean 'tension'"),
        (lambda: emmip(WARP, "wool"), "~"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(AncovaError, match=message):
        call()
