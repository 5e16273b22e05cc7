"""The residuals of a Cox model."""

from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, RowValues
from ancova.design.columns import to_pandas
from ancova.diagnostics.augmenting import prediction_columns
from ancova.fit.augmented import RowColumns
from ancova.formula.expressions.parser import parse_expression
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.prediction import predict, term_shares
from ancova.models.cox.risk_sets import RiskSets
from ancova.numerics.factored import Array

TYPES = ("martingale", "deviance", "score", "schoenfeld", "dfbeta", "dfbetas", "scaledsch", "partial")


@public
def residuals(
    fit: CoxFit, type: str = "martingale", collapse: RowValues | bool = False, weighted: bool | None = None
) -> pd.Series | pd.DataFrame:
    """The residuals, of R's types.

    Parameters
    ----------
    type : str, default "martingale"
        "martingale", "deviance", "score", "dfbeta", "dfbetas" or "partial", with a row for each row of data; or
        "schoenfeld" or "scaledsch", with one for each event, labelled by its time.
    collapse : str, array-like or bool, default False
        Groups of rows within which to add the residuals up; True for the fit's clusters.
    weighted : bool, optional
        Whether to multiply by the case weights. By default only dfbeta and dfbetas are.

    Returns
    -------
    Series or DataFrame
        The residuals, with a column for each coefficient or term if there are several.
    """
    kind = match_choice("type", type, TYPES)
    is_weighted = fit.sets.weights is not None and (kind.startswith("dfbeta") if weighted is None else weighted)
    if not fit.design.names and kind not in ("martingale", "deviance"):
        raise AncovaError(f"A null model has no {kind} residuals, only martingale and deviance ones.")
    if fit.settings.ties == "exact" and kind not in ("martingale", "deviance", "partial"):
        raise AncovaError(f'{kind} residuals are not available for the exact method. Fit with ties="efron".')
    groups = _groups(fit, collapse)
    if groups is not None and kind in ("schoenfeld", "scaledsch", "partial", "deviance"):
        raise AncovaError(f"collapse does not apply to {kind} residuals, which do not add up over a subject's rows.")
    if is_weighted and kind == "deviance":
        raise AncovaError("Deviance residuals cannot be weighted. Use the martingale residuals.")
    with np.errstate(all="ignore"):
        if kind in ("schoenfeld", "scaledsch"):
            return _by_event(fit, kind == "scaledsch", is_weighted)
        values = _by_row(fit, kind)
    values = fit.sets.in_data_order((values.T * fit.sets.weights).T if is_weighted else values)
    columns: Any = values.ravel() if values.size == len(values) else dict(zip(fit.design.names, values.T))
    if kind == "partial":
        columns = {label: values + share for label, share in term_shares(fit, fit.rows)[0].items()}
    if groups is None:
        return fit.rows.per_row(lambda _: columns)
    table = pd.DataFrame(columns) if isinstance(columns, dict) else pd.Series(columns)
    return table.groupby(groups, observed=True).sum()


def _groups(fit: CoxFit, collapse: Any) -> Any:
    rows, arguments = fit.rows, fit.spec.row_arguments
    if collapse is False or collapse is None:
        return None
    if collapse is not True:
        values = rows.evaluate(parse_expression(collapse)) if isinstance(collapse, str) else None
        groups = to_pandas(rows.on_rows(collapse, "collapse") if values is None else values)
    elif node := arguments.get("cluster") or arguments.get("id"):
        groups = to_pandas(rows.evaluate(node))
    else:
        raise AncovaError("collapse=True needs a fit with cluster= or id=. Otherwise give the groups themselves.")
    if groups.shape != (rows.n,) or pd.isna(groups).any():
        raise AncovaError("collapse must give a group for every row that the fit used.")
    return groups


def _by_row(fit: CoxFit, kind: str) -> Array:
    point, is_event = fit.evaluation(), fit.sets.is_event
    martingale = is_event - point.expected
    if kind in ("martingale", "partial"):
        return martingale
    if kind == "deviance":
        logs = np.log(point.expected * is_event + ~is_event)  # zero where censored
        return np.copysign(np.sqrt(np.maximum(0, -2 * (martingale + logs))), martingale)
    scores = np.concatenate([block for _, block in point.score_residuals()])
    if kind == "score":
        return scores
    changes = scores @ fit.naive_covariance
    return changes if kind == "dfbeta" else changes / np.sqrt(fit.naive_covariance.diagonal())


def events_by_time(sets: RiskSets) -> Array:
    """The order, among the events in step order, that is R's: by stratum and then by rising time."""
    steps = sets.steps[sets.is_event]
    return np.lexsort((-steps, sets.step_strata[steps]))


def time_index(times: Array) -> pd.Index:
    is_whole = (times % 1 == 0).all() and np.abs(times).max(initial=0) < 2**53
    return pd.Index(times.astype(np.int64) if is_whole else times)


def _by_event(fit: CoxFit, is_scaled: bool, is_weighted: bool) -> Any:
    sets, order = fit.sets, events_by_time(fit.sets)
    values = fit.evaluation().schoenfeld_residuals()
    values = (values * sets.event_weights[sets.is_event, None] if is_weighted else values)[order]
    if is_scaled:
        values = values @ fit.naive_covariance * fit.nobs + fit.beta
    table = pd.DataFrame(values, time_index(sets.times[sets.is_event][order]), list(fit.design.names))
    return table if values.shape[1] > 1 else table.iloc[:, 0].rename(None)


def augmented(fit: CoxFit, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
    """As in broom, the standard errors always come along."""
    scale = match_choice("type_predict", options.get("type_predict", "lp"), ("lp", "risk", "expected"))
    kind = match_choice("type_residuals", options.get("type_residuals", "martingale"), ("martingale", "deviance"))
    columns = prediction_columns(predict(fit, newdata, scale, se_fit=True))
    return columns | ({".resid": residuals(fit, kind)} if newdata is None else {})
