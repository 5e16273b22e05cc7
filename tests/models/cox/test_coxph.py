"""What R's transcripts cannot show: refusals, Python's habits, and the deliberate differences from R."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import (
    BIC,
    AncovaError,
    AncovaWarning,
    anova,
    cox_zph,
    coxph,
    emmeans,
    lm,
    load_dataset,
    logLik,
    sigma,
    update,
)
from ancova.models.cox import partial_likelihood

LUNG = load_dataset("lung").dropna(subset=["ph.ecog", "inst"])


def fit_of(right, **arguments):
    return coxph(f"Surv(time, status) ~ {right}", LUNG, **arguments)


@pytest.mark.parametrize(
    ("right", "arguments", "words"),
    [
        ("age + frailty(inst)", {}, "frailty.. terms are not supported"),
        ("tt(age)", {}, "tt.. terms are not supported"),
        ("age * cluster(inst)", {}, "one cluster variable"),
        ("age + strata()", {}, "at least one variable"),
        ("age", {"ties": "exact", "weights": "age"}, "not supported"),
        ("age", {"ties": "efron", "method": "breslow"}, "Give one of them"),
        ("age", {"init": [1, 2]}, "2 values for 1 coefficients"),
        ("age", {"init": "a"}, "finite numbers"),
        ("age", {"init": 100}, "overflows"),
        ("age", {"control": {"maxit": 5}}, "Unknown setting"),
        ("age", {"eps": 0}, "above zero"),
        ("age", {"robust": "yes"}, "True or False"),
        ("I(age * 1e200)", {}, "Rescale"),
        ("I(age * 1e-200)", {}, "Rescale"),
    ],
)
def test_refusals(right, arguments, words):
    with pytest.raises(AncovaError, match=words):
        fit_of(right, **arguments)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ("Surv(time, factor(status))", "Multi-state"),
        ("Surv(factor(time), status)", "not numeric"),
        ("Surv(time, status, type = 'left')", "not supported"),
        ("Surv(time, 1)", "different lengths"),
        ("Surv(time, time + 1e-9, status)", "length of zero"),
        ("cbind(time, status, age)", "survival object"),
    ],
)
def test_bad_responses(response, words):
    with pytest.raises(AncovaError, match=words):
        coxph(f"{response} ~ sex", LUNG)


def test_limit_on_columns_times_event_times(monkeypatch):
    monkeypatch.setattr(partial_likelihood, "MAX_SUMS", 1_000)
    with pytest.raises(AncovaError, match=r"strata\(\)"):
        fit_of("factor(inst)")


def test_more_strata_than_a_model_may_have_columns():
    """For matched pairs that differ in treatment, the hazard ratio is the odds that the treated one fails first."""
    treated_first = np.arange(12_000) % 3 > 0
    data = {"pair": np.arange(12_000).repeat(2), "x": np.tile([1, 0], 12_000)}
    data["time"] = np.column_stack([2 - treated_first, 1 + treated_first]).ravel()
    assert coxph("Surv(time) ~ x + strata(pair)", data).coef()["x"] == pytest.approx(np.log(2))


def test_durations_and_booleans():
    data = LUNG.assign(time=pd.to_timedelta(LUNG.time, "D"), status=LUNG.status == 2)
    assert_allclose(coxph("Surv(time, status) ~ age", data).beta, fit_of("age").beta)


def test_pickled_fit():
    fit = fit_of("age + strata(sex)", cluster="inst")
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy.summary()) == str(fit.summary())
    assert_allclose(copy.residuals("dfbeta", collapse=True).pow(2).sum(), fit.vcov().iloc[0, 0])


def test_update_changes_the_cluster():
    fit = fit_of("age", cluster=LUNG.inst)
    assert str(update(fit, cluster=None)).splitlines()[2:] == str(fit_of("age")).splitlines()[2:]
    assert_allclose(update(fit_of("age"), ". ~ . + cluster(inst)").vcov(), fit.vcov())


def test_new_data_needs_strata_only_as_a_reference():
    fit = fit_of("age + strata(sex)")
    assert fit.predict({"age": [60]}, reference="zero")[0] == pytest.approx(60 * fit.beta[0])
    with pytest.raises(AncovaError, match="no column 'sex'"):
        fit.predict({"age": [60]})
    with pytest.raises(AncovaError, match="stratum not found"):
        fit_of("age + strata(sex)", subset="sex == 1").predict({"age": [60], "sex": [2]})


def test_what_cannot_be_estimated_is_not_predicted():
    fit = coxph("Surv(time, status) ~ age + months", LUNG.assign(months=12 * LUNG.age))
    with pytest.warns(AncovaWarning, match="cannot be estimated"):
        values = fit.predict({"age": [60, 60], "months": [720, 700]})
    assert values.isna().tolist() == [False, True]


@pytest.mark.parametrize("aliased", ["I(age * 0 + 0.1)", "I(age * 0 + 1)", "I(3.3 * age + 7)", "I(3.3 * age)"])
def test_marginal_means_beside_an_aliased_column(aliased):
    means, expected = (emmeans(fit_of(f"factor(sex) + age{more}"), "sex") for more in (f" + {aliased}", ""))
    assert_allclose(means.summary().to_frame()["emmean"], expected.summary().to_frame()["emmean"])


def test_an_empty_reference_cell_has_no_mean_and_no_contrast():
    """R shows 0 for the cell, and another cell's contrast."""
    rows = LUNG[(LUNG["ph.ecog"] < 3) & ((LUNG.sex == 2) | (LUNG["ph.ecog"] > 0))]
    means = emmeans(coxph("Surv(time, status) ~ factor(sex) * factor(ph.ecog)", rows), "~ sex | ph.ecog")
    assert means.is_estimable.tolist() == [False, *[True] * 5]
    for reverse in (False, True):
        assert means.pairs(reverse=reverse).is_estimable.tolist() == [False, True, True]


