"""The layout engine against R's text for random input, as recorded by fixtures/record_layout.R."""

import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from ancova import options
from ancova.text.anova_table import AnovaTable
from ancova.text.coefmat import coefmat_lines
from ancova.text.numbers import UNDEFINED, format_c, format_numbers
from ancova.text.pvalues import format_pvalues
from ancova.text.rounding import round_all, signif, zapsmall
from ancova.text.rprint import object_lines
from ancova.text.strings import strwrap

RECORDED = Path(__file__).parents[2] / "fixtures" / "layout.jsonl"


def numbers(texts):
    return [UNDEFINED if text == "NaN" else float("nan" if text == "NA" else text) for text in texts]


def read_cases(path):
    cases = [SimpleNamespace(**json.loads(line)) for line in path.read_text(encoding="utf-8").splitlines()]
    for case in cases:
        case.x = numbers(getattr(case, "x", []))
        case.columns = [numbers(column) for column in getattr(case, "columns", [])]
    return cases


def printed(x, digits=None):
    with options(digits=digits):
        return object_lines(x)


def rounded(case):
    few = case.digits // 2
    values = [*round_all(case.x, case.decimals), *(signif(x, few) for x in case.x), *zapsmall(case.x, few)]
    return [f"{value + 0.0:.17g}" for value in values]


LAYOUTS = {
    "format": lambda c: format_numbers(c.x, c.digits, nsmall=c.nsmall),
    "formatC": lambda c: [format_c(c.x[0], c.digits)],
    "rounding": rounded,
    "pvalues": lambda c: format_pvalues(c.x, c.digits - 2, float(c.eps[0])),
    "vector": lambda c: printed(c.x, c.digits),
    "named": lambda c: printed(pd.Series(c.x, index=c.names), c.digits),
    "strings": lambda c: printed(c.names),
    "factor": lambda c: printed(pd.Categorical(c.names, c.names, ordered=c.ordered)),
    "matrix": lambda c: printed(pd.DataFrame(c.columns, index=c.headers, columns=c.names).T, c.digits),
    "coefmat": lambda c: coefmat_lines(c.names, c.headers, c.columns, digits=c.digits),
    "anova": lambda c: AnovaTable((), c.names, dict(zip(c.headers, c.columns))).lines(),
    "strwrap": lambda c: strwrap(" ".join(c.names), 0.9 * c.options["width"], indent=1, exdent=3),
}


def lay_out(case):
    with options(**case.options):
        return LAYOUTS[case.kind](case)


@pytest.mark.parametrize("case", read_cases(RECORDED), ids=lambda case: case.kind)
def test_text_is_as_in_r(case):
    assert lay_out(case) == case.text


def test_a_tie_after_rounding_to_over_22_decimals_prints_as_in_r():
    assert format_numbers(round_all([4.904548193e-19], 23), 4) == ["4.905e-19"]


def test_a_zero_does_not_settle_the_decimals_at_one_digit():
    assert format_numbers([0.0, 0.6, 1.8], 1) == ["0.0", "0.6", "1.8"]
