"""The distribution of a weighted sum of independent chi-squares, each with one degree of freedom.

P(Q < 0) is the integral of E[exp(-sQ)] / (2 pi i s) up any vertical line between 0 and the first singularity. On the
line through the saddle point the integrand hardly oscillates, so that a far tail keeps its digits.
"""

import math

import numpy as np
from scipy import special

from ancova.numerics.factored import Array

STEP = 0.125
SADDLE_GRID = special.expit(np.linspace(-9, 9, 73))


def chance_of_negative(weights: Array) -> float:
    """P(sum of weights[j] * z[j]**2 < 0) for independent standard normal z."""
    if weights.min() >= 0:
        return 0.0
    if weights.sum() < 0:  # the integrand is smooth only for the smaller tail
        return 1 - chance_of_negative(-weights)
    slopes = weights / -weights.min()  # which puts the first singularity at 1
    log_heights = -0.5 * np.log1p(np.outer(SADDLE_GRID, slopes)).sum(axis=1) - np.log(SADDLE_GRID)
    saddle = SADDLE_GRID[log_heights.argmin()]
    rates = np.append(slopes / (1 + saddle * slopes), [1 / saddle, 1 / saddle])  # 1/s counts as two more roots
    width = math.sqrt(2 / (rates @ rates))
    # Under t = sinh(u) the tails fall off exponentially, and the trapezoid rule converges geometrically.
    nodes = np.arange(0, math.log(len(rates)) + 3 + 150 / len(rates), STEP)
    parts = np.outer(width * np.sinh(nodes), rates)
    values = (
        np.exp(-0.25 * np.log1p(parts**2).sum(axis=1)) * np.cos(0.5 * np.arctan(parts).sum(axis=1)) * np.cosh(nodes)
    )
    return min(1.0, math.exp(log_heights.min()) * width * STEP * float(values.sum() - values[0] / 2) / math.pi)


def pan_chance_of_negative(weights: Array, nodes: int) -> float:
    """The same chance by Pan's (1964) method: an alternating sum of integrals between pairs of the negative weights.

    Each is taken by Gauss-Chebyshev quadrature. The terms cancel, so that beyond some 80 weights few digits are left.
    """
    negatives = np.sort(weights[weights < 0])
    low, high = np.append(negatives, [0] * (len(negatives) % 2)).reshape(-1, 2).T[..., None]
    x = (low + high) / 2 + (high - low) / 2 * np.cos((np.arange(nodes) + 0.5) * np.pi / nodes)
    with np.errstate(all="ignore"):
        squares = (x - low) * (high - x) / x**2 * np.prod(x[..., None] / (x[..., None] - weights), axis=-1)
        integrals = np.sqrt(np.abs(squares)).mean(axis=1)
        return float(integrals[::2].sum() - integrals[1::2].sum())
