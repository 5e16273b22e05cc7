"""The plots of mixed models show the fit's own numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova as A
from ancova import glmer, lmer, load_dataset, plot, plot_fit, ranef


@pytest.fixture(scope="module")
def growth():
    return lmer("Reaction ~ Days + (Days | Subject)", load_dataset("sleepstudy"))


@pytest.fixture(scope="module")
def herds():
    return glmer("cbind(incidence, size - incidence) ~ period + (1 | herd)", load_dataset("cbpp"), "binomial")


def drawn(panel, gid):
    return [artist for artist in panel.get_children() if artist.get_gid() == gid]


def unit_lines(figure):
    return [path for panel in figure.axes for lines in drawn(panel, "units") for path in lines.get_segments()]


@pytest.mark.parametrize("model", ["growth", "herds"])
def test_residuals_are_drawn_against_predictions_with_the_random_effects(model, request):
    fit = request.getfixturevalue(model)
    panels = plot(fit, which=range(1, 7)).axes
    assert_allclose(drawn(panels[0], "points")[0].get_xydata().T, [fit.predict(), fit.residuals("pearson")])


def test_random_effects_are_sorted_by_the_first_term_and_have_their_intervals(growth):
    table = A.tidy(growth, conf_int=True, conf_level=0.9, effects="ran_vals").set_index(["term", "level"])
    order = list(table.loc["(Intercept)", "estimate"].sort_values(ascending=False).index)
    panels = plot(ranef(growth), level=0.9).axes
    assert [panel.get_title() for panel in panels] == ["(Intercept)", "Days"]
    for panel in panels:
        assert [label.get_text() for label in panel.get_yticklabels()] == order
        ends = np.array(drawn(panel, "intervals")[0].get_segments())[..., 0]
        assert_allclose(ends, table.loc[panel.get_title()].loc[order, ["conf.low", "conf.high"]])


def test_each_unit_has_the_line_of_its_own_coefficients(growth):
    lines = [np.polynomial.polynomial.polyfit(*path.T, 1) for path in unit_lines(plot_fit(growth))]
    assert_allclose(lines, growth.coef()["Subject"])
    assert not unit_lines(plot_fit(growth, unit=False))


def test_across_a_factor_the_lines_join_the_fitted_means(herds):
    assert_allclose(unit_lines(plot_fit(herds))[0][:, 1], herds.fitted()[:4])


def test_a_unit_has_the_effects_of_the_factor_that_holds_it():
    fit = lmer("Y ~ N + (1 | B/V)", load_dataset("oats"))
    assert_allclose(np.sort(np.concatenate(unit_lines(plot_fit(fit)))[:, 1]), np.sort(fit.fitted()))
    assert len(unit_lines(plot_fit(fit, unit="B"))) == 6


def test_of_many_units_some_are_drawn_and_the_note_says_so():
    random = np.random.default_rng(2)
    d = pd.DataFrame({"id": np.repeat(range(3000), 3), "x": random.normal(size=9000)})
    fit = lmer("y ~ x + (1 | id)", d.assign(y=random.normal(size=3000)[d.id] + random.normal(size=9000)))
    figure = plot_fit(fit)
    assert len(unit_lines(figure)) == 200
    assert "200 of the 3,000" in " ".join(figure.get_supxlabel().split())
    values = drawn(plot(ranef(fit)).axes[0], "estimate")[0].get_xdata()
    assert len(values) < 3000
    assert values.max() == ranef(fit)["id"].max().item()


def test_unit_must_be_a_grouping_factor(growth):
    with pytest.raises(A.AncovaError, match="Subject"):
        plot_fit(growth, unit="Subjekt")
    with pytest.raises(A.AncovaError, match="random effects"):
        plot_fit(A.lm("Reaction ~ Days", load_dataset("sleepstudy")), unit="Subject")
