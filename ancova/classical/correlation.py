"""Tests of Pearson's, Spearman's and Kendall's correlation."""

from dataclasses import replace
from math import atanh, copysign, inf, nan, sqrt, tanh
from typing import Any

import numpy as np

from ancova.classical.groups import midranks, quotient
from ancova.classical.samples import formula_variables, paired_samples, vector_names
from ancova.classical.spearman_distribution import spearman_tails
from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Data, RowValues, Vector
from ancova.fit.alternatives import check_alternative, sided_interval, sided_p, t_p, tail_area
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import normal_quantile
from ancova.text.htest import HTest

# For each method: its title, and the names of its statistic, its estimate and its value under the null hypothesis.
METHODS = {
    "pearson": ("Pearson's product-moment correlation", "t", "cor", "correlation"),
    "kendall": ("Kendall's rank correlation tau", "T", "tau", "tau"),
    "spearman": ("Spearman's rank correlation rho", "S", "rho", "rho"),
}
# R's limits on the pairs for an exact p-value: Kendall's by default, and Spearman's at all.
KENDALL_EXACT_BELOW = 50
SPEARMAN_EXACT_UP_TO = 1290
# Kendall's exact distribution takes time in proportion to the cube of the count of pairs.
KENDALL_EXACT_UP_TO = 400

# A correlation, and fields of its HTest.
Findings = tuple[float, dict[str, Any]]


