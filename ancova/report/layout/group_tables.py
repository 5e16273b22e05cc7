"""The sections on one factor's groups: their means, differences, ratios and slopes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ancova.means.significance_regions import Comparison, Region
from ancova.report.estimation.groups import Cell, Difference, Estimate, GroupComparison, estimates_in, shared_regions
from ancova.report.findings import Findings
from ancova.report.layout.blocks import Column, Paragraph, Section, TextTable, notes_of
from ancova.report.layout.pictures import difference_pictures, region_pictures
from ancova.text.wording import Format, ci_name, counted, format_for, in_words, interval, p_cell


def estimate_columns(name: str, estimates: Sequence[tuple[Estimate, Format]], level: float) -> list[Column]:
    """The estimate, its error and its interval."""
    return [
        (name, [shown(each.value) or "-" for each, shown in estimates]),
        ("SE", [shown(each.error) for each, shown in estimates]),
        (ci_name(level), [interval(each.lower, each.upper, shown) for each, shown in estimates]),
    ]


def _labels(groups: GroupComparison, cells: Sequence[Cell]) -> list[Column]:
    return [(name, [cell.levels[place] for cell in cells]) for place, name in enumerate(groups.names)]


def _held(found: Findings, groups: GroupComparison, but: str | None = None) -> str:
    roles = found.roles
    names = [name for name in roles.covariate_columns if name != but]
    single = [name for name in names if len(roles.held_at(name)) == 1]
    at = [f"{name} = {roles.shown(name)(roles.held_at(name)[0])}" for name in single]
    over = [name for name in (*roles.factors.values(), *names) if name not in (*groups.names, *single)]
    averaged = "averaged proportionally over" if found.plan.weights == "proportional" else "averaged over"
    return "".join(f", {words} {in_words(items)}" for words, items in (("at", at), (averaged, over)) if items)


def _where(found: Findings, groups: GroupComparison, attribute: str, method: str) -> str:
    if groups is found.groups:
        return f".{attribute}"
    return f".as_written.{method}" if groups is found.as_written else f'.comparisons["{groups.factor}"].{method}'


def means(found: Findings, groups: GroupComparison, most_rows: int) -> Section:
    """Of several visits, a screen has room for the last alone."""
    known = [cell for cell in groups.cells if cell.n or cell.adjusted.is_known]
    is_cut = groups.visit is not None and 2 * len(known) > most_rows
    cells = [cell for cell in known if groups.is_leading(cell) or not is_cut][:most_rows]
    shown, measure, is_adjusted = groups.shown, found.method.measure, found.is_adjusted(groups)
    adjusted = estimate_columns("adjusted", [(cell.adjusted, shown) for cell in cells], found.plan.level)
    numbers: list[Column] = [
        ("n", [f"{cell.n:,}" for cell in cells]),
        (f"raw {measure}" if is_adjusted else measure, [shown(cell.raw) for cell in cells]),
    ]
    if measure == "mean":
        numbers.append(("SD", [shown(cell.sd) for cell in cells]))
    numbers += adjusted if is_adjusted else adjusted[1:]
    table, notes = TextTable.of(_labels(groups, cells), numbers), []
    if any(cell.letters for cell in cells):
        rows = [[*row, cell.letters] for row, cell in zip(table.rows, cells)]
        table = TextTable([*table.headers, ""], rows, [*table.aligns, "left"])
        within = f"Within one {' and '.join(groups.by)}, {measure}s" if groups.by else f"{measure.title()}s"
        notes.append(f"{within} that share a letter were not shown to differ.")
    if empty := [", ".join(cell.levels) for cell in groups.cells if not cell.n]:
        notes.append(f"No rows have {in_words(f'({each})' for each in empty)}.")
    if not all(cell.adjusted.is_known for cell in cells):
        notes.append(f"A {measure} marked - cannot be estimated from these rows.")
    bent = [name for name in found.roles.covariate_columns if found.roles.slope_variable(name) not in (name, None)]
    if bent and groups is found.groups and not groups.is_standardized:
        notes.append(f"The mean of {in_words(bent)} is taken before its transformation.")
    if groups.means.scale and groups.means.scale.steps and groups is found.groups:
        notes.append('To undo the transformation, use .means.summary(type="response").')
    if len(known) > len(cells):
        notes.append(f"{len(known) - len(cells):,} more are in {_where(found, groups, 'mean_table', 'mean_frame()')}.")
    title = f"Means of {found.outcome}{_held(found, groups)}"
    if groups.is_standardized:
        title = f"{measure.title()}s of {found.outcome}, standardized over all rows (variance: {groups.variance})"
    return Section(title, [table, *notes_of(notes)])


def _clearest(groups: GroupComparison, most_rows: int) -> list[Difference]:
    """In the order of the contrasts, but with the last visit first."""
    visits = [cell.levels[-1] for cell in groups.cells]

    def lateness(difference: Difference) -> int:
        return visits.index(difference.first.levels[-1]) if groups.visit else 0

    known = groups.known
    ranks = [(-lateness(d), -abs(d.adjusted.value) / (d.adjusted.error or 1), row) for row, d in enumerate(known)]
    return [known[row] for _, row in sorted((late, row) for late, _, row in sorted(ranks)[:most_rows])]


def differences(found: Findings, groups: GroupComparison, most_rows: int) -> list[Section]:
    """The differences and, in a section of their own, any ratios."""
    rows, place, level = _clearest(groups, most_rows), _place(found, groups), found.plan.level
    title = f"{found.method.measure.title()} differences" if groups.is_standardized else "Differences"
    notes = notes_of(_difference_notes(found, groups, most_rows))
    if not rows:
        return [Section(title + place, notes)]
    shown, moderator, is_adjusted = groups.shown, groups.moderator, found.is_adjusted(groups)
    within = _labels(groups, [d.first for d in rows])[1:]
    at: list[Column] = [("at", [found.roles.shown(moderator)(d.at or 0.0) for d in rows])] if moderator else []
    crude = [("crude", [shown(d.crude) for d in rows])] if is_adjusted else []
    heading = "adjusted" if is_adjusted else "difference"
    estimates = estimate_columns(heading, [(d.adjusted, shown) for d in rows], level)
    numbers = [*at, *crude, *estimates, ("p", [p_cell(d.adjusted.p) for d in rows])]
    if not groups.is_standardized:
        numbers.append(("d", list(map(groups.shown_standardized, [d.standardized for d in rows]))))
    table = TextTable.of([(groups.factor, [d.label for d in rows]), *within], numbers)
    sections = [Section(title + place, [table, *notes, *difference_pictures(found, groups)])]
    if groups.ratios:
        ratios, shown = list(at), groups.shown_ratio
        for number, name in enumerate(groups.ratios):
            values, _, limits = estimate_columns(name, [(d.ratios[number], shown) for d in rows], level)
            ratios += [values, limits]
        pairs = [f"{d.first.levels[0]} / {d.second.levels[0]}" for d in rows]
        sections.append(Section(f"Ratios{place}", [TextTable.of([(groups.factor, pairs), *within], ratios)]))
    return sections


def _place(found: Findings, groups: GroupComparison) -> str:
    """What follows the title of the differences."""
    place = ""
    if groups.moderator:
        place = f" at low to high {groups.moderator}{_held(found, groups, groups.moderator)}"
    elif groups is found.as_written and groups is not found.groups:
        place = " under the model as written" + (_held(found, groups) if found.choice.reason == "formula" else "")
    return f"{place} ({groups.adjustment}-adjusted)" if groups.adjustment else place


def _difference_notes(found: Findings, groups: GroupComparison, most_rows: int) -> list[str]:
    known, notes = groups.known, []
    if groups is found.groups and not groups.is_standardized:
        notes.append("d is the difference over the pooled raw SD.")
    flips = sum(d.crude * d.adjusted.value < 0 and d.adjusted.p < found.plan.alpha for d in known)
    if flips and not groups.moderator:
        notes.append(f"Adjusting reverses the direction of {counted(flips, 'significant difference')}.")
    if len(known) > most_rows:
        notes.append(f"These are the {most_rows} {'last' if groups.visit else 'clearest'} of {len(known):,}.")
        notes.append(f"All are in {_where(found, groups, 'difference_table', 'difference_frame()')}.")
    if len(known) < len(groups.differences):
        notes.append(f"{len(groups.differences) - len(known):,} of {len(groups.differences):,} cannot be estimated.")
    return notes


def separate_slopes(found: Findings, groups: GroupComparison, most_rows: int) -> Iterator[Section]:
    for (variable, trends), column in zip(groups.trends.items(), groups.moderators):
        known = [pair for pair in zip(groups.cells, estimates_in(trends)) if pair[0].n]
        cells, slopes = zip(*known[:most_rows])
        shown = format_for(slope.error for _, slope in known)
        numbers = estimate_columns("slope", [(slope, shown) for slope in slopes], found.plan.level)
        table = TextTable.of(_labels(groups, cells), [*numbers, ("p", [p_cell(slope.p) for slope in slopes])])
        place = "" if found.roles.slope_variable(column) else ", at its mean"
        more = len(known) - len(cells)
        notes = [Paragraph(f"{more:,} more are in {_where(found, groups, 'trends', 'trends')}.")] if more else []
        yield Section(f"Slopes of {found.outcome} on {variable}{place}", [table, *notes])
    yield from differences(found, groups, most_rows)
    if groups.regions and groups.moderator:
        shown, pairs = found.roles.shown(groups.moderator), groups.regions.comparisons
        blocks = [Paragraph(_region_words(pair, shown)) for pair in pairs[: most_rows // 2]]
        if len(pairs) > len(blocks):
            where = _where(found, groups, "johnson_neyman", "regions")
            blocks.append(Paragraph(f"For {counted(len(pairs) - len(blocks), 'more pair')}, see {where}."))
        over = f", averaged over {in_words(groups.by)}" if groups.by else ""
        title = f"Johnson-Neyman regions of {groups.moderator}, where both groups have data{over}"
        title += " (Tukey-adjusted)" * (len(pairs) > 1)  # even with a control, whose table has Dunnett's adjustment
        yield Section(title, [*blocks, *region_pictures(groups)])


def _region_words(pair: Comparison, shown: Format) -> str:
    def finding(region: Region) -> str:
        return " > ".join((pair.levels or ())[:: int(region.sign)]) if abs(region.sign) == 1 else pair.finding(region)

    stretches = [f"{finding(each)} from {shown(each.start)} to {shown(each.end)}" for each in shared_regions(pair)]
    return f"{in_words(reversed(pair.levels or ()))}: {'; '.join(stretches) or 'their ranges do not overlap'}."
