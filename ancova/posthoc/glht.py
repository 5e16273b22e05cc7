"""multcomp's glht: a family of linear hypotheses, tested and bounded so that the error rate holds for all together."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ancova.anova_tables.equations import Equation, joint_rhs, read_hypotheses
from ancova.core.arguments import check_level, check_number, public
from ancova.core.errors import AncovaError, listing
from ancova.core.types import Covariance, Numbers
from ancova.diagnostics.covariance import bound_vcov, covariance_root
from ancova.fit.alternatives import check_alternative, tail_area
from ancova.fit.coefficients import wald_df
from ancova.fit.protocol import Fit, require_fit
from ancova.numerics.distributions import chisq_tail, f_tail, t_critical
from ancova.numerics.factored import Array
from ancova.numerics.multivariate_t import max_t_critical
from ancova.numerics.wald import wald_chi_square
from ancova.posthoc.adjustments import Adjustment, CriticalValue, GlobalTestChoice, adjusted
from ancova.posthoc.factor_comparisons import MAX_HYPOTHESES, Comparisons, FactorComparisons, Hypotheses, comparisons_on
from ancova.posthoc.glht_tables import GlobalTest, HypothesisFamily, Letters, SimultaneousIntervals
from ancova.posthoc.letters import GlhtSummary
from ancova.text.result import Table


@dataclass(frozen=True, repr=False, eq=False)
class Glht(Table):
    """A family of hypotheses about one fit. `root @ root.T` is the covariance of the `estimates`."""

    family: HypothesisFamily
    coefficient_names: tuple[str, ...]
    weights: Array
    estimates: Array
    root: Array
    df: float

    fewer_digits = 3

    @property
    def linfct(self) -> pd.DataFrame:
        """Each hypothesis's weights on the coefficients."""
        return pd.DataFrame(self.weights, index=self.family.names(), columns=list(self.coefficient_names), copy=True)

    @property
    def _errors(self) -> Array:
        return np.linalg.norm(self.root, axis=1)

    @property
    def _correlation(self) -> Array:
        directions = self.root / self._errors[:, None]
        return directions @ directions.T

    @property
    def _sides(self) -> int:
        return 2 if self.family.alternative == "two.sided" else 1

    def lines(self) -> list[str]:
        return self.family.estimate_lines(self.estimates, self.shown_digits())

    def to_frame(self) -> pd.DataFrame:
        """The estimates."""
        return self.coef().to_frame("Estimate")

    @public
    def coef(self) -> pd.Series:
        """The estimates.

        Returns
        -------
        Series
            One for each hypothesis.
        """
        return pd.Series(self.estimates, index=self.family.names(), copy=True)

    @public
    def vcov(self) -> pd.DataFrame:
        """The covariance of the estimates.

        Returns
        -------
        DataFrame
            A row and a column for each hypothesis.
        """
        return pd.DataFrame(self.root @ self.root.T, index=self.family.names(), columns=self.family.names())

    @public
    def summary(self, test: Adjustment | GlobalTestChoice | None = None) -> GlhtSummary | GlobalTest:
        """Test the hypotheses.

        Parameters
        ----------
        test : optional
            `adjusted(...)` or `univariate()` to test each hypothesis; `Ftest()` or `Chisqtest()` to test all at once.
            By default the single-step method.

        Returns
        -------
        GlhtSummary or GlobalTest
            The tests.
        """
        if isinstance(test, GlobalTestChoice):
            return self._global_test(test.statistic)
        if not isinstance(test, Adjustment | None):
            raise AncovaError(f'test must be adjusted("..."), univariate(), Ftest() or Chisqtest(), not {test!r}.')
        return self._tests(test or adjusted())

    def _tests(self, test: Adjustment) -> GlhtSummary:
        t = (self.estimates - self.family.rhs) / self._errors
        p = test.p_values(-t if self.family.alternative == "less" else t, self._correlation, self.df, self._sides)
        return GlhtSummary(self.family, np.column_stack([self.estimates, self._errors, t, p]), self.df, test.type)

    @public
    def cld(self, level: float = 0.05, decreasing: bool = False) -> Letters:
        """A compact letter display of the single-step tests.

        Parameters
        ----------
        level : float
            The significance level.
        decreasing : bool
            Give out the letters in reverse.

        Returns
        -------
        Letters
            The letters of each level.
        """
        return self._tests(adjusted()).cld(level, decreasing)

    def _global_test(self, statistic: str) -> GlobalTest:
        chi_square, rank = wald_chi_square(self.estimates - self.family.rhs, self.root)
        columns = {"Chisq": chi_square, "DF": rank, "Pr(>Chisq)": chisq_tail(chi_square, rank)}
        if statistic == "F":
            if math.isinf(self.df):
                raise AncovaError("An F test needs residual degrees of freedom. Use Chisqtest(), or give glht df=.")
            f = chi_square / rank
            columns = {"F": f, "DF1": rank, "DF2": self.df, "Pr(>F)": f_tail(f, rank, self.df)}
        return GlobalTest(self.family, self.estimates, {name: [value] for name, value in columns.items()})

    @public
    def confint(self, *, level: float = 0.95, calpha: CriticalValue | float | None = None) -> SimultaneousIntervals:
        """Confidence intervals for the estimates.

        Parameters
        ----------
        level : float
            The confidence level.
        calpha : float or result of univariate_calpha, optional
            The critical value, or how to find it. By default, so that the intervals hold all together.

        Returns
        -------
        SimultaneousIntervals
            Its `confint` holds the numbers.
        """
        level, alternative = check_level("level", level), self.family.alternative
        sign = -1 if alternative == "greater" else 1  # R reports the lower quantile for a lower bound
        familywise = calpha is None or (isinstance(calpha, CriticalValue) and calpha.familywise)
        if familywise:
            critical = max_t_critical(1 - level, self._correlation, self.df, self._sides)
        elif isinstance(calpha, CriticalValue):
            critical = float(t_critical(tail_area(alternative, level), self.df))
        elif isinstance(calpha, Real):
            critical = abs(check_number("calpha", calpha))
        else:
            raise AncovaError(f"calpha must be adjusted_calpha(), univariate_calpha() or a number, not {calpha!r}.")
        below = self.estimates - (np.inf if alternative == "less" else critical * self._errors)
        above = self.estimates + (np.inf if alternative == "greater" else critical * self._errors)
        table = np.column_stack([self.estimates, below, above])
        return SimultaneousIntervals(self.family, table, level, sign * critical, familywise)

    @public
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """The single-step tests, and if asked the simultaneous intervals, with broom's column names.

        Parameters
        ----------
        conf_int : bool
            Add confidence intervals.
        conf_level : float
            Their level.

        Returns
        -------
        DataFrame
            A row for each hypothesis.
        """
        frame = self._tests(adjusted()).tidy()
        if not conf_int:
            return frame
        limits = self.confint(level=conf_level).tidy()
        return pd.concat([frame.loc[:, :"estimate"], limits.loc[:, "conf.low":], frame.loc[:, "statistic":]], axis=1)


