"""What the command computes, by way of the public functions."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import ancova
from ancova.cli.inputs import load
from ancova.cli.parser import STANDARD_OUTPUT, UsageError
from ancova.cli.reporting import check_report, make_report, prints_report, stands_alone, write_report
from ancova.core.errors import AncovaError, warn
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import Formula, parse_formula
from ancova.models.cox.fit import CoxFit
from ancova.models.glm.glm import Glm
from ancova.models.mixed.lmer import Lmer
from ancova.report.layout.document import Document


@dataclass(frozen=True)
class Analysis:
    """With robust errors, `summary` is the tests of the coefficients. `adjusted` goes with a sequential `table`.

    Where the report is all that was asked for, there is no `fit`.
    """

    report: Document | None
    fit: Any = None
    is_robust: bool = False
    summary: Any = None
    table: Any = None
    adjusted: Any = None
    means: Sequence[tuple[str, Any]] = ()


def analyse(arguments: argparse.Namespace) -> Analysis:
    """Compute all results, and write the report if one is asked for."""
    family = arguments.family and getattr(ancova, arguments.family.replace(".", "_"))
    family = family(link=arguments.link) if arguments.link else family
    if has_report := prints_report(arguments) or arguments.report is not None:
        check_report(arguments)
    elif arguments.slopes:
        raise UsageError("--slopes needs --report. See ancova --help.")
    data = load(arguments)
    report = make_report(arguments, data, family) if has_report else None
    is_alone = report is not None and stands_alone(report, arguments)
    analysis = Analysis(report) if is_alone else _beside_report(report, arguments, data, family)
    if report is not None and arguments.report not in (None, STANDARD_OUTPUT):
        write_report(report, arguments.report)
    return analysis


def _beside_report(report: Document | None, arguments: argparse.Namespace, data: Any, family: Any) -> Analysis:
    fit = _fit(arguments, data, family)
    robust = {"vcov_": _robust_covariance(fit)} if arguments.robust else {}
    summary = ancova.coeftest(fit, **robust) if robust else ancova.summary(fit)
    table, adjusted = _tables(fit, arguments, robust)
    means = [(specs, _means(fit, specs, arguments, robust)) for specs in arguments.emmeans]
    return Analysis(report, fit, arguments.robust, summary, table, adjusted, means)


def _fit(arguments: argparse.Namespace, data: Any, family: Any) -> Any:
    given = {name: getattr(arguments, name) for name in ("weights", "subset") if getattr(arguments, name)}
    function = _fitting_function(parse_formula(arguments.formula).split_bars())
    if arguments.robust and function is not ancova.lm:
        raise AncovaError("--robust is for a model of independent rows, so not for Surv(), Error() or random terms.")
    if family is None or (family is ancova.gaussian and function is not ancova.lm):
        return function(arguments.formula, data=data, **given)
    if function not in (ancova.lm, ancova.lmer):
        raise AncovaError("--family does not go with Surv(), Error() or a covariance structure. Leave it out.")
    generalized = ancova.glm if function is ancova.lm else ancova.glmer
    return generalized(arguments.formula, family=family, data=data, **given)


def _fitting_function(formula: Formula) -> Any:
    if is_call_to(formula.response, "Surv", "survival::Surv"):
        return ancova.coxph
    if formula.bars:
        return ancova.lmer if all(bar.structure in (None, "diag") for bar in formula.bars) else ancova.mmrm
    return ancova.aov if formula.calls_to("Error") else ancova.lm


def _robust_covariance(fit: Any) -> pd.DataFrame:
    covariance = ancova.vcovHC(fit, "HC3")
    if not np.isfinite(covariance.to_numpy()).all():
        raise AncovaError("The model passes through one of its rows, as in a group of one, so --robust is not defined.")
    return covariance


def _tables(fit: Any, arguments: argparse.Namespace, robust: dict[str, Any]) -> tuple[Any, Any]:
    """The table, and any of type II beside it. By default no test of a mixed model depends on the terms' order."""
    is_mixed = bool(fit.formula.bars)
    is_wald = bool(robust and arguments.family) or (isinstance(fit, CoxFit) and fit.is_robust)
    if is_mixed and not fit.formula.terms:
        return None, None
    if isinstance(fit, Lmer):  # its own tests have df
        return fit.anova(type=arguments.type or 3), None
    if (is_mixed or is_wald) and arguments.type == 1:
        raise AncovaError("This model has no sequential table. Give --type 2 or 3.")
    if is_mixed or is_wald or robust or arguments.type in (2, 3):
        return ancova.Anova(fit, arguments.type or 2, "Wald" if is_wald else None, **robust), None
    if not hasattr(fit, "anova"):  # the summary of error strata is their table
        return None, None
    table = fit.anova()
    return table, None if arguments.type or len(fit.formula.terms) < 2 else _type_2_if_different(fit, table)


def _type_2_if_different(fit: Any, sequential: Any) -> Any:
    """The type II table, if the order of the terms changes a test."""
    try:
        adjusted = ancova.Anova(fit, 2, "F" if isinstance(fit, Glm) and "Pr(>F)" in sequential.columns else None)
    except AncovaError as error:
        warn(f"Each term is adjusted only for those above it, as there is no type II table: {error}")
        return None
    first, second = (ancova.tidy(table).set_index("term") for table in (sequential, adjusted))
    in_order = first.filter(["statistic", "approx.F", "deviance"]).iloc[:, 0].reindex(second.index)
    return None if np.allclose(in_order, second["statistic"], 1e-5, 1e-6, equal_nan=True) else adjusted


def _means(fit: Any, specs: str, arguments: argparse.Namespace, robust: dict[str, Any]) -> Any:
    scale: dict[str, Any] = {"type": "response"} if arguments.response else {}
    at: dict[str, list[Any]] = {}
    for name, values in arguments.at:
        at.setdefault(name, []).extend(values)
    if "~" not in specs and re.search("[|*:,]", specs):
        specs = "~ " + specs.replace(",", " * ")
    return ancova.emmeans(fit, specs, at=at or None, **scale, **robust)
