"""Tests beyond the sequential table: types II and III, linear hypotheses, post-hoc comparisons and effect sizes."""

from ancova.hypotheses.adjustments import Chisqtest, Ftest, adjusted, adjusted_calpha, univariate, univariate_calpha
from ancova.hypotheses.effect_sizes import eta_squared, omega_squared
from ancova.hypotheses.factor_comparisons import mcp
from ancova.hypotheses.general import glht
from ancova.hypotheses.linear_hypothesis import linearHypothesis
from ancova.hypotheses.mean_tables import model_tables
from ancova.hypotheses.regions import johnson_neyman
from ancova.hypotheses.term_tests import Anova
from ancova.hypotheses.tukey import TukeyHSD

__all__ = [
    "Anova",
    "Chisqtest",
    "Ftest",
    "TukeyHSD",
    "adjusted",
    "adjusted_calpha",
    "eta_squared",
    "glht",
    "johnson_neyman",
    "linearHypothesis",
    "mcp",
    "model_tables",
    "omega_squared",
    "univariate",
    "univariate_calpha",
]
