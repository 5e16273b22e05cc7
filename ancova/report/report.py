"""One call from data to a checked analysis of covariance."""

from __future__ import annotations

import keyword
from typing import Any

import pandas as pd

from ancova.anova_tables.term_tests import TYPES
from ancova.core.arguments import check_flag, check_level, match_choice, public
from ancova.core.errors import AncovaError, held_warnings, look_up
from ancova.design.dask.tasks import is_dask
from ancova.formula.expressions.syntax import Chain, Name, walk
from ancova.formula.formula import Formula, parse_formula
from ancova.models.lm.lm import Lm, lm
from ancova.report.advice import Calls
from ancova.report.blocks import markdown_of, text_lines
from ancova.report.checks import Checker
from ancova.report.findings import Findings
from ancova.report.groups import GroupComparison, compare_groups
from ancova.report.models import choose_slopes, effect_table, robust_covariance
from ancova.report.page import fragment_of, page_of
from ancova.report.prose import results_text
from ancova.report.r_script import script_of
from ancova.report.roles import Roles
from ancova.report.sections import sections_of
from ancova.text.result import Result

ROWS_ON_SCREEN = 10
ROWS_ON_PAGE = 200


class Report(Findings, Result):
    """What `ancova` returns. It prints in about one screen, and a notebook shows it with its plots."""

    def lines(self) -> list[str]:
        return text_lines(sections_of(self, ROWS_ON_SCREEN))

    @property
    def text(self) -> str:
        """The sentences for a results section, in APA style."""
        return results_text(self)

    def to_frame(self) -> pd.DataFrame:
        """The table of tests and effect sizes."""
        return self.table.to_frame()

    @public
    def to_markdown(self) -> str:
        """The whole report, without plots."""
        return markdown_of(sections_of(self, ROWS_ON_PAGE))

    @public
    def to_html(self) -> str:
        """The whole report as one page that needs no other file. It has plots if matplotlib is installed."""
        return page_of(self, sections_of(self, ROWS_ON_PAGE))

    def _repr_html_(self) -> str:
        return fragment_of(self, sections_of(self, ROWS_ON_PAGE))

    @public
    def r_code(self, file: str | None = None) -> str:
        """An R script that gives the report's numbers. It holds the data, or reads it from the CSV `file`."""
        return script_of(self, file)


@public
def ancova(
    formula: str | Formula,
    data: Any = None,
    *,
    type: str | int = "II",
    slopes: str = "auto",
    robust: bool = False,
    level: float = 0.95,
    subset: str | None = None,
    data_name: str | None = None,
) -> Report:
    """Compare groups, adjusting for covariates: the tests, means, differences and checks of an ANCOVA in one report.

    The formula has one factor or more, and any number of covariates. Slopes are "equal", "separate", or by default
    separate if the formula says so or their test is significant at 0.05. `type` is that of the table, II or III.
    `robust` uses HC3 errors in all tests and intervals. `subset` is a condition such as "age > 30".

    >>> from ancova import load_dataset
    >>> report = ancova("strength ~ machine + diameter", load_dataset("fiber"))
    >>> round(report.slopes_test.p_value, 4), report.means.emmean.round(2).tolist()
    (0.6293, [40.38, 41.42, 38.8])
    """
    if not isinstance(subset, str | None):
        raise AncovaError('subset must be a condition such as "age > 30". For other choices, pass just those rows.')
    type, slopes = look_up("type", str(type), TYPES), match_choice("slopes", slopes, ("auto", "equal", "separate"))
    robust, level = check_flag("robust", robust), check_level("level", level)
    if is_dask(data):
        raise AncovaError("The report needs all rows in memory. Use data.compute(), or lm(), Anova() and emmeans().")
    _refuse_other_models(parse_formula(formula))
    written = lm(formula, data, subset, data_name=data_name)
    roles = Roles.of(written.rows.in_memory("ancova()"))
    given = {
        "type": 3 if type == "III" else None,
        "slopes": None if slopes == "auto" else slopes,
        "robust": robust or None,
        "level": None if level == 0.95 else level,
        "subset": subset,
    }
    name, is_pandas = _data_name(written), isinstance(data, pd.DataFrame)
    _require_groups(roles, Calls(written.formula, written.formula, name, is_pandas, given))
    with held_warnings():  # the report says in its own words what they would
        choice = choose_slopes(written, roles, slopes, robust)
        fit = choice.fit
        vcov = _covariance(fit, robust)
        table = effect_table(fit, type, vcov, level)
        comparisons = compare_groups(fit, roles, table, vcov, level)
        _require_differences(comparisons[0])
        calls = Calls(written.formula, fit.formula, name, is_pandas, given)
        checks = Checker(fit, roles, comparisons[0], calls, robust).all(choice.others)
    return Report(roles, choice, table, {each.factor: each for each in comparisons}, checks, calls, type, level, vcov)


def _data_name(fit: Lm) -> str | None:
    node = fit.spec.call.arguments["data"]
    if not isinstance(node, Name):
        return None
    return node.name if node.name.isidentifier() and not keyword.iskeyword(node.name) else "data"


def _refuse_other_models(formula: Formula) -> None:
    if formula.calls_to("Error"):
        raise AncovaError("The report is for independent rows. For Error() strata, use aov() and emmeans().")
    if any(isinstance(node, Chain) and "$" in node.operators for node in walk(formula.expression)):
        raise AncovaError('Name the columns without $, and give the data beside the formula: ancova("y ~ g + x", d).')
    if formula.offsets or not formula.intercept:
        raise AncovaError("The report needs an intercept and no offset. Take them out, or use lm() and emmeans().")


def _require_groups(roles: Roles, calls: Calls) -> None:
    if roles.factors:
        return
    hints = [f" If {name} holds group codes: {calls.with_factor(name)}" for name in roles.suspected_codes()]
    raise AncovaError(
        "The formula has no factor, so there are no groups to compare."
        + (hints[0] if hints else " Write factor(x) for a column of group codes, or use lm() for a regression.")
    )


def _covariance(fit: Lm, robust: bool) -> pd.DataFrame | None:
    if fit.is_exact:
        cause = (
            "the response is constant or follows exactly from the rest" if fit.df_residual else "it has too few rows"
        )
        raise AncovaError(f"The model {fit.formula} leaves no residual variation to test against: {cause}.")
    vcov = robust_covariance(fit) if robust else None
    if robust and vcov is None:
        raise AncovaError(
            "Robust tests are not defined here: a cell is empty, a term is redundant, or a group is so small that the "
            "model passes through one of its rows. Merge or leave out such groups, or use robust=False."
        )
    return vcov


def _require_differences(groups: GroupComparison) -> None:
    if not groups.known:
        raise AncovaError(
            f"No difference between the levels of {groups.factor} can be estimated, as terms are confounded: a "
            "covariate is constant within groups or repeats another, or a factor is nested in it. Leave that term out."
        )
