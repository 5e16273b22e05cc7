"""What the command computes, by way of the public functions."""

import argparse
import contextlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ancova
from ancova.cli.inputs import is_folder, load, refuse_overwriting
from ancova.core.caller import only_variables
from ancova.core.errors import AncovaError, import_extra, warn
from ancova.core.files import write_whole
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import Formula, parse_formula


@dataclass(frozen=True)
class Analysis:
    """With robust errors, `summary` is the tests of the coefficients. `adjusted` goes with a sequential `table`."""

    fit: Any
    is_robust: bool
    summary: Any
    table: Any
    adjusted: Any
    means: list[tuple[str, Any]]


def analyse(arguments: argparse.Namespace) -> Analysis:
    """Compute all results, and write the report if one is asked for."""
    if arguments.report is not None:
        _check_report(arguments)
    data = load(arguments)
    fit = _fit(arguments, data)
    robust = {"vcov_": _robust_covariance(fit)} if arguments.robust else {}
    summary = ancova.coeftest(fit, **robust) if robust else ancova.summary(fit)
    table = _table(fit, arguments, robust)
    adjusted = None if arguments.type or robust or table is None else _type_2_if_different(fit, table)
    means = [(specs, _means(fit, specs, arguments, robust)) for specs in arguments.emmeans]
    if arguments.report is not None:
        given = {name: value for name in ("subset", "robust", "slopes") if (value := getattr(arguments, name))}
        report = ancova.ancova(arguments.formula, data, type=3 if arguments.type == 3 else 2, **given)
        write_whole(arguments.report, report.to_html())
    return Analysis(fit, arguments.robust, summary, table, adjusted, means)


def surroundings(arguments: argparse.Namespace) -> contextlib.ExitStack:
    """Keep formulas from every variable and function of this process, and show the progress of work on a folder."""
    stack = contextlib.ExitStack()
    if is_folder(arguments.data):
        stack.enter_context(import_extra("dask.diagnostics", "dask").ProgressBar(out=sys.stderr))
    stack.enter_context(only_variables({}))
    return stack


def _check_report(arguments: argparse.Namespace) -> None:
    if is_folder(arguments.data):
        raise AncovaError("--report needs all rows in memory. Give it one file, not a folder.")
    if _fitting_function(parse_formula(arguments.formula)) is not ancova.lm:
        raise AncovaError("--report is for a linear model of independent rows, so not for Surv() or Error().")
    refuse_overwriting(arguments.report, arguments.data)
    if Path(arguments.report).suffix.lower() not in ("", ".html", ".htm"):
        raise AncovaError(f"The report is an HTML page, so '{arguments.report}' should end in .html.")


def _fit(arguments: argparse.Namespace, data: Any) -> Any:
    given = {name: getattr(arguments, name) for name in ("weights", "subset") if getattr(arguments, name)}
    function = _fitting_function(parse_formula(arguments.formula))
    if arguments.robust and function is not ancova.lm:
        raise AncovaError("--robust is for a model of independent rows, so not for Surv() or Error().")
    if arguments.family is None:
        return function(arguments.formula, data=data, **given)
    family = getattr(ancova, arguments.family.replace(".", "_"))
    chosen = family(link=arguments.link) if arguments.link else family
    return ancova.glm(arguments.formula, family=chosen, data=data, **given)


def _fitting_function(formula: Formula) -> Any:
    if is_call_to(formula.response, "Surv"):
        return ancova.coxph
    return ancova.aov if formula.calls_to("Error") else ancova.lm


def _robust_covariance(fit: Any) -> pd.DataFrame:
    covariance = ancova.vcovHC(fit, "HC3")
    if not np.isfinite(covariance.to_numpy()).all():
        raise AncovaError("The model passes through one of its rows, as in a group of one, so --robust is not defined.")
    return covariance


def _table(fit: Any, arguments: argparse.Namespace, robust: dict[str, Any]) -> Any:
    if robust or arguments.type in (2, 3):
        return ancova.Anova(fit, arguments.type or 2, "Wald" if robust and arguments.family else None, **robust)
    return fit.anova() if hasattr(fit, "anova") else None  # the summary of error strata is their table


def _type_2_if_different(fit: Any, sequential: Any) -> Any:
    """The type II table, if the order of the terms changes a test."""
    if len(fit.formula.terms) < 2:
        return None
    try:
        adjusted = ancova.Anova(fit, 2, "F" if "Pr(>F)" in sequential.columns else None)
    except AncovaError as error:
        warn(f"Each term is adjusted only for those above it, as there is no type II table: {error}")
        return None
    first, second = (ancova.tidy(table).set_index("term") for table in (sequential, adjusted))
    in_order = first["statistic" if "statistic" in first else "deviance"].reindex(second.index)
    return None if np.allclose(in_order, second["statistic"], 1e-5, 1e-6, equal_nan=True) else adjusted


def _means(fit: Any, specs: str, arguments: argparse.Namespace, robust: dict[str, Any]) -> Any:
    scale: dict[str, Any] = {"type": "response"} if arguments.response else {}
    at: dict[str, list[Any]] = {}
    for name, values in arguments.at:
        at.setdefault(name, []).extend(values)
    if "~" not in specs and re.search("[|*:,]", specs):
        specs = "~ " + specs.replace(",", " * ")
    return ancova.emmeans(fit, specs, at=at or None, **scale, **robust)
