"""What a fit prints, its summary, and its tables for broom."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.collation import sorted_as_r
from ancova.fit.coefficients import labels, wald_table
from ancova.fit.measures import AIC, BIC
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.models.mmrm.fit import MmrmFit
from ancova.numerics.factored import Array
from ancova.text.coefmat import coefmat_lines
from ancova.text.grids import named_vector_lines
from ancova.text.model_lines import filled_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table
from ancova.text.rounding import round_all
from ancova.text.rprint import list_lines, object_lines

HEADINGS = ("Estimate", "Std. Error", "df", "t value", "Pr(>|t|)")
UNIT_DISTANCE = np.array([[0.0], [1.0]])


class GroupCovariances(dict[str, pd.DataFrame]):
    """A covariance matrix for each group, by its name. It prints as R's list."""

    def lines(self) -> list[str]:
        """R's text."""
        return list_lines({quote_name(name): matrix for name, matrix in self.items()})

    def __repr__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True, repr=False, eq=False)
class MmrmSummary(Table):
    """The summary of an mmrm fit, under R's names. `vcov` names the method of the coefficients' covariance."""

    fit: MmrmFit
    table: Array
    aic_list: Mapping[str, float]
    cov_type: str
    reml: bool
    method: str
    vcov: str
    n_obs: int
    n_subjects: int
    n_timepoints: int
    n_groups: int
    n_theta: int

    fewer_digits = 3

    @property
    def coefficients(self) -> pd.DataFrame:
        """The t test of each coefficient, with NaN where it is aliased."""
        return pd.DataFrame(self.table, index=labels(self.fit.names), columns=labels(HEADINGS), copy=True)

    @property
    def varcor(self) -> pd.DataFrame | GroupCovariances:
        """As from `VarCorr`."""
        return VarCorr(self.fit)

    def coef(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def lines(self) -> list[str]:
        fit, digits = self.fit, self.shown_digits()
        criteria = format_numbers(round_all(list(self.aic_list.values()), 1))
        lines = [
            *_description(fit),
            f"Method:      {self.method}",
            f"Vcov Method: {self.vcov}",
            _inference_line(fit),
            "",
            "Model selection criteria:",
            *named_vector_lines(list(self.aic_list), criteria),
            "",
            _coefficients_line(fit),
            *coefmat_lines(fit.names, HEADINGS, self.table.T, digits=digits, zap_ind=[2]),
            "",
            "Covariance estimate:",
        ]
        for group, matrix in _covariances(fit).items():
            lines += [*([f"Group: {group}"] if fit.term.group else []), *object_lines(matrix.round(digits))]
        return [*lines, ""]


@public
def summary(self: MmrmFit) -> MmrmSummary:
    """The t test of each coefficient, with the information criteria and the covariance between visits."""
    schedule, dfs = self.estimated.schedule, self.coefficient_dfs
    table = np.insert(wald_table(self.estimates, self.standard_errors, dfs), 2, dfs, axis=1)
    settings = self.term.structure.name, self.reml, self.method, self.vcov_method
    counts = self.nobs, schedule.subject_count, schedule.timepoint_count, len(schedule.group_names)
    return MmrmSummary(self, table, _criteria(self), *settings, *counts, self.estimated.parameters.size)


@public
def tidy(self: MmrmFit, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
    """One row for each coefficient, with its degrees of freedom, under broom's column names.

    Parameters
    ----------
    conf_int : bool
        Add the intervals of `confint`. As in R, the terms are then sorted by name.
    conf_level : float
        Their confidence level.
    exponentiate : bool
        Give the estimates and intervals as ratios, for a response in logarithms. Standard errors stay as they are.
    """
    frame = Fit.tidy(self, conf_int, conf_level, exponentiate)
    frame.insert(3, "df", self.coefficient_dfs)
    if conf_int:
        frame = frame.iloc[[self.names.index(name) for name in sorted_as_r(self.names)]].reset_index(drop=True)
    return frame


@public
def glance(self: MmrmFit) -> pd.DataFrame:
    """One row with AIC, BIC, the log-likelihood and the deviance."""
    return pd.DataFrame([_criteria(self)])


@public
def VarCorr(self: MmrmFit) -> pd.DataFrame | GroupCovariances:
    """The covariance between visits, or a dict of them by group. For `sp_exp`, that of two visits one unit apart."""
    covariances = _covariances(self)
    return covariances if self.term.group else covariances[""]


def lines(self: MmrmFit) -> list[str]:
    """What R prints for the fit itself."""
    return [
        *_description(self),
        _inference_line(self),
        f"Deviance:    {format_number(self.deviance)}",
        "",
        _coefficients_line(self),
        *named_vector_lines(self.names, format_numbers(self.estimates)),
        "",
        "Model Inference Optimization:",
        "Converged with code 0 and message: the gradient is zero",
    ]


def _criteria(fit: MmrmFit) -> dict[str, float]:
    return {"AIC": AIC(fit), "BIC": BIC(fit), "logLik": float(fit.log_likelihood), "deviance": fit.deviance}


def _covariances(fit: MmrmFit) -> GroupCovariances:
    schedule = fit.estimated.schedule
    places, names = (schedule.places, schedule.visit_names) if schedule.visit_names else (UNIT_DISTANCE, ("0", "1"))
    frames = (pd.DataFrame(matrix, labels(names), labels(names)) for matrix in fit.estimated.covariances(places))
    return GroupCovariances(zip(schedule.group_names, frames))


def _description(fit: MmrmFit) -> list[str]:
    schedule, arguments = fit.estimated.schedule, fit.spec.call.arguments
    data, weights = (node and deparse(node) for node in (arguments["data"], arguments["weights"]))
    used = ["(used", str(fit.nobs), "observations from", str(schedule.subject_count), "subjects with maximum"]
    groups = f" of {len(schedule.group_names)} groups" if fit.term.group else ""
    return [
        "mmrm fit",
        "",
        *filled_lines(["Formula:    ", *fit.formula.lines()]),
        *filled_lines(["Data:       ", *([data] if data else []), *used, str(schedule.timepoint_count), "timepoints)"]),
        *([f"Weights:     {weights}"] if weights else []),
        f"Covariance:  {fit.term.structure.title} ({fit.estimated.parameters.size} variance parameters{groups})",
    ]


def _inference_line(fit: MmrmFit) -> str:
    return f"Inference:   {'REML' if fit.reml else 'ML'}"


def _coefficients_line(fit: MmrmFit) -> str:
    aliased = len(fit.beta) - fit.rank
    return "Coefficients: " + (f"({aliased} not defined because of singularities)" if aliased else "")
