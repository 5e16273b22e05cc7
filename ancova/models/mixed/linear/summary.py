"""The text and the summary of a linear mixed model."""

from ancova.core.arguments import public
from ancova.models.mixed.linear.fit import NO_DF, SATTERTHWAITE, LinearMixedFit
from ancova.models.mixed.printing import QUARTILES, MixedSummary, Overview, fit_lines

R_CLASS = "lmerModLmerTest"


def _title(fit: LinearMixedFit) -> str:
    return "Linear mixed model fit by " + ("REML" if fit.is_restricted else "maximum likelihood ")


def lines(fit: LinearMixedFit) -> list[str]:
    return fit_lines(fit, Overview.of(fit, _title(fit), R_CLASS))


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
    tested = fit.using(ddf)
    if tested.ddf == NO_DF:
        overview = Overview.of(fit, _title(fit), "lmerMod")
    else:
        overview = Overview.of(fit, f"{_title(fit)}. t-tests use {tested.ddf}'s method", R_CLASS)
    quantiles = fit.rows.quantiles(fit.conditional.weighted_residuals, QUARTILES) / fit.sigma
    return MixedSummary.of(fit, tested, overview, quantiles, correlation)
