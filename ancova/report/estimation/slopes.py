"""The models behind the report: with equal slopes, with separate ones, and the test between two of them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ancova.core.errors import AncovaError
from ancova.fit.forwarding import forward
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.protocol import Fit
from ancova.formula.formula import Formula, Term
from ancova.report.estimation.inference import as_tested, fewest_clusters, is_exact
from ancova.report.estimation.roles import Roles
from ancova.report.plan import Plan
from ancova.selection.scope import excluding, with_added
from ancova.text.anova_table import AnovaTable

CHECK_ALPHA = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class NestedTest(AnovaTable):
    """The F test of a smaller model against a larger one. `df` has the numerator's and the denominator's."""

    @property
    def statistic(self) -> float:
        return float(self.columns["F"][1])

    @property
    def df(self) -> tuple[int, float]:
        denominator = float(self.columns["Res.Df"][1])
        return int(self.columns["Df"][1]), int(denominator) if denominator.is_integer() else denominator

    @property
    def p_value(self) -> float:
        return float(self.columns["Pr(>F)"][1])


@dataclass(frozen=True, eq=False)
class NestedModels:
    """A formula, the fit with some `added` terms, and their test if the data allows one."""

    smaller: Formula
    added: Sequence[Term]
    larger: Fit | None = None
    test: NestedTest | None = None

    @property
    def is_significant(self) -> bool:
        return self.test is not None and self.test.p_value < CHECK_ALPHA


@dataclass(frozen=True, eq=False)
class Slopes:
    """`reason` says why `fit` was taken: "test", "asked", "formula", or "kept" where no test may change the model.

    `equality` tests the slopes of the first factor, and `others` all that it leaves out.
    """

    fit: Fit
    reason: str
    equality: NestedModels | None = None
    others: NestedModels | None = None

    @property
    def differ(self) -> bool:
        """Whether the test says so, whatever the model does."""
        return self.equality is not None and self.equality.is_significant


def choose_slopes(written: Fit, roles: Roles, plan: Plan, may_free: bool) -> Slopes:
    if not roles.covariates:
        if plan.slopes == "separate":
            raise AncovaError('slopes="separate" needs a covariate, and the formula has only factors.')
        return Slopes(written, "test")
    own, equal = roles.slope_terms(written.formula, roles.first), written.formula
    if own and plan.slopes == "equal":
        raise AncovaError(
            f'slopes="equal" contradicts the term {":".join(own[0])}, which lets slopes differ. '
            "Take it out of the formula, or leave slopes out."
        )
    if own:
        margins = dict.fromkeys(part for term in own for part in roles.parts(term))
        equal = with_added(equal.with_terms(excluding(equal.terms, own)), list(margins))
    parts = [roles.parts(term) for term in equal.terms]
    pairs = itertools.product(*(dict.fromkeys(filter(None, side)) for side in zip(*parts)))
    crossed = excluding([factors + covariates for factors, covariates in pairs], equal.terms)
    if own and plan.slopes == "auto":
        rest = excluding(crossed, own)
        others = compare(written, with_added(equal, own), rest, plan) if rest else None
        return Slopes(written, "formula", compare(written, equal, own, plan), others)

    involved = [term for term in crossed if roles.first in term]
    fewest = min(len(roles.parts(term)[0]) for term in involved or [()])  # one, unless the factor is nested
    first = [term for term in involved if plan.slopes == "separate" or len(roles.parts(term)[0]) == fewest]
    rest = excluding(crossed, within(crossed, first))
    others = compare(written, with_added(equal, within(crossed, first)), rest, plan) if rest else None
    # Left out, a slope that differs by another factor could pass for one that differs by the first.
    beside = crossed if others and others.is_significant else within(crossed, first)
    equality = compare(written, with_added(equal, excluding(beside, involved)), first, plan)
    if plan.slopes == "auto" and not may_free:
        return Slopes(written, "kept", equality, others)
    freed = first if plan.slopes == "separate" else failing_terms(equality, plan) if plan.slopes == "auto" else []
    fit = refitted(equality.larger or written, with_added(equal, within(crossed, freed))) if freed else written
    return Slopes(fit, "test" if plan.slopes == "auto" else "asked", equality, others)


def within(terms: Sequence[Term], wider: Sequence[Term]) -> list[Term]:
    """Those that are among the wider ones, or are their margins."""
    return [term for term in terms if any(set(term) <= set(each) for each in wider)]


def failing_terms(models: NestedModels, plan: Plan) -> list[Term]:
    """The added terms that are significant beside the others; or the clearest, if they are so only together."""
    if not models.is_significant or models.larger is None:
        return []
    if len(models.added) == 1:
        return list(models.added)
    p_values = {}
    for term in models.added:
        beside = [other for other in models.added if not set(term) <= set(other)]
        test = compare(models.larger, with_added(models.smaller, beside), [term], plan).test
        p_values[term] = test.p_value if test else 1.0
    return [term for term, p in p_values.items() if p < CHECK_ALPHA] or [min(p_values, key=p_values.__getitem__)]


def refitted(fit: Fit, formula: Formula) -> Fit:
    if formula.terms == fit.formula.terms:
        return fit
    if formula.variables.keys() <= fit.design.shapes.keys():
        return fit.refit(fit.rows.recoded(formula))
    return fit.updated(fit.spec.with_formula(formula))


def compare(fit: Fit, smaller: Formula, added: Sequence[Term], plan: Plan) -> NestedModels:
    """Test further terms in a model of the same kind and rows as `fit`."""
    if not added:
        return NestedModels(smaller, added)
    try:
        larger = refitted(fit, with_added(smaller, added))
        tested = None if larger.rows.n != fit.rows.n or is_exact(larger) else as_tested(larger, plan)
    except AncovaError:  # too many columns, or too few rows for them
        return NestedModels(smaller, added)
    if tested and plan.cluster and any(fewest_clusters(tested, term, plan.cluster) < 2 for term in added):
        tested = None
    if isinstance(tested, LeastSquaresFit):
        return NestedModels(smaller, added, larger, _by_sums_of_squares(refitted(fit, smaller), tested))
    return NestedModels(smaller, added, larger, None if tested is None else _by_wald(smaller, tested))


def _by_sums_of_squares(smaller: Fit, larger: Fit) -> NestedTest | None:
    if larger.rank <= smaller.rank:
        return None
    table = forward("anova", smaller, larger)
    return NestedTest(table.heading, table.row_names, table.columns)


def _by_wald(smaller: Formula, larger: Fit) -> NestedTest | None:
    new = np.concatenate([larger.design.columns_of(term) for term in excluding(larger.formula.terms, smaller.terms)])
    new = new[~larger.is_aliased[new]]
    test = larger.joint_test(np.eye(len(larger.beta))[new]) if len(new) else None
    if test is None or test.df < len(new) or np.isnan(test.p_value):
        return None
    heading = ["Wald test", "", f"Model 1: {smaller}", f"Model 2: {larger.formula}"]
    columns = {"Res.Df": [test.denominator_df + test.df, test.denominator_df]}
    columns |= {"Df": [np.nan, test.df], "F": [np.nan, test.f], "Pr(>F)": [np.nan, test.p_value]}
    return NestedTest(heading, ["1", "2"], columns)
