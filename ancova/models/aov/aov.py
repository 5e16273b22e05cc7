"""aov, with or without error strata."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn, cast

import pandas as pd

from ancova.anova_tables.requests import SplitsVariance, TermRequest, TestsTerms
from ancova.core.arguments import only_given, public
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError
from ancova.core.types import Coding, Data, RowValues
from ancova.design.building import build_rows
from ancova.design.call import ModelCall
from ancova.design.rows import Rows
from ancova.design.spec import model_spec
from ancova.fit.protocol import Fit
from ancova.formula.expressions.syntax import Name
from ancova.formula.formula import FormulaLike
from ancova.models.aov import tables as aov_tables
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.lm import summary as linear_summary
from ancova.models.lm.fit import DEFAULT_TOL
from ancova.models.lm.lm import LinearMethods
from ancova.models.lm.summary import LmSummary
from ancova.models.stored_parts import unless_singular, with_flags
from ancova.text.anova_table import AovSummary

AOV_ORDER = ("formula", "data", "qr", "contrasts")


class Aov(LinearMethods):
    """A linear model that prints and summarizes as an analysis of variance, as `aov` returns it."""

    summary = aov_tables.aov_summary
    glance = linear_summary.aov_glance
    lines = aov_tables.aov_fit_lines

    @public
    def coef(self, complete: bool = False) -> pd.Series:
        """The coefficients. As in R, aliased ones are left out unless `complete`.

        Parameters
        ----------
        complete : bool
            Keep the aliased coefficients, as NaN.

        Returns
        -------
        Series
            By name.
        """
        return super().coef(complete)

    @public
    def vcov(self, complete: bool = False) -> pd.DataFrame:
        """The covariance of the coefficients, without the aliased ones unless `complete`.

        Parameters
        ----------
        complete : bool
            Keep the aliased coefficients, as NaN.

        Returns
        -------
        DataFrame
            A row and a column for each coefficient.
        """
        return super().vcov(complete)

    @public
    def tidy(self, intercept: bool = False) -> pd.DataFrame:  # type: ignore[override]
        """The table of the summary, with broom's column names.

        Parameters
        ----------
        intercept : bool
            Give the intercept a row too.

        Returns
        -------
        DataFrame
            A row for each term, and one for the residuals.
        """
        return self.summary(intercept).tidy()


class AovList(StrataFit, SplitsVariance, TestsTerms):
    """An analysis of variance in several error strata, as `aov` returns it for a formula with `Error()`."""

    summary = variance_table = aov_tables.strata_summary
    coef = aov_tables.strata_coef  # type: ignore[assignment]
    lines = aov_tables.strata_lines

    @public
    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """The tables of the summary as one, with broom's column names.

        Returns
        -------
        DataFrame
            A row for each term and residual of each stratum.
        """
        return self.summary().tidy()

    def term_tests(self, request: TermRequest) -> NoReturn:
        raise AncovaError("Anova() does not apply to a fit with Error() strata. Use summary(), or joint_tests().")


@public
def aov(
    formula: FormulaLike | Fit,
    data: Data | None = None,
    *,
    qr: bool | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    subset: RowValues | None = None,
    weights: RowValues | None = None,
    na_action: str | None = None,
    offset: RowValues | None = None,
    singular_ok: bool | None = None,
    tol: float = DEFAULT_TOL,
    data_name: str | None = None,
) -> Aov:
    """Fit an analysis of variance.

    Parameters
    ----------
    formula : str or Lm
        An R formula, or an `lm` fit alone. With a term such as `Error(subject/time)`, each effect is tested within its
        stratum.
    data : DataFrame, optional
        Where to look for the formula's variables first.
    qr : bool, optional
        In R, whether the fit stores its factor. Here it always does, so this only shows in the printed call.
    contrasts : dict, optional
        The coding of some factors, such as {"dose": "contr.sum"}.
    subset : str or array, optional
        The rows to use, such as "age > 30".
    weights : str or array, optional
        Weights inversely proportional to the variances. Not with `Error()`.
    na_action : str, optional
        What to do with incomplete rows: "na.omit", "na.exclude" or "na.fail".
    offset : str or array, optional
        A known part of the response.
    singular_ok : bool, optional
        False refuses a model with aliased coefficients. Not with `Error()`.
    tol : float
        A column is aliased if earlier ones leave less than this share of it.
    data_name : str, optional
        The name of the data in the printed call.

    Returns
    -------
    Aov or AovList
        An `AovList` if the formula has `Error()`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> aov("weight ~ group", load_dataset("PlantGrowth")).summary()
                Df Sum Sq Mean Sq F value Pr(>F)
    group        2  3.766  1.8832   4.846 0.0159 *
    Residuals   27 10.492  0.3886
    ---
    Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1
    """
    given = only_given(subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset)
    if isinstance(formula, Fit):
        if given or tol is not DEFAULT_TOL or any(other is not None for other in (data, qr, singular_ok, data_name)):
            raise AncovaError("aov() takes a fit alone, or a formula with the other arguments.")
        return Aov.of(rows_for("aov", formula), _linear("aov", formula).tol)
    spec = model_spec("aov", AOV_ORDER, formula, data, data_name, **given)
    spec = with_flags(spec if tol is DEFAULT_TOL else spec.showing(tol=tol), qr=qr, singular_ok=singular_ok)
    if not spec.formula.calls_to("Error"):
        return unless_singular(Aov.of(build_rows(spec), tol))
    if singular_ok is not None and not singular_ok:
        raise AncovaError("singular_ok=False does not apply with Error(): each stratum estimates only some effects.")
    # Editors are told of the usual kind of fit: a union would make them flag its methods.
    return cast(Aov, AovList.of(spec, tol))


def rows_for(function: str, fit: Fit) -> Rows:
    """The rows of a linear fit, under the call that gave it to `function`."""
    name, rows = name_of(fit), copy.copy(fit.rows)
    shown = {"formula": Name(name) if name else fit.spec.call.as_typed}
    rows.spec = replace(fit.spec, call=ModelCall(function, dict.fromkeys(AOV_ORDER) | shown))
    return rows


def _linear(function: str, object: object) -> Any:
    """A linear model, of one response or several, has both summaries."""
    if not hasattr(object, "summary_aov"):
        raise AncovaError(f"{function}() takes a fit of lm() or aov() without Error(), not {type(object).__name__}.")
    return object


@public
def summary_lm(object: Fit, correlation: bool = False) -> LmSummary:
    """The summary by coefficients, also of an `aov` fit.

    Parameters
    ----------
    object : Fit
        A fit of `lm`, or of `aov` without `Error()`.
    correlation : bool
        Also print the correlations of the coefficients.

    Returns
    -------
    LmSummary
        As `summary` of an `lm` fit.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(summary_lm(aov("weight ~ group", load_dataset("PlantGrowth"))).r_squared, 4)
    0.2641
    """
    return _linear("summary_lm", object).summary_lm(correlation)


@public
def summary_aov(
    object: Fit, intercept: bool = False, split: aov_tables.Split | None = None, expand_split: bool = True
) -> AovSummary:
    """The summary by terms, also of an `lm` fit.

    Parameters
    ----------
    object : Fit
        A fit of `lm`, or of `aov` without `Error()`.
    intercept : bool
        Give the intercept a row too.
    split : dict, optional
        Rows for some of a factor's contrasts, numbered from 1: {"dose": {"linear": 1}}.
    expand_split : bool
        Split the factor's interactions in the same way.

    Returns
    -------
    AovSummary
        As `summary` of an `aov` fit.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> summary_aov(lm("weight ~ group", load_dataset("PlantGrowth")))["Df"].tolist()
    [2.0, 27.0]
    """
    return _linear("summary_aov", object).summary_aov(intercept, split, expand_split)
