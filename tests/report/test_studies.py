"""The report on trials, visits, clusters, mixed models, two-valued outcomes and several outcomes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ancova import AncovaError, AncovaWarning, ancova, glht, glm, lm, lmer, load_dataset, p_adjust, vcovCL

FEV, BIRTHS = load_dataset("fev"), load_dataset("birthwt")
VISITS = {"subject": "USUBJID", "visit": "AVISIT", "control": "PBO"}


def schools(n=360):
    generator = np.random.default_rng(0)
    data = pd.DataFrame({"school": np.arange(n) // 10, "x": generator.normal(size=n), "t": generator.uniform(1, 3, n)})
    data["arm"] = np.array(["Placebo", "Low", "High"])[data.school % 3]
    data["site"] = generator.choice(["north", "south"], n, p=[0.8, 0.2])
    data["y"] = data.x + (data.arm == "High") + generator.normal(size=n)[data.school] / 2 + generator.normal(size=n)
    data["other"] = (data.x + generator.normal(size=n)).mask(data.index % 7 == 0)
    return data.assign(ok=np.where(data.y > 0.5, "yes", "no"), k=generator.poisson(data.t * np.exp(data.y / 3)))


DATA = schools()


def test_control_gives_dunnetts_comparisons_and_compare_leaves_strata_out():
    report = ancova("y ~ site + arm + x", DATA, compare="arm", control="Placebo", slopes="equal")
    assert list(report.comparisons) == ["arm"]
    assert list(report.difference_table.contrast) == ["High - Placebo", "Low - Placebo"]
    dunnett = glht(lm("y ~ site + relevel(factor(arm), 'Placebo') + x", DATA), np.eye(5)[2:4]).summary().to_frame()
    assert list(report.difference_table["p.value"]) == pytest.approx(list(dunnett.iloc[:, -1]), abs=1e-4)
    pooled = lm("y ~ arm", DATA).sigma
    assert list(report.effect_sizes.d) == pytest.approx(list(report.difference_table.estimate / pooled))
    assert "adjusting for x and site" in report.text


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("ok ~ arm + site + x", {}, "adjusting for x and site ("),
        ("y ~ arm + site + x", {"slopes": "separate"}, "adjusting for x and site ("),
        ("y ~ arm + site * x", {"slopes": "equal"}, "adjusting for x and site ("),
        ("y ~ arm + site + x", {"slopes": "equal"}, "adjusting for x ("),
        ("cbind(y, other) ~ arm + site + x", {}, "adjusting for x and site,"),
        ("cbind(y, other) ~ arm * site", {}, "the effect of arm within each site was"),
        ("k ~ arm + offset(log(t))", {"family": "poisson"}, "(N = 360, with offset(log(t)), robust"),
    ],
)
def test_the_sentences_name_all_that_is_in_the_model(formula, options, words):
    assert words in ancova(formula, DATA, **options).text


def test_regions_say_that_their_adjustment_is_not_that_of_the_table():
    text = " ".join(str(ancova("y ~ arm * x", DATA, control="Placebo")).split())
    assert "low to high x (Dunnett-adjusted)" in text
    assert "where both groups have data (Tukey-adjusted)" in text


def test_the_script_gives_emmeans_its_rows_where_a_group_is_left_out():
    script = ancova("y ~ arm + log(t)", DATA, subset="arm != 'Low'", slopes="equal").r_code()
    assert 'emmeans(fit, "arm", data = used)' in script


def test_proportional_means_average_to_the_overall_mean():
    table = ancova("y ~ arm + site + x", DATA, weights="proportional", slopes="equal").mean_table
    assert np.average(table.emmean, weights=table.n) == pytest.approx(DATA.y.mean())


def test_visits_give_the_mmrm_analysis():
    report = ancova("FEV1 ~ ARMCD + FEV1_BL + RACE", FEV, **VISITS)
    last = report.contrasts.to_frame().iloc[-1]
    assert [last.estimate, last.SE, last.df] == pytest.approx([4.42198, 1.67939, 131.87], rel=5e-5)
    text = " ".join(str(report).split())
    assert "PBO 105 68 69 71 67" in text
    assert text.index("TRT - PBO VIS4") < text.index("TRT - PBO VIS3")
    assert "at the last visit (VIS4), TRT minus PBO, was 4.42" in report.text
    assert len(str(report).split("\n")) <= 60


@pytest.mark.parametrize(
    "labels", [["Week 2", "Week 4", "Week 8", "Week 12"], [2.0, 4, 8, 12], ["pre", "mid", "post", "late"]]
)
def test_the_last_visit_is_the_last_in_time(labels):
    data = FEV.assign(AVISIT=np.array(labels)[FEV.AVISIT.cat.codes])
    report = ancova("FEV1 ~ ARMCD + RACE", data, **VISITS)
    assert report.contrasts.estimate.tolist() == pytest.approx(
        ancova("FEV1 ~ ARMCD + RACE", FEV, **VISITS).contrasts.estimate.tolist()
    )
    if labels[0] == "pre":
        with pytest.raises(AncovaError, match="Cannot tell the order"):
            ancova("FEV1 ~ ARMCD", data.sample(frac=1, random_state=0), **VISITS)


@pytest.mark.parametrize("labels", [["Baseline", "Week 2", "Week 4", "Week 12"], ["pre", "mid", "post", "late"]])
def test_an_alphabetical_order_is_not_taken_for_that_of_time(labels):
    data = FEV.assign(AVISIT=np.array(labels)[FEV.AVISIT.cat.codes])
    report = ancova("FEV1 ~ ARMCD", data.astype({"AVISIT": "category"}), **VISITS)
    assert f"at the last visit ({labels[-1]})" in report.text
    with pytest.raises(AncovaError, match="Cannot tell the order"):
        ancova("FEV1 ~ ARMCD", data.sort_values(["USUBJID", "AVISIT"]), **VISITS)
    with pytest.raises(AncovaError, match="Cannot tell the order"):
        ancova("FEV1 ~ ARMCD", data[::-1], **VISITS)  # the newest first


@pytest.mark.parametrize("labels", [["C1 D1", "C1 D8", "C1 D15", "C2 D15"], ["V1 w2", "V2 w4", "V3 w8", "V10 w12"]])
def test_visits_with_several_numbers_are_ordered_by_all_of_them(labels):
    data = FEV.assign(AVISIT=np.array(labels)[FEV.AVISIT.cat.codes]).sort_values(["USUBJID", "AVISIT"])
    assert ancova("FEV1 ~ ARMCD", data, **VISITS).difference_table.AVISIT.tolist() == labels


def test_where_the_numbers_of_visits_disagree_the_rows_must_not_contradict_them():
    data = FEV.assign(AVISIT=np.array(["C1 D22", "C2 D1", "C2 D8", "C2 D15"])[FEV.AVISIT.cat.codes])
    assert "last visit (C2 D15)" in ancova("FEV1 ~ ARMCD", data, **VISITS).text
    with pytest.raises(AncovaError, match="Cannot tell the order"):
        ancova("FEV1 ~ ARMCD", data.sort_values(["USUBJID", "AVISIT"]), **VISITS)


@pytest.mark.parametrize(
    "labels",
    [["5 days", "2 weeks", "3 months", "1 year"], ["Jan", "Feb", "Mar", "Apr"], ["9/11", "30/11", "1/12", "22/12"]],
)
def test_rows_that_were_sorted_by_their_labels_do_not_tell_the_time(labels):
    data = FEV.assign(AVISIT=np.array(labels)[FEV.AVISIT.cat.codes])
    assert ancova("FEV1 ~ ARMCD", data, **VISITS).difference_table.AVISIT.tolist() == labels
    with pytest.raises(AncovaError, match="Cannot tell the order"):
        ancova("FEV1 ~ ARMCD", data.sort_values(["USUBJID", "AVISIT"]), **VISITS)


@pytest.mark.parametrize(
    "labels",
    [["Baseline", "Day 2", "Day 4", "Follow-up"], ["2020-11-30", "2020-12-14", "2021-01-04", "2021-02-01"]],
)
def test_an_alphabetical_order_holds_where_the_labels_confirm_it(labels):
    data = FEV.assign(AVISIT=np.array(labels)[FEV.AVISIT.cat.codes]).set_index(["USUBJID", "AVISIT"], drop=False)
    assert ancova("FEV1 ~ ARMCD", data, **VISITS).difference_table.AVISIT.tolist() == labels


def test_categories_in_the_order_that_they_first_appear_are_not_taken_for_that_of_time():
    labels = ["Day 7", "Week 2", "Month 3", "Year 1"]
    data = FEV.assign(AVISIT=np.array(labels)[FEV.AVISIT.cat.codes])[2:]
    data["AVISIT"] = pd.Categorical(data.AVISIT, data.AVISIT.unique())
    assert ancova("FEV1 ~ ARMCD", data, **VISITS).difference_table.AVISIT.tolist() == labels


def test_the_script_keeps_the_rows_that_the_report_does():
    script = ancova('y ~ factor(arm, levels = c("Placebo", "High")) + x', DATA).r_code("trial.csv")
    assert 'is.na(d[["arm"]]) <- d[["arm"]] %in% "Low"' in script
    assert 'na.strings = ""' in script  # a level may be called NA


def test_a_change_score_has_no_transformation_to_undo():
    assert "To undo" not in str(ancova("I(y - x) ~ arm", DATA))
    assert "To undo" in str(ancova("log(t) ~ arm", DATA))


def test_the_script_gives_the_sizes_and_ratios_along_a_covariate():
    along = ancova("log(t) ~ arm * x", DATA, control="Placebo").r_code().split("# Slopes")[1].split("# Johnson")[0]
    assert 'type = "response"' in along
    assert "predict(differences) / rep(sqrt(as.vector(pooled)), each = 2)" in along


def test_intervals_beside_holms_p_values_are_said_to_be_unadjusted():
    assert "intervals were not adjusted" in ancova("cbind(y, other) ~ site + x", DATA).text


@pytest.mark.parametrize(("outcome", "cause"), [("FEV1", "equals FEV1_BL"), ("I(FEV1 - FEV1_BL)", "never varies")])
def test_a_baseline_among_the_visits_is_named(outcome, cause):
    data = FEV.assign(FEV1=FEV.FEV1.mask(FEV.AVISIT == "VIS1", FEV.FEV1_BL))
    with pytest.raises(AncovaError, match=f"{cause}.*AVISIT != 'VIS1'"):
        ancova(f"{outcome} ~ ARMCD + FEV1_BL", data, **VISITS)


def test_no_printed_test_depends_on_where_a_covariate_is_zero():
    def printed_tests(data):
        return str(ancova("FEV1 ~ ARMCD + FEV1_BL", data, **VISITS)).split("Type II tests")[1].split("Means of")[0]

    assert printed_tests(FEV) == printed_tests(FEV.assign(FEV1_BL=FEV.FEV1_BL - 40))


def test_the_control_of_numbered_arms_does_not_pass_to_another_factor():
    with pytest.raises(AncovaError, match=r"smoke holds numbers.*factor\(smoke\)"):
        ancova("bwt ~ smoke + factor(ht) + age", BIRTHS, control=0)


def test_risks_can_have_separate_slopes():
    asked, written = ancova("ok ~ arm + x", DATA, slopes="separate"), ancova("ok ~ arm * x", DATA)
    pd.testing.assert_frame_equal(asked.difference_table, written.difference_table)


def test_the_sentences_name_what_is_left_out_and_the_families_of_an_adjustment():
    without_events = DATA.assign(ok=DATA.ok.mask(DATA.arm == "Low", "no"))
    report = ancova("ok ~ arm + x", without_events, control="Placebo")
    assert report.text.endswith("The difference Low minus Placebo could not be estimated.")
    assert "after Tukey's adjustment within each site" in ancova("y ~ arm * site", DATA).text


def test_the_r_script_keeps_dunnetts_tests_beside_an_empty_cell():
    rows = DATA[(DATA.arm != "Low") | (DATA.site == "north")]
    script = ancova("y ~ arm * site", rows, control="Placebo").r_code()
    assert 'summary(as_written[c(1, 2, 3)], adjust = "mvt", by = "site", infer = TRUE' in script


def test_dunnetts_intervals_each_have_their_own_degrees_of_freedom():
    """They are 4 and 50 here. The limits are those of R's emmeans."""
    rows = DATA[(DATA.school < 9) & ((DATA.school % 3 != 1) | (DATA.index % 10 < 1))]
    with pytest.warns(AncovaWarning, match="singular"):
        report = ancova("y ~ arm + (1 | school)", rows, control="Placebo")
    assert list(report.difference_table["upper.CL"]) == pytest.approx([1.9082, -0.1193], abs=1e-3)


