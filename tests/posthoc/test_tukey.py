import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ancova import AncovaError, TukeyHSD, aov, emmeans, glm, model_tables, pairs
from tests.support.transcripts import load

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def test_a_covariate_gives_adjusted_differences_and_a_note():
    """R has -2.02."""
    result = TukeyHSD(aov("strength ~ diameter + machine", load("fiber")))
    assert result.machine.loc["C-B", "diff"] == pytest.approx(-2.620859)
    assert str(result).endswith("\nNote: machine: differences of adjusted means, as emmeans gives them.")


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("terms", ["a + b", "a * b", "b + a * log(x + 100)", "a * two", "0 + b + a", "a / b"])
def test_differences_are_those_of_emmeans(mixed, terms, weights):
    fit = aov(f"y ~ {terms}", mixed.assign(two=(mixed.x > mixed.x.quantile(0.3)) * 1), weights=weights)
    expected = pairs(emmeans(fit, "a")).summary(infer=True).to_frame()
    result = TukeyHSD(fit, "a")
    assert_allclose(result["a"][["diff", "lwr"]], -expected[["estimate", "upper.CL"]])
    assert_allclose(result["a"]["p adj"], expected["p.value"], atol=1e-12)
    assert result.adjusted == ["a"]


@pytest.mark.parametrize("terms", ["a", "interaction(a, b)", "cut(x, 3)"])
def test_one_unbalanced_factor_needs_no_adjustment(mixed, terms):
    fit = aov(f"y ~ {terms}", mixed)
    result, means = TukeyHSD(fit), model_tables(fit, "means").tables[terms].to_numpy()
    assert not result.adjusted
    assert_allclose(result[terms]["diff"][: len(means) - 1], means[1:] - means[0])


@pytest.mark.parametrize("terms", ["Type + Plant", "Type / Plant"])
def test_a_factor_that_holds_a_nested_one_is_compared_by_its_plain_means(terms):
    data = load("CO2")
    result = TukeyHSD(aov(f"uptake ~ {terms}", data), "Type")
    assert result.Type["diff"].item() == pytest.approx(data.groupby("Type", observed=True).uptake.mean().diff().iloc[1])
    assert not result.adjusted


def test_relabelled_levels_are_not_mistaken_for_the_values_of_the_data():
    data = load("mtcars")
    plain, relabelled = (aov(f"mpg ~ factor(cyl{labels}) * wt", data) for labels in ("", ", labels = c(8, 6, 4)"))
    assert_allclose(TukeyHSD(plain).to_frame(), TukeyHSD(relabelled).to_frame())


def test_an_empty_cell_leaves_gaps_and_no_plausible_number():
    result = TukeyHSD(aov("mpg ~ factor(cyl) * factor(gear)", load("mtcars")))
    assert result["factor(cyl)"]["diff"].isna().to_dict() == {"6-4": False, "8-4": True, "8-6": True}
    cells = result["factor(cyl):factor(gear)"]
    assert cells["diff"].isna().tolist() == ["8:4" in label for label in cells.index]
    assert "factor(cyl):factor(gear)" not in result.adjusted


def test_far_tails_are_accurate():
    """R's tail stops falling near 1e-14. It must lie between the single p-value and Bonferroni's."""
    fit = aov("Petal.Length ~ Species", load("iris"))
    table = TukeyHSD(fit).Species
    single = 2 * stats.t.sf(table["diff"] / (fit.sigma * np.sqrt(2 / 50)), fit.df_residual)
    assert (single < 1e-30).all()
    assert ((single < table["p adj"]) & (table["p adj"] <= 3 * single)).all()


def test_refusals(mixed):
    for call, words in [
        (lambda: TukeyHSD(aov("y ~ a + x", mixed), "x"), "Valid: 'a'"),
        (lambda: TukeyHSD(aov("y ~ a", mixed), conf_level=95), "between 0 and 1"),
        (lambda: TukeyHSD(aov("y ~ a", mixed.assign(y=1.0))), "residual sum of squares is 0"),
        (lambda: TukeyHSD(aov("y ~ b + Error(a)", mixed)), "strata"),
        (lambda: TukeyHSD(glm("y ~ a", data=mixed)), "glht"),
    ]:
        with pytest.raises(AncovaError, match=words):
            call()
