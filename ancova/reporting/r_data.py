"""A model's data and formulas as R source. Names and labels only ever appear inside quotes or backticks."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ancova.design.functions.arithmetic import NUMPY_SPELLINGS
from ancova.design.source import Source
from ancova.design.values import Factor, Logical
from ancova.errors import AncovaError
from ancova.formula.deparse import deparse, quote_name
from ancova.formula.syntax import Call, Constant, Expression, Name, call, map_children

MOST_EMBEDDED = 10_000
WIDTH = 100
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


def in_r(node: Expression) -> str:
    return deparse(_respelled(node))


def _respelled(node: Expression) -> Expression:
    """numpy's names become R's."""
    node = map_children(node, _respelled)
    if isinstance(node, Name):
        return CONSTANTS.get(node.name, node)
    if not isinstance(node, Call):
        return node
    if node.function in ("np.power", "np.square"):
        return call("pow", *[*(value for _, value in node.arguments), Constant(2.0)][:2])
    return replace(node, function=NUMPY_SPELLINGS.get(node.function, node.function))


def data_lines(source: Source, file: Any) -> Iterator[str]:
    """Define `d`, with all rows: a transformation such as scale(x) sees also those that the model drops."""
    if not isinstance(file, str | os.PathLike | None):
        raise AncovaError(f"file must be the path of a CSV file that holds the data, not {file!r}.")
    for name, value in (*source.columns.items(), *source.constants.items()):
        if "$" in name and name not in source.known_names() or not _is_plain(value):
            raise AncovaError(f"{name} cannot be written as R code. Put its values in the data as a plain column.")
    assert source.index is not None
    if file is None and len(source.index) > MOST_EMBEDDED:
        yield '# The data is too large for a script. Save it from Python first: data.to_csv("data.csv", index=False)'
        file = "data.csv"
    if file is None:
        yield f"d <- data.frame(row.names = {_row_names(source)})"
        yield from (f"d[[{string(name)}]] <- {_values(value)}" for name, value in source.columns.items())
    else:
        factors = {name: value for name, value in source.columns.items() if isinstance(value, Factor)}
        classes = "".join(f', {quote_name(name)} = "character"' for name in factors).removeprefix(", ")
        yield f"d <- read.csv({string(os.fspath(file))}, check.names = FALSE, colClasses = c({classes or 'NA'}))"
        for name, value in source.columns.items():
            column = f"d[[{string(name)}]]"
            if isinstance(value, Factor):
                yield f"{column} <- factor({column}, {strings(value.levels)}{', ordered = TRUE' * value.ordered})"
            elif isinstance(value, Logical):
                yield f"{column} <- as.logical({column})"
    yield from (f"{quote_name(name)} <- {_values(value)}" for name, value in source.constants.items())


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | Factor | Logical | np.ndarray)


def _row_names(source: Source) -> str:
    labels = [str(label) for label in source.index]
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
