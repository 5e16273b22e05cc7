"""The Shapiro-Wilk test."""

import numpy as np

from ancova.classical.samples import sample, vector_names
from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.text.htest import HTest

# The range of sample sizes for which Royston's approximation of the p-value holds.
MIN_SIZE, MAX_SIZE = 3, 5000


@public
def shapiro_test(x: Vector) -> HTest:
    """Test that a sample of 3 to 5000 values is normal: R's shapiro.test.

    Parameters
    ----------
    x : array-like
        The sample. Missing values are left out.

    Returns
    -------
    HTest
        W and its p-value.

    Examples
    --------
    >>> round(shapiro_test([1, 2, 4, 8, 16, 32, 64]).p_value, 4)
    0.0351
    """
    from scipy.stats import shapiro  # noqa: PLC0415

    values = sample("x", x)
    if not MIN_SIZE <= len(values) <= MAX_SIZE:
        advice = " For so many values, judge a normal quantile plot." if len(values) > MAX_SIZE else ""
        raise AncovaError(f"The sample size must be between {MIN_SIZE} and {MAX_SIZE}, not {len(values)}.{advice}")
    spread = np.ptp(values)
    if spread == 0:
        raise AncovaError("All 'x' values are identical, so their shape cannot be tested.")
    w, p_value = shapiro((values - values[0]) / spread)  # scipy takes a tiny range for none
    return HTest("Shapiro-Wilk normality test", vector_names(x=x), "W", float(w), float(p_value))
