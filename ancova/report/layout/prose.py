"""Two or three sentences for a results section. What is not significant is said to be unproven, and never absent."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ancova.design.values import LOGICAL_LEVELS
from ancova.design.variable_levels import PLAIN_NUMBER
from ancova.fit.variables import plain_name
from ancova.formula.formula import term_label
from ancova.report.estimation.groups import Cell, Difference, Estimate, GroupComparison, estimates_in, shared_regions
from ancova.report.estimation.inference import EFFECT_COLUMNS
from ancova.report.findings import Findings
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
    share_format,
    share_words,
    significance,
    test_words,
)

MAX_TERMS = 3
MAX_GROUPS = 4


def results_text(found: Findings) -> str:
    """Over visits, and for risks and rates, the differences lead: no test of a term is about them."""
    groups, written = found.groups, found.as_written
    if groups.moderator:
        lead = "Under the model as written" + ", at the covariates' means" * (found.choice.reason == "formula")
        sentences = [_interaction(found), _slopes(found, groups), _along(found, groups, groups.moderator)]
        sentences += [_contrast(found, written, lead), _ratios(found, written)] if written.leading else []
    elif groups.visit or groups.is_standardized:
        sentences = [_contrast(found, groups, _design(found)), _means(found, groups), _ratios(found, groups)]
    else:
        sentences = [_tests(found), _means(found, groups), _contrast(found, groups), _ratios(found, groups)]
    return " ".join(filter(None, [*sentences, left_out_words(written)]))


def left_out_words(groups: GroupComparison) -> str:
    """Without it, the sentences would read as if these groups had not been in the study."""
    unknown = [d for d in groups.differences if groups.is_leading(d.first) and not d.adjusted.is_known]
    if not unknown:
        return ""
    if len(unknown) > MAX_TERMS:
        return f"Another {len(unknown):,} differences could not be estimated."
    pairs = [f"{_level(groups, d.first.levels[0])} minus {_name(groups, d.second.levels)}" for d in unknown]
    return f"The difference{'s' * (len(pairs) > 1)} {in_words(pairs)} could not be estimated."


def model_words(found: Findings) -> str:
    if found.method.name:
        return f"a {found.method.name}"
    return f"an analysis of {'covariance' if found.roles.covariates else 'variance'}"


def adjusting_words(found: Findings, tested: Sequence[str] = ()) -> str:
    """All of the model that the sentence would not name otherwise, as the groups or among the `tested` factors."""
    others = [name for name in found.roles.factors.values() if name not in (*found.groups.names, *tested)]
    names = in_words([*map(plain_name, found.roles.covariates), *others])
    return f" adjusting for {names}" if names else ""


def size_words(found: Findings) -> str:
    """Where one subject can have several rows, it says which are counted."""
    unit = " subjects" if found.plan.subject else " observations" if found.fit.formula.bars else ""
    return f"N = {found.sample_size:,}{unit}"


def _design(found: Findings, tested: Sequence[str] = ()) -> str:
    plan = found.plan
    details = [size_words(found), *(f"with {label}" for label in found.fit.formula.offsets)]
    if plan.cluster:
        details.append(f"standard errors clustered by {plan.cluster}, {found.count_of(plan.cluster):,} clusters")
    elif plan.robust or found.groups.is_standardized:
        details.append(f"{'robust' if found.groups.is_standardized else 'HC3'} standard errors")
    elif found.df_method:
        details.append(f"{found.df_method} degrees of freedom")
    if plan.level != 0.95:
        details.append(f"alpha = {plan.alpha:.6g}".replace("0.", ".", 1))
    return f"In {model_words(found)} of {found.outcome}{adjusting_words(found, tested)} ({', '.join(details)})"


def _tests(found: Findings) -> str:
    """The terms of the compared factors, and as many other factors as have one effect and as a sentence can hold."""
    roles, level = found.roles, found.plan.level
    tests = {term: found.tests.get(term_label(term)) for term in found.fit.formula.terms if not roles.parts(term)[1]}
    rows = [(term, test) for term, test in tests.items() if test and test.df and test.f >= 0]
    steady = [name for groups in found.comparisons.values() if not groups.moderator for name in groups.names]
    rows = [row for row in rows if roles.factors[row[0][0]] in steady]
    own = [row for row in rows if roles.factors[row[0][0]] in found.groups.names]
    rows, clauses = own if len(rows) > MAX_TERMS else rows, []
    for term, test in rows:
        subject, p = effect_words([roles.factors[label] for label in term]), test.p_value
        clause = f"{subject} {significance(p, 1 - level)}, {f_words(test.f, (test.df, test.denominator_df), p)}"
        if found.has_sums_of_squares:
            eta, low, high = (found.table[name][term_label(term)] for name in EFFECT_COLUMNS)
            shown = share_format(high)
            clause += f", {share_words('partial eta squared', eta, shown)}, {_limits(found, low, high, shown)}"
        clauses.append(clause)
    design = _design(found, [roles.factors[label] for term, _ in rows for label in term])
    return f"{design}, {'; '.join(clauses) or 'the groups were compared'}."


def _level(groups: GroupComparison, level: str, factor: str | None = None) -> str:
    """A number or a truth value says nothing without its factor's name, by default that of the groups."""
    is_bare = level in LOGICAL_LEVELS or PLAIN_NUMBER.fullmatch(level)
    return f"{factor or groups.factor} {level}" if is_bare else level


