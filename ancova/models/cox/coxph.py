"""coxph."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ancova.anova_tables.requests import TestsTerms
from ancova.core.arguments import only_given, public
from ancova.core.errors import AncovaError
from ancova.core.types import Coding, Data, RowValues
from ancova.design.spec import model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import FormulaLike
from ancova.models.cox import curves, prediction, residuals, summary
from ancova.models.cox.anova import CoxCandidate, anova
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.rows import cox_rows
from ancova.models.cox.settings import CoxSettings
from ancova.models.cox.term_tests import term_tests
from ancova.models.methods import FitMethods
from ancova.models.stored_parts import STORED_PARTS, with_flags
from ancova.models.survival.groups import with_groupings

COXPH_ORDER = (
    "formula", "data", "weights", "subset", "na.action", "init", "control", "ties", "singular.ok", "robust",
    *STORED_PARTS, "method", "id", "cluster", "nocenter",
)  # fmt: skip
INFLUENCE = ("hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "covratio", "dfbeta", "dfbetas")
INSTEAD = {
    **dict.fromkeys((*INFLUENCE, "outlierTest"), 'For the influence of each row, use residuals(fit, type="dfbeta").'),
    **dict.fromkeys(("vcovHC", "vcovCL"), "Robust errors come from coxph(robust=True) or coxph(cluster=...)."),
    "plot": "Draw plot(survfit(fit)) for its curve, or plot(cox_zph(fit)) to check it.",
    "sigma": "Judge a Cox model's fit by logLik() or summary().",
}


class Coxph(FitMethods, CoxFit, SelectableFit, AugmentableFit, TestsTerms):
    """A Cox proportional hazards model, as `coxph` returns it."""

    own_arguments = (*CoxFit.own_arguments, *STORED_PARTS)
    augment_options = ("type_predict", "type_residuals")
    instead = INSTEAD

    anova = anova
    augmented = residuals.augmented
    term_tests = term_tests
    fitted = prediction.fitted
    glance = summary.glance
    predict = prediction.predict
    residuals = residuals.residuals
    tidy = summary.tidy  # type: ignore[assignment]
    vcov = summary.vcov
    summary = summary.summary
    survfit = curves.survfit

    def candidate(self) -> Candidate:
        return CoxCandidate(self, self.formula)

    def paper_statistics(self) -> Mapping[str, float]:
        """In the row of `glance`, nobs counts events, and r.squared is not a share of variance."""
        row = {name: value for name, value in super().paper_statistics().items() if name != "r.squared"}
        row["nobs"] = row.pop("n")
        return row

    @property
    def linear_predictors(self) -> pd.Series:
        """The log hazard of each row, relative to a row at `means`."""
        return self.fitted()

    @property
    def loglik(self) -> tuple[float, float]:
        """The partial log-likelihood at the initial coefficients, and at the estimates."""
        return self.solution.initial_log_likelihood, self.solution.log_likelihood

    @property
    def n(self) -> int:
        """The count of rows used."""
        return self.rows.n

    @property
    def nevent(self) -> int:
        """The count of events."""
        return self.nobs


@public
def coxph(
    formula: FormulaLike,
    data: Data | None = None,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
    init: Sequence[float] | float | None = None,
    control: Mapping[str, float | bool] | None = None,
    ties: str | None = None,
    singular_ok: bool | None = None,
    robust: bool | None = None,
    *,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    method: str | None = None,
    id: RowValues | None = None,
    cluster: RowValues | None = None,
    nocenter: Sequence[float] | None = None,
    eps: float | None = None,
    toler_chol: float | None = None,
    iter_max: int | None = None,
    toler_inf: float | None = None,
    timefix: bool | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    data_name: str | None = None,
) -> Coxph:
    """Fit a Cox proportional hazards model.

    Parameters
    ----------
    formula : str
        The model in R's notation, with `Surv(time, status)` or `Surv(start, stop, status)` on its left.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    weights : str or array-like, optional
        Case weights: an R expression on the data, or a value for each row.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".
    init : list of float or float, optional
        A starting value for each coefficient; by default zeros.
    control : dict, optional
        What `coxph_control` returns.
    ties, method : str, optional
        Two names for the rule for tied times: "efron" (the default), "breslow" or "exact".
    singular_ok : bool, optional
        False refuses a model with aliased coefficients.
    robust : bool, optional
        Whether the covariance is the sandwich. By default it is if there is a `cluster`, a weight with a fraction, or
        an `id` with several events.
    model, x, y : bool, optional
        In R, which parts the fit stores. Here they are always at hand, so these only show in the printed call.
    id : str or array-like, optional
        The subject of each row.
    cluster : str or array-like, optional
        The groups within which rows may be correlated.
    nocenter : list of float, optional
        A column with only these values is not centred; by default -1, 0 and 1.
    eps, toler_chol, iter_max, toler_inf, timefix : float, optional
        Single settings of `coxph_control`.
    contrasts : dict, optional
        The coding of some factors, as in {"group": "contr.sum"}.
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    Coxph
        The fit, for `summary`, `anova`, `predict`, `cox_zph` and the rest.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> coxph("Surv(time, status) ~ age + sex", load_dataset("lung")).coef().round(3).to_dict()
    {'age': 0.017, 'sex': -0.513}
    """
    if ties is not None and method is not None:
        raise AncovaError("method is another name for ties. Give one of them.")
    given = only_given(
        init=init, control=control, ties=ties, singular_ok=singular_ok, robust=robust, method=method, nocenter=nocenter,
        eps=eps, toler_chol=toler_chol, iter_max=iter_max, toler_inf=toler_inf, timefix=timefix,
    )  # fmt: skip
    settings = CoxSettings().changed(given)
    spec = model_spec(
        "coxph", COXPH_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts,
    )  # fmt: skip
    spec = with_flags(spec, model=model, x=x, y=y)
    return Coxph.of(cox_rows(with_groupings(spec.showing(**given), {"id": id, "cluster": cluster})), settings)


@public
def coxph_control(
    eps: float | None = None,
    toler_chol: float | None = None,
    iter_max: int | None = None,
    toler_inf: float | None = None,
    *,
    timefix: bool | None = None,
) -> dict[str, float]:
    """Settings for `coxph(control=)`, which also takes each of them by name.

    Parameters
    ----------
    eps : float, optional
        Iteration ends when the log-likelihood changes by this share; by default 1e-9.
    toler_chol : float, optional
        A pivot under this marks an aliased column; by default 1.8e-12.
    iter_max : int, optional
        The most iterations. By default the fit goes on to the maximum, or is refused.
    toler_inf : float, optional
        A last step over this share of a coefficient marks it as infinite; by default the root of `eps`.
    timefix : bool, optional
        Whether times that differ by rounding error alone are tied; by default they are.

    Returns
    -------
    dict
        The settings that were given, under R's names.

    Examples
    --------
    >>> coxph_control(iter_max=50)
    {'iter.max': 50}
    """
    given = only_given(eps=eps, toler_chol=toler_chol, iter_max=iter_max, toler_inf=toler_inf, timefix=timefix)
    CoxSettings().changed(given)  # refuses a bad one now
    return {name.replace("_", "."): value for name, value in given.items()}
