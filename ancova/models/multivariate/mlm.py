"""The fits that lm, aov and manova give for several responses, and the functions for them alone."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from ancova.anova_tables.requests import TestsHypotheses, TestsTerms
from ancova.anova_tables.term_tests import Anova
from ancova.core.arguments import only_given, public
from ancova.core.errors import AncovaError
from ancova.core.types import Coding, Data, NumberTable, RowValues
from ancova.design.building import build_rows
from ancova.design.rows import Rows
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.least_squares import has_several_responses
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse_lines
from ancova.formula.formula import FormulaLike
from ancova.models.aov.aov import AOV_ORDER, Aov, rows_for
from ancova.models.lm.fit import DEFAULT_TOL
from ancova.models.lm.lm import LinearMethods, Lm
from ancova.models.multivariate import by_response, tables
from ancova.models.multivariate.fit import MultivariateFit
from ancova.models.multivariate.results import MultivariateTests
from ancova.models.multivariate.term_tests import WITHIN_OPTIONS, hypothesis_test, term_tests
from ancova.models.stored_parts import unless_singular

ONE_RESPONSE = 'Take one response at a time, as in update(fit, "y1 ~ .").'
FOR_ONE_RESPONSE = (
    *("AIC", "BIC", "logLik", "deviance", "add1", "drop1", "step", "TukeyHSD", "plot", "plot_fit"),
    *("augment", "cooks_distance", "hatvalues", "rstandard", "rstudent", "vcovHC", "vif"),
)


class Mlm(MultivariateFit, TestsTerms, TestsHypotheses):
    """A linear model of several responses, as `lm` returns it."""

    own_arguments = Lm.own_arguments
    means_options = ("mult_names", "mult_levs")
    term_options = (*WITHIN_OPTIONS, "imatrix")
    hypothesis_options = (*WITHIN_OPTIONS, "iterms", "P", "title")
    instead = dict.fromkeys(FOR_ONE_RESPONSE, ONE_RESPONSE)
    # What `update` gives when it leaves one response.
    of_one_response: ClassVar[type[Lm | Aov]] = Lm

    anova = tables.anova
    fitted = by_response.fitted
    hypothesis_test = hypothesis_test
    predict = by_response.predict
    residuals = by_response.residuals
    summary = summary_lm = by_response.lm_summaries
    summary_aov = by_response.aov_summaries
    term_tests = term_tests

    @property
    def coefficients(self) -> pd.DataFrame:
        """R's `$coefficients`, with NaN where aliased."""
        return self.coef(complete=True)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        kind = type(self) if has_several_responses(rows) else self.of_one_response
        return cast(Self, kind.of(rows, own_arguments.get("tol", self.tol)))

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        return unless_singular(super().updated(spec, **own_arguments))

    def for_means(self, **options: Any) -> Fit:
        if "mult_levs" in options and "mult_names" in options:
            raise AncovaError("Give mult_names or mult_levs, not both: mult_levs names its factors itself.")
        factors = {options["mult_names"]: self.responses} if "mult_names" in options else options.get("mult_levs")
        return self if factors is None else self.with_response_factors(factors)

    @public
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
        """One row for each response and coefficient, with broom's column names.

        Parameters
        ----------
        conf_int : bool
            Add the intervals of `confint`.
        conf_level : float
            Their confidence level.
        exponentiate : bool
            Give the estimates and intervals as ratios, as for responses on a log scale.

        Returns
        -------
        DataFrame
            Its first columns are `response` and `term`.
        """
        table, columns = super().tidy(conf_int, conf_level, exponentiate), self.design.names
        table.insert(0, "response", np.repeat(self.responses, len(columns)).tolist())
        return table.assign(term=list(columns) * len(self.responses))


class Maov(Mlm):
    """An analysis of variance of each of several responses, as `aov` returns it."""

    of_one_response = Aov
    summary = by_response.aov_summaries  # type: ignore[assignment]

    def lines(self) -> list[str]:
        return by_response.aov_lines(self, self.call)


class ManovaFit(Maov):
    """A multivariate analysis of variance, as `manova` returns it."""

    summary = tables.summary_manova  # type: ignore[assignment]

    @property
    def call(self) -> str:
        return "\n".join(deparse_lines(self.spec.call.as_typed))

    @public
    def tidy(self, test: str = "Pillai", intercept: bool = False) -> pd.DataFrame:  # type: ignore[override]
        """The table of the summary, with broom's column names.

        Parameters
        ----------
        test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}
            The statistic.
        intercept : bool
            Give the intercept a row too.

        Returns
        -------
        DataFrame
            A row for each term, and one for the residuals.
        """
        return tables.summary_manova(self, test, intercept).tidy()


