"""The null distribution of Spearman's rank correlation, for data without ties."""

from math import exp, factorial, sqrt

import numpy as np

from ancova.numerics.distributions import normal_tail

# As in R, Spearman's statistic is enumerated up to this many pairs, and comes from a series beyond.
MAX_ENUMERATED = 9


def spearman_tails(squares: int, n: int) -> tuple[float, float]:
    """P(S <= squares) and P(S >= squares), where S, always even, sums the squared differences of n ranks."""
    if n > MAX_ENUMERATED:
        # S is symmetric about half its largest value.
        return _edgeworth_tail((n**3 - n) // 3 - squares, n), _edgeworth_tail(squares, n)
    density = _spearman_counts(n) / factorial(n)
    return float(density[: squares + 1].sum()), float(density[squares:].sum())


def _spearman_counts(n: int) -> np.ndarray:
    """How many permutations give each S, built up over the sets of ranks that the first positions have taken."""
    size = (n**3 - n) // 3 + 1
    counts = np.zeros((1 << n, size))
    counts[0, 0] = 1
    for taken in range(1 << n):
        for rank in range(n):
            if not taken >> rank & 1:
                step = (rank - taken.bit_count()) ** 2
                counts[taken | 1 << rank, step:] += counts[taken, : size - step]
    return counts[-1]


def _edgeworth_tail(squares: int, n: int) -> float:
    """P(S >= squares), by the series of David, Kendall and Stuart (1951) and Best and Roberts (1975)."""
    if squares <= 0:
        return 1.0
    z = (6 * (squares - 1) / (n**3 - n) - 1) * sqrt(n - 1)
    by_power_of_z_squared = (
        0.2274 + 0.2531 / n + 0.1745 / n**2,
        -0.0758 + 0.1033 / n + 0.3932 / n**2,
        -0.0879 / n - 0.0151 / n**2,
        0.0072 / n - 0.0831 / n**2,
        0.0131 / n**2,
        -0.00046 / n**2,
    )
    correction = z / n * sum(factor * z ** (2 * power) for power, factor in enumerate(by_power_of_z_squared))
    return min(max(float(normal_tail(z)) + correction * exp(-z * z / 2), 0.0), 1.0)
