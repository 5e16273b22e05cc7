"""formulaic's parser, under our operators, reads a formula as R's grammar does."""

import pytest
from hypothesis import given, settings, strategies as st

from ancova import AncovaError
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.formula import parse_formula, split_sides

VARIABLES = ["x", "1", "1e-5", "`a + b`", "'a)'", "log (x)", "d$x", "x[1]", "{x}", "f('(', `]`)", "s::f(x)", "!b"]
OPERATORS = [*"+-*/:^|<&%", "**", "%in%", "%%", "||", "==", "+ # note (\n"]


def larger(parts):
    joined = st.tuples(parts, st.sampled_from(OPERATORS), parts).map(" ".join)
    return joined | parts.map("({})".format) | parts.map("-{}".format) | parts.map("+{}".format)


@settings(max_examples=300)
@given(st.recursive(st.sampled_from(VARIABLES), larger, max_leaves=8))
def test_the_tree_is_that_of_an_r_expression(right):
    assert split_sides(f"y^-1 ~ {right}") == (parse_expression("y^-1"), parse_expression(right))


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("y ~ a b", "      ^"),
        ("y ~ a +", "       ^"),
        ("y ~ a * * b", "        ^"),
        ("y ~ (a + b", "          ^"),
        ("y ~ a + b)", "         ^"),
        ("y ~ log(x y)", "          ^"),
        ("y ~ a + 'b", "        ^"),
        ("y ~ x{}", "     ^"),
        ("my yield ~ x", "   ^^^^^"),
    ],
)
def test_an_error_points_at_the_word(text, marks):
    with pytest.raises(AncovaError) as caught:
        parse_formula(text)
    assert str(caught.value).endswith(f"\n    {text}\n    {marks}")
