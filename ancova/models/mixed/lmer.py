"""lmer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Coding, Data, RowValues
from ancova.design.building import build_rows
from ancova.design.rows import ModelFrame
from ancova.design.spec import model_spec
from ancova.fit.protocol import Fit, MeansTraits
from ancova.formula.formula import FormulaLike
from ancova.models.mixed.linear import per_row, summary, tables
from ancova.models.mixed.linear.fit import KENWARD_ROGER, NO_DF, SATTERTHWAITE, LinearMixedFit, require_lmer
from ancova.models.mixed.linear.profiles import LinearProfiles
from ancova.models.mixed.methods import MixedMethods
from ancova.models.mixed.terms import random_terms, with_random_terms

LMER_ORDER = ("formula", "data", "REML", "subset", "weights", "na.action", "offset", "contrasts")
MEANS_METHODS = {"kenward-roger": KENWARD_ROGER, "satterthwaite": SATTERTHWAITE, "asymptotic": NO_DF}


class Lmer(MixedMethods, LinearMixedFit):
    """A linear mixed model, as `lmer` returns it."""

    means_options = ("lmer_df", "mode")
    drop1_options = ("ddf",)

    lines = summary.lines
    fitted = per_row.fitted
    residuals = per_row.residuals
    anova = tables.anova
    candidate = tables.candidate
    term_tests = tables.term_tests
    hypothesis_test = tables.hypothesis_test
    summary = summary.summary

    def cases(self, frame: ModelFrame) -> per_row.LinearInfluence:
        return per_row.LinearInfluence(self, frame)

    def profiles(self, critical: float) -> LinearProfiles:
        return LinearProfiles(self, critical)

    @property
    def df_studentized(self) -> float:
        return self.df_residual - 1

    @property
    def means_traits(self) -> MeansTraits:
        return MeansTraits(df_method=next(name for name, ddf in MEANS_METHODS.items() if ddf == self.ddf))

    def for_means(self, **options: Any) -> Self:
        """As in emmeans, the default is Kenward-Roger's method. A fit by maximum likelihood has Satterthwaite's."""
        if options.get("lmer_df") and options.get("mode"):
            raise AncovaError("lmer_df and mode are two names for one argument. Give one.")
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
    return Lmer.of(build_rows(spec if REML else spec.showing(REML=False)), terms, bool(REML)).announced()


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
