"""Formula functions that read text or dates. They work once on each distinct label."""

import datetime
import re

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.columns import text_factor
from ancova.design.functions.context import Context, Function
from ancova.design.leveling import to_factor
from ancova.design.operators import same_length
from ancova.design.times import Times, in_units
from ancova.design.values import Factor, Value, kind_of, logical
from ancova.numerics.factored import Array

POSIX_CLASSES = {"alpha": "a-zA-ZÀ-ÖØ-öø-ɏ", "upper": "A-ZÀ-ÖØ-Þ", "lower": "a-zß-öø-ÿ", "digit": "0-9", "space": r"\s"}
POSIX_CLASSES |= {"alnum": POSIX_CLASSES["alpha"] + "0-9", "blank": r" \t", "punct": r"!-/:-@\[-`{-~"}


def _grepl(pattern: str, x: Factor, ignore_case: bool = False, perl: bool = False, fixed: bool = False) -> Value:
    flags = re.IGNORECASE if ignore_case else re.NOFLAG
    expression = re.compile(re.escape(pattern)) if fixed else _compiled(pattern, flags, perl)
    return logical(np.array([*(bool(expression.search(label)) for label in x.levels), False])[x.codes])


def _compiled(pattern: str, flags: re.RegexFlag, is_perl: bool) -> re.Pattern[str]:
    """R's regular expressions are Python's, with named classes such as [[:digit:]], and marks for a word's ends."""
    for name, characters in POSIX_CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", characters)
    if not is_perl:
        pattern = pattern.replace(r"\<", r"\b(?=\w)").replace(r"\>", r"\b(?<=\w)")
    if unknown := re.search(r"\[:\w+:\]", pattern):
        raise AncovaError(f"the class {unknown[0]} is not available; list its characters")
    try:
        return re.compile(pattern, flags)
    except re.error as error:
        raise AncovaError(f"the pattern is not a valid regular expression: {error}") from None


def _substr(context: Context, x: Factor, start: float, stop: float) -> Value:
    first, last = (int(np.clip(end, 0, 2**31)) for end in (start - 1, stop))
    return context.memory.conform(context.call, text_factor(x.codes, [label[first:last] for label in x.levels]))


def dates_in(text: Value, zone: datetime.tzinfo | None = None) -> Times:
    if not isinstance(text, str | Factor):
        raise AncovaError(f"this needs dates or text, but was given {kind_of(text)}")
    text = to_factor(text)
    return Times(np.asarray(np.append(Times.of_text(text.levels, zone).seconds, np.nan)[text.codes]))


def _difftime(time1: Array, time2: Array, *, units: str) -> Value:
    """The evaluator hands the times over in seconds."""
    return in_units(np.subtract(*same_length(time1, time2)), units)


FUNCTIONS: dict[str, Function] = {"grepl": _grepl, "substr": _substr, "difftime": _difftime}
