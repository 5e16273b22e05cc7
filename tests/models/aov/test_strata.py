"""aov with Error(), and tables of means."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, AncovaWarning, anova, aov, coef, lm, model_tables, t_test
from tests.support.transcripts import load


def test_two_repeated_measures_are_a_paired_t_test():
    sleep = load("sleep")
    table = aov("extra ~ group + Error(ID/group)", sleep).summary()["ID:group"]
    paired = t_test(sleep.extra.to_numpy()[:10], sleep.extra.to_numpy()[10:], paired=True)
    assert table["Pr(>F)"]["group"] == pytest.approx(paired.p_value)


def test_the_within_stratum_is_the_fit_with_subjects_as_a_factor(mixed):
    within = aov("y ~ b * x + Error(o/a)", mixed).summary()["Within"].to_frame()
    fixed = anova(lm("y ~ interaction(o, a) + b * x", mixed)).to_frame()
    assert_allclose(within, fixed.iloc[1:])


def test_strata_add_up_with_more_subjects_than_a_model_matrix_could_hold():
    random, subjects = np.random.default_rng(1), 12_000
    data = pd.DataFrame({"id": np.repeat(range(subjects), 3), "time": list("abc") * subjects})
    data = data.assign(y=random.normal(size=len(data))).sample(frac=1, random_state=1)
    table = aov("y ~ time + Error(factor(id)/time)", data).tidy()
    assert table.df.tolist() == [subjects - 1, 2, 2 * (subjects - 1)]
    assert table.sumsq.sum() == pytest.approx(data.y.var() * (len(data) - 1))


def test_units_do_not_decide_which_stratum_a_covariate_is_in(mixed):
    """R leaves out a column whose squares sum to under 1e-5."""
    tables = [aov("y ~ x + Error(o)", mixed.assign(x=mixed.x * unit)).summary().to_frame() for unit in (1, 1e-8)]
    assert_allclose(*tables)


def test_coefficients_print_by_stratum():
    result = coef(pickle.loads(pickle.dumps(aov("yield ~ N + Error(block)", load("npk")))))
    lines = ["(Intercept) :", "(Intercept) ", "     54.875 ", "", "block :", "numeric(0)", ""]
    assert result.lines() == [*lines, "Within :", "      N1 ", "5.616667 ", ""]
    assert result["Within"]["N1"] == pytest.approx(5.616667)


def test_an_offset_is_never_dropped_in_silence(mixed):
    with pytest.warns(AncovaWarning, match="no effect"):
        aov("y ~ b + offset(z) + Error(a)", mixed)
    with pytest.raises(AncovaError, match="Subtract it"):
        aov("y ~ b + Error(a)", mixed, offset="z")


@pytest.mark.parametrize("terms", ["b + Error()", "b + Error(1)", "b * Error(a)"])
def test_a_misplaced_error_term(mixed, terms):
    with pytest.raises(AncovaError, match="term of its own"):
        aov(f"y ~ {terms}", mixed)


def test_tables_of_a_balanced_design_hold_the_plain_means():
    data = load("warpbreaks")
    tables = model_tables(aov("breaks ~ wool * tension", data), "means").tables
    assert_allclose(tables["wool:tension"], data.pivot_table("breaks", "wool", "tension", observed=True))


def test_tables_give_no_standard_errors_that_ignore_weights():
    with pytest.warns(AncovaWarning, match="emmeans"):
        assert model_tables(aov("breaks ~ wool", load("warpbreaks"), weights="breaks"), se=True).se is None


def test_a_term_in_several_strata_has_no_table():
    with pytest.raises(AncovaError, match="several strata"):
        model_tables(aov("yield ~ N + Error(block)", load("npk").iloc[1:]))
