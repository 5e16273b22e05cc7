"""The kinds of type II and III table that several models share, with car's text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ancova.anova_tables.requests import TermRequest
from ancova.anova_tables.term_statistics import TermStatistics, deviance_changes, joint_tests_of_terms, wald_statistics
from ancova.core.errors import AncovaError
from ancova.fit.likelihood import LikelihoodFit
from ancova.fit.protocol import F, Fit
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.text.anova_table import AnovaTable, undefined_tests


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TermTests(AnovaTable):
    """An analysis of variance or deviance whose `type` is "II" or "III"."""

    type: str


class Denominator(NamedTuple):
    """The denominator of F tests."""

    sum_of_squares: float
    df: int


def deviance_heading(fit: Fit, type: str, tests: str = "tests") -> list[str]:
    return [f"Analysis of Deviance Table (Type {type} {tests})", "", f"Response: {fit.formula.response_label}"]


def term_table(heading: Sequence[str], terms: TermStatistics, columns: Mapping[str, Any], type: str) -> TermTests:
    """Columns with one more entry than there are terms end in a row for the residuals."""
    names = [*terms.names, "Residuals"][: len(columns["Df"])]
    arrays = {name: np.array(values, dtype=float) for name, values in columns.items()}
    return TermTests(heading, names, arrays, recoding_notes(terms.recoded), type=type)


def recoding_notes(factors: Sequence[str]) -> list[str]:
    return [f"Note: tested as under sum-to-zero contrasts for {', '.join(factors)}."] if factors else []


def chi_square_table(fit: Fit, request: TermRequest) -> TermTests:
    terms = wald_statistics(fit, request.type, request.vcov_)
    columns = {"Df": terms.dfs, "Chisq": terms.values, "Pr(>Chisq)": chisq_tail(terms.values, terms.dfs)}
    return term_table(deviance_heading(fit, request.type), terms, columns, request.type)


def wald_f_table(fit: Fit, request: TermRequest) -> TermTests:
    """The fit's own joint tests, each with its own denominator df; or, under `vcov_`, on the residual df."""
    heading = deviance_heading(fit, request.type)
    if request.vcov_ is None:
        terms, df_residual = joint_tests_of_terms(fit, request.type)
        p_values = f_tail(terms.values, terms.dfs, df_residual)
        columns = {"Df": terms.dfs, "Res.Df": df_residual, "F": terms.values, "Pr(>F)": p_values}
        return term_table(heading, terms, columns, request.type)
    terms = wald_statistics(fit, request.type, request.vcov_)
    ratios = terms.values / terms.dfs
    p_values = f_tail(ratios, terms.dfs, fit.df_residual)
    with_residuals = {"Df": [*terms.dfs, fit.df_residual], "F": [*ratios, np.nan], "Pr(>F)": [*p_values, np.nan]}
    return term_table(heading, terms, with_residuals, request.type)


def likelihood_ratio_table(
    fit: LikelihoodFit, request: TermRequest, heading: Sequence[str], dispersion: float = 1
) -> TermTests:
    if request.vcov_ is not None:
        raise AncovaError('vcov_ and white_adjust do not apply to LR tests. Give test_statistic="Wald" with them.')
    terms = deviance_changes(fit, request.type)
    with np.errstate(all="ignore"):
        ratios = terms.values / dispersion
    columns = {"LR Chisq": ratios, "Df": terms.dfs, "Pr(>Chisq)": chisq_tail(ratios, terms.dfs)}
    return term_table(heading, terms, undefined_tests(columns, terms.dfs), request.type)


def sum_of_squares_columns(terms: TermStatistics, residual: Denominator, *, as_drop1: bool) -> dict[str, Any]:
    """The type III tables that R makes by dropping terms have their own heading, and a zero for a redundant term."""
    with np.errstate(all="ignore"):
        ratios = terms.values / terms.dfs * residual.df / residual.sum_of_squares
    return {
        "Sum Sq": [*(np.nan_to_num(terms.values) if as_drop1 else terms.values), residual.sum_of_squares],
        "Df": [*terms.dfs, residual.df],
        "F values" if as_drop1 else "F value": [*ratios, np.nan],
        "Pr(>F)": [*f_tail(ratios, terms.dfs, residual.df), np.nan],
    }


def error_fit(fit: F, request: TermRequest, kind: type[F]) -> F:
    """The fit that gives F tests their denominator."""
    error = request.options["error"]
    if error is None:
        return fit
    if not isinstance(error, kind) or error.formula.response_label != fit.formula.response_label:
        raise AncovaError(f"error must be the same kind of fit, with the response {fit.formula.response_label}.")
    return error
