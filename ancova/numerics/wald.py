"""Joint Wald tests, from a square root of the covariance so that nothing is inverted."""

import numpy as np

from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute, without_response

DEPENDENT = 1e-10  # an estimate adds nothing if this share of its standard error is all that the earlier ones leave
ROUNDING = 1e-14


def wald_chi_square(values: Array, root: Array, given: int = 0) -> tuple[float, int]:
    """The statistic and its df for "these values are zero", where `root @ root.T` is their covariance.

    The first `given` values are taken to be zero already. A value that depends on earlier ones is passed over.
    """
    solved = without_response(root.T, DEPENDENT)
    scores = back_substitute(solved.factor, values[solved.kept], transposed=True)[solved.kept >= given]
    return float(scores @ scores), len(scores)


def root_of(covariance: Array) -> Array:
    """A square root of a covariance that may be singular. Working on correlations makes it blind to units."""
    errors = np.sqrt(np.maximum(covariance.diagonal(), 0))
    scales = np.where(errors > 0, errors, 1)
    variances, directions = np.linalg.eigh(covariance / np.outer(scales, scales))
    is_real = variances > ROUNDING * variances.max(initial=0)
    return errors[:, None] * directions[:, is_real] * np.sqrt(variances[is_real])
