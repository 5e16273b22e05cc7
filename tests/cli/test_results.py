"""The command prints what the functions return, which the transcripts hold against R."""

import io
import json
import re
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import ancova
from ancova import load_dataset

FORMULA = "strength ~ machine + diameter"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_summary_and_table_of_a_data_set(run):
    fit = ancova.lm("gamble ~ sex * income", load_dataset("teengamb"))
    assert run("teengamb", "gamble ~ sex * income", "--type", "1") == (0, f"{fit.summary()}\n{fit.anova()}\n", "")


@pytest.mark.parametrize(
    "model",
    [
        ["fiber", FORMULA],
        ["birthwt", "low ~ smoke + lwt", "--family", "binomial"],
        ["birthwt", "ftv ~ smoke + lwt", "--family", "quasipoisson"],
        ["lung", "Surv(time, status) ~ sex + age"],
    ],
    ids=str,
)
def test_both_tables_where_the_order_changes_a_test(run, model):
    _, sequential, adjusted = re.split(r"Sequential \(type I\) tests.*\n|\nType II tests: .*\n", run(*model).out)
    assert run(*model, "--type", "1").out.endswith(sequential)
    assert "Type II tests" in adjusted


@pytest.mark.parametrize("family", [[], ["--family", "gaussian"]])
def test_one_table_for_a_balanced_design(run, family):
    model = ["warpbreaks", "breaks ~ wool * tension", *family]
    assert run(*model) == run(*model, "--type", "1")
    assert strict_json(run(*model, "--json").out)["anova_type_2"] is None


def test_json_keeps_the_sequential_table_and_adds_the_other(run):
    document = strict_json(run("fiber", FORMULA, "--json").out)
    assert document["anova"][0]["statistic"] == pytest.approx(27.593, abs=1e-3)
    assert document["anova_type_2"][0]["p.value"] == pytest.approx(0.1181, abs=1e-4)


@pytest.mark.parametrize("family", [[], ["--family", "gaussian"]])
def test_robust_reaches_every_test(run, family):
    fit = ancova.lm(FORMULA, load_dataset("fiber"))
    vcov = ancova.vcovHC(fit)
    command = ["fiber", FORMULA, "--robust", "--emmeans", "machine", *family]
    document = strict_json(run(*command, "--json").out)
    assert [row["std.error"] ** 2 for row in document["coefficients"]] == pytest.approx(vcov.to_numpy().diagonal())
    assert document["anova"][1]["statistic"] == pytest.approx(document["coefficients"][3]["statistic"] ** 2)
    assert document["fit"].get("p.value") is None
    assert run(*command).out.endswith(f"{ancova.emmeans(fit, 'machine', vcov_=vcov)}\n")


def test_a_file_and_standard_input(run, monkeypatch):
    expected = (0, run("fiber", FORMULA).out.replace("data = fiber", "data = data"), "")
    assert run("fiber.csv", FORMULA) == expected
    monkeypatch.setattr(sys, "stdin", io.StringIO("Title\r\n" + Path("fiber.csv").read_text().replace(",", ";")))
    assert run("-", FORMULA) == expected


def test_factor_columns(run):
    assert "\ndose2 " in run("ToothGrowth", "len ~ dose", "--factor", "dose").out
    assert "\ncyl6 " in run("mtcars", "mpg ~ cyl + gear", "--factor", "cyl,gear").out


def test_weights_and_subset(run):
    fit = ancova.lm("mpg ~ hp", load_dataset("mtcars"), weights="1/wt", subset="cyl > 4")
    assert str(fit.summary()) in run("mtcars", "mpg ~ hp", "--weights", "1/wt", "--subset", "cyl > 4").out


@pytest.mark.parametrize(("flag", "kind"), [("2", 2), ("III", 3)])
def test_table_type(run, flag, kind):
    table = ancova.Anova(ancova.lm(FORMULA, load_dataset("fiber")), type=kind)
    assert run("fiber", FORMULA, "--type", flag).out.endswith(f"{table}\n")


def test_emmeans(run):
    fit = ancova.lm("log(strength) ~ machine * diameter", load_dataset("fiber"))
    means = ancova.emmeans(fit, "pairwise ~ machine | diameter", at={"diameter": [20, 27.5]}, type="response")
    options = ["--emmeans", "pairwise ~ machine | diameter", "--at", "diameter=20,27.5", "--response"]
    assert run("fiber", "log(strength) ~ machine * diameter", *options).out.endswith(f"\n{means}\n")


def test_glm(run):
    fit = ancova.glm("low ~ smoke", family=ancova.binomial(link="probit"), data=load_dataset("birthwt"))
    outcome = run("birthwt", "low ~ smoke", "--family", "binomial", "--link", "probit")
    assert outcome == (0, f"{fit.summary()}\n{fit.anova()}\n", "")


