"""An analysis of variance with error strata: one least-squares fit in each stratum of `Error(...)`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.design.building import build_rows
from ancova.design.design import Shape, row_products, term_widths, uses_contrasts_in
from ancova.design.rows import ModelFrame
from ancova.design.spec import ModelSpec
from ancova.design.values import Factor, array_of
from ancova.fit.least_squares import numeric_response
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Formula, Term, parse_formula
from ancova.models.aov.stratify import ErrorTerm, Stratum, split_into_strata
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import least_squares

ABSENT = 1e-9  # a column is absent from a stratum if no more than this share of its length lies there


class StratumFit(NamedTuple):
    """The fit to the data's projection on one stratum, in which only `n_effects` of the columns are present.

    The others count as aliased. Only what comes from reduced rows applies to the stratum: not residuals by row.
    """

    fit: LinearFit
    n_effects: int


@dataclass(frozen=True, eq=False, repr=False)
class StrataFit:
    """`rows` has the design of the treatments, and `pooled` fits it without strata. `grand_mean` needs an intercept."""

    call: str
    rows: ModelFrame
    tol: float
    pooled: LinearFit
    grand_mean: float | None
    strata: dict[str, StratumFit]

    @classmethod
    def of(cls, spec: ModelSpec, tol: float) -> Self:
        if "weights" in spec.row_arguments:
            raise AncovaError("weights are not supported in a multistratum aov() fit. Leave out weights or Error().")
        if "offset" in spec.row_arguments:
            raise AncovaError("offset is not supported with Error(). Subtract it from the response: I(y - z) ~ ...")
        if spec.formula.offsets:
            warn("As in R, offset() has no effect beside Error(). Subtract it from the response: I(y - z) ~ ...")
        treatments, error = _split_formula(spec.formula)
        rows = build_rows(replace(spec, formula=treatments)).in_memory("aov with Error()")
        pooled, response = LinearFit.of(rows, tol), numeric_response(rows)
        centres = np.append(rows.matrix.column_sums(), response.sum()) / rows.n
        strata = _reduce(rows, response, centres * treatments.intercept, error)
        if sum(each.df for each in strata[:-1]) < _width(error, rows.design.shapes, treatments.intercept):
            warn("Error() model is singular")
        names = [*error.term_labels, "Within"]
        fits = {name: _fit(pooled, each) for name, each in zip(names, strata) if each.df}
        return cls(spec.call.text, rows, tol, pooled, float(centres[-1]) if treatments.intercept else None, fits)


def _split_formula(formula: Formula) -> tuple[Formula, Formula]:
    """The treatments, with the error's variables among their own so that both use the same rows; and the error."""
    (label, node), *others = formula.calls_to("Error").items()
    if others:
        raise AncovaError(f"there are {len(others) + 1} Error terms: only 1 is allowed. Join them: Error(a + b).")
    error = parse_formula(f"~ {deparse(node.arguments[0][1])}") if len(node.arguments) == 1 else None
    if error is None or not error.terms or [term for term in formula.terms if label in term] != [(label,)]:
        raise AncovaError('Error() must be a term of its own that names the strata: "y ~ a + Error(subject/a)".')
    variables = {name: each for name, each in formula.variables.items() if name != label}
    return replace(formula.ignoring([(label,)]), variables=variables | error.variables, offsets={}), error


def _reduce(rows: ModelFrame, response: Array, centres: Array, error: Formula) -> list[Stratum]:
    """One stratum for each error term and one for the rest, all without the intercept's own."""

    def columns_at(positions: Array) -> Array:
        block = rows.matrix.take(positions).dense(spare_columns=1)
        block[:, -1] = response[positions]
        return block - centres

    terms = [_error_term(rows, term) for term in error.terms]
    if rows.design.has_intercept and terms[0].values is not None:
        nobody = _groups(rows, ())
        return split_into_strata(columns_at, len(centres), nobody, [ErrorTerm(nobody), *terms])[1:]
    subjects = _groups(rows, tuple(label for label in error.terms[0] if all(label in term for term in error.terms)))
    strata = split_into_strata(columns_at, len(centres), subjects, terms)
    strata[0].df -= rows.design.has_intercept
    return strata


def _error_term(rows: ModelFrame, term: Term) -> ErrorTerm:
    values: list[Any] = [rows.variables[label] for label in term]
    numerics = [
        np.reshape(array_of(value), (rows.n, -1)).astype(float) for value in values if not isinstance(value, Factor)
    ]
    return ErrorTerm(_groups(rows, term), row_products(numerics[::-1]) if numerics else None)


def _groups(rows: ModelFrame, labels: Term) -> Array:
    """A number for each row's combination of those of the variables that are factors."""
    groups = np.zeros(rows.n, dtype=np.int64)
    for factor in (rows.variables[label] for label in labels):
        if isinstance(factor, Factor):
            if groups.max() > rows.n:  # renumber, so that the codes cannot overflow
                groups = np.unique(groups, return_inverse=True)[1]
            groups = groups * len(factor.levels) + factor.codes
    return groups


def _width(error: Formula, shapes: dict[str, Shape], intercept: bool) -> int:
    """How many columns R's matrix for the error model has, beside the intercept."""
    return sum(term_widths(uses_contrasts_in(error.terms, shapes, intercept), shapes).values())


def _fit(pooled: LinearFit, stratum: Stratum) -> StratumFit:
    is_present = np.append((np.linalg.norm(stratum.triangle, axis=0) > ABSENT * pooled.solved.norms)[:-1], True)
    solved = least_squares(stratum.triangle * is_present, pooled.tol)
    return StratumFit(replace(pooled, solved=solved, n_weighted=stratum.df), int(is_present[:-1].sum()))
