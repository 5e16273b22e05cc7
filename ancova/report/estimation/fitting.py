"""Which model a formula and its data call for. The rest of the report only asks the fit."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ancova.core.errors import AncovaError, held_warnings
from ancova.core.types import Data
from ancova.design.building import select_in_memory
from ancova.design.row_choice import Selection
from ancova.design.spec import ModelSpec
from ancova.design.values import Factor, Matrix, array_of
from ancova.fit.protocol import Fit
from ancova.formula.expressions.syntax import Chain, is_call_to, walk
from ancova.formula.formula import Formula
from ancova.models.glm.distributions import Family
from ancova.models.glm.families import as_family, binomial
from ancova.models.glm.glm import glm
from ancova.models.lm.lm import lm
from ancova.models.mixed.lmer import lmer
from ancova.models.mmrm.mmrm import mmrm
from ancova.report.estimation.visits import over_visits
from ancova.report.plan import Plan

REGRESSIONS = {"binomial": "logistic", "quasibinomial": "logistic", "poisson": "Poisson", "quasipoisson": "Poisson"}
MEASURES = {"binomial": "risk", "poisson": "rate", "quasipoisson": "rate"}


class Method(NamedTuple):
    """The `function` that fits the model, with its `arguments`. `name` is what a paper calls it."""

    function: Callable[..., Fit]
    name: str
    arguments: Mapping[str, Any] = {}

    @property
    def family(self) -> Family | None:
        """That of a generalized linear model, whose means are standardized."""
        return self.arguments.get("family")

    @property
    def measure(self) -> str:
        """The word for the outcome's mean."""
        return MEASURES.get(self.family.name, "mean") if self.family else "mean"


LINEAR = Method(lm, "")
MIXED = Method(lmer, "linear mixed model")
REPEATED = Method(mmrm, "mixed model for repeated measures", {"method": "Kenward-Roger"})


def fit_as_written(spec: ModelSpec, data: Data | None, data_name: str | None, plan: Plan) -> tuple[Method, Fit]:
    formula = spec.formula.split_bars()
    _refuse_other_models(formula)
    with held_warnings():  # the fit gives them again
        selection = select_in_memory(replace(spec, formula=formula), "ancova()")
    values = _two_values(selection)
    method = _method(formula, plan, values is not None)
    if method.family and method.family.name == "binomial":
        formula = _with_event(formula, values)
    if formula.offsets and (method.family is None or method.family.link.name != "log"):
        raise AncovaError(
            'An offset is for the exposure of counts, with family="poisson". Take it out, or use lm() and emmeans().'
        )
    if plan.subject and plan.visit:
        first = next(iter(plan.compare), None)
        formula, data = over_visits(formula, selection, spec.source, plan.subject, plan.visit, first)
    return method, method.function(formula.text, data=data, subset=plan.subset, data_name=data_name, **method.arguments)


def _refuse_other_models(formula: Formula) -> None:
    if formula.calls_to("Error"):
        raise AncovaError("For Error() strata, use aov() and emmeans(), or write them as random terms: (1 | block).")
    if is_call_to(formula.response, "Surv"):
        raise AncovaError("The report is not for Surv() times. Use coxph() and emmeans().")
    if any(isinstance(node, Chain) and "$" in node.operators for node in walk(formula.expression)):
        raise AncovaError('Name the columns without $, and give the data beside the formula: ancova("y ~ g + x", d).')
    if not formula.intercept:
        raise AncovaError("The report needs an intercept. Put it back, or use lm() and emmeans().")


def _two_values(selection: Selection) -> tuple[float, float] | None:
    """The outcome's lower and higher value, if it has just two. For a factor, whose event glm finds, 0 and 1."""
    response = selection.response
    if response is None or not selection.n or isinstance(response, Matrix):
        return None
    values = array_of(response)
    low, high = float(values.min()), float(values.max())
    if low == high or not np.isin(values, (low, high)).all():
        return None
    return (0, 1) if isinstance(response, Factor) else (low, high)


def _with_event(formula: Formula, values: tuple[float, float] | None) -> Formula:
    if values is None:
        raise AncovaError(
            f'family="binomial" needs an outcome with two values, and {formula.response_label} is none. For counts of '
            "successes and failures, use glm() and emmeans()."
        )
    return formula if values == (0, 1) else formula.updated(f"I(. == {values[1]!r}) ~ .")


def _method(formula: Formula, plan: Plan, is_two_valued: bool) -> Method:
    family = plan.family or (binomial() if is_two_valued else None)
    if family and (family.name, family.link.name) == ("gaussian", "identity"):
        family = None
    structures = [bar for bar in formula.bars if bar.structure]
    if plan.subject and len(formula.bars) > len(structures):
        raise AncovaError(
            "Random terms do not go with subject= and visit=, which set the covariance. Keep one of them."
        )
    if structures and not plan.subject:
        raise AncovaError(f"{structures[0].structure}() needs subject= and visit=, which name its two columns.")
    if plan.subject or formula.bars:
        design = "subject= and visit=" if plan.subject else "random terms"
        if plan.robust or plan.cluster:
            argument = "robust=True" if plan.robust else "cluster="
            raise AncovaError(f"{argument} does not go with {design}, where the model gives the errors. Keep one.")
        if family:
            cause = f'family="{family.name}"' if plan.family else "A two-valued outcome"
            raise AncovaError(
                f"{cause} does not go with {design}. Allow for related rows with cluster=, or use glmer() and "
                'emmeans(). For a linear model of the outcome, give family="gaussian".'
            )
        return REPEATED if plan.subject else MIXED
    if family is None:
        return LINEAR
    if plan.weights == "equal":
        raise AncovaError(
            'weights="equal" does not go with standardized means, which count each row once. Leave it out.'
        )
    is_usual = family.name in REGRESSIONS and family.link.name == as_family(family.name).link.name
    name = REGRESSIONS[family.name] if is_usual else f"{family.name} ({family.link.name} link)"
    return Method(glm, f"{name} regression", {"family": family})
