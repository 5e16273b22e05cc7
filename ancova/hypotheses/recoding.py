"""Sum-to-zero coding for type III tests.

Beside an interaction, the columns of a main effect mean "at the point where the other factor's contrasts are zero".
That is the average of its levels only if those contrasts sum to zero: under R's default it is the first level.
"""

import functools
from typing import NamedTuple, Self

import numpy as np

from ancova.design.design import Design
from ancova.design.rows import Rows
from ancova.design.values import Matrix
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute
from ancova.numerics.triangles import triangle_of

NEGLIGIBLE = 1e-9
SPARE_PROBES = 16
SEED = 3


class Recoding(NamedTuple):
    """The rows `before` and `after` recoding, and the factors inside interactions that needed it."""

    before: Rows
    after: Rows
    factors: list[str]

    @classmethod
    def of(cls, rows: Rows, type: str) -> Self:
        """Contrasts are centred, not replaced, so that a factor coded by fewer columns than usual keeps its model."""
        uncentred = [
            (term, label, coding)
            for term, codings in (rows.design.codings if type == "III" else {}).items()
            for label, coding in codings.items()
            if len(coding.names) < len(coding.values) and not _sums_to_zero(coding.values)
        ]
        factors = list(dict.fromkeys(label for term, label, _ in uncentred if len(term) > 1))
        centred = {label: Matrix(each.values - each.values.mean(axis=0), each.names) for _, label, each in uncentred}
        return cls(rows, rows.recoded(contrasts=centred) if factors else rows, factors)

    def coefficient_map(self) -> Array | None:
        """M such that M @ beta are the recoded coefficients, for a fit without aliased columns.

        It takes no data: two codings of one model agree in the same way on any rows, even made-up ones. It is None
        where the coding decides which model is fitted, as it can when a term lacks its margins.
        """
        recoded, original = _probe_rows(self.after.design, self.before.design)
        if self.before.spec.implicit_intercept:
            recoded, original = recoded - recoded.mean(axis=0), original - original.mean(axis=0)
        width = recoded.shape[1]
        triangle = triangle_of(np.hstack([recoded, original]))
        if np.abs(triangle[width:, width:]).max() > NEGLIGIBLE * np.abs(triangle).max():
            return None
        mapping = back_substitute(triangle[:width, :width], triangle[:width, width:])
        # Rounding must not leak a large coefficient, such as the intercept, into a small one.
        return np.where(np.abs(mapping) > NEGLIGIBLE * np.abs(mapping).max(axis=0), mapping, 0)


def _sums_to_zero(contrasts: Array) -> bool:
    return bool((np.abs(contrasts.sum(axis=0)) <= NEGLIGIBLE * np.abs(contrasts).sum(axis=0)).all())


def _probe_rows(*designs: Design) -> list[Array]:
    """The same random rows under each design. A factor takes a blend of its levels, so that no cell is missed."""
    random, count = np.random.default_rng(SEED), 2 * len(designs[0].names) + SPARE_PROBES
    values = {}
    for label, shape in designs[0].shapes.items():
        draws = random.standard_normal((count, len(shape.levels or shape.suffixes)))
        values[label] = draws - draws.mean(axis=1, keepdims=True) + 1 / len(shape.levels) if shape.levels else draws

    def columns(term: tuple[str, ...], coding: dict[str, Matrix]) -> Array:
        parts = [values[label] @ coding[label].values if label in coding else values[label] for label in term]
        return functools.reduce(lambda fast, slow: (slow[:, :, None] * fast[:, None, :]).reshape(count, -1), parts)

    return [
        np.hstack([np.ones((count, int(design.has_intercept))), *map(columns, design.codings, design.codings.values())])
        for design in designs
    ]
