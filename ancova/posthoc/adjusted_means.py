"""The adjusted means of a term's cells, as weights on the coefficients.

Mostly these are plain averages over the other factors, which need no reference grid. So they exist for factors that a
grid cannot hold, such as `cut(x, 3)`, and in designs too large for one. emmeans has the last word where its own rules
matter: on nested factors, which leave aliased columns, and on the values of covariates.
"""

import numpy as np

from ancova.core.errors import AncovaError, held_warnings
from ancova.design.columns import label_of
from ancova.fit.protocol import Fit
from ancova.formula.expressions.syntax import Call, Expression, Name
from ancova.formula.formula import Term
from ancova.means.marginal import emmeans
from ancova.means.transects import Transect
from ancova.numerics.factored import Array


def adjusted_mean_rows(fit: Fit, term: Term) -> Array:
    """A row for each cell, the first factor varying fastest. They are right up to a part that all share."""
    design = fit.design
    sizes = [len(design.levels_of(label)) for label in term]
    codes = np.unravel_index(np.arange(np.prod(sizes)), sizes, order="F")
    settings = {label: np.eye(size)[code] for label, size, code in zip(term, sizes, codes)}
    involved = {label for other in design.codings if not set(term).isdisjoint(other) for label in other}
    covariates = {label: shape for label, shape in design.shapes.items() if shape.levels is None}
    settings |= {v: np.zeros((1, len(shape.suffixes))) for v, shape in covariates.items() if v not in involved}
    is_tied = not involved.isdisjoint(covariates)
    if (is_tied or fit.has_aliased) and (on_grid := _grid_rows(fit, term, sizes)) is not None:
        return on_grid
    transect = Transect.of(fit.rows, None) if is_tied else Transect(fit.rows, None, {}, {})
    return transect.setting(settings).design_rows(np.zeros(len(codes[0])))


def _grid_rows(fit: Fit, term: Term, sizes: list[int]) -> Array | None:
    """NaN for a cell that nesting rules out. None if the factors are not the data's own, or the grid is too large."""
    columns = [_column_of(fit.formula.variables[label]) for label in term]
    if None in columns:
        return None
    try:
        with held_warnings():
            grid = emmeans(fit, columns)
    except AncovaError:
        return None
    codes = []
    for label, column in zip(term, columns):
        variable, levels = grid.variables[str(column)], fit.design.levels_of(label)
        names = [label_of(level) for level in variable.levels]
        if set(names) != set(levels):
            return None
        codes.append(np.array([levels.index(name) for name in names])[variable.codes])
    rows = np.full((np.prod(sizes), len(fit.beta)), np.nan)
    rows[np.ravel_multi_index(codes, sizes, order="F")] = grid.linfct
    return rows


def _column_of(node: Expression) -> str | None:
    """The column whose values are this factor's levels."""
    match node:
        case Name(name) | Call("factor" | "as.factor" | "ordered" | "as.ordered", ((_, Name(name)),)):
            return name
    return None
