"""broom's augment: the data, with what a fit says about each row."""

from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import AncovaError
from ancova.design.building import new_rows
from ancova.design.columns import to_pandas
from ancova.design.dask.tasks import is_dask
from ancova.design.rows import ModelFrame
from ancova.design.tables import DataTable
from ancova.design.values import Column, Factor, Matrix, as_numeric
from ancova.diagnostics.cases import Cases, Regression, is_padded
from ancova.fit.protocol import Fit, linear_predictor, require_fit
from ancova.formula.expressions.syntax import Name, names_in
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array

Columns = dict[str, Any]


@public
def augment(
    x: Fit,
    data: Any = None,
    newdata: Any = None,
    *,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    type_predict: str | None = None,
    type_residuals: str | None = None,
) -> pd.DataFrame:
    """The model's variables, or `data`, with fitted values, residuals and influence; or `newdata` with predictions.

    `interval` is for linear models. `type_predict` and `type_residuals` are the types of `predict` and `residuals` for
    glm and coxph.

    >>> from ancova import lm, load_dataset
    >>> augment(lm("mpg ~ wt", load_dataset("mtcars"))).columns.tolist()
    ['mpg', 'wt', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    fit: Any = require_fit("augment", x)
    interval = match_choice("interval", interval, ("none", "confidence", "prediction"))
    level = check_level("conf_level", conf_level)
    if isinstance(fit, LinearFit):
        if type_predict is not None or type_residuals is not None:
            raise AncovaError("type_predict and type_residuals are for glm and coxph fits, not for a linear model.")
        columns = _predictions(fit, newdata, se_fit, interval=interval, level=level)
        columns |= _influence(fit, None) if newdata is None else _new_residuals(fit, newdata)
    elif interval != "none":
        raise AncovaError("interval is for linear models. Use se_fit=True for standard errors.")
    elif isinstance(fit, GeneralizedFit):
        kind = match_choice("type_residuals", type_residuals or "deviance", ("deviance", "pearson"))
        scale = match_choice("type_predict", type_predict or "link", ("link", "response"))
        columns = _predictions(fit, newdata, se_fit, type=scale) | (_influence(fit, kind) if newdata is None else {})
    else:
        columns = _predictions(
            fit, newdata, True, type=match_choice("type_predict", type_predict or "lp", ("lp", "risk", "expected"))
        )
        if newdata is None:
            kind = match_choice("type_residuals", type_residuals or "martingale", ("martingale", "deviance"))
            columns[".resid"] = fit.residuals(type=kind)
    fitted = columns[".fitted"]
    if is_dask(fitted):
        if data is not None:
            raise AncovaError("With a Dask frame, augment() gives the new columns alone. Join them to your data.")
        return (fitted.to_frame(".fitted") if newdata is None else newdata).assign(**columns)
    added = {name: np.asarray(column) for name, column in columns.items()}
    if newdata is not None:
        table = DataTable(newdata).to_pandas()
    elif data is not None:
        table = _given_rows(fit.rows.in_memory("augment()"), data, len(fitted))
    else:
        return pd.DataFrame(_model_frame(fit.rows.in_memory("augment()"), is_padded(fit)) | added, index=fitted.index)
    if stale := [name for name in table.columns.tolist() if name in added]:
        table = table.drop(columns=stale)
    return pd.concat([table, pd.DataFrame(added, table.index)], axis=1)


def _predictions(fit: Any, newdata: Any, se_fit: bool, **arguments: Any) -> Columns:
    predicted = fit.predict(newdata, se_fit=se_fit, **arguments)
    values = predicted.fit if se_fit else predicted
    columns = {".fitted": values}
    if values.ndim == 2:
        columns = {".fitted": values["fit"], ".lower": values["lwr"], ".upper": values["upr"]}
    return columns | ({".se.fit": predicted.se_fit} if se_fit else {})


def _influence(fit: Regression, kind: str | None) -> Columns:
    """As in broom, a row of zero weight has zeros, and a row that na.exclude has put back changes nothing."""

    def compute(frame: ModelFrame) -> dict[str, Array]:
        cases = Cases(fit, frame)
        with np.errstate(all="ignore"):
            weighted = cases.pearson if kind == "pearson" else cases.deviance
            return {
                ".resid": fit.residuals_of(frame) if kind is None else weighted,
                ".hat": cases.hat,
                ".sigma": np.where(cases.has_weight, cases.deleted_sigma, 0),
                ".cooksd": cases.cooks_distance(),
                ".std.resid": np.where(cases.has_weight, cases.standardized(weighted), np.nan),
            }

    if isinstance(fit.rows, ModelFrame) and not is_padded(fit):
        return compute(fit.rows)
    table = fit.rows.per_row(compute)
    columns = {name: table[name] for name in table.columns}
    if is_padded(fit):
        is_used, sigma = table[".hat"] >= 0, (fit.deviance / fit.df_residual) ** 0.5 if fit.df_residual else np.nan
        columns |= {".hat": table[".hat"].where(is_used, 0), ".sigma": table[".sigma"].where(is_used, sigma)}
    return columns


def _new_residuals(fit: Any, newdata: Any) -> Columns:
    rows, response = new_rows(fit.rows, newdata), fit.formula.response
    needed = {name for name in names_in(response) if name not in fit.spec.source.constants}
    if not needed <= set(rows.spec.source.known_names()):
        return {}

    def residuals(frame: ModelFrame) -> Array:
        return as_numeric(frame.evaluate(response)) - linear_predictor(frame, fit.beta)

    return {".resid": rows.reading(response).per_row(residuals)}


def _model_frame(frame: ModelFrame, padded: bool) -> Columns:
    """R's model.frame. A variable of several columns is spread out, as as.data.frame() does."""
    formula, arguments = frame.spec.formula, frame.spec.row_arguments
    values: dict[str, Any] = {formula.response_label: frame.response}
    for label, node in formula.variables.items():
        values[node.name if isinstance(node, Name) else label] = frame.variables[label]
    values |= {label: frame.evaluate(node) for label, node in formula.offsets.items()}
    values |= {f"({name})": frame.evaluate(arguments[name]) for name in ("weights", "offset") if name in arguments}
    columns: Columns = {}
    for name, value in values.items():
        if isinstance(value, Matrix):
            suffixes = [f".{suffix}" for suffix in value.names] if len(value.names) > 1 else [""]
            columns |= {name + suffix: column for suffix, column in zip(suffixes, value.values.T)}
        else:
            columns[name] = _as_pandas(value)
    if not padded:
        return columns
    is_complete = np.asarray(frame.selection.is_complete)
    places = np.where(is_complete, is_complete.cumsum() - 1, -1)
    return {name: pd.api.extensions.take(column, places, allow_fill=True) for name, column in columns.items()}


def _as_pandas(value: Column) -> Any:
    return value.codes == 1 if isinstance(value, Factor) and value.is_logical else to_pandas(value)


def _given_rows(frame: ModelFrame, data: Any, count: int) -> pd.DataFrame:
    """`data` has a row for each of the results, or is the data that was fitted."""
    table, selection, index = DataTable(data).to_pandas(), frame.selection, frame.spec.source.index
    positions = selection.chosen if count > frame.n else selection.positions
    if index is not None and len(table) == len(index):
        if isinstance(data, pd.DataFrame) and not table.index.equals(index) and table.index.isin(index).all():
            raise AncovaError("data has the fitted rows in another order. Give it as it was fitted, or use newdata=.")
        return table if positions is None else table.take(positions)
    if len(table) != count:
        raise AncovaError(f"data has {len(table)} rows, but the fit has {count}. For other rows, use newdata=.")
    return table
