"""multcomp's mcp: comparisons among the levels of factors, turned into weights on a fit's coefficients."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ancova.anova_tables.equations import Equation, as_texts, read_equation, read_weights
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, unknown, warn
from ancova.design.design import Design
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import quote_name
from ancova.numerics.factored import Array
from ancova.posthoc.cells import level_counts
from ancova.posthoc.contrast_families import FAMILIES, family_contrasts

USER_DEFINED = "User-defined"
MAX_HYPOTHESES = 5_000


@dataclass(frozen=True)
class FactorComparisons:
    """What `mcp` asks for, until it meets a fit."""

    requests: Mapping[str, Any]
    interaction_average: bool
    covariate_average: bool


class Comparisons(NamedTuple):
    """Equations on a fit's coefficients, the factor that each concerns, their kind, and the factors' levels."""

    equations: list[Equation]
    factors: Sequence[str] = ()
    kind: str = ""
    levels: Sequence[str] = ()


@public
def mcp(
    factors: Mapping[str, Any] | None = None,
    /,
    *,
    interaction_average: bool = False,
    covariate_average: bool = False,
    **named: Any,
) -> FactorComparisons:
    """Tell glht how to compare the levels of each factor: `mcp(dose="Dunnett")`, or `mcp({"factor(cyl)": "Tukey"})`.

    A comparison is a family's name, hypotheses such as "B - A = 0", or rows of weights on the levels.

    >>> from ancova import glht, lm, load_dataset
    >>> fit = lm("strength ~ diameter + machine", load_dataset("fiber"))
    >>> glht(fit, mcp(machine="Sequen")).coef().round(2).to_dict()
    {'B - A': 1.04, 'C - B': -2.62}
    """
    if not isinstance(factors, Mapping | None) or not (factors or named):
        raise AncovaError('mcp() needs a factor and how to compare its levels, as in mcp(group="Tukey").')
    return FactorComparisons({**(factors or {}), **named}, interaction_average, covariate_average)


def comparisons_on(fit: Fit, asked: FactorComparisons) -> Comparisons:
    main_effects = [term[0] for term, coding in fit.design.codings.items() if len(term) == 1 and coding]
    equations, factors, kinds = [], [], []
    levels: list[str] = []
    for name, request in asked.requests.items():
        label = name if name in main_effects else quote_name(str(name))
        if label not in main_effects:
            raise unknown("factor", name, main_effects)
        kind, on_levels = _on_levels(fit, label, request)
        loadings = _level_loadings(fit.design, label, asked)
        equations += [replace(equation, weights=equation.weights @ loadings) for equation in on_levels]
        factors += [name] * len(on_levels)
        kinds.append(kind)
        levels += fit.design.levels_of(label)
    return Comparisons(equations, factors, ", ".join(dict.fromkeys(kinds)), levels)


def _on_levels(fit: Fit, label: str, request: Any) -> tuple[str, list[Equation]]:
    levels = fit.design.levels_of(label)
    kind, texts = USER_DEFINED, as_texts(request)
    if isinstance(request, str) and request.isalpha():
        kind = match_choice("family of contrasts", request, FAMILIES)
        if kind in ("Tukey", "Marcus", "UmbrellaWilliams") and len(levels) * (len(levels) - 1) > 2 * MAX_HYPOTHESES:
            raise AncovaError(f"{label} has too many levels for glht's {MAX_HYPOTHESES:,} hypotheses. Use TukeyHSD.")
        names, rows = family_contrasts(kind, levels, level_counts(fit.rows, label))
    elif texts is not None:
        return kind, [read_equation(text, levels, "level") for text in texts]
    else:
        names, rows = read_weights(request, levels, "level")
    return kind, [Equation(name, row, 0.0, "two.sided") for name, row in zip(names, rows)]


def _level_loadings(design: Design, label: str, asked: FactorComparisons) -> Array:
    """A row of weights on the coefficients for each level: its main effect, and the interactions that are asked for."""
    loadings = np.zeros((len(design.levels_of(label)), len(design.names)))
    is_partial = False
    for term, coding in design.codings.items():
        has_factors, has_covariates = len(coding) > 1, len(coding) < len(term)
        if label not in term:
            continue
        if has_factors and asked.covariate_average and not asked.interaction_average:
            raise AncovaError(f"covariate_average cannot average over the factors in {':'.join(term)}. Use emmeans.")
        if (has_factors and not asked.interaction_average) or (has_covariates and not asked.covariate_average):
            is_partial = True
            continue
        if has_covariates:
            warn(f"As in R, covariate_average sets the covariates of {':'.join(term)} to 1. emmeans uses their means.")
        parts = [coding[v].values if v in coding else np.ones((1, len(design.shapes[v].suffixes))) for v in term]
        parts = [part if v == label else part.mean(axis=0) for v, part in zip(term, parts)]
        loadings[:, design.columns_of(term)] = functools.reduce(np.kron, reversed(parts))
    if is_partial:
        warn("covariate interactions found -- default contrast might be inappropriate")
    return loadings
