"""glm."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from ancova.anova_tables.requests import TestsTerms
from ancova.core.arguments import public
from ancova.design.building import build_rows
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import Formula
from ancova.models.glm import prediction, profiles, summary, tables
from ancova.models.glm.families import as_control, as_family, as_written, gaussian
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.glm.irls import IrlsControl
from ancova.models.glm.neighbours import GeneralizedCandidate
from ancova.models.glm.term_tests import term_tests
from ancova.models.methods import FitMethods

GLM_ORDER = ("formula", "family", "data", "weights", "subset", "na.action", "start", "offset", "control", "contrasts")
OWN_CHECKS = "Check a glm with plot(fit). For errors that do not rest on its family, use vcovHC(fit) or vcovCL(fit)."
INSTEAD = {"bptest": OWN_CHECKS, "dwtest": OWN_CHECKS, "ncvTest": f"As in R, it requires lm object. {OWN_CHECKS}"}


class Glm(FitMethods, GeneralizedFit, SelectableFit, AugmentableFit, TestsTerms):
    """A generalized linear model, as `glm` returns it."""

    own_arguments = ("family", "start", "control", *IrlsControl._fields)
    augment_options = ("type_predict", "type_residuals")
    term_options = ("error", "error_estimate")
    instead = INSTEAD
    df_coeftest = math.inf  # as in R, even where the dispersion is estimated

    term_tests = term_tests
    anova = tables.anova
    augmented = prediction.augmented
    confint = profiles.confint
    fitted = prediction.fitted
    glance = summary.glance
    predict = prediction.predict
    residuals = prediction.residuals
    vcov = summary.vcov
    summary = summary.summary

    @property
    def linear_predictors(self) -> Any:
        """The fitted values on the scale of the link."""
        return self.predict()

    def candidate(self) -> Candidate:
        return GeneralizedCandidate(self, self.formula, self.rows)

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        if spec.formula.terms != self.formula.terms or spec.formula.intercept != self.formula.intercept:
            own_arguments.setdefault("start", None)  # they belong to the old coefficients
        settings = _settings(own_arguments, self.control)
        return super().updated(_showing(spec, own_arguments), **settings)


def _showing(spec: ModelSpec, given: Mapping[str, Any]) -> ModelSpec:
    shown = {name: None if value is None else as_written(value, name) for name, value in given.items()}
    return replace(spec, call=spec.call.changed(shown))


def _settings(given: Mapping[str, Any], control: IrlsControl) -> dict[str, Any]:
    """The model's own arguments as the fit takes them. Single settings such as maxit change those of `control`."""
    if "control" in given:
        control = IrlsControl() if given["control"] is None else as_control(given["control"])
    if single := {name: given[name] for name in IrlsControl._fields if given.get(name) is not None}:
        control = as_control(control._asdict() | single)
    settings: dict[str, Any] = {"control": control}
    if "family" in given:
        settings["family"] = as_family(gaussian if given["family"] is None else given["family"])
    return settings | ({"start": given["start"]} if "start" in given else {})


@public
def glm(
    formula: str | Formula,
    family: Any = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    start: Any = None,
    *,
    offset: Any = None,
    control: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | None = None,
    data_name: str | None = None,
) -> Glm:
    """Fit a generalized linear model by maximum likelihood.

    `family` is such as `binomial`, `binomial(link="probit")` or "binomial"; by default `gaussian`. A binomial response
    is 0 and 1, logical, a factor or text whose first level is failure, `cbind(successes, failures)`, or proportions
    with the counts of trials as `weights`. `start` has a value for each coefficient. `epsilon`, `maxit` and `trace`
    are those of `glm_control`. The other arguments are those of `lm`.

    >>> from ancova import binomial, load_dataset
    >>> birthwt = load_dataset("birthwt")
    >>> glm("low ~ lwt + smoke", binomial, birthwt).coef().round(3).to_dict()
    {'(Intercept)': 0.622, 'lwt': -0.013, 'smoke': 0.677}
    """
    own = {"family": family, "start": start, "control": control, "epsilon": epsilon, "maxit": maxit, "trace": trace}
    given = {name: value for name, value in own.items() if value is not None}
    settings = _settings(own, IrlsControl())
    spec = model_spec(
        "glm", GLM_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    return Glm.of(build_rows(_showing(spec, given)), **settings)
