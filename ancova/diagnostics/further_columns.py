"""Variables beyond a model's own, such as clusters, on the rows that it used."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.core.types import Data, Vector
from ancova.design.rows import ModelFrame
from ancova.design.values import Column, array_of
from ancova.formula.expressions.syntax import Expression, Name
from ancova.formula.formula import FormulaLike, parse_formula

# A one-sided formula, a column's name, the values themselves, or several columns of values.
FurtherColumns: TypeAlias = FormulaLike | Vector | Data


def named_variables(given: Any) -> list[Expression]:
    """The variables of a one-sided formula or of a column's name; none for values that are given as such."""
    if isinstance(given, str) and "~" not in given:
        return [Name(given)]
    return list(parse_formula(given).variables.values()) if isinstance(given, FormulaLike) else []


def columns_on_rows(frame: ModelFrame, argument: str, given: Any, data: Any) -> list[Column]:
    """`given` is a formula, a column's name, one array or Series, or several in a list, dict or DataFrame."""
    if isinstance(given, FormulaLike):
        columns = [frame.evaluate(node, data) for node in named_variables(given)]
    else:
        columns = [frame.on_rows(values, argument) for values in _several(given)]
    if not columns or any(array_of(column).shape != (frame.n,) for column in columns):
        raise AncovaError(f'{argument} must give one value for each row, as a formula such as "~ id" or an array does.')
    return columns


def _several(given: Any) -> list[Any]:
    if isinstance(given, Mapping | pd.DataFrame):
        return [values for _, values in given.items()]
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return list(given.T)
    return list(given) if isinstance(given, list | tuple) and all(np.ndim(item) == 1 for item in given) else [given]
