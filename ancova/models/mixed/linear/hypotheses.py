"""The linear functions that test each fixed term: SAS's types I, II and III, as lmerTest uses them.

Satterthwaite's degrees of freedom depend on which rows span a hypothesis, so the rows are SAS's own. A term whose
columns are all aliased has none.
"""

import numpy as np

from ancova.design.design import Design, design_of, indicator_design
from ancova.design.rows import Rows
from ancova.fit.least_squares import working_response
from ancova.fit.protocol import Fit
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import Term
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import solve, without_response
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles, triangle_of

ALIASED = 1e-7


def term_hypotheses(fit: Fit, type: int) -> dict[Term, Array]:
    design, terms = fit.design, fit.formula.terms
    if type == 3 and len(terms) > 1:
        return _equally_weighted(fit)
    triangle = _unweighted_triangle(fit.rows)
    if type == 1 or len(terms) < 2:
        rows = _sequential_rows(triangle, fit.kept)
        return {term: rows[np.isin(fit.kept, design.columns_of(term))] for term in terms}
    return {term: _after_all_but_containing(fit, term, triangle) for term in terms}


def own_columns(fit: Fit, term: Term) -> Array:
    """The hypothesis that a term's coefficients are zero."""
    return np.eye(len(fit.beta))[np.intersect1d(fit.design.columns_of(term), fit.kept)]


def _unweighted_triangle(rows: Rows) -> Array:
    """Rows with the cross-products of X."""
    return rows.fold(lambda frame: reduce_rows(frame.matrix, working_response(frame)), merge_triangles)[:-1, :-1]


def _sequential_rows(triangle: Array, order: Array) -> Array:
    """For each of these columns, the function that its coefficient estimates in a model without the later ones."""
    rows = np.zeros((len(order), triangle.shape[1]))
    if len(order):
        factor = triangle_of(triangle[:, order])
        rows[:, order] = factor / factor.diagonal()[:, None]
    return rows


def _containing(design: Design, term: Term) -> list[Term]:
    """The terms that have this one's variables and further factors."""
    others = [other for other in design.formula.terms if set(term) < set(other)]
    return [other for other in others if not any(_is_covariate(design, label) for label in set(other) - set(term))]


def _is_covariate(design: Design, label: str) -> bool:
    """lmerTest counts a matrix as a factor, even one of a single column."""
    if design.levels_of(label) or len(design.shapes[label].suffixes) > 1:
        return False
    return not is_call_to(design.formula.variables[label], "scale", "poly", "ns", "bs")


def _is_in(design: Design, terms: list[Term]) -> Array:
    return np.isin(design.assign, [design.formula.terms.index(term) + 1 for term in terms])


def _after_all_but_containing(fit: Fit, term: Term, triangle: Array) -> Array:
    if not (containing := _containing(fit.design, term)):
        return own_columns(fit, term)
    stages = (_is_in(fit.design, [term]) + 2 * _is_in(fit.design, containing))[fit.kept]
    return _sequential_rows(triangle, fit.kept[np.argsort(stages, kind="stable")])[np.sort(stages) == 1]


def _equally_weighted(fit: Fit) -> dict[Term, Array]:
    """In a design with an indicator for every cell, each term's functions are orthogonal to those that contain it.

    Those of a term start from its coefficients under treatment contrasts, whatever the fit's own are.
    """
    formula, shapes = fit.formula, {label: fit.design.shapes[label] for label in fit.formula.used_variables}
    wide = indicator_design(formula, fit.design.shapes)
    treated = {v: shape._replace(contrasts="contr.treatment") if shape.levels else shape for v, shape in shapes.items()}
    plain = design_of(formula, treated)
    cells = _unweighted_triangle(fit.rows.with_design(wide))
    columns = cells @ plain.loadings_on(wide)
    kept = without_response(columns, ALIASED).kept
    functions = solve(columns[:, kept], cells)
    # By way of the treatment coding: without an intercept, the first factor's functions would depend on the fit's own.
    loadings = plain.loadings_on(wide)[:, kept] @ functions @ (fit.design.loadings_on(wide) * ~fit.is_aliased)
    hypotheses = {}
    for term in formula.terms:
        containing = _containing(plain, term)
        is_relevant = _is_in(wide, [term, *containing])
        own, outer = (functions[_is_in(plain, which)[kept]] * is_relevant for which in ([term], containing))
        hypotheses[term] = (own - solve(outer.T, own.T).T @ outer if len(outer) and len(own) else own) @ loadings
    return hypotheses
