"""The chances of the levels, and the likeliest level, for fitted or new rows."""

from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data
from ancova.design.rows import ModelFrame
from ancova.fit.augmented import RowColumns
from ancova.fit.prediction import rows_to_predict, warn_if_not_estimable
from ancova.fit.protocol import linear_predictor
from ancova.models.ordinal.fit import OrdinalFit
from ancova.numerics.factored import Array


def _chances(fit: OrdinalFit, frame: ModelFrame) -> Array:
    predictor = linear_predictor(frame, fit.beta[: fit.width])
    if fit.has_aliased:
        first = np.eye(len(fit.cuts))[0]
        blocks = (np.hstack([-block, np.tile(first, (len(block), 1))]) for _, block in frame.matrix.blocks())
        is_estimable = np.concatenate([np.empty(0, bool), *map(fit.null_space.is_estimable, blocks)])
        warn_if_not_estimable(is_estimable)
        predictor = np.where(is_estimable, predictor, np.nan)
    return fit.chances_at(predictor)


def _chance_table(fit: OrdinalFit, newdata: Data | None) -> pd.DataFrame:
    rows = rows_to_predict(fit, newdata).in_memory("predict() of a polr fit")
    return rows.per_row(lambda frame: dict(zip(fit.lev, _chances(fit, frame).T)))


@public
def fitted(fit: OrdinalFit) -> pd.DataFrame:
    """Each fitted row's chance of each level.

    Returns
    -------
    DataFrame
        On the data's index, with a column for each level.
    """
    return _chance_table(fit, None)


@public
def predict(fit: OrdinalFit, newdata: Data | None = None, type: str = "class") -> pd.Series | pd.DataFrame:
    """The likeliest level of each row, or its chances of all levels.

    Parameters
    ----------
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.
    type : str, default "class"
        "class" for the likeliest level, the lowest if several tie; or "probs".

    Returns
    -------
    Series or DataFrame
        A categorical Series, or a column for each level. As in R, the chances of a single row are a Series.
    """
    kind, chances = match_choice("type", type, ("class", "probs")), _chance_table(fit, newdata)
    if kind == "probs":
        return chances.iloc[0].rename(None) if len(chances) == 1 else chances
    values = chances.to_numpy()
    codes = np.where(np.isnan(values[:, 0]), -1, values.argmax(axis=1))
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(fit.lev), ordered=True), index=chances.index)


def augmented(fit: OrdinalFit, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
    if se_fit:
        raise AncovaError('A predicted level has no standard error. For chances with errors, use emmeans(mode="prob").')
    return {".fitted": predict(fit, newdata)}
