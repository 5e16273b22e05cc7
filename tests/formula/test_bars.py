"""Terms with a bar: split off for the models that take them, and refused by the rest."""

import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError
from ancova.formula.formula import parse_formula

DATA = pd.DataFrame({"y": [1.0, 3, 2, 5, 4, 7], "x": [0.0, 1, 0, 1, 1, 0], "id": [0, 0, 1, 1, 0, 2], "event": 1})


def split(text):
    return parse_formula(text).split_bars()


def test_the_fixed_part_is_left_and_the_text_stays_whole():
    formula = split("y ~ x*f + (1+z|a/b) + (0 + w||g)")
    assert formula.term_labels == ("x", "f", "x:f")
    assert formula.text == "y ~ x * f + (1 + z | a/b) + (0 + w || g)"
    assert list(formula.variables) == ["x", "f", "z", "a", "b", "w", "g"]
    assert formula.intercept
    nested, double = formula.bars
    assert (nested.effects.terms, nested.groups.terms) == ((("z",),), (("a",), ("a", "b")))
    assert (nested.is_double, double.is_double, double.effects.intercept) == (False, True, False)


def test_a_structure_is_a_call_round_a_bar():
    formula = split("y ~ I(a | b) + cs(x, df = 3) + sp_exp(t1, t2 | arm/id)")
    assert formula.term_labels == ("I(a | b)", "cs(x, df = 3)")
    assert [(bar.structure, bar.effects.term_labels) for bar in formula.bars] == [("sp_exp", ("t1", "t2"))]


def test_derived_formulas_keep_their_bars():
    formula = split("y ~ x + (1 | g) + (x | h)")
    smaller = formula.updated(". ~ . - (1|g) + z")
    assert (smaller.text, smaller.term_labels) == ("y ~ x + (x | h) + z", ("x", "z"))
    assert [bar.label for bar in smaller.bars] == ["x | h"]
    assert formula.with_terms([]).text == "y ~ (1 | g) + (x | h)"


@pytest.mark.parametrize("text", ["y ~ x:(1 | g)", "y ~ (1 | 1)", "y ~ (1 | a | b)", "y ~ (. | g)"])
def test_a_malformed_bar_is_refused(text):
    with pytest.raises(AncovaError, match="bar"):
        split(text)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ancova.lm("y ~ x + (1 | id)", DATA),
        lambda: ancova.lm(split("y ~ x + (1 | id)"), DATA),
        lambda: ancova.aov("y ~ x + (x || id)", DATA),
        lambda: ancova.glm("y ~ x + (1 | id)", data=DATA),
        lambda: ancova.coxph("Surv(y, event) ~ x + (1 | id)", DATA),
        lambda: ancova.t_test("y ~ x | id", DATA),
        lambda: ancova.update(ancova.lm("y ~ x", DATA), ". ~ . + (1 | id)"),
        lambda: ancova.add1(ancova.lm("y ~ x", DATA), "~ . + (1 | id)"),
    ],
)
def test_other_functions_refuse_a_bar(call):
    with pytest.raises(AncovaError, match=r"lmer.*glmer"):
        call()


def test_a_bar_inside_a_call_is_a_logical_or():
    column = ancova.model_matrix("~ I(x | id)", DATA).iloc[:, 1]
    np.testing.assert_array_equal(column, [0, 1, 1, 1, 1, 1])
