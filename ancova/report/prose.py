"""Two or three sentences for a results section. What is not significant is said to be unproven, and never absent."""

from __future__ import annotations

import math

from ancova.design.values import LOGICAL_LEVELS
from ancova.design.variable_levels import PLAIN_NUMBER
from ancova.fit.variables import plain_name
from ancova.report.findings import Findings
from ancova.report.groups import Difference, GroupComparison, estimates_in, shared_regions
from ancova.text.wording import (
    Format,
    ci_name,
    counted,
    effect_words,
    f_words,
    format_for,
    in_words,
    interval,
    p_words,
    share,
    share_words,
    significance,
    test_words,
)

MAX_TERMS = 3
MAX_GROUPS = 4


def results_text(found: Findings) -> str:
    groups = found.groups
    if groups.moderator:
        sentences = [_interaction(found), _slopes(found, groups), _along(found, groups, groups.moderator)]
    else:
        sentences = [_tests(found), _means(found, groups), _contrast(found, groups)]
    return " ".join(filter(None, sentences))


def _design(found: Findings) -> str:
    covariates = in_words(map(plain_name, found.roles.covariates))
    details = f"N = {found.fit.nobs:,}" + (", HC3 standard errors" if found.robust else "")
    details += f", alpha = {1 - found.level:.6g}".replace("0.", ".", 1) if found.level != 0.95 else ""
    kind = "covariance" if covariates else "variance"
    adjusting = f" adjusting for {covariates}" if covariates else ""
    return f"In an analysis of {kind} of {found.fit.formula.response_label}{adjusting} ({details})"


def _tests(found: Findings) -> str:
    """The terms of the compared factors, and as many other factors as a sentence can hold."""
    roles, columns = found.roles, found.table.columns
    first_row = int(found.type == "III")
    rows = [
        (term, row)
        for row, term in enumerate(found.fit.formula.terms, first_row)
        if not roles.parts(term)[1] and columns["Df"][row] > 0
    ]
    own = [pair for pair in rows if roles.factors[pair[0][0]] in found.groups.names]
    clauses = []
    for term, row in own if len(rows) > MAX_TERMS else rows:
        subject = effect_words([roles.factors[label] for label in term])
        p, limits = columns["Pr(>F)"][row], interval(columns["CI_low"][row], columns["CI_high"][row], share)
        test = f_words(columns["F value"][row], (columns["Df"][row], found.fit.df_residual), p)
        size = f"{share_words('partial eta squared', columns['Eta2_partial'][row])}, {ci_name(found.level)} {limits}"
        clauses.append(f"{subject} {significance(p, 1 - found.level)}, {test}, {size}")
    return f"{_design(found)}, {'; '.join(clauses)}." if clauses else ""


def _level(groups: GroupComparison, level: str) -> str:
    """A number or a truth value says nothing without its factor's name."""
    is_bare = level in LOGICAL_LEVELS or PLAIN_NUMBER.fullmatch(level)
    return f"{groups.factor} {level}" if is_bare else level


def _name(groups: GroupComparison, levels: tuple[str, ...]) -> str:
    within = in_words(f"{name} {level}" for name, level in zip(groups.by, levels[1:]))
    return _level(groups, levels[0]) + (f" at {within}" if within else "")


def _means(found: Findings, groups: GroupComparison) -> str:
    cells, shown = [cell for cell in groups.cells if not math.isnan(cell.adjusted.value)], groups.shown
    if not cells:
        return ""
    kind = "adjusted means" if found.is_adjusted(groups) else "means"
    is_many = len(cells) > MAX_GROUPS
    if is_many:
        cells = [pick(cells, key=lambda cell: cell.adjusted.value) for pick in (min, max)]
    texts = [f"{shown(c.adjusted.value)} (SE = {shown(c.adjusted.error)}) for {_name(groups, c.levels)}" for c in cells]
    return f"The {kind} ranged from {texts[0]} to {texts[1]}." if is_many else f"The {kind} were {in_words(texts)}."


