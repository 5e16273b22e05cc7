"""Which columns a type II or type III test drops."""

from typing import NamedTuple

import numpy as np

from ancova.design.design import INTERCEPT, Design
from ancova.numerics.factored import Array


class TermColumns(NamedTuple):
    """A test of the `tested` columns beside the `kept` ones, in a model without the `ignored` ones."""

    name: str
    tested: Array
    kept: Array
    ignored: Array


def term_columns(design: Design, type: str, *, intercept: bool = False) -> list[TermColumns]:
    """Type II leaves out the terms that contain the tested one; type III leaves out nothing."""
    terms = [frozenset(), *map(frozenset, design.formula.terms)]
    tests = []
    for number, name in list(enumerate([INTERCEPT, *design.formula.term_labels]))[0 if intercept else 1 :]:
        is_tested = design.assign == number
        is_ignored = np.array([type == "II" and terms[number] < other for other in terms])[design.assign]
        if is_tested.any():
            tests.append(TermColumns(name, *map(np.flatnonzero, (is_tested, ~is_tested & ~is_ignored, is_ignored))))
    return tests
