"""The command's arguments."""

import argparse
from importlib.metadata import distributions
from typing import Any, NoReturn

from ancova.core.errors import AncovaError, suggestion
from ancova.data.numerals import is_number, is_zero_padded, parse_number
from ancova.data.request import CHOICES
from ancova.data.source import FORMATS

TABLE_TYPES = {"1": 1, "2": 2, "3": 3, "I": 1, "II": 2, "III": 3}
FAMILIES = ("gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson")
NEEDS = {"link": "family", "at": "emmeans", "response": "emmeans", "subject": "visit", "visit": "subject"}
# The options that only the report understands.
STUDY_OPTIONS = ("control", "compare", "mean_weights", "subject", "visit", "cluster")
STANDARD_OUTPUT = "-"
PURPOSE = "Fit a model to a data file, and print R's summary and ANOVA table."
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


class _Version(argparse.Action):
    """argparse's own action would need the version on every run, and a copy that is not installed has none."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print("ancova", next((found.version for found in distributions(name="ancova")), "(not installed)"))
        parser.exit()


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown and unknown[0].startswith("--"):
        flags = [word.rstrip(",") for word in parser.format_help().split() if word.startswith("--")]
        parser.error(f"Unknown option {unknown[0]}. {suggestion(unknown[0], flags)}".rstrip())
    if unknown:
        parser.error(f"Too many arguments: {' '.join(unknown)}. Put the formula in quotes")
    for option, needed in NEEDS.items():
        if getattr(arguments, option) and not getattr(arguments, needed):
            parser.error(f"--{option} needs --{needed}")
    if arguments.robust and arguments.type == 1:
        parser.error("--robust has no sequential table. Give --type 2 or 3")
    arguments.mean_weights = None
    if arguments.weights == "proportional":
        arguments.weights, arguments.mean_weights = None, arguments.weights
    return arguments


def _parser() -> _Parser:
    texts: dict[str, Any] = {"usage": 'ancova DATA "FORMULA" [options]', "description": PURPOSE, "epilog": EXAMPLES}
    parser = _Parser("ancova", formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **texts)
    names: dict[str, Any] = {"action": "extend", "type": lambda text: [name.strip() for name in text.split(",")]}
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add = parser.add_argument
    add("data", metavar="DATA", help="a file, a folder of Parquet files, a bundled data set, or - for standard input")
    add("formula", metavar="FORMULA", help='an R formula, in quotes: "y ~ group * x"')
    add("--version", action=_Version, nargs=0, help="show the version and exit")

    add = parser.add_argument_group("model").add_argument
    add("--factor", dest="factors", **names, metavar="COLUMNS", help="take columns of codes as factors: site,dose")
    add("--family", type=_family, help=f"fit a glm, or glmer with random terms: {', '.join(FAMILIES)}")
    add("--link", help="the glm's link, if not its family's default: log, probit...")
    add("--weights", metavar="COLUMN", help='a column or an R expression; or "proportional", for the report\'s means')
    add("--subset", metavar="CONDITION", help='the rows to use, as in "age > 30"')

    add = parser.add_argument_group("output").add_argument
    add("--type", type=_table_type, metavar="{1,2,3}", help="the ANOVA table; by default 1, and 2 too where it differs")
    add("--emmeans", **repeated, metavar="SPECS", help='marginal means: sex, or "pairwise ~ sex"; may be repeated')
    add("--at", **repeated, type=_values_at, metavar="NAME=VALUES", help="means at, say, income=5,10")
    add("--response", action="store_true", help="means on the scale of the response")
    add("--json", action="store_true", help="print the results as JSON, at full precision")
    add("--robust", action="store_true", help="HC3 errors in all tests and intervals")

    add = parser.add_argument_group("the checked report, printed if an option describes the study").add_argument
    add("--report", metavar="FILE", help="write it as an .html page or a .docx file; - prints it")
    add("--control", metavar="LEVEL", help="compare each group with this one, by Dunnett's method")
    add("--compare", **names, metavar="FACTORS", help="only adjust for the others")
    add("--subject", metavar="COLUMN", help="who was seen, for repeated measures")
    add("--visit", metavar="COLUMN", help="when they were seen")
    add("--cluster", metavar="COLUMN", help="errors that allow for clusters, such as schools")
    add("--slopes", choices=("equal", "separate"), help="the slopes, if not by their test")

    add = parser.add_argument_group("reading the file").add_argument
    add("--format", choices=FORMATS, help="the file's kind, if its extension misleads")
    add("--sep", metavar="CHARACTER", help='the separator: ";", tab, space...')
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the encoding, if not UTF-8: cp1252, utf-16...")
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    add("--header", action=argparse.BooleanOptionalAction, help="whether there are names; if not they are V1, V2...")
    add("--skip", type=int, metavar="N", help="rows above the column names")
    add("--skip-footer", type=int, metavar="N", help="rows below the data")
    add("--fill", action="store_true", default=None, help="short lines lack only their last values")
    add("--na", dest="na_strings", action="append", metavar="TEXT", help="a missing value, not NA; may be repeated")
    add("--similar-labels", choices=CHOICES["similar_labels"], help="what to do with labels such as Male and male")
    add("--value-labels", action=argparse.BooleanOptionalAction, help="whether to use those of SPSS and Stata files")
    return parser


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