def test_numbered_visits_can_be_subset_and_given_a_simpler_covariance():
    data = FEV.assign(AVISIT=FEV.AVISIT.cat.codes * 4)
    report = ancova("FEV1 ~ ARMCD + AVISIT + cs(AVISIT | USUBJID)", data, subset="AVISIT < 12", **VISITS)
    assert "at the last visit (AVISIT 8)" in report.text
    assert "mmrm(FEV1 ~ ARMCD + AVISIT + ARMCD:AVISIT + cs(AVISIT | USUBJID), data = d," in report.r_code()


def test_random_terms_give_kenward_and_rogers_tests():
    report, fit = ancova("y ~ arm + x + (1 | school)", DATA), lmer("y ~ arm + x + (1 | school)", DATA)
    expected = fit.anova(type=2, ddf="Kenward-Roger").to_frame().loc["arm"]
    assert report.tests["arm"] == pytest.approx((expected["F value"], 2, expected["DenDF"]))
    assert "In a linear mixed model" in report.text


def test_clusters_give_their_errors_and_degrees_of_freedom():
    report = ancova("y ~ arm + x", DATA, cluster="school", slopes="equal")
    assert report.contrasts.SE[0] ** 2 == pytest.approx(vcovCL(report.fit, "~ school").loc["armLow", "armLow"])
    assert {*report.contrasts.df, *report.means.df, report.tests["arm"].denominator_df, report.slopes_test.df[1]} == {
        35
    }
    assert "(1 | school)" in report.checks["enough clusters"].call


