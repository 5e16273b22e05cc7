"""The choices for a glht's `summary(test=...)` and `confint(calpha=...)`."""

from dataclasses import dataclass

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.numerics.adjusted_p import P_ADJUST_METHODS
from ancova.numerics.multiplicity import family_p
from ancova.numerics.multivariate_t import max_t_tail
from ancova.posthoc.glht_tables import SINGLE_STEP, UNIVARIATE
from ancova.posthoc.step_down import STEP_DOWN_METHODS, step_down_p


@dataclass(frozen=True)
class Adjustment:
    """A way to get a p-value for each hypothesis of a family."""

    type: str

    def p_values(self, t: np.ndarray, correlation: np.ndarray, df: float, sides: int) -> np.ndarray:
        """With one side, it is large t that speak against the hypotheses."""
        if self.type == SINGLE_STEP:
            return max_t_tail(t, correlation, df, sides)
        if self.type in STEP_DOWN_METHODS:
            return step_down_p(t, correlation, df, sides, self.type)
        return family_p("none" if self.type == UNIVARIATE else self.type, t, df, sides)


@dataclass(frozen=True)
class GlobalTestChoice:
    """The request for one test of a whole family, by its "F" or "Chisq" statistic."""

    statistic: str


@dataclass(frozen=True)
class CriticalValue:
    """The request for intervals that hold all together, or each on its own."""

    familywise: bool


@public
def adjusted(type: str = SINGLE_STEP) -> Adjustment:
    """Tell a glht's summary how to adjust p-values.

    Parameters
    ----------
    type : str
        "single-step", "Shaffer", "Westfall", "free", or a method of `p_adjust`.

    Returns
    -------
    Adjustment
        To give to `summary` as `test`.

    Examples
    --------
    >>> from ancova import aov, glht, load_dataset, mcp
    >>> pairs = glht(aov("weight ~ group", load_dataset("PlantGrowth")), mcp(group="Tukey"))
    >>> pairs.summary(adjusted("Shaffer")).test.pvalues.round(4).tolist()
    [0.1944, 0.0877, 0.0134]
    """
    return Adjustment(match_choice("type", type, (SINGLE_STEP, *STEP_DOWN_METHODS, *P_ADJUST_METHODS)))


@public
def univariate() -> Adjustment:
    """Ask a glht's summary for p-values without adjustment.

    Returns
    -------
    Adjustment
        To give to `summary` as `test`.

    Examples
    --------
    >>> from ancova import glht, lm, load_dataset
    >>> glht(lm("mpg ~ wt + qsec", load_dataset("mtcars"))).summary(univariate()).test.pvalues.round(4).tolist()
    [0.0008, 0.0, 0.0015]
    """
    return Adjustment(UNIVARIATE)


@public
def Ftest() -> GlobalTestChoice:
    """Ask a glht's summary for one F test of all its hypotheses.

    Returns
    -------
    GlobalTestChoice
        To give to `summary` as `test`.

    Examples
    --------
    >>> from ancova import aov, glht, load_dataset, mcp
    >>> glht(aov("weight ~ group", load_dataset("PlantGrowth")), mcp(group="Tukey")).summary(Ftest()).to_frame()
              F  DF1  DF2   Pr(>F)
    0  4.846088    2   27  0.01591
    """
    return GlobalTestChoice("F")


@public
def Chisqtest() -> GlobalTestChoice:
    """Ask a glht's summary for one chi-square test of all its hypotheses.

    Returns
    -------
    GlobalTestChoice
        To give to `summary` as `test`.

    Examples
    --------
    >>> from ancova import aov, glht, load_dataset, mcp
    >>> glht(aov("weight ~ group", load_dataset("PlantGrowth")), mcp(group="Tukey")).summary(Chisqtest()).to_frame()
          Chisq  DF  Pr(>Chisq)
    0  9.692176   2    0.007859
    """
    return GlobalTestChoice("Chisq")


@public
def adjusted_calpha() -> CriticalValue:
    """Ask a glht's confint for intervals that hold all together, which is the default.

    Returns
    -------
    CriticalValue
        To give to `confint` as `calpha`.

    Examples
    --------
    >>> from ancova import aov, glht, load_dataset, mcp
    >>> pairs = glht(aov("weight ~ group", load_dataset("PlantGrowth")), mcp(group="Tukey"))
    >>> round(pairs.confint(calpha=adjusted_calpha()).calpha, 4)
    2.4794
    """
    return CriticalValue(familywise=True)


@public
def univariate_calpha() -> CriticalValue:
    """Ask a glht's confint for intervals that each hold on their own.

    Returns
    -------
    CriticalValue
        To give to `confint` as `calpha`.

    Examples
    --------
    >>> from ancova import aov, glht, load_dataset, mcp
    >>> pairs = glht(aov("weight ~ group", load_dataset("PlantGrowth")), mcp(group="Tukey"))
    >>> round(pairs.confint(calpha=univariate_calpha()).calpha, 4)
    2.0518
    """
    return CriticalValue(familywise=False)
