"""lm, and the methods that it shares with aov."""

from collections.abc import Mapping
from typing import Any

from ancova.anova_tables.requests import SplitsVariance, TestsHypotheses, TestsTerms
from ancova.core.arguments import public
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import Formula
from ancova.models.lm import prediction, summary, tables
from ancova.models.lm.fit import DEFAULT_TOL, LinearFit
from ancova.models.lm.neighbours import LinearCandidate
from ancova.models.lm.term_tests import hypothesis_test, term_tests
from ancova.models.methods import FitMethods

LM_ORDER = ("formula", "data", "subset", "weights", "na.action", "contrasts", "offset", "tol")


class LinearMethods(FitMethods, LinearFit, SelectableFit, AugmentableFit, TestsTerms, TestsHypotheses, SplitsVariance):
    term_options = ("error",)
    augment_options = ("interval", "conf_level")

    augmented = prediction.augmented
    anova = tables.anova
    term_tests = term_tests
    hypothesis_test = hypothesis_test
    variance_table = tables.anova
    fitted = prediction.fitted
    predict = prediction.predict
    residuals = prediction.residuals

    def candidate(self) -> Candidate:
        return LinearCandidate.of(self)


class Lm(LinearMethods):
    """A linear model, as `lm` returns it."""

    cluster_correction = "HC1"

    glance = summary.glance
    summary = summary.lm_summary


@public
def lm(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    *,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
    tol: float = DEFAULT_TOL,
    data_name: str | None = None,
) -> Lm:
    """Fit a linear model by least squares.

    `subset`, `weights` and `offset` are R expressions on the data, such as "age > 30", or arrays or Series. Weights are
    inverse variances. A column whose independent part is under `tol` of its length is aliased.

    >>> from ancova import load_dataset
    >>> teengamb = load_dataset("teengamb")
    >>> lm("gamble ~ sex + income", teengamb).coef().round(2).to_dict()
    {'(Intercept)': -17.59, 'sexMale': 21.63, 'income': 5.17}
    """
    spec = model_spec(
        "lm", LM_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    return Lm.of(build_rows(spec if tol is DEFAULT_TOL else spec.showing(tol=tol)), tol)
