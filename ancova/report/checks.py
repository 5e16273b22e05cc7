"""The checks of a model's assumptions. Each that fails says what to do, and gives a call that does it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ancova.classical.normality import MAX_SIZE as MAX_FOR_SHAPIRO, shapiro_test
from ancova.classical.variance import leveneTest
from ancova.core.errors import AncovaError
from ancova.diagnostics.influence import cooks_distance
from ancova.diagnostics.outliers import outlierTest
from ancova.diagnostics.variance_tests import ncvTest
from ancova.fit.least_squares import numeric_response
from ancova.fit.updating import update
from ancova.formula.expressions.syntax import Name
from ancova.formula.formula import Formula
from ancova.models.lm.lm import Lm
from ancova.report.advice import Calls, literal
from ancova.report.groups import GroupComparison
from ancova.report.models import CHECK_ALPHA, NestedModels, compare, robust_covariance
from ancova.report.roles import Roles
from ancova.selection.scope import with_added
from ancova.text.wording import MAX_NAMED, in_words, p_words, test_words

LARGE_COOKS = 0.5
LARGE_SKEWNESS, LARGE_KURTOSIS = 2, 7


@dataclass(frozen=True, repr=False)
class Check:
    """`passed` is None if the data allows no check. `numbers` has what `finding` says, at full precision."""

    name: str
    passed: bool | None
    finding: str
    numbers: dict[str, Any] = field(default_factory=dict)
    advice: str = ""
    call: str = ""
    comparison: NestedModels | None = None

    @property
    def text(self) -> str:
        return f"{self.name.capitalize()}: {self.finding}. {self.advice}".rstrip()

    def __repr__(self) -> str:
        return f"{self.text} {self.call}".rstrip()


def _normality(residuals: np.ndarray) -> Check:
    if len(residuals) <= MAX_FOR_SHAPIRO:
        test = shapiro_test(residuals)
        numbers = {"W": float(test.statistic), "p": float(test.p_value)}
        return Check("normal residuals", numbers["p"] >= CHECK_ALPHA, f"Shapiro-Wilk {p_words(numbers['p'])}", numbers)
    # A test would flag departures that means of so many rows do not feel.
    standard = residuals / np.sqrt(np.mean(residuals * residuals))
    squares = standard * standard
    skewness, kurtosis = float(np.mean(squares * standard)), float(np.mean(squares * squares)) - 3
    passed = abs(skewness) < LARGE_SKEWNESS and kurtosis < LARGE_KURTOSIS
    finding = f"skewness {skewness:z.2f}, excess kurtosis {kurtosis:z.2f}"
    return Check("normal residuals", passed, finding, {"skewness": skewness, "kurtosis": kurtosis})


def _residuals(fit: Lm) -> np.ndarray:
    return fit.residuals_of(fit.rows.in_memory("ancova()"))


def _rows(labels: pd.Index) -> str:
    return f"row{'s' * (len(labels) > 1)} {in_words(labels)}"


@dataclass(frozen=True, eq=False)
class Checker:
    fit: Lm
    roles: Roles
    groups: GroupComparison
    calls: Calls
    robust: bool

    def all(self, other_slopes: NestedModels | None) -> dict[str, Check]:
        checks = [
            self.normality(),
            self.variance(),
            self.linearity(),
            other_slopes and self.other_slopes(other_slopes),
            self.influence(),
            self.overlap(),
        ]
        return {check.name: check for check in checks if check}

    @cached_property
    def residuals(self) -> np.ndarray:
        return _residuals(self.fit)

    @cached_property
    def codes(self) -> np.ndarray:
        return self.roles.cell_codes(self.groups.names)

    def normality(self) -> Check:
        """Another scale is recommended only once it has been seen to pass."""
        check = _normality(self.residuals)
        if check.passed:
            return check
        lowest = numeric_response(self.roles.frame).min() if isinstance(self.fit.formula.response, Name) else -1
        for function, scale, is_defined in (("log", "log", lowest > 0), ("sqrt", "square-root", lowest >= 0)):
            fit = update(self.fit, f"{function}(.) ~ .") if is_defined else None
            if fit and not fit.is_exact and _normality(_residuals(fit)).passed:
                return replace(
                    check, advice=f"They pass on the {scale} scale:", call=self.calls.with_response(function)
                )
        return replace(check, advice="See how far they depart:", call=self.calls.on_fit("plot", "which=2"))

    def variance(self) -> Check:
        numbers, findings = {}, []
        counts = np.bincount(self.codes)
        if np.count_nonzero(counts > 2) > 1:  # smaller groups lie equally far from their medians, whatever their spread
            groups = pd.Categorical.from_codes(self.codes, pd.RangeIndex(len(counts)))
            try:
                numbers["levene p"] = float(leveneTest(self.residuals, groups).columns["Pr(>F)"][0])
            except AncovaError:  # so do the values of a group that is split evenly between two
                numbers["levene p"] = np.nan
            findings.append(f"across groups {p_words(numbers['levene p'])} (Levene)")
        if self.roles.covariates:
            numbers["score p"] = float(ncvTest(self.fit).p)
            findings.append(f"along the fit {p_words(numbers['score p'])}")
        if not findings or np.isnan(list(numbers.values())).any():
            return Check("equal variance", None, "too few distinct values to check")
        finding = ", ".join(findings)
        if self.robust or min(numbers.values()) >= CHECK_ALPHA:
            return Check("equal variance", True, finding, numbers, "HC3 errors do not need it." if self.robust else "")
        remedy = "Use errors that allow for it:", self.calls.ancova(robust=True)
        if robust_covariance(self.fit) is None:
            remedy = "See how it varies:", self.calls.on_fit("plot", "which=3")
        return Check("equal variance", False, finding, numbers, *remedy)

    def curvable(self) -> list[str]:
        """The covariates that have one slope, and enough values to show a curve."""
        columns = self.roles.columns
        names = [n for n in self.roles.covariate_columns if columns[n].present is None or len(columns[n].levels) > 2]
        return list(filter(None, map(self.roles.sole_variable, names)))

    def linearity(self) -> Check | None:
        labels = self.curvable()
        if not labels:
            return None
        squares = [f"I(scale({label})^2)" for label in labels]
        curved = compare(self.fit, with_added(self.fit.formula, [(square,) for square in squares]), self.robust)
        if curved.test is None or curved.larger is None:
            return Check("linearity", None, "too few rows to check")
        numbers = {"F": curved.test.statistic, "p": curved.test.p_value}
        finding = f"curvature {test_words(curved.test)}"
        if not curved.is_significant:
            return Check("linearity", True, finding, numbers, comparison=curved)
        ratios = np.nan_to_num(np.abs(curved.larger.estimates / curved.larger.standard_errors))
        worst = labels[int(np.argmax([ratios[curved.larger.design.columns_of((s,))[0]] for s in squares]))]
        call = self.calls.ancova(self._with_curve(worst))
        return Check("linearity", False, finding, numbers, f"Let {worst} follow a curve:", call, curved)

    def _with_curve(self, label: str) -> Formula:
        """The square joins every term that the covariate is in."""
        written = self.calls.written
        terms = [tuple(f"I({v}^2)" if v == label else v for v in term) for term in written.terms if label in term]
        return with_added(written, terms)

    def other_slopes(self, comparison: NestedModels) -> Check:
        name = "other slopes equal"
        if comparison.test is None:
            return Check(name, None, "too few rows to check")
        numbers = {"F": comparison.test.statistic, "p": comparison.test.p_value}
        check = Check(name, not comparison.is_significant, test_words(comparison.test), numbers, comparison=comparison)
        call = self.calls.ancova(slopes="separate")
        return check if check.passed else replace(check, advice="Let them all differ:", call=call)

    def influence(self) -> Check:
        name = "influential rows"
        distances = cooks_distance(self.fit).dropna()
        try:
            outliers = outlierTest(self.fit, CHECK_ALPHA, np.inf)
        except AncovaError:
            return Check(name, None, "too few rows to check")
        large = distances[distances > LARGE_COOKS].sort_values(ascending=False)
        heavy = large.index
        outlying = outliers.rstudent.index if outliers.signif else heavy[:0]
        rows = list(dict.fromkeys([*heavy, *outlying]))
        numbers: dict[str, Any] = {
            "rows": rows,
            "largest Cook's D": float(distances.max()),
            "outlier p": float(outliers.bonf_p.iloc[0]),
        }
        if not rows:
            return Check(name, True, f"none (largest Cook's D {distances.max():.2f})", numbers)
        findings = []
        if len(heavy):
            sizes = " to ".join(dict.fromkeys(f"{size:.2f}" for size in (large.min(), large.max())))
            findings.append(f"{_rows(heavy)} {'has' if len(heavy) == 1 else 'have'} Cook's D {sizes}")
        if len(outlying):
            subject = "" if outlying.equals(heavy) else f"{_rows(outlying)} "
            kind = "is an outlier (" if len(outlying) == 1 else "are outliers (least "
            findings.append(f"{subject}{kind}Bonferroni {p_words(numbers['outlier p'])})")
        return Check(name, False, " and ".join(findings), numbers, *self._leaving_out(rows))

    def _leaving_out(self, rows: list[Any]) -> tuple[str, str]:
        source, them = self.fit.spec.source, "it" if len(rows) == 1 else "them"
        can_drop = (
            self.calls.data_is_pandas
            and len(rows) <= MAX_NAMED + 1
            and min(self.fit.df_residual, *(cell.n for cell in self.groups.cells if cell.n)) > len(rows) + 1
            and source.index is not None
            and source.index.is_unique
            and source.columns.keys() <= set(source.known_names())
            and all(isinstance(row, int | str) for row in rows)
        )
        if not can_drop:
            return f"Check {them} for errors:", self.calls.on_fit("cooks_distance") + ".nlargest(10)"
        data = f"{self.calls.data}.drop(index={literal(rows)})"
        return f"Check {them} for errors, and see if the findings hold without {them}:", self.calls.ancova(data=data)

    def overlap(self) -> Check | None:
        """A comparison at a value that some group never reaches rests on the model alone."""
        names, cells = self.roles.covariate_columns, self.groups.cells
        if not names:
            return None
        filled = np.flatnonzero([cell.n for cell in cells])
        shared, outside = {}, {}
        for name in names:
            lows, highs = np.full(len(cells), np.inf), np.full(len(cells), -np.inf)
            np.minimum.at(lows, self.codes, self.roles.values(name))
            np.maximum.at(highs, self.codes, self.roles.values(name))
            shared[name] = float(lows[filled].max()), float(highs[filled].min())
            points = self.groups.points if name == self.groups.moderator else self.roles.held_at(name)
            outside[name] = [point for point in points if not shared[name][0] <= point <= shared[name][1]]
        name = next((name for name in names if outside[name]), names[0])
        (low, high), shown = shared[name], self.roles.shown(name)
        if low > high:
            finding = f"no value of {name} is within the range of every group, so the comparisons extrapolate"
            remedy = "See how far:", self.calls.on_fit("plot_fit", f"x={literal(name)}")
            return Check("overlap", False, finding, shared, *remedy)
        finding = f"all groups cover {name} from {shown(low)} to {shown(high)}"
        if not outside[name]:
            return Check(
                "overlap", True, finding if len(names) == 1 else "all groups cover the values compared at", shared
            )
        finding += f" only, so at {in_words(map(shown, outside[name]))} the comparisons extrapolate"
        by = [f"by={literal(list(self.groups.by))}"] * bool(self.groups.by)
        extra = [f"nuisance={literal(list(self.groups.nuisance))}"] * bool(self.groups.nuisance) + [
            "vcov_=vcovHC"
        ] * self.robust
        at = f"at={literal({name: float(shown((low + high) / 2))})}"
        call = self.calls.on_fit("emmeans", literal(self.groups.factor), *by, at, *extra) + ".pairs()"
        return Check("overlap", False, finding, shared, "Compare where all have data:", call)
