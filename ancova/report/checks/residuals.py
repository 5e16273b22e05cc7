"""The checks of the residuals: their shape, their spread, and rows that stand out."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ancova.classical.normality import shapiro_test
from ancova.classical.variance import leveneTest
from ancova.core.errors import AncovaError
from ancova.diagnostics.influence import cooks_distance
from ancova.diagnostics.outliers import outlierTest
from ancova.diagnostics.variance_tests import ncvTest
from ancova.fit.influence import InfluenceFit, RegressionFit
from ancova.fit.least_squares import LeastSquaresFit, numeric_response
from ancova.fit.protocol import linear_predictor
from ancova.formula.expressions.syntax import Name
from ancova.report.advice import literal
from ancova.report.checks.check import Check
from ancova.report.estimation.inference import as_tested, is_exact, pearson_residuals
from ancova.report.estimation.slopes import CHECK_ALPHA
from ancova.report.findings import Findings
from ancova.text.wording import MAX_NAMED, in_words, p_words

LARGE_COOKS = 0.5
LARGE_SKEWNESS, LARGE_KURTOSIS = 2, 7
LARGE_SD_RATIO = 1.2
QUANTILES, SCALE_LOCATION = 2, 3
OTHER_SCALES = {
    "log": "log scale, but that changes what is estimated, to ratios of geometric means",
    "sqrt": "square-root scale, but that changes what is estimated",
}


def _shape(values: np.ndarray, found: Findings) -> Check:
    if not found.is_large:
        test = shapiro_test(values)
        numbers = {"W": cast(float, test.statistic), "p": float(test.p_value)}
        return Check("normal residuals", numbers["p"] >= CHECK_ALPHA, f"Shapiro-Wilk {p_words(numbers['p'])}", numbers)
    standard = values / np.sqrt(np.mean(values * values))
    squares = standard * standard
    skewness, kurtosis = float(np.mean(squares * standard)), float(np.mean(squares * squares)) - 3
    finding = f"skewness {skewness:z.2f}, excess kurtosis {kurtosis:z.2f}"
    check = Check("normal residuals", True, finding, {"skewness": skewness, "kurtosis": kurtosis})
    if abs(skewness) < LARGE_SKEWNESS and kurtosis < LARGE_KURTOSIS:
        return check
    # Cochran's rule for when a mean is near enough normal, and its like for heavy tails.
    if found.groups.fewest_rows > max(25 * skewness**2, 5 * kurtosis):
        return replace(check, advice="Means of so many rows are normal all the same.")
    return replace(check, passed=False)


def _picture(found: Findings, panel: int) -> str:
    """The call for a panel of a regression's plot, or for its like in another model."""
    if isinstance(found.fit, RegressionFit):
        return found.calls.on_fit("plot", f"which={panel}")
    values = found.calls.on_fit("residuals", 'type="pearson"')
    return f"{'qqnorm' if panel == QUANTILES else 'plot'}({values})"


def normality(found: Findings) -> Check:
    """Another scale is recommended only once it has been seen to pass, and not for large data with robust errors."""
    fit = found.fit
    check = _shape(pearson_residuals(fit), found)
    if check.passed:
        return check
    may_change = isinstance(fit.formula.response, Name) and not (found.is_large and found.plan.is_robust)
    lowest = numeric_response(found.roles.frame).min() if may_change else -1
    for function in [name for name, is_defined in (("log", lowest > 0), ("sqrt", lowest >= 0)) if is_defined]:
        try:
            other = fit.updated(fit.spec.with_formula(fit.formula.updated(f"{function}(.) ~ .")))
        except AncovaError:
            continue
        if not is_exact(other) and _shape(pearson_residuals(other), found).passed:
            return check.advised(f"They pass on the {OTHER_SCALES[function]}:", found.calls.with_response(function))
    return check.advised("See how far they depart:", _picture(found, QUANTILES))


