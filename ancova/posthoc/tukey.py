"""Tukey's honest significant differences.

R compares unadjusted means, which are the right ones only where the factor is orthogonal to the other terms. Adjusted
means are right in any design, and equal R's wherever R's are right. So they are what is compared here, and the raw
means are worked out only to tell the reader when the two differ.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ancova.core.arguments import check_level, public
from ancova.core.errors import AncovaError, warn
from ancova.diagnostics.covariance import covariance_root
from ancova.fit.least_squares import LeastSquaresFit, working_response
from ancova.formula.formula import Term
from ancova.means.options import EMM_OPTIONS
from ancova.means.slices import Slices
from ancova.numerics.factored import Array
from ancova.numerics.multiplicity import tukey_critical, tukey_p
from ancova.posthoc.cells import cell_means, chosen_terms, estimated_terms, is_factorial
from ancova.posthoc.tukey_table import Differences, TukeyTables

MAX_MEANS = 2_000
SAME = 1e-6  # in standard errors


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
    for name, term in terms.items():
        if math.prod(len(x.design.levels_of(label)) for label in term) > MAX_MEANS:
            raise AncovaError(f"{name} has over {MAX_MEANS:,} means, too many to pair. Name other terms in which.")
    results = {name: _differences(x, term, ordered, level) for name, term in terms.items()}
    adjusted = [name for name, (_, is_adjusted) in results.items() if is_adjusted]
    return TukeyTables(x.call, {name: table for name, (table, _) in results.items()}, level, ordered, adjusted)


def _differences(fit: LeastSquaresFit, term: Term, ordered: bool, level: float) -> tuple[Differences, bool]:
    """A term's table, and whether it differs from that of the raw means. The first factor varies fastest."""
    raw, counts = (each.ravel("F") for each in cell_means(fit.rows, term, working_response))
    rows = Slices.of(fit, term, differenced=term, cov_keep=EMM_OPTIONS.current.cov_keep).cell_functions()
    rows -= rows[np.argmax(counts)]  # what all means share cancels before it can cost digits
    means = rows @ fit.beta
    order = np.argsort(np.where(counts > 0, means, np.inf), kind="stable") if ordered else np.arange(len(rows))
    first, second = (order[each] for each in np.triu_indices(len(rows), 1))

    def squared_lengths(vectors: Array) -> Array:
        products = vectors @ vectors.T
        return np.maximum(products[first, first] + products[second, second] - 2 * products[first, second], 0)

    null = fit.null_space
    is_estimable = null.is_negligible(squared_lengths(rows @ null.basis), squared_lengths(rows / null.scales))
    errors = np.sqrt(squared_lengths(rows @ covariance_root(fit, None)))
    differences = np.where(is_estimable, means[second] - means[first], np.nan)
    is_adjusted = not _are_unadjusted(differences, errors, raw, counts, fit.sigma, first, second)
    # R's family counts empty cells, and emmeans' does not.
    family = max(len({*first[is_estimable], *second[is_estimable]}), 2) if is_adjusted else len(rows)
    margins = tukey_critical(1 - level, family, fit.df_residual) * errors
    with np.errstate(all="ignore"):
        p = tukey_p(differences / errors, family, fit.df_residual)
    names = [":".join(cell[::-1]) for cell in itertools.product(*map(fit.design.levels_of, reversed(term)))]
    labels = [f"{names[j]}-{names[i]}" for i, j in zip(first.tolist(), second.tolist())]
    table = np.column_stack([differences, differences - margins, differences + margins, p])
    return Differences(labels, table), is_adjusted


def _are_unadjusted(
    differences: Array, errors: Array, means: Array, counts: Array, sigma: float, first: Array, second: Array
) -> bool:
    plain, is_known = means[second] - means[first], ~np.isnan(differences)
    if (np.isnan(plain) == is_known).any():
        return False
    plain_errors = sigma * np.sqrt(1 / counts[first[is_known]] + 1 / counts[second[is_known]])
    gaps = np.abs((differences - plain)[is_known]) + np.abs(errors[is_known] - plain_errors)
    return bool((gaps <= SAME * plain_errors + 1e-12 * np.nanmax(np.abs(means))).all())
