"""Read the transformation of the response from the left side of a formula.

`2 * sqrt(y + 1)` is peeled from the outside in: times 2, a square root, plus 1. What remains is the response. As in R,
a change of units that comes first is part of it: `log(y / 100)` goes back to `y / 100`.
"""

import math
from typing import Any

import numpy as np

from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory, Moments
from ancova.design.rows import Rows
from ancova.design.values import as_numeric
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import (
    Call,
    Chain,
    Expression,
    Name,
    Parentheses,
    Unary,
    map_children,
    names_in,
    walk,
)
from ancova.means.scales import NAMED_STEPS, Scale, Step, log_steps, named_scale, standardizing
from ancova.text.numbers import format_number

FUNCTIONS = {**NAMED_STEPS, "I": (), "qlogis": NAMED_STEPS["logit"], "qnorm": NAMED_STEPS["probit"]}
FUNCTIONS |= {"asin": (("asin", 0),), "arcsin": (("asin", 0),), "arcsinh": NAMED_STEPS["asinh"]}
ARITHMETIC = ("+", "-", "*", "/", "^")
NOT_TRANSFORMATIONS = ("cbind", "Surv", "factor", "as.factor", "as.numeric", "as.integer", "relevel", "ifelse")
PLAIN_NAMES = ("log", "log2", "log10", "log1p", "sqrt", "exp", "inverse", "reciprocal", "logit", "identity")

Layer = tuple[str, tuple[Step, ...] | None]
"""The name of a function or operator, and what it does, if that can be undone."""


def response_scale(rows: Rows, are_several: bool = False) -> Scale | None:
    """None if the response is not transformed, or if there `are_several` and not all are transformed alike."""
    node = rows.spec.formula.response
    if not (are_several and isinstance(node, Call) and node.function == "cbind"):
        return _scale_of(node, rows)
    first, *others = (_scale_of(part, rows) for _, part in node.arguments)
    return first if all(other == first for other in others) else None


def _scale_of(node: Expression | None, rows: Rows) -> Scale | None:
    if node is None or isinstance(node, Name):
        return None
    layers: list[Layer] = []
    core: Expression = node
    while peeled := _peel(core, rows):
        layer, core = peeled
        layers += [layer] if layer[0] else []
    functions = [name for name, _ in layers if name[0].isalpha()]
    announced = functions[0] if functions else None
    in_units = layers.copy()
    while in_units and in_units[-1][0] == "*":
        in_units.pop()
    if _is_tangled(core) and all(name == "identity" for name, _ in in_units):
        return Scale(deparse(node), None, announced)
    if not in_units:
        return None
    if (scale := _as_r_names_it(in_units)) is not None:
        return scale
    steps = _steps_of(layers)
    has_ratios = steps is not None and [name for name, _ in layers if name != "identity"] == ["log"]
    return Scale(deparse(_replaced(node, core, Name("mu"))), steps, announced, has_ratios=has_ratios)


def _steps_of(layers: list[Layer]) -> tuple[Step, ...] | None:
    if any(steps is None for _, steps in layers):
        return None
    return tuple(step for _, steps in reversed(layers) for step in steps or ())


def _is_tangled(node: Expression) -> bool:
    """Whether it is arithmetic that uses one variable more than once, like `y / (1 - y)`."""
    return isinstance(node, Chain) and node.operators[0] in ARITHMETIC and len(names_in(node)) == 1


def _as_r_names_it(layers: list[Layer]) -> Scale | None:
    """The forms that R recognizes too: [k *] f(y [+ c])."""
    names, first, last = [name for name, _ in layers], layers[0][1] or (), layers[-1][1] or ()
    steps = _steps_of(layers)
    if names == ["scale"] and steps:
        return standardizing(-steps[0][1], 1 / steps[1][1])
    prefix = f"{format_number(first[0][1], 15)}*" if names[0] == "*" else ""
    suffix = f"(mu + {format_number(last[0][1], 15)})" if names[-1] == "+" and last[0][1] > 0 else ""
    middle = ".".join(names[bool(prefix) : len(names) - bool(suffix)]).removeprefix("arc")
    middle = {"sin.sqrt": "asin.sqrt", "sinh.sqrt": "asinh.sqrt"}.get(middle, middle)
    if middle not in (*PLAIN_NAMES, "asin.sqrt", "asinh.sqrt") or steps is None:
        return None
    plain = named_scale(middle)
    name = prefix + plain.name + suffix
    return Scale(name, steps, name, has_ratios=plain.has_ratios and name == plain.name)