def _contrast(found: Findings, groups: GroupComparison) -> str:
    known = groups.known
    shown, count = groups.shown, sum(d.adjusted.p < 1 - found.level for d in known)
    largest = max(known, key=lambda d: (d.adjusted.p < 1 - found.level, abs(d.adjusted.value)))
    words = _difference_words(found, groups, largest, shown)
    if len(known) == 1:
        sentence = f"The difference, {words}"
    else:
        tukey = " after Tukey's adjustment" if len(found.roles.columns[groups.factor].levels) > 2 else ""
        some = (
            "none was" if not count else "one was" if count == 1 else f"{'all' if count == len(known) else count} were"
        )
        sentence = f"Of the {len(known):,} pairwise differences, {some} significant{tukey}"
        if count == 1:
            sentence += f"; that one, {words}"
        else:
            sentence += f"; the largest{' of these' if 0 < count < len(known) else ''}, {words}"
    reach = max(max(-d.adjusted.lower, d.adjusted.upper) for d in known)
    return (
        f"{sentence}." if count else f"{sentence}, so a true difference as large as {shown(reach)} cannot be ruled out."
    )


def _difference_words(found: Findings, groups: GroupComparison, difference: Difference, shown: Format) -> str:
    """The higher group first, so that the number is positive."""
    value, _, lower, upper, p = difference.adjusted
    first, second = difference.first.levels, difference.second.levels
    if value < 0:
        first, second, value, lower, upper = second, first, -value, -upper, -lower
    pair = f"{_level(groups, first[0])} minus {_name(groups, second)}"
    return f"{pair}, was {shown(value)}, {ci_name(found.level)} {interval(lower, upper, shown)}, {p_words(p)}"


def _interaction(found: Findings) -> str:
    test, factors = found.slopes_test, in_words(found.roles.factors[label] for label in _sloping_factors(found))
    if test is None:
        return f"{_design(found)}, the slopes were allowed to differ by {factors}."
    verdict = significance(test.p_value, 1 - found.level)
    return f"{_design(found)}, the difference in slopes by {factors} {verdict}, {test_words(test)}."


def _sloping_factors(found: Findings) -> list[str]:
    terms = found.roles.slope_terms(found.fit.formula)
    return [label for label in found.roles.factors if any(label in term for term in terms)]


def _slopes(found: Findings, groups: GroupComparison) -> str:
    variable, trends = next(iter(groups.trends.items()))
    slopes = [pair for pair in zip(groups.cells, estimates_in(trends)) if not math.isnan(pair[1].value)]
    if not slopes:
        return ""
    shown, is_many = format_for(slope.error for _, slope in slopes), len(slopes) > MAX_GROUPS
    if is_many:
        slopes = [pick(slopes, key=lambda pair: pair[1].value) for pick in (min, max)]
    texts = [
        f"{shown(s.value)} ({ci_name(found.level)} {interval(s.lower, s.upper, shown)}) for {_name(groups, c.levels)}"
        for c, s in slopes
    ]
    subject = f"The slope on {variable}" + ("" if found.roles.slope_variable(groups.moderators[0]) else " at its mean")
    return f"{subject} ranged from {texts[0]} to {texts[1]}." if is_many else f"{subject} was {in_words(texts)}."


def _along(found: Findings, groups: GroupComparison, moderator: str) -> str:
    shown = found.roles.shown(moderator)
    pairs = groups.regions.comparisons if groups.regions and not groups.by else ()
    regions = shared_regions(pairs[0]) if len(pairs) == 1 else []
    if not regions:
        reached = [d.at for d in groups.known if d.adjusted.p < 1 - found.level]
        if not reached:
            places = f"{moderator} = {in_words(map(shown, groups.points))}"
            return f"At {places}, no pair of groups differed significantly, which does not show that they are alike."
        counts = [f"{reached.count(point) or 'none'} at {moderator} = {shown(point)}" for point in groups.points]
        total = len(groups.differences) // len(groups.points)
        is_all = len(reached) == len(groups.differences)
        caveat = "" if is_all else "; the others were neither shown nor ruled out"
        return f"Of the {counted(total, 'pairwise difference')}, {in_words(counts)} reached significance{caveat}."
    higher, lower = (_level(groups, level) for level in pairs[0].levels or ())
    clauses = [
        f"{'higher' if region.sign > 0 else 'lower'} for {higher} than for {lower} "
        f"at values from {shown(region.start)} to {shown(region.end)}"
        for region in regions
        if abs(region.sign) == 1
    ]
    scope = f"Over the range of {moderator} that both groups cover (Johnson-Neyman method)"
    if not clauses:
        return f"{scope}, they did not differ significantly, which does not show that they are alike."
    rest = "; elsewhere a difference was neither shown nor ruled out" if len(clauses) < len(regions) else ""
    return f"{scope}, {found.fit.formula.response_label} was significantly {', and '.join(clauses)}{rest}."
