"""A model's data and formulas as R source. Names and labels only ever appear inside quotes or backticks."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.evaluation import OF_TEXT, Evaluator
from ancova.design.functions.arithmetic import NUMPY_SPELLINGS
from ancova.design.memory import Memory
from ancova.design.source import Source
from ancova.design.times import Times
from ancova.design.values import LOGICAL_LEVELS, Factor, Logical, Matrix, as_vector, is_missing, take
from ancova.design.variable_levels import PLAIN_NUMBER
from ancova.formula.bars import bar_sides
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import (
    Call,
    Chain,
    Constant,
    Expression,
    Name,
    Parentheses,
    call,
    join,
    map_children,
    names_in,
    walk,
)

MAX_EMBEDDED = 10_000
WIDTH = 100
SUMMARIES = ("mean", "median", "quantile", "sd", "var", "sum", "min", "max", "length", "np.std")
# The functions, arguments and operators of formulaic and Python that R lacks, or reads otherwise.
NOT_IN_R = {"standardize", "cr", "cs", "cc", "lag", "exp2", "np.clip", "%", "//"}
NOT_IN_R |= {"ddof", "include_intercept", "lower_bound", "upper_bound", "extrapolation"}
CONSTANTS: dict[str, Expression] = {"True": Constant(True), "False": Constant(False), "np.pi": Name("pi")}
CONSTANTS |= {"np.e": call("exp", Constant(1.0)), "np.nan": Name("NaN")}


def string(text: str) -> str:
    """R's parser rejects some invisible characters, so all of them are spelled out."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def number(value: float) -> str:
    if math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def vector(items: Iterable[str]) -> str:
    """Lines break between items only."""
    texts, lines = list(items), [""]
    for text in texts:
        if lines[-1] and len(lines[-1]) + len(text) > WIDTH:
            lines.append("")
        lines[-1] += f"{text}, "
    return texts[0] if len(texts) == 1 else "c(" + "\n    ".join(line.rstrip() for line in lines).rstrip(",") + ")"


def strings(texts: Iterable[str]) -> str:
    return vector(map(string, texts))


