"""Names for the kinds of argument that many public functions take."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd


class HasColumns(Protocol):
    """A data frame of another library, such as polars, pyarrow or Dask."""

    @property
    def columns(self) -> Any: ...


# A table of data: a data frame, or a dict of columns.
Data: TypeAlias = pd.DataFrame | Mapping[str, Any] | HasColumns

# Numbers, labels or flags in a row, as in an R vector.
Vector: TypeAlias = pd.Series | pd.Categorical | np.ndarray | Sequence[Any]

# One number, or several.
Numbers: TypeAlias = float | Vector

# Numbers in rows and columns.
NumberTable: TypeAlias = pd.DataFrame | np.ndarray | Sequence[Sequence[float]]

# A value for each row of the data: an R expression on its columns, such as "age > 30", or the values themselves.
RowValues: TypeAlias = str | Vector

# The coding of a factor: a name such as "contr.sum", a function of the levels, or a matrix.
Coding: TypeAlias = str | Callable[..., Any] | NumberTable

# The covariance of a fit's coefficients: a matrix, a function of the fit that gives one, "HC3" or "~ cluster".
Covariance: TypeAlias = NumberTable | Callable[..., NumberTable] | str
