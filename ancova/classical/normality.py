"""The Shapiro-Wilk test."""

from typing import Any

import numpy as np

from ancova.arguments import public
from ancova.classical.samples import sample, vector_names
from ancova.errors import AncovaError
from ancova.printers.htest import HTest

# The range of sample sizes for which Royston's approximation of the p-value holds.
FEWEST, MOST = 3, 5000


@public
def shapiro_test(x: Any) -> HTest:
    """Test that a sample of 3 to 5000 values is normal: R's shapiro.test.

    >>> round(shapiro_test([1, 2, 4, 8, 16, 32, 64]).p_value, 4)
    0.0351
    """
    from scipy.stats import shapiro  # noqa: PLC0415

    values = sample("x", x)
    if not FEWEST <= len(values) <= MOST:
        advice = " For so many values, judge a normal quantile plot." if len(values) > MOST else ""
        raise AncovaError(f"The sample size must be between {FEWEST} and {MOST}, not {len(values)}.{advice}")
    spread = np.ptp(values)
    if spread == 0:
        raise AncovaError("All 'x' values are identical, so their shape cannot be tested.")
    w, p_value = shapiro((values - values[0]) / spread)  # scipy takes a tiny range for none
    return HTest("Shapiro-Wilk normality test", vector_names(x=x), "W", float(w), float(p_value))