def test_a_two_valued_outcome_gives_standardized_risks():
    """The error is that of the paper's formula, worked in R."""
    report = ancova("low ~ factor(smoke) + age + lwt", BIRTHS, control=0)
    risks = report.means.emmean.to_numpy()
    assert risks == pytest.approx([0.25659, 0.39722], abs=5e-6)
    assert (report.contrasts.estimate[0], report.contrasts.SE[0]) == pytest.approx((0.14063, 0.0697), abs=5e-5)
    odds = risks / (1 - risks)
    sizes = report.effect_sizes.iloc[0]
    assert [sizes["risk ratio"], sizes["odds ratio"]] == pytest.approx([risks[1] / risks[0], odds[1] / odds[0]])
    assert "Ye et al." in str(report)
    recoded = ancova("low ~ factor(smoke) + age + lwt", BIRTHS.assign(low=BIRTHS.low + 1))
    assert 'ancova("I(low != 2) ~ factor(smoke) + age + lwt"' in str(recoded)
    assert recoded.means.emmean.to_numpy() == pytest.approx(risks)
    assert str(ancova("low ~ factor(smoke) + age", BIRTHS, family="gaussian")).startswith("ANCOVA")


def test_under_confounding_the_variance_does_not_assume_a_trial():
    generator = np.random.default_rng(0)
    x = generator.normal(size=1000)
    data = {"x": x, "g": generator.random(1000) < expit(2 * x), "y": generator.random(1000) < expit(x)}
    assert "variance: sandwich" in " ".join(str(ancova("y ~ g + x", data)).split())