def _peel(node: Expression, rows: Rows) -> tuple[Layer, Expression] | None:
    """The outermost operation and what it applies to, or None if the node is the response itself."""
    match node:
        case Parentheses(inner) | Unary("+", inner):
            return ("", ()), inner
        case Unary("-", inner):
            return ("-", (("times", -1),)), inner
        case Call(function, arguments) if arguments:
            name = function.removeprefix("np.").rpartition("::")[2]
            if name not in NOT_TRANSFORMATIONS:
                return ("identity" if name == "I" else name, _call_steps(name, node, rows)), arguments[0][1]
        case Chain(operands, operators) if operators[-1] in ARITHMETIC:
            left = operands[0] if len(operands) == 2 else Chain(operands[:-1], operators[:-1])
            if (constant := _constant(operands[-1], rows)) is not None:
                return _with_constant_right(operators[-1], constant), left
            if (constant := _constant(left, rows)) is not None:
                return _with_constant_left(operators[-1], constant), operands[-1]
    return None


def _call_steps(name: str, node: Call, rows: Rows) -> tuple[Step, ...] | None:
    if name == "scale":
        return _standardizing_steps(node, rows)
    if name == "log" and len(node.arguments) == 2:
        base = _constant(node.arguments[1][1], rows)
        return None if base is None else log_steps(base)
    return FUNCTIONS.get(name) if len(node.arguments) == 1 else None


def _standardizing_steps(node: Call, rows: Rows) -> tuple[Step, ...] | None:
    """The centre and spread that were used, whatever the arguments, follow from the values before and after."""

    def moments(expression: Expression) -> Moments:
        return rows.fold(lambda frame: Moments.of(as_numeric(frame.evaluate(expression))), Moments.merge)

    before, after = moments(node.arguments[0][1]), moments(node)
    if not after.squares > 0:
        return None
    spread = math.sqrt(before.squares / after.squares)
    centre = before.mean - after.mean * spread
    return ("plus", -centre if abs(centre) > 1e-12 * abs(before.mean) else 0.0), ("times", 1 / spread)


def _with_constant_right(operator: str, constant: float) -> Layer:
    if operator in "+-":
        return "+", (("plus", constant if operator == "+" else -constant),)
    if constant == 0:
        return "?", None
    if operator == "^":
        return "^", (("power", constant),)
    return "*" if constant > 0 else "-", (("times", constant if operator == "*" else 1 / constant),)


def _with_constant_left(operator: str, constant: float) -> Layer:
    if operator in "+*":
        return _with_constant_right(operator, constant)
    if operator == "-":
        return "-", (("times", -1), ("plus", constant))
    if operator == "/":
        return "/", (("reciprocal", 0), ("times", constant)) if constant else None
    return "^", (("times", math.log(constant)), ("exp", 0)) if constant > 0 and constant != 1 else None


def _constant(node: Expression, rows: Rows) -> float | None:
    """The value of an expression that is the same for all rows, such as `1/3` or `max(y) + 1`."""
    source = rows.spec.source
    if not rows.columns_read(node) and "$" not in deparse(node):
        value: Any = Evaluator(source.extended(), Memory(), deparse(node))(node)
    elif any(isinstance(part, Call) for part in walk(node)):
        value = rows.fold(lambda frame: _if_scalar(frame.evaluate(node)), lambda first, _: first)
    else:
        return None
    return None if _if_scalar(value) is None else float(value)


def _if_scalar(value: Any) -> Any:
    return value if isinstance(value, np.ndarray | np.floating) and not value.ndim else None


def _replaced(node: Expression, old: Expression, new: Expression) -> Expression:
    if isinstance(node, Call) and node.function == "I" and len(node.arguments) == 1:
        return _replaced(node.arguments[0][1], old, new)
    return new if node == old else map_children(node, lambda child: _replaced(child, old, new))
