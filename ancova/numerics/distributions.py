"""Tails and quantiles of the normal, t, chi-square and F distributions.

`*_tail(x)` is P(X > x) and `*_critical(alpha)` its inverse, so small probabilities keep their digits. Arguments
broadcast, scalars give scalars, an infinite denominator df gives the limit, and NaN or df <= 0 quietly gives NaN.
"""

from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

Values: TypeAlias = Any  # a float for scalar arguments, else an array of floats

# Older versions of scipy find the quantiles of t to only eight digits or so, which shows in printed intervals.
HAS_PRECISE_T = np.lib.NumpyVersion(scipy.__version__) >= "1.17.0"


def normal_tail(z: ArrayLike) -> Values:
    """P(Z > z)."""
    return special.ndtr(np.negative(z))


def normal_quantile(p: ArrayLike) -> Values:
    """The z with P(Z <= z) = p."""
    return special.ndtri(p)


def t_tail(t: ArrayLike, df: ArrayLike) -> Values:
    """P(T > t)."""
    return special.stdtr(df, np.negative(t))


def t_two_tails(t: ArrayLike, df: ArrayLike) -> Values:
    """P(|T| > |t|), the two-sided p-value."""
    return 2 * t_tail(np.abs(t), df)


def t_sided_tail(t: ArrayLike, df: ArrayLike, sides: int) -> Values:
    """The p-value with two sides, or with one against which a large t speaks."""
    return t_two_tails(t, df) if sides == 2 else t_tail(t, df)


def t_quantile(p: ArrayLike, df: ArrayLike) -> Values:
    """The t with P(T <= t) = p."""
    normal = special.ndtri(p)
    # stdtrit's answers at p = 0, 1/2 and 1 vary between versions of scipy.
    as_normal = np.equal(df, np.inf) | ((np.isinf(normal) | (normal == 0)) & np.greater(df, 0))
    t = special.stdtrit(df, p)
    return np.where(as_normal, normal, t if HAS_PRECISE_T else _newton_step(t, p, df))[()]


def _newton_step(t: Values, p: ArrayLike, df: ArrayLike) -> Values:
    with np.errstate(all="ignore"):
        half = np.divide(df, 2)
        log_density = -(half + 0.5) * np.log1p(t * t / df) - np.log(df) / 2 - special.betaln(half, 0.5)
        step = (special.stdtr(df, t) - p) / np.exp(log_density)
        return np.where(np.isfinite(step), t - step, t)


def t_critical(alpha: ArrayLike, df: ArrayLike) -> Values:
    """The t with P(T > t) = alpha. A 95% interval takes alpha = 0.025."""
    return 0.0 - t_quantile(alpha, df)


def chisq_tail(x: ArrayLike, df: ArrayLike) -> Values:
    """P(chi-square > x)."""
    return special.chdtrc(_positive(df), np.maximum(x, 0.0))


def chisq_critical(alpha: ArrayLike, df: ArrayLike) -> Values:
    """The x with P(chi-square > x) = alpha."""
    return special.chdtri(_positive(df), alpha)


def f_tail(f: ArrayLike, df1: ArrayLike, df2: ArrayLike) -> Values:
    """P(F > f)."""
    f, df1 = np.maximum(f, 0.0), _positive(df1)
    tail = special.fdtrc(df1, _positive(df2), f)
    limit = np.equal(df2, np.inf)
    return np.where(limit, special.chdtrc(df1, f * df1), tail)[()] if limit.any() else tail


def f_lower_tail(f: ArrayLike, df1: ArrayLike, df2: ArrayLike) -> Values:
    """P(F <= f)."""
    f, df1 = np.maximum(f, 0.0), _positive(df1)
    upper = special.fdtrc(df1, _positive(df2), f)
    tail = np.where(upper < 0.5, 1 - upper, special.fdtr(df1, _positive(df2), f))
    return np.where(np.equal(df2, np.inf), special.chdtr(df1, f * df1), tail)[()]


def f_critical(alpha: ArrayLike, df1: ArrayLike, df2: ArrayLike) -> Values:
    """The f with P(F > f) = alpha."""
    df1, df2 = _positive(df1), _positive(df2)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The two beta quantiles add up to 1; finding each on its own spares the subtraction.
        odds = special.betainccinv(df1 / 2, df2 / 2, alpha) / special.betaincinv(df2 / 2, df1 / 2, alpha)
        return (np.where(np.equal(df2, np.inf), special.chdtri(df1, alpha), odds * df2) / df1)[()]


def _positive(df: ArrayLike) -> Values:
    return df if isinstance(df, int | float) and df > 0 else np.where(np.greater(df, 0), df, np.nan)