def test_a_level_that_is_never_at_risk_spoils_no_other():
    rows = LUNG.assign(group=LUNG.sex.astype(str))
    rows.loc[rows.index[0], ["time", "status", "group"]] = 1, 1, "3"
    fit = coxph("Surv(time, status) ~ group", rows)
    assert emmeans(fit, "group").is_estimable.tolist() == [True, True, False]
    with pytest.warns(AncovaWarning, match="cannot be estimated"):
        assert fit.predict({"group": ["1", "2", "3"]}).isna().tolist() == [False, False, True]


def test_no_test_of_proportional_hazards_where_the_fit_has_diverged():
    with pytest.warns(AncovaWarning, match="infinite"):
        fit = fit_of("I(age * 1e6) + I(status == 1)")
    with pytest.raises(AncovaError, match="computationally singular"):
        cox_zph(fit)


def test_sequential_table_keeps_weights_offset_and_ties():
    """R leaves the weights and the offset out of the rows between the first and the last."""
    fit = fit_of("age + sex + offset(ph.ecog / 2)", weights="ph.ecog + 1", ties="breslow")
    assert anova(fit)["loglik"]["age"] == pytest.approx(logLik(update(fit, ". ~ . - sex")))


def test_comparisons_that_mean_nothing():
    assert anova(fit_of("age"), fit_of("sex"))["Pr(>|Chi|)"].isna().all()
    with pytest.raises(AncovaError, match="same weights"):
        anova(fit_of("age"), fit_of("age + sex", weights="sex"))
    with pytest.raises(AncovaError, match="same ties"):
        anova(fit_of("age"), fit_of("age + sex", ties="breslow"))


def test_wald_and_single_df_tests_do_not_depend_on_units():
    plain, scaled = fit_of("cbind(age, sex)"), fit_of("cbind(age * 1e9, sex)")
    assert_allclose(scaled.summary().waldtest, plain.summary().waldtest)
    assert_allclose(cox_zph(scaled, singledf=True).table, cox_zph(plain, singledf=True).table)


def test_offset_counts_in_expected_events_and_the_robust_score_test():
    fit = fit_of("age + offset(sex / 2)", ties="breslow", robust=True)
    assert_allclose(fit.predict(LUNG, type="expected"), fit.predict(type="expected"))
    shifted = fit_of("age + offset(age / 50)", robust=True)
    assert_allclose(shifted.summary().robscore, fit_of("age", init=1 / 50, robust=True).summary().robscore)


def test_errors_of_an_unfinished_fit_are_those_at_its_estimates():
    with pytest.warns(AncovaWarning, match="Ran out of iterations"):
        fit = fit_of("age + sex", iter_max=2)
    assert_allclose(fit.vcov(), fit_of("age + sex", init=fit.beta, iter_max=0).vcov())


def test_an_outlier_does_not_leave_the_fit_short_of_its_maximum():
    """R stops at -0.000859 after 20 iterations, and gets here with iter.max = 100."""
    data = load_dataset("lung").assign(age=lambda d: d.age.where(d.time > d.time.min(), -10_000))
    assert_allclose(coxph("Surv(time, status) ~ age", data).beta, [-0.00090887], rtol=1e-4)


def test_a_fit_that_never_converges_is_refused():
    with pytest.raises(AncovaError, match="did not converge"):
        coxph("Surv(time, status) ~ x", {"time": np.arange(1, 61), "status": np.ones(60), "x": np.arange(60.0) ** 2})


def test_steps_that_overflow_cuts_short_are_not_taken_for_convergence():
    data = load_dataset("lung").assign(age=lambda d: d.age.where(d.time > d.time.min(), 999_999))
    with pytest.raises(AncovaError, match="wild value"):
        coxph("Surv(time, status) ~ age", data)


def test_cox_zph_arguments():
    fit = fit_of("age + sex")
    assert str(cox_zph(fit, np.log)) == str(cox_zph(fit, "log"))
    for call in (lambda: cox_zph(lm("age ~ sex", LUNG)), lambda: cox_zph(fit_of("1")), lambda: cox_zph(fit, len)):
        with pytest.raises(AncovaError):
            call()


def test_measures_that_a_cox_fit_lacks():
    assert np.isnan(BIC(coxph("Surv(time, 0 * status) ~ age", LUNG)))
    with pytest.raises(AncovaError, match=r"needs a residual standard deviation.*logLik"):
        sigma(fit_of("age"))
