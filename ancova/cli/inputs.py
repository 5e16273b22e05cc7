"""The data that the command's first argument names."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ancova.core.errors import AncovaError, listing, suggestion
from ancova.data.bundled import catalog, load_dataset
from ancova.data.folders import read_folder
from ancova.data.labels import make_factors
from ancova.data.request import OPTION_NAMES, Request
from ancova.data.source import STANDARD_INPUT, read_source
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import names_in
from ancova.formula.formula import parse_formula


def is_folder(source: str) -> bool:
    return bool(source) and source not in catalog() and os.path.isdir(source)


def load(arguments: argparse.Namespace) -> Any:
    """Read the data. Doubts about a column count only if the model uses it."""
    given = {name: getattr(arguments, name) for name in OPTION_NAMES}
    source, request = arguments.data, Request(**given, on_command_line=True, is_used=_column_test(arguments))
    if is_folder(source):
        return read_folder(Path(source), request)
    if source in catalog() and not os.path.isfile(source):
        request.refuse_all_but(["factors"], "a bundled data set")
        return make_factors(load_dataset(source), request.factors)
    if source == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise AncovaError('Nothing is piped to standard input. Name a file, or write: ancova - "y ~ x" < data.csv')
    if source != STANDARD_INPUT and "." not in source and os.sep not in source and not os.path.exists(source):
        choices = f"Data sets: {listing(catalog())}. {suggestion(source, [*catalog(), *Path().glob('*')])}"
        raise AncovaError(f"There is no file or data set '{source}'. {choices}".strip())
    return read_source(source, request)


def _column_test(arguments: argparse.Namespace) -> Callable[[str], bool]:
    formula = parse_formula(arguments.formula)
    expressions = [formula.expression, *map(parse_expression, filter(None, (arguments.weights, arguments.subset)))]
    named = {name for expression in expressions for name in names_in(expression)}
    study = {arguments.subject, arguments.visit, arguments.cluster}
    if not formula.has_dot:
        return (named | study).__contains__
    kept = {name for term in formula.terms for label in term for name in names_in(formula.variables[label])}
    removed = set(names_in(formula.right)) - kept - study  # as in y ~ . - id
    return lambda name: name not in removed


def refuse_overwriting(output: str, source: str) -> None:
    """Stop if the output is the input by any name: a link to it, the file behind standard input, or in its folder."""
    target = Path(os.path.realpath(os.path.expanduser(output)))
    with contextlib.suppress(OSError, AttributeError):  # either may not exist, and then they are not the same
        read = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else os.stat(os.path.expanduser(source))
        overwritten = target.stat()
        is_part_of_folder = target.suffix.lower() != ".html" and Path(source).resolve() in target.parents
        if os.path.samestat(read, overwritten) or is_part_of_folder:
            raise AncovaError(f"The report would overwrite the data in '{output}'. Give it another name.")
