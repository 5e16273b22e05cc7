"""The text and the summary of a linear mixed model."""

import numpy as np

from ancova.core.arguments import public
from ancova.fit.coefficients import wald_table
from ancova.models.mixed.linear.fit import NO_DF, SATTERTHWAITE, LinearMixedFit
from ancova.models.mixed.printing import QUARTILES, MixedSummary, Overview, fit_lines
from ancova.numerics.factored import Array

R_CLASS = "lmerModLmerTest"


def _title(fit: LinearMixedFit) -> str:
    return "Linear mixed model fit by " + ("REML" if fit.is_restricted else "maximum likelihood ")


def lines(fit: LinearMixedFit) -> list[str]:
    return fit_lines(fit, Overview.of(fit, _title(fit), R_CLASS))


def coefficient_columns(fit: LinearMixedFit) -> dict[str, Array]:
    """The t tests of the coefficients that were estimated, by the fit's own method."""
    dfs = fit.coefficient_dfs[fit.kept]
    estimates, errors, ratios, p_values = wald_table(fit.beta[fit.kept], fit.standard_errors[fit.kept], dfs).T
    if fit.ddf == NO_DF:
        return {"Estimate": estimates, "Std. Error": errors, "t value": ratios}
    return {"Estimate": estimates, "Std. Error": errors, "df": dfs, "t value": ratios, "Pr(>|t|)": p_values}


@public
def summary(fit: LinearMixedFit, ddf: str = SATTERTHWAITE, *, correlation: bool | None = None) -> MixedSummary:
    """The variances of the random effects, and t tests of the fixed ones.

    Parameters
    ----------
    ddf : {"Satterthwaite", "Kenward-Roger", "lme4"}
        How the tests get their degrees of freedom. Kenward-Roger's method also widens the standard errors, and
        "lme4" gives no tests.
    correlation : bool, optional
        Show the correlations of the fixed effects. By default they are shown if there are at most 12.

    Returns
    -------
    MixedSummary
        Its `coefficients` are the table of fixed effects, and `varcor` the variances.
    """
    tested, conditional = fit.using(ddf), fit.conditional
    if tested.ddf == NO_DF:
        overview = Overview.of(fit, _title(fit), "lmerMod")
    else:
        overview = Overview.of(fit, f"{_title(fit)}. t-tests use {tested.ddf}'s method", R_CLASS)
    return MixedSummary(
        overview,
        fit.rows.quantiles(conditional.weighted_residuals, QUARTILES) / fit.sigma,
        fit.kept_names,
        coefficient_columns(tested),
        fit.covariance[np.ix_(fit.kept, fit.kept)],
        fit.log_likelihood,
        correlation,
    )
