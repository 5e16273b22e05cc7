"""Analysis of deviance for generalized linear models: term by term, and between fits."""

import itertools
import math

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, warn
from ancova.fit.comparison import comparable, deviance_tests, differences, model_lines
from ancova.models.glm.fit import GeneralizedFit
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable
from ancova.text.numbers import UNDEFINED, undefined_if_nan

TITLE = "Analysis of Deviance Table"


@public
def anova(
    fit: GeneralizedFit, *others: GeneralizedFit, dispersion: float | None = None, test: str | bool | None = None
) -> AnovaTable:
    """The sequential table of one fit, or the comparison of several nested ones.

    Parameters
    ----------
    *others : fit
        Further fits to the same rows, each compared with the one before.
    dispersion : float, optional
        A dispersion for the tests, in place of the largest model's.
    test : str or bool, optional
        "Chisq" (or "LRT"), "F", "Rao", "Cp", or False for none. By default it is "F" where the dispersion is estimated,
        and "Chisq" elsewhere.

    Returns
    -------
    AnovaTable
        A row for each term, or for each fit.
    """
    fits = comparable(fit, others, GeneralizedFit)
    if any(type(each) is not type(fit) for each in fits):
        raise AncovaError("The deviances of glm() and glm_nb() are on different scales. Compare them with AIC().")
    largest = min(fits, key=lambda each: each.df_residual).with_dispersion(dispersion)
    if test is None:
        test = largest.df_test > 0 and ("F" if largest.estimates_dispersion else "Chisq")
    kind = None if test is False else match_choice("test", test, ("Chisq", "LRT", "Rao", "F", "Cp"))
    if len(fits) > 1:
        heading, names = [TITLE, "", *model_lines(fits)], [str(number) for number in range(1, len(fits) + 1)]
        columns = _between_fits(fits, kind == "Rao")
    else:
        about = [f"Model: {fit.family.name}, link: {fit.link}", "", f"Response: {fit.formula.response_label}"]
        heading = [TITLE, "", *about, "", "Terms added sequentially (first to last)", "", ""]
        names, columns = ["NULL", *fit.formula.term_labels], _term_by_term(fit, kind == "Rao")
    if kind:
        columns |= _tests(kind, columns, largest)
    for name, first in (("Resid. Dev", 0), ("Deviance", 1)):
        columns[name][first:] = [undefined_if_nan(value) for value in columns[name][first:]]
    return AnovaTable(heading, names, columns)


def _term_by_term(fit: GeneralizedFit, scores: bool) -> dict[str, Array]:
    stages = [np.flatnonzero(fit.design.assign <= number) for number in range(len(fit.formula.terms) + 1)]
    submodels = [fit.submodel(columns) for columns in stages[1:]]
    df = [fit.df_null, *(fit.nobs - submodel.rank for submodel in submodels)]
    deviances = [fit.null_deviance, *(submodel.deviance for submodel in submodels)]
    columns = {"Df": differences(df), "Deviance": np.maximum(differences(deviances), 0)}
    columns |= {"Resid. Df": np.array(df), "Resid. Dev": np.array(deviances)}
    if scores:
        columns["Rao"] = np.array([np.nan, *(fit.score_statistic(to, base) for base, to in itertools.pairwise(stages))])
    return columns


def _between_fits(fits: list[GeneralizedFit], scores: bool) -> dict[str, Array]:
    df, deviances = [fit.df_residual for fit in fits], [fit.deviance for fit in fits]
    columns = {"Resid. Df": np.array(df), "Resid. Dev": np.array(deviances)}
    columns |= {"Df": differences(df), "Deviance": differences(deviances)}
    if scores:
        columns["Rao"] = np.array([np.nan, *itertools.starmap(_score_between, itertools.pairwise(fits))])
    return columns


def _score_between(first: GeneralizedFit, second: GeneralizedFit) -> float:
    """Negative, like the change in deviance, if the second fit is the smaller."""
    smaller, larger = (first, second) if first.df_residual > second.df_residual else (second, first)
    own, other = (each.rows.in_memory("Rao's test between fits") for each in (smaller, larger))
    if not np.array_equal(smaller.outcome_of(own).values, larger.outcome_of(other).values):
        raise AncovaError("Rao's test needs both fits to have their rows in the same order. Fit them to one table.")
    working = smaller.residuals_of(own, "working"), smaller.working_weights_of(own)
    score = larger.score(lambda _: working, np.arange(len(larger.beta)), centred=smaller.design.has_intercept)
    return -score if first.df_residual < second.df_residual else score


def _tests(test: str, columns: dict[str, Array], largest: GeneralizedFit) -> dict[str, Array]:
    if test == "Cp":
        return {"Cp": columns["Resid. Dev"] + 2 * largest.dispersion * (largest.nobs - columns["Resid. Df"])}
    df_dispersion = math.inf if largest.family.has_fixed_dispersion else largest.df_residual
    if test == "F" and largest.family.has_fixed_dispersion:
        warn(f"using F test with a '{largest.family.name}' family is inappropriate")
    change = columns["Rao" if test == "Rao" else "Deviance"]
    tests = deviance_tests(test, change, columns["Df"], largest.dispersion, df_dispersion)
    is_undefined = (np.abs(columns["Df"]) > 0) & np.isnan(change * largest.dispersion)
    return {name: np.where(is_undefined, UNDEFINED, values) for name, values in tests.items()}
