"""lm, and the methods that it shares with aov."""

from collections.abc import Mapping
from typing import Any, Self, cast

from ancova.anova_tables.requests import SplitsVariance, TestsHypotheses, TestsTerms
from ancova.core.arguments import match_choice, only_given, public
from ancova.core.types import Coding, Data, RowValues
from ancova.design.building import build_rows
from ancova.design.rows import Rows
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.least_squares import has_several_responses
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import FormulaLike
from ancova.models.aov.tables import aov_summary
from ancova.models.lm import prediction, summary
from ancova.models.lm.anova import anova
from ancova.models.lm.fit import DEFAULT_TOL, LinearFit
from ancova.models.lm.neighbours import LinearCandidate
from ancova.models.lm.term_tests import hypothesis_test, term_tests
from ancova.models.methods import FitMethods
from ancova.models.stored_parts import STORED_PARTS, unless_singular, with_flags

FLAGS = (*STORED_PARTS, "qr", "singular.ok")
LM_ORDER = ("formula", "data", "subset", "weights", "na.action", "method", *FLAGS, "contrasts", "offset", "tol")


class LinearMethods(FitMethods, LinearFit, SelectableFit, AugmentableFit, TestsTerms, TestsHypotheses, SplitsVariance):
    own_arguments = ("tol", *STORED_PARTS, "qr", "singular_ok")
    term_options = ("error",)
    augment_options = ("interval", "conf_level")

    augmented = prediction.augmented
    anova = variance_table = anova
    term_tests = term_tests
    hypothesis_test = hypothesis_test
    fitted = prediction.fitted
    predict = prediction.predict
    residuals = prediction.residuals
    simulate = prediction.simulate
    summary_aov = aov_summary
    summary_lm = summary.lm_summary

    @classmethod
    def of(cls, rows: Rows, tol: float = DEFAULT_TOL) -> Self:
        if not has_several_responses(rows):
            return super().of(rows, tol)
        from ancova.models.multivariate.mlm import OF_SEVERAL  # noqa: PLC0415 (it builds on this module)

        return cast(Self, OF_SEVERAL[cls].of(rows, tol))  # editors are told of the usual kind of fit

    def candidate(self) -> Candidate:
        return LinearCandidate.of(self)

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        return unless_singular(super().updated(spec, **own_arguments))


class Lm(LinearMethods):
    """A linear model, as `lm` returns it."""

    cluster_correction = "HC1"

    glance = summary.glance
    summary = summary.lm_summary


@public
def lm(
    formula: FormulaLike,
    data: Data | None = None,
    subset: RowValues | None = None,
    weights: RowValues | None = None,
    na_action: str | None = None,
    *,
    method: str | None = None,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    qr: bool | None = None,
    singular_ok: bool | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    offset: RowValues | None = None,
    tol: float = DEFAULT_TOL,
    data_name: str | None = None,
) -> Lm:
    """Fit a linear model by least squares.

    Parameters
    ----------
    formula : str
        The model in R's notation, such as "y ~ group * x". For several responses, "cbind(y1, y2) ~ group * x".
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    weights : str or array-like, optional
        Inverse variances: an R expression on the data, such as "1/x", or a value for each row.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".
    method : str, optional
        "qr", which is R's only method.
    model, x, y, qr : bool, optional
        In R, which parts the fit stores. Here they are always at hand, so these only show in the printed call.
    singular_ok : bool, optional
        False refuses a model with aliased coefficients.
    contrasts : dict, optional
        The coding of some factors, as in {"group": "contr.sum"}.
    offset : str or array-like, optional
        A known part of the linear predictor, for each row.
    tol : float, default DEFAULT_TOL
        A column whose independent part is under this share of its length is aliased.
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    Lm
        The fit, for `summary`, `anova`, `predict`, `emmeans` and the rest.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> teengamb = load_dataset("teengamb")
    >>> lm("gamble ~ sex + income", teengamb).coef().round(2).to_dict()
    {'(Intercept)': -17.59, 'sexMale': 21.63, 'income': 5.17}
    """
    given = only_given(subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset)
    spec = model_spec("lm", LM_ORDER, formula, data, data_name, **given)
    spec = with_flags(spec, model=model, x=x, y=y, qr=qr, singular_ok=singular_ok)
    if method is not None:
        spec = spec.showing(method=match_choice("method", method, ("qr",)))
    return unless_singular(Lm.of(build_rows(spec if tol is DEFAULT_TOL else spec.showing(tol=tol)), tol))
