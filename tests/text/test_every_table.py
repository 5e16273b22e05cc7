"""Every result that has a table can go into a paper, whatever its labels. A new kind of result needs a call here."""

import functools
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import ancova
from ancova.report.layout.document import Document
from ancova.text.result import Result, Table

LABELS = {"A": "<b>5%", "B": "x_1 & {y}", "C": "[$a|b]"}
CALLS = [
    "summary(m)",
    "anova(m)",
    "Anova(m)",
    "eta_squared(m)",
    "predict(m, se_fit=True)",
    "coeftest(m)",
    "outlierTest(m)",
    "influence_measures(m)",
    "summary(influence_measures(m))",
    "dummy_coef(m)",
    "boxcox(m, plotit=False)",
    "ncvTest(m)",
    "linearHypothesis(m, 'diameter')",
    "summary(oneway)",
    "TukeyHSD(oneway)",
    "LSD_test(m, 'machine')",
    "model_tables(oneway)",
    "summary(strata)",
    "coef(strata)",
    "family",
    "summary(family)",
    "summary(family, test=Ftest())",
    "confint(family)",
    "cld(family)",
    "ref_grid(m)",
    "emmeans(m, 'pairwise ~ machine')",
    "summary(emmeans(m, 'pairwise ~ machine'))",
    "confint(means)",
    "cld(means)",
    "pwpm(means)",
    "joint_tests(m)",
    "johnson_neyman(lm('strength ~ machine * diameter', fiber), 'machine', 'diameter')",
    "summary(regsubsets('strength ~ machine + diameter', fiber))",
    "summary(glm('strength ~ machine', 'poisson', fiber))",
    "summary(cox)",
    "cox_zph(cox)",
    "survfit('Surv(strength) ~ machine', fiber)",
    "summary(survfit('Surv(strength) ~ machine', fiber))",
    "survdiff('Surv(strength) ~ machine', fiber)",
    "Surv(fiber['strength'])",
    "summary(mixed)",
    "VarCorr(mixed)",
    "ranef(mixed)",
    "icc(mixed, by_group=True)",
    "summary(visits)",
    "summary(glm_nb('breaks ~ wool', load_dataset('warpbreaks')))",
    "summary(graded)",
    "anova(graded, update(graded, '. ~ 1'))",
    "anova(visits)",
    "summary(several)",
    "summary_aov(several)",
    "summary(Anova(several))",
    "summary(Anova(several), multivariate=False).univariate",
    "Anova(several)",
    "linearHypothesis(several, [0, 1, 0])",
    "mauchly_test(several)",
    "nice(paired)",
    "anova(paired)",
    "summary(paired).univariate",
    "oneway_test('strength ~ machine', fiber)",
    "leveneTest('strength ~ machine', fiber)",
    "pairwise_t_test(fiber['strength'], fiber['machine'])",
    "chisq_test(fiber['machine'], fiber['diameter'] > 24)",
    "cohens_d(fiber['strength'])",
    "durbinWatsonTest(m)",
    "power_t_test(n=20, delta=1)",
    "modelsummary([m, cox])",
    "report.table",
    "report.slopes_test",
]
PREPARATION = """
from ancova import *
fiber = load_dataset("fiber")
fiber["machine"] = fiber["machine"].cat.rename_categories(LABELS)
m, oneway = lm("strength ~ machine + diameter", fiber), aov("strength ~ machine", fiber)
strata = aov("yield ~ N + Error(block)", load_dataset("npk"))
cox = coxph("Surv(strength, diameter > 20) ~ machine", fiber)
several = manova("cbind(strength, diameter) ~ machine", fiber)
paired = aov_ez(None, ["strength", "diameter"], fiber, "machine")
mixed = lmer("strength ~ diameter + (1 | machine)", fiber)
visits = mmrm("extra ~ group + us(group | ID)", load_dataset("sleep"))
graded = polr("Sat ~ Infl", load_dataset("housing"), "Freq")
report = ancova("strength ~ machine + diameter", fiber)
means, family = emmeans(m, "machine"), glht(m, mcp(machine="Tukey"))
"""


@functools.cache
def results():
    scope = {"LABELS": LABELS}
    exec(PREPARATION, scope)  # noqa: S102
    return {call: eval(call, scope) for call in CALLS}  # noqa: S307


def descendants(kind):
    return {found for child in kind.__subclasses__() for found in (child, *descendants(child))}


def test_the_calls_cover_every_result_with_a_frame():
    kinds = [kind for kind in descendants(Result) if kind.__module__.startswith(ancova.__name__)]
    kinds = [kind for kind in kinds if not issubclass(kind, Document)]  # their tables are results of their own
    shown = results().values()
    assert not [kind for kind in kinds if hasattr(kind, "to_frame") and not any(isinstance(r, kind) for r in shown)]


@pytest.mark.parametrize("call", CALLS)
def test_markdown_and_html_hold_the_same_grid(call):
    result = results()[call]
    assert isinstance(result, Table)
    html = ElementTree.fromstring(f"<div>{result.to_html()}</div>")
    assert not html.findall(".//b")
    lines = [line for line in result.to_markdown().split("\n") if line.startswith("|") and "---" not in line]
    assert [len(re.findall(r"(?<!\\)\|", line)) - 1 for line in lines] == [len(row) for row in html.iter("tr")]
    assert len(lines) > 1
    assert not {(cell.text or "").strip() for cell in html.iter("td")} & {"nan", "None", "<NA>"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_all_latex_compiles(tmp_path):
    tables = "\n\n".join(result.to_latex() for result in results().values())
    source = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + tables + "\n\\end{document}"
    (tmp_path / "tables.tex").write_text(source, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "tables.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout


def test_means_and_contrasts_go_in_as_they_print():
    both = results()["emmeans(m, 'pairwise ~ machine')"]
    assert both.to_markdown() == f"{both.emmeans.to_markdown()}\n\n{both.contrasts.to_markdown()}"
