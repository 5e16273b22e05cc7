import pytest
from numpy.testing import assert_allclose

import ancova as A


def test_with_a_covariate_the_adjusted_means_are_compared():
    fit = A.aov("strength ~ machine + diameter", A.load_dataset("fiber"))
    test, means = A.HSD_test(fit, "machine", group=False), A.emmeans(fit, "pairwise ~ machine")
    assert_allclose(test.means[["strength", "se"]], means.emmeans.to_frame()[["emmean", "SE"]])
    assert_allclose(test.comparison[["difference", "pvalue"]], means.contrasts.to_frame()[["estimate", "p.value"]])
    assert "adjusted" in str(test)


def test_responses_with_their_error_give_the_test_of_the_fit():
    plants = A.load_dataset("PlantGrowth")[2:]
    fit = A.aov("weight ~ group", plants)
    given = A.LSD_test(plants["weight"], plants["group"], fit.df_residual, fit.sigma**2, p_adj="holm")
    assert_allclose(given.comparison["pvalue"], A.LSD_test(fit, "group", p_adj="holm").comparison["pvalue"])
    assert "Groups according to probability" in str(given)


def test_an_empty_cell_is_left_out():
    breaks = A.load_dataset("warpbreaks")[9:]
    test = A.LSD_test(A.aov("breaks ~ wool * tension", breaks), ["wool", "tension"])
    assert_allclose(test.means["breaks"], breaks.groupby(["wool", "tension"], observed=True)["breaks"].mean())
    assert list(test.means.index) == ["A:M", "A:H", "B:L", "B:M", "B:H"]


def test_letters_of_tukey_start_at_the_highest_mean():
    fit = A.aov("breaks ~ wool + tension", A.load_dataset("warpbreaks"))
    assert A.cld(A.TukeyHSD(fit, "tension", ordered=True)).letters == ["a", "b", "b"]
    assert A.cld(A.TukeyHSD(fit), which="wool").letters == ["a", "a"]
    with pytest.raises(A.AncovaError, match="which"):
        A.cld(A.TukeyHSD(fit))