OF_SEVERAL: dict[type[LinearMethods], type[Mlm]] = {Lm: Mlm, Aov: Maov}


@public
def manova(
    formula: FormulaLike | Fit,
    data: Data | None = None,
    *,
    contrasts: Mapping[str, Coding] | None = None,
    subset: RowValues | None = None,
    weights: RowValues | None = None,
    na_action: str | None = None,
    offset: RowValues | None = None,
    tol: float = DEFAULT_TOL,
    data_name: str | None = None,
) -> ManovaFit:
    """Fit a multivariate analysis of variance or covariance. Its `summary` tests each term on all responses together.

    Parameters
    ----------
    formula : str or Fit
        An R formula with several responses, such as "cbind(y1, y2) ~ baseline + group"; or an `lm` fit of one, alone.
    data : DataFrame, optional
        Where to look for the formula's variables first. It may be a Dask frame.
    contrasts : dict, optional
        The coding of some factors, such as {"dose": "contr.sum"}.
    subset : str or array, optional
        The rows to use, such as "age > 30".
    weights : str or array, optional
        Weights inversely proportional to the variances.
    na_action : str, optional
        What to do with rows that lack any response or predictor: "na.omit", "na.exclude" or "na.fail".
    offset : str or array, optional
        A known part of every response.
    tol : float
        A column is aliased if earlier ones leave less than this share of it.
    data_name : str, optional
        The name of the data in the printed call.

    Returns
    -------
    ManovaFit
        The fit, for `summary`, `summary_aov`, `Anova`, `emmeans` and the rest.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> fit = manova("cbind(Sepal.Length, Petal.Length) ~ Species", load_dataset("iris"))
    >>> fit.summary()["Pillai"].round(4).to_dict()
    {'Species': 0.9885, 'Residuals': nan}
    """
    if isinstance(formula, Fit):
        others = (data, contrasts, subset, weights, na_action, offset, data_name)
        if tol is not DEFAULT_TOL or any(other is not None for other in others):
            raise AncovaError("manova() takes a fit alone, or a formula with the other arguments.")
        return ManovaFit.of(rows_for("manova", formula), tables.require_multivariate("manova", formula).tol)
    spec = model_spec(
        "manova", AOV_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    if spec.formula.calls_to("Error"):
        raise AncovaError("manova() takes no Error() term. For repeated measures, use aov_car() or Anova(idata=).")
    rows = build_rows(spec if tol is DEFAULT_TOL else spec.showing(tol=tol))
    if not has_several_responses(rows):
        raise AncovaError('need multiple responses, as in "cbind(y1, y2) ~ group". For one, use aov().')
    return ManovaFit.of(rows, tol)


@public
def Manova(
    mod: Fit,
    type: str | int = "II",
    test_statistic: str | None = None,
    *,
    idata: Data | None = None,
    idesign: FormulaLike | None = None,
    icontrasts: tuple[str, str] | None = None,
    imatrix: Mapping[str, NumberTable] | None = None,
) -> MultivariateTests:
    """Type II or III tests of several responses, which may be repeated measures. `Anova` takes the same arguments.

    Parameters
    ----------
    mod : Fit
        A fit of `lm` with several responses, or of `manova`.
    type : {"II", "III", 2, 3}
        Type III tests the terms within subjects on the average of the groups, at the means of any covariates.
    test_statistic : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}, optional
        By default "Pillai". The result's `summary` has them all.
    idata : DataFrame, optional
        For repeated measures: a row for each response, with the factors that say when or how it was measured.
    idesign : str, optional
        The terms within subjects, as a formula on `idata`, such as "~ phase * hour".
    icontrasts : pair of str, optional
        The codings of its plain and ordered factors; by default "contr.sum" and "contr.poly".
    imatrix : dict, optional
        In place of `idata` and `idesign`: for each term within subjects, its contrasts, with a row for each response.

    Returns
    -------
    MultivariateTests
        A row for each term. Its `summary` adds the univariate tests and corrections of repeated measures.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("cbind(pre.1, post.1, fup.1) ~ treatment", load_dataset("OBrienKaiser"))
    >>> Manova(fit, idata={"phase": ["pre", "post", "fup"]}, idesign="~ phase")["Pr(>F)"].round(3).to_dict()
    {'(Intercept)': 0.0, 'treatment': 0.13, 'phase': 0.0, 'treatment:phase': 0.055}
    """
    fit = tables.require_multivariate("Manova", mod)
    given = only_given(idata=idata, idesign=idesign, icontrasts=icontrasts, imatrix=imatrix)
    return cast(MultivariateTests, Anova(fit, type, test_statistic, **given))
