"""What the command computes, by way of the public functions."""

import argparse
import contextlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ancova
from ancova.cli.inputs import is_folder, load, refuse_overwriting
from ancova.core.caller import only_variables
from ancova.core.errors import AncovaError, import_extra
from ancova.core.files import write_whole
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import Formula, parse_formula


@dataclass(frozen=True)
class Analysis:
    fit: Any
    summary: Any
    table: Any
    means: list[tuple[str, Any]]


def analyse(arguments: argparse.Namespace) -> Analysis:
    """Compute all results, and write the report if one is asked for."""
    if arguments.report is not None:
        _check_report(arguments)
    data = load(arguments)
    fit = _fit(arguments, data)
    means = [(specs, _means(fit, specs, arguments)) for specs in arguments.emmeans]
    analysis = Analysis(fit, ancova.summary(fit), _table(fit, arguments.type), means)
    if arguments.report is not None:
        given = {name: value for name in ("subset", "robust", "slopes") if (value := getattr(arguments, name))}
        report = ancova.ancova(arguments.formula, data, type=3 if arguments.type == 3 else 2, **given)
        write_whole(arguments.report, report.to_html())
    return analysis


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
    if arguments.family is None:
        return _fitting_function(parse_formula(arguments.formula))(arguments.formula, data=data, **given)
    family = getattr(ancova, arguments.family.replace(".", "_"))
    chosen = family(link=arguments.link) if arguments.link else family
    return ancova.glm(arguments.formula, family=chosen, data=data, **given)


def _fitting_function(formula: Formula) -> Any:
    if is_call_to(formula.response, "Surv"):
        return ancova.coxph
    return ancova.aov if formula.calls_to("Error") else ancova.lm


def _table(fit: Any, kind: int | None) -> Any:
    if kind in (2, 3):
        return ancova.Anova(fit, type=kind)
    return fit.anova() if hasattr(fit, "anova") else None  # the summary of error strata is their table


def _means(fit: Any, specs: str, arguments: argparse.Namespace) -> Any:
    scale: dict[str, Any] = {"type": "response"} if arguments.response else {}
    at: dict[str, list[Any]] = {}
    for name, values in arguments.at:
        at.setdefault(name, []).extend(values)
    if "~" not in specs and re.search("[|*:,]", specs):
        specs = "~ " + specs.replace(",", " * ")
    return ancova.emmeans(fit, specs, at=at or None, **scale)
