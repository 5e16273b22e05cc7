"""multcomp's mcp: comparisons among the levels of factors, turned into weights on a fit's coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ancova.anova_tables.equations import Equation, read_hypotheses
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, listing, unknown
from ancova.core.types import NumberTable, Vector
from ancova.fit.protocol import Fit
from ancova.fit.variables import is_factor
from ancova.formula.expressions.deparse import quote_name
from ancova.numerics.factored import Array
from ancova.posthoc.cells import cell_functions, cell_sums
from ancova.posthoc.contrast_families import FAMILIES, family_contrasts

MAX_HYPOTHESES = 5_000

# Equations such as "B - A = 0", or rows of weights, which a dict names.
Hypotheses: TypeAlias = str | Vector | NumberTable | Mapping[str, Vector]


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
    factors: Mapping[str, Hypotheses] | None = None,
    /,
    *,
    interaction_average: bool = False,
    covariate_average: bool = False,
    **named: Hypotheses,
) -> FactorComparisons:
    """Tell glht how to compare the levels of each factor: `mcp(dose="Dunnett")`, or `mcp({"factor(cyl)": "Tukey"})`.

    Parameters
    ----------
    factors : dict, optional
        Comparisons by factor, for a label that is not a Python name.
    interaction_average : bool
        Average with equal weights over the factors that the factor interacts with.
    covariate_average : bool
        Compare at the means of the covariates that it interacts with.
    **named : str, list or dict
        For each factor, a family's name, hypotheses such as "B - A = 0", or rows of weights on the levels.

    Returns
    -------
    FactorComparisons
        To give to `glht` as `linfct`.

    Examples
    --------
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
        loadings = _level_loadings(fit, label, asked)
        equations += [replace(equation, weights=equation.weights @ loadings) for equation in on_levels]
        factors += [name] * len(on_levels)
        kinds.append(kind)
        levels += fit.design.levels_of(label)
    return Comparisons(equations, factors, ", ".join(dict.fromkeys(kinds)), levels)


def _on_levels(fit: Fit, label: str, request: Any) -> tuple[str, list[Equation]]:
    levels = fit.design.levels_of(label)
    if not (isinstance(request, str) and request.isalpha()):
        return "User-defined", read_hypotheses(request, levels, "level")
    kind = match_choice("family of contrasts", request, FAMILIES)
    if kind in ("Tukey", "Marcus", "UmbrellaWilliams") and len(levels) * (len(levels) - 1) > 2 * MAX_HYPOTHESES:
        raise AncovaError(f"{label} has too many levels for glht's {MAX_HYPOTHESES:,} hypotheses. Use TukeyHSD.")
    return kind, list(map(Equation, *family_contrasts(kind, levels, cell_sums(fit.rows, (label,)))))


def _level_loadings(fit: Fit, label: str, asked: FactorComparisons) -> Array:
    """A row of weights on the coefficients for each level: its main effect, averaged over any interactions."""
    design = fit.design
    partners = [other for term in design.codings if label in term for other in term if other != label]
    for other in partners:
        argument = "interaction_average" if is_factor(fit.rows, other) else "covariate_average"
        if not getattr(asked, argument):
            raise AncovaError(
                f"{label} interacts with {other}, so its differences depend on {other}. To average them, give mcp() "
                f'{argument}=True. To see how they vary, use pairs(emmeans(fit, "~ {label} | {other}")).'
            )
    if partners:
        means = cell_functions(fit, (label,), as_differences=True)
        return means - means[0]
    if fit.grid_variables:
        raise AncovaError(f"The effects of {label} vary with {listing(fit.grid_variables)}. Use pairs(emmeans(...)).")
    loadings = np.zeros((len(design.levels_of(label)), len(fit.names)))
    loadings[:, fit.assign == fit.formula.terms.index((label,)) + 1] = design.codings[label,][label].values
    return loadings
