"""From the roles of the data's columns to the fit."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.anova_tables.term_tests import TYPES
from ancova.core.errors import AncovaError, listing, look_up, warn
from ancova.design.building import build_rows
from ancova.design.design import INTERCEPT
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory
from ancova.design.rows import ModelFrame
from ancova.design.source import Source
from ancova.design.spec import ModelSpec
from ancova.design.values import Column, Factor, Matrix, array_of, as_numeric, kind_of
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.syntax import (
    Call,
    Chain,
    Expression,
    Name,
    Parentheses,
    call,
    join,
    map_children,
    names_in,
)
from ancova.formula.formula import Formula, parse_formula
from ancova.models.multivariate.contrasts import WITHIN_CODINGS, within_terms
from ancova.models.multivariate.fit import MultivariateFit
from ancova.models.multivariate.results import crossed_name
from ancova.models.multivariate.term_tests import CENTRED, centring_notes
from ancova.models.repeated.fit import RepeatedAnova
from ancova.models.repeated.layout import (
    Aggregate,
    Layout,
    Measurements,
    as_factor,
    lay_out,
    occasion_columns,
    occasions_of,
)
from ancova.models.repeated.table import Settings


class Roles(NamedTuple):
    """`spec` has the response and the terms between subjects. Numbers among `factors` are made factors."""

    spec: ModelSpec
    id: str
    within: Sequence[str]
    factors: Sequence[str]
    was_wide: bool = False


def fit_subjects(
    roles: Roles, aggregate: Aggregate | None, na_rm: bool, type: str, settings: Settings
) -> RepeatedAnova:
    look_up("type", type, TYPES)
    formula = roles.spec.formula
    everyone = lay_out(_measurements(roles), aggregate, na_rm)
    if everyone.dropped:
        _report_dropped(roles, everyone)
    layout = everyone.complete
    model = MultivariateFit.of(_subject_rows(roles.spec, layout))
    _require_estimable(model)
    moved = [name for name, column in layout.between.items() if _is_off_centre(name, column, formula, layout)]
    if moved and TYPES[type] == "III":
        warn(f"Numerical variables NOT centered on 0: {', '.join(moved)}. The effects are tested at their means.")
    tested = MultivariateFit.of(_subject_rows(roles.spec, layout.centred(moved))) if moved else model

    crossed = parse_formula(f"~ {' * '.join(map(quote_name, layout.within)) or 1}")
    occasions = np.arange(layout.values.shape[1])
    idata = pd.DataFrame(occasion_columns(layout.within, occasions), index=occasions)
    contrasts = within_terms({"idata": idata, "idesign": crossed}, len(occasions))
    between, within = ({INTERCEPT: [], **_variables(each)} for each in (formula, crossed))
    variables = {crossed_name(b, w): [*between[b], *within[w]] for w in within for b in between}
    fit = RepeatedAnova(
        model.rows, model.tol, model.responses, model.reduced, model.nobs, dict(reversed(layout.within.items())),
        id=roles.id, dv=_dv_label(formula), everyone=everyone, contrasts=contrasts, variables=variables, centred=tested,
        notes=centring_notes(moved), type=type, settings=settings,
    )  # fmt: skip
    fit.nice()  # what cannot be tested is refused now, and not when the fit is printed
    return fit


def _variables(formula: Formula) -> dict[str, list[str]]:
    """For each term, the columns of data that it reads."""
    return {
        label: [name for variable in term for name in names_in(formula.variables[variable])]
        for label, term in zip(formula.term_labels, formula.terms)
    }


def _dv_label(formula: Formula) -> str:
    """afex writes log(rt) as log.rt."""
    match formula.response:
        case Call(function, ((None, Name(name)),)):
            return f"{function}.{name}"
    return formula.response_label


def _measurements(roles: Roles) -> Measurements:
    formula, source = roles.spec.formula, roles.spec.source
    read = list(dict.fromkeys(name for node in formula.variables.values() for name in names_in(node)))
    assert formula.response is not None
    names = [*names_in(formula.response), roles.id, *roles.within, *read]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise AncovaError(
            f"{listing(repeated)} is given two roles. A variable is between subjects or within, not both."
        )
    if not (roles.within or formula.terms):
        raise AncovaError("There is nothing to test. Name a factor between subjects or within them.")
    evaluate = Evaluator(source, Memory(), formula.text)

    def column(node: Expression) -> Column:
        value = evaluate(node)
        if not isinstance(value, Column) or source.index is None or array_of(value).shape != (len(source.index),):
            raise AncovaError(f"{deparse(node)} must be a column of the data, with one value in each row.")
        return value

    def factor(name: str) -> Factor:
        value = column(Name(name))  # factor() knows whether numbers stand for dates
        return as_factor(column(call("factor", Name(name))) if isinstance(value, np.ndarray) else value)

    response = column(formula.response)
    if isinstance(response, Factor):
        raise AncovaError(f"The response {formula.response_label} must be numeric, but it is {kind_of(response)}.")
    if np.isinf(as_numeric(response)).any():
        raise AncovaError(f"There are infinite values (Inf) in {formula.response_label}. Drop or recode them.")
    between = {name: column(Name(name)) for name in read}
    if converted := [name for name in roles.factors if isinstance(between[name], np.ndarray)]:
        warn(f"Converting to factor: {', '.join(converted)}")
    between |= {name: factor(name) for name in converted}
    within = {name: factor(name) for name in roles.within}
    return Measurements(factor(roles.id), as_numeric(response), within, between)


def _subject_rows(spec: ModelSpec, layout: Layout) -> ModelFrame:
    """The design between subjects, with the occasions as its responses. All factors are coded to sum to zero."""
    source = Source(None, spec.source.outside)
    source.index, source.columns = pd.Index(layout.subjects), dict(layout.between)
    right = replace(spec.formula, response=None)
    spec = replace(spec, source=source, default_contrasts=WITHIN_CODINGS, na_action="na.fail")
    rows = build_rows(replace(spec, formula=right)).in_memory("aov_ez")
    names = tuple("_".join(cell) or spec.formula.response_label for cell in occasions_of(layout.within))
    return ModelFrame(spec, rows.memory, rows.design, replace(rows.selection, response=Matrix(layout.values, names)))


def _require_estimable(model: MultivariateFit) -> None:
    advice = "If a number is a covariate, give it as covariate=, or give factorize=False."
    if model.has_aliased:
        lost = np.delete(model.design.assign, model.factored.kept)
        terms = dict.fromkeys(model.formula.term_labels[number - 1] for number in lost)
        raise AncovaError(
            f"Rank deficient model matrix: {listing(terms)} cannot be estimated, as from empty cells between subjects "
            f"or a constant covariate. Leave out that term, or join the factors into one. {advice}"
        )
    if not model.df_residual:
        raise AncovaError(f"There is only one subject in each group, so nothing can be tested. {advice}")


def _is_off_centre(name: str, column: Column, formula: Formula, layout: Layout) -> bool:
    """Whether it is a covariate whose zero would count for some other effect, and is not its mean."""
    uses = [label for label, node in formula.variables.items() if name in names_in(node)]
    if not isinstance(column, np.ndarray) or uses != [quote_name(name)]:
        return False
    is_crossed = bool(layout.within) or any(len(term) > 1 and uses[0] in term for term in formula.terms)
    return is_crossed and abs(column.mean()) > CENTRED * column.std()


def _report_dropped(roles: Roles, everyone: Layout) -> None:
    cause, left = f"Missing values for {len(everyone.dropped)} ID(s)", len(everyone.complete.subjects)
    is_own_data = not (roles.was_wide or everyone.is_aggregated)
    other = _mmrm_call(roles, is_own_data) if roles.within else None
    advice = f" To keep those who only missed an occasion, use {other}." if other else ""
    if left < 2:
        raise AncovaError(f"{cause}, which leaves {left}.{advice if is_own_data else ' Use lmer() or mmrm().'}")
    warn(f"{cause}, which were removed before analysis: {listing(everyone.dropped)}.{advice}")


def _mmrm_call(roles: Roles, is_own_data: bool) -> str:
    """On the user's own data, or else on the fit's `long`, in which the factors are factors already."""
    formula, evaluate = roles.spec.formula, Evaluator(roles.spec.source, Memory(), "")
    numbered = [Name(name) for name in (*roles.within, *roles.factors) if isinstance(evaluate(Name(name)), np.ndarray)]

    def written(node: Expression) -> Expression:
        return call("factor", node) if is_own_data and node in numbered else map_children(node, written)

    between, within = written(formula.right), [written(Name(name)) for name in roles.within]
    is_sum = isinstance(between, Chain) and between.operators[0] in "+-"
    fixed = join("*", [Parentheses(between) if is_sum else between] * bool(formula.terms) + within)
    visit = within[0] if len(within) == 1 else call("interaction", *within)
    response = formula.response if is_own_data and formula.response else Name(_dv_label(formula))
    text = f"{deparse(response)} ~ {deparse(fixed)} + us({deparse(visit)} | {quote_name(roles.id)})"
    data = deparse(roles.spec.call.arguments["data"] or Name("data")) if is_own_data else "fit.long"
    return f"mmrm({json.dumps(text, ensure_ascii=False)}, {data})"
