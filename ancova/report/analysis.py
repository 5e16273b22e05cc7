"""From a formula and a plan to all that the report finds."""

from __future__ import annotations

import keyword
from dataclasses import replace

import pandas as pd

from ancova.core.errors import AncovaError, held_warnings, unknown
from ancova.core.types import Data
from ancova.design.spec import ModelSpec
from ancova.design.values import is_missing
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import quote_name
from ancova.formula.expressions.syntax import Name
from ancova.report.advice import Calls
from ancova.report.checks.design import clusters, events, linearity, other_slopes, overlap
from ancova.report.checks.residuals import influence, normality, variance
from ancova.report.estimation.comparing import compare_groups, moderators_of
from ancova.report.estimation.fitting import LINEAR, fit_as_written
from ancova.report.estimation.groups import GroupComparison
from ancova.report.estimation.inference import fewest_clusters, term_table
from ancova.report.estimation.model import tested_model
from ancova.report.estimation.roles import Roles
from ancova.report.estimation.slopes import choose_slopes
from ancova.report.estimation.untestable import without_untestable
from ancova.report.outcome import Report
from ancova.report.plan import Plan

OF_ERRORS = (normality, variance)  # which a family's own variance replaces
OF_ANY_MODEL = (events, clusters, linearity, other_slopes, influence, overlap)


def analyse(spec: ModelSpec, data: Data | None, plan: Plan, *, may_free: bool = True) -> Report:
    """`may_free` lets a test free the slopes. It never does over visits, or where means are standardized."""
    name = _data_name(spec)
    method, written = fit_as_written(spec, data, name, plan)
    calls = Calls(spec.formula.split_bars(), None, name, isinstance(data, pd.DataFrame), plan.given)
    roles = Roles.of(written.rows.in_memory("ancova()"))
    _require_groups(roles, calls)
    plan = replace(plan, control=plan.control and roles.level_named(plan.control))
    _refuse_codes_as_groups(roles, plan, calls)
    roles = roles.comparing(plan)
    if plan.cluster:
        _require_clusters(written, roles, plan.cluster)
    elif method.family and method.family.name != "binomial":
        plan = replace(plan, robust=True)  # counts mostly vary more than their family allows
    with held_warnings():  # the report says in its own words what they would
        choice = choose_slopes(written, roles, plan, may_free and not (method.family or plan.visit))
        model = tested_model(plan, method, roles, choice.fit)
        table, tests = without_untestable(model, *term_table(model.fit, model.tested, plan))
        comparisons = [compare_groups(model, each, moderators_of(model, each[0], tests)) for each in roles.compared]
        groups = as_written = comparisons[0]
        _require_differences(groups)
        if groups.moderator:
            as_written = compare_groups(tested_model(plan, method, roles, written), roles.compared[0])
        calls = replace(calls, fitted=model.fit.formula if method is LINEAR else None)
        by_factor = {each.factor: each for each in comparisons}
        found = Report(plan, method, roles, model.fit, model.tested, choice, table, tests, by_factor, as_written, calls)
        checks = (check(found) for check in (OF_ANY_MODEL if method.family else OF_ERRORS + OF_ANY_MODEL))
        return replace(found, checks={check.name: check for check in checks if check})


def _data_name(spec: ModelSpec) -> str | None:
    node = spec.call.arguments.get("data")
    if not isinstance(node, Name):
        return None
    return node.name if node.name.isidentifier() and not keyword.iskeyword(node.name) else "data"


def _require_groups(roles: Roles, calls: Calls) -> None:
    if roles.factors:
        return
    hints = [f" If {name} holds group codes: {calls.with_factor(name)}" for name in roles.suspected_codes()]
    raise AncovaError(
        "The formula has no factor, so there are no groups to compare."
        + (hints[0] if hints else " Write factor(x) for a column of group codes, or use lm() for a regression.")
    )


def _refuse_codes_as_groups(roles: Roles, plan: Plan, calls: Calls) -> None:
    """If arms are numbered, `control=1` must not pass to another factor that happens to have such a level."""
    lead = next(iter(calls.written.used_variables))
    for name in roles.suspected_codes():
        has_control = not plan.compare and quote_name(name) == lead and plan.control in roles.labels(name)
        if has_control or name in plan.compare:
            raise AncovaError(
                f"{name} holds numbers, so it is a covariate and has no groups. For groups: {calls.with_factor(name)}"
            )


def _require_clusters(fit: Fit, roles: Roles, name: str) -> None:
    source = fit.spec.source
    if name not in source.known_names():
        raise unknown("column in cluster", name, source.known_names())
    if name in roles.columns:
        raise AncovaError(f"{name} is given as cluster=, so it cannot be a term too. Take it out of the formula.")
    source.lookup(name)  # the fit now owns the column, as it does the formula's
    if is_missing(roles.frame.raw(name)).any():
        raise AncovaError(f"Some rows have no {name}, so their cluster is unknown. Fill it in, or leave them out.")
    for labels in roles.compared:
        if fewest_clusters(fit, labels, name) < 2:
            other = f' To only adjust for it, give compare="{roles.factors[roles.first]}".' * (labels[0] != roles.first)
            raise AncovaError(
                f"A group of {roles.factors[labels[0]]} lies within one {name}, so its effect cannot be told from "
                f"that cluster's. Each group needs several clusters.{other}"
            )


def require_variation(groups: GroupComparison) -> None:
    if groups.is_standardized and (flat := [cell.levels[0] for cell in groups.cells if cell.n and not cell.sd > 0]):
        raise AncovaError(
            f"The outcome never varies where {groups.factor} is {flat[0]}, so that group has no standard error. "
            "Use fisher_test() on the counts."
        )


def _require_differences(groups: GroupComparison) -> None:
    if groups.leading:
        return
    require_variation(groups)
    if groups.known:
        raise AncovaError(
            f"The groups cannot be compared at the last visit, {groups.cells[-1].levels[-1]}, which some lack. "
            "Leave it out with subset=."
        )
    raise AncovaError(
        f"No difference between the levels of {groups.factor} can be estimated, as terms are confounded: a "
        "covariate is constant within groups or repeats another, or a factor is nested in it. Leave that term out."
    )