def variance(found: Findings) -> Check:
    fit, values, counts = found.fit, pearson_residuals(found.fit), np.bincount(found.codes)
    numbers, findings = {}, []
    if np.count_nonzero(counts > 2) > 1:  # smaller groups lie equally far from their medians, whatever their spread
        groups = pd.Categorical.from_codes(found.codes, pd.RangeIndex(len(counts)))
        try:
            numbers["levene p"] = float(leveneTest(values, groups).columns["Pr(>F)"][0])
        except AncovaError:  # so do the values of a group that is split evenly between two
            numbers["levene p"] = np.nan
        findings.append(f"across groups {p_words(numbers['levene p'])} (Levene)")
    if found.roles.covariates and isinstance(fit, LeastSquaresFit):
        numbers["score p"] = float(ncvTest(fit).p)
        findings.append(f"along the fit {p_words(numbers['score p'])}")
    if not findings or np.isnan(list(numbers.values())).any():
        return Check("equal variance", None, "too few distinct values to check")
    passed, finding = min(numbers.values()) >= CHECK_ALPHA, ", ".join(findings)
    if found.is_large:
        fitted = linear_predictor(found.roles.frame, fit.beta)
        halves = (fitted > np.median(fitted)).astype(np.intp)
        ratio = numbers["SD ratio"] = max(_sd_ratio(values, found.codes), _sd_ratio(values, halves))
        passed = passed or ratio < LARGE_SD_RATIO
        finding = f"across groups and along the fit, SDs differ by a factor of up to {ratio:.2f}"
    if passed or found.plan.is_robust:
        return Check("equal variance", True, finding, numbers, "Robust errors do not need it." * found.plan.is_robust)
    check = Check("equal variance", False, finding, numbers)
    if isinstance(fit, RegressionFit) and as_tested(fit, replace(found.plan, robust=True)):
        return check.advised("Use errors that allow for it:", found.calls.ancova(robust=True))
    return check.advised("See how it varies:", _picture(found, SCALE_LOCATION))


def _sd_ratio(values: np.ndarray, codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    variances = np.bincount(codes, values * values)[counts > 2] / counts[counts > 2]
    with np.errstate(divide="ignore"):
        return float(np.sqrt(variances.max() / variances.min()))


def influence(found: Findings) -> Check | None:
    """Cook's distance has its usual scale only for independent rows. Among many rows, one outlier moves nothing."""
    name, fit = "influential rows", found.fit
    has_distances = isinstance(fit, RegressionFit)
    judges_outliers = isinstance(fit, InfluenceFit) and not found.method.family and not found.is_large
    if not (has_distances or judges_outliers):
        return None
    distances = cooks_distance(fit).dropna()
    try:
        outliers = outlierTest(fit, CHECK_ALPHA, np.inf)
    except AncovaError:
        return Check(name, None, "too few rows to check")
    large = distances[has_distances & (distances > LARGE_COOKS)].sort_values(ascending=False)
    heavy = large.index
    outlying = outliers.rstudent.index if judges_outliers and outliers.signif else heavy[:0]
    rows = list(dict.fromkeys([*heavy, *outlying]))
    numbers = {"rows": rows, "largest Cook's D": float(distances.max()), "outlier p": float(outliers.bonf_p.iloc[0])}
    if not rows:
        return Check(name, True, "none" + f" (largest Cook's D {distances.max():.2f})" * has_distances, numbers)
    findings = []
    if len(heavy):
        sizes = " to ".join(dict.fromkeys(f"{size:.2f}" for size in (large.min(), large.max())))
        findings.append(f"{_rows(heavy)} {'has' if len(heavy) == 1 else 'have'} Cook's D {sizes}")
    if len(outlying):
        subject = "" if outlying.equals(heavy) else f"{_rows(outlying)} "
        kind = "is an outlier (" if len(outlying) == 1 else "are outliers (least "
        findings.append(f"{subject}{kind}Bonferroni {p_words(outliers.bonf_p.iloc[0])})")
    return Check(name, False, " and ".join(findings), numbers, *_leaving_out(found, rows))


def _rows(labels: pd.Index) -> str:
    return f"row{'s' * (len(labels) > 1)} {in_words(labels)}"


def _leaving_out(found: Findings, rows: list[Any]) -> tuple[str, str]:
    source, calls, them = found.fit.spec.source, found.calls, "it" if len(rows) == 1 else "them"
    can_drop = (
        calls.data_is_pandas
        and len(rows) <= MAX_NAMED + 1
        and min(found.fit.df_residual, found.groups.fewest_rows) > len(rows) + 1
        and source.index is not None
        and source.index.is_unique
        and source.columns.keys() <= set(source.known_names())
        and all(isinstance(row, int | str) for row in rows)
    )
    if not can_drop:
        return f"Check {them} for errors:", calls.on_fit("cooks_distance") + ".nlargest(10)"
    data = f"{calls.data}.drop(index={literal(rows)})"
    return f"Check {them} for errors, and see if the findings hold without {them}:", calls.ancova(data=data)
