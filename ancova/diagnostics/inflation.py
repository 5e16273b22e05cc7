"""Variance inflation factors, generalized to terms of several columns as by Fox and Monette (1992)."""

from itertools import compress

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, listing, warn
from ancova.fit.coefficients import labels
from ancova.fit.influence import RegressionFit
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.protocol import Fit, refusal, require_fit
from ancova.formula.expressions.syntax import names_in
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute
from ancova.numerics.triangles import triangle_of

COLUMNS = ("GVIF", "Df", "GVIF^(1/(2*Df))")
NONE = "--  "


@public
def vif(mod: Fit, type: str = "terms") -> pd.Series | pd.DataFrame:
    """How much the other terms inflate the variance of each term's coefficients.

    Parameters
    ----------
    mod : fit
        A fit with at least two terms, and no aliased coefficient.
    type : str, default "terms"
        "terms", or "predictor" to take each predictor together with its interactions, in an unweighted linear model.

    Returns
    -------
    Series or DataFrame
        The factors or, if some term has several columns, a table of generalized ones.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> vif(lm("mpg ~ wt + hp + disp", load_dataset("mtcars"))).round(2).to_dict()
    {'wt': 4.84, 'hp': 2.74, 'disp': 7.32}
    """
    fit, kind = require_fit("vif", mod), match_choice("type", type, ("terms", "predictor"))
    design, formula = fit.design, fit.formula
    if fit.has_aliased:
        aliased = listing(compress(fit.names, fit.is_aliased))
        raise AncovaError(f"There are aliased coefficients in the model: {aliased}. Drop them, and try again.")
    if kind == "terms" and any(len(term) > 1 for term in formula.terms):
        warn("there are higher-order terms (interactions) in this model; consider setting type = 'predictor'")
    if kind == "predictor" and (not isinstance(fit, LeastSquaresFit) or fit.is_weighted):
        warn("type = 'predictor' is available only for unweighted linear models; type = 'terms' will be used")
        kind = "terms"
    if not design.has_intercept:
        warn("No intercept: vifs may not be sensible.")
    assign = fit.assign[fit.assign > 0] - 1
    if len(assign) != np.count_nonzero(design.assign > 0):
        raise refusal("vif", fit, "one coefficient for each column of the model matrix")
    terms = sorted(set(assign.tolist()))
    if len(terms) < 2:
        raise AncovaError("The model contains fewer than 2 terms, so none can inflate the variance of another.")
    if kind == "predictor":
        return _by_predictor(fit, assign)
    return _table(fit, [formula.term_labels[term] for term in terms], [assign == term for term in terms])


def _by_predictor(fit: Fit, assign: Array) -> pd.Series | pd.DataFrame:
    variables, predictors = fit.formula.variables, fit.rows.raw_names()
    reads = {label: [name for name in names_in(node) if name in predictors] for label, node in variables.items()}
    uses = [[name for label in term for name in reads[label]] for term in fit.formula.terms]
    predictors = [name for name in predictors if any(name in used for used in uses)]
    circles = [dict.fromkeys(other for used in uses if name in used for other in used) for name in predictors]
    masks = [np.array([set(used) <= set(circle) for used in uses])[assign] for circle in circles]
    if isinstance(table := _table(fit, predictors, masks), pd.DataFrame):
        partners = [[other for other in circle if other != name] for name, circle in zip(predictors, circles)]
        table["Interacts With"] = [", ".join(names) or NONE for names in partners]
        table["Other Predictors"] = [", ".join(p for p in predictors if p not in circle) or NONE for circle in circles]
    return table


def _table(fit: Fit, names: list[str], masks: list[Array]) -> pd.Series | pd.DataFrame:
    """A factor is det(V[s, s]) det(inverse(V)[s, s]) for the slopes' covariance V. Logs keep wide terms finite."""
    # A regression's own root does without the residual variance, which a perfect fit lacks.
    root = (fit.solved.root if isinstance(fit, RegressionFit) else fit.covariance_root)[fit.assign > 0]
    root = triangle_of(np.array(root.T / np.linalg.norm(root, axis=1)))
    inverse = back_substitute(root, np.eye(len(root)), transposed=True)
    diagonals = [triangle_of(root[:, mask]).diagonal() * triangle_of(inverse[:, mask]).diagonal() for mask in masks]
    logs, dfs = np.array([2 * np.log(np.abs(each)).sum() for each in diagonals]), np.sum(masks, axis=1)
    with np.errstate(over="ignore"):
        factors = np.exp(logs)
    if (dfs == 1).all():
        return pd.Series(factors, index=labels(names), copy=False)
    return pd.DataFrame(np.column_stack([factors, dfs, np.exp(logs / (2 * dfs))]), labels(names), labels(COLUMNS))
