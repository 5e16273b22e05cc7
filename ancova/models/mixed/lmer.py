"""lmer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from ancova.anova_tables.requests import TestsHypotheses, TestsTerms
from ancova.core.arguments import match_choice, public
from ancova.core.types import Coding, Data, RowValues
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.influence import InfluenceFit
from ancova.fit.neighbours import SelectableFit
from ancova.fit.protocol import Fit, MeansTraits
from ancova.fit.units import UnitsFit
from ancova.formula.formula import FormulaLike
from ancova.models.methods import FitMethods
from ancova.models.mixed import effects, per_row, profiles, summary, tables, tidying, units, variances
from ancova.models.mixed.fit import KENWARD_ROGER, NO_DF, SATTERTHWAITE, LinearMixedFit, require_lmer
from ancova.models.mixed.terms import random_terms, with_random_terms

LMER_ORDER = ("formula", "data", "REML", "subset", "weights", "na.action", "offset", "contrasts")
MEANS_METHODS = {"kenward-roger": KENWARD_ROGER, "satterthwaite": SATTERTHWAITE, "asymptotic": NO_DF}


class Lmer(
    FitMethods, LinearMixedFit, SelectableFit, InfluenceFit, AugmentableFit, UnitsFit, TestsTerms, TestsHypotheses
):
    """A linear mixed model, as `lmer` returns it."""

    means_options = ("lmer_df", "mode")
    drop1_options = ("ddf",)

    lines = summary.lines
    coef = effects.coef  # type: ignore[assignment]  # as in lme4, it is by level
    VarCorr = variances.VarCorr
    confint = profiles.confint
    tidy = tidying.tidy
    glance = tidying.glance
    paper_statistics = tidying.paper_statistics
    predict = per_row.predict
    fitted = per_row.fitted
    residuals = per_row.residuals
    simulate = per_row.simulate
    cases = per_row.cases
    augmented = per_row.augmented
    units = units.units
    anova = tables.anova
    candidate = tables.candidate
    term_tests = tables.term_tests
    hypothesis_test = tables.hypothesis_test
    summary = summary.summary

    @property
    def means_traits(self) -> MeansTraits:
        return MeansTraits(df_method=next(name for name, ddf in MEANS_METHODS.items() if ddf == self.ddf))

    def for_means(self, **options: Any) -> Self:
        """As in emmeans, the default is Kenward-Roger's method. A fit by maximum likelihood has Satterthwaite's."""
        name = options.get("lmer_df") or options.get("mode") or ("kenward" if self.is_restricted else "satterthwaite")
        return self.using(MEANS_METHODS[match_choice("lmer_df", str(name).lower(), MEANS_METHODS)])


@public
def lmer(
    formula: FormulaLike,
    data: Data | None = None,
    REML: bool = True,
    *,
    subset: RowValues | None = None,
    weights: RowValues | None = None,
    na_action: str | None = None,
    offset: RowValues | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    data_name: str | None = None,
) -> Lmer:
    """Fit a linear mixed model, which prints and tests as lmerTest's does.

    Parameters
    ----------
    formula : str
        Fixed terms as for `lm`, and random terms: `(1 | g)` for an intercept of each group, `(x | g)` for a slope
        too, `(x || g)` for the two uncorrelated, `(1 | a/b)` for b nested in a, and `(1 | a:b)` for their combinations.
    data : DataFrame, optional
        The variables; a Dask frame is read partition by partition.
    REML : bool
        Estimate the variances by restricted maximum likelihood. False gives maximum likelihood.
    subset : str or array, optional
        The rows to use: an R expression on the data, such as "age > 30", or true or false for each row.
    weights : str or array, optional
        Each row's residual variance is sigma squared over its weight.
    na_action : {"na.omit", "na.exclude", "na.fail"}, optional
        What becomes of rows with missing values.
    offset : str or array, optional
        A part of the mean that is known.
    contrasts : dict, optional
        The coding of some factors, such as `{"group": "contr.sum"}`.
    data_name : str, optional
        The name of the data in printed text.

    Returns
    -------
    Lmer
        The fit, for `summary`, `anova`, `emmeans`, `VarCorr`, `ranef`, `predict` and the rest.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> fit = lmer("Reaction ~ Days + (Days | Subject)", load_dataset("sleepstudy"))
    >>> fit.summary().coefficients.loc["Days", ["Estimate", "Std. Error", "df"]].round(2).tolist()
    [10.47, 1.55, 17.0]
    """
    spec = model_spec(
        "lmer", LMER_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, offset=offset, contrasts=contrasts,
    )  # fmt: skip
    spec = with_random_terms(spec)
    terms = random_terms(spec.formula)
    fit = Lmer.of(build_rows(spec if REML else spec.showing(REML=False)), terms, bool(REML))
    fit.announce()
    return fit


@public
def REMLcrit(object: Fit) -> float:
    """Minus twice the restricted log-likelihood of a linear mixed model, at its estimates.

    Parameters
    ----------
    object : Fit
        A fit from `lmer`.

    Returns
    -------
    float

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(REMLcrit(lmer("Yield ~ (1 | Batch)", load_dataset("Dyestuff"))), 2)
    319.65
    """
    point = require_lmer("REMLcrit", object).point
    return replace(point.likelihood, is_restricted=True).at(point.spreads).criterion
