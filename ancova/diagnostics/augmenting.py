"""broom's augment: the data, with what a fit says about each row."""

from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, match_choice, only_given, public
from ancova.core.errors import AncovaError, quietly
from ancova.core.types import Data
from ancova.design.columns import to_pandas
from ancova.design.dask.tasks import is_dask
from ancova.design.rows import ModelFrame
from ancova.design.tables import DataTable
from ancova.design.values import Factor, Matrix
from ancova.diagnostics.influence import is_padded
from ancova.fit.augmented import AugmentableFit, RowColumns
from ancova.fit.influence import RegressionFit
from ancova.fit.prediction import Prediction
from ancova.fit.protocol import Fit, require_kind
from ancova.formula.expressions.syntax import Name
from ancova.numerics.factored import Array


@public
def augment(
    x: Fit,
    data: Data | None = None,
    newdata: Data | None = None,
    *,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    type_predict: str | None = None,
    type_residuals: str | None = None,
) -> pd.DataFrame:
    """The model's variables, or `data`, with fitted values, residuals and influence; or `newdata` with predictions.

    Parameters
    ----------
    x : fit
        A fit.
    data : DataFrame or dict, optional
        The table that was fitted, to keep all of its columns and not only the model's.
    newdata : DataFrame or dict, optional
        Other rows, which get predictions and no measures of influence.
    se_fit : bool, default False
        Whether to add the standard errors of the fitted values.
    interval : str, default "none"
        For a linear model: "none", "confidence" or "prediction".
    conf_level : float, default 0.95
        The confidence level of the interval.
    type_predict, type_residuals : str, optional
        For glm and coxph, the types of `predict` and `residuals` that go into .fitted and .resid.

    Returns
    -------
    DataFrame
        The rows, with broom's columns such as .fitted, .resid and .hat.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> augment(lm("mpg ~ wt", load_dataset("mtcars"))).columns.tolist()
    ['mpg', 'wt', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    fit = require_kind("augment", x, AugmentableFit, "fitted values and residuals for each row")
    given = only_given(type_predict=type_predict, type_residuals=type_residuals)
    check_level("conf_level", conf_level)
    if match_choice("interval", interval, ("none", "confidence", "prediction")) != "none":
        given |= {"interval": interval, "conf_level": conf_level}
    if foreign := [name for name in given if name not in fit.augment_options]:
        taken = ", ".join(("se_fit", *fit.augment_options))
        raise AncovaError(f"{foreign[0]} does not apply to a {type(fit).__name__} fit. Here augment() takes {taken}.")
    columns = fit.augmented(newdata, se_fit, **given)
    fitted = columns[".fitted"]
    if is_dask(fitted):
        if data is not None:
            raise AncovaError("With a Dask frame, augment() gives the new columns alone. Join them to your data.")
        partitions: Any = fitted.to_frame(".fitted") if newdata is None else newdata
        return partitions.assign(**columns)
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


def prediction_columns(predicted: Any) -> RowColumns:
    """What a model's `predict` returned, under broom's names."""
    if isinstance(predicted, Prediction):
        return prediction_columns(predicted.fit) | {".se.fit": predicted.se_fit}
    if predicted.ndim == 1:
        return {".fitted": predicted}
    return {".fitted": predicted["fit"], ".lower": predicted["lwr"], ".upper": predicted["upr"]}


def influence_columns(fit: RegressionFit, shown: str, standardized: str) -> RowColumns:
    """`shown` and `standardized` name the residuals of `Cases` that go into .resid and .std.resid.

    As in broom, a row of zero weight has zeros, and a row that na.exclude has put back changes nothing.
    """

    @quietly
    def compute(frame: ModelFrame) -> dict[str, Array]:
        cases = fit.cases(frame)
        return {
            ".resid": getattr(cases, shown),
            ".hat": cases.hat,
            ".sigma": np.where(cases.has_weight, cases.deleted_sigma, 0),
            ".cooksd": cases.cooks_distance(),
            ".std.resid": np.where(cases.has_weight, cases.standardized(getattr(cases, standardized)), np.nan),
        }

    table = fit.rows.per_row(compute)
    columns = {name: table[name] for name in table.columns}
    if is_padded(fit):
        is_used, sigma = table[".hat"] >= 0, (fit.deviance / fit.df_residual) ** 0.5 if fit.df_residual else np.nan
        columns |= {".hat": table[".hat"].where(is_used, 0), ".sigma": table[".sigma"].where(is_used, sigma)}
    return columns


def _model_frame(frame: ModelFrame, padded: bool) -> dict[str, Any]:
    """R's model.frame. A variable of several columns is spread out, as as.data.frame() does."""
    formula, arguments = frame.spec.formula, frame.spec.row_arguments
    values: dict[str, Any] = {formula.response_label: frame.response}
    for label, node in formula.variables.items():
        values[node.name if isinstance(node, Name) else label] = frame.variables[label]
    values |= {label: frame.evaluate(node) for label, node in formula.offsets.items()}
    values |= {f"({name})": frame.evaluate(arguments[name]) for name in ("weights", "offset") if name in arguments}
    columns: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Matrix):
            suffixes = [f".{suffix}" for suffix in value.names] if len(value.names) > 1 else [""]
            columns |= {name + suffix: column for suffix, column in zip(suffixes, value.values.T)}
        else:
            columns[name] = value.codes == 1 if isinstance(value, Factor) and value.is_logical else to_pandas(value)
    if not padded:
        return columns
    is_complete = np.asarray(frame.selection.is_complete)
    places = np.where(is_complete, is_complete.cumsum() - 1, -1)
    return {name: pd.api.extensions.take(column, places, allow_fill=True) for name, column in columns.items()}


def _given_rows(frame: ModelFrame, data: Any, count: int) -> pd.DataFrame:
    """`data` has a row for each of the results, or is the data that was fitted."""
    given, selection, source = DataTable(data), frame.selection, frame.spec.source
    table, index = given.to_pandas(), source.index
    positions = selection.chosen if count > frame.n else selection.positions
    if index is not None and len(table) == len(index):
        is_relabelled = isinstance(data, pd.DataFrame) and not table.index.equals(index)
        if (is_relabelled and table.index.isin(index).all()) or source.has_rows_moved_in(given):
            raise AncovaError(
                "data has the fitted rows in another order, or other values in the model's columns. "
                "Give it as it was fitted, or use newdata=."
            )
        return table if positions is None else table.take(positions)
    if len(table) != count:
        raise AncovaError(f"data has {len(table)} rows, but the fit has {count}. For other rows, use newdata=.")
    return table
