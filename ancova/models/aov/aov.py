"""aov, with or without error strata."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn, cast

import pandas as pd

from ancova.anova_tables.requests import SplitsVariance, TermRequest, TestsTerms
from ancova.core.arguments import public
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError
from ancova.design.building import build_rows
from ancova.design.call import ModelCall
from ancova.design.spec import model_spec
from ancova.formula.expressions.syntax import Name
from ancova.formula.formula import Formula
from ancova.models.aov import tables as aov_tables
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.lm import summary as linear_summary
from ancova.models.lm.fit import DEFAULT_TOL, LinearFit
from ancova.models.lm.lm import LinearMethods
from ancova.models.lm.printing import LmSummary
from ancova.text.anova_table import AovSummary

AOV_ORDER = ("formula", "data", "contrasts")


class Aov(LinearMethods):
    """A linear model that prints and summarizes as an analysis of variance, as `aov` returns it."""

    summary = aov_tables.aov_summary
    glance = linear_summary.aov_glance
    lines = aov_tables.aov_fit_lines

    @public
    def coef(self, complete: bool = False) -> pd.Series:
        """The coefficients. As in R, aliased ones are left out unless `complete`."""
        return super().coef(complete)

    @public
    def vcov(self, complete: bool = False) -> pd.DataFrame:
        """The covariance of the coefficients, without the aliased ones unless `complete`."""
        return super().vcov(complete)

    @public
    def tidy(self, intercept: bool = False) -> pd.DataFrame:  # type: ignore[override]
        """The table of the summary, with broom's column names."""
        return self.summary(intercept).tidy()


class AovList(StrataFit, SplitsVariance, TestsTerms):
    """An analysis of variance in several error strata, as `aov` returns it for a formula with `Error()`."""

    summary = variance_table = aov_tables.strata_summary
    coef = aov_tables.strata_coef  # type: ignore[assignment]
    lines = aov_tables.strata_lines

    @public
    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """The tables of the summary as one, with broom's column names."""
        return self.summary().tidy()

    def term_tests(self, request: TermRequest) -> NoReturn:
        raise AncovaError("Anova() does not apply to a fit with Error() strata. Use summary(), or joint_tests().")


@public
def aov(
    formula: str | Formula | LinearFit,
    data: Any = None,
    *,
    contrasts: Mapping[str, Any] | None = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    offset: Any = None,
    tol: float = DEFAULT_TOL,
    data_name: str | None = None,
) -> Aov:
    """Fit an analysis of variance. The arguments are those of `lm`, or an `lm` fit alone.

    With a term such as `Error(subject/time)`, each effect is tested within its stratum, and the fit is an `AovList`.

    >>> from ancova import load_dataset
    >>> aov("weight ~ group", load_dataset("PlantGrowth")).summary()
                Df Sum Sq Mean Sq F value Pr(>F)
    group        2  3.766  1.8832   4.846 0.0159 *
    Residuals   27 10.492  0.3886
    ---
    Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1
    """
    if isinstance(formula, LinearFit):
        others = (data, contrasts, subset, weights, na_action, offset, data_name)
        if tol is not DEFAULT_TOL or any(other is not None for other in others):
            raise AncovaError("aov() takes a fit alone, or a formula with the other arguments.")
        return _as_aov(formula)
    spec = model_spec(
        "aov", AOV_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    spec = spec if tol is DEFAULT_TOL else spec.showing(tol=tol)
    # Editors are told of the usual kind of fit: a union would make them flag its methods.
    return cast(Aov, AovList.of(spec, tol)) if spec.formula.calls_to("Error") else Aov.of(build_rows(spec), tol)


def _as_aov(fit: LinearFit) -> Aov:
    name, rows = name_of(fit), copy.copy(fit.rows)
    shown = {"formula": Name(name) if name else fit.spec.call.as_typed}
    rows.spec = replace(fit.spec, call=ModelCall("aov", dict.fromkeys(AOV_ORDER) | shown))
    return Aov.of(rows, fit.tol)


def _linear(function: str, object: Any) -> LinearFit:
    if not isinstance(object, LinearFit):
        raise AncovaError(f"{function}() takes a fit of lm() or aov() without Error(), not {type(object).__name__}.")
    return object


@public
def summary_lm(object: LinearFit, correlation: bool = False) -> LmSummary:
    """The summary by coefficients, also of an `aov` fit.

    >>> from ancova import load_dataset
    >>> round(summary_lm(aov("weight ~ group", load_dataset("PlantGrowth"))).r_squared, 4)
    0.2641
    """
    return linear_summary.lm_summary(_linear("summary_lm", object), correlation)


@public
def summary_aov(
    object: LinearFit, intercept: bool = False, split: aov_tables.Split | None = None, expand_split: bool = True
) -> AovSummary:
    """The summary by terms, also of an `lm` fit.

    >>> from ancova import lm, load_dataset
    >>> summary_aov(lm("weight ~ group", load_dataset("PlantGrowth")))["Df"].tolist()
    [2.0, 27.0]
    """
    return aov_tables.aov_summary(_linear("summary_aov", object), intercept, split, expand_split)
