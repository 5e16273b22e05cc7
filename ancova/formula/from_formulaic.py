"""A `formulaic.Formula`, whose terms are already expanded, as the two sides of an R formula."""

import formulaic
from formulaic.parser.types import Factor

from ancova.core.errors import AncovaError
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Call, Constant, Expression, Name, call, join, sum_of
from ancova.formula.grammar import Sides


def sides_of(formula: formulaic.Formula) -> Sides:
    if isinstance(formula, formulaic.SimpleFormula):
        return None, _right(formula)
    left, right = sides = [getattr(formula, side, None) for side in ("lhs", "rhs")]
    if len(formula) != 2 or not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
        raise AncovaError("A formulaic.Formula must have one part on each side. Write one that has a bar as a string.")
    responses = [join("*", [_variable(factor) for factor in term.factors]) for term in left or ()]
    return (call("cbind", *responses) if len(responses) > 1 else next(iter(responses), None)), _right(right)


def _right(terms: formulaic.SimpleFormula) -> Expression:
    parts = [join(":", [_variable(factor) for factor in term.factors]) for term in terms if term != "1"]
    return sum_of(parts, has_intercept="1" in terms)


def _variable(factor: Factor) -> Expression:
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return Name(factor.expr)
    node = parse_expression(factor.expr)
    return node if isinstance(node, Name | Call | Constant) else call("I", node)
