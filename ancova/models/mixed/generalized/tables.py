"""The text, the summary and the tests of a generalized mixed model."""

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.fit.comparison import comparable
from ancova.fit.likelihood import LikelihoodFit
from ancova.fit.protocol import Fit
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.mixed.comparison import compare
from ancova.models.mixed.generalized.fit import GeneralizedMixedFit
from ancova.models.mixed.generalized.per_row import residuals_of
from ancova.models.mixed.printing import QUARTILES, MixedSummary, Overview, fit_lines
from ancova.models.mixed.wald_tests import sequential_ratios
from ancova.text.anova_table import AnovaTable


def _overview(fit: GeneralizedMixedFit) -> Overview:
    method = "Laplace Approximation" if fit.nAGQ == 1 else f"Adaptive Gauss-Hermite Quadrature, nAGQ = {fit.nAGQ}"
    title = f"Generalized linear mixed model fit by maximum likelihood ({method})"
    return Overview.of(fit, title, "glmerMod", [f" Family: {fit.family.name}  ( {fit.link} )"])


def lines(fit: GeneralizedMixedFit) -> list[str]:
    return fit_lines(fit, _overview(fit))


@public
def summary(fit: GeneralizedMixedFit, *, correlation: bool | None = None) -> MixedSummary:
    """The variances of the random effects, and z tests of the fixed ones.

    Parameters
    ----------
    correlation : bool, optional
        Show the correlations of the fixed effects. By default they are shown if there are at most 12.

    Returns
    -------
    MixedSummary
        Its `coefficients` are the table of fixed effects, and `varcor` the variances.
    """
    rows = fit.working()
    quantiles = np.quantile(residuals_of(rows, "pearson")[rows.weights > 0], QUARTILES)
    return MixedSummary.of(fit, fit, _overview(fit), quantiles, correlation)


@public
def anova(fit: GeneralizedMixedFit, *others: Fit, test: str | None = None) -> AnovaTable:
    """Likelihood ratio tests between several fits, or one fit's sequential F ratios, which have no tests.

    For tests of one fit's terms, use `Anova` or `drop1`.

    Parameters
    ----------
    *others : Fit
        Other fits of the same family to the same rows, from `glmer` or `glm`.
    test : {"Chisq", "LRT"}, optional
        Two names of the one test that there is between fits.

    Returns
    -------
    AnovaTable
    """
    if not others:
        if test is not None:
            raise AncovaError("The table of one glmer fit has no tests. Use Anova() or drop1(), or give a second fit.")
        return sequential_ratios(fit)
    match_choice("test", test or "Chisq", ("Chisq", "LRT"))
    for other in others:
        if not isinstance(other, GeneralizedMixedFit | GeneralizedFit) or other.family.name != fit.family.name:
            raise AncovaError(f"A {fit.family.name} glmer fit can be compared only with fits of that family.")
    if len({other.nAGQ for other in (fit, *others) if isinstance(other, GeneralizedMixedFit)}) > 1:
        raise AncovaError("The fits approximate their likelihoods in different ways. Give them all the same nAGQ.")
    return compare([fit, *others], comparable(fit, others, LikelihoodFit))
