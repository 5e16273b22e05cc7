"""car's Anova: tables in which the order of the terms does not matter."""

from typing import Any, cast

from ancova.anova_tables.requests import TermRequest, TestsTerms
from ancova.anova_tables.term_tables import chi_square_table, wald_f_table
from ancova.core.arguments import public
from ancova.core.errors import AncovaError, look_up, warn
from ancova.core.types import Covariance
from ancova.diagnostics.covariance import bound_vcov, is_robust_type, white_vcov
from ancova.fit.protocol import Fit, require_fit
from ancova.text.anova_table import AnovaTable

TYPES = {"II": "II", "2": "II", "III": "III", "3": "III"}


@public
def Anova(
    mod: Fit,
    type: str | int = "II",
    test_statistic: str | None = None,
    *,
    error: Fit | None = None,
    error_estimate: str | None = None,
    white_adjust: bool | str = False,
    vcov_: Covariance | None = None,
    singular_ok: bool | None = None,
    **arguments: object,
) -> AnovaTable:
    """Test each term after all others that do not contain it (type II), or after all others (type III).

    Parameters
    ----------
    mod : Fit
        A fitted model.
    type : {"II", "III", 2, 3}
        Type III tests treat factors as coded by contrasts that sum to zero, whatever the fit's own are.
    test_statistic : str, optional
        "LR" or "Wald" for glm and coxph, or "F" for glm; "Chisq" or "F" for mixed models; "Pillai", "Wilks",
        "Hotelling-Lawley" or "Roy" for several responses. The first of each is the default.
    error : Fit, optional
        For F tests of lm and glm: the fit whose residuals are the denominator.
    error_estimate : {"pearson", "dispersion", "deviance"}, optional
        For F tests of a glm: how the denominator is estimated.
    white_adjust : bool or {"hc0", "hc1", "hc2", "hc3", "hc4"}
        Use a heteroscedasticity-consistent covariance. True means "hc3".
    vcov_ : matrix, function or str, optional
        Another covariance of the coefficients: a matrix, a function of the fit, "HC0" to "HC5", or "~ cluster".
    singular_ok : bool, optional
        Whether aliased coefficients are allowed. By default they are for type II alone.
    **arguments
        `idata` and `idesign` for several responses (see `Manova`), or the arguments of a `vcov_` function.

    Returns
    -------
    AnovaTable
        A row for each term.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> Anova(lm("strength ~ machine + diameter", load_dataset("fiber")))["F value"].round(2).to_dict()
    {'machine': 2.61, 'diameter': 69.97, 'Residuals': nan}
    """
    fit = require_fit("Anova", mod)
    if is_robust_type(vcov_, type):
        type, arguments = "II", arguments | {"type": type}
    type = look_up("type", str(type), TYPES)
    if type == "II" and fit.design.has_intercept and not fit.formula.terms:
        warn("the model contains only an intercept: Type III test substituted")
        type = "III"
    if fit.has_aliased and not (type == "II" if singular_ok is None else singular_ok):
        raise AncovaError(
            "there are aliased coefficients in the model, as from an empty cell or a redundant term. "
            "Use type II tests, simplify the model, or give singular_ok=True."
        )
    own = fit.term_options if isinstance(fit, TestsTerms) else ()
    options: dict[str, Any] = {"error": error, "error_estimate": error_estimate}
    options |= {name: arguments.pop(name) for name in own if name in arguments}
    vcov_ = white_vcov(bound_vcov("Anova", vcov_, arguments), white_adjust)
    request = TermRequest(test_statistic, vcov_, options, type)
    request.refuse("this kind of fit", *(name for name in options if name not in own))
    if isinstance(fit, TestsTerms):
        return cast(AnovaTable, fit.term_tests(request))  # editors are told of the usual kind of table
    statistic = request.choose_statistic(*dict.fromkeys([fit.wald_statistic, "F", "Chisq"]))
    return wald_f_table(fit, request) if statistic == "F" else chi_square_table(fit, request)
