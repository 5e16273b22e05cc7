"""Compare an answer of ancova's with R's. Each comparison returns what is wrong, or None.

fixtures/README.md states the rules.
"""

import difflib
import json
import math
import re

import numpy as np
import pandas as pd

NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]\d+)?")
P_VALUE = re.compile(r"Pr\(|\bp([-._ ]?(value|adj)|\b)", re.IGNORECASE)
TOLERANCE = 1e-6
TIE = 1e-12  # how near a number must be to halfway, relative to its size
NOISE = 1e-15  # how small a number must be to count as 0, relative to the largest in its text


def compare_words(words, message):
    missing = [word for word in words if word.lower() not in message.lower()]
    return f"expected a message with {missing}, got {message!r}" if missing else None


def compare_text(lines, got, result, may_be_near=False):
    """`got` is the text of `result`."""
    want = "\n".join(lines) + "\n"
    if got == want or (may_be_near and is_near(want, got)):
        return None
    if differs_by_ties(want, got, result) or differs_by_noisy_zeros(want, got):
        return None
    with_line_ends = [[line + "$" for line in text.split("\n")] for text in (want, got)]
    return "\n".join(difflib.unified_diff(*with_line_ends, "R", "ancova", lineterm="", n=1))


def is_near(want, got):
    return _have_same_words(want, got) and all(
        math.isclose(float(a), float(b), rel_tol=1e-5, abs_tol=_slack(a)) for a, b in _paired_numbers(want, got)
    )


def differs_by_ties(want, got, result):
    """Whether the texts differ only in last digits, each for a number of `result` that lies halfway between the two."""
    if NUMBER.sub("#", want) != NUMBER.sub("#", got):
        return False
    unrounded = np.fromiter(_numbers_in(result, {}), float)

    def is_tie(a, b):
        halfway, gap = (float(a) + float(b)) / 2, abs(float(a) - float(b))
        are_neighbours = last_place(a) == last_place(b) and math.isclose(gap, last_place(a), rel_tol=0.01)
        return are_neighbours and np.isclose(unrounded, halfway, rtol=TIE, atol=0).any()

    return all(a == b or is_tie(a, b) for a, b in _paired_numbers(want, got))


def differs_by_noisy_zeros(want, got):
    """Whether the texts show the same numbers, but for rounding error where 0 is meant, and the layout that it sets."""
    if P_VALUE.search(want) or not _have_same_words(want, got):
        return False
    pairs = _paired_numbers(want, got)
    noise = NOISE * max((abs(float(a)) for a, _ in pairs if "." in a), default=0)
    zeros = [(a, b) for a, b in pairs if float(a) != float(b) and max(abs(float(a)), abs(float(b))) < noise]
    return bool(zeros) and all(
        (a, b) in zeros or abs(float(a) - float(b)) <= 0.51 * max(last_place(a), last_place(b)) for a, b in pairs
    )


def last_place(token):
    mantissa, _, exponent = token.partition("e")
    return 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


def _slack(token):
    """One unit in the last place. R's Tukey p-values, printed to seven decimals, are good to six."""
    return 0 if "." not in token else max(1.01 * last_place(token), 0 if "e" in token else 2e-6)


def _have_same_words(want, got):
    return NUMBER.sub("#", want).split() == NUMBER.sub("#", got).split()


def _paired_numbers(want, got):
    return list(zip(NUMBER.findall(want), NUMBER.findall(got)))


def _numbers_in(value, seen):
    """Every float that a result holds, at any depth. `seen` keeps what was visited alive, so that ids stay distinct."""
    if isinstance(value, float):
        yield value
    elif id(value) not in seen:
        seen[id(value)] = value
        for part in _parts_of(value):
            yield from _numbers_in(part, seen)


def _parts_of(value):
    match value:
        case pd.DataFrame() | pd.Series() | np.ndarray():
            return np.ravel(value).tolist()
        case dict():
            return value.values()
        case list() | tuple():
            return value
    return getattr(value, "__dict__", {}).values() if type(value).__module__.startswith("ancova.") else ()


def as_frame(result):
    return pd.DataFrame(result if np.ndim(result) else [result])


def compare_values(line, result, errors_of_r=None):
    """`line` is R's answer as JSON. `errors_of_r` bounds R's own absolute error in some columns."""
    want, got = json.loads(line), as_frame(result)
    if problem := compare_layout(want, got):
        return problem
    for i, j in differing_cells(want, got, errors_of_r):
        return f"row {i}, column {got.columns[j]}: R has {want['values'][j][i]}, ancova has {got.iat[i, j]}"
    return None


def compare_layout(want, got):
    for key, labels in (("rows", got.index), ("columns", got.columns)):
        if key in want and want[key] != [str(label) for label in labels]:
            return f"{key}: R has {want[key][:12]}, ancova has {list(labels)[:12]}"
    shape = (len(want["values"][0]), len(want["values"]))
    return None if got.shape == shape else f"shape: R has {shape}, ancova has {got.shape}"


def differing_cells(want, got, errors_of_r=None):
    tolerance, errors_of_r = want.get("tolerance", TOLERANCE), errors_of_r or {}
    for j, (name, column) in enumerate(zip(map(str, got.columns), want["values"])):
        largest = max((abs(value) for value in column if isinstance(value, int | float)), default=0.0)
        for i, value in enumerate(column):
            if name in errors_of_r and value is not None and abs(value - got.iat[i, j]) <= errors_of_r[name]:
                continue
            if not _is_same(value, got.iat[i, j], tolerance, largest, bool(P_VALUE.search(name))):
                yield i, j


def _is_same(want, got, tolerance, largest, is_p_value):
    if want is None or pd.isna(got):
        return want is None and pd.isna(got)
    if want in ("Inf", "-Inf"):
        return got == float(want)
    if isinstance(want, str):
        return want == str(got)
    is_iterated = tolerance > TOLERANCE
    if not math.isclose(
        want, got := float(got), rel_tol=tolerance, abs_tol=(tolerance if is_iterated else 1e-10) * largest
    ):
        return False
    if not is_p_value:
        return True
    # A statistic's relative error is magnified in its p-value by about the size of that value's logarithm.
    magnified = 10 * max(1, -math.log(want)) if is_iterated and want > 0 else 1
    return math.isclose(want, got, rel_tol=min(tolerance * magnified, 0.5), abs_tol=1e-300)
