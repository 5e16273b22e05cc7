"""Any string gives a fit or an AncovaError, and runs no code."""

import builtins
import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from ancova import AncovaError, coef, lm, predict
from ancova.design.functions import FUNCTIONS
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.parser import parse_expression

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")

DATA = pd.DataFrame({"y": np.sin(np.arange(9)), "x": np.arange(9.0), "g": list("abc") * 3, "b": np.arange(9) < 4})
ATOMS = ["x", "x", "g", "y", "b", ".", "0", "1", "2", "-1", "0.5", "1e9", "1e999", "'a'", "TRUE", "NULL", "NA", "`a b`"]
OPERATORS = [*"+-*/:^<&|$~=", "**", "%in%", "%%", "%/%", "==", "!=", "&&"]
KEYWORDS = ["", "", "", "df = ", "degree = ", "levels = ", "labels = ", "knots = ", "ref = ", "sep = ", "base = "]


def larger(expressions):
    argument = st.tuples(st.sampled_from(KEYWORDS), expressions).map("".join)
    return st.one_of(
        st.tuples(expressions, st.sampled_from(OPERATORS), expressions).map(" ".join),
        st.builds("{}({})".format, st.sampled_from(["", "-", "!", "I"]), expressions),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), st.lists(argument, max_size=3).map(", ".join)),
    )


EXPRESSIONS = st.recursive(st.sampled_from(ATOMS), larger, max_leaves=6)
TOKEN_SOUP = st.lists(st.sampled_from([*ATOMS, *OPERATORS, *'()(),[]{}"`\\#\n%', "log("]), max_size=10).map("".join)


@settings(max_examples=600)
@given(
    st.one_of(
        EXPRESSIONS.map("y ~ {}".format), EXPRESSIONS.map("{} ~ x".format), TOKEN_SOUP.map("y ~ {}".format), st.text()
    )
)
def test_any_formula_gives_a_fit_or_an_error(formula):
    with contextlib.suppress(AncovaError):
        fit = lm(formula, DATA)
        assert len(coef(fit)) == len(fit.design.names)
        assert str(fit.summary())
        assert len(predict(fit, DATA)) == len(DATA)


@settings(max_examples=200)
@given(st.one_of(EXPRESSIONS, TOKEN_SOUP), st.sampled_from(["subset", "weights", "offset"]))
def test_any_expression_gives_a_fit_or_an_error(expression, argument):
    with contextlib.suppress(AncovaError):
        assert len(coef(lm("y ~ x", DATA, **{argument: expression}))) == 2


@settings(max_examples=200)
@given(EXPRESSIONS)
def test_printed_expressions_read_back(text):
    with contextlib.suppress(AncovaError):
        printed = deparse(parse_expression(text))
        assert deparse(parse_expression(printed)) == printed


@pytest.mark.parametrize(
    "term",
    [
        "eval('1')",
        "exec('1')",
        "open('f')",
        "__import__('os')",
        "np.load('f')",
        "x.__class__()",
        "{open(x)}",
        "pd.eval('1')",
    ],
)
def test_python_is_not_run(term):
    with pytest.raises(AncovaError):
        lm(f"y ~ {term}", DATA)


def test_no_formula_reaches_eval(monkeypatch):
    lm("y ~ poly(x, 2)", DATA)  # anything that is imported on first use may compile
    for name in ("eval", "exec", "compile"):
        monkeypatch.setattr(builtins, name, None)
    fit = lm("y ~ I(x^2 + 7) + np.log(x + 1):g", DATA)
    monkeypatch.undo()
    assert len(coef(fit)) == 5


WIDE = pd.DataFrame(np.ones((3, 41))).add_prefix("x").assign(y=1.0)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ .^20", "10,000"),
        ("y ~ " + "*".join(WIDE.columns[:40]), "10,000"),
        ("y ~ " + "(" * 500 + "x1" + ")" * 500, "100"),
        ("y ~ " + "-" * 5000 + "x1", "100"),
        ("y ~ I(" + "x1^" * 5000 + "x1)", "100"),
        ("y ~ " + "x1 + " * 200_000 + "x1", "500,000"),
        ("y ~ poly(x1, 1e6)", "50"),
    ],
    ids=["power", "product", "parentheses", "signs", "exponents", "length", "degree"],
)
def test_input_past_a_limit_is_refused(formula, cause):
    with pytest.raises(AncovaError, match=cause):
        lm(formula, WIDE)


def test_a_long_sum_is_within_the_limits():
    data = pd.DataFrame(np.eye(3, 2001)).add_prefix("x")
    assert len(coef(lm("x0 ~ " + " + ".join(data.columns[1:]), data))) == 2001
