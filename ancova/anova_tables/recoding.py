"""Sum-to-zero coding for type III tests.

Beside an interaction, the columns of a main effect mean "at the point where the other factor's contrasts are zero".
That is the average of its levels only if those contrasts sum to zero: under R's default it is the first level.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.design import Design, row_products
from ancova.design.rows import Rows
from ancova.design.values import Matrix
from ancova.fit.likelihood import LikelihoodFit
from ancova.fit.protocol import Fit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute
from ancova.numerics.triangles import triangle_of

NEGLIGIBLE = 1e-9
SAME_FIT = 1e-6
SPARE_PROBES = 16
SEED = 3


class Recoding(NamedTuple):
    """The rows `before` and `after` recoding, and the factors inside interactions that needed it."""

    before: Rows
    after: Rows
    factors: list[str]

    @classmethod
    def of(cls, rows: Rows, type: str, *, are_all_crossed: bool = False) -> Self:
        """Contrasts are centred, not replaced, so that a factor coded by fewer columns than usual keeps its model.

        With repeated measures, all factors are crossed with those within subjects, which the formula does not show.
        """
        uncentred = [
            (term, label, coding)
            for term, codings in (rows.design.codings if type == "III" else {}).items()
            for label, coding in codings.items()
            if len(coding.names) < len(coding.values) and not _sums_to_zero(coding.values)
        ]
        factors = list(dict.fromkeys(label for term, label, _ in uncentred if len(term) > 1 or are_all_crossed))
        centred = {label: Matrix(each.values - each.values.mean(axis=0), each.names) for _, label, each in uncentred}
        return cls(rows, rows.recoded(contrasts=centred) if factors else rows, factors)

    def refit(self, fit: LikelihoodFit) -> LikelihoodFit:
        recoded = fit.refit(self.after)
        if not fit.has_aliased:
            self.column_map()  # it refuses another model by the columns alone, which holds for a perfect fit too
        elif recoded.rank != fit.rank or not math.isclose(recoded.deviance, fit.deviance, rel_tol=SAME_FIT):
            raise self._another_model()
        return recoded

    def coefficient_map(self, fit: Fit) -> Array:
        """M such that M @ beta are the recoded coefficients. Those of no term, such as thresholds, stay.

        It takes no data: two codings of one model agree in the same way on any rows, even made-up ones.
        """
        if fit.has_aliased:
            raise AncovaError("Type III Wald tests need a model without aliased coefficients. Use type II or LR tests.")
        whole, in_terms = np.eye(len(fit.beta)), np.flatnonzero(fit.assign >= 0)
        whole[np.ix_(in_terms, in_terms)] = self.column_map()
        return whole

    def column_map(self) -> Array:
        """The same for the design's columns."""
        design = self.before.design
        ones = np.ones((3 * len(design.names) + SPARE_PROBES, 1))
        probe = _random_rows(design, len(ones))

        def columns(coded: Design) -> list[Array]:
            return [ones[:, : int(coded.has_intercept)], *(coded.term_block(term, probe) for term in coded.codings)]

        # A Cox model's baseline takes up a constant, and the strata that its interactions involve.
        strata = [term for term in design.formula.terms if term not in design.codings and set(term) <= probe.keys()]
        absorbed = [ones, *(row_products([probe[label][:, 1:] for label in term]) for term in strata)]
        recoded = np.hstack([*(absorbed if self.before.spec.implicit_intercept else []), *columns(self.after.design)])
        width = recoded.shape[1]
        triangle = triangle_of(np.hstack([recoded, *columns(design)]))
        if np.abs(triangle[width:, width:]).max() > NEGLIGIBLE * np.abs(triangle).max():
            raise self._another_model()
        mapping = back_substitute(triangle[:width, :width], triangle[:width, width:])[-len(self.after.design.names) :]
        # Rounding must not leak a large coefficient, such as the intercept, into a small one.
        return np.where(np.abs(mapping) > NEGLIGIBLE * np.abs(mapping).max(axis=0), mapping, 0)

    def _another_model(self) -> AncovaError:
        return AncovaError(
            f"Type III tests need sum-to-zero contrasts for {', '.join(self.factors)}, and under those this formula "
            "is another model, as an interaction lacks its main effects. Add them, or fit with contr.sum."
        )


def _sums_to_zero(contrasts: Array) -> bool:
    return bool((np.abs(contrasts.sum(axis=0)) <= NEGLIGIBLE * np.abs(contrasts).sum(axis=0)).all())


def _random_rows(design: Design, count: int) -> dict[str, Array]:
    """A factor takes a blend of its levels, so that no cell is missed."""
    random, values = np.random.default_rng(SEED), {}
    for label in dict.fromkeys(label for term in design.codings for label in term):
        levels, _, suffixes = design.shapes[label]
        draws = random.standard_normal((count, len(levels or suffixes)))
        values[label] = draws - draws.mean(axis=1, keepdims=True) + 1 / len(levels) if levels else draws
    return values
