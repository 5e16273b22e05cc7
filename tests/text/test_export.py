"""Tables for papers: rounding, and labels that stay text."""

import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError
from ancova.text.anova_table import AnovaTable
from ancova.text.export import export

AWKWARD = [
    "a_b & 50% #1 {x} $5",
    "I(x^2) ~ y|z",
    "[0,5)",
    "*starred*",
    "<script>alert('x')</script>",
    r"\hline \input{x}",
    "μ ≥ -2 °C, né",
    'say "so" -- `twice`',
    "(Intercept)",
]


def cells_of_markdown(text):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in text.split("\n")[2:]]


def awkward_frame():
    return pd.DataFrame({label: np.linspace(-1, 1, len(AWKWARD)) for label in AWKWARD[:2]}, index=AWKWARD)


def test_counts_are_whole_p_values_never_zero_and_gaps_blank():
    columns = {"Df": [1, 45], "F value": [12.34567, np.nan], "Pr(>F)": [1e-9, np.nan]}
    table = AnovaTable(["Title"], ["x", "Residuals"], columns)
    assert cells_of_markdown(table.to_markdown()) == [["x", "1", "12.346", "<0.001"], ["Residuals", "45", "", ""]]
    assert cells_of_markdown(table.to_markdown(digits=2))[0] == ["x", "1", "12.35", "<0.01"]


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.00012, -0.00003], ["0.00012", "-0.00003"]),
        ([1.5e-9, 2e-10], ["1.500e-09", "2.000e-10"]),
        ([10.5, -0.0001], ["10.500", "0.000"]),
        ([np.inf, 0.5], ["Inf", "0.500"]),
        (["007", "1e3"], ["007", "1e3"]),
    ],
)
def test_a_column_keeps_its_meaning(values, cells):
    assert [row[0] for row in cells_of_markdown(export(pd.DataFrame({"x": values}), "markdown"))] == cells


def test_a_variable_named_p_is_not_taken_for_p_values():
    assert cells_of_markdown(export(pd.DataFrame({"p": [0.0, 0.5]}), "markdown")) == [["0.000"], ["0.500"]]


def test_html_shows_labels_as_they_are():
    texts = []
    parser = HTMLParser()
    parser.handle_data = lambda data: texts.append(data.strip())
    parser.feed(export(awkward_frame(), "html"))
    assert set(AWKWARD) <= set(texts)


def test_markdown_labels_start_no_markup_and_no_new_cell():
    text = export(pd.DataFrame({"x": ["a|b", "*c*", "<b>", "two\nlines", "[a](b)"]}), "markdown")
    assert [line[1:-1].strip() for line in text.split("\n")[2:]] == [
        r"a\|b",
        r"\*c\*",
        "&lt;b>",
        "two lines",
        r"\[a\](b)",
    ]


def test_latex_labels_start_no_command():
    text = export(awkward_frame(), "latex")
    assert r"a\_b \& 50\% \#1 \{x\} \$5" in text
    assert r"\textbackslash{}hline \textbackslash{}input\{x\}" in text
    assert "{}[0,5)" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    table = export(awkward_frame(), "latex")
    source = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + table + "\n\\end{document}"
    (tmp_path / "table.tex").write_text(source, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "table.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout


def test_a_table_without_rows_has_its_header():
    assert "x" in export(pd.DataFrame({"x": []}), "markdown")


@pytest.mark.parametrize("digits", [-1, 2.5, "3", 99])
def test_bad_digits_are_refused(digits):
    with pytest.raises(AncovaError, match="digits"):
        export(awkward_frame(), "html", digits)


def test_p_at_the_end_of_a_test_is_a_p_value():
    frame = pd.DataFrame({"df": [1, 1], "p": [1e-5, 0.5]})
    assert cells_of_markdown(export(frame, "markdown")) == [["1", "<0.001"], ["1", "0.500"]]


def test_row_numbers_of_the_data_are_labels():
    assert cells_of_markdown(export(pd.DataFrame({"x": [2]}, pd.RangeIndex(24, 25)), "markdown")) == [["24", "2"]]
