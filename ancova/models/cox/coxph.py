"""coxph."""

from collections.abc import Mapping, Sequence
from typing import Any

from ancova.anova_tables.requests import TestsTerms
from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.design.spec import model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import Formula
from ancova.models.cox import prediction, residuals, summary, tables
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.rows import CoxSettings, cox_rows, with_groupings
from ancova.models.cox.term_tests import term_tests
from ancova.models.methods import FitMethods
from ancova.selection.refitted import RefittedCandidate

COXPH_ORDER = (
    "formula", "data", "weights", "subset", "na.action", "init", "control", "ties", "singular.ok", "robust", "method",
    "id", "cluster", "nocenter",
)  # fmt: skip
INFLUENCE = ("hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "covratio", "dfbeta", "dfbetas")
INSTEAD = {
    **dict.fromkeys((*INFLUENCE, "outlierTest"), 'For the influence of each row, use residuals(fit, type="dfbeta").'),
    **dict.fromkeys(("vcovHC", "vcovCL"), "Robust errors come from coxph(robust=True) or coxph(cluster=...)."),
    "plot": "Check a Cox model with cox_zph(fit).",
    "sigma": "Judge a Cox model's fit by logLik() or summary().",
}


class Coxph(FitMethods, CoxFit, SelectableFit, AugmentableFit, TestsTerms):
    """A Cox proportional hazards model, as `coxph` returns it."""

    augment_options = ("type_predict", "type_residuals")
    instead = INSTEAD

    anova = tables.anova
    augmented = residuals.augmented
    term_tests = term_tests
    fitted = prediction.fitted
    glance = summary.glance
    predict = prediction.predict
    residuals = residuals.residuals
    tidy = summary.tidy  # type: ignore[assignment]
    vcov = summary.vcov
    summary = summary.summary

    def candidate(self) -> Candidate:
        return RefittedCandidate(self, self.formula)

    def paper_statistics(self) -> Mapping[str, float]:
        """In the row of `glance`, nobs counts events, and r.squared is not a share of variance."""
        row = {name: value for name, value in super().paper_statistics().items() if name != "r.squared"}
        row["nobs"] = row.pop("n")
        return row

    @property
    def linear_predictors(self) -> Any:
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
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    init: Sequence[float] | float | None = None,
    control: Mapping[str, Any] | None = None,
    ties: str | None = None,
    singular_ok: bool | None = None,
    robust: bool | None = None,
    *,
    method: str | None = None,
    id: Any = None,
    cluster: Any = None,
    nocenter: Sequence[float] | None = None,
    eps: float | None = None,
    toler_chol: float | None = None,
    iter_max: int | None = None,
    toler_inf: float | None = None,
    timefix: bool | None = None,
    contrasts: Mapping[str, Any] | None = None,
    data_name: str | None = None,
) -> Coxph:
    """Fit a Cox proportional hazards model to `Surv(time, status)` or `Surv(start, stop, status)`.

    `ties` (or `method`) is "efron", the default, or "breslow". Weights count cases. The variance is `robust` by default
    if there is a `cluster`, a weight with a fraction, or an `id` with several events. `weights`, `subset`, `id` and
    `cluster` are R expressions on the data, or arrays or Series. For `eps` to `timefix`, see `coxph_control`.

    >>> from ancova import load_dataset
    >>> coxph("Surv(time, status) ~ age + sex", load_dataset("lung")).coef().round(3).to_dict()
    {'age': 0.017, 'sex': -0.513}
    """
    if ties is not None and method is not None:
        raise AncovaError("method is another name for ties. Give one of them.")
    arguments = {
        "init": init, "control": control, "ties": ties, "singular_ok": singular_ok, "robust": robust, "method": method,
        "nocenter": nocenter, "eps": eps, "toler_chol": toler_chol, "iter_max": iter_max, "toler_inf": toler_inf,
        "timefix": timefix,
    }  # fmt: skip
    given = {name: value for name, value in arguments.items() if value is not None}
    settings = CoxSettings().changed(given)
    spec = model_spec(
        "coxph", COXPH_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts,
    )  # fmt: skip
    return Coxph.of(cox_rows(with_groupings(spec.showing(**given), {"id": id, "cluster": cluster})), settings)


@public
def coxph_control(
    eps: float | None = None,
    toler_chol: float | None = None,
    iter_max: int | None = None,
    toler_inf: float | None = None,
    *,
    timefix: bool | None = None,
) -> dict[str, Any]:
    """Settings for `coxph(control=)`, which also takes each of them by name.

    Iteration ends when the log-likelihood changes by the share `eps` (1e-9), or after `iter_max` (20) steps. A pivot
    under `toler_chol` (1.8e-12) marks an aliased column, and a last step over `toler_inf` (the root of eps) of a
    coefficient an infinite one. With `timefix` (True), times that differ by rounding error alone are tied.

    >>> coxph_control(iter_max=50)
    {'iter.max': 50}
    """
    given = {"eps": eps, "toler.chol": toler_chol, "iter.max": iter_max, "toler.inf": toler_inf, "timefix": timefix}
    control = {name: value for name, value in given.items() if value is not None}
    CoxSettings().changed({"control": control})
    return control
