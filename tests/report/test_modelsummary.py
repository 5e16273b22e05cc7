"""modelsummary shows the numbers of the functions that the transcripts hold against R."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError, lm, load_dataset, modelsummary

CARS = load_dataset("mtcars")
SMALL, LARGE = lm("mpg ~ wt", CARS), lm("mpg ~ hp + wt + I(2 * wt)", CARS)
AWKWARD = r"# 50% of <b>x_1</b> & \input{y} $"


def shown(table, statistic, model=0):
    return table.to_frame().xs(statistic, level="statistic").iloc[:, model].dropna()


def test_terms_line_up_and_aliased_ones_are_left_out():
    table = modelsummary({"Crude": SMALL, "Adjusted": LARGE}, statistic="conf.int", conf_level=0.9)
    assert list(table.to_frame()) == ["Crude", "Adjusted"]
    assert table.terms == ["(Intercept)", "wt", "hp"]
    assert shown(table, "estimate").to_dict() == SMALL.coef().to_dict()
    assert shown(table, "conf.low", 1).to_dict() == pytest.approx(LARGE.confint(level=0.9)["5 %"].dropna().to_dict())
    assert shown(table, "", 1)[["Num.Obs.", "AIC"]].tolist() == [32, ancova.AIC(LARGE)]


def test_stars_go_by_p_value():
    assert re.search(
        r"-5\.344\*\*\* +-3\.878\*\*\*\n.*\nhp +-0\.032\*\*\n", str(modelsummary([SMALL, LARGE], stars=True))
    )
    assert str(modelsummary(SMALL, stars={"†": 0.05})).endswith("† p < 0.05")


def test_one_fit_under_several_kinds_of_error():
    robust, clustered = ancova.vcovHC(SMALL, type="HC1"), ancova.vcovCL(SMALL, cluster="~ cyl")
    table = modelsummary(SMALL, vcov=["classical", "HC1", "~ cyl", ancova.vcovHC], statistic=["std.error", "p.value"])
    for model, matrix in enumerate([SMALL.vcov(), robust, clustered, ancova.vcovHC(SMALL)]):
        np.testing.assert_allclose(shown(table, "std.error", model), np.sqrt(np.diag(matrix)))
    np.testing.assert_allclose(shown(table, "p.value", 1), ancova.coeftest(SMALL, robust).to_frame().iloc[:, 3])
    assert table.error_kinds == ("Classical", "HC1", "by: cyl", "Custom")


@pytest.mark.parametrize("form", [pd.DataFrame, np.array, lambda matrix: matrix.to_numpy().tolist(), lambda m: [m]])
def test_a_matrix_in_any_form_is_one_covariance(form):
    table = modelsummary(SMALL, vcov_=form(4 * SMALL.vcov()))
    assert len(table.models) == 1
    np.testing.assert_allclose(shown(table, "std.error"), 2 * SMALL.standard_errors)


def test_odds_and_hazard_ratios_beside_a_linear_model():
    lung = load_dataset("lung")
    logistic, cox = ancova.glm("status == 2 ~ age", "binomial", lung), ancova.coxph("Surv(time, status) ~ age", lung)
    fits = [lm("time ~ age", lung), logistic, cox]
    table = modelsummary(fits, exponentiate=[False, True, True], statistic="conf.int")
    assert shown(table, "estimate")["age"] < 0
    for model in (1, 2):
        np.testing.assert_allclose(
            shown(table, "conf.high", model), np.exp(ancova.confint_default(fits[model]).iloc[:, 1])
        )
    assert shown(table, "", 2)[["Num.Obs.", "Num.Events"]].tolist() == [228, 165]
    assert "R2" not in shown(table, "", 2)


def test_rows_can_be_chosen_renamed_and_merged():
    fits = [SMALL, lm("mpg ~ log(wt)", CARS)]
    table = modelsummary(fits, coef_map={"wt": "Weight", "log(wt)": "Weight"}, gof_map={"sigma": "s"}, statistic=None)
    assert table.to_frame().index.get_level_values("term").tolist() == ["Weight", "s"]
    table = modelsummary(LARGE, coef_omit="Intercept", coef_rename={"hp": "Power"}, gof_omit="IC|Log|R2")
    assert (table.terms, list(table.fit_statistics)) == (["Power", "wt"], ["Num.Obs."])


def test_a_small_error_is_not_shown_as_zero():
    assert "(0.00056)" in str(modelsummary(lm("mpg ~ I(1000 * wt)", CARS)))


@pytest.fixture
def awkward():
    return modelsummary({AWKWARD: SMALL}, coef_rename={"wt": AWKWARD}, stars=True, title=AWKWARD, notes=AWKWARD)


def test_text_stays_text_in_html_and_markdown(awkward):
    texts = []
    parser = HTMLParser()
    parser.handle_data = lambda data: texts.append(data.strip())
    parser.feed(awkward.to_html())
    assert texts.count(AWKWARD) == 4
    *_, legend, note = awkward.to_markdown().split("\n\n")
    assert legend.startswith(r"\+ p < 0.1, \* p")
    assert note == r"\# 50% of &lt;b>x\_1&lt;/b> \& \\input{y} \$"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(awkward, tmp_path):
    source = (
        "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + awkward.to_latex() + "\\end{document}"
    )
    (tmp_path / "table.tex").write_text(source, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "table.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout


def test_the_extension_chooses_what_is_written(tmp_path):
    table = modelsummary(SMALL, tmp_path / "fits.tex", 2)
    assert (tmp_path / "fits.tex").read_text() == table.to_latex(digits=2) + "\n"


@pytest.mark.parametrize(
    ("models", "arguments", "words"),
    [
        ([], {}, "at least one"),
        ([SMALL.summary()], {}, "fitted model"),
        (SMALL, {"output": LARGE}, "as one list"),
        (SMALL, {"output": "latex"}, "to_latex"),
        (SMALL, {"fmt": "%.2f"}, "fmt must be"),
        (SMALL, {"statistic": "se"}, "std.error"),
        (SMALL, {"vcov_": "HC9"}, "HC3"),
        (SMALL, {"vcov_": -np.eye(2)}, "negative variance"),
        ([SMALL, LARGE], {"vcov_": ["HC1"] * 3}, "3 entries for 2 fits"),
        (SMALL, {"stars": {"*": 5}}, "between 0 and 1"),
        (SMALL, {"coef_map": ["Wt"]}, "Did you mean 'wt'"),
        (SMALL, {"coef_omit": "(Intercept"}, "regular expression"),
        (SMALL, {"coef_omit": "."}, "No coefficient"),
        (SMALL, {"coef_rename": ["wt"]}, "dict"),
        (LARGE, {"coef_rename": {"hp": "wt"}}, "Two coefficients"),
    ],
)
def test_bad_arguments_are_refused(models, arguments, words):
    with pytest.raises(AncovaError, match=words):
        modelsummary(models, **arguments)


def test_a_long_note_does_not_stretch_the_latex_table():
    assert modelsummary(SMALL, notes="A long note. " * 12).to_latex().count(r"\multicolumn") > 2


def test_a_fit_without_residual_freedom_shows_estimates_alone():
    table = modelsummary(lm("y ~ x", {"y": [1, 2], "x": [1, 3]}), statistic=["conf.int", "p.value"], gof_map=[])
    assert [line.split() for line in str(table).split("\n") if line.strip(" -")][1:] == [
        ["(Intercept)", "0.500"],
        ["x", "0.500"],
    ]
