"""The survival curves that a Cox model predicts, and its baseline hazard."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError, quietly, warn
from ancova.core.types import Data
from ancova.design.call import ModelCall, spelled_in_r
from ancova.design.functions.survival import strata_labels
from ancova.design.rows import ModelFrame
from ancova.design.tables import DataTable
from ancova.formula.expressions.syntax import Name
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.prediction import Baseline, frame_for, is_estimable, relative_predictor
from ancova.models.cox.rows import strata_of
from ancova.models.survival.kaplan_meier import Tally
from ancova.models.survival.results import Survfit
from ancova.models.survival.settings import CurveSettings
from ancova.models.survival.timeline import Timeline, times_and_status
from ancova.numerics.factored import Array
from ancova.text.frames import has_labels

ORDER = ("formula", "newdata", "se.fit", "conf.int", "stype", "ctype", "conf.type", "censor", "start.time", "type")
TYPES = {"aalen": (2, 1), "breslow": (2, 1), "tsiatis": (2, 1), "efron": (2, 2), "fleming-harrington": (2, 2)}
MAX_POINTS = 50_000_000


@public
@quietly
def survfit(fit: CoxFit, newdata: Data | None = None, **options: object) -> Survfit:
    """The survival curves that the model predicts.

    Parameters
    ----------
    newdata : DataFrame or dict, optional
        A row for each curve; by default the means. Without the strata, each row has a curve in each.
    **options
        `ctype`, `conf_int`, `conf_type`, `se_fit`, `start_time` and `censor`, as for the function `survfit`.

    Returns
    -------
    Survfit
        The curves, whose errors allow for those of the coefficients.
    """
    settings = CurveSettings.of(options, (2, 2 if fit.settings.is_efron else 1), TYPES)
    if settings.is_product:
        raise AncovaError("stype=1 is not supported for a Cox model. The default, stype=2, comes close to it.")
    deviations, predictors, wanted, cases = _cases(fit, newdata)
    (times, is_event), weights, strata = times_and_status(fit.rows.response), fit.rows.weights, strata_of(fit.rows)
    line, names = Timeline.of(times, strata, fit.settings.control.timefix), _stratum_names(fit.rows, strata)
    if len(line.time) * len(cases) > MAX_POINTS:
        raise AncovaError(
            f"{len(cases):,} curves of {len(line.time):,} times are over the limit of {MAX_POINTS:,} points. "
            'For survival at a given time, use predict(fit, newdata, type="survival").'
        )
    origin = min(0, times.min()) if settings.start_time is None else settings.start_time
    tally, baseline = Tally.of(line, is_event, weights), Baseline.of(fit, settings.splits_ties)
    tally = replace(tally, is_shown=tally.is_shown & (line.time >= origin))
    starts = np.full(len(line.time), np.nextafter(origin, -np.inf))
    hazard, variance, moments = baseline.gathered(np.array([starts, line.time]), line.strata)
    moments, blank = moments @ fit.covariance_root, dict.fromkeys(("surv", "log_error", "cumhaz", "std_chaz"), hazard)
    # Each curve is a stratum's counts with a case's estimates. Until those are in, cumhaz holds the points' places.
    shells = tally.curves(origin, settings, blank | {"cumhaz": np.arange(len(hazard))})
    curves = []
    for case, slopes in enumerate(deviations @ fit.covariance_root):
        for stratum in range(len(names)) if wanted is None else [wanted[case]]:
            shell = shells[stratum]
            own, risk = shell.cumhaz, np.exp(predictors[case] - baseline.levels[stratum])
            cumhaz = risk * hazard[own]
            error = risk * np.sqrt(variance[own] + np.square(hazard[own, None] * slopes - moments[own]).sum(axis=1))
            curves.append(replace(shell, surv=np.exp(-cumhaz), log_error=error, cumhaz=cumhaz, std_chaz=error))
    if wanted is not None:
        names, cases = cases if len(cases) > 1 else ("",), ()
    call = _call(fit, newdata, options)
    return Survfit(call, tuple(curves), names, cases if len(cases) > 1 else (), 0, is_predicted=True, is_robust=False)


def _cases(fit: CoxFit, newdata: Data | None) -> tuple[Array, Array, Array | None, tuple[str, ...]]:
    """For each row: its distance from the means, its linear predictor, its stratum if that is given, and its label."""
    formula, own = fit.formula, fit.rows
    if newdata is None:
        if any(len(term) > 1 for term in formula.terms):
            warn("the model contains interactions, so the curve at the means of its columns is of no use; give newdata")
        offset = 0.0 if own.offset is None else np.average(own.offset, weights=own.weights) - own.offset.mean()
        return np.zeros((1, len(fit.means))), np.array([offset]), None, ("1",)
    table = DataTable(newdata)
    needed = [name for label in strata_labels(formula) for name in own.columns_read(formula.variables[label])]
    has_strata = any(table.column(name) is not None for name in needed)
    frame = frame_for(fit, newdata, has_strata)
    if frame.n_missing or not frame.n:
        raise AncovaError("newdata must have a row for each curve, with no missing values.")
    if fit.has_aliased and not is_estimable(fit, frame).all():
        raise AncovaError("The fit has aliased coefficients, and cannot estimate the risk of some rows of newdata.")
    is_named = has_labels(frame.index) and frame.index.is_unique
    labels = tuple(map(str, frame.index if is_named else range(1, frame.n + 1)))
    predictors = relative_predictor(fit, frame)
    return frame.matrix.dense() - fit.means, predictors, strata_of(frame, own) if has_strata else None, labels


def _stratum_names(rows: ModelFrame, strata: Array | None) -> tuple[str, ...]:
    if strata is None:
        return ("",)
    firsts = np.unique(strata, return_index=True)[1]
    factors: list[Any] = [rows.variables[label] for label in strata_labels(rows.spec.formula)]
    return tuple(", ".join(factor.levels[factor.codes[first]] for factor in factors) for first in firsts)


def _call(fit: CoxFit, newdata: Data | None, options: dict[str, object]) -> str:
    given = options | ({} if newdata is None else {"newdata": newdata})
    shown = {name.replace("_", "."): spelled_in_r(value, name) for name, value in given.items()}
    model = Name(name) if (name := name_of(fit)) else fit.spec.call.as_typed
    return ModelCall("survfit", {**dict.fromkeys(ORDER), "formula": model, **shown}).text


@public
def basehaz(fit: CoxFit, newdata: Data | None = None, centered: bool = True) -> pd.DataFrame:
    """The cumulative hazard of a Cox model.

    Parameters
    ----------
    fit : fit
        A Cox model.
    newdata : DataFrame or dict, optional
        The one row whose hazard is wanted.
    centered : bool, default True
        Without `newdata`, whether the hazard is at the means of the columns, or else where all are zero.

    Returns
    -------
    DataFrame
        The `hazard` at each `time`, with the `strata` if there are any.

    Examples
    --------
    >>> from ancova import coxph, load_dataset
    >>> basehaz(coxph("Surv(time, status) ~ age", load_dataset("lung"))).head(2).round(4)
       hazard  time
    0  0.0043   5.0
    1  0.0174  11.0
    """
    if not isinstance(fit, CoxFit):
        raise AncovaError(f"basehaz() takes the result of coxph(), not {type(fit).__name__}.")
    curves = survfit(fit, newdata, se_fit=False).to_frame().rename(columns={"cumhaz": "hazard"})
    if newdata is None and not centered:
        curves["hazard"] *= np.exp(-fit.means @ fit.beta)
    return curves.filter(["hazard", "time", "strata"])
