"""ranova: likelihood ratio tests of the random terms of a linear mixed model."""

from collections.abc import Iterator, Sequence

import numpy as np

from ancova.core.arguments import public
from ancova.core.errors import quietly
from ancova.fit.neighbours import UNCHANGED, changes, tested
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Constant, Expression, Parentheses, Unary
from ancova.formula.formula import term_label
from ancova.models.mixed.linear.estimation import estimate, likelihood_of
from ancova.models.mixed.linear.fit import LinearMixedFit, require_lmer
from ancova.models.mixed.structure import RandomEffects
from ancova.models.mixed.terms import RandomTerm, distinct, effects_formula
from ancova.numerics.distributions import chisq_tail
from ancova.selection.scope import droppable, excluding
from ancova.text.anova_table import AnovaTable


@public
def ranova(model: Fit, reduce_terms: bool = True) -> AnovaTable:
    """Test each random term of a linear mixed model, by the likelihood ratio to the model without it.

    A variance of zero is on the boundary, so the p-values are on the safe side: up to twice too large.

    Parameters
    ----------
    model : Fit
        A fit from `lmer`.
    reduce_terms : bool
        Take the slopes out of a term one at a time, instead of dropping the whole term.

    Returns
    -------
    AnovaTable

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> ranova(lmer("Reaction ~ Days + (Days | Subject)", load_dataset("sleepstudy")))["LRT"].round(2).to_dict()
    {'<none>': nan, 'Days in (Days | Subject)': 42.84}
    """
    fit = require_lmer("ranova", model)
    terms, rows = fit.random.terms, {UNCHANGED: (fit.random.layout.count, fit.point.criterion)}
    for k, term in enumerate(terms):
        for name, left in _reductions(term) if reduce_terms and term.effects.terms else [(term.label, ())]:
            rows[name] = _refitted(fit, distinct([*terms[:k], *left, *terms[k + 1 :]]))
    counts, criteria = np.array(list(rows.values())).T
    counts += fit.rank + 1
    dfs, ratios = changes(counts, -1), changes(criteria, 1)
    ratios[np.abs(ratios) < 2 * fit.point.rounding] = 0
    columns = {"npar": counts, "logLik": -criteria / 2, "AIC": criteria + 2 * counts, "LRT": ratios, "Df": dfs}
    heading = ["ANOVA-like table for random-effects: Single term deletions", "", "Model:", _expanded_text(fit)]
    return AnovaTable(heading, list(rows), columns | {"Pr(>Chisq)": chisq_tail(ratios, tested(dfs))})


def _reductions(term: RandomTerm) -> Iterator[tuple[str, tuple[RandomTerm, ...]]]:
    """What is left of a term without each slope. As in lmerTest, an intercept takes the place of its only one."""
    effects = term.effects
    for dropped in droppable(effects.terms):
        rest = excluding(effects.terms, [dropped])
        left = RandomTerm(effects_formula(rest, effects.intercept or not rest), term.groups)
        yield f"{term_label(dropped)} in {term.label}", (left,)


@quietly
def _refitted(fit: LinearMixedFit, terms: tuple[RandomTerm, ...]) -> tuple[int, float]:
    """The count of variance parameters beside sigma, and the criterion, with these random terms."""
    if not terms:
        return 0, fit.point.likelihood.criterion(0.0, np.ones(fit.rank + 1))
    random = RandomEffects.of(fit.rows, terms)
    likelihood = likelihood_of(fit.rows, random, fit.solved, fit.nobs, fit.is_restricted)
    return random.layout.count, estimate(likelihood, random).criterion


def _expanded_text(fit: LinearMixedFit) -> str:
    """The fixed part as it was written, and then each random term."""
    formula = fit.formula
    fixed = _without_bars(formula.right, [bar.node for bar in formula.bars]) or Constant(1.0)
    parts = [deparse(fixed), *(term.label for term in fit.random.terms)]
    return f"{formula.text.partition(' ~ ')[0]} ~ {' + '.join(parts)}"


def _without_bars(node: Expression, bars: Sequence[Expression]) -> Expression | None:
    if node in bars:
        return None
    if isinstance(node, Parentheses):
        inner = _without_bars(node.inner, bars)
        return inner and Parentheses(inner)
    if not isinstance(node, Chain) or node.operators[0] not in ("+", "-"):
        return node
    parts = zip(("+", *node.operators), (_without_bars(operand, bars) for operand in node.operands))
    if not (left := [(sign, operand) for sign, operand in parts if operand]):
        return None
    signs, (first, *rest) = zip(*left)
    first = first if signs[0] == "+" else Unary("-", first)
    return Chain((first, *rest), signs[1:]) if rest else first
