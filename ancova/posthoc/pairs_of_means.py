"""The differences between all pairs of a term's adjusted means, and whether they are those of its raw means."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ancova.core.errors import AncovaError
from ancova.diagnostics.covariance import covariance_root
from ancova.fit.least_squares import LeastSquaresFit, working_response
from ancova.formula.formula import Term
from ancova.numerics.factored import Array
from ancova.posthoc.cells import cell_functions, cell_means

MAX_MEANS = 2_000
SAME = 1e-6  # in standard errors


class Pairs(NamedTuple):
    """Each difference is the mean at `second` less that at `first`, or NaN. `means` may all be off by one constant."""

    means: Array
    first: Array
    second: Array
    differences: Array
    errors: Array
    is_adjusted: bool


def cell_names(fit: LeastSquaresFit, term: Term) -> list[str]:
    """The first factor varies fastest."""
    return [":".join(cell[::-1]) for cell in itertools.product(*map(fit.design.levels_of, reversed(term)))]


def pairs_of(fit: LeastSquaresFit, term: Term, ordered: bool = False) -> Pairs:
    """If they are `ordered`, the lower mean of each pair comes first."""
    if math.prod(len(fit.design.levels_of(label)) for label in term) > MAX_MEANS:
        raise AncovaError(f"{':'.join(term)} has over {MAX_MEANS:,} means, too many to pair. Name other terms.")
    raw, counts = (each.ravel("F") for each in cell_means(fit.rows, term, working_response))
    rows = cell_functions(fit, term, as_differences=True)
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
    return Pairs(means, first, second, differences, errors, is_adjusted)


def _are_unadjusted(
    differences: Array, errors: Array, means: Array, counts: Array, sigma: float, first: Array, second: Array
) -> bool:
    plain, is_known = means[second] - means[first], ~np.isnan(differences)
    if (np.isnan(plain) == is_known).any():
        return False
    plain_errors = sigma * np.sqrt(1 / counts[first[is_known]] + 1 / counts[second[is_known]])
    gaps = np.abs((differences - plain)[is_known]) + np.abs(errors[is_known] - plain_errors)
    return bool((gaps <= SAME * plain_errors + 1e-12 * np.nanmax(np.abs(means))).all())