def test_json_has_full_precision_and_null_for_missing(run):
    formula = "strength ~ diameter + I(2 * diameter)"
    fit = ancova.lm(formula, load_dataset("fiber"))
    document = strict_json(run("fiber", formula, "--json").out)
    assert [row["estimate"] for row in document["coefficients"]] == [*ancova.coef(fit)[:2], None]
    assert document["fit"]["r.squared"] == fit.summary().r_squared
    assert [(row["term"], row["p.value"] is None) for row in document["anova"]] == [
        ("diameter", False),
        ("Residuals", True),
    ]


def test_json_of_glm_emmeans(run):
    options = ["--family", "poisson", "--emmeans", "wool", "--emmeans", "pairwise ~ tension", "--json"]
    plain, pairwise = strict_json(run("warpbreaks", "breaks ~ wool + tension", *options).out)["emmeans"]
    assert [(row["wool"], row["df"]) for row in plain["means"]] == [("A", None), ("B", None)]
    assert [row["contrast"] for row in pairwise["contrasts"]] == ["L - M", "L - H", "M - H"]


def test_report(run):
    assert run("fiber.csv", FORMULA, "--report", "out.html")[:2] == run("fiber.csv", FORMULA)[:2]
    page = Path("out.html").read_text(encoding="utf-8")
    assert "machine" in page
    assert page.rstrip().endswith("</html>")


@pytest.mark.parametrize("options", [[], ["--factor", "dose", "--type", "2", "--emmeans", "dose"]])
def test_parquet_folder(run, options):
    data = load_dataset("ToothGrowth").astype({"supp": str})
    data.to_csv("all.csv", index=False)
    Path("parts").mkdir()
    for start in range(0, 60, 20):
        data.iloc[start : start + 20].to_parquet(f"parts/{start}.parquet", index=False)
    status, out, err = run("parts", "len ~ supp + dose", *options)
    assert (status, out) == run("all.csv", "len ~ supp + dose", *options)[:2]
    assert "100% Completed" in err


def test_a_survival_response_gets_a_cox_model(run):
    fit = ancova.coxph("Surv(time, status) ~ age", load_dataset("lung"))
    assert run("lung", "Surv(time, status) ~ age") == (0, f"{fit.summary()}\n{fit.anova()}\n", "")


def test_error_strata(run):
    formula = "yield ~ N * P + Error(block)"
    assert run("npk", formula).out == f"{ancova.aov(formula, load_dataset('npk')).summary()}\n"
    rows = strict_json(run("npk", formula, "--json").out)["anova"]
    assert [row["stratum"] for row in rows] == ["block", *["Within"] * 4]


def test_whole_numbers_in_the_first_file_of_a_folder_do_not_round_the_rest(run):
    data = load_dataset("ToothGrowth").sort_values("dose", ascending=False)
    Path("parts").mkdir()
    data[:40].astype({"dose": int}).to_parquet("parts/1.parquet", index=False)
    data[40:].to_parquet("parts/2.parquet", index=False)
    for options in ([], ["--factor", "dose"]):
        expected = run("ToothGrowth", "len ~ dose", *options).out.replace("data = ToothGrowth", "data = data")
        assert run("parts", "len ~ dose", *options).out == expected


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("fiber.tsv", lambda data, name: data.to_csv(name, sep="\t", index=False)),
        ("fiber.csv.gz", lambda data, name: data.to_csv(name, index=False)),
        ("fiber.xlsx", lambda data, name: data.to_excel(name, index=False)),
        ("fiber.parquet", pd.DataFrame.to_parquet),
        ("fiber.dta", pd.DataFrame.to_stata),
        ("fiber.sav", pyreadstat.write_sav),
    ],
)
def test_every_format_gives_the_same_text(run, monkeypatch, name, write):
    write(load_dataset("fiber").astype({"machine": object}), name)
    expected = run("fiber.csv", FORMULA)
    assert run(name, FORMULA) == expected
    with open(name) as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert run("-", FORMULA, *["--format", "stata"] * name.endswith(".dta")) == expected


def test_piped_text_is_utf_8_in_any_locale(run, monkeypatch):
    Path("fiber.csv").write_text(Path("fiber.csv").read_text().replace("C,", "Zürich,"), encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding="ascii"))
    assert run("fiber.csv", FORMULA).status == 0
    assert "machineZürich".encode() in written.getvalue()


@pytest.mark.parametrize(("short", "specs"), [("supp | dose", "~ supp | dose"), ("supp,dose", "~ supp * dose")])
def test_specs_without_a_tilde_and_values_in_several_options(run, short, specs):
    model = ["ToothGrowth", "len ~ supp * dose", "--factor", "dose"]
    whole = run(*model, "--emmeans", specs, "--at", "dose=0.5,2")
    assert whole.status == 0
    assert run(*model, "--emmeans", short, "--at", "dose=0.5", "--at", "dose=2") == whole


