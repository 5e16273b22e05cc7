"""The fit that aov_ez and aov_car return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ancova.anova_tables.requests import SplitsVariance, TermRequest, TestsTerms
from ancova.anova_tables.term_tables import TermTests
from ancova.anova_tables.term_tests import TYPES
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.design.design import INTERCEPT
from ancova.design.spec import ModelSpec
from ancova.design.values import Matrix
from ancova.fit.protocol import Fit
from ancova.models.multivariate import by_response
from ancova.models.multivariate.fit import MultivariateFit
from ancova.models.multivariate.hypotheses import STATISTICS
from ancova.models.multivariate.results import MultivariateSummary, MultivariateTests
from ancova.models.multivariate.term_tests import tests_of_terms
from ancova.models.repeated.layout import Layout
from ancova.models.repeated.table import EffectTable, NiceTable, Settings
from ancova.text.anova_table import StrataSummary
from ancova.text.wording import in_words


@dataclass(frozen=True, eq=False, repr=False)
class RepeatedAnova(MultivariateFit, TestsTerms, SplitsVariance):
    """An analysis of variance of subjects, as `aov_ez` returns it. Its coefficients are those of each occasion.

    `centred` is the same model with the covariates centred, on which the terms are tested.
    """

    id: str
    dv: str
    everyone: Layout
    contrasts: Mapping[str, Matrix]
    variables: Mapping[str, Sequence[str]]
    centred: MultivariateFit
    notes: Sequence[str]
    type: str  # as the user wrote it, "3" or "III"
    settings: Settings

    means_options = ("model",)
    instead = {"mauchly_test": "summary(fit) has Mauchly's test of each effect within subjects."}  # noqa: RUF012

    @cached_property
    def Anova(self) -> MultivariateTests:
        """The multivariate tests, which do not assume sphericity."""
        return self._tests(TYPES[self.type], STATISTICS[0])

    def _tests(self, type: str, statistic: str) -> MultivariateTests:
        type = type if self.formula.terms else "III"
        return tests_of_terms(self.centred, type, self.contrasts, statistic, self.notes if type == "III" else ())

    def term_tests(self, request: TermRequest) -> MultivariateTests:
        request.refuse("Anova() of an aov_ez fit", "vcov_")
        return self._tests(request.type, request.choose_statistic(*STATISTICS))

    @property
    def anova_table(self) -> EffectTable:
        """The printed table, in numbers."""
        return self._table({})

    @property
    def dropped(self) -> list[str]:
        """The subjects that were left out for a missing value."""
        return self.everyone.dropped

    @property
    def layout(self) -> Layout:
        return self.everyone.complete

    @property
    def long(self) -> pd.DataFrame:
        """The data with one row for each subject and occasion. The subjects that were dropped are in it too."""
        return self.everyone.long(self.id, self.dv)

    @property
    def text(self) -> str:
        """The results in sentences, in APA style."""
        covariates = [name for name, shape in self.design.shapes.items() if shape.levels is None]
        design = "a mixed" if len(covariates) < len(self.design.shapes) else "a repeated-measures"
        kind = design if self.layout.within else "an"
        opening = f"In {kind} analysis of {'covariance' if covariates else 'variance'} of {self.formula.response_label}"
        adjusting = f" adjusting for {in_words(covariates)}" if covariates else ""
        return self.anova_table.sentences(opening + adjusting, self.nobs)

    def _table(self, changes: Mapping[str, Any]) -> EffectTable:
        settings = self.settings.changed(changes)
        adjusted = "" if settings.p_adjust_method == "none" else f", {settings.p_adjust_method}-adjusted"
        heading = [f"Anova Table (Type {self.type} tests{adjusted})", "", f"Response: {self.dv}"]
        return EffectTable.of(self.Anova, self.variables, settings, heading)

    def lines(self) -> list[str]:
        return self.nice().lines()

    @public
    def anova(
        self,
        es: str | Sequence[str] = "ges",
        observed: str | Sequence[str] = (),
        correction: str = "GG",
        MSE: bool = True,
        intercept: bool = False,
        p_adjust_method: str | None = None,
    ) -> EffectTable:
        """The table of effects, in numbers. As in afex it has its own defaults; `anova_table` is the fit's table.

        Parameters
        ----------
        es : {"ges", "pes", "none"} or list of these
            The effect size: generalized or partial eta squared.
        observed : str or list of str, optional
            The variables that were observed and not assigned, for generalized eta squared.
        correction : {"GG", "HF", "none"}
            The correction for sphericity: Greenhouse-Geisser or Huynh-Feldt.
        MSE, intercept : bool
            Show the errors' mean squares; and a row for the intercept.
        p_adjust_method : str, optional
            Adjust the p-values across the effects, by a method of `p_adjust`; by default as in the fit's table.

        Returns
        -------
        EffectTable
            Index it by column.
        """
        shown = {"es": es, "observed": observed, "MSE": MSE, "intercept": intercept}
        return self._table(shown | {"correction": correction, "p_adjust_method": p_adjust_method})

    def nice(self, **arguments: object) -> NiceTable:
        """The table as it prints, for a paper.

        Parameters
        ----------
        **arguments
            Those of the `anova` method, such as `es="pes"` or `correction="HF"`. The others stay as in the fit.

        Returns
        -------
        NiceTable
            With `to_markdown`, `to_latex` and `to_html`.
        """
        return NiceTable(self._table(arguments))

    @public
    def summary(self) -> MultivariateSummary | EffectTable:
        """The tests under sphericity, Mauchly's tests of it, and both corrections.

        Returns
        -------
        MultivariateSummary or EffectTable
            The table of effects, if no factor is within subjects.
        """
        return self.Anova.summary(multivariate=False) if self.layout.within else self.anova_table

    @public
    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """The table of effects, with broom's column names.

        Returns
        -------
        DataFrame
            A row for each effect.
        """
        return self.anova_table.tidy()

    @public
    def fitted(self) -> pd.Series:
        """The fitted values.

        Returns
        -------
        Series
            Indexed by subject and occasion.
        """
        return self._long(by_response.fitted(self))

    @public
    def residuals(self) -> pd.Series:
        """Observed minus fitted values. They include each subject's own level.

        Returns
        -------
        Series
            Indexed by subject and occasion.
        """
        return self._long(by_response.residuals(self))

    def _long(self, wide: pd.DataFrame) -> pd.Series:
        factors = {self.id: self.layout.subjects, **self.layout.within}
        index = pd.MultiIndex.from_product(list(factors.values()), names=list(factors))
        return pd.Series(wide.to_numpy().ravel(), index)

    def variance_table(self) -> TermTests | StrataSummary:
        strata = {}
        for within in self.contrasts:
            effects = {e.name: e.orthonormal for e in self.Anova.effects if e.within == within}
            error = next(iter(effects.values())).error
            sums = [effect.sums_of_squares.sum() for effect in effects.values()] + [error.sums_of_squares.sum()]
            dfs = [effect.df for effect in effects.values()] + [error.df]
            columns = {"Sum Sq": np.array(sums), "Df": error.size * np.array(dfs)}
            name = self.id if within == INTERCEPT else f"{self.id}:{within}"
            strata[name] = TermTests([], [*effects, "Residuals"], columns, type=TYPES[self.type])
        return StrataSummary(strata) if self.layout.within else strata[self.id]

    def for_means(self, **options: Any) -> Fit:
        if match_choice("model", options.get("model", "multivariate"), ("multivariate", "univariate")) == "univariate":
            raise AncovaError('For means from the univariate model, fit aov("y ~ a * b + Error(id/b)").')
        return self

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> NoReturn:
        raise AncovaError("update() does not apply to a fit of aov_ez() or aov_car(). Call the function again.")
