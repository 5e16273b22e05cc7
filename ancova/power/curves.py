"""The power of t and F tests, given their noncentrality."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ancova.core.errors import quietly
from ancova.numerics.distributions import Values, f_critical, t_critical


@quietly
def t_power(noncentrality: float, df: float, sig_level: float) -> Values:
    """The chance of a rejection in the upper tail alone, whose size is `sig_level`."""
    return stats.nct.sf(t_critical(sig_level, df), df, noncentrality)


@quietly
def f_power(noncentrality: ArrayLike, df1: float, df2: float, sig_level: float) -> Values:
    """With one numerator df, it is that of a two-sided t test."""
    # At exactly zero, scipy returns the negative of the lower tail.
    return stats.ncf.sf(f_critical(sig_level, df1, df2), df1, df2, np.maximum(noncentrality, 1e-30))