def _name(groups: GroupComparison, levels: tuple[str, ...], *, with_visit: bool = True) -> str:
    named = [(name, level) for name, level in zip(groups.by, levels[1:]) if with_visit or name != groups.visit]
    within = in_words(f"{name} {level}" for name, level in named)
    return _level(groups, levels[0]) + (f" at {within}" if within else "")


def _limits(found: Findings, lower: float, upper: float, shown: Format) -> str:
    return f"{ci_name(found.plan.level)} {interval(lower, upper, shown)}"


def _listed(verb: str, estimates: Sequence[tuple[Cell, Estimate]], words: Callable[[Cell, Estimate], str]) -> str:
    """Each group's estimate or, if they are many, their range."""
    if len(estimates) <= MAX_GROUPS:
        return f"{verb} {in_words(words(*pair) for pair in estimates)}"
    lowest, highest = (pick(estimates, key=lambda pair: pair[1].value) for pick in (min, max))
    return f"ranged from {words(*lowest)} to {words(*highest)}"


def _means(found: Findings, groups: GroupComparison) -> str:
    means = [(cell, cell.adjusted) for cell in groups.cells if groups.is_leading(cell) and cell.adjusted.is_known]
    kind = ("standardized " if groups.is_standardized else "adjusted ") if found.is_adjusted(groups) else ""
    subject, shown = f"The {kind}{found.method.measure}s{' there' if groups.visit else ''}", groups.shown

    def words(cell: Cell, mean: Estimate) -> str:
        return f"{shown(mean.value)} (SE = {shown(mean.error)}) for {_name(groups, cell.levels, with_visit=False)}"

    return f"{subject} {_listed('were', means, words)}." if means else ""


def _largest(found: Findings, groups: GroupComparison) -> Difference:
    return max(groups.leading, key=lambda d: (d.adjusted.p < found.plan.alpha, abs(d.adjusted.value)))


def _contrast(found: Findings, groups: GroupComparison, lead: str = "") -> str:
    known, largest = groups.leading, _largest(found, groups)
    count, words = sum(d.adjusted.p < found.plan.alpha for d in known), difference_words(found, groups, largest)
    noun = difference_name(found)
    when = f" at the last visit ({_level(groups, largest.first.levels[-1], groups.visit)})" if groups.visit else ""
    if len(known) == 1:
        sentence = f"the {noun}{when}, {words}"
    else:
        control = _level(groups, largest.second.levels[0])
        kind = f"{noun}s from {control}" if groups.versus_control else f"pairwise {noun}s"
        after = f" after {groups.adjustment}'s adjustment{within_words(groups)}" if groups.adjustment else ""
        counts = {0: "none was", 1: "one was", len(known): "both were" if count == 2 else "all were"}
        some = counts.get(count, f"{count} were")
        which = "that one" if count == 1 else f"the largest{' of these' * (0 < count < len(known))}"
        sentence = f"of the {len(known):,} {kind}{when}, {some} significant{after}; {which}, {words}"
    if not count:
        reach = groups.shown(max(largest.adjusted.lower, largest.adjusted.upper, key=abs))
        sentence += f", so a true difference of {reach} cannot be ruled out"
    return f"{lead}, {sentence}." if lead else f"{sentence[0].upper()}{sentence[1:]}."


