"""Where the names in a formula get their values: the data first, then the caller's variables."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.caller import OUT_OF_REACH, caller_variables
from ancova.core.errors import AncovaError
from ancova.design.columns import Times, to_value
from ancova.design.dask.tasks import is_dask, without_rows
from ancova.design.tables import WORTH_SHARING, DataTable, align
from ancova.design.values import Value, array_of

# What a formula may read from one of the caller's fits or data frames: R's function, and the attribute behind it.
READERS = {"fitted": "fitted", "fitted.values": "fitted", "predict": "predict", "resid": "residuals"}
READERS |= {"residuals": "residuals", "rownames": "index", "row.names": "index", "nrow": "index"}


class Source:
    """Owns every value that it has handed out, and keeps only a reference to the rest of the data.

    `outside` stands in for the caller's variables; None means that they are looked up when needed. A Dask frame is
    held as `partitioned`, and `table` then has its columns but no rows.
    """

    def __init__(self, data: Any, outside: Mapping[str, Any] | None = None) -> None:
        self.partitioned: Any = data.copy() if is_dask(data) else None
        self.table = None if data is None else DataTable(data if self.partitioned is None else without_rows(data))
        self.index = None if self.table is None else self.table.index
        self.columns: dict[str, Value | Times] = {}
        self.constants: dict[str, Any] = {}
        self.outside = outside
        self.lost_its_data = self.is_transient = False
        self._shared: list[pd.Series] = []

    def __getstate__(self) -> dict[str, Any]:
        if self.partitioned is not None:
            return self.__dict__
        return self.__dict__ | {"table": None, "_shared": [], "lost_its_data": self.lost_its_data or bool(self.table)}

    def extended(self, data: Any = None) -> Source:
        """A source for a related fit: the same owned values, and further columns from `data` or the original data."""
        other = Source(data, self.outside)
        other.index = self.index
        if data is None:
            other.table, other.partitioned = self.table, self.partitioned
        other.lost_its_data = self.lost_its_data and data is None
        other.columns, other.constants, other._shared = dict(self.columns), dict(self.constants), list(self._shared)
        return other

    def for_new_data(self, data: Any) -> Source:
        """New rows, with the constants and functions of the fit but none of its columns.

        They serve one computation, so they are not copied.
        """
        other = Source(data, outside={})
        other.is_transient = True
        other.constants = dict(self.constants)
        return other

    def known_names(self) -> list[str]:
        return self.table.names if self.table else list(self.columns)

    def is_column(self, name: str) -> bool:
        """Whether a name that has been looked up has a value for each row."""
        return name in self.columns

    def outside_variables(self) -> Mapping[str, Any]:
        return caller_variables() if self.outside is None else self.outside

    def lookup(self, name: str) -> Value | Times:
        """Raises KeyError for a name that is found nowhere."""
        if name in self.columns:
            return self.columns[name]
        if name in self.constants:
            return self.constants[name]
        if self.table:
            is_aligned = self.table.index is self.index
            column = self.table.small_column(name) if is_aligned else None
            if column is not None or (column := self.table.column(name)) is not None:
                self.columns[name] = self.own(column, f"the column '{name}'", self.table.copies_on_write)
                return self.columns[name]
        variable = self.outside_variables()[name]
        if variable is OUT_OF_REACH or callable(variable) or inspect.ismodule(variable):
            raise KeyError(name)
        return self._keep(name, variable)

    def member(self, owner: str, name: str) -> Value | Times:
        """R's `owner$name`, for a data frame among the caller's variables."""
        key = f"{owner}${name}"
        if key not in self.columns:
            holder = self.outside_variables()[owner]
            if _is_fit(holder):
                if name not in ("residuals", "fitted", "fitted.values"):
                    raise AncovaError("of a fit, a formula can read the residuals and the fitted.values")
                if name == "residuals" and holder.link != "identity":  # R's would be the working residuals
                    raise AncovaError(f"write residuals({owner}), or add the kind that you want as a column")
                return self.read(owner, name, key)
            column = DataTable(holder).column(name)
            if column is None:
                raise AncovaError(f"'{owner}' has no column '{name}'")
            self.columns[key] = self.own(column, key)
        return self.columns[key]

    def read(self, owner: str, reader: str, key: str) -> Value | Times:
        """`fitted(m)` or `rownames(d)`, kept under `key`. Raises KeyError if the caller has no such fit or frame."""
        if key in self.columns or key in self.constants:
            return self.lookup(key)
        holder = self.outside_variables()[owner]
        if READERS[reader] != "index" and _is_fit(holder):
            self.columns[key] = self.own(getattr(holder, READERS[reader])(), key)
        elif reader == "nrow" and isinstance(holder, pd.DataFrame):
            self.constants[key] = to_value(len(holder))
        elif READERS[reader] == "index" and isinstance(holder, pd.DataFrame):
            self.columns[key] = self.own(pd.Series(holder.index.map(str), index=holder.index), key)
        else:
            raise KeyError(owner)
        return self.lookup(key)

    def function(self, name: str) -> Callable[..., Any] | None:
        """The caller's function of that bare name. Builtins and classes do not count."""
        found = self.constants.get(f"{name}()") or self.outside_variables().get(name)
        if not callable(found) or inspect.isbuiltin(found) or inspect.isclass(found):
            return None
        if name == "levels" and getattr(found, "__module__", "").startswith("ancova."):
            return None  # the formula's own serves
        self.constants[f"{name}()"] = found
        return found

    def add_column(self, name: str, values: Any, description: str) -> None:
        """Keep a user's array or Series as if the data had it under this name."""
        if self.partitioned is None:
            self.columns[name] = self.own(values, description)
        elif is_dask(values):
            self.partitioned = self.partitioned.assign(**{name: values})
            self.table = DataTable(without_rows(self.partitioned))
        else:
            raise needs_a_column(description)

    def own(self, values: Any, name: str, may_share: bool = False) -> Value | Times:
        """Convert a column so that no later change to the original can reach it."""
        if isinstance(values, pd.Series | pd.DataFrame):
            if self.index is None:
                self.index = values.index
            values = align(values, self.index, name)
        try:
            value = to_value(values)
        except AncovaError as error:
            raise AncovaError(f"Cannot use {name}. {error}") from None
        if self.is_transient or not isinstance(value, np.ndarray):
            return value
        if may_share and value.size > WORTH_SHARING:
            # While this Series lives, pandas copies the column before it lets anyone write to it.
            self._shared.append(values)
            return value
        return value.copy()

    def _keep(self, name: str, variable: Any) -> Value | Times:
        value = self.own(variable, f"'{name}'")
        rows = value.seconds if isinstance(value, Times) else None if isinstance(value, str | None) else array_of(value)
        is_column = rows is not None and rows.ndim > 0 and (self.index is None or len(rows) == len(self.index))
        if is_column and self.index is None and rows is not None:
            self.index = pd.RangeIndex(len(rows))
        (self.columns if is_column else self.constants)[name] = value
        return value


def _is_fit(value: Any) -> bool:
    return isinstance(getattr(getattr(value, "spec", None), "source", None), Source) and hasattr(value, "fitted")


def needs_a_column(description: str) -> AncovaError:
    return AncovaError(f"With a Dask frame, {description} must come from the frame. Add it as a column, and name that.")
