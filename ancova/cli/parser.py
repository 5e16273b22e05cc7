"""The command's arguments."""

import argparse
from importlib.metadata import version
from typing import Any, NoReturn

from ancova.core.errors import AncovaError, suggestion
from ancova.data.numerals import is_number, is_zero_padded, parse_number
from ancova.data.request import SIMILAR_LABELS
from ancova.data.source import FORMATS

TABLE_TYPES = {"1": 1, "2": 2, "3": 3, "I": 1, "II": 2, "III": 3}
FAMILIES = ("gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson")
NEEDS = {"link": "family", "at": "emmeans", "response": "emmeans", "subject": "visit", "visit": "subject"}
# The options that only the report understands.
STUDY_OPTIONS = ("control", "compare", "mean_weights", "subject", "visit", "cluster")
STANDARD_OUTPUT = "-"
EXAMPLES = """examples:
  ancova teengamb "gamble ~ sex * income"
  ancova trial.xlsx "yield ~ block + variety + rain" --factor block --type 2 --emmeans "pairwise ~ variety"
  ancova birthwt "low ~ smoke + lwt" --family binomial --json
  ancova fiber "strength ~ machine + diameter" --report fiber.html
  ancova sleepstudy "Reaction ~ Days + (Days | Subject)"
  ancova fev "FEV1 ~ ARMCD + FEV1_BL" --subject USUBJID --visit AVISIT --control PBO --report fev.docx
"""


class UsageError(AncovaError):
    """Arguments that do not make a command."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.rstrip('.')}{'' if message.endswith('?') else '.'} See ancova --help.")


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="ancova",
        usage='ancova DATA "FORMULA" [options]',
        description="Fit a model to a data file, and print R's summary and ANOVA table.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a data file, a folder of Parquet files, a bundled data set, or - for standard input",
    )
    parser.add_argument("formula", metavar="FORMULA", help='an R formula, in quotes: "y ~ group * x"')
    parser.add_argument("--version", action="version", version=f"ancova {version('ancova')}")
    _add_model(parser.add_argument_group("model"))
    _add_output(parser.add_argument_group("output"))
    _add_report(parser.add_argument_group("the checked report, which is printed if an option describes the study"))
    _add_reading(parser.add_argument_group("reading the file"))
    arguments, unknown = parser.parse_known_args(argv)
    if unknown and unknown[0].startswith("--"):
        flags = [word.rstrip(",") for word in parser.format_help().split() if word.startswith("--")]
        parser.error(f"Unknown option {unknown[0]}. {suggestion(unknown[0], flags)}".rstrip())
    if unknown:
        parser.error(f"Too many arguments: {' '.join(unknown)}. Put the formula in quotes")
    arguments.mean_weights = None
    if arguments.weights == "proportional":
        arguments.weights, arguments.mean_weights = None, arguments.weights
    _check_combinations(arguments, parser)
    return arguments


def _add_model(group: Any) -> None:
    group.add_argument(
        "--factor",
        dest="factors",
        action="extend",
        type=_names,
        metavar="COLUMNS",
        help="take these columns of codes as factors; separate them with commas",
    )
    group.add_argument("--family", type=_family, help=f"fit a glm, or glmer with random terms: {', '.join(FAMILIES)}")
    group.add_argument("--link", help="the glm's link, if not its family's default: log, probit...")
    group.add_argument(
        "--weights", metavar="COLUMN", help='a column or an R expression; or "proportional", for the report\'s means'
    )
    group.add_argument("--subset", metavar="CONDITION", help='the rows to use, as in "age > 30"')


def _add_output(group: Any) -> None:
    group.add_argument(
        "--type",
        type=_table_type,
        metavar="{1,2,3}",
        help="the ANOVA table: 1 is sequential, 2 and 3 are car's; by default 1, and 2 as well where it differs",
    )
    group.add_argument(
        "--emmeans",
        action="append",
        default=[],
        metavar="SPECS",
        help='estimated marginal means: sex, or "pairwise ~ sex | income"; may be repeated',
    )
    group.add_argument(
        "--at", action="append", default=[], type=_values_at, metavar="NAME=VALUES", help="means at, say, income=5,10"
    )
    group.add_argument("--response", action="store_true", help="means on the scale of the response")
    group.add_argument("--json", action="store_true", help="print the results as JSON, at full precision")
    group.add_argument("--robust", action="store_true", help="HC3 errors in all tests and intervals")


def _add_report(group: Any) -> None:
    group.add_argument("--report", metavar="FILE", help="write it as an .html page or a .docx file; - prints it")
    group.add_argument("--control", metavar="LEVEL", help="compare each group with this one, by Dunnett's method")
    group.add_argument("--compare", action="extend", type=_names, metavar="FACTORS", help="only adjust for the others")
    group.add_argument("--subject", metavar="COLUMN", help="who was seen, for repeated measures")
    group.add_argument("--visit", metavar="COLUMN", help="when they were seen")
    group.add_argument("--cluster", metavar="COLUMN", help="errors that allow for clusters, such as schools")
    group.add_argument("--slopes", choices=("equal", "separate"), help="the slopes, if not by their test")


def _add_reading(group: Any) -> None:
    switch = {"action": argparse.BooleanOptionalAction, "default": None}
    group.add_argument("--format", choices=FORMATS, help="the file's kind, if its extension misleads")
    group.add_argument("--sep", metavar="CHARACTER", help='the separator: ";", tab, space...')
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--encoding", metavar="NAME", help="the encoding, if not UTF-8: cp1252, utf-16...")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    group.add_argument("--header", **switch, help="whether the first row holds names; if not they are V1, V2...")
    group.add_argument("--skip", type=int, metavar="N", help="rows above the column names")
    group.add_argument("--skip-footer", type=int, metavar="N", help="rows below the data")
    group.add_argument("--fill", action="store_true", default=None, help="short lines lack only their last values")
    group.add_argument(
        "--na", dest="na_strings", action="append", metavar="TEXT", help="a missing value, not NA; may be repeated"
    )
    group.add_argument("--similar-labels", choices=SIMILAR_LABELS, help="what to do with labels such as Male and male")
    group.add_argument("--value-labels", **switch, help="whether to use the value labels of SPSS and Stata files")


def _check_combinations(arguments: argparse.Namespace, parser: _Parser) -> None:
    for option, needed in NEEDS.items():
        if getattr(arguments, option) and not getattr(arguments, needed):
            parser.error(f"--{option} needs --{needed}")
    if arguments.robust and arguments.type == 1:
        parser.error("--robust has no sequential table. Give --type 2 or 3")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _table_type(text: str) -> int:
    if text.upper() not in TABLE_TYPES:
        raise argparse.ArgumentTypeError(f"give 1, 2 or 3, not '{text}'")
    return TABLE_TYPES[text.upper()]


def _family(text: str) -> str:
    for name in FAMILIES:
        if text.lower().replace("_", ".") == name.lower():
            return name
    raise argparse.ArgumentTypeError(f"give one of {', '.join(FAMILIES)}, not '{text}'")


def _values_at(text: str) -> tuple[str, list[Any]]:
    name, _, listed = text.partition("=")
    values = [value.strip() for value in listed.split(",")]
    if not all(values):
        raise argparse.ArgumentTypeError(f"give a column and its values, as in income=5,10, not '{text}'")
    are_numbers = all(is_number(value, ".") and not is_zero_padded(value) for value in values)
    return name.strip(), [parse_number(value, ".") if are_numbers else value for value in values]
