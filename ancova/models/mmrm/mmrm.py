"""mmrm, and its methods."""

from collections.abc import Mapping
from dataclasses import replace

from ancova.anova_tables.requests import TestsHypotheses, TestsTerms
from ancova.core.arguments import public
from ancova.core.types import Coding, Data, RowValues
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.formula.formula import FormulaLike
from ancova.models.methods import FitMethods
from ancova.models.mmrm import comparison, prediction, summary, term_tests
from ancova.models.mmrm.fit import MmrmFit
from ancova.models.mmrm.term import CovarianceTerm

MMRM_ORDER = ("formula", "data", "weights", "contrasts", "reml", "method", "vcov", "drop.visit.levels")
DEFAULTS = {"reml": True, "method": "Satterthwaite", "vcov": None, "drop_visit_levels": True}


class Mmrm(FitMethods, MmrmFit, AugmentableFit, TestsTerms, TestsHypotheses):
    """A mixed model for repeated measures, as `mmrm` returns it."""

    augment_options = ("interval", "conf_level", "type_residuals")
    instead = {  # noqa: RUF012
        "plot": 'Plot residuals(fit, type="normalized") against fitted(fit).',
        "sigma": "VarCorr() has the variance at each visit.",
        **dict.fromkeys(("vcovHC", "vcovCL"), 'Give mmrm() vcov="Empirical".'),
        **dict.fromkeys(("drop1", "add1", "step"), "Use Anova(), or compare fits with anova()."),
    }

    VarCorr = summary.VarCorr
    anova = comparison.anova
    augmented = prediction.augmented
    fitted = prediction.fitted
    glance = summary.glance
    hypothesis_test = term_tests.hypothesis_test
    lines = summary.lines
    predict = prediction.predict
    residuals = prediction.residuals
    term_tests = term_tests.term_tests
    tidy = summary.tidy
    summary = summary.summary

    def paper_statistics(self) -> Mapping[str, float]:
        return {**super().paper_statistics(), "nobs": self.nobs}


@public
def mmrm(
    formula: FormulaLike,
    data: Data | None = None,
    weights: RowValues | None = None,
    *,
    contrasts: Mapping[str, Coding] | None = None,
    reml: bool = True,
    method: str = "Satterthwaite",
    vcov: str | None = None,
    drop_visit_levels: bool = True,
    subset: RowValues | None = None,
    na_action: str | None = None,
    data_name: str | None = None,
) -> Mmrm:
    """Fit a mixed model for repeated measures: a linear model whose errors are correlated within each subject.

    Parameters
    ----------
    formula : str
        The fixed terms and one covariance structure, as in "y ~ baseline + arm * visit + us(visit | subject)".
        The structures are us, cs, csh, ar1, ar1h, toep, toeph, ad, adh and sp_exp. `us(visit | arm/subject)` gives each
        arm its own covariance.
    data : data frame or dict, optional
        One row for each subject and visit, in any order. A missed visit may be absent, or have a missing response.
    weights : str or array, optional
        Inverse variances of the rows, as a column's name, an R expression or the values.
    contrasts : dict, optional
        The coding of some factors, such as `{"arm": "contr.sum"}`.
    reml : bool
        Restricted maximum likelihood. Give False to compare fits with different fixed terms.
    method : {"Satterthwaite", "Kenward-Roger", "Between-Within", "Residual"}
        The degrees of freedom of tests and intervals.
    vcov : str, optional
        The coefficients' covariance: "Asymptotic", "Empirical", "Empirical-Bias-Reduced" or "Empirical-Jackknife".
        The default is "Asymptotic", or "Empirical" for the residual method. Kenward and Roger's method has its own,
        "Kenward-Roger-Linear".
    drop_visit_levels : bool
        Leave out the visits that nobody attended. If False, they count in the distances between the others.
    subset : str or array, optional
        The rows to use, such as "age > 30".
    na_action : {"na.omit", "na.exclude", "na.fail"}, optional
        What to do about rows with missing values.
    data_name : str, optional
        What to call the data in print.

    Returns
    -------
    Mmrm
        The fit, for `summary`, `Anova`, `emmeans`, `VarCorr`, `predict` and the rest.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> fev = load_dataset("fev")
    >>> fit = mmrm("FEV1 ~ FEV1_BL + ARMCD * AVISIT + us(AVISIT | USUBJID)", fev, method="Kenward-Roger")
    >>> fit.VarCorr().loc["VIS1"].round(1).tolist()
    [42.8, 15.4, 8.0, 16.5]
    """
    spec = model_spec(
        "mmrm", MMRM_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts,
    )  # fmt: skip
    spec = replace(spec, formula=spec.formula.split_bars())
    CovarianceTerm.of(spec.formula)  # a fault in the formula is reported before any in the data
    own = {"reml": reml, "method": method, "vcov": vcov, "drop_visit_levels": drop_visit_levels}
    shown = {name: value for name, value in own.items() if value != DEFAULTS[name]}
    return Mmrm.of(build_rows(spec.showing(**shown)), reml, method, vcov, drop_visit_levels)
