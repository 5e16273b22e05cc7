"""Whether ancova's answer differs from R's only where, and about as far as, R's own does when its rounding changes."""

import difflib
import json
import math
from numbers import Real

from tests.support import answers, transcripts

SPREADS = 30


def is_noise(step, result, printed, reruns):
    """`reruns` are R's answers to the same question on shuffled rows. They are drawn only as long as needed."""
    if step.kind == "values":
        want, ours = json.loads(step.lines[0]), answers.as_frame(result)
        if answers.compare_layout(want, ours):
            return False
        differing = answers.differing_cells(want, ours)
        disputed = {(i, j): _distance(want["values"][j][i], ours.iat[i, j]) for i, j in differing}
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
        first, second = _cells(step), _cells(rerun)
        return {at: _distance(first[at], value) for at, value in second.items() if first.get(at, value) != value}
    return _differing_words(_words(step), _words(rerun))


def _words(step):
    return "\n".join(step.lines).split()


def _differing_words(first, second):
    """How far `second` is from `first`, by position in `first`. A half position is an insertion."""
    gaps = {}
    shapes = [[answers.NUMBER.sub("#", word) for word in words] for words in (first, second)]
    for tag, start, end, other_start, other_end in difflib.SequenceMatcher(None, *shapes, False).get_opcodes():
        if tag == "equal" or end - start == other_end - other_start:
            pairs = zip(range(start, end), second[other_start:other_end])
            gaps |= {at: _gap(first[at], word) for at, word in pairs if word != first[at]}
        else:
            gaps |= dict.fromkeys(range(start, end) or [start - 0.5], math.inf)
    return gaps


def _gap(first, second):
    numbers = [answers.NUMBER.findall(word) for word in (first, second)]
    if not len(numbers[0]) == len(numbers[1]) == 1:
        return math.inf
    (a,), (b,) = numbers
    return max(abs(float(a) - float(b)), answers.last_place(a))


def _cells(step):
    columns = json.loads(step.lines[0])["values"]
    return {(i, j): value for j, column in enumerate(columns) for i, value in enumerate(column)}


def _distance(first, second):
    are_numbers = all(isinstance(value, Real) and math.isfinite(value) for value in (first, second))
    return abs(first - second) if are_numbers else math.inf
