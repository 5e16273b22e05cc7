"""What R's transcripts cannot show: Python's kinds of input, bad input, and identities between the tests."""

from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from ancova import (
    AncovaError,
    anova,
    bartlett_test,
    cor_test,
    kruskal_test,
    leveneTest,
    lm,
    load_dataset,
    oneway_test,
    p_adjust,
    pairwise_t_test,
    rprint,
    shapiro_test,
    t_test,
    var_test,
)
from ancova.classical.spearman_distribution import spearman_tails

X, Y = [1, 4, 2, 8, 5, 7], [2, 3, 3, 9, 4, 12]


@pytest.mark.parametrize(
    "kind",
    [tuple, np.array, np.int8, np.float32, pl.Series, lambda values: pd.Series([*values, None], dtype="Int64")],
)
def test_any_kind_of_vector_will_do(kind):
    assert t_test(kind(X), kind(Y)).p_value == pytest.approx(t_test(X, Y).p_value, rel=1e-14)
    assert cor_test(kind(X), kind(Y)).p_value == pytest.approx(cor_test(X, Y).p_value, rel=1e-14)


def test_series_in_another_order_are_paired_by_label():
    before, after = pd.Series(X), pd.Series(Y)
    assert t_test(before, after[::-1], paired=True).statistic == t_test(X, Y, paired=True).statistic


def test_the_data_are_named_as_the_caller_knows_them():
    trial = pd.DataFrame({"dry weight": X, "height": Y})
    test = t_test(trial["dry weight"], trial.height)  # pytest would take the call apart inside an assert
    assert test.data_name == "trial$`dry weight` and trial$height"
    assert t_test(np.log(trial["height"]), np.array([1, 2, 4])).data_name == "height and y"


def test_one_way_tests_agree_with_the_linear_model():
    plants = load_dataset("PlantGrowth")
    fit = lm("weight ~ group", plants)
    assert oneway_test("weight ~ group", plants, var_equal=True).statistic == pytest.approx(
        anova(fit)["F value"].iloc[0]
    )
    unadjusted = pairwise_t_test(plants["weight"], plants["group"], "none").p_value
    np.testing.assert_allclose(unadjusted["ctrl"], fit.tidy()["p.value"][1:])


def test_welch_f_of_two_groups_is_the_square_of_t():
    teeth = load_dataset("ToothGrowth")
    assert oneway_test("len ~ supp", teeth).statistic == pytest.approx(t_test("len ~ supp", teeth).statistic ** 2)


@pytest.mark.parametrize("test", [t_test, var_test, bartlett_test, oneway_test, kruskal_test])
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(test, scale, shift):
    data = pd.DataFrame({"y": X + Y, "g": list("aaaaaabbbbbb")})
    moved = data.assign(y=data["y"] * scale + shift)
    assert test("y ~ g", moved).p_value == pytest.approx(test("y ~ g", data).p_value, rel=1e-6)


def test_exact_rank_distributions_equal_an_enumeration():
    orders = np.array(list(permutations(range(6))))
    squares = ((orders - np.arange(6)) ** 2).sum(axis=1)
    concordant = sum(orders[:, i] < orders[:, j] for j in range(6) for i in range(j))
    for seen in np.unique(squares):
        assert spearman_tails(int(seen), 6) == pytest.approx(((squares <= seen).mean(), (squares >= seen).mean()))
    for seen, row in zip(*np.unique(concordant, return_index=True)):
        p_values = [cor_test(np.arange(6), orders[row], side, "kendall").p_value for side in ("less", "greater")]
        assert p_values == pytest.approx([(concordant <= seen).mean(), (concordant >= seen).mean()])


def test_a_group_without_values_is_left_out_of_pairwise_tests():
    groups = list("aaabbb")
    with_empty = pairwise_t_test([*X, np.nan], [*groups, "c"])
    pd.testing.assert_frame_equal(with_empty.p_value, pairwise_t_test(X, groups).p_value)


def test_equal_variances_allow_a_group_of_one():
    data = {"y": X, "g": list("aaabbc")}
    assert oneway_test("y ~ g", data, var_equal=True).p_value == pytest.approx(
        anova(lm("y ~ g", data))["Pr(>F)"].iloc[0]
    )


def test_adjusted_p_values_keep_their_labels():
    assert p_adjust(pd.Series({"b": 0.02, "a": 0.01})).to_dict() == {"b": 0.02, "a": 0.02}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: t_test([]), "Not enough"),
        (lambda: t_test([1, 2, np.inf]), "infinite"),
        (lambda: t_test([1, 2, 1e200]), "beyond"),
        (lambda: t_test(["a", "b"]), "must be numeric"),
        (lambda: t_test(np.ones((3, 2))), "one column"),
        (lambda: t_test(X, Y, paired="FALSE"), "True or False"),
        (lambda: t_test(X, alternative="both"), "two.sided"),
        (lambda: t_test(X, conf_level=95), "between 0 and 1"),
        (lambda: t_test(X, Y, equal_var=True), "It takes"),
        (lambda: t_test(X, data={"x": X}), "go with a formula"),
        (lambda: var_test([1], Y), "Not enough"),
        (lambda: var_test(X, Y, ratio=0), "positive"),
        (lambda: cor_test(X, Y[1:]), "same length"),
        (lambda: cor_test("y ~ x", {"x": X, "y": Y}), "no response"),
        (lambda: cor_test(range(500), range(500), method="kendall", exact=True), "exact=False"),
        (lambda: shapiro_test(np.arange(5001)), "quantile plot"),
        (lambda: shapiro_test("weight"), "not a string"),
        (lambda: bartlett_test(X), "list of samples"),
        (lambda: leveneTest(X, list("abcdef")), "only one"),
        (lambda: leveneTest(X, list("aaabbb"), trim=0.1), "center="),
        (lambda: kruskal_test([np.nan] * 6, list("aaabbb")), "no observation"),
        (lambda: pairwise_t_test(X, list("aaaaaa")), "same group"),
        (lambda: pairwise_t_test(X, list("aaaabb"), paired=True), "same length"),
        (lambda: p_adjust([0.5, 2]), "between 0 and 1"),
        (lambda: p_adjust([0.5], "tukey"), "holm"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(AncovaError, match=words):
        call()


@pytest.mark.parametrize("n", [300, 301])
def test_kendall_agrees_with_scipy_on_few_and_on_many_pairs(n):
    x, y = np.random.default_rng(n).integers(0, 20, (2, n))
    ours, theirs = cor_test(x, x + 5 * y, method="kendall"), stats.kendalltau(x, x + 5 * y)
    assert (ours.estimate, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue), rel=1e-10)


def test_levene_refuses_groups_of_two():
    with pytest.raises(AncovaError, match="no error to test against"):
        leveneTest([1.0, 2.0, 3.0, 5.0, 4.0, 9.0], list("aabbcc"))


def test_pairwise_p_values_print_with_the_digits_asked_for(capsys):
    plants = load_dataset("PlantGrowth")
    rprint(pairwise_t_test(plants["weight"], plants["group"]), digits=4)
    assert "trt2 0.17536 0.01338" in capsys.readouterr().out