def test_a_randomized_trial_always_gets_the_prescribed_variance():
    generator = np.random.default_rng(1)
    for _ in range(15):
        x, arm = generator.normal(size=(2, 80)), generator.permutation(80) < 25
        data = {"g": arm, "x": x[0], "z": x[1], "y": generator.random(80) < expit(x[0] * np.where(arm, -1, 2))}
        assert ancova("y ~ g + x + z", data).groups.variance == "Ye et al., 2023"
    without_events = DATA.assign(ok=DATA.ok.mask(DATA.arm == "Low", "no"))
    assert ancova("ok ~ arm + x", without_events).groups.variance == "Ye et al., 2023"


def test_several_outcomes_over_visits_count_subjects():
    report = ancova("cbind(FEV1, log(FEV1)) ~ ARMCD", FEV, **VISITS)
    assert list(report.to_frame().N) == [197, 197]
    assert "last visit. For FEV1 (N = 197 subjects)" in report.text


def test_counts_give_rate_ratios():
    formula = "k ~ arm + x + offset(log(t))"
    report, fit = ancova(formula, DATA, family="poisson", control="High"), glm(formula, "poisson", DATA)
    assert list(report.effect_sizes["rate ratio"]) == pytest.approx(list(np.exp(fit.coef()[["armLow", "armPlacebo"]])))
    high = DATA[DATA.arm == "High"]
    assert report.mean_table.raw[0] == pytest.approx(high.k.sum() / high.t.sum())


