"""C(), which gives a factor its coding in R's spelling or in formulaic's, and R's contrast functions in a formula."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ancova.core.errors import AncovaError, listing, unknown
from ancova.core.settings import CONTRAST_NAMES
from ancova.design import leveling
from ancova.design.codings import Contrasts, as_contrasts, coding_of, completed
from ancova.design.functions.context import Context, Function
from ancova.design.values import Factor, Matrix, Scheme, Value, as_count, as_flag, as_label, as_labels, as_numeric
from ancova.formula.expressions.syntax import Call, Constant, Expression, Name, call, children, is_call_to

MAX_LEVELS = 10_000

R_WORDS = {name: name for name in CONTRAST_NAMES}
R_WORDS |= {word: f"contr.{word}" for word in ("treatment", "sum", "helmert", "poly", "SAS")}
PYTHON_WORDS = {word: f"contr.{word}" for word in ("Treatment", "Sum", "Helmert")}
PYTHON_WORDS |= {"Poly": "contr.poly", "Diff": "contr.diff", "contr.diff": "contr.diff"}
WORDS = R_WORDS | PYTHON_WORDS
# What each coding takes in formulaic and patsy, in order.
OPTIONS = {
    "contr.treatment": ("reference",),
    "contr.sas": ("reference",),
    "contr.sum": ("omit",),
    "contr.helmert": ("reverse", "scale"),
    "contr.poly": ("scores",),
    "contr.diff": ("backward",),
}

Arguments = list[tuple[str | None, Expression]]


def with_coding_named(node: Call, is_variable: Callable[[str], bool]) -> Call:
    """A call to C() whose arguments are all values: C(f, Treatment("b")) is C(f, "Treatment", reference = "b")."""
    arguments = list(node.arguments[:1])
    for keyword, value in node.arguments[1:]:
        name = "contr" if keyword in ("contrasts", "contrast") else keyword
        if isinstance(value, Name) and value.name in WORDS and (value.name in R_WORDS or not is_variable(value.name)):
            arguments.append((name, Constant(value.name)))
        elif isinstance(value, Call) and _is_formulaic_coding(value):
            arguments += [(name, Constant(value.function)), *_named_options(value)]
        elif isinstance(value, Call) and value.function in ("list", "contr.custom"):
            arguments += _custom_matrix(value)
        else:
            arguments.append((name, value))
    return replace(node, arguments=tuple(arguments))


def _is_formulaic_coding(node: Call) -> bool:
    """R's contr.treatment(3) starts with a count of levels, and formulaic's contr.treatment("b") does not."""
    if node.function not in CONTRAST_NAMES:
        return node.function in PYTHON_WORDS
    counts = [value for name, value in node.arguments if name in (None, "n")]
    return all(isinstance(count, Constant) and isinstance(count.value, str) for count in counts)


def _named_options(node: Call) -> Arguments:
    names = OPTIONS[WORDS[node.function].lower()]
    if len(node.arguments) > len(names):
        raise AncovaError(f"{node.function}() takes only {listing(names)}")
    return [("reference" if given == "base" else given or name, v) for name, (given, v) in zip(names, node.arguments)]


def _custom_matrix(node: Call) -> Arguments:
    """formulaic's dict of columns, or list of rows. Unlike R, it adds no columns to fill the matrix up."""
    match node:
        case Call("contr.custom", ((_, Call("list") as inner),)):
            return _custom_matrix(inner)
    rows = [children(row) for name, row in node.arguments if name is None and is_call_to(row, "c")]
    if node.function == "list" and all(name for name, _ in node.arguments):
        columns = node.arguments
    elif len(rows) == len(node.arguments) and len(set(map(len, rows))) == 1:
        columns = tuple((None, call("c", *column)) for column in zip(*rows))
    else:
        raise AncovaError("write custom contrasts out, as one dict of columns, or one list of rows of equal length")
    return [("contr", Call("cbind", columns)), ("how.many", Constant(float(len(columns))))]


def _with_contrasts(
    context: Context,
    object: Factor,
    contr: Value = None,
    how_many: Value = None,
    *,
    base: Value = None,
    levels: leveling.Labels = None,
    **options: Value,
) -> Value:
    if levels is not None and (others := [level for level in object.used_levels() if level not in levels]):
        raise AncovaError(f"the values {listing(others)} are not among the levels. Add them, or use subset=")
    factor = object if levels is None else leveling.declare(object, levels)
    is_plain = contr is None and how_many is None and base is None and not options
    if is_plain or context.memory.is_new_data:  # for new data, the design already holds the coding
        return factor
    if contr is None:
        contr = "poly" if factor.ordered else "treatment"
    given = _coding(contr, factor.levels, base, options)
    if how_many is not None or isinstance(given, Matrix):
        most = len(factor.levels) - 1
        wanted = most if how_many is None else as_count(how_many, "how.many", 1, most)
        given = completed(coding_of(given, factor.levels, "the factor"), wanted)
    return replace(factor, contrasts=given)


def _coding(contr: Value, levels: tuple[str, ...], base: Value, options: dict[str, Value]) -> Contrasts:
    """`base` is R's position of the reference level. Of R's codings, a plain one stays a name."""
    if not isinstance(contr, str):
        if base is not None or options:
            raise AncovaError("a matrix of contrasts takes no further arguments")
        return as_contrasts(contr)
    if contr not in WORDS:
        raise unknown("contrasts", contr, WORDS)
    name = WORDS[contr]
    if base is not None:
        if name.lower() != "contr.treatment":
            raise AncovaError("base goes with treatment contrasts only")
        options = {"reference": levels[as_count(base, "base", 1, len(levels)) - 1], **options}
    for option in options.keys() - OPTIONS[name.lower()]:
        raise unknown(f"argument of {contr}", option, OPTIONS[name.lower()])
    settings = tuple((key, _setting(key, value, levels)) for key, value in options.items() if value is not None)
    return name if contr in R_WORDS and not settings else Scheme(name, settings)


def _setting(option: str, value: Value, levels: tuple[str, ...]) -> Any:
    if option == "scores":
        return tuple(as_numeric(value).ravel().tolist())
    if option not in ("reference", "omit"):
        return as_flag(value)
    label = as_label(value)
    if label in levels:
        return label
    is_position = not isinstance(value, str | Factor) and label in map(str, range(-len(levels), len(levels)))
    if is_position and not any(level.lstrip("-").isdigit() for level in levels):
        return levels[int(label)]  # patsy's position, from 0. Among numbered levels it would be a slip.
    raise unknown("level", label, levels)


def _contrast_matrix(name: str, n: Value, base: Value = None, *, scores: Value = None) -> Value:
    levels = tuple(as_labels(n))
    if not 2 <= len(levels) <= MAX_LEVELS:
        levels = tuple(str(level + 1) for level in range(as_count(n, "n", 2, MAX_LEVELS)))
    return coding_of(_coding(name, levels, base, {} if scores is None else {"scores": scores}), levels, name)


FUNCTIONS: dict[str, Function] = {name: functools.partial(_contrast_matrix, name) for name in CONTRAST_NAMES}
FUNCTIONS["C"] = _with_contrasts
