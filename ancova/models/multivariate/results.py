"""The results of car's tests of several responses, with car's text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.settings import OPTIONS
from ancova.design.design import INTERCEPT
from ancova.design.values import Matrix
from ancova.models.multivariate.fit import MultivariateFit
from ancova.models.multivariate.hypotheses import STATISTICS, Hypothesis, approximation_columns
from ancova.models.multivariate.tables import ManovaTable
from ancova.models.multivariate.univariate import ResponseTests, SphericalTests
from ancova.numerics.factored import Array
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_numbers
from ancova.text.result import Table

RULE = "-" * 42


def crossed_name(between: str, within: str) -> str:
    return ":".join(name for name in (between, within) if name != INTERCEPT) or INTERCEPT


@dataclass(frozen=True, eq=False)
class Effect:
    """A term between subjects, on the `contrasts` of a term within them; or, without any, on the responses."""

    between: Hypothesis
    within: str
    contrasts: Matrix | None

    @property
    def name(self) -> str:
        return crossed_name(self.between.name, self.within)

    @cached_property
    def hypothesis(self) -> Hypothesis:
        return self.between if self.contrasts is None else self.between.transformed(self.contrasts.values)

    @cached_property
    def orthonormal(self) -> Hypothesis:
        contrasts = self.contrasts
        return self.between if contrasts is None else self.between.transformed(np.linalg.qr(contrasts.values)[0])


@dataclass(frozen=True, repr=False, eq=False)
class MultivariateHypothesis(Table):
    """The result of `linearHypothesis` for several responses. `result["Pr(>F)"]` has a value for each statistic."""

    hypothesis: Hypothesis
    responses: Sequence[str]
    contrasts: Matrix | None
    statistics: Sequence[str]

    @property
    def SSPH(self) -> pd.DataFrame:
        """The sums of squares and products for the hypothesis."""
        return pd.DataFrame(self.hypothesis.products, self._names, self._names, copy=True)

    @property
    def SSPE(self) -> pd.DataFrame:
        """The sums of squares and products for error."""
        return pd.DataFrame(self.hypothesis.error.products, self._names, self._names, copy=True)

    @property
    def _names(self) -> list[str]:
        return list(self.responses if self.contrasts is None else self.contrasts.names)

    def _table(self, title: str = "") -> ManovaTable:
        tests = [self.hypothesis.approximation(statistic) for statistic in self.statistics]
        columns = {"Df": np.full(len(tests), self.hypothesis.df)} | approximation_columns(tests, "test stat")
        return ManovaTable(["", f"Multivariate Test{'s' * (len(tests) > 1)}: {title}"], self.statistics, columns)

    def __getitem__(self, column: str) -> pd.Series:
        return self._table()[column]

    def to_frame(self) -> pd.DataFrame:
        """A row for each statistic."""
        return self._table().to_frame()

    def lines(self) -> list[str]:
        return self.lines_under(self.hypothesis.name, with_error=True)

    def lines_under(self, title: str, *, with_error: bool) -> list[str]:
        lines = []
        if self.contrasts is not None:
            shown = _number_lines(self.responses, self._names, self.contrasts.values)
            lines += ["", " Response transformation matrix:", *shown]
        lines += _product_lines("the hypothesis", self._names, self.hypothesis.products)
        if with_error:
            lines += _product_lines("error", self._names, self.hypothesis.error.products)
        with OPTIONS.change(asked_digits=OPTIONS.current.digits_less(0)):  # car shows all digits here
            return lines + self._table(title).lines()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MultivariateTests(ManovaTable):
    """The result of `Anova` for several responses. `type` is "II" or "III"."""

    effects: Sequence[Effect]
    headings: Sequence[str]
    responses: Sequence[str]
    type: str

    @classmethod
    def of(cls, effects: list[Effect], fit: MultivariateFit, type: str, statistic: str, notes: list[str]) -> Self:
        tests = [effect.hypothesis.approximation(statistic) for effect in effects]
        columns = {"Df": np.array([e.between.df for e in effects])} | approximation_columns(tests, "test stat")
        heading = ["", f"{_title(type, effects)} {statistic} test statistic"]
        return cls(
            heading, [e.name for e in effects], columns, notes,
            effects=effects, responses=fit.responses, headings=fit.headings(), type=type,
        )  # fmt: skip

    @property
    def repeated(self) -> bool:
        """Whether there are terms within subjects."""
        return self.effects[0].contrasts is not None

    def lines(self) -> list[str]:
        errors = {effect.within: effect.hypothesis.error for effect in self.effects}
        singular = ", ".join(name for name, error in errors.items() if error.rank < error.size)
        remark = f"Note: the error matrix of {singular} is singular. summary(..., multivariate=False) has its F tests."
        return super().lines() + [remark] * bool(singular)

    @public
    def summary(
        self,
        test_statistic: str | Sequence[str] = STATISTICS,
        univariate: bool | None = None,
        multivariate: bool = True,
        p_adjust_method: str | bool = False,
    ) -> MultivariateSummary:
        """Each term's sums of squares and products with its multivariate tests, and the univariate tests.

        Parameters
        ----------
        test_statistic : str or list of str
            Any of "Pillai", "Wilks", "Hotelling-Lawley" and "Roy"; by default all.
        univariate : bool, optional
            For repeated measures, where it is the default, the F tests under sphericity with their corrections.
            Otherwise, an F test of each response.
        multivariate : bool
            Show the multivariate tests.
        p_adjust_method : str or bool
            Adjust each term's F tests across the responses, by a method of `p_adjust`. True means "holm".

        Returns
        -------
        MultivariateSummary
            With `multivariate_tests` by term, and `univariate`.
        """
        statistics = [match_choice("test_statistic", name, STATISTICS) for name in as_items(test_statistic)]
        univariate = self.repeated or not multivariate if univariate is None else univariate
        if not (univariate or (multivariate and statistics)):
            raise AncovaError("There is nothing to show. Ask for the univariate or the multivariate tests.")
        if p_adjust_method and (self.repeated or not univariate):
            raise AncovaError("p_adjust_method applies to the tests of each response: univariate=True, without idata.")
        tests = {
            effect.name: MultivariateHypothesis(effect.hypothesis, self.headings, effect.contrasts, statistics)
            for effect in (self.effects if multivariate else ())
        }
        alone: SphericalTests | ResponseTests | None = None
        if univariate and self.repeated:
            alone = self.spherical_tests()
        elif univariate:
            alone = ResponseTests.of([e.between for e in self.effects], self.responses, self.type, p_adjust_method)
        return MultivariateSummary(_title(self.type, self.effects), tests, alone, self.notes)

    def spherical_tests(self) -> SphericalTests:
        """The univariate tests of repeated measures."""
        return SphericalTests.of({e.name: e.orthonormal for e in self.effects}, len(self.responses), self.type)


@dataclass(frozen=True, repr=False, eq=False)
class MultivariateSummary(Table):
    """The summary of `Anova` for several responses. What was not asked for is empty, or None."""

    title: str
    multivariate_tests: dict[str, MultivariateHypothesis]
    univariate: SphericalTests | ResponseTests | None
    notes: Sequence[str]

    @property
    def univariate_tests(self) -> pd.DataFrame:
        """The F tests: under sphericity, or of each response."""
        if self.univariate is None:
            raise AncovaError("This summary has no univariate tests. Give summary() univariate=True.")
        return self.univariate.to_frame()

    @property
    def sphericity_tests(self) -> pd.DataFrame:
        """Mauchly's tests."""
        return self._spherical().mauchly.to_frame()

    @property
    def pval_adjustments(self) -> pd.DataFrame:
        """The Greenhouse-Geisser and Huynh-Feldt epsilons, and the p-values under them."""
        return self._spherical().corrections.to_frame()

    def _spherical(self) -> SphericalTests:
        if not isinstance(self.univariate, SphericalTests):
            raise AncovaError("Only the univariate tests of repeated measures have this. Give Anova() idata.")
        return self.univariate

    def to_frame(self) -> pd.DataFrame:
        """The multivariate tests by term and statistic or, without them, the univariate tests."""
        if not self.multivariate_tests:
            return self.univariate_tests
        frames = {name: test.to_frame() for name, test in self.multivariate_tests.items()}
        return pd.concat(frames, names=["term", "statistic"])

    def lines(self) -> list[str]:
        lines: list[str] = []
        for name, test in self.multivariate_tests.items():
            if not lines:
                lines += ["", self.title]
                if test.contrasts is None:
                    lines += _product_lines("error", test.responses, test.hypothesis.error.products)
            lines += ["", RULE, " ", f"Term: {name} ", *test.lines_under(name, with_error=False)]
        return [*lines, *(self.univariate.lines() if self.univariate else ()), *self.notes]


def _title(type: str, effects: Sequence[Effect]) -> str:
    return f"Type {type} {'' if effects[0].contrasts is None else 'Repeated Measures '}MANOVA Tests:"


def _number_lines(rows: Sequence[str], columns: Sequence[str], values: Array) -> list[str]:
    return matrix_lines(rows, columns, [format_numbers(column) for column in values.T])


def _product_lines(source: str, names: Sequence[str], products: Array) -> list[str]:
    rows = [f"[{place},]" if name == f"[,{place}]" else name for place, name in enumerate(names, 1)]
    return ["", f"Sum of squares and products for {source}:", *_number_lines(rows, names, products)]