class Speller:
    """Spells a model so that emmeans reads it rightly in R.

    There, emmeans takes any name or string in a formula for a variable, fails on some names in backticks, and works
    out mean(x) anew on its grid. So constants are written out, and odd names get plain aliases.
    """

    def __init__(self, source: Source, factors: Mapping[str, str], visit: str | None) -> None:
        self.source, self.factors, self.visit = source, factors, visit
        self.evaluate = Evaluator(source, Memory(), "")
        for name, value in (*source.columns.items(), *source.constants.items()):
            if callable(value) or isinstance(value, Matrix):
                raise _not_in_r(name)
        self.aliases: dict[str, str] = {}
        for name in source.columns:
            alias = name if quote_name(name) == name else "x." + re.sub(r"[^A-Za-z0-9]+", ".", name)
            while alias != name and alias in (*source.columns, *self.aliases.values()):
                alias += "."
            self.aliases[name] = alias

    def names(self, columns: Iterable[str]) -> str:
        return strings(self.aliases[name] for name in columns)

    def code(self, node: Expression) -> str:
        return deparse(self._respelled(node))

    def _respelled(self, node: Expression) -> Expression:
        if isinstance(node, Name) and node.name in self.aliases:
            return Name(self.aliases[node.name])
        if self._needs_dates(node):
            raise _not_in_r(deparse(node))
        if isinstance(node, Call) and (column := self.factors.get(deparse(node))):
            name = Name(self.aliases[column])  # no result depends on the coding; mmrm takes a bare name for the visit
            return name if column == self.visit else call("factor", name)
        if isinstance(node, Call) and bar_sides(node):
            return map_children(node, self._respelled)
        if isinstance(node, Name) and node.name not in self.source.constants:
            return CONSTANTS.get(node.name, node)
        function = NUMPY_SPELLINGS.get(node.function, node.function) if isinstance(node, Call) else ""
        if isinstance(node, Name) or function in SUMMARIES:
            return parse_expression(_values(self.evaluate(node)))
        match node:
            case Call("center", ((_, x),)):
                node, function = call("scale", x, scale=Constant(False)), "scale"
            case Call("standardize", ((_, x),)):
                node, function = call("scale", x, scale=call("np.std", x, na_rm=Constant(True))), "scale"
        keywords = [name for name, _ in node.arguments] if isinstance(node, Call) else []
        if NOT_IN_R.intersection(node.operators if isinstance(node, Chain) else [function, *keywords]):
            raise _not_in_r(deparse(node))
        node = map_children(node, self._respelled)
        if not isinstance(node, Call):
            return node
        if function in ("np.power", "np.square"):
            operands: list[Expression] = [*(Parentheses(value) for _, value in node.arguments), Constant(2.0)]
            return call("I", join("^", operands[:2]))
        return replace(node, function=function)

    def _needs_dates(self, node: Expression) -> bool:
        """The script has dates as plain numbers, each in its own unit, which will not do beside text or other dates."""
        times = [name for name in names_in(node) if isinstance(self.source.columns.get(name), Times)]
        has_text = any(isinstance(part, Constant) and isinstance(part.value, str) for part in walk(node))
        return isinstance(node, Call) and bool(times) and (len(times) > 1 or has_text or node.function in OF_TEXT)

    def data_lines(self, file: Any) -> Iterator[str]:
        """Define `d`, with all rows: a transformation such as scale(x) sees also those that the model drops."""
        if not isinstance(file, str | os.PathLike | None):
            raise AncovaError(f"file must be the path of a CSV file that holds the data, not {file!r}.")
        index, columns = self.source.index, {name: self.evaluate(Name(name)) for name in self.source.columns}
        assert index is not None
        if file is None and len(index) > MAX_EMBEDDED:
            yield '# The data is too large for a script. Save it from Python: data.to_csv("data.csv", index=False)'
            file = "data.csv"
        if file is None:
            yield f"d <- data.frame(row.names = {_row_names(index)})"
            yield from (f"d[[{string(name)}]] <- {_values(value)}" for name, value in columns.items())
        else:
            as_text = 'check.names = FALSE, colClasses = "character", na.strings = ""'
            yield f"d <- read.csv({string(os.fspath(file))}, {as_text})"
            for name, value in columns.items():
                if isinstance(self.source.columns[name], Times):
                    raise AncovaError(f"The script cannot read the dates in {name} from a file. Make them numbers.")
                yield f"d[[{string(name)}]] <- {_converted(f'd[[{string(name)}]]', value)}"
        for label, name in self.factors.items():  # the script writes factor(x), whatever levels the call leaves out
            given = as_vector(columns[name])
            is_lost = is_missing(as_vector(self.evaluate(parse_expression(label)))) & ~is_missing(given)
            if is_lost.any():
                column, lost = f"d[[{string(name)}]]", take(given, np.flatnonzero(is_lost))
                values = strings(lost.used_levels()) if isinstance(lost, Factor) else _values(np.unique(lost))
                yield f"is.na({column}) <- {column} %in% {values}"
        yield from (f"d${alias} <- d[[{string(name)}]]" for name, alias in self.aliases.items() if alias != name)


def _not_in_r(name: str) -> AncovaError:
    return AncovaError(f"{name} cannot be written as R code. Put its values in the data as a plain column.")


def _converted(text: str, value: Any) -> str:
    """A file may spell a level otherwise than R does: 1.0 for 1, or True for TRUE."""
    if not isinstance(value, Factor):
        return f"as.{'logical' if isinstance(value, Logical) else 'numeric'}({text})"
    levels = strings(value.levels)
    if set(value.levels) <= set(LOGICAL_LEVELS):
        text = f"as.logical({text})"
    elif len({float(level) for level in value.levels if PLAIN_NUMBER.fullmatch(level)}) == len(value.levels):
        text, levels = f"as.numeric({text})", f"{vector(number(float(level)) for level in value.levels)}, {levels}"
    return f"factor({text}, {levels}{', ordered = TRUE' * value.ordered})"


def _row_names(index: pd.Index) -> str:
    labels = [str(label) for label in index]
    if len(set(labels)) < len(labels):
        return f"1:{len(labels)}"
    start = int(labels[0]) if labels[0].isdecimal() else 0
    is_run = labels == [str(start + row) for row in range(len(labels))]
    return f"{start}:{start + len(labels) - 1}" if is_run else strings(labels)


def _values(value: Any) -> str:
    if isinstance(value, str):
        return string(value)
    if isinstance(value, Factor):
        codes = vector(str(code + 1) if code >= 0 else "NA" for code in value.codes.ravel().tolist())
        order = ", ordered = TRUE" * value.ordered
        return f"factor({codes},\n    levels = 1:{len(value.levels)}, labels = {strings(value.levels)}{order})"
    if isinstance(value, Logical):
        return f"as.logical({_values(value.values)})"
    return vector(map(number, np.ravel(value).tolist()))
