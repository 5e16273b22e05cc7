"""The coefficients of an aov fit with Error() strata, as one basis.

Under sum-to-zero coding the grand mean is the intercept, provided that the design is balanced. Each other coefficient
is taken from the lowest stratum that estimates it, and the strata are independent.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.design.rows import Rows
from ancova.formula.formula import parse_formula
from ancova.means.basis import Basis
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.lm.fit import LinearFit

BIASED = "Warning: EMMs are biased unless design is perfectly balanced"
CENTRED_CODINGS = ("contr.sum", "contr.helmert", "contr.poly")


def strata_basis(fit: StrataFit) -> tuple[Rows, Basis]:
    """The rows are those of the treatments alone."""
    if fit.grand_mean is None:
        raise AncovaError("Adjusted means of a fit with Error() strata need an intercept. Put it back in the formula.")
    spec, shapes = fit.rows.spec, fit.rows.design.shapes
    coded = {label for label in spec.formula.used_variables if shapes[label].levels}
    if changes := {label: "contr.sum" for label in coded if shapes[label].contrasts not in CENTRED_CODINGS}:
        warn("Note: re-fitting model with sum-to-zero contrasts")
        fit = StrataFit.of(
            replace(spec, formula=parse_formula(spec.formula.text), contrasts=spec.contrasts | changes), fit.tol
        )
    rows = fit.rows.recoded(spec.formula.with_terms(spec.formula.terms))
    width = len(rows.design.names)
    beta, is_found = np.zeros(width), np.zeros(width, dtype=bool)
    roots, dfs = [], []
    for position, (name, stratum) in reversed(list(enumerate(fit.strata.items()))):
        own = stratum.fit.kept[~is_found[stratum.fit.kept]]
        if not len(own) and position:
            continue
        if not stratum.fit.df_residual:
            raise AncovaError(f"The stratum {name} has no residual df, so adjusted means have no standard errors.")
        root = np.zeros((width, stratum.fit.rank + 1))
        beta[own], root[own, 1:], is_found[own] = stratum.fit.beta[own], stratum.fit.covariance_root[own], True
        if not position:
            beta[0], root[0, 0] = fit.grand_mean, stratum.fit.sigma / math.sqrt(rows.n)
        roots.append(root)
        dfs.append(float(stratum.fit.df_residual))
    root, ends = np.hstack(roots), itertools.accumulate((each.shape[1] for each in roots), initial=0)
    # The grand mean belongs to the covariates' means, not to their zeros.
    centres = rows.matrix.column_sums() / rows.n
    for group in rows.design.groups:
        centres[group.columns[group.numeric == 0]] = 0
    beta[0], root[0] = beta[0] - centres @ beta, root[0] - centres @ root
    strata = tuple((slice(*span), df) for span, df in zip(itertools.pairwise(ends), dfs))
    return rows, Basis(beta, root, LinearFit.of(rows, fit.tol).null_space, min(dfs), strata=strata)
