"""The report's sections, as blocks that print as text, Markdown or HTML."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ancova.data.labels import look_alikes
from ancova.design.columns import label_of
from ancova.design.design import INTERCEPT
from ancova.fit.variables import plain_name
from ancova.means.significance_regions import Comparison, Region
from ancova.report.blocks import Paragraph, Section, TextTable
from ancova.report.findings import Findings
from ancova.report.groups import Estimate, GroupComparison, estimates_in, shared_regions
from ancova.report.prose import results_text
from ancova.text.wording import Format, ci_name, counted, format_for, in_words, interval, p_cell, share, test_words

MARKS = {True: "ok", False: "!!", None: "--"}
REGIONS, CHECKS, RESULTS = "Johnson-Neyman regions", "Checks", "For a results section"


def sections_of(found: Findings, most_rows: int) -> list[Section]:
    """Where slopes differ, what depends on the covariate comes before the table."""
    sloping = [groups for groups in found.comparisons.values() if groups.moderator]
    level = [groups for groups in found.comparisons.values() if not groups.moderator]
    checks = [Paragraph(check.text, check.call, MARKS[check.passed]) for check in found.checks.values()]
    has_failed = any(check.passed is False for check in found.checks.values())
    return [
        _opening(found),
        *(section for groups in sloping for section in _separate_slopes(found, groups, most_rows)),
        _tests(found),
        *(_means(found, groups, most_rows) for groups in sloping),
        *(part(found, groups, most_rows) for groups in level for part in (_means, _differences)),
        Section(CHECKS, checks),
        Section(RESULTS + ", once the failed checks are settled" * has_failed, [Paragraph(results_text(found))]),
    ]


def _opening(found: Findings) -> Section:
    roles, frame = found.roles, found.roles.frame
    rows = f"{counted(frame.n, 'row')} used"
    if frame.n_missing:
        causes = (label.removeprefix("the response ").rstrip("=") for label in frame.selection.missing_in)
        rows += f", {frame.n_missing:,} dropped for missing {in_words(map(plain_name, causes))}"
    else:
        rows += ", none dropped"
    if subset := found.calls.given.get("subset"):
        rows += f" (of those with {subset})"
    factors = [f"{name} ({len(roles.columns[name].levels):,} levels)" for name in roles.factors.values()]
    kinds = {"Factor": factors, "Covariate": list(map(plain_name, roles.covariates))}
    listed = [f"{kind}{'s' * (len(names) > 1)}: {', '.join(names)}." for kind, names in kinds.items() if names]
    blocks = [Paragraph(" ".join([f"{rows}.", *listed, *["Errors are robust (HC3)."] * found.robust]))]
    for name in roles.factors.values():
        if alike := look_alikes(list(map(label_of, roles.columns[name].levels))):
            text = f"{name} has labels that differ only in case or spacing, taken as different groups:"
            blocks.append(Paragraph(f"{text} {in_words(map(repr, alike))}. If they mean one, correct the data."))
    for name in roles.suspected_codes():
        values = in_words(map(label_of, roles.columns[name].levels))
        text = f"{name} has only the values {values}. If they stand for groups:"
        blocks.append(Paragraph(text, found.calls.with_factor(name)))
    if roles.covariates:
        blocks.append(_slopes_verdict(found))
    compared = {name for groups in found.comparisons.values() for name in groups.names}
    if others := [name for name in roles.factors.values() if name not in compared]:
        blocks.append(Paragraph(f"The model allows for {in_words(others)}, whose groups are too many to compare."))
    return Section(f"{'ANCOVA' if roles.covariates else 'ANOVA'}: {found.fit.formula}", blocks)


def _slopes_verdict(found: Findings) -> Paragraph:
    choice, test, is_equal = found.choice, found.slopes_test, found.slopes == "equal"
    differ = bool(choice.equality and choice.equality.is_significant)
    if test is None:
        text = "Equal slopes cannot be tested: some groups have too few rows, or too few values of a covariate."
    else:
        text = (
            f"Test of equal slopes: {test_words(test)}. {'They differ' if differ else 'They were not shown to differ'}"
        )
        text += "," if choice.reason == "test" else "."
    if choice.reason == "test":
        if is_equal:
            return Paragraph(
                text + (" They are assumed equal." if test is None else " so the model has common slopes.")
            )
        return Paragraph(f"{text} so a single adjusted difference would mislead.")
    if not is_equal:
        return Paragraph(
            f"{text} Each group has its own, as {'asked' if choice.reason == 'asked' else 'in the formula'}."
        )
    if not differ:
        return Paragraph(f"{text} The model has common slopes, as asked.")
    text += " They are held equal as asked, so the differences below may mislead. To free them:"
    return Paragraph(text, found.calls.ancova(slopes="separate"), MARKS[False])


def _tests(found: Findings) -> Section:
    table = found.table
    total = format_for([table.columns["Sum Sq"][-1] / 100])
    rows = [
        (
            name,
            total(squares),
            f"{df:.0f}",
            "" if math.isnan(f) else f"{f:.2f}",
            p_cell(p),
            share(eta),
            interval(low, high, share),
        )
        for name, squares, df, f, p, eta, low, high in zip(table.row_names, *table.columns.values())
        if name != INTERCEPT
    ]
    headers = ("", "Sum Sq", "df", "F", "p", "partial eta^2", ci_name(found.level))
    notes = []
    if (table.columns["Df"] == 0).any():
        notes.append("A term with 0 df follows from the others, and has no test.")
    if found.slopes == "separate" and found.type == "III":
        notes.append("A factor whose slopes differ is tested here where the covariates are 0.")
    if found.robust:
        notes.append("Sums of squares and effect sizes are the ordinary ones.")
    return Section(f"Type {found.type} tests", [TextTable(headers, rows, "lrrrrrr"), *_notes(notes)])


def _notes(sentences: Sequence[str]) -> list[Paragraph]:
    return [Paragraph(" ".join(sentences))] if sentences else []


def _estimate_cells(estimate: Estimate, shown: Format) -> tuple[str, str, str]:
    return shown(estimate.value) or "-", shown(estimate.error), interval(estimate.lower, estimate.upper, shown)


def _held(found: Findings, groups: GroupComparison, but: str | None = None) -> str:
    roles = found.roles
    names = [name for name in roles.covariate_columns if name != but]
    single = [name for name in names if len(roles.held_at(name)) == 1]
    at = [f"{name} = {roles.shown(name)(roles.held_at(name)[0])}" for name in single]
    over = [name for name in (*roles.factors.values(), *names) if name not in (*groups.names, *single)]
    return "".join(f", {words} {in_words(items)}" for words, items in (("at", at), ("averaged over", over)) if items)


def _where(found: Findings, groups: GroupComparison, attribute: str, method: str) -> str:
    return f".{attribute}" if groups is found.groups else f'.comparisons["{groups.factor}"].{method}'


def _means(found: Findings, groups: GroupComparison, most_rows: int) -> Section:
    cells = [cell for cell in groups.cells if cell.n or not math.isnan(cell.adjusted.value)]
    shown = groups.shown
    is_adjusted, has_letters = found.is_adjusted(groups), any(cell.letters for cell in cells)
    headers = [
        *groups.names,
        "n",
        "raw mean" if is_adjusted else "mean",
        "SD",
        "adjusted",
        "SE",
        ci_name(found.level),
        "",
    ]
    rows = [
        [
            *cell.levels,
            f"{cell.n:,}",
            shown(cell.raw),
            shown(cell.sd),
            *_estimate_cells(cell.adjusted, shown),
            cell.letters,
        ]
        for cell in cells[:most_rows]
    ]
    notes = []
    if has_letters:
        within = f"Within one {' and '.join(groups.by)}, means" if groups.by else "Means"
        notes.append(f"{within} that share a letter were not shown to differ.")
    if empty := [", ".join(cell.levels) for cell in groups.cells if not cell.n]:
        notes.append(f"No rows have {in_words(f'({each})' for each in empty)}.")
    if any(math.isnan(cell.adjusted.value) for cell in cells):
        notes.append("A mean marked - cannot be estimated from these rows.")
    bent = [name for name in found.roles.covariate_columns if found.roles.slope_variable(name) not in (name, None)]
    if bent and groups is found.groups:
        notes.append(f"The mean of {in_words(bent)} is taken before its transformation.")
    if groups.means.scale and groups is found.groups:
        notes.append('To undo the transformation, use .means.summary(type="response").')
    if len(cells) > most_rows:
        notes.append(f"{len(cells) - most_rows:,} more are in {_where(found, groups, 'mean_table', 'mean_frame()')}.")
    table = TextTable(headers, rows, "l" * len(groups.names) + "rrrrrrl")
    title = f"Means of {found.fit.formula.response_label}{_held(found, groups)}"
    table = table if is_adjusted else _without(table, -4)
    return Section(title, [table if has_letters else _without(table, len(table.headers) - 1), *_notes(notes)])


def _without(table: TextTable, column: int) -> TextTable:
    headers, aligns, *rows = ([*row[:column], *row[column + 1 :]] for row in (table.headers, table.aligns, *table.rows))
    return TextTable(headers, rows, "".join(aligns))


def _differences(found: Findings, groups: GroupComparison, most_rows: int) -> Section:
    known = groups.known
    clearest = sorted(np.argsort([-abs(d.adjusted.value) / (d.adjusted.error or 1) for d in known])[:most_rows])
    shown, moderator = groups.shown, groups.moderator
    rows = [
        [
            f"{d.first.levels[0]} - {d.second.levels[0]}",
            *d.first.levels[1:],
            *([found.roles.shown(moderator)(d.at or 0.0)] if moderator else []),
            shown(d.crude),
            *_estimate_cells(d.adjusted, shown),
            p_cell(d.adjusted.p),
        ]
        for d in (known[row] for row in clearest)
    ]
    is_adjusted = found.is_adjusted(groups)
    numbers = [*["at"] * bool(moderator), "crude", "adjusted" if is_adjusted else "difference", "SE"]
    table = TextTable(
        [*groups.names, *numbers, ci_name(found.level), "p"], rows, "l" * len(groups.names) + "r" * (len(numbers) + 2)
    )
    notes = []
    flips = sum(d.crude * d.adjusted.value < 0 and d.adjusted.p < 1 - found.level for d in known)
    if flips and not moderator:
        notes.append(f"Adjusting reverses the direction of {counted(flips, 'significant difference')}.")
    if len(known) > most_rows:
        where = _where(found, groups, "difference_table", "difference_frame()")
        notes.append(f"These are the {most_rows} clearest of {len(known):,}. All are in {where}.")
    if len(known) < len(groups.differences):
        notes.append(f"{len(groups.differences) - len(known):,} of {len(groups.differences):,} cannot be estimated.")
    title = "Differences" + (f" at low to high {moderator}{_held(found, groups, moderator)}" if moderator else "")
    if len(found.roles.columns[groups.factor].levels) > 2:
        title += " (Tukey-adjusted)"
    return Section(title, [*([table if is_adjusted else _without(table, -5)] if rows else []), *_notes(notes)])


def _separate_slopes(found: Findings, groups: GroupComparison, most_rows: int) -> Iterator[Section]:
    for (variable, trends), column in zip(groups.trends.items(), groups.moderators):
        slopes = [pair for pair in zip(groups.cells, estimates_in(trends)) if pair[0].n]
        shown = format_for(slope.error for _, slope in slopes)
        rows = [[*cell.levels, *_estimate_cells(slope, shown), p_cell(slope.p)] for cell, slope in slopes[:most_rows]]
        table = TextTable(
            [*groups.names, "slope", "SE", ci_name(found.level), "p"], rows, "l" * len(groups.names) + "rrrr"
        )
        place = "" if found.roles.slope_variable(column) else ", at its mean"
        notes = [f"{len(slopes) - most_rows:,} more are in {_where(found, groups, 'trends', 'trends')}."]
        yield Section(
            f"Slopes of {found.fit.formula.response_label} on {variable}{place}",
            [table, *_notes(notes * (len(slopes) > most_rows))],
        )
    yield _differences(found, groups, most_rows)
    if groups.regions and groups.moderator:
        shown, pairs = found.roles.shown(groups.moderator), groups.regions.comparisons
        blocks = [Paragraph(_region_words(pair, shown)) for pair in pairs[: most_rows // 2]]
        if len(pairs) > len(blocks):
            where = _where(found, groups, "johnson_neyman", "regions")
            blocks.append(Paragraph(f"For {counted(len(pairs) - len(blocks), 'more pair')}, see {where}."))
        over = f", averaged over {in_words(groups.by)}" if groups.by else ""
        yield Section(f"{REGIONS} of {groups.moderator}, where both groups have data{over}", blocks)


def _region_words(pair: Comparison, shown: Format) -> str:
    def finding(region: Region) -> str:
        return " > ".join((pair.levels or ())[:: int(region.sign)]) if abs(region.sign) == 1 else pair.finding(region)

    stretches = [f"{finding(each)} from {shown(each.start)} to {shown(each.end)}" for each in shared_regions(pair)]
    return f"{in_words(reversed(pair.levels or ()))}: {'; '.join(stretches) or 'their ranges do not overlap'}."
