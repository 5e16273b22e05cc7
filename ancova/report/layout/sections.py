"""The report's sections, as blocks that print as text, Markdown, HTML or Word."""

from __future__ import annotations

import math

from ancova.design.design import INTERCEPT
from ancova.formula.formula import term_label
from ancova.report.estimation.untestable import NO_TEST
from ancova.report.findings import Findings
from ancova.report.layout.blocks import ROWS_ON_SCREEN, Column, Paragraph, Section, TextTable, notes_of
from ancova.report.layout.group_tables import differences, means, separate_slopes
from ancova.report.layout.opening import attendance, opening
from ancova.report.layout.pictures import residual_pictures
from ancova.report.layout.prose import results_text
from ancova.text.export import paper_number
from ancova.text.wording import ci_name, df_words, format_for, in_words, interval, p_cell, share_format

MARKS = {True: "ok", False: "!!", None: "--"}
CHECKS, RESULTS = "Checks", "For a results section"


def sections_of(found: Findings, most_rows: int) -> list[Section]:
    """Differences that depend on a covariate or on the visit come before the table of tests."""
    before, after = attendance(found), []
    # The sentences give a lone difference under the model as written in full, so a screen can spare its table.
    is_quoted = most_rows <= ROWS_ON_SCREEN and len(found.as_written.differences) == len(found.as_written.leading) == 1
    for groups in found.comparisons.values():
        after.append(means(found, groups, most_rows))
        if groups.moderator:
            before += separate_slopes(found, groups, most_rows)
        else:
            (before if groups.visit else after).extend(differences(found, groups, most_rows))
        if groups.moderator and groups is found.groups and not is_quoted:
            before += differences(found, found.as_written, most_rows)
    checks = [Paragraph(check.text, check.call, MARKS[check.passed]) for check in found.checks.values()]
    has_failed = any(check.passed is False for check in found.checks.values())
    return [
        opening(found),
        *before,
        _tests(found),
        *after,
        Section(CHECKS, [*checks, *residual_pictures(found)]),
        Section(RESULTS + ", once the failed checks are settled" * has_failed, [Paragraph(results_text(found))]),
    ]


def _tests(found: Findings) -> Section:
    untested = _tested_at_zero(found)
    tests = {name: test for name, test in found.tests.items() if name not in (INTERCEPT, *untested)}
    is_chi_square = all(math.isinf(test.denominator_df) for test in tests.values())
    statistics = [paper_number(test.f * (test.df if is_chi_square else 1), ".2f") for test in tests.values()]
    names, numbers = list(tests), {"df": [str(test.df) for test in tests.values()]}
    if not (is_chi_square or found.has_sums_of_squares):
        numbers["error df"] = [df_words([test.denominator_df]) if test.df else "" for test in tests.values()]
    numbers |= {"chi-square" if is_chi_square else "F": statistics, "p": [p_cell(t.p_value) for t in tests.values()]}
    notes = []
    if any(not test.df for test in tests.values()):
        notes.append("A term with 0 df follows from the others, and has no test.")
    if NO_TEST in found.table.notes:
        notes.append(NO_TEST)
    if untested:
        notes.append(f"Left out, as the effect varies with a covariate: {in_words(untested)}.")
    elif found.slopes == "separate" and found.plan.type == "III":
        notes.append("A factor whose slopes differ is tested here where the covariates are 0.")
    columns: list[Column] = list(numbers.items())
    if found.has_sums_of_squares:
        names, columns = [*names, "Residuals"], _with_sizes(found, numbers)
        if found.plan.robust:
            notes.append("Sums of squares and effect sizes are the ordinary ones.")
    title = f"Type {found.plan.type} tests" + f", on the {found.fit.link} scale" * (found.fit.link != "identity")
    return Section(title, [TextTable.of([("", names)], columns), *notes_of(notes)])


def _tested_at_zero(found: Findings) -> list[str]:
    """mmrm's tests, of either type, take a term that is crossed with a covariate where that covariate is 0."""
    if found.plan.visit is None:
        return []
    terms, covariates = found.fit.formula.terms, found.roles.covariates
    margins = [set(term) - {label} for term in terms for label in term if label in covariates]
    return [term_label(term) for term in terms if set(term) in margins]


def _with_sizes(found: Findings, numbers: dict[str, list[str]]) -> list[Column]:
    frame = found.table.to_frame().drop(INTERCEPT, errors="ignore")
    total = format_for([frame["Sum Sq"].iloc[-1] / 100])
    sizes = [(eta, low, high, share_format(high)) for eta, low, high in frame.iloc[:, -3:].to_numpy()]
    return [
        ("Sum Sq", list(map(total, frame["Sum Sq"]))),
        *((name, [*cells, str(found.fit.df_residual) * (name == "df")]) for name, cells in numbers.items()),
        ("partial eta^2", [shown(eta) for eta, _, _, shown in sizes]),
        (ci_name(found.plan.level), [interval(low, high, shown) for _, low, high, shown in sizes]),
    ]
