"""The adjusted means of a term's cells, as weights on the coefficients.

They are emmeans' means, but of the model's own factors, so that `cut(x, 3)` and `interaction(a, b)` have them too.
"""

import numpy as np

from ancova.formula.formula import Term
from ancova.inference.transects import Transect
from ancova.models.fit import Fit
from ancova.numerics.factored import Array


def adjusted_mean_rows(fit: Fit, term: Term) -> Array:
    """A row for each cell, the first factor varying fastest. They are right up to a part that all share."""
    design = fit.design
    sizes = [len(design.shapes[label].levels or ()) for label in term]
    codes = np.unravel_index(np.arange(np.prod(sizes)), sizes, order="F")
    settings = {label: np.eye(size)[code] for label, size, code in zip(term, sizes, codes)}
    involved = {label for other in design.codings if not set(term).isdisjoint(other) for label in other}
    covariates = {label: shape for label, shape in design.shapes.items() if shape.levels is None}
    settings |= {v: np.zeros((1, len(shape.suffixes))) for v, shape in covariates.items() if v not in involved}
    transect = Transect(fit.rows, None, {}, {}) if involved.isdisjoint(covariates) else Transect.of(fit.rows, None)
    return transect.setting(settings).design_rows(np.zeros(len(codes[0])))
