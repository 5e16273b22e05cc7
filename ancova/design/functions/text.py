"""Formula functions that read text or dates. They work once on each distinct label."""

import datetime
import re

import numpy as np

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError
from ancova.design.columns import text_factor
from ancova.design.functions.context import Context, Function
from ancova.design.functions.factors import as_factor
from ancova.design.leveling import to_factor
from ancova.design.operators import same_length
from ancova.design.times import SECONDS_A_DAY, Times
from ancova.design.values import Factor, Value, as_flag, as_label, as_number, as_numeric, kind_of, logical

POSIX_CLASSES = {"alpha": "a-zA-ZÀ-ÖØ-öø-ɏ", "upper": "A-ZÀ-ÖØ-Þ", "lower": "a-zß-öø-ÿ", "digit": "0-9", "space": r"\s"}
POSIX_CLASSES |= {"alnum": POSIX_CLASSES["alpha"] + "0-9", "blank": r" \t", "punct": r"!-/:-@\[-`{-~"}
TIME_UNITS = {"secs": 1, "mins": 60, "hours": 3_600, "days": SECONDS_A_DAY, "weeks": 7 * SECONDS_A_DAY}


def _grepl(
    context: Context, pattern: Value, x: Value, ignore_case: Value = None, perl: Value = None, fixed: Value = None
) -> Value:
    written = as_label(pattern)
    if as_flag(fixed):
        expression = re.compile(re.escape(written))
    else:
        expression = _compiled(written, re.IGNORECASE if as_flag(ignore_case) else re.NOFLAG, as_flag(perl))
    text = as_factor(context, x)
    return logical(np.array([*(bool(expression.search(label)) for label in text.levels), False])[text.codes])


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


def _substr(context: Context, x: Value, start: Value, stop: Value) -> Value:
    text = as_factor(context, x)
    first, last = (int(np.clip(as_number(end), 0, 2**31)) for end in (start, stop))
    parts = text_factor(text.codes, [label[max(first - 1, 0) : last] for label in text.levels])
    return context.memory.conform(context.call, parts)


def dates_in(text: Value, zone: datetime.tzinfo | None = None) -> Times:
    if not isinstance(text, str | Factor):
        raise AncovaError(f"this needs dates or text, but was given {kind_of(text)}")
    text = to_factor(text)
    return Times(np.asarray(np.append(Times.of_text(text.levels, zone).seconds, np.nan)[text.codes]))


def _difftime(_: Context, time1: Value, time2: Value, *, units: Value) -> Value:
    """The evaluator hands the times over in seconds."""
    unit = TIME_UNITS[match_choice("units", as_label(units), TIME_UNITS)]
    return np.subtract(*same_length(as_numeric(time1), as_numeric(time2))) / unit


FUNCTIONS: dict[str, Function] = {"grepl": _grepl, "substr": _substr, "difftime": _difftime}
