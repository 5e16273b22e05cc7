"""glm."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from ancova.anova_tables.requests import TestsTerms
from ancova.core.arguments import match_choice, only_given, public
from ancova.core.types import Coding, Data, RowValues, Vector
from ancova.design.building import build_rows
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.augmented import AugmentableFit
from ancova.fit.neighbours import Candidate, SelectableFit
from ancova.formula.formula import FormulaLike
from ancova.models.glm import prediction, profiles, simulation, summary
from ancova.models.glm.anova import anova
from ancova.models.glm.families import FamilyLike, GlmControl, as_control, as_family, as_written, gaussian
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.glm.irls import IrlsControl
from ancova.models.glm.neighbours import GeneralizedCandidate
from ancova.models.glm.term_tests import term_tests
from ancova.models.methods import FitMethods
from ancova.models.stored_parts import STORED_PARTS, unless_singular, with_flags

GLM_ORDER = (
    "formula", "family", "data", "weights", "subset", "na.action", "start", "offset", "control", "model", "method", "x",
    "y", "singular.ok", "contrasts",
)  # fmt: skip
OWN_CHECKS = "Check a glm with plot(fit). For errors that do not rest on its family, use vcovHC(fit) or vcovCL(fit)."
INSTEAD = {"bptest": OWN_CHECKS, "dwtest": OWN_CHECKS, "ncvTest": f"As in R, it requires lm object. {OWN_CHECKS}"}


class Glm(FitMethods, GeneralizedFit, SelectableFit, AugmentableFit, TestsTerms):
    """A generalized linear model, as `glm` returns it."""

    own_arguments = ("family", "start", "control", *IrlsControl._fields, *STORED_PARTS, "singular_ok")
    augment_options = ("type_predict", "type_residuals")
    term_options = ("error", "error_estimate")
    instead = INSTEAD
    df_coeftest = math.inf  # as in R, even where the dispersion is estimated

    term_tests = term_tests
    anova = anova
    augmented = prediction.augmented
    confint = profiles.confint
    fitted = prediction.fitted
    glance = summary.glance
    predict = prediction.predict
    residuals = prediction.residuals
    simulate = simulation.simulate
    vcov = summary.vcov
    summary = summary.summary

    @property
    def linear_predictors(self) -> pd.Series:
        """The fitted values on the scale of the link."""
        return self.predict()

    def candidate(self) -> Candidate:
        return GeneralizedCandidate(self, self.formula, self.rows)

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        if spec.formula.terms != self.formula.terms or spec.formula.intercept != self.formula.intercept:
            own_arguments.setdefault("start", None)  # they belong to the old coefficients
        settings = settings_of(own_arguments, self.control)
        return unless_singular(super().updated(showing(spec, own_arguments), **settings))


def showing(spec: ModelSpec, given: Mapping[str, Any]) -> ModelSpec:
    shown = {
        name.replace("_", "."): None if value is None else as_written(value, name) for name, value in given.items()
    }
    return replace(spec, call=spec.call.changed(shown))


def settings_of(given: Mapping[str, Any], control: IrlsControl) -> dict[str, Any]:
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
    formula: FormulaLike,
    family: FamilyLike | None = None,
    data: Data | None = None,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
    start: Vector | None = None,
    *,
    offset: RowValues | None = None,
    control: GlmControl | Mapping[str, float | bool] | None = None,
    model: bool | None = None,
    method: str | None = None,
    x: bool | None = None,
    y: bool | None = None,
    singular_ok: bool | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | None = None,
    data_name: str | None = None,
) -> Glm:
    """Fit a generalized linear model by maximum likelihood.

    Parameters
    ----------
    formula : str
        The model in R's notation. A binomial response is 0 and 1, logical, a factor whose second level is the event,
        yes and no, `cbind(successes, failures)`, or proportions with their `weights`.
    family : family or str, optional
        Such as `binomial`, `binomial(link="probit")` or "binomial"; by default `gaussian`. If it is given by name, the
        data may come second.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    weights : str or array-like, optional
        Prior weights, such as the trials behind each proportion: an R expression on the data, or a value for each row.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".
    start : array-like, optional
        A starting value for each coefficient.
    offset : str or array-like, optional
        A known part of the linear predictor, for each row.
    control : GlmControl or dict, optional
        What `glm_control` returns, or a dict of its settings.
    model, x, y : bool, optional
        In R, which parts the fit stores. Here they are always at hand, so these only show in the printed call.
    method : str, optional
        "glm.fit", which is R's only method of fitting.
    singular_ok : bool, optional
        False refuses a model with aliased coefficients.
    contrasts : dict, optional
        The coding of some factors, as in {"group": "contr.sum"}.
    epsilon, maxit, trace : float, optional
        Single settings of `glm_control`.
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    Glm
        The fit, for `summary`, `anova`, `predict`, `emmeans` and the rest.

    Examples
    --------
    >>> from ancova import binomial, load_dataset
    >>> birthwt = load_dataset("birthwt")
    >>> glm("low ~ lwt + smoke", binomial, birthwt).coef().round(3).to_dict()
    {'(Intercept)': 0.622, 'lwt': -0.013, 'smoke': 0.677}
    """
    given = only_given(family=family, start=start, control=control, epsilon=epsilon, maxit=maxit, trace=trace)
    settings = settings_of({"family": gaussian} | given, IrlsControl())
    spec = model_spec(
        "glm", GLM_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    spec = with_flags(spec, model=model, x=x, y=y, singular_ok=singular_ok)
    if method is not None:
        spec = spec.showing(method=match_choice("method", method, ("glm.fit",)))
    return unless_singular(Glm.of(build_rows(showing(spec, given)), **settings))
