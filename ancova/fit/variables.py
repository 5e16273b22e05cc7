"""The variables of a model as users name them: by their labels, or by the columns of data that they read."""

from typing import Any

from ancova.core.errors import unknown
from ancova.design.rows import Rows
from ancova.formula.expressions.deparse import quote_name
from ancova.formula.formula import respelled


def predictors(rows: Rows) -> dict[str, list[str]]:
    """Each variable of the model's terms, with the columns of data that it reads."""
    formula = rows.spec.formula
    used = {label for term in rows.design.codings for label in term}
    return {label: rows.columns_read(node) for label, node in formula.variables.items() if label in used}


def shared_columns(rows: Rows, label: str) -> list[str]:
    """The columns of data that a variable reads, and another variable too."""
    reads = predictors(rows)
    return [name for name in reads[label] if sum(name in columns for columns in reads.values()) > 1]


def variables_named(rows: Rows, argument: str, name: Any) -> list[str]:
    """The variables that a user means: log(x) by that label, or by x all that read the column x."""
    reads = predictors(rows)
    if isinstance(name, str):
        found = [label for label, columns in reads.items() if name in columns]
        found = found or [label for label in reads if label in (name, quote_name(name), respelled(name))]
        if found:
            return found
    raise unknown(argument, name, dict.fromkeys([*(c for columns in reads.values() for c in columns), *reads]))


def plain_name(label: str) -> str:
    """A variable's label without the backticks round a bare name."""
    return label[1:-1] if label.startswith("`") and label.endswith("`") and label.count("`") == 2 else label


def is_factor(rows: Rows, label: str) -> bool:
    return rows.design.shapes[label].levels is not None
