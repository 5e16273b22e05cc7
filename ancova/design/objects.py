"""What a formula may read from one of the caller's fits or data frames, as in `fitted(m)`, `d$x` and `d[, 2]`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.functions.vectors import column_positions
from ancova.design.tables import DataTable, is_table
from ancova.design.values import Value
from ancova.formula.expressions.syntax import Call, Chain, Expression, Name, children, is_call_to

# R's function of a fit, and the method behind it.
OF_FITS = {"fitted": "fitted", "fitted.values": "fitted", "predict": "predict"}
OF_FITS |= {"resid": "residuals", "residuals": "residuals"}
READERS = {*OF_FITS, "rownames", "row.names", "nrow"}
OF_TABLES = ("[,", "[[", "complete.cases")


class FittedModel(ABC):
    """All that a formula asks of a fit."""

    @abstractmethod
    def values_for_formula(self, method: str, is_member: bool = False) -> Any:
        """What `fitted`, `residuals` or `predict` gives. `is_member` says that it was written as m$residuals."""


def owner_of(node: Expression) -> str:
    """The name of what a node would read from. Raises KeyError if it is not of such a form."""
    match node:
        case Chain((Name(owner), Name()), ("$",)) | Call("[," | "[[", ((None, Name(owner)), _)):
            return owner
        case Call(_, ((None, Name(owner)),)):
            return owner
        case Call("complete.cases", ((None, inner),)) if is_call_to(inner, "[,"):
            return owner_of(inner)
    raise KeyError(node)


def read_object(node: Expression, holder: Any, evaluate: Callable[[Expression], Value]) -> Any:
    """`holder` is the value of the node's owner. Raises KeyError if the call is not meant for such an object."""
    match node:
        case Name():
            return DataTable(holder).to_pandas()
        case Chain((_, Name(name))) if isinstance(holder, FittedModel):
            if name not in ("residuals", "fitted", "fitted.values"):
                raise AncovaError("of a fit, a formula can read the residuals and the fitted.values")
            return holder.values_for_formula(OF_FITS[name], is_member=True)
        case Chain((Name(owner), Name(name))):
            if (column := DataTable(holder).column(name)) is None:
                raise AncovaError(f"'{owner}' has no column '{name}'")
            return column
        case Call("[," | "[[", (_, (_, which))) if is_table(holder):
            table = DataTable(holder)
            names = [table.names[position] for position in column_positions(table.names, evaluate(which))]
            if is_call_to(node, "[[") and len(names) != 1:
                raise AncovaError("[[ takes one column, by its name or its place from 1")
            return pd.DataFrame({name: table.column(name) for name in names}).squeeze(axis=1)
        case Call("complete.cases") if is_table(holder):
            return pd.DataFrame(read_object(children(node)[0], holder, evaluate)).notna().all(axis=1)
        case Call("nrow") if isinstance(holder, pd.DataFrame):
            return len(holder)
        case Call("rownames" | "row.names") if isinstance(holder, pd.DataFrame):
            return pd.Series(holder.index.map(str), index=holder.index)
        case Call(function) if isinstance(holder, FittedModel):
            return holder.values_for_formula(OF_FITS[function])
    raise KeyError(node)
