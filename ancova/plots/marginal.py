"""Plots of adjusted means, trends and contrasts: their intervals, letters and comparison arrows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np

from ancova.core.arguments import check_level, public
from ancova.core.errors import AncovaError
from ancova.fit.variables import predictors
from ancova.means.grid_variables import Variable, group_codes, text_variable
from ancova.means.lists import EmmList
from ancova.means.marginal import emmeans
from ancova.means.results import EmmGrid
from ancova.means.table import EmmSummary
from ancova.numerics.factored import Array
from ancova.plots.arrows import comparison_arrows
from ancova.plots.canvas import (
    Drawing,
    Drawn,
)
from ancova.plots.intervals import Intervals, draw_intervals
from ancova.posthoc.glht_tables import Letters

LETTERS = ".group"
AXIS_NAMES = {"emmean": "Adjusted mean", "estimate": "Estimate", "prediction": "Prediction", "prob": "Probability"}
ON_INTERVALS = ("Conf", "Intervals")  # how such footnotes begin
RATIOS = ("ratio", "odds.ratio")


@public
def plot_grid(
    x: EmmGrid,
    *,
    CIs: bool = True,
    PIs: bool = False,
    comparisons: bool = False,
    alpha: float = 0.05,
    int_adjust: str | None = None,
    horizontal: bool = True,
    **arguments: Any,
) -> Drawn:
    """Estimates with their confidence intervals.

    Parameters
    ----------
    x : EmmGrid
        Adjusted means, trends or contrasts.
    CIs, PIs : bool
        Draw confidence intervals; or prediction intervals in their place.
    comparisons : bool
        Draw arrows that overlap unless two estimates differ. `adjust` is then theirs, and by default "tukey".
    alpha : float
        The significance level of those comparisons.
    int_adjust : str, optional
        The adjustment of the intervals, beside arrows.
    horizontal : bool
        Let the intervals run across.
    **arguments
        Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`; `ax` or `fig` to draw in; and R's `main`,
        `xlab`, `col` and the like.

    Returns
    -------
    Figure or Axes
        The figure, or `ax` if that was given.
    """
    drawing = {name: arguments.pop(name) for name in arguments.keys() & Drawing.__annotations__}
    adjust, alpha = arguments.pop("adjust", "tukey") if comparisons else "", check_level("alpha", alpha)
    grid = x.update(**arguments | ({} if int_adjust is None else {"adjust": int_adjust}))
    table, arrows = with_limits(grid, PIs), comparison_arrows(grid, alpha, adjust) if comparisons else None
    if not (CIs or PIs):
        unlimited = dict.fromkeys(table.limit_names, np.full(len(grid), np.nan))
        notes = tuple(note for note in table.notes if not note.startswith(ON_INTERVALS))
        table = replace(table, columns=table.columns | unlimited, notes=notes)
    if comparisons:
        meaning = f"Estimates whose arrows do not overlap differ at the {alpha:g} level (adjustment: {adjust})"
        table = replace(table, notes=(*table.notes, meaning))
    return draw_intervals(_intervals(table, arrows), horizontal, **drawing)


@public
def plot_letters(x: Letters, *, horizontal: bool = False, **drawing: Unpack[Drawing]) -> Drawn:
    """The letters of a glht, above the factor's adjusted means."""
    columns = predictors(x.fit.rows).get(x.factor, [x.factor])
    table = with_limits(cast(EmmGrid, emmeans(x.fit, columns)), False)
    if len(estimates_of(table)) != len(x.letters):
        raise AncovaError(f"{x.factor} has no adjusted means of its own. Make it a column of the data, and fit again.")
    lettered = replace(table, columns=table.columns | {LETTERS: text_variable(list(x.letters))})
    return plot_summary(lettered, horizontal=horizontal, **drawing)


@public
def plot_list(x: EmmList, which: int | str = 1, **arguments: Any) -> Drawn:
    """One part of the list, by name or by its place from 1."""
    if not isinstance(which, str) and which not in range(1, len(x) + 1):
        raise AncovaError(f"which must be a number from 1 to {len(x)}, or one of: {', '.join(x.parts)}.")
    part = x[which if isinstance(which, str) else int(which) - 1]
    return plot_grid(part, **arguments) if isinstance(part, EmmGrid) else plot_summary(part, **arguments)


@public
def plot_summary(x: EmmSummary, *, horizontal: bool = True, **drawing: Unpack[Drawing]) -> Drawn:
    """The intervals of a finished table, such as confint gives. That of cld shows its letters too."""
    return draw_intervals(_intervals(x), horizontal, **drawing)


def _intervals(x: EmmSummary, arrows: Array | None = None) -> Intervals:
    if not (x.estimate_name and x.limit_names):
        raise AncovaError("This table has no intervals to plot. Plot the means or contrasts themselves, or confint().")
    variables = [name for name, column in x.columns.items() if isinstance(column, Variable)]
    names = [name for name in variables if name not in (*x.by, LETTERS)]
    varying = [name for name in names if len(variable_of(x, name).levels) > 1 or name == "contrast"] or names
    constant = combined(x, [name for name in names if name not in varying], named=True)[1][0]
    (row_codes, row_names), (by_codes, headings) = combined(x, varying), combined(x, x.by, named=True)
    blocks = [(heading, [row_names[code] for code in row_codes[by_codes == j]]) for j, heading in enumerate(headings)]
    order = np.argsort(by_codes, kind="stable")
    letters = [text.replace(" ", "") for text in x[LETTERS].iloc[order]] if LETTERS in variables else []
    is_effect = x.compared is not None or x.estimate_name.endswith((".trend", "effect.size"))
    usual_null = float(x.estimate_name in RATIOS) if is_effect else np.nan
    null = np.asarray(x.columns["null"])[order] if "null" in x.columns else usual_null
    rows_title = ", ".join(name for name in varying if name not in ("contrast", "1"))
    note = f"At {constant}. {note_of(x)}" if constant else note_of(x)
    rows = Intervals(blocks, estimates_of(x)[order], (axis_name(x), rows_title, note), null, letters)
    return rows if arrows is None else rows._replace(arrows=arrows[order])


def with_limits(grid: EmmGrid, is_prediction: bool) -> EmmSummary:
    kind = "prediction" if is_prediction else "confidence"
    return cast(EmmSummary, grid.predict(interval=kind, level=grid.display.level))


def variable_of(table: EmmSummary, name: str) -> Variable:
    """A variable that has the name of a column of numbers has been given a dot."""
    column = table.columns[name]
    return column if isinstance(column, Variable) else variable_of(table, f"{name}.")


def combined(table: EmmSummary, names: Sequence[str], named: bool = False) -> tuple[Array, list[str]]:
    """Each row's combination of these variables' levels, and a label for each combination."""
    variables = [variable_of(table, name) for name in names]
    codes = group_codes(variables, len(table[str(table.estimate_name)]))
    texts = [[f"{name} = " * named + text.strip() for text in each.texts(5)] for name, each in zip(names, variables)]
    firsts = np.unique(codes, return_index=True)[1]
    return codes, [", ".join(own[each.codes[row]] for own, each in zip(texts, variables)) for row in firsts]


def estimates_of(table: EmmSummary) -> Array:
    return np.column_stack([table[name] for name in (str(table.estimate_name), *table.limit_names)])


def axis_name(table: EmmSummary) -> str:
    name = str(table.estimate_name)
    if name.endswith(".trend"):
        return f"Slope of {name.removesuffix('.trend')}"
    return AXIS_NAMES.get(name, name.replace(".", " ").capitalize())


def note_of(table: EmmSummary, with_intervals: bool = True) -> str:
    """The table's own footnotes, less those on what is not drawn."""
    hidden = ("P value", "Tests", "NOTE", " ", *(() if with_intervals else ON_INTERVALS))
    return " ".join(
        note[0].upper() + note[1:].rstrip(". ") + "." for note in table.notes if note and not note.startswith(hidden)
    )
