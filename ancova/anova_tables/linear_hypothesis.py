"""car's linearHypothesis: one Wald test of several linear restrictions on the coefficients."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ancova.anova_tables.hypothesis_table import HypothesisTest, heading_lines, left_side
from ancova.anova_tables.requests import HypothesisRequest, TestsHypotheses
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Covariance, Numbers, NumberTable
from ancova.diagnostics.covariance import bound_vcov, covariance_root, white_vcov
from ancova.fit.protocol import Fit, JointTest, require_fit
from ancova.numerics.distributions import chisq_tail
from ancova.numerics.wald import wald_chi_square


@public
def linearHypothesis(
    model: Fit,
    hypothesis_matrix: str | Sequence[str] | Numbers | NumberTable,
    rhs: Numbers | NumberTable | None = None,
    test: str | None = None,
    vcov_: Covariance | None = None,
    white_adjust: bool | str = False,
    singular_ok: bool = False,
    **arguments: object,
) -> HypothesisTest:
    """Test several linear hypotheses about the coefficients together.

    Parameters
    ----------
    model : Fit
        A fitted model.
    hypothesis_matrix : str, list of str or matrix
        Equations such as "2*a - b = 1", or a row of weights on the coefficients for each hypothesis.
    rhs : float or list of float, optional
        The right side of each hypothesis; by default zero.
    test : {"F", "Chisq"}, optional
        By default "F" for lm and "Chisq" for glm, coxph and mixed models.
    vcov_ : matrix, function or str, optional
        Another covariance of the coefficients: a matrix, a function of the fit, "HC0" to "HC5", or "~ cluster".
    white_adjust : bool or {"hc0", "hc1", "hc2", "hc3", "hc4"}
        Use a heteroscedasticity-consistent covariance. True means "hc3".
    singular_ok : bool
        Leave out the fit's aliased coefficients, instead of refusing it.
    **arguments
        The model's own, such as `P` for several responses, or those of a `vcov_` function.

    Returns
    -------
    HypothesisTest
        The restricted model above the fit, with the test between them.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("strength ~ diameter + machine", load_dataset("fiber"))
    >>> linearHypothesis(fit, "machineB = machineC")["Pr(>F)"].round(4).tolist()
    [nan, 0.0433]
    """
    fit = require_fit("linearHypothesis", model)
    if not singular_ok and fit.has_aliased:
        raise AncovaError("there are aliased coefficients in the model. Drop them, or give singular_ok=True.")
    own = fit.hypothesis_options if isinstance(fit, TestsHypotheses) else ()
    options = {name: arguments.pop(name) for name in own if name in arguments}
    vcov_ = white_vcov(bound_vcov("linearHypothesis", vcov_, arguments), white_adjust)
    request = HypothesisRequest(test, vcov_, options, hypothesis_matrix, rhs)
    if isinstance(fit, TestsHypotheses):
        return cast(HypothesisTest, fit.hypothesis_test(request))  # editors are told of the usual kind of table
    return wald_test(fit, request)


def wald_test(fit: Fit, request: HypothesisRequest, *, rss: float | None = None) -> HypothesisTest:
    """Given the residual sum of squares of a fit by least squares, the table shows that of both models."""
    statistic = match_choice("test", request.statistic or fit.wald_statistic, ("F", "Chisq"))
    weights, rhs = request.restrictions(fit.kept_names)
    functions = np.zeros((len(weights), len(fit.beta)))
    functions[:, fit.kept] = weights
    values, root = functions @ fit.beta - rhs, functions @ covariance_root(fit, request.vcov_)
    chi_square, df = wald_chi_square(values, root)
    if df < len(values):
        raise AncovaError(
            f"Only {df} of these {len(values)} hypotheses can be tested: the rest follow from them, or have no "
            "variance. Leave out those that repeat others."
        )
    test = JointTest(chi_square / df, df, fit.df_residual)
    if statistic == "F" and request.vcov_ is None and np.isfinite(fit.df_test):
        test = fit.joint_test(functions, rhs)
    rows: dict[str, Any] = {"Res.Df": [test.denominator_df + df, test.denominator_df], "Df": [np.nan, df]}
    if rss is not None:
        extra = chi_square * rss / fit.df_residual
        rows = {"Res.Df": rows["Res.Df"], "RSS": [rss + extra, rss], "Df": rows["Df"], "Sum of Sq": [np.nan, extra]}
    value, p_value = (test.f, test.p_value) if statistic == "F" else (chi_square, chisq_tail(chi_square, df))
    left_sides = [left_side(row, fit.kept_names) for row in weights]
    return HypothesisTest(
        heading_lines(left_sides, rhs, fit.formula.lines(), own_vcov=request.vcov_ is None),
        ["1", "2"],
        rows | {statistic: [np.nan, value], f"Pr(>{statistic})": [np.nan, p_value]},
        left_sides=left_sides,
        rhs=rhs,
        value=values,
        vcov=root @ root.T,
    )
