import numpy as np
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
    cells = breaks["wool"].astype(str) + ":" + breaks["tension"].astype(str)
    assert_allclose(test.means["breaks"], breaks.groupby(cells)["breaks"].mean())
    assert list(test.means.index) == ["A:H", "A:M", "B:H", "B:L", "B:M"]


def test_a_small_group_shares_a_letter_with_all_that_it_does_not_differ_from():
    months = np.repeat([5, 6, 7, 9], [26, 9, 26, 29])
    test = A.HSD_test(np.repeat([23.6, 29.4, 59.1, 31.4], [26, 9, 26, 29]), months, DFerror=86, MSerror=862)
    assert test.comparison.loc["6 - 7", "pvalue"] > 0.05 > test.comparison.loc["7 - 9", "pvalue"]
    assert test.groups["groups"].to_dict() == {"7": "a", "9": "b", "6": "ab", "5": "b"}


def test_the_plot_has_each_mean_with_its_letters_and_bar():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    test = A.LSD_test(A.aov("weight ~ group", A.load_dataset("PlantGrowth")), "group")
    (panel,) = A.plot(test, variation="IQR", fig=figure).axes
    assert [text.get_text() for text in panel.texts] == ["a", "ab", "b"]
    bars = [segment[:, 1] for segment in panel.collections[0].get_segments()]
    assert_allclose(bars, test.means.loc[test.groups.index, ["Q25", "Q75"]])


def test_letters_of_tukey_start_at_the_highest_mean():
    fit = A.aov("breaks ~ wool + tension", A.load_dataset("warpbreaks"))
    assert A.cld(A.TukeyHSD(fit, "tension", ordered=True)).letters == ["a", "b", "b"]
    assert A.cld(A.TukeyHSD(fit), which="wool").letters == ["a", "a"]
    with pytest.raises(A.AncovaError, match="which"):
        A.cld(A.TukeyHSD(fit))


@pytest.mark.parametrize(("response", "heading"), [("log(weight + 1)", "log.weight...1."), ("1/weight", "X1.weight")])
def test_the_printed_means_have_a_syntactic_heading(response, heading):
    test = A.HSD_test(A.aov(f"{response} ~ group", A.load_dataset("PlantGrowth")), "group")
    assert test.lines()[9].split()[0] == heading
    assert test.means.columns[0] == response


def test_a_numeric_treatment_is_refused_with_the_way_out():
    with pytest.raises(A.AncovaError, match=r"fit factor\(dose\)"):
        A.LSD_test(A.aov("len ~ supp + dose", A.load_dataset("ToothGrowth")), "dose")
