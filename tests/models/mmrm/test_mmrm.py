"""What results must not depend on, the errors, and the places where mmrm differs from R's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import (
    AIC,
    BIC,
    AncovaError,
    AncovaWarning,
    Anova,
    VarCorr,
    anova,
    augment,
    emmeans,
    fitted,
    linearHypothesis,
    lm,
    load_dataset,
    logLik,
    mmrm,
    predict,
    residuals,
    summary,
    tidy,
    update,
)
from ancova.models.mmrm.structures import STRUCTURES
from tests.models.mmrm.trials import FIXED, term, trial

US = f"{FIXED} + us(visit | id)"


def t_tests(fit):
    return tidy(fit)[["statistic", "df"]].to_numpy()


class TestInvariance:
    @pytest.mark.parametrize("structure", STRUCTURES)
    def test_the_order_of_rows_and_the_units_change_no_test(self, structure):
        data, formula = trial(subjects=60), f"{FIXED} + {term(structure, 'arm/')}"
        other = data.sample(frac=1, random_state=1).eval("y = y * 1e-30\nbase = base * 1e12\ntime = time * 86400 + 1e9")
        other = other.assign(id=other["id"].str[1:].astype(int), w=other["w"] * 1e6)
        first, second = (mmrm(formula, each, "w", method="Kenward-Roger") for each in (data, other))
        assert_allclose(t_tests(second), t_tests(first), rtol=1e-7)

    def test_a_large_mean_costs_no_digits(self):
        data = trial()
        shifted = mmrm(US, data.assign(y=data["y"] + 1e6, base=data["base"] + 1e5))
        assert_allclose(t_tests(shifted)[1:], t_tests(mmrm(US, data))[1:], rtol=1e-6)

    def test_visits_may_differ_in_scale(self):
        data, formula = trial(), "y ~ 0 + visit + visit:(base + arm) + us(visit | id)"
        scaled = data.assign(y=data["y"] * 30.0 ** data["visit"].cat.codes)
        assert_allclose(t_tests(mmrm(formula, scaled)), t_tests(mmrm(formula, data)), rtol=1e-6)

    def test_a_row_of_zero_weight_is_absent(self):
        data = trial().assign(w=lambda d: d["w"].where(d.index % 9 > 0, 0))
        with_zeros, without = mmrm(US, data, "w"), mmrm(US, data[data["w"] > 0], "w")
        assert_allclose(t_tests(with_zeros), t_tests(without))
        assert with_zeros.deviance == pytest.approx(without.deviance)
        assert (with_zeros.nobs, len(residuals(with_zeros, "normalized"))) == (without.nobs, len(data))

    def test_an_offset_comes_off_the_response(self):
        data = trial()
        fit = mmrm("y ~ arm + offset(base) + cs(visit | id)", data)
        assert_allclose(t_tests(fit), t_tests(mmrm("I(y - base) ~ arm + cs(visit | id)", data)))
        assert_allclose(fitted(fit) + residuals(fit), data["y"])

    def test_type_two_tests_do_not_depend_on_the_reference_level(self):
        data = trial().assign(site=lambda d: np.where(d["base"] > 10, "a", "b"))
        formula = "y ~ arm * site + arm * visit + cs(visit | id)"
        recoded = mmrm(formula, data, contrasts={"site": "contr.SAS", "visit": "contr.helmert"})
        assert_allclose(Anova(recoded)["F"], Anova(mmrm(formula, data))["F"])

    def test_type_two_tests_do_not_depend_on_the_intercept(self):
        fits = [mmrm(f"y ~ {intercept} + arm * visit + cs(visit | id)", trial()) for intercept in (0, 1)]
        assert_allclose(Anova(fits[0])["F"], Anova(fits[1])["F"])


def without(data, is_lost):
    return data[~is_lost(data["id"].str[1:].astype(int), data["visit"])]


class TestRefusals:
    @pytest.mark.parametrize(
        ("data", "formula", "words"),
        [
            (pd.concat([trial(), trial()[5:6]]), US, "id 's1' has more than one row with visit 'v2'"),
            (trial().assign(time=1.5), "y ~ arm + sp_exp(time | id)", r"time '1.5' \(and \d+ other subjects"),
            (
                without(trial(), lambda who, visit: visit == np.where(who < 20, "v2", "v4")),
                US,
                r"No subject attended both visit 'v2' and 'v4'.* such as csh\(visit \| id\)",
            ),
            (
                without(trial(), lambda who, visit: visit == np.where(who < 20, "v1", "v4")),
                "y ~ arm + toep(visit | id)",
                r"both visit 'v1' and 'v4'.* such as ar1\(visit \| id\)",
            ),
            (
                without(trial(), lambda who, visit: (visit == "v3") & (who % 2 == 1)),
                "y ~ arm + csh(visit | arm/id)",
                "No subject in arm 'drug' attended visit 'v3'",
            ),
            (
                without(trial(missing=0), lambda who, visit: (visit == "v4") & (who > 1)),
                US,
                r"cannot determine .* fewest subjects \(2\) attended visit 'v4'\. Try a simpler",
            ),
            (trial(subjects=5, visits=6, missing=0), "y ~ visit + us(visit | id)", "did not converge.* such as csh"),
            (trial().assign(y=lambda d: d["base"]), "y ~ visit + cs(visit | id)", "did not converge"),
            (trial(missing=0)[::5], "y ~ arm + cs(visit | id)", "No id has more than one visit"),
            (trial().assign(arm=lambda d: np.where(d.index % 2, "a", "b")), "y ~ 1 + cs(visit | arm/id)", "'s0' is in"),
            (trial().assign(y=lambda d: 2 * d["base"]), US, "fit the response exactly"),
            (trial(), FIXED, "exactly one covariance structure"),
            (trial(), f"{US} + cs(visit | id)", "exactly one covariance structure"),
            (trial(), f"{FIXED} + (1 | id)", r"use lmer\(\)"),
            (trial(), f"{FIXED} + sp_gau(time | id)", "no structure sp_gau"),
            (trial(), f"{FIXED} + us(visit | arm + id)", r"Write us\(visit \| subject\)"),
            (trial(), f"{FIXED} + us(visit, arm | id)", r"Write us\(visit \| subject\)"),
            (trial(), f"{FIXED} + ar1(time | id)", r"Write factor\(time\), or use sp_exp"),
            (trial(), f"{FIXED} + sp_exp(visit | id)", "needs numeric times"),
            (trial(subjects=200), "y ~ base + us(id | visit)", "at most 100 visits"),
            (trial(subjects=60), "y ~ base + us(id | visit)", "1830 variance parameters"),
            (trial(subjects=2000, missing=0), "y ~ base + cs(id | visit)", "limit for such long series"),
            (trial()[["y", "visit", "id"]], "y ~ . + us(visit | id)", "id is also a fixed term"),
            (trial(), "y ~ 0 + us(visit | id)", "at least one coefficient"),
        ],
    )
    def test_the_error_names_the_cause(self, data, formula, words):
        with pytest.raises(AncovaError, match=words):
            mmrm(formula, data)

    @pytest.mark.parametrize(
        "arguments", [{"method": "Kenward-Roger", "vcov": "Empirical"}, {"vcov": "Kenward-Roger-Linear"}]
    )
    def test_kenward_roger_has_its_own_covariance(self, arguments):
        with pytest.raises(AncovaError, match="only go together"):
            mmrm(US, trial(), **arguments)

    @pytest.mark.parametrize("names", [["Week 2", "Week 4", "Week 8", "Week 12"], ["start", "early", "late", "end"]])
    def test_text_visits_serve_only_where_their_order_is_plain_or_does_not_matter(self, names):
        data = trial()
        text = data.assign(visit=data["visit"].cat.rename_categories(names).astype(str))
        assert mmrm(US, text).deviance == pytest.approx(mmrm(US, data).deviance)
        with pytest.raises(AncovaError, match="depends on the order of the visits"):
            mmrm("y ~ arm + ar1(visit | id)", text)
        plain = mmrm("y ~ arm + ar1(visit | id)", data.astype({"visit": str}))
        assert plain.deviance == pytest.approx(mmrm("y ~ arm + ar1(visit | id)", data).deviance)

    def test_categories_that_were_sorted_as_text_need_confirming(self):
        data = trial().assign(visit=lambda d: d["visit"].cat.rename_categories(["Start", "W12", "W2", "W4"]))
        with pytest.raises(AncovaError, match="alphabetical order"):
            mmrm("y ~ arm + ar1(visit | id)", data)
        assert mmrm("y ~ arm + ar1(visit | id)", data.assign(visit=data["visit"].cat.as_ordered())).nobs == len(data)


class TestComparison:
    def test_bic_counts_rows_beside_a_linear_model(self):
        fit = mmrm(US, trial(), reml=False)
        assert BIC(fit, lm(FIXED, trial()))["BIC"].iloc[0] == pytest.approx(fit.deviance + 19 * np.log(len(trial())))

    def test_ml_criteria_count_the_coefficients(self):
        fit = mmrm(US, trial(), reml=False)
        assert AIC(fit) == pytest.approx(fit.deviance + 2 * (10 + 9))

    @pytest.mark.parametrize("compare", [anova, AIC])
    @pytest.mark.parametrize(
        "change", [{"formula_": ". ~ . + time"}, {"contrasts": {"arm": "contr.sum"}}, {"reml": False}]
    )
    def test_reml_fits_need_the_same_columns(self, compare, change):
        with pytest.raises(AncovaError, match="reml=False"):
            compare(mmrm(f"{FIXED} + cs(visit | id)", trial()), update(mmrm(US, trial()), **change))

    def test_ml_fits_may_differ_in_both_parts(self):
        small, large = mmrm("y ~ visit + ar1(visit | id)", trial(), reml=False), mmrm(US, trial(), reml=False)
        table = anova(small, large)
        assert table["df"].tolist() == [6, 19]
        assert table["log_likelihood_ratio"][2] == pytest.approx(logLik(large) - logLik(small))

    @pytest.mark.parametrize(
        ("first", "second", "words"),
        [
            ("arm + us(visit | id)", "arm + cs(visit | id)", "fewer parameters"),
            ("arm + cs(visit | id)", "arm + ar1h(visit | id)", "not a special case"),
            ("arm + cs(visit | arm/id)", "arm + us(visit | id)", "not a special case"),
            ("arm + cs(visit | id)", "visit + cs(visit | id)", "fixed terms that the other lacks"),
        ],
    )
    def test_only_nested_fits_are_tested(self, first, second, words):
        fits = [mmrm(f"y ~ {right}", trial(), reml=False) for right in (first, second)]
        with pytest.raises(AncovaError, match=words):
            anova(*fits)
        assert "p_value" not in anova(*fits, test=False).to_frame()

    def test_refit_uses_the_rows_that_all_share(self):
        data = trial().assign(base=lambda d: d["base"].mask(d["id"] == "s3"))
        small, large = (mmrm(f"y ~ {terms} + cs(visit | id)", data, reml=False) for terms in ("arm", "arm + base"))
        with pytest.raises(AncovaError, match="same size"):
            anova(small, large)
        table = anova(small, large, refit=True)
        assert table["refit"].tolist() == [True, False]
        assert_allclose(table["logLik"], anova(update(small, data=data.dropna()), large)["logLik"])

    def test_anova_of_one_fit_tests_main_effects_on_average(self):
        fit = mmrm(US, trial())
        assert_allclose(anova(fit)["p_val"][1:], Anova(fit, type=3)["Pr(>F)"])


class TestMethods:
    def test_update_changes_the_structure_and_the_method(self):
        fit = update(mmrm(US, trial()), ". ~ . - us(visit | id) + ar1(visit | id)", method="Kenward-Roger")
        assert_allclose(t_tests(fit), t_tests(mmrm(f"{FIXED} + ar1(visit | id)", trial(), method="Kenward-Roger")))
        assert summary(update(fit, method="Residual")).vcov == "Empirical"
        assert summary(update(mmrm(US, trial(), vcov="Empirical-J"), method="Between")).vcov == "Empirical-Jackknife"

    def test_a_visit_that_nobody_attended_is_dropped_aloud_or_kept(self):
        data, formula = trial().query("visit != 'v2'"), "y ~ visit + ar1(visit | id)"
        with pytest.warns(AncovaWarning, match="dropped visits: 'v2'"):
            assert list(VarCorr(mmrm(formula, data))) == ["v1", "v3", "v4"]
        spatial = mmrm("y ~ visit + sp_exp(as.integer(visit) | id)", data)
        assert_allclose(t_tests(mmrm(formula, data, drop_visit_levels=False)), t_tests(spatial), rtol=1e-7)

    def test_an_interval_for_the_mean_has_its_standard_error(self):
        fit = mmrm(US, trial(), method="Kenward-Roger")
        new = {"base": [10], "arm": ["drug"], "visit": ["v4"]}
        row = predict(fit, new, se_fit=True, interval="confidence").iloc[0]
        mean = emmeans(fit, "~ arm * visit", at=new).to_frame().iloc[0]
        assert_allclose(
            row, [mean["emmean"], mean["SE"], *(mean["emmean"] + np.array([-1, 1]) * 1.959964 * mean["SE"])]
        )

    def test_a_conditional_prediction_refuses_an_unknown_visit(self):
        fit = mmrm("y ~ arm + us(visit | id)", trial())
        with pytest.raises(AncovaError, match="new levels 'v9'"):
            predict(fit, {"y": [np.nan], "arm": ["drug"], "visit": ["v9"], "id": ["new"]}, conditional=True)

    def test_augment_has_the_fitted_rows(self):
        fit = mmrm(US, trial())
        table = augment(fit, interval="confidence", type_residuals="pearson")
        assert list(table)[-5:] == [".fitted", ".lower", ".upper", ".se.fit", ".resid"]
        assert_allclose(table[[".fitted", ".resid"]].T, [fitted(fit), residuals(fit, "pearson")])

    def test_an_f_test_of_a_hypothesis_has_the_fits_own_df(self):
        fit = mmrm(US, trial(), method="Kenward-Roger")
        table = linearHypothesis(fit, [f"{name} = 0" for name in fit.names if ":" in name], test="F")
        assert table["Pr(>F)"].iloc[1] == pytest.approx(Anova(fit)["Pr(>F)"]["arm:visit"])

    def test_an_empty_cell_has_no_mean(self):
        fit = mmrm(US, trial().query("arm == 'drug' or visit != 'v4'"), method="Kenward-Roger")
        assert emmeans(fit, "~ arm * visit").to_frame()["emmean"].isna().tolist() == [False] * 7 + [True]
        assert Anova(fit)["Df"]["arm:visit"] == 2

    def test_a_pickled_fit_still_predicts(self):
        fit = mmrm(US, trial().assign(y=lambda d: d["y"].mask(d.index % 7 == 2)), "w", vcov="Empirical")
        restored = pickle.loads(pickle.dumps(fit))
        assert_allclose(predict(restored, interval="prediction"), predict(fit, interval="prediction"))

    def test_lm_points_to_mmrm(self):
        with pytest.raises(AncovaError, match=r"Use mmrm\(\)"):
            lm(US, trial())


def test_a_constant_is_not_nested_in_a_model_without_one():
    def fit(fixed):
        return mmrm(f"FEV1 ~ {fixed} + cs(AVISIT | USUBJID)", load_dataset("fev"), reml=False)

    with pytest.raises(AncovaError, match="fixed terms that the other lacks"):
        anova(fit("1"), fit("0 + FEV1_BL + I(FEV1_BL^2)"))
    assert anova(fit("1"), fit("0 + AVISIT"))["p_value"].iloc[1] < 1e-10
    with pytest.raises(AncovaError, match="several fits"):
        anova(fit("AVISIT"), refit=True)


@pytest.mark.parametrize("structure", ["us", "csh"])
def test_nearly_copied_visits_have_the_right_df_or_are_refused(structure):
    random = np.random.default_rng(3)
    data = trial(200, missing=0)
    level, noise = np.repeat(random.normal(size=200), 4), random.normal(size=800)
    formula = f"y ~ arm * visit + {term(structure)}"
    assert summary(mmrm(formula, data.assign(y=level + 1e-2 * noise))).coefficients["df"].iloc[1] == pytest.approx(
        198, 1e-3
    )
    with pytest.raises(AncovaError, match="did not converge"):
        mmrm(formula, data.assign(y=level + 4e-4 * noise))


def test_other_weights_are_compared_by_aic_and_not_by_a_test():
    formula, data = "FEV1 ~ ARMCD * AVISIT + us(AVISIT | USUBJID)", load_dataset("fev")
    plain, weighted = mmrm(formula, data), mmrm(formula, data, weights="WEIGHT")
    expected = [AIC(plain), AIC(weighted)]
    assert anova(plain, weighted, test=False)["AIC"].tolist() == AIC(plain, weighted)["AIC"].tolist() == expected
    with pytest.raises(AncovaError, match="same weights"):
        anova(plain, weighted)
    with pytest.raises(AncovaError, match="same fixed terms and contrasts"):
        AIC(plain, update(weighted, contrasts={"ARMCD": "contr.sum"}))
