"""Student's and Welch's t tests."""

from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from ancova.classical.groups import rounded_mean
from ancova.classical.samples import formula_variables, read_samples
from ancova.core.arguments import check_level, check_number, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, RowValues, Vector
from ancova.fit.alternatives import check_alternative, sided_interval, t_p, tail_area
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import t_critical
from ancova.text.htest import HTest
from ancova.text.pvalues import EPSILON


class Difference(NamedTuple):
    """A mean, or a difference of the two `means`, with its standard error."""

    estimate: float
    stderr: float
    df: float
    means: tuple[float, ...]


def mean_difference(x: np.ndarray, y: np.ndarray | None = None, var_equal: bool = False) -> Difference:
    """Estimate the mean of x, or how far it lies above that of y."""
    samples = [x] if y is None else [x, y]
    sizes = [len(values) for values in samples]
    pooled = var_equal or y is None
    if min(sizes) < (1 if pooled else 2) or sum(sizes) == len(samples):
        raise AncovaError(f"Not enough observations for a t test: only {' and '.join(map(str, sizes))}.")
    means = tuple(rounded_mean(values) for values in samples)
    squares = [float(np.square(values - mean).sum()) for values, mean in zip(samples, means)]
    df: float = sum(sizes) - len(samples)
    parts = [(sum(squares) / df if pooled else own / (n - 1)) / n for own, n in zip(squares, sizes)]
    stderr = sqrt(sum(parts))
    if stderr <= 10 * EPSILON * max(map(abs, means)):
        raise AncovaError("The data are essentially constant, so a t test has no variation to compare with.")
    if not pooled:
        df = 1 / sum((part / sum(parts)) ** 2 / (n - 1) for part, n in zip(parts, sizes))
    return Difference(means[0] - sum(means[1:]), stderr, df, means)


@public
def t_test(
    x: Vector | FormulaLike | None = None,
    y: Vector | Data | None = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: float = 0.95,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Test one mean, or the difference of two: R's t.test.

    Parameters
    ----------
    x : array-like or str, optional
        A sample, or a formula: "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1".
    y : array-like, DataFrame or dict, optional
        A second sample or, after a formula, its data.
    alternative : str, default "two.sided"
        "two.sided", "less" or "greater".
    mu : float, default 0
        The mean, or the difference of means, under the null hypothesis.
    paired : bool, default False
        Whether `x` and `y` are measurements of the same units.
    var_equal : bool, default False
        Whether to pool the two variances. Otherwise the test is Welch's.
    conf_level : float, default 0.95
        The confidence level of the interval.
    formula : str, optional
        Such as "y ~ group", in place of the vectors.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".

    Returns
    -------
    HTest
        The test, with the estimate and its interval.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(t_test("len ~ supp", load_dataset("ToothGrowth")).p_value, 5)
    0.06063
    """
    alternative, mu = check_alternative(alternative), check_number("mu", mu)
    conf_level = check_level("conf_level", conf_level)
    samples = read_samples(x, y, paired, formula_variables(x, y, formula, data, subset, na_action))
    estimate, stderr, df, means = mean_difference(samples.x, samples.y, var_equal)
    labels, tested = ["mean of x", "mean of y"], "difference in means"
    if samples.is_paired:
        method, labels, tested = "Paired t-test", ["mean difference"], "mean difference"
    elif samples.y is None:
        method, tested = "One Sample t-test", "mean"
    else:
        method = "Two Sample t-test" if var_equal else "Welch Two Sample t-test"
    if samples.levels:
        labels = [f"mean in group {level}" for level in samples.levels]
        tested += f" between group {samples.levels[0]} and group {samples.levels[1]}"
    t, margin = (estimate - mu) / stderr, stderr * float(t_critical(tail_area(alternative, conf_level), df))
    test = HTest(method, samples.data_name, "t", t, t_p(alternative, t, df), {"df": df}, alternative, {tested: mu})
    interval = sided_interval(alternative, estimate - margin, estimate + margin)
    return replace(test, conf_int=interval, conf_level=conf_level, estimates=dict(zip(labels, means)), stderr=stderr)