@public
def cor_test(
    x: Vector | FormulaLike | None = None,
    y: Vector | Data | None = None,
    alternative: str = "two.sided",
    method: str = "pearson",
    exact: bool | None = None,
    conf_level: float = 0.95,
    continuity: bool = False,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Test that two variables are uncorrelated: R's cor.test.

    Parameters
    ----------
    x : array-like or str, optional
        One variable, or a formula "~ x + y".
    y : array-like, DataFrame or dict, optional
        The other variable or, after a formula, its data.
    alternative : str, default "two.sided"
        "two.sided", "less" or "greater".
    method : str, default "pearson"
        "pearson", "kendall" or "spearman".
    exact : bool, optional
        Whether a rank test's p-value is exact, which ties rule out. By default Spearman's is, and Kendall's under 50
        pairs.
    conf_level : float, default 0.95
        The confidence level of the interval for Pearson's correlation.
    continuity : bool, default False
        Whether to correct an approximate rank test for continuity.
    formula : str, optional
        Such as "~ x + y", in place of the vectors.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".

    Returns
    -------
    HTest
        The test, with the correlation.

    Examples
    --------
    >>> round(cor_test([1, 2, 3, 4, 5], [1, 3, 2, 5, 4], method="kendall").p_value, 4)
    0.2333
    """
    alternative, method = check_alternative(alternative), match_choice("method", method, METHODS)
    conf_level = check_level("conf_level", conf_level)
    variables = formula_variables(x, y, formula, data, subset, na_action)
    if variables is None:
        data_name = vector_names(x=x, y=y)
    else:
        if variables.response is not None or len(variables.predictors) != 2:
            raise AncovaError('The formula must name two variables and no response, as in "~ x + y".')
        (x, y), data_name = variables.predictors.values(), " and ".join(variables.predictor_names)
    x, y = paired_samples(x, y)
    if len(x) < (3 if method == "pearson" else 2):
        raise AncovaError(f"Not enough finite observations: only {len(x)} pairs are complete.")

    title, statistic_name, estimate_name, null_name = METHODS[method]
    blank = HTest(title, data_name, statistic_name, nan, nan, {}, alternative, {null_name: 0})
    if not (varies := bool(np.ptp(x) and np.ptp(y))):
        warn("the standard deviation is zero")
    if method == "pearson":
        return replace(blank, **_pearson(_correlation(x, y) if varies else nan, len(x), alternative, conf_level))
    by_ranks = _kendall if method == "kendall" else _spearman
    estimate, found = by_ranks(x, y, alternative, exact, continuity) if varies else (nan, {})
    return replace(blank, estimates={estimate_name: estimate}, **found)


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    x, y = x - x.mean(), y - y.mean()
    xx, xy, yy = float(x @ x), float(x @ y), float(y @ y)
    return min(max(xy / xx * sqrt(xx / yy), -1.0), 1.0)  # in this form, equal ranks give exactly 1


def _t_of_correlation(r: float, n: int) -> float:
    return quotient(r * sqrt(n - 2), sqrt(1 - r * r))


def _pearson(r: float, n: int, alternative: str, conf_level: float) -> dict[str, Any]:
    t, df = _t_of_correlation(r, n), n - 2
    found = {"statistic": t, "p_value": t_p(alternative, t, df), "parameters": {"df": df}, "estimates": {"cor": r}}
    if n == 3:
        return found
    z = copysign(inf, r) if abs(r) == 1 else atanh(r)
    margin = -float(normal_quantile(tail_area(alternative, conf_level))) / sqrt(n - 3)
    low, high = sided_interval(alternative, z - margin, z + margin)
    return found | {"conf_int": (tanh(low), tanh(high)), "conf_level": conf_level}


def _can_be_exact(wanted: bool, n: int, *tie_sizes: np.ndarray) -> bool:
    tied = any(len(sizes) < n for sizes in tie_sizes)
    if wanted and tied:
        warn("Cannot compute exact p-value with ties")
    return wanted and not tied


def _spearman(x: np.ndarray, y: np.ndarray, alternative: str, exact: bool | None, continuity: bool) -> Findings:
    (x_ranks, x_ties), (y_ranks, y_ties) = midranks(x), midranks(y)
    n, rho = len(x), _correlation(x_ranks, y_ranks)
    expected = (n**3 - n) / 6
    squares = expected * (1 - rho)
    if _can_be_exact(exact is None or exact, n, x_ties, y_ties) and n <= SPEARMAN_EXACT_UP_TO:
        squares = round(squares)
        # Small squares mean a large correlation, so the tails change places.
        upper, lower = spearman_tails(squares, n)
        p_value = sided_p(alternative, lower, upper)
    else:
        p_value = t_p(alternative, _t_of_correlation(max(1 - squares / (expected + continuity), -1), n), n - 2)
    return rho, {"statistic": float(squares), "p_value": p_value}


def _kendall(x: np.ndarray, y: np.ndarray, alternative: str, exact: bool | None, continuity: bool) -> Findings:
    from scipy.stats import kendalltau  # noqa: PLC0415

    n, ties = len(x), (midranks(x)[1], midranks(y)[1])
    pairs = n * (n - 1) // 2
    x_untied, y_untied = (pairs - float(sizes @ (sizes - 1)) / 2 for sizes in ties)
    most = sqrt(x_untied * y_untied)
    # Concordant less discordant pairs. Of two pairs, scipy has only the exact test.
    score = round(kendalltau(x, y, method="asymptotic" if n > 2 else "exact").statistic * most)
    if _can_be_exact(n < KENDALL_EXACT_BELOW if exact is None else exact, n, *ties):
        if n > KENDALL_EXACT_UP_TO:
            raise AncovaError(f"Kendall's exact p-value is limited to {KENDALL_EXACT_UP_TO} pairs. Use exact=False.")
        p_value = float(kendalltau(x, y, method="exact", alternative=alternative.replace(".", "-")).pvalue)
        return score / most, {"statistic": float((score + pairs) // 2), "p_value": p_value}  # the concordant pairs
    z = float(score - continuity * np.sign(score)) / sqrt(_kendall_variance(n, *ties))
    return score / most, {"statistic_name": "z", "statistic": z, "p_value": t_p(alternative, z, inf)}


def _kendall_variance(n: int, x_ties: np.ndarray, y_ties: np.ndarray) -> float:
    """The null variance of concordant less discordant pairs, from the pairs and triples that are not all tied."""
    pairs, triples = n * (n - 1), n * (n - 1) * (n - 2)
    x_pairs, y_pairs = (pairs - float(sizes @ (sizes - 1)) for sizes in (x_ties, y_ties))
    x_triples, y_triples = (triples - float(sizes @ ((sizes - 1) * (sizes - 2))) for sizes in (x_ties, y_ties))
    return x_pairs * y_pairs / (2 * pairs) + x_triples * y_triples / (9 * max(triples, 1))