def within_words(groups: GroupComparison) -> str:
    families = in_words(name for name in groups.by if name != groups.visit)
    return f" within each {families}" if families else ""


def difference_name(found: Findings) -> str:
    return f"{found.method.measure} difference" if found.groups.is_standardized else "difference"


def difference_words(found: Findings, groups: GroupComparison, difference: Difference, p: float | None = None) -> str:
    """In the direction of the table. `p` replaces the difference's own."""
    (value, _, lower, upper, own_p), shown = difference.adjusted, groups.shown
    second = _name(groups, difference.second.levels, with_visit=False)
    limits = _limits(found, lower, upper, shown)
    size = "" if groups.is_standardized else groups.shown_standardized(difference.standardized)
    words = f"{_level(groups, difference.first.levels[0])} minus {second}, was {shown(value)}, {limits}"
    return f"{words}, {p_words(own_p if p is None else p)}" + f", d = {size}" * bool(size)


def _ratios(found: Findings, groups: GroupComparison) -> str:
    difference, shown = _largest(found, groups), groups.shown_ratio
    clauses = [
        f"the {name} was {shown(ratio.value)}, {_limits(found, ratio.lower, ratio.upper, shown)}"
        for name, ratio in zip(groups.ratios, difference.ratios)
    ]
    pair = f"{_level(groups, difference.first.levels[0])} to {_name(groups, difference.second.levels)}"
    return f"Comparing {pair}, {', and '.join(clauses)}." if clauses else ""


def _interaction(found: Findings) -> str:
    test, factors = found.slopes_test, found.groups.factor
    if test is None:
        return f"{_design(found)}, the slopes were allowed to differ by {factors}."
    verdict = significance(test.p_value, found.plan.alpha)
    return f"{_design(found)}, the difference in slopes by {factors} {verdict}, {test_words(test)}."


def _slopes(found: Findings, groups: GroupComparison) -> str:
    variable, trends = next(iter(groups.trends.items()))
    slopes = [(cell, slope) for cell, slope in zip(groups.cells, estimates_in(trends)) if slope.is_known]
    shown = format_for(slope.error for _, slope in slopes)
    place = "" if found.roles.slope_variable(groups.moderators[0]) else " at its mean"

    def words(cell: Cell, slope: Estimate) -> str:
        limits = _limits(found, slope.lower, slope.upper, shown)
        return f"{shown(slope.value)} ({limits}) for {_name(groups, cell.levels)}"

    return f"The slope on {variable}{place} {_listed('was', slopes, words)}." if slopes else ""


def _along(found: Findings, groups: GroupComparison, moderator: str) -> str:
    shown = found.roles.shown(moderator)
    pairs = groups.regions.comparisons if groups.regions and not groups.by else ()
    regions = shared_regions(pairs[0]) if len(pairs) == 1 else []
    if not regions:
        reached = [d.at for d in groups.leading if d.adjusted.p < found.plan.alpha]
        when = " at the last visit" if groups.visit else ""
        if not reached:
            places = f"{moderator} = {in_words(map(shown, groups.points))}"
            finding = f"no difference{when} was significant"
            return f"At {places}, {finding}, which does not show that the groups are alike."
        counts = [f"{reached.count(point) or 'none'} at {moderator} = {shown(point)}" for point in groups.points]
        total = len(groups.leading) // len(groups.points)
        is_all = len(reached) == len(groups.leading)
        caveat = "" if is_all else "; the others were neither shown nor ruled out"
        return f"Of the {counted(total, 'difference')}{when}, {in_words(counts)} reached significance{caveat}."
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
    return f"{scope}, {found.outcome} was significantly {', and '.join(clauses)}{rest}."
