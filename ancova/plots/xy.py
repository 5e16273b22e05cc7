"""plot(x, y) and plot("y ~ x", data): the data alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ancova.classical.samples import aligned, vector_names
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, quietly
from ancova.core.types import Data, RowValues, Vector
from ancova.design.building import select_in_memory
from ancova.design.columns import to_value
from ancova.design.spec import model_spec
from ancova.design.values import Column, Factor, Matrix, as_numeric
from ancova.fit.variables import plain_name
from ancova.formula.formula import FormulaLike
from ancova.numerics.factored import Array
from ancova.plots.boxes import draw_by_level
from ancova.plots.canvas import Canvas, Drawing, Drawn, label_axes, plain_log_ticks
from ancova.plots.points import scatter
from ancova.plots.style import Marks, Style

TYPES = ("p", "l", "b", "o", "h", "n")


@public
def plot_vectors(
    x: Vector | pd.DataFrame, y: Vector | None = None, type: str = "p", *, log: str = "", **drawing: Unpack[Drawing]
) -> Drawn:
    """y against x; or x against its positions; or the second of a table's two columns against the first."""
    if isinstance(x, pd.DataFrame):
        if y is not None or x.shape[1] != 2:
            raise AncovaError('plot() takes a table of two columns. Choose them with a formula: plot("y ~ x", data).')
        (x_name, x), (y_name, y) = x.items()
    elif y is None:
        x_name, x, y_name, y = "Index", np.arange(1, len(x) + 1), vector_names(x=x), x
    else:
        x_name, y_name, y = vector_names(x=x), vector_names(y=y), aligned(x, y)
    if len(x) != np.size(y):
        raise AncovaError(f"x and y must have the same length, but have {len(x)} and {np.size(y)} values.")
    across, up = {str(x_name): _values("x", to_value(x))}, _heights(str(y_name), to_value(y))
    return _draw(across, (str(y_name), up), None, type, log, **drawing)


@public
def plot_formula(
    formula: FormulaLike,
    data: Data | None = None,
    type: str = "p",
    *,
    subset: RowValues | None = None,
    log: str = "",
    **drawing: Any,
) -> Drawn:
    """The response against each variable on the right. `col`, `pch` and `cex` may name a column."""
    spec = model_spec("plot", (), formula, data, "data", subset=subset)
    rows, written = select_in_memory(spec, "plot()"), spec.formula
    if rows.response is None or not written.used_variables:
        raise AncovaError(f'The formula should be of the form "y ~ x", not "{written}".')
    response = (plain_name(written.response_label), _heights(written.response_label, rows.response))
    across = {plain_name(label): _values(label, rows.variables[label]) for label in written.used_variables}
    for name in drawing.keys() & Marks.__annotations__:
        if isinstance(drawing[name], str) and (table := spec.source.table) and drawing[name] in table.names:
            column = pd.Series(table.column(drawing[name]))
            drawing[name] = column if pd.api.types.is_numeric_dtype(column) else column.astype("category")
    return _draw(across, response, rows.positions, type, log, **drawing)


def _values(name: str, value: object) -> Array | Factor:
    if isinstance(value, Factor):
        return value
    if not isinstance(value, Column) or (isinstance(value, Matrix) and len(value.names) > 1):
        raise AncovaError(f"plot() needs {name} to be one column of numbers, or a factor.")
    return np.atleast_1d(as_numeric(value))


def _heights(name: str, value: object) -> Array:
    if isinstance(values := _values(name, value), Factor):
        raise AncovaError(f"{name} is a factor, and the y axis takes numbers. For box plots, put it on the x axis.")
    return values


@quietly
def _draw(
    across: Mapping[str, Any], up: tuple[str, Array], rows: Array | None, type: str, log: str, /, **drawing: Any
) -> Drawn:
    """A panel for each of the variables `across`. `rows` are their positions in the data."""
    kind, (y_name, y) = match_choice("type", type, TYPES), up
    if log not in ("", "x", "y", "xy", "yx"):
        raise AncovaError(f'log must be "x", "y" or "xy", not {log!r}.')
    ax, fig = drawing.pop("ax", None), drawing.pop("fig", None)
    canvas = Canvas.open(ax, fig, Style.of(drawing).on_rows(rows), len(across), (5.8, 4.4))
    for panel, (x_name, x) in zip(canvas.panels, across.items()):
        panel.set(**{f"{axis}scale": "log" for axis in log})
        if not isinstance(x, Factor):
            _draw_numbers(panel, _shown("x", x, log), _shown("y", y, log), kind, canvas.style)
        elif kind != "p" or "x" in log:
            raise AncovaError(f'{x_name} is a factor, which gives box plots: type and log="x" do not apply.')
        else:
            draw_by_level(panel, x, _shown("y", y, log), canvas.style)
        label_axes(panel, x_name, y_name)
        plain_log_ticks(panel)
    return canvas.result


def _shown(axis: str, values: Array, log: str) -> Array:
    if axis in log and (count := np.sum(values <= 0)):
        raise AncovaError(f"A logarithmic {axis} axis cannot show {count} value(s) of zero or less. Leave them out.")
    return values


def _draw_numbers(panel: Any, x: Array, y: Array, kind: str, style: Style) -> None:
    if kind in "pbo":
        scatter(panel, x, y, *style.by_row(len(x)))
    if kind in "lbo":
        panel.plot(x, y, **style.look().line(1.5), gid="line")
    if kind == "h":
        panel.vlines(x, 0, y, **style.look().line(1))
    if kind == "n":
        panel.update_datalim(np.column_stack([x, y]))
        panel.autoscale_view()