@public
def glht(
    model: Fit,
    linfct: FactorComparisons | Hypotheses | None = None,
    alternative: str | None = None,
    rhs: Numbers | None = None,
    *,
    vcov_: Covariance | None = None,
    df: float | None = None,
    **arguments: object,
) -> Glht:
    """Set up a family of hypotheses, for `summary` and `confint`.

    Parameters
    ----------
    model : Fit
        Any fitted model.
    linfct : result of mcp, str, list, dict or matrix, optional
        Comparisons of levels, strings such as "a - b >= 0", or rows of weights on the coefficients. By default each
        coefficient.
    alternative : {"two.sided", "less", "greater"}, optional
        By default, as the hypotheses' signs say.
    rhs : float or array, optional
        The values under the hypotheses. By default 0.
    vcov_ : matrix, function or str, optional
        The covariance of the coefficients, in place of the fit's own: such as `vcovHC` or "HC3".
    df : float, optional
        The degrees of freedom, or 0 for z tests. By default t tests for lm and aov, and z tests for glm and coxph.
    **arguments
        Further arguments for a `vcov_` function.

    Returns
    -------
    Glht
        The family, with its estimates.

    Examples
    --------
    >>> from ancova import lm, load_dataset, mcp
    >>> fit = lm("strength ~ diameter + machine", load_dataset("fiber"))
    >>> glht(fit, mcp(machine="Dunnett")).summary().test.round(3)
           coefficients  sigma  tstat  pvalues
    B - A         1.037  1.013  1.024    0.518
    C - A        -1.584  1.107 -1.431    0.304
    """
    fit = require_fit("glht", model)
    equations, factors, kind, levels = _hypotheses(fit, linfct)
    if not 0 < len(equations) <= MAX_HYPOTHESES:
        raise AncovaError(f"glht takes from 1 to {MAX_HYPOTHESES:,} hypotheses, and these are {len(equations):,}.")
    labels = [equation.label for equation in equations]
    alternative = _alternative(equations, alternative)
    family = HypothesisFamily(fit, labels, joint_rhs(equations, rhs), alternative, factors, kind, levels)
    weights = np.array([equation.weights for equation in equations])
    root = weights @ covariance_root(fit, bound_vcov("glht", vcov_, arguments))
    # Weights that the user puts on the estimated coefficients alone speak of the model without the aliased ones.
    is_testable = fit.null_space.is_estimable(weights) | (not factors and ~weights[:, fit.is_aliased].any(axis=1))
    for holds, problem in ((is_testable, "cannot be estimated from this fit"), (root.any(axis=1), "have no variance")):
        if not holds.all():
            raise AncovaError(f"These hypotheses {problem}: {listing(np.array(family.names())[~holds])}.")
    if df is None and fit.wald_statistic == "F":
        least = float(fit.df_of(weights).min())  # the multivariate t has one df for all
        df = int(least) if least.is_integer() else least
    return Glht(family, fit.names, weights, weights @ fit.beta, root, wald_df(fit, df))


def _hypotheses(fit: Fit, linfct: Any) -> Comparisons:
    if isinstance(linfct, FactorComparisons):
        return comparisons_on(fit, linfct)
    kept = np.eye(len(fit.names))[fit.kept]
    if linfct is None:
        return Comparisons(list(map(Equation, fit.kept_names, kept)))
    try:
        return Comparisons(read_hypotheses(linfct, fit.names))
    except AncovaError:  # an aov fit shows only its estimated coefficients, so weights may cover just those
        equations = read_hypotheses(linfct, fit.kept_names)
        return Comparisons([replace(each, weights=each.weights @ kept) for each in equations])


def _alternative(equations: list[Equation], given: str | None) -> str:
    """The alternative that all hypotheses share. An = sign leaves the choice to the argument."""
    written = {equation.alternative for equation in equations}
    if given is not None:
        written = written - {"two.sided"} | {check_alternative(given)}
    if len(written) > 1:
        raise AncovaError("All hypotheses of a family need the same sign (=, <= or >=), which alternative must match.")
    return written.pop()
