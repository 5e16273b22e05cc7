"""What R's transcripts cannot show: wide data, dropped subjects, covariates, sentences and the plot."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova as A

obk, wide, growth = map(A.load_dataset, ("obk", "OBrienKaiser", "Orthodont"))
COLUMNS = [name for name in wide if "." in name]
WITHIN = ["phase", "hour"]


def table(fit):
    return fit.anova_table.to_frame()


def caught(call, words):
    with pytest.warns(A.AncovaWarning, match=words) as record:
        fit = call()
    return fit, str(record[-1].message)


def test_wide_data_gives_the_table_of_long_data():
    levels = {"phase": ["pre", "post", "fup"], "hour": range(1, 6)}
    fit = A.aov_ez(None, COLUMNS, wide, "treatment", levels)
    assert str(fit) == str(A.aov_ez("id", "value", obk, "treatment", WITHIN))
    means = A.emmeans(A.aov_ez(None, COLUMNS, wide, within=levels), WITHIN).to_frame().set_index(WITHIN)["emmean"]
    assert means["post", "2"] == pytest.approx(wide["post.2"].mean())


def test_the_order_of_rows_and_awkward_names_do_not_matter():
    odd = obk.sample(frac=1, random_state=1).rename(columns={"id": "who is", "hour": "2 h", "value": "my `score`"})
    fit = A.aov_ez("who is", "my `score`", odd, "gender", ["phase", "2 h"], observed="2 h")
    assert_allclose(table(fit), table(A.aov_ez("id", "value", obk, "gender", WITHIN, observed="hour")), atol=1e-12)
    assert A.emmeans(fit, "2 h").to_frame()["2 h"].tolist() == ["1", "2", "3", "4", "5"]


def test_two_occasions_give_the_paired_t_test():
    fit, test = A.aov_ez(None, ["pre.1", "post.1"], wide), A.t_test(wide["pre.1"], wide["post.1"], paired=True)
    assert table(fit)["Pr(>F)"].item() == pytest.approx(test.p_value)


@pytest.mark.parametrize("shape", ["long", "wide", "repeated"])
def test_dropped_subjects_are_named_with_a_call_that_keeps_them(shape):
    lost = growth.assign(distance=growth["distance"].mask((growth["Subject"] == "F03") & (growth["age"] == 12)))
    if shape == "wide":
        lost = lost.pivot(index=["Subject", "Sex"], columns="age", values="distance").add_prefix("at").reset_index()
    lost = pd.concat([lost, lost]) if shape == "repeated" else lost
    dv = ["at8", "at10", "at12", "at14"] if shape == "wide" else "distance"
    fit, message = caught(lambda: A.aov_ez("Subject", dv, lost, "Sex", "age", fun_aggregate="mean"), "'F03'")
    assert (fit.dropped, fit.nobs) == (["F03"], 26)
    kept = eval(re.search(r"mmrm\(.*\)", message)[0], {"mmrm": A.mmrm, "lost": lost, "fit": fit})  # noqa: S307
    assert (kept.nobs, len(kept.names)) == (107, 8)


def test_a_group_need_be_given_only_once_for_each_subject():
    sparse = obk.assign(gender=obk["gender"].where(~obk.duplicated("id")))
    assert str(A.aov_ez("id", "value", sparse, "gender", WITHIN)) == str(A.aov_ez("id", "value", obk, "gender", WITHIN))


def test_missing_trials_drop_a_subject_unless_passed_over():
    gap = obk.assign(value=obk["value"].mask(np.arange(len(obk)) == 0))
    fit, _ = caught(lambda: A.aov_ez("id", "value", gap, within="phase", fun_aggregate="median"), "1 ID")
    assert fit.nobs == 15
    assert A.aov_ez("id", "value", gap, within="phase", fun_aggregate=np.median, na_rm=True).nobs == 16


@pytest.mark.parametrize("between", ["treatment + age", "treatment * age"])
def test_the_zero_of_a_covariate_changes_no_test(between):
    formula = f"value ~ {between} + Error(id/(phase * hour))"
    centred = A.aov_car(formula, obk, factorize=False)
    shifted, _ = caught(lambda: A.aov_car(formula, obk.assign(age=obk["age"] + 40), factorize=False), "NOT centered")
    assert_allclose(table(shifted), table(centred))
    assert str(shifted) == f"{centred}\nNote: tested at the mean of age, and not at zero."
    means = [
        A.emmeans(fit, "phase", at={"age": age}).to_frame()["emmean"] for fit, age in ((shifted, 42), (centred, 2))
    ]
    assert_allclose(*means)


def test_between_subjects_alone_it_is_the_ancova_of_lm():
    fiber = A.load_dataset("fiber").assign(id=range(15))
    fit = A.aov_ez("id", "strength", fiber, "machine", covariate="diameter")
    assert_allclose(table(fit)["F"], A.Anova(A.lm("strength ~ machine + diameter", fiber))["F value"][:2])
    assert "Note" not in str(fit)


def test_few_subjects_still_get_their_correction():
    few = obk[obk["id"].isin(obk["id"].unique()[[0, 6, 12]]) & (obk["phase"] == "pre")]
    fit = A.aov_ez("id", "value", few, within="hour")
    scores = few.pivot(index="id", columns="hour", values="value").to_numpy(dtype=float)
    roots = np.linalg.eigvalsh(np.cov((scores - scores.mean(axis=1, keepdims=True)).T))
    assert table(fit)["num Df"].item() == pytest.approx(roots.sum() ** 2 / (roots**2).sum())
    assert fit.summary().sphericity_tests.empty
    assert "singular" in str(fit.Anova)


def test_the_sentences_have_the_corrected_degrees_of_freedom():
    fit = A.aov_ez("id", "value", obk, "treatment", WITHIN, anova_table={"es": "pes"})
    assert fit.text.startswith("In a mixed analysis of variance of value (N = 16, Greenhouse-Geisser corrected")
    assert "treatment was not statistically significant, F(2, 13) = 2.91, p = .090," in fit.text
    assert (
        "The treatment x phase interaction was statistically significant, F(3.48, 22.64) = 5.43, p = .004" in fit.text
    )
    assert fit.text.count("partial eta squared") == 7


def test_fitted_values_and_residuals_add_up_by_subject_and_occasion():
    fit = A.aov_ez("id", "value", obk, "treatment", WITHIN)
    observed = obk.astype(dict.fromkeys(["id", *WITHIN], str)).set_index(["id", *WITHIN])["value"]
    assert_allclose((A.fitted(fit) + A.residuals(fit))[observed.index], observed)


def test_the_plot_has_the_within_subject_intervals_of_afex():
    fit = A.aov_ez("id", "value", obk, "gender", WITHIN)
    means = A.afex_plot(fit, "phase", "gender", error="within", return_="data")["means"]
    assert_allclose(means["error"], [0.3530269, 0.3759908, 0.5171896, 0.2665643, 0.3250458, 0.4427827], rtol=1e-6)
    assert_allclose(means["lower"], [5.165224, 4.485923, 2.777041, 6.119675, 5.356389, 3.702985], rtol=1e-6)
    lines = A.afex_plot(fit, "phase", "gender", error="within").axes[0].lines
    assert_allclose(np.ravel([line.get_ydata() for line in lines if line.get_gid() == "estimate"]), means["y"])
    assert sum(len(line.get_ydata()) for line in lines if line.get_gid() == "points") == 48


@pytest.mark.parametrize("error", ["model", "between", "none"])
def test_the_plot_has_a_panel_for_each_level(error):
    fit = A.aov_ez("id", "value", obk, "gender", WITHIN)
    figure = A.afex_plot(fit, "~ hour", panel="phase", error=error, error_ci=False, data_plot=False)
    assert [panel.get_title() for panel in figure.axes] == ["phase = fup", "phase = post", "phase = pre"]


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: A.aov_ez("id", "value", obk), "nothing to test"),
        (lambda: A.aov_ez("id", "value", obk, "phase", "phase"), "two roles"),
        (lambda: A.aov_ez("id", "gender", obk, within="phase"), "must be numeric"),
        (lambda: A.aov_ez("id", "value", obk, within="gender"), "varies within no subject"),
        (lambda: A.aov_ez("id", "value", obk, within="phase", covariate="hour"), "more than one between subjects"),
        (lambda: A.aov_ez("id", "value", obk, within="phase", observed="sex"), "Unknown variable in observed"),
        (lambda: A.aov_ez("id", "value", obk, within="phase", fun_aggregate="mode of"), "fun_aggregate"),
        (lambda: A.aov_ez("id", "value", obk, within="phase", anova_table={"size": 1}), "Unknown argument"),
        (lambda: A.aov_ez("id", "age", obk, within="phase"), "error of phase is 0"),
        (lambda: A.aov_ez("id", "value", obk, ["treatment", "age"], "phase"), "Rank deficient"),
        (lambda: A.aov_ez("id", "value", obk.query("phase != 'pre' or hour == hour.iloc[0]"), None, WITHIN), "Empty"),
        (lambda: A.aov_ez("id", "value", obk.assign(t=np.arange(240) * 0.5), within="t"), "few of the 240"),
        (lambda: A.aov_ez(None, COLUMNS, wide, within={"phase": ["pre", "post"]}), "each of the 15 columns"),
        (lambda: A.aov_ez("gender", COLUMNS, wide), "one row for each subject"),
        (lambda: A.aov_ez(None, ["pre.1", "gender"], wide), "must be numeric"),
        (lambda: A.aov_car("value ~ treatment", obk), r"one Error\(\)"),
        (lambda: A.afex_plot(A.lm("value ~ phase", obk), "phase"), "emmip"),
        (lambda: A.afex_plot(A.aov_ez("id", "value", obk, "gender"), "gender", error="within"), "needs a factor"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(A.AncovaError, match=cause):
        call()


def test_mauchly_test_points_to_the_summary_instead_of_testing_the_raw_occasions():
    with pytest.raises(A.AncovaError, match=r"summary\(fit\) has Mauchly's test"):
        A.mauchly_test(A.aov_ez("Subject", "distance", growth, "Sex", "age"))


@pytest.mark.parametrize(
    "right", ["Error(Subject/cut(age, 2))", "Error(Subject/(age > 10))", "log(age) + Error(Subject/age)"]
)
def test_a_function_of_the_occasions_is_not_passed_over(right):
    with pytest.raises(A.AncovaError, match="Add that to the data as a column"):
        A.aov_car(f"distance ~ Sex + {right}", growth)


def test_factor_around_the_occasions_changes_nothing():
    wrapped = A.aov_car("distance ~ Sex * factor(age) + Error(Subject/factor(age))", growth)
    assert str(wrapped) == str(A.aov_ez("Subject", "distance", growth, "Sex", "age"))


def test_epsilons_are_rounded_as_in_any_anova_table():
    tests = A.summary(A.aov_ez("Subject", "distance", growth, "Sex", "age")).univariate
    columns = tests.corrections.columns | {"GG eps": np.array([0.5123456, 0.0912345678])}
    text = str(replace(tests, corrections=replace(tests.corrections, columns=columns)))
    assert " 0.51235 " in text
    assert " 0.09123 " in text
