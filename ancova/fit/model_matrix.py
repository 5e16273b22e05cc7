"""The model matrix, for users to look at. No fit needs it."""

from collections.abc import Mapping

import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.core.types import Coding, Data
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.coefficients import labels
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike, parse_formula


@public
def model_matrix(
    object: Fit | FormulaLike, data: Data | None = None, contrasts_arg: Mapping[str, Coding] | None = None
) -> pd.DataFrame:
    """The model matrix of a fit, or of a formula on data, with R's column names.

    Parameters
    ----------
    object : Fit or str
        A fitted model, or a formula.
    data : DataFrame, optional
        The data for a formula.
    contrasts_arg : dict, optional
        For a formula, the coding of some factors, as in {"g": "contr.sum"}.

    Returns
    -------
    DataFrame
        A row for each row used, on the data's index.

    Examples
    --------
    >>> model_matrix("~ g", {"g": ["a", "b", "b"]})
       (Intercept)   gb
    0          1.0  0.0
    1          1.0  1.0
    2          1.0  1.0
    """
    if isinstance(object, Fit):
        if data is not None or contrasts_arg is not None:
            raise AncovaError("model_matrix() takes a fit alone, or a formula with data and contrasts_arg.")
        rows = object.rows
    else:
        spec = model_spec("model.matrix", (), parse_formula(object), data, contrasts=contrasts_arg)
        rows = build_rows(spec, keep_unused_levels=True)
    frame = rows.in_memory("model_matrix")
    values = frame.matrix.dense()
    values += 0  # 0 times a negative number is -0, which pandas would show
    return pd.DataFrame(values, index=frame.index.view(), columns=labels(rows.design.names), copy=False)
