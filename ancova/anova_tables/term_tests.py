"""car's Anova: tables in which the order of the terms does not matter."""

from typing import Any, NamedTuple

import numpy as np

from ancova.anova_tables.term_statistics import TermStatistics, deviance_changes, wald_statistics
from ancova.anova_tables.term_table import TermTests, deviance_heading, recoding_note, variance_heading
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, look_up, warn
from ancova.design.design import INTERCEPT
from ancova.design.functions.survival import strata_terms
from ancova.fit.covariance import check_residuals, chosen_vcov
from ancova.fit.protocol import Fit, require_fit
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.cox import tables as cox_tables
from ancova.models.cox.fit import CoxFit
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.text.anova_table import AnovaTable

TYPES = {"II": "II", "2": "II", "III": "III", "3": "III"}
ERROR_ESTIMATES = {"pearson": "Pearson residuals", "dispersion": "estimated dispersion", "deviance": "deviance"}


class Denominator(NamedTuple):
    """The denominator of F tests."""

    sum_of_squares: float
    df: int


@public
def Anova(
    mod: Fit,
    type: str | int = "II",
    test_statistic: str | None = None,
    *,
    error: Fit | None = None,
    error_estimate: str | None = None,
    white_adjust: bool | str = False,
    vcov_: Any = None,
    singular_ok: bool | None = None,
) -> AnovaTable:
    """Test each term after all others that do not contain it (type II), or after all others (type III).

    `test_statistic` is "LR" or "Wald" for glm and coxph, or "F" for glm. F tests take their denominator from the fit
    `error` if given, and for glm by `error_estimate`: "pearson", "dispersion" or "deviance". Type III tests treat
    factors as coded by contrasts that sum to zero, and refuse aliased coefficients unless `singular_ok`.

    >>> from ancova import lm, load_dataset
    >>> Anova(lm("strength ~ machine + diameter", load_dataset("fiber")))["F value"].round(2).to_dict()
    {'machine': 2.61, 'diameter': 69.97, 'Residuals': nan}
    """
    if isinstance(mod, StrataFit):
        raise AncovaError("Anova() does not apply to a fit with Error() strata. Use summary().")
    fit = require_fit("Anova", mod)
    type = _type_for(fit, type)
    singular_ok = type == "II" if singular_ok is None else singular_ok
    if fit.has_aliased and not singular_ok:
        raise AncovaError(
            "there are aliased coefficients in the model, as from an empty cell or a redundant term. "
            "Use type II tests, simplify the model, or give singular_ok=True."
        )
    vcov_ = chosen_vcov(fit, vcov_, white_adjust)
    if isinstance(fit, LinearFit):
        match_choice("test_statistic for lm and aov", test_statistic or "F", ["F"])
        _refuse("lm and aov fits", error_estimate=error_estimate)
        return _linear_table(fit, type, error, vcov_)
    is_generalized = isinstance(fit, GeneralizedFit)
    statistic = match_choice("test_statistic", test_statistic or "LR", ["LR", "Wald", *["F"] * is_generalized])
    if isinstance(fit, GeneralizedFit) and statistic == "F":
        _refuse("F tests of a glm", vcov_=vcov_)
        return _generalized_f_table(fit, type, fit if error is None else error, error_estimate or "pearson")
    _refuse(f"{statistic} tests", error=error, error_estimate=error_estimate)
    if statistic == "Wald" or (isinstance(fit, CoxFit) and _needs_wald(fit)):
        return _wald_table(fit, type, vcov_)
    if vcov_ is not None:
        raise AncovaError('vcov_ does not apply to LR tests. Give test_statistic="Wald" with it.')
    if isinstance(fit, CoxFit) and len(fit.formula.terms) == 1:
        return cox_tables.anova(fit)
    return _likelihood_table(fit, type)


def _type_for(fit: Fit, given: str | int) -> str:
    type = look_up("type", str(given), TYPES)
    if type == "II" and fit.design.names == (INTERCEPT,):
        warn("the model contains only an intercept: Type III test substituted")
        return "III"
    return type


