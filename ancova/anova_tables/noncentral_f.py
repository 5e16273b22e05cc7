"""Confidence limits for the noncentrality of an F statistic, on which intervals for effect sizes rest."""

import math

import numpy as np
from scipy import special

from ancova.numerics.critical_values import invert_tail
from ancova.numerics.distributions import chisq_critical, f_lower_tail

MIXTURE_TERMS = 48
POISSON_REACH = 7  # standard deviations


def noncentrality_at(probability: float, f: float, df1: float, df2: float) -> float:
    """The noncentrality under which P(F <= f) is `probability`; 0 if even a central F falls short of that."""
    if not 0 <= f < math.inf:
        return f
    if f_lower_tail(f, df1, df2) <= probability:
        return 0.0
    # The numerator is the squared length of a mean plus noise, so the triangle inequality brackets the mean's length.
    slack = min(probability, 1 - probability) / 4
    shortest, longest = np.sqrt(f * df1 / df2 * chisq_critical([1 - slack, slack], df2))
    noise = math.sqrt(chisq_critical(slack, df1))
    low, high = max(shortest - noise, 0), longest + noise
    return invert_tail(lambda length: _lower_tail(f, df1, df2, length**2), probability, low, high) ** 2


def _lower_tail(f: float, df1: float, df2: float, noncentralities: np.ndarray) -> np.ndarray:
    """A Poisson mixture of beta tails. Where the Poisson is wide, evenly spaced terms stand for those between."""
    means = noncentralities[:, None] / 2
    reach = POISSON_REACH * (np.sqrt(means) + 1)
    counts = np.maximum(np.floor(means - reach), 0) + np.ceil(2 * reach / MIXTURE_TERMS) * np.arange(MIXTURE_TERMS)
    log_weights = special.xlogy(counts, means) - special.gammaln(counts + 1)
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    distinct, position = np.unique(counts.ravel(), return_inverse=True)
    tails = special.betainc(df1 / 2 + distinct, df2 / 2, df1 * f / (df1 * f + df2))[position].reshape(counts.shape)
    return np.maximum((weights * tails).sum(axis=1) / weights.sum(axis=1), np.finfo(float).tiny)
