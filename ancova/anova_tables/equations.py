"""Linear hypotheses as users give them: as text such as "2*education - typeprof = 1", or as rows of weights."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import finite_numbers
from ancova.core.errors import AncovaError, listing, unknown
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.parser import TOKEN, parse_expression
from ancova.formula.expressions.syntax import Chain, Constant, Expression, Name, Parentheses, Unary

RELATION = re.compile(r"[<>=]?=")
ALTERNATIVES = {"=": "two.sided", "==": "two.sided", ">=": "less", "<=": "greater"}
STAND_IN = re.compile(r"\bb(\d+)\b")


@dataclass(frozen=True)
class Equation:
    """`weights @ coefficients = rhs`. `label` is the text of `weights @ coefficients`, as R would write it."""

    label: str
    weights: np.ndarray
    rhs: float = 0.0
    alternative: str = "two.sided"


def as_texts(given: Any) -> list[str] | None:
    """The hypotheses as a list of strings, if they are given as text."""
    if isinstance(given, str):
        return [given]
    is_list = isinstance(given, list | tuple | pd.Index | pd.Series) or (isinstance(given, np.ndarray) and given.ndim)
    return list(given) if is_list and len(given) and all(isinstance(each, str) for each in given) else None


def read_hypotheses(given: Any, names: Sequence[str], what: str = "coefficient") -> list[Equation]:
    """Text, or rows of weights on the named quantities."""
    if (texts := as_texts(given)) is not None:
        return [read_equation(text, names, what) for text in texts]
    return list(map(Equation, *read_weights(given, names, what)))


def read_equation(text: str, names: Sequence[str], what: str = "coefficient") -> Equation:
    """Read one hypothesis about the named quantities. Without an equals sign it says "= 0"."""
    masked, typed = _mask_names(text, names, what)
    relations, sides = RELATION.findall(masked), RELATION.split(masked)
    try:
        left, right = (parse_expression(side) for side in (sides if relations else [masked, "0"]))
        with np.errstate(all="ignore"):
            left_form, right_form = _linear_form(left, len(names)), _linear_form(right, len(names))
            form = left_form - right_form
    except ValueError:
        raise AncovaError(
            f'The hypothesis "{text[:200]}" is not well formed. It must be linear, with one =, as in "2*a - b = 1".'
        ) from None
    if not np.isfinite(form).all() or not form[:-1].any():
        raise AncovaError(f'The hypothesis "{text}" says nothing about any {what}. A name like `1` needs backticks.')
    if right_form[:-1].any():
        left = Chain((left, Parentheses(right) if isinstance(right, Chain | Unary) else right), ("-",))
        left_form = form
    label = STAND_IN.sub(lambda found: typed[int(found[1])], deparse(left))
    if left_form[-1]:  # the constant has moved to the right-hand side
        label += f" {'-' if left_form[-1] > 0 else '+'} {deparse(Constant(abs(float(left_form[-1]))))}"
    return Equation(label, form[:-1], 0.0 - form[-1], ALTERNATIVES[relations[0] if relations else "="])


def _mask_names(text: str, names: Sequence[str], what: str) -> tuple[str, dict[int, str]]:
    """Put b0, b1... for the names, which may hold any characters. Also returns how each name is to be shown."""
    patterns = _name_patterns(text, names)
    pieces: list[str] = []
    typed: dict[int, str] = {}
    rest, after_number = text.lstrip(), False
    while rest:
        matches = ((j, found) for j, pattern in patterns if (found := pattern.match(rest)))
        index, found = next(matches, (None, TOKEN.match(rest)))
        if found is None or (index is None and found.lastgroup in ("name", "quoted")):
            raise unknown(what, re.split(r"\s*[-+*/=<>]", rest)[0].strip() or rest[0], names)
        if index is not None:
            typed[index] = found[0] if found[0] == f"`{names[index]}`" else names[index]
        pieces.append(found[0] if index is None else f"*b{index}" if after_number else f"b{index}")
        rest, after_number = rest[found.end() :].lstrip(), found.lastgroup == "number"
    return " ".join(pieces), typed


def _name_patterns(text: str, names: Sequence[str]) -> list[tuple[int, re.Pattern[str]]]:
    """A pattern for each name that the text may hold, longest first. Spaces inside a name are optional."""
    squeezed = "".join(text.split())
    patterns = []
    for index, name in sorted(enumerate(names), key=lambda item: -len(item[1])):
        if name.strip() and "".join(name.split()) in squeezed:
            token = TOKEN.fullmatch(name.removeprefix("-"))
            spelled = r"\s*".join(map(re.escape, name.split()))
            bare = "" if token and token.lastgroup == "number" else rf"|{spelled}(?![\w.])"
            patterns.append((index, re.compile(f"`{spelled}`{bare}")))
    return patterns


def _linear_form(node: Expression, count: int) -> np.ndarray:
    """The weight of each name, and last the constant. Raises ValueError if the expression is not linear."""
    match node:
        case Name(name):
            return 1.0 * (np.arange(count + 1) == int(name[1:]))
        case Constant(float(value)):
            return np.append(np.zeros(count), value)
        case Parentheses(inner) | Unary("+", inner):
            return _linear_form(inner, count)
        case Unary("-", inner):
            return -_linear_form(inner, count)
        case Chain(operands, operators):
            form = _linear_form(operands[0], count)
            for operator, operand in zip(operators, operands[1:]):
                form = _combine(form, operator, _linear_form(operand, count))
            return form
    raise ValueError(node)


def _combine(left: np.ndarray, operator: str, right: np.ndarray) -> np.ndarray:
    if operator in ("+", "-"):
        return left + right if operator == "+" else left - right
    if operator in ("*", "/") and not right[:-1].any():
        return left * right[-1] if operator == "*" else left / right[-1]
    if operator == "*" and not left[:-1].any():
        return left[-1] * right
    raise ValueError(operator)


def read_weights(given: Any, names: Sequence[str], what: str = "coefficient") -> tuple[list[str], np.ndarray]:
    """Labels and rows, from one row, a matrix, a dict of rows or a DataFrame. Labelled columns go by their labels."""
    if isinstance(given, pd.Series):
        given = given.to_frame("1").T
    if isinstance(given, pd.DataFrame) and set(given.columns) == set(names) and given.columns.is_unique:
        given = given[list(names)]
    try:
        rows = np.array(list(given.values()) if isinstance(given, Mapping) else given, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        raise AncovaError("Give hypotheses as strings, or as rows of numbers that are all equally long.") from None
    if rows.ndim != 2 or not rows.size or rows.shape[1] != len(names) or not np.isfinite(rows).all():
        raise AncovaError(
            f"Each hypothesis needs {len(names)} finite numbers, one for each {what}: {listing(names)}. "
            f"These have the shape {rows.shape}."
        )
    if isinstance(given, Mapping):
        return [str(label) for label in given], rows
    is_labelled = isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex)
    return [str(label) for label in (given.index if is_labelled else range(1, len(rows) + 1))], rows


def joint_rhs(equations: Sequence[Equation], rhs: Any) -> np.ndarray:
    """The right-hand sides, which the equations or the `rhs` argument may give, but not both. One number serves all."""
    written, count = np.array([equation.rhs for equation in equations]), len(equations)
    if rhs is not None and written.any():
        raise AncovaError("The hypotheses have right-hand sides of their own. Give those, or rhs, but not both.")
    values = written if rhs is None else finite_numbers(rhs)
    if values is None or values.size not in (1, count):
        raise AncovaError(f"rhs must be one finite number, or one for each of the {count} hypotheses, not {rhs!r}.")
    return np.resize(values, count)