def _refuse(case: str, **arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise AncovaError(f"{name} does not apply to {case}. Leave it out.")


def _linear_table(fit: LinearFit, type: str, error: Fit | None, vcov_: Any) -> TermTests:
    residual = _residual_of(fit)
    if vcov_ is not None:
        _refuse("tests with white_adjust or vcov_", error=error)
        if fit.has_aliased:
            raise AncovaError("white_adjust and vcov_ need a model without aliased coefficients. Simplify the model.")
        terms = wald_statistics(fit, type, vcov_)
        ratios = terms.values / terms.dfs
        columns = {
            "Df": [*terms.dfs, residual.df],
            "F": [*ratios, np.nan],
            "Pr(>F)": [*f_tail(ratios, terms.dfs, residual.df), np.nan],
        }
        return _table(deviance_heading(type, fit.formula.response_label), terms, columns, type)
    if fit.has_aliased:
        warn("Note: model has aliased coefficients: sums of squares computed by model comparison")
        terms = deviance_changes(fit, type)
    else:
        terms = wald_statistics(fit, type)
        terms = terms._replace(values=terms.values * fit.sigma**2)
    if error is not None:
        residual = _residual_of(_like(fit, error, LinearFit))
    columns = _f_columns(terms, residual, as_drop1=fit.has_aliased and type == "III")
    return _table(variance_heading(type, fit.formula.response_label), terms, columns, type)


def _generalized_f_table(fit: GeneralizedFit, type: str, error: Fit, error_estimate: str) -> TermTests:
    source: GeneralizedFit = _like(fit, error, GeneralizedFit)
    estimate = match_choice("error_estimate", error_estimate, ERROR_ESTIMATES)
    if estimate == "dispersion" and not source.estimates_dispersion:
        warn("dispersion parameter estimated from the Pearson residuals, not taken as 1")
        estimate = "pearson"
    if not source.df_residual:
        raise AncovaError("residual df = 0, so there is no denominator for F tests. Use LR tests.")
    if estimate == "dispersion":
        total = source.dispersion * source.df_residual
    else:
        total = source.deviance if estimate == "deviance" else source.pearson_chi_square
    terms = deviance_changes(fit, type)
    columns = _f_columns(terms, Denominator(total, source.df_residual), as_drop1=type == "III")
    return _table(deviance_heading(type, fit.formula.response_label, ERROR_ESTIMATES[estimate]), terms, columns, type)


def _needs_wald(fit: CoxFit) -> bool:
    """Where R gives Wald tests in place of likelihood ratio tests."""
    if fit.is_robust:
        warn("LR tests unavailable with robust variances: Wald tests substituted")
    elif strata_terms(fit.formula):
        warn("LR tests not supported for models with clusters or strata: Wald tests substituted")
    return fit.is_robust or bool(strata_terms(fit.formula))


def _wald_table(fit: Fit, type: str, vcov_: Any) -> TermTests:
    terms = wald_statistics(fit, type, vcov_)
    columns = {"Df": terms.dfs, "Chisq": terms.values, "Pr(>Chisq)": chisq_tail(terms.values, terms.dfs)}
    return _table(deviance_heading(type, fit.formula.response_label), terms, columns, type)


def _likelihood_table(fit: Fit, type: str) -> TermTests:
    terms = deviance_changes(fit, type)
    with np.errstate(all="ignore"):
        ratios = terms.values / (fit.dispersion if isinstance(fit, GeneralizedFit) else 1)
    columns = {"LR Chisq": ratios, "Df": terms.dfs, "Pr(>Chisq)": chisq_tail(ratios, terms.dfs)}
    response = None if isinstance(fit, CoxFit) else fit.formula.response_label
    return _table(deviance_heading(type, response), terms, columns, type)


def _like(fit: Fit, error: Any, kind: type[Fit]) -> Any:
    if not isinstance(error, kind) or error.formula.response_label != fit.formula.response_label:
        raise AncovaError(f"error must be the same kind of fit, with the response {fit.formula.response_label}.")
    return error


def _residual_of(fit: LinearFit) -> Denominator:
    check_residuals(fit)
    return Denominator(fit.deviance, fit.df_residual)


def _f_columns(terms: TermStatistics, residual: Denominator, *, as_drop1: bool) -> dict[str, Any]:
    """The type III tables that R makes by dropping terms have their own heading, and a zero for a redundant term."""
    with np.errstate(all="ignore"):
        ratios = terms.values / terms.dfs * residual.df / residual.sum_of_squares
    return {
        "Sum Sq": [*(np.nan_to_num(terms.values) if as_drop1 else terms.values), residual.sum_of_squares],
        "Df": [*terms.dfs, residual.df],
        "F values" if as_drop1 else "F value": [*ratios, np.nan],
        "Pr(>F)": [*f_tail(ratios, terms.dfs, residual.df), np.nan],
    }


def _table(heading: list[str], terms: TermStatistics, columns: dict[str, Any], type: str) -> TermTests:
    names = [*terms.names, "Residuals"][: len(columns["Df"])]
    arrays = {name: np.array(values, dtype=float) for name, values in columns.items()}
    return TermTests(heading, names, arrays, recoding_note(terms.recoded), type=type)
