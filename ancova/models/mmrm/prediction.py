"""Fitted values, residuals, and predictions, which may lean on a subject's other visits."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.types import Data
from ancova.design.building import new_rows, rows_of_own_data
from ancova.design.rows import ModelFrame
from ancova.fit.augmented import RowColumns
from ancova.fit.least_squares import working_response
from ancova.fit.prediction import Predictor
from ancova.fit.protocol import linear_predictor
from ancova.models.mmrm.blocks import by_row
from ancova.models.mmrm.conditional import given_observed
from ancova.models.mmrm.fit import MmrmFit
from ancova.numerics.factored import Array

INTERVALS = ("none", "confidence", "prediction")


@public
def fitted(self: MmrmFit) -> pd.Series:
    """The fitted means, on the data's index."""
    return self.rows.per_row(lambda frame: linear_predictor(frame, self.beta))


@public
def residuals(self: MmrmFit, type: str = "response") -> pd.Series:
    """The residuals, on the data's index.

    Parameters
    ----------
    type : {"response", "pearson", "normalized"}
        Observed minus fitted; that over its standard deviation; or with each subject's made independent, in the order
        of the visits.
    """
    kind, estimated = match_choice("type", type, ("response", "pearson", "normalized")), self.estimated
    if kind == "response":
        return self.rows.per_row(lambda frame: working_response(frame) - frame.matrix.dot(self.beta))
    parts, values = [], np.zeros(self.rows.n)
    for block in estimated.blocks:
        if kind == "normalized":
            columns = block.whitened(estimated.parameters)
        else:
            variances = np.einsum("kii->ki", block.for_each_pattern(block.covariance(estimated.parameters).matrices))
            columns = block.values / np.sqrt(variances)[block.patterns, :, None]
        parts.append(columns @ estimated.likelihood.transform[:, -1])
    values[estimated.used] = by_row(estimated.blocks, parts)
    return self.rows.per_row(lambda _: values)


@public
def predict(
    self: MmrmFit,
    newdata: Data | None = None,
    se_fit: bool = False,
    interval: str = "none",
    level: float = 0.95,
    *,
    conditional: bool = False,
) -> pd.Series | pd.DataFrame:
    """Predicted means, or the expected response at each visit given those at which the subject was observed.

    Parameters
    ----------
    newdata : data frame or dict, optional
        The rows to predict. By default the fit's own data, including the rows whose response is missing.
    se_fit : bool
        Add the standard errors, as the column "se".
    interval : {"none", "confidence", "prediction"}
        Add normal intervals, as "lwr" and "upr": for the mean, or for the response itself. The latter are conditional.
    level : float
        Their confidence level.
    conditional : bool
        Use each subject's observed responses in `newdata`, which then needs the response, subject and visit.
        An observed row keeps its value.
    """
    frame = rows_of_own_data(self.rows) if newdata is None else new_rows(self.rows, newdata).in_memory("predict")
    columns = _predicted(self, frame, se_fit, interval, level, conditional)
    return frame.per_row(lambda _: columns if len(columns) > 1 else columns["fit"])


def augmented(self: MmrmFit, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
    """The columns of `augment`."""
    interval, conf_level = options.get("interval", "none"), options.get("conf_level", 0.95)
    frame = self.rows if newdata is None else new_rows(self.rows, newdata).in_memory("augment")
    table = frame.per_row(lambda _: _predicted(self, frame, se_fit or interval != "none", interval, conf_level, False))
    names = {"fit": ".fitted", "lwr": ".lower", "upr": ".upper", "se": ".se.fit"}
    columns = {shown: table[name] for name, shown in names.items() if name in table}
    return columns | ({".resid": residuals(self, options.get("type_residuals", "response"))} if newdata is None else {})


def _predicted(
    fit: MmrmFit, frame: ModelFrame, se_fit: bool, interval: str, level: float, conditional: bool
) -> dict[str, Array]:
    interval, quantile = match_choice("interval", interval, INTERVALS), ndtri((1 + check_level("level", level)) / 2)
    predictor = Predictor.of(fit, frame)
    values = predictor.values(frame)
    if (conditional or interval == "prediction") and frame.n:
        values, variances = given_observed(fit, frame, values, of_response=interval == "prediction")
    elif se_fit or interval != "none":
        variances = predictor.variances(frame)
    else:
        return {"fit": values}
    errors = np.sqrt(variances)
    bounds = {} if interval == "none" else {"lwr": values - quantile * errors, "upr": values + quantile * errors}
    return {"fit": values, **({"se": errors} if se_fit else {}), **bounds}