def test_the_report_gets_the_subset_and_its_own_options(run):
    options = ["--subset", "diameter > 20", "--robust", "--slopes", "separate", "--type", "3"]
    assert run("fiber", FORMULA, "--report", "out.html", *options).status == 0
    arguments = {"subset": "diameter > 20", "robust": True, "slopes": "separate", "type": 3}
    report = ancova.ancova(FORMULA, load_dataset("fiber"), **arguments)
    assert Path("out.html").read_text(encoding="utf-8") == report.to_html()


def test_a_logistic_report_is_not_printed_beside_a_linear_model(run):
    births = load_dataset("birthwt")
    births.assign(ill=births.low.map({0: "no", 1: "yes"}), dose=births.smoke * 0.5).to_csv("births.csv", index=False)
    for outcome in ("low", "ill"):
        result = run("births.csv", f"{outcome} ~ factor(smoke) + age", "--report", "out.html")
        assert result.out.startswith("Logistic regression")
        assert "Logistic regression" in Path("out.html").read_text(encoding="utf-8")
    assert "0.5 - 0" in run("births.csv", "bwt ~ factor(dose)", "--control", "0.0").out


def test_a_folder_keeps_the_types_of_its_columns_and_may_have_odd_ones_that_are_not_used(run):
    data = load_dataset("ToothGrowth").assign(note=1, is_even=pd.array([None, *[True, False] * 29, True]))
    data["len"] = [Decimal(str(value)) for value in data["len"]]
    data.to_parquet("all.parquet", index=False)
    data[:30].to_parquet("parts", partition_cols=["dose"], index=False)
    data[30:].astype({"note": str}).to_parquet("parts", partition_cols=["dose"], index=False)
    whole, parts = (strict_json(run(name, "len ~ . - note", "--json").out) for name in ("all.parquet", "parts"))
    estimates = [{row["term"]: row["estimate"] for row in each["coefficients"]} for each in (whole, parts)]
    assert estimates[1] == pytest.approx(estimates[0])


@pytest.mark.parametrize(
    ("name", "formula", "options", "function", "arguments"),
    [
        ("sleepstudy", "Reaction ~ Days + (Days | Subject)", [], "lmer", {}),
        (
            "cbpp",
            "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)",
            ["--family", "binomial"],
            "glmer",
            {"family": "binomial"},
        ),
        ("fev", "FEV1 ~ ARMCD * AVISIT + ar1(AVISIT | USUBJID)", [], "mmrm", {}),
    ],
)
def test_random_terms_and_covariance_structures_choose_the_model(run, name, formula, options, function, arguments):
    fit = getattr(ancova, function)(formula, load_dataset(name), **arguments)
    document = json.loads(run(name, formula, *options, "--json").out)
    assert [row["estimate"] for row in document["coefficients"]] == pytest.approx(list(fit.tidy()["estimate"]))
    assert [row["term"] for row in document["anova"]] == list(fit.formula.term_labels)
    assert "Type II" in run(name, formula, *options).out


def test_an_option_that_describes_the_study_prints_the_report(run):
    formula, study = "FEV1 ~ ARMCD + FEV1_BL + RACE", {"subject": "USUBJID", "visit": "AVISIT", "control": "PBO"}
    options = [word for name, value in study.items() for word in (f"--{name}", value)]
    report = ancova.ancova(formula, load_dataset("fev"), weights="proportional", **study)
    assert run("fev", formula, *options, "--weights", "proportional").out == f"{report}\n"
    document = json.loads(run("fev", formula, *options, "--json").out)
    assert document["coefficients"] is None
    assert document["report"]["differences"][-1]["estimate"] == pytest.approx(4.42198, abs=1e-5)


def test_several_outcomes_go_to_a_word_file(run):
    docx = pytest.importorskip("docx")
    outcome = run("iris", "cbind(Sepal.Width, Petal.Width) ~ Species", "--report", "out.docx")
    assert "Holm p" in outcome.out
    assert docx.Document("out.docx").tables[0].cell(2, 0).text == "Petal.Width"


def test_several_responses_get_both_tables(run):
    assert "Type II MANOVA Tests" in run("mtcars", "cbind(mpg, hp) ~ wt + qsec").out
    assert "Type II" not in run("ToothGrowth", "cbind(len, log(len)) ~ supp + dose").out


def test_a_cox_model_with_clusters_gets_wald_tests(run):
    fit = ancova.coxph(formula := "Surv(time, status) ~ age + sex + cluster(inst)", load_dataset("lung"))
    assert run("lung", formula) == (0, f"{fit.summary()}\n{ancova.Anova(fit, 2, 'Wald')}\n", "")


@pytest.mark.parametrize(("specs", "n_contrasts"), [("~ .", 0), ("pairwise ~ .", 19)])
def test_json_keeps_the_contrasts_of_several_sets_apart_from_their_means(run, specs, n_contrasts):
    (tables,) = strict_json(run("warpbreaks", "breaks ~ wool * tension", "--emmeans", specs, "--json").out)["emmeans"]
    assert [row["emmean"] > 0 for row in tables["means"]] == [True] * 11
    assert [0 < row["p.value"] <= 1 for row in tables.get("contrasts", [])] == [True] * n_contrasts
