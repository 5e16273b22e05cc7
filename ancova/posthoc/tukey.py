"""Tukey's honest significant differences.

R compares unadjusted means, which are the right ones only where the factor is orthogonal to the other terms. Adjusted
means are right in any design, and equal R's wherever R's are right. So they are what is compared here, and the raw
means are worked out only to tell the reader when the two differ.
"""

from collections.abc import Sequence

import numpy as np

from ancova.core.arguments import check_level, public
from ancova.core.errors import AncovaError, warn
from ancova.fit.least_squares import LeastSquaresFit
from ancova.formula.formula import Term
from ancova.numerics.multiplicity import tukey_critical, tukey_p
from ancova.posthoc.cells import chosen_terms, estimated_terms, is_factorial
from ancova.posthoc.pairs_of_means import cell_names, pairs_of
from ancova.posthoc.tukey_table import Differences, TukeyTables


@public
def TukeyHSD(
    x: LeastSquaresFit,
    which: str | int | Sequence[str | int] | None = None,
    ordered: bool = False,
    conf_level: float = 0.95,
) -> TukeyTables:
    """All pairwise differences among the levels of each term, by Tukey's method.

    Where a covariate or imbalance ties a factor to other terms, the differences are those of adjusted means, and a note
    says so.

    Parameters
    ----------
    x : Fit
        A fit of `aov` or `lm`.
    which : str, int or list, optional
        The terms, by label or by number from 1. By default all that have factors alone.
    ordered : bool
        Sort the levels by their means, so that all differences are positive.
    conf_level : float
        The family-wise confidence level.

    Returns
    -------
    TukeyTables
        Index it by term for a DataFrame.

    Examples
    --------
    >>> from ancova import aov, load_dataset
    >>> TukeyHSD(aov("weight ~ group", load_dataset("PlantGrowth")))["group"].round(3)
                diff    lwr    upr  p adj
    trt1-ctrl -0.371 -1.062  0.320  0.391
    trt2-ctrl  0.494 -0.197  1.185  0.198
    trt2-trt1  0.865  0.174  1.556  0.012
    """
    if not isinstance(x, LeastSquaresFit):
        raise AncovaError(
            "TukeyHSD() takes a fit from aov() or lm(), without Error() strata. "
            'For others, use pairs(emmeans(fit, "group")) or glht(fit, mcp(group="Tukey")).'
        )
    level, estimated = check_level("conf_level", conf_level), estimated_terms(x)
    factorial = {name: term for name, term in estimated.items() if is_factorial(x, term)}
    if not factorial:
        raise AncovaError("no factors in the fitted model. To compare the values of a number, write factor(x).")
    terms = chosen_terms(x, factorial, which)
    if which is None and len(factorial) < len(estimated):
        warn(f"non-factors ignored: {', '.join(name for name in estimated if name not in factorial)}")
    results = {name: _differences(x, term, ordered, level) for name, term in terms.items()}
    adjusted = [name for name, (_, is_adjusted) in results.items() if is_adjusted]
    return TukeyTables(x.call, {name: table for name, (table, _) in results.items()}, level, ordered, x, adjusted)


def _differences(fit: LeastSquaresFit, term: Term, ordered: bool, level: float) -> tuple[Differences, bool]:
    """A term's table, and whether it differs from that of the raw means."""
    pairs = pairs_of(fit, term, ordered)
    is_estimable, names = ~np.isnan(pairs.differences), cell_names(fit, term)
    # R's family counts empty cells, and emmeans' does not.
    family = max(len({*pairs.first[is_estimable], *pairs.second[is_estimable]}), 2) if pairs.is_adjusted else len(names)
    margins = tukey_critical(1 - level, family, fit.df_residual) * pairs.errors
    with np.errstate(all="ignore"):
        p = tukey_p(pairs.differences / pairs.errors, family, fit.df_residual)
    table = np.column_stack([pairs.differences, pairs.differences - margins, pairs.differences + margins, p])
    return Differences(names, pairs, table), pairs.is_adjusted
