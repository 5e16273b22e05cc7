"""car's linearHypothesis: one Wald test of several linear restrictions on the coefficients."""

from typing import Any

import numpy as np

from ancova.anova_tables.equations import as_texts, joint_rhs, read_equation, read_rhs, read_weights
from ancova.anova_tables.hypothesis_table import HypothesisTest, heading_lines, left_side
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.fit.covariance import chosen_vcov, covariance_root
from ancova.fit.protocol import Fit, require_fit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.numerics.factored import Array
from ancova.numerics.wald import wald_chi_square


@public
def linearHypothesis(
    model: Fit,
    hypothesis_matrix: Any,
    rhs: Any = None,
    test: str | None = None,
    vcov_: Any = None,
    white_adjust: bool | str = False,
    singular_ok: bool = False,
) -> HypothesisTest:
    """Test linear hypotheses together, given as strings such as "2*a - b = 1" or as rows of weights with `rhs`.

    `test` is "F" (the default for lm) or "Chisq" (for other fits). With `singular_ok`, a fit's aliased coefficients
    are left out.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("strength ~ diameter + machine", load_dataset("fiber"))
    >>> linearHypothesis(fit, "machineB = machineC")["Pr(>F)"].round(4).tolist()
    [nan, 0.0433]
    """
    fit = require_fit("linearHypothesis", model)
    is_linear = isinstance(fit, LinearFit)
    test = match_choice("test", test or ("F" if is_linear else "Chisq"), ("F", "Chisq"))
    if not singular_ok and fit.has_aliased:
        raise AncovaError("there are aliased coefficients in the model. Drop them, or give singular_ok=True.")
    names = fit.kept_names
    weights, rhs = _restrictions(hypothesis_matrix, rhs, names)
    vcov_ = chosen_vcov(fit, vcov_, white_adjust)
    values, root = weights @ fit.beta[fit.kept] - rhs, weights @ covariance_root(fit, vcov_)[fit.kept]
    chi_square, df = wald_chi_square(values, root)
    if df < len(values):
        raise AncovaError(
            f"Only {df} of these {len(values)} hypotheses can be tested: the rest follow from them, or have no "
            "variance. Leave out those that repeat others."
        )
    left_sides = [left_side(row, names) for row in weights]
    return HypothesisTest(
        heading_lines(left_sides, rhs, fit.formula.lines(), own_vcov=vcov_ is None),
        ["1", "2"],
        _columns(fit, chi_square, df, test, with_sums=is_linear and vcov_ is None),
        left_sides=left_sides,
        rhs=rhs,
        value=values,
        vcov=root @ root.T,
    )


def _restrictions(given: Any, rhs: Any, names: list[str]) -> tuple[Array, Array]:
    texts = as_texts(given)
    if texts is None:
        weights = read_weights(given, names)[1]
        return weights, read_rhs(0 if rhs is None else rhs, len(weights))
    equations = [read_equation(text, names) for text in texts]
    if any(equation.alternative != "two.sided" for equation in equations):
        raise AncovaError("linearHypothesis tests equalities. For a one-sided hypothesis, use glht.")
    return np.array([equation.weights for equation in equations]), joint_rhs(equations, rhs)


def _columns(fit: Fit, chi_square: float, df: int, test: str, *, with_sums: bool) -> dict[str, Any]:
    """The restricted model, and under it the fit."""
    df_residual = fit.df_residual
    columns = {"Res.Df": [df_residual + df, df_residual], "Df": [np.nan, df]}
    if with_sums:
        extra = chi_square * fit.deviance / df_residual
        rss = [fit.deviance + extra, fit.deviance]
        columns = {"Res.Df": columns["Res.Df"], "RSS": rss, "Df": columns["Df"], "Sum of Sq": [np.nan, extra]}
    statistic = chi_square / df if test == "F" else chi_square
    p = f_tail(statistic, df, df_residual) if test == "F" else chisq_tail(statistic, df)
    return columns | {test: [np.nan, statistic], f"Pr(>{test})": [np.nan, p]}
