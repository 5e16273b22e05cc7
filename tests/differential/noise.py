"""Whether ancova's answer differs from R's only where, and about as far as, R's own does when its rounding changes."""

import difflib
import json
import math

import numpy as np
import pandas as pd

from tests.support import transcripts

SPREADS = 30


def is_noise(step, result, printed, reruns):
    """`reruns` are R's answers to the same question on shuffled rows. They are drawn only as long as needed."""
    if step.kind == "values":
        first, ours = _cells(step), _cells_of(result, step)
        if ours is None:
            return False
        disputed = _differing_cells(first, ours, transcripts.same_value)
    else:
        disputed = _differing_words(_words(step), printed.split())
    for rerun in reruns:
        if rerun.kind != step.kind:
            continue
        if not transcripts.compare(rerun, result, printed, ""):
            return True
        if disputed:
            changes = _changes(step, rerun)
            disputed = {at: gap for at, gap in disputed.items() if at not in changes or gap > SPREADS * changes[at]}
            if not disputed:
                return True
    return False


def _changes(step, rerun):
    if step.kind == "values":
        return _differing_cells(_cells(step), _cells(rerun), lambda want, got, _: want == got)
    return _differing_words(_words(step), _words(rerun))


def _words(step):
    return "\n".join(step.lines).split()


def _differing_words(first, second):
    """How far `second` is from `first`, by position in `first`. A half position is an insertion."""
    gaps = {}
    shapes = [[transcripts.NUMBER.sub("#", word) for word in words] for words in (first, second)]
    for tag, start, end, other_start, other_end in difflib.SequenceMatcher(None, *shapes, False).get_opcodes():
        if tag == "equal" or end - start == other_end - other_start:
            pairs = zip(range(start, end), second[other_start:other_end])
            gaps |= {at: _gap(first[at], word) for at, word in pairs if word != first[at]}
        else:
            gaps |= dict.fromkeys(range(start, end) or [start - 0.5], math.inf)
    return gaps


def _gap(first, second):
    numbers = [transcripts.NUMBER.findall(word) for word in (first, second)]
    if not len(numbers[0]) == len(numbers[1]) == 1:
        return math.inf
    (a,), (b,) = numbers
    return max(abs(float(a) - float(b)), transcripts.last_place(a))


def _cells(step):
    return json.loads(step.lines[0])["values"]


def _cells_of(result, step):
    """None if the labels or the shape are not R's."""
    problem = transcripts.compare_values(step, result) or ""
    return None if problem.startswith(("rows", "columns", "shape")) else _columns(result)


def _columns(result):
    frame = pd.DataFrame(result if np.ndim(result) else [result])
    return [frame.iloc[:, j].tolist() for j in range(frame.shape[1])]


def _differing_cells(first, second, is_same):
    gaps = {}
    for j, (column, other) in enumerate(zip(first, second)):
        scale = max((abs(value) for value in column if isinstance(value, int | float)), default=0.0)
        for i, (want, got) in enumerate(zip(column, other)):
            if not is_same(want, got, scale):
                are_numbers = isinstance(want, int | float) and not pd.isna(got)
                gaps[i, j] = abs(want - got) if are_numbers else math.inf
    return gaps
