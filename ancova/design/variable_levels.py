"""From the rows that a model uses to the shape of each variable: its levels and contrasts, or its columns."""

from __future__ import annotations

import re
from itertools import compress

import numpy as np

from ancova.core.errors import AncovaError, listing, warn
from ancova.data.numerals import AMOUNT, MAX_SHARE_OF_TYPOS, MISSING_NUMBER
from ancova.design.design import Design, Shape, design_of
from ancova.design.row_choice import Selection
from ancova.design.spec import ModelSpec
from ancova.design.values import Factor, Held, Matrix
from ancova.formula.expressions.syntax import Name

PLAIN_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*")
TIME = re.compile(r"[-\d]+( days)? [+\d:.]{8,}")  # a workbook's date or duration, in a column that also has text
TOP_GROUP = re.compile(r"\d+ ?(\+|or more)|[>≥]=? ?\d+")  # as in 0, 1, 2, 3+
WHOLE_NUMBER = re.compile(r"\s*[-+]?\d+\s*")
# Text is plainly a number column if it has many levels, or nearly one a row, and most of them read as numbers;
# or if only a few of its rows do not, or only marks of a missing value.
MANY_LEVELS, SEVERAL_LEVELS, MOSTLY = 12, 6, 0.75
NUMERIC = Shape()


def learned_design(spec: ModelSpec, census: Selection, keep_unused_levels: bool) -> Design:
    """Of the census's variables, only the types and the levels in use are read."""
    if not census.n:
        cause = f"each has a missing value in {listing(census.missing_in)}" if census.n_missing else "the data is empty"
        if not census.n_missing and "subset" in spec.row_arguments:
            cause = "the subset chooses none"
        raise AncovaError(f"There are no rows to fit: {cause}.")
    shapes = {}
    for label, value in census.variables.items():
        if isinstance(value, Factor):
            shapes[label] = _factor_shape(spec, label, value, census.n, keep_unused_levels)
        elif label in spec.contrasts:
            raise AncovaError(f"Contrasts apply only to factors, and {label} is numeric. Write factor({label}).")
        else:
            shapes[label] = Shape(suffixes=value.names) if isinstance(value, Matrix) and value.names[1:] else NUMERIC
    return design_of(spec.formula, shapes, spec.implicit_intercept)


def _factor_shape(spec: ModelSpec, label: str, factor: Factor, n: int, keep_unused_levels: bool) -> Shape:
    # R keeps both levels of a logical, so that one which is always TRUE is aliased, and no error.
    keeps_all = factor.is_logical or (keep_unused_levels and not factor.is_text)
    levels = factor.levels if keeps_all else factor.used_levels()
    if factor.is_text and isinstance(node := spec.formula.used_variables.get(label), Name):
        _refuse_numbers_as_text(label, factor, n, spec.source.columns.get(node.name))
    own = factor.contrasts
    if isinstance(own, str | Matrix) and levels != factor.levels:
        warn(f"contrasts dropped from factor {label} due to missing levels")
        own = None
    return Shape(levels, spec.contrasts.get(label) or own or spec.default_contrasts[factor.ordered])


def odd_numbers(levels: tuple[str, ...]) -> list[str]:
    """The labels that keep a column of text from being read as numbers."""
    return [level for level in levels if not PLAIN_NUMBER.fullmatch(level)]


def _refuse_numbers_as_text(label: str, factor: Factor, n: int, column: Held) -> None:
    """The word that made the whole `column` text may be outside the `n` rows used. That of a Dask frame has no rows."""
    is_number = np.array([bool(AMOUNT.fullmatch(level) or TIME.fullmatch(level)) for level in factor.levels])
    if is_number.sum() < 2 or all(WHOLE_NUMBER.fullmatch(level) for level in factor.levels):
        return
    levels, odd = factor.used_levels(), list(compress(factor.levels, ~is_number))
    are_many = len(levels) >= MANY_LEVELS or len(levels) >= max(SEVERAL_LEVELS, (n + 1) / 2)
    counts = (column if isinstance(column, Factor) else factor).with_levels(factor.levels).counts()
    are_rare = 0 < counts[~is_number].sum() <= max(1, MAX_SHARE_OF_TYPOS * counts.sum())
    are_groups = (counts[~is_number] >= max(2, MOSTLY * counts[is_number].mean())).all()  # as full as the others
    are_strays = are_rare and not (are_groups or all(map(TOP_GROUP.fullmatch, odd)))
    are_gaps = odd and all(level.strip().lower() in {*MISSING_NUMBER, "", "?", "-"} for level in odd)
    if (are_many and is_number.mean() >= MOSTLY) or are_strays or are_gaps:
        odd = odd or odd_numbers(factor.levels)
        cause = f"because of the values {listing(odd)}" if odd else f"with values such as '{levels[0]}'"
        raise AncovaError(
            f"The column {label} looks numeric but is text, {cause}. As a factor it would have {len(levels)} levels. "
            "Convert it to numbers (mend any typos, signs or decimal commas, and delete a row of units), "
            f"or write factor({label}) if they are groups."
        )
