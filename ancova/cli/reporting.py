"""The command's checked report: when it is made, what it is asked, and where it goes."""

import argparse
from pathlib import Path
from typing import Any

import ancova
from ancova.cli.inputs import is_folder, refuse_overwriting
from ancova.cli.parser import STANDARD_OUTPUT, STUDY_OPTIONS
from ancova.core.arguments import only_given
from ancova.core.errors import AncovaError
from ancova.core.files import write_whole
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import parse_formula
from ancova.report.layout.document import Document
from ancova.report.outcome import Report


def prints_report(arguments: argparse.Namespace) -> bool:
    """Whether it takes the place of R's summary and table, which would be those of another analysis."""
    has_outcomes = arguments.report is not None and is_call_to(parse_formula(arguments.formula).response, "cbind")
    is_study = any(getattr(arguments, name) is not None for name in STUDY_OPTIONS)
    return is_study or has_outcomes or arguments.report == STANDARD_OUTPUT


def check_report(arguments: argparse.Namespace) -> None:
    """Refuse what cannot work before any data is read."""
    if is_folder(arguments.data):
        raise AncovaError("The report needs all rows in memory. Give it one file, not a folder.")
    if arguments.weights:
        raise AncovaError('The report does not weight rows. For its means, --weights takes only "proportional".')
    if prints_report(arguments):
        _refuse_other_output(arguments)
    if arguments.report not in (None, STANDARD_OUTPUT):
        refuse_overwriting(arguments.report, arguments.data)
        if Path(arguments.report).suffix.lower() not in ("", ".html", ".htm", ".docx"):
            raise AncovaError(f"The report '{arguments.report}' should end in .html or .docx.")


def _refuse_other_output(arguments: argparse.Namespace) -> None:
    if arguments.emmeans or arguments.type == 1:
        option = "--emmeans" if arguments.emmeans else "--type 1"
        raise AncovaError(f"{option} does not go with the printed report, which has its own means and tests.")


def stands_alone(report: Document, arguments: argparse.Namespace) -> bool:
    """Whether it is printed, or the outcome's two values made it logistic where the command's model would be linear."""
    if has_chosen := isinstance(report, Report) and report.plan.family is None and report.method.family is not None:
        _refuse_other_output(arguments)
    return has_chosen or prints_report(arguments)


def make_report(arguments: argparse.Namespace, data: Any, family: Any) -> Document:
    given = only_given(**{name: getattr(arguments, name) for name in ("subset", "robust", "slopes", *STUDY_OPTIONS)})
    weights, type = given.pop("mean_weights", None), 3 if arguments.type == 3 else 2
    return ancova.ancova(arguments.formula, data, family=family, weights=weights, type=type, **given)


def write_report(report: Document, path: str) -> None:
    if Path(path).suffix.lower() == ".docx":
        report.to_docx(path)
    else:
        write_whole(path, report.to_html())
