"""Which columns a type II or type III test drops, and the coding under which it drops them."""

from typing import NamedTuple, TypeVar

import numpy as np

from ancova.design.design import INTERCEPT, Design
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Matrix
from ancova.models.fit import Fit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import solve
from ancova.numerics.triangles import merge_triangles, triangle_of

F = TypeVar("F", bound=Fit)

SUMS_TO_ZERO = 1e-9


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


class Recoding(NamedTuple):
    """A fit's rows under contrasts that sum to zero, and the factors inside interactions that needed them."""

    rows: Rows
    factors: list[str]

    @classmethod
    def of(cls, fit: Fit, type: str) -> "Recoding":
        """Contrasts are centred, not replaced, so that a factor coded by fewer columns than usual keeps its model."""
        uncentred = [
            (term, label, coding)
            for term, codings in fit.design.codings.items()
            for label, coding in codings.items()
            if len(coding.names) < len(coding.values) and not _sums_to_zero(coding.values)
        ]
        factors = list(dict.fromkeys(label for term, label, _ in uncentred if len(term) > 1 and type == "III"))
        if not factors:
            return cls(fit.rows, [])
        centred = {label: Matrix(each.values - each.values.mean(axis=0), each.names) for _, label, each in uncentred}
        return cls(fit.rows.recoded(contrasts=centred), factors)

    def refit(self, fit: F) -> F:
        return fit.refit(self.rows) if self.factors else fit

    def carry_over(self, fit: Fit, values: Array) -> Array:
        """Rows that stand for the fit's coefficients, as rows for the recoded coefficients. No column is aliased."""
        if not self.factors:
            return values

        def side_by_side(frame: ModelFrame) -> Array:
            recoded = frame.with_design(self.rows.design).matrix
            triangle = np.zeros((2 * recoded.width,) * 2)
            for rows, block in frame.matrix.blocks():
                triangle = merge_triangles(triangle, triangle_of(np.hstack([recoded.take(rows).dense(), block])))
            return triangle

        return solve(*np.hsplit(fit.rows.fold(side_by_side, merge_triangles), 2)) @ values


def _sums_to_zero(contrasts: Array) -> bool:
    return bool((np.abs(contrasts.sum(axis=0)) <= SUMS_TO_ZERO * np.abs(contrasts).sum(axis=0)).all())
