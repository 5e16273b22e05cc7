"""Plots of data, lines, quantiles and terms. The numbers that R returns are held to it in extractors.txt."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from ancova import (
    AncovaError,
    abline,
    aov,
    boxcox,
    cld,
    coxph,
    crPlots,
    emmeans,
    glht,
    glm,
    halfnorm,
    influencePlot,
    interaction_plot,
    lm,
    load_dataset,
    mcp,
    plot,
    qqline,
    qqnorm,
    qqPlot,
    rstudent,
    termplot,
)
from ancova.plots.arrows import _ends, comparison_arrows
from tests.support.figures import drawn, lines, new_axes, texts

cars, warp, teeth = map(load_dataset, ("mtcars", "warpbreaks", "ToothGrowth"))
CARS = lm("mpg ~ log(wt) + factor(cyl)", cars)
WARP = lm("breaks ~ wool * tension", warp)


def ends_of_last_line(ax):
    line = ax.lines[-1]
    return (line.get_transform() - ax.transData).transform(line.get_xydata()).T


def last_line(ax):
    """The intercept and slope of the line that was added last."""
    return np.polyfit(*ends_of_last_line(ax), 1)[::-1]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("mpg ~ wt", [37.285126, -5.344472]), ("mpg ~ 1", [20.090625, 0]), ("mpg ~ 0 + wt", [0, 5.291624])],
)
def test_a_fits_line_goes_on_the_current_plot_and_keeps_its_limits(formula, expected):
    (ax,) = plot("mpg ~ wt", cars).axes
    limits = ax.axis()
    assert abline(lm(formula, cars)) is ax
    assert last_line(ax) == pytest.approx(expected, abs=1e-5)
    assert ax.axis() == limits


def test_lines_on_logarithmic_axes_are_in_log10():
    ax = abline(1, 2, ax=plot(cars.wt, cars.mpg, log="xy", ax=new_axes()))
    x, y = ends_of_last_line(ax)
    assert y == pytest.approx(10 * x**2)


def test_a_factor_gets_boxes_at_the_places_that_r_uses():
    ax = plot("len ~ supp", teeth, ax=new_axes())
    assert ax.get_xticks().tolist() == [1, 2]
    assert [segment[0, 1] for segment in ax.collections[3].get_segments()] == pytest.approx([22.7, 16.5])


@pytest.mark.parametrize("datax", [False, True])
def test_the_quantile_line_joins_the_quartiles(datax):
    ax = new_axes()
    points = qqnorm(cars.mpg, datax=datax, ylab="mpg", ax=ax)
    assert drawn(ax, "points") == pytest.approx(points.to_frame().to_numpy())
    assert (ax.get_xlabel() if datax else ax.get_ylabel()) == "mpg"
    quartiles = (stats.norm.ppf([0.25, 0.75]), [15.425, 22.8])[:: -1 if datax else 1]
    assert last_line(qqline(cars.mpg, datax, ax=ax)) == pytest.approx(np.polyfit(*quartiles, 1)[::-1])


def test_half_normal_quantiles():
    ax = halfnorm([-3, 1, 2, 5], ax=new_axes())
    assert (
        pytest.approx(np.array([[0.7647097, 0.1397103, 0.4307273, 1.2206403], [3, 1, 2, 5]])) == drawn(ax, "points").T
    )
    assert texts(ax) == ["4", "1"]


def envelope(ax):
    """Its lower and upper limit at each quantile."""
    corners = pd.DataFrame(ax.collections[0].get_paths()[0].vertices)
    return corners.groupby(0)[1].agg(["min", "max"]).to_numpy().T


def test_a_samples_envelope_has_the_errors_of_order_statistics():
    ax = new_axes()
    qqPlot(cars.mpg, "chisq", df=3, envelope=0.9, ax=ax)
    law, p = stats.chi2(3), (np.arange(32) + 0.5) / 32
    slope = (22.8 - 15.425) / (law.ppf(0.75) - law.ppf(0.25))
    errors = slope * np.sqrt(p * (1 - p) / 32) / law.pdf(law.ppf(p))
    assert np.ptp(envelope(ax), axis=0) == pytest.approx(2 * stats.norm.ppf(0.95) * errors)


def test_a_fits_envelope_is_that_of_refitted_responses():
    fit, ax = lm("mpg ~ wt + hp", cars, weights="carb - 1"), new_axes()
    qqPlot(fit, reps=2000, envelope=0.5, ax=ax)
    draws = fit.simulate(150, seed=1).fillna(0)
    refitted = [np.sort(rstudent(lm("y ~ wt + hp", cars.assign(y=draws[j]), weights="carb - 1"))) for j in draws]
    assert envelope(ax) == pytest.approx(np.quantile(refitted, [0.25, 0.75], axis=0), abs=0.2)
    assert np.sort(drawn(ax, "points")[:, 1]) == pytest.approx(np.sort(rstudent(fit)))


def test_a_quantile_panel_for_each_group():
    figure = qqPlot("len ~ supp", teeth, fig=Figure())
    assert [ax.get_title() for ax in figure.axes] == ["supp = OJ", "supp = VC"]
    assert drawn(figure.axes[1], "points")[:, 1].tolist() == teeth.len[teeth.supp == "VC"].tolist()


def test_interaction_of_raw_cells():
    dose = pd.Categorical(teeth.dose, ordered=True)
    ax = interaction_plot(dose, teeth.supp, teeth.len, np.median, ax=new_axes())
    medians = teeth.groupby(["supp", "dose"], observed=True).len.median().reset_index("dose")
    assert drawn(ax, "estimate") == pytest.approx(medians.to_numpy())


def test_terms_as_r_gives_them():
    tables = termplot(CARS, se=True, plot=False)
    assert tables["wt"].iloc[0].tolist() == pytest.approx([1.513, 8.056894, 1.599037])
    assert tables["cyl"][["y", "se"]].iloc[1].tolist() == pytest.approx([-0.2405158, 0.7938811])
    assert drawn(termplot(CARS, terms=1, ax=new_axes()), "fit") == pytest.approx(tables["wt"][["x", "y"]].to_numpy())


def test_terms_of_a_cox_model():
    fit = coxph("Surv(time, status) ~ age + strata(sex)", load_dataset("lung"))
    (table,) = termplot(fit, plot=False).values()
    assert np.polyfit(table.x, table.y, 1)[0] == pytest.approx(fit.coef()["age"])


@pytest.mark.parametrize("fit", [CARS, glm("am ~ log(wt) + qsec", "quasipoisson", cars)])
def test_components_plus_residuals(fit):
    ax = crPlots(fit, "~ log(wt)", ax=new_axes())
    expected = np.column_stack([np.log(cars.wt), fit.residuals("partial")["log(wt)"]])
    assert drawn(ax, "points") == pytest.approx(expected)
    assert np.polyfit(*drawn(ax, "fit").T, 1)[0] == pytest.approx(fit.coef()["log(wt)"])


def test_circles_have_the_areas_of_cooks_distances():
    ax = new_axes()
    named = influencePlot(CARS, id=32, ax=ax).sort_values("CookD", ascending=False)
    areas = ax.collections[0].get_sizes()
    assert areas / areas[0] == pytest.approx(named.CookD / named.CookD.iloc[0])


@pytest.mark.parametrize("formula", ["{} ~ wt", "{} ~ 0 + wt"])
def test_box_cox_is_the_likelihood_of_the_weighted_fits(formula):
    powers, used = np.array([-1, 0.5, 2]), cars[cars.carb > 1]
    fits = [lm(formula.format(f"I((mpg^{power} - 1) / {power})"), used, weights="carb - 1") for power in powers]
    expected = [float(fit.log_likelihood) for fit in fits] + powers * np.log(used.mpg).sum()
    profile = boxcox(formula.format("mpg"), powers, False, data=cars, weights="carb - 1")
    assert np.diff(profile.y) == pytest.approx(np.diff(expected))


def test_box_cox_marks_its_interval():
    ax = new_axes()
    best = boxcox(WARP, ax=ax).y.max()
    low, _, high = (line[0, 0] for line in lines(ax, "bound"))
    assert boxcox(WARP, [low, high], plotit=False).y == pytest.approx([best - 1.9207] * 2, abs=0.01)


def test_letters_of_a_glht_stand_above_the_means():
    fit = aov("mpg ~ factor(gear)", cars)
    letters = cld(glht(fit, mcp(**{"factor(gear)": "Tukey"})))
    ax = plot(letters, ax=new_axes())
    assert texts(ax) == list(letters.letters)
    assert drawn(ax, "estimate")[:, 1] == pytest.approx(cars.groupby("gear").mpg.mean())


def test_arrows_of_a_balanced_design_are_half_the_least_significant_difference():
    means = emmeans(WARP, "~ tension | wool")
    half = stats.studentized_range.ppf(0.95, 3, 48) * means.SE.iloc[0] / 2
    lengths = comparison_arrows(means, 0.05, "tukey") - means.emmean.to_numpy()[:, None]
    assert lengths[:2] == pytest.approx(np.array([[-half, np.nan], [np.nan, half]]), nan_ok=True)
    assert len(plot(means, comparisons=True, ax=new_axes()).texts) == 8


@pytest.mark.parametrize(("response", "alpha"), list(itertools.product(["mpg", "1 / mpg"], [0.01, 0.05, 0.3, 0.8])))
def test_arrows_overlap_unless_the_means_differ(response, alpha):
    means = emmeans(lm(f"{response} ~ factor(carb)", cars), "carb", type="response")
    values, ends = means.predict().to_numpy(), comparison_arrows(means, alpha, "tukey")
    pairs = [sorted(pair, key=values.__getitem__) for pair in itertools.combinations(range(6), 2)]
    assert [ends[low, 1] < ends[high, 0] for low, high in pairs] == (means.pairs().p_value < alpha).tolist()


def test_arrows_that_would_mislead_are_refused():
    # 0 reaches 3 and 1 reaches 2, yet 0 must not reach 2, nor 1 reach 3.
    with pytest.raises(AncovaError, match="No arrows can show"):
        _ends(np.arange(4.0), np.array([5, 0.1, 5, 5, 0.1, 5]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: abline(h=0), "no plot to add to"),
        (lambda: abline(CARS), "not one line"),
        (lambda: abline(1), "two numbers"),
        (lambda: abline(), "Give one of"),
        (lambda: abline(h=0, main="a"), "no argument 'main'"),
        (lambda: plot([1, 2], [1]), "same length"),
        (lambda: plot(cars), "two columns"),
        (lambda: plot("wool ~ breaks", warp), "is a factor"),
        (lambda: plot([0, 1], log="y"), "zero or less"),
        (lambda: qqnorm([np.nan]), "no values"),
        (lambda: qqline([1, 2], probs=[0.5, 0.5]), "two different"),
        (lambda: qqPlot([1, 2], "t"), "needs df="),
        (lambda: qqPlot([1, 2], sd=-1), "no norm distribution"),
        (lambda: qqPlot(glm("am ~ wt", "binomial", cars)), "least squares"),
        (lambda: halfnorm([1, 2], labs=["a"]), "a name for each"),
        (lambda: interaction_plot(warp.wool, warp.tension, warp.breaks, "mean"), "fun must be"),
        (lambda: termplot(WARP), "interaction"),
        (lambda: crPlots(CARS, "wt"), "log\\(wt\\)"),
        (lambda: boxcox("am ~ wt", data=cars), "positive"),
        (lambda: boxcox("mpg ~ offset(wt)", data=cars), "offset"),
        (lambda: boxcox(CARS, [1000]), "overflow"),
        (lambda: plot(emmeans(CARS, "1"), comparisons=True), "from 2 to 60"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(AncovaError, match=message):
        call()
