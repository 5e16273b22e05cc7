"""polr."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ancova.anova_tables.requests import TermRequest, TestsTerms
from ancova.anova_tables.term_tables import TermTests, chi_square_table, deviance_heading, likelihood_ratio_table
from ancova.core.arguments import match_choice, only_given, public
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Coding, Data, RowValues, Vector
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.comparison import comparable
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import FormulaLike
from ancova.models.methods import FitMethods
from ancova.models.ordinal import prediction, profiles, summary
from ancova.models.ordinal.means import OrdinalMeans
from ancova.models.ratio_table import RatioTable, ratio_table
from ancova.models.stored_parts import with_flags
from ancova.selection.refitted import RefittedCandidate

POLR_ORDER = ("formula", "data", "weights", "start", "subset", "na.action", "contrasts", "Hess", "model", "method")


class Polr(FitMethods, OrdinalMeans, SelectableFit, AugmentableFit, TestsTerms):
    """An ordinal regression, as `polr` returns it."""

    own_arguments = ("start", "Hess", "model", "method")

    augmented = prediction.augmented
    confint = profiles.confint
    fitted = prediction.fitted
    glance = summary.glance
    lines = summary.lines
    predict = prediction.predict
    tidy = summary.tidy
    summary = summary.summary

    @public
    def coef(self, complete: bool = False) -> pd.Series:
        """The slopes. The thresholds are in `zeta`.

        Parameters
        ----------
        complete : bool
            Keep the aliased ones, as NaN.
        """
        return super().coef(complete).iloc[: -len(self.cuts)]

    @public
    def vcov(self, complete: bool = False) -> pd.DataFrame:
        """The covariance of the slopes and the thresholds.

        Parameters
        ----------
        complete : bool
            Keep the rows and columns of aliased slopes, as NaN.
        """
        return super().vcov(complete)

    @public
    def anova(self, *others: "Polr", test: str = "Chisq") -> RatioTable:
        """Likelihood ratio tests between nested fits, from the smallest to the largest.

        Parameters
        ----------
        *others : Polr
            One or more further fits to the same rows.
        test : {"Chisq", "none"}
            Whether to add p-values.

        Returns
        -------
        RatioTable
            A row for each fit.
        """
        if not others:
            raise AncovaError('anova is not implemented for a single "polr" object. Use Anova(), or give two fits.')
        fits = comparable(self, others, Polr)
        if len({fit.method for fit in fits}) > 1:
            raise AncovaError("Fits by different methods are not nested. Compare them with AIC().")

        def described(fit: Polr) -> dict[str, float]:
            return {"Resid. df": fit.df_residual, "Resid. Dev": fit.deviance}

        tests = match_choice("test", test, ("Chisq", "none")) == "Chisq"
        return ratio_table("ordinal regression models", fits, described, "   Df", tests)

    def term_tests(self, request: TermRequest) -> TermTests:
        if request.choose_statistic("LR", "Wald") == "Wald":
            return chi_square_table(self, request)
        return likelihood_ratio_table(self, request, deviance_heading(self, request.type))

    def candidate(self) -> Candidate:
        return RefittedCandidate(self, self.formula)


@public
def polr(
    formula: FormulaLike,
    data: Data | None = None,
    weights: RowValues | None = None,
    start: Vector | None = None,
    *,
    subset: RowValues | None = None,
    na_action: str | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    Hess: bool | None = None,
    model: bool | None = None,
    method: str | None = None,
    data_name: str | None = None,
) -> Polr:
    """Fit a proportional odds model, or another cumulative link model, to an ordered response.

    The chance of level k or a lower one is F(zeta[k] - eta), so a positive slope favours the higher levels.

    Parameters
    ----------
    formula : str
        The model in R's notation. The response is a factor of 3 or more levels, from the lowest to the highest.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    weights : str or array-like, optional
        How many cases each row stands for: an R expression on the data, or a value for each row.
    start : array-like, optional
        Starting values: the slopes, and then the thresholds.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".
    contrasts : dict, optional
        The coding of some factors, as in {"group": "contr.sum"}.
    Hess, model : bool, optional
        In R, which parts the fit stores. Here they are always at hand, so these only show in the printed call.
    method : str, optional
        What gives F: "logistic" (the default), "probit", "loglog", "cloglog" or "cauchit".
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    Polr
        The fit, for `summary`, `Anova`, `confint`, `predict`, `emmeans` and the rest.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> polr("Sat ~ Infl", load_dataset("housing"), weights="Freq").coef().round(3).to_dict()
    {'InflMedium': 0.564, 'InflHigh': 1.249}
    """
    spec = model_spec(
        "polr", POLR_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts,
    )  # fmt: skip
    if not spec.formula.intercept:
        warn("an intercept is needed and assumed")
    given = only_given(start=start, method=method)
    spec = replace(with_flags(spec, Hess=Hess, model=model).showing(**given), implicit_intercept=True)
    return Polr.of(build_rows(spec), "logistic" if method is None else method, start)