def test_each_outcome_has_its_own_rows_and_holms_adjustment():
    report = ancova("cbind(y, other) ~ arm + x", DATA)
    table = report.to_frame()
    alone = [lm(f"{name} ~ x + arm", DATA).anova()["Pr(>F)"]["arm"] for name in table.index]
    assert list(table.N) == [360, 308]
    assert list(table["Pr(>F) Holm"]) == pytest.approx(list(p_adjust(alone, "holm")))
    assert report["other"].fit.nobs == 308


@pytest.mark.parametrize(
    ("formula", "data", "arguments", "plots"),
    [
        ("FEV1 ~ ARMCD", FEV, VISITS, 3),
        ("y ~ arm + (1 | school)", DATA, {}, 2),
        ("ok ~ arm + x", DATA, {"cluster": "school"}, 1),
        ("cbind(y, ok) ~ site + x", DATA, {"robust": True}, 2),
    ],
)
def test_each_kind_goes_to_word_and_r_and_survives_pickling(formula, data, arguments, plots, tmp_path):
    docx, _ = pytest.importorskip("docx"), pytest.importorskip("matplotlib")
    report = ancova(formula, data, **arguments)
    report.to_docx(tmp_path / "report.docx")
    document = docx.Document(tmp_path / "report.docx")
    assert len(document.inline_shapes) == plots
    assert document.tables
    assert document.paragraphs[-1].text == report.text
    copy = pickle.loads(pickle.dumps(report))
    assert (str(copy), copy.r_code()) == (str(report), report.r_code())


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ arm", {"control": "placebo"}, "not a level of arm, which has 'High'"),
        ("y ~ site + arm", {"control": "Placebo"}, 'give compare="arm"'),
        ("y ~ arm + x", {"compare": "x"}, "Unknown factor in compare"),
        ("y ~ arm", {"weights": "t"}, "Unknown weights"),
        ("ok ~ arm", {"weights": "equal"}, "does not go with standardized means"),
        ("y ~ arm", {"subject": "school"}, "go together"),
        ("y ~ arm", {"subject": "school", "visit": "site", "cluster": "school"}, "cluster= does not go with subject="),
        ("y ~ arm + (1 | school)", {"subject": "school", "visit": "site"}, "Random terms do not go with"),
        ("y ~ arm + us(site | school)", {}, "needs subject= and visit="),
        ("y ~ arm + (1 | school)", {"robust": True}, "robust=True does not go with random terms"),
        ("ok ~ arm + (1 | school)", {}, "A two-valued outcome does not go with random terms"),
        ("y ~ arm", {"cluster": "school", "robust": True}, "does not go with cluster="),
        ("y ~ arm", {"cluster": "arm"}, "cannot be a term too"),
        ("y ~ arm", {"cluster": "schol"}, "Did you mean 'school'"),
        ("y ~ arm", {"cluster": "other"}, "Some rows have no other"),
        ("y ~ arm", {"cluster": "school", "subset": "school < 3"}, "lies within one school"),
        ("y ~ arm", {"family": "binomial"}, "needs an outcome with two values"),
        ("k ~ arm + offset(log(t))", {}, "offset is for the exposure"),
        ("ok ~ arm + y", {}, "no finite estimates"),
        ("ok ~ site", {"subset": "site == 'north' | ok == 'no'"}, "never varies where site is south"),
        ("cbind(y, y) ~ arm", {}, "each of them once"),
        ("cbind(y, site) ~ arm", {}, "For the outcome site"),
    ],
)
@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_what_makes_no_sense_is_refused_by_name(formula, arguments, message):
    with pytest.raises(AncovaError, match=message):
        ancova(formula, DATA, **arguments)
