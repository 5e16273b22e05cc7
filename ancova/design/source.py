"""Where the names in a formula get their values: the data first, then the caller's variables."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.caller import OUT_OF_REACH, caller_scopes
from ancova.core.errors import AncovaError, listing
from ancova.design.columns import to_value
from ancova.design.dask.tasks import is_dask, only_columns, with_column, without_rows
from ancova.design.equality import is_rearranged, same_values
from ancova.design.surv import SurvivalTimes
from ancova.design.tables import DataTable, align, positions_in
from ancova.design.values import Held, row_count, take
from ancova.numerics.factored import Array

# Public functions of ours that the formula has in a form of its own.
BUILT_IN = ("levels", "median", "quantile")


class Source:
    """Owns every value that it has handed out, and keeps only a reference to the rest of the data.

    `outside` stands in for the caller's variables; None means that they are looked up when needed. `borrowed` has, for
    each value that came from there, the variable's name, and `homes` the function or module in which that was found.
    A Dask frame is held as `partitioned`, with any Dask series in `lazy`, and `table` then has the columns but no rows.
    """

    def __init__(self, data: Any, outside: Mapping[str, Any] | None = None) -> None:
        self.partitioned: Any = data.copy() if is_dask(data) else None
        self.table = None if data is None else DataTable(data if self.partitioned is None else without_rows(data))
        self.index = None if self.table is None else self.table.index
        self.columns: dict[str, Held] = {}
        self.constants: dict[str, Any] = {}
        self.lazy: dict[str, Any] = {}
        self.outside = outside
        self.borrowed: dict[str, str] = {}
        self.homes: dict[str, str] = {}
        self.lost_its_data = self.is_transient = self._rows_may_have_moved = False

    def __getstate__(self) -> dict[str, Any]:
        if self.partitioned is not None:
            return self.__dict__
        return self.__dict__ | {"table": None, "lost_its_data": self.lost_its_data or bool(self.table)}

    def extended(self, data: Any = None) -> Source:
        """A source for a related fit: the same owned values, and further columns from `data` or the original data."""
        other = Source(data, self.outside)
        other.index, other._rows_may_have_moved = self.index, not self.is_transient
        if data is None:
            other.table, other.lost_its_data = self.table, self.lost_its_data
            other.partitioned, other.lazy = self.partitioned, dict(self.lazy)
        other.columns, other.constants = dict(self.columns), dict(self.constants)
        other.borrowed, other.homes = dict(self.borrowed), dict(self.homes)
        return other

    def updated(self, data: Any, typed: Collection[str]) -> Source:
        """The source of update(). The caller's variables are read again, where they can still be reached.

        A name that is `typed` in the new call means what it does there, and any other what it does in its old home.
        """
        has_grown = self.table and self.index is not None and len(self.table.index) > len(self.index)
        if data is None and (changed := ["its rows"] if has_grown else self._compared_with(self)[0]):
            raise AncovaError(
                f"The data has changed since the fit, in {listing(changed)}. Pass the data that you mean, as data=."
            )
        other = self.extended(data)
        other._rows_may_have_moved = False
        if data is not None:
            other.index, other.columns = other.table and other.table.index, {}
        scopes = self._scopes() if self.borrowed else {}
        for key, name in self.borrowed.items():
            homes = scopes.values() if name in typed else [scopes.get(self.homes[name], {})]
            variable = next((scope[name] for scope in homes if name in scope), OUT_OF_REACH)
            is_in_data = other.table and key in other.table.names
            if data is not None and key in self.columns and not (is_in_data or name in typed or variable is data):
                if variable is OUT_OF_REACH:
                    other.columns[key] = self.carried_to(other, key, f"'{key}'")
                elif self._would_mismatch(key, variable, other):
                    raise _of_other_rows(f"'{key}'")
            if variable is not OUT_OF_REACH or is_in_data:
                for kept in (other.columns, other.constants, other.borrowed):
                    kept.pop(key, None)
                if name in typed:
                    other.homes.pop(name, None)
        if not other.table and not other.columns:
            other.index = None
        return other

    def _would_mismatch(self, key: str, variable: object, other: Source) -> bool:
        """Whether a borrowed column is as it was, while its labels or positions mean other rows in the other's data."""
        assert self.index is not None and other.index is not None
        is_read_whole = key == self.borrowed[key]  # as z is, but not d$z or fitted(m)
        try:
            if is_read_whole and not same_values(self.own(variable, key), self.columns[key]):
                return False
        except AncovaError:
            return False
        if other.table and is_read_whole and not isinstance(variable, pd.Series | pd.DataFrame):
            return len(self.index) == len(other.index) and self.has_rows_moved_in(other.table)
        is_shared = other.index.to_flat_index().isin(self.index.to_flat_index())
        return self._compared_with(other, other.index[is_shared])[1]

    def has_rows_moved_in(self, table: DataTable) -> bool:
        """Whether a table with as many rows as ours has other ones at their positions."""
        return self._changes(table, None, None)[1]

    def carried_to(self, other: Source, name: str, description: str) -> Held:
        """Our column that is not in the data, on the rows of other data that have the same labels."""
        if name == "(subset)" and isinstance(self.columns.get(name), np.ndarray):
            return self.columns[name]  # row numbers
        if self.partitioned is None and other.partitioned is None and not self._compared_with(other, other.index)[1]:
            return take(self.columns[name], positions_in(self.index, other.index))
        raise _of_other_rows(description)

    def _compared_with(self, other: Source, index: pd.Index | None = None) -> tuple[list[str], bool]:
        """The `_changes` in the other's table, on the rows with the labels `index`; by default, ours."""
        if other.table is None or self.index is None or self.partitioned is not None:
            return [], False
        index = self.index if index is None else index
        try:
            ours, theirs = positions_in(self.index, index), positions_in(other.table.index, index)
        except KeyError:
            return ["its rows"], True
        return self._changes(other.table, ours, theirs)

    def _changes(self, table: DataTable, ours: Array | None, theirs: Array | None) -> tuple[list[str], bool]:
        """The columns that differ between our rows and the table's at these positions, and whether the rows do.

        Values in new places show that, as does a change in every column.
        """
        columns = {name: table.column(name) for name in self.columns if name not in self.borrowed}
        now = {name: take(to_value(column), theirs) for name, column in columns.items() if column is not None}
        changed = [name for name, value in now.items() if not same_values(value, take(self.columns[name], ours))]
        moved = any(is_rearranged(now[name], self.columns[name], ours) for name in changed)
        return changed, moved or 0 < len(changed) == len(now)

    def for_new_data(self, data: Any, columns: Mapping[str, Held] | None = None) -> Source:
        """New rows, as data or as ready `columns`, with the fit's constants and functions.

        They serve one computation, so they are not copied.
        """
        other = Source(data, outside={})
        other.is_transient = True
        other.columns, other.constants = dict(columns or {}), dict(self.constants)
        return other

    def known_names(self) -> list[str]:
        return self.table.names if self.table else list(self.columns)

    def is_column(self, name: str) -> bool:
        """Whether a name that has been looked up has a value for each row."""
        return name in self.columns

    def _scopes(self) -> Mapping[str, Mapping[str, Any]]:
        return caller_scopes() if self.outside is None else {"": self.outside}

    def _variable(self, name: str) -> Any:
        """One of the caller's variables. Raises KeyError if there is none."""
        scopes = self._scopes()
        for home in (self.homes.get(name, ""), *scopes):
            if name in scopes.get(home, ()):
                if scopes[home][name] is OUT_OF_REACH:
                    raise AncovaError(
                        f"'{name}' belongs to an enclosing function that has returned, or runs in another thread. "
                        f"Hand it to the inner function as an argument, as in lambda d, {name}={name}: ..."
                    )
                self.homes[name] = home
                return scopes[home][name]
        raise KeyError(name)

    def lookup(self, name: str) -> Held:
        """Raises KeyError for a name that is found nowhere."""
        if name in self.columns:
            return self.columns[name]
        if name not in self.constants and self.table and (column := self.table.column(name)) is not None:
            if self._rows_may_have_moved and self._compared_with(self)[1]:
                raise AncovaError(
                    f"The rows of the data have changed since the fit, so '{name}' cannot be matched. Fit again."
                )
            self._rows_may_have_moved = False
            self.columns[name] = self.own(column, f"the column '{name}'")
            return self.columns[name]
        return self.borrow(name, name, _unless_code)

    def borrow(self, key: str, name: str, read: Callable[[Any], Any]) -> Held:
        """What `read` takes from the caller's variable `name`, kept under `key`. Raises KeyError if there is none."""
        if key not in self.columns and key not in self.constants:
            value = self.own(read(self._variable(name)), f"'{key}'")
            rows = row_count(value)
            if rows is not None and self.index is None:
                self.index = pd.RangeIndex(rows)
            is_column = self.index is not None and rows == len(self.index)
            (self.columns if is_column else self.constants)[key], self.borrowed[key] = value, name
        return self.columns[key] if key in self.columns else self.constants[key]

    def function(self, name: str) -> Callable[..., Any] | None:
        """The caller's function of that bare name. Builtins and classes do not count."""
        key = f"{name}()"
        try:
            found = self.constants.get(key) or self._variable(name)
        except KeyError:
            return None
        is_ours = (getattr(found, "__module__", None) or "").startswith("ancova.")
        if not callable(found) or inspect.isbuiltin(found) or inspect.isclass(found) or (is_ours and name in BUILT_IN):
            return None
        if key not in self.constants:
            self.constants[key], self.borrowed[key] = found, name
        return found

    def add_column(self, name: str, values: Any, description: str) -> None:
        """Keep a user's array or Series as if the data had it under this name."""
        if self.partitioned is None:
            self.columns[name] = self.own(values, description)
        elif is_dask(values) and values.ndim == 1:
            self.lazy[name] = values
            self.table = DataTable(without_rows(self.partitions([*self.known_names(), name])))
        else:
            raise needs_a_column(description)

    def partitions(self, names: Collection[str]) -> Any:
        """The Dask frame with just those of its columns that are named, so that Dask reads no others from disk."""
        data = only_columns(self.partitioned, [label for label in self.partitioned.columns if str(label) in names])
        for name in filter(names.__contains__, self.lazy):
            data = with_column(data, name, self.lazy[name], functools.partial(align, name=name.strip("()")))
        return data

    def own(self, values: Any, name: str) -> Held:
        """Convert a column so that no later change to the original can reach it."""
        if type(values) is SurvivalTimes:
            values = values.matrix if values.index is None else values.to_frame()
        elif is_dask(values):
            if self.partitioned is not None:
                raise needs_a_column(name)
            values = values.compute()
        if isinstance(values, pd.Series | pd.DataFrame):
            if self.index is None:
                self.index = values.index
            values = align(values, self.index, name)
        try:
            value = to_value(values)
        except AncovaError as error:
            raise AncovaError(f"Cannot use {name}. {error}") from None
        return value.copy() if isinstance(value, np.ndarray) and not self.is_transient else value


def _unless_code(variable: object) -> object:
    if callable(variable) or inspect.ismodule(variable):
        raise KeyError(variable)
    return variable


def _of_other_rows(description: str) -> AncovaError:
    return AncovaError(
        f"The old {description} belongs to the rows that were fitted. Pass it again with the data, or make it a column."
    )


def needs_a_column(description: str) -> AncovaError:
    return AncovaError(f"With a Dask frame, {description} must come from the frame. Add it as a column, and name that.")
