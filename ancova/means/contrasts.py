"""Contrasts among a grid's rows, within each group of the `by` variables."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from ancova.core.collation import sorted_as_r
from ancova.core.errors import AncovaError
from ancova.design.columns import label_of
from ancova.design.variable_levels import PLAIN_NUMBER
from ancova.means.families import (
    NOTHING,
    ContrastFamily,
    coefficients,
    families_of,
)
from ancova.means.grid import G, Grid, Parent
from ancova.means.grid_variables import Variable, text_variable
from ancova.means.keywords import as_pattern, recycled
from ancova.means.options import EMM_OPTIONS
from ancova.means.scales import SPELLED_OUT
from ancova.numerics.factored import Array

STILL_TRANSFORMED = (
    "Note: contrasts are still on the {} scale. Consider using\n"
    "      regrid() if you want contrasts of back-transformed estimates."
)


@dataclass(frozen=True)
class ContrastRequest:
    """What `contrast` was asked for, other than the groups. `arguments` are the family's own."""

    method: Any
    interaction: Any = False
    name: str = "contrast"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    enhance_levels: bool | tuple[str, ...] = True
    parens: Any = field(default_factory=lambda: EMM_OPTIONS.current.parens)
    ratios: bool = True
    scale: Any = None
    offset: Any = None


def row_labels(grid: Grid, names: Sequence[str], enhance_levels: bool | tuple[str, ...] = False) -> list[str]:
    """Each row's levels, joined. A number is enhanced with its variable's name: "dose2"."""
    columns = []
    for name in names:
        variable = grid.variables[name]
        texts = [label_of(level) for level in variable.levels]
        is_enhanced = name in enhance_levels if isinstance(enhance_levels, tuple) else enhance_levels
        if is_enhanced and (enhance_levels is not True or all(map(PLAIN_NUMBER.fullmatch, texts))):
            texts = [name + text for text in texts]
        columns.append([texts[code] for code in variable.codes.tolist()])
    return list(map(EMM_OPTIONS.current.sep.join, zip(*columns))) if columns else [""] * len(grid)


def contrasted(grid: G, by: Sequence[str], request: ContrastRequest) -> G:
    """The contrasts of each group follow one another, in the order of `grid.groups(by)`."""
    if request.interaction is False:
        return _within_groups(grid, by, request, families_of([request.method], request.arguments)[0])
    if request.scale is not None or request.offset is not None:
        raise AncovaError("scale and offset do not apply to interaction contrasts. Apply them in a further contrast().")
    methods = _methods_by_variable(request.method if request.interaction is True else request.interaction, grid, by)
    request = replace(request, enhance_levels=request.enhance_levels is not True and request.enhance_levels)
    result, weights = grid, sparse.eye_array(len(grid), format="csr")
    for name, family in reversed(list(zip(methods, families_of(methods.values(), request.arguments)))):
        heading = f"{name}_{methods[name] if isinstance(methods[name], str) else 'custom'}"
        result = _within_groups(result, result.other_than([name]), replace(request, name=heading), family)
        weights = result.parent.weights @ weights if result.parent else weights
    display = replace(result.display, by=tuple(by), adjust="none")
    return replace(result, display=display, parent=Parent(grid.variables, weights, tuple(methods), None))


def by_group_of_pairs(column: Any, groups: Sequence[Array]) -> list[Array]:
    """A column of pairwise contrasts, cut into those of each group. A group of one has a row there, but no pair."""
    counts = [math.comb(len(rows), 2) for rows in groups]
    return [part[:count] for part, count in zip(np.split(column, np.cumsum(np.maximum(counts, 1))), counts)]


def _methods_by_variable(given: Any, grid: Grid, by: Sequence[str]) -> Mapping[str, Any]:
    """For contrasts of contrasts, they are given by name, or in the grid's order and repeated as needed."""
    if not (compared := grid.other_than(by)):
        raise AncovaError("All variables are in by, so there is nothing to contrast.")
    if not (isinstance(given, Mapping) and given.keys() <= set(compared)):
        return dict(zip(compared, itertools.cycle(given if isinstance(given, list | tuple) and given else [given])))
    if missing := [name for name in compared if name not in given]:
        raise AncovaError(f"interaction names no method for {', '.join(missing)}. Give one, or put it in by.")
    return given


def _within_groups(grid: G, by: Sequence[str], request: ContrastRequest, family: ContrastFamily) -> G:
    compared, name = grid.other_than(by), request.name
    if not compared and grid.nesting:
        raise AncovaError("There are no factor levels left to contrast. Try taking nested factors out of 'by'.")
    labels, firsts, weights = _weights(grid, by, request, family)
    changes = _scale_after(grid, weights, request.ratios)
    if request.scale is not None:
        weights = sparse.csr_array(sparse.diags_array(recycled("scale", request.scale, len(labels))) @ weights)
    while name in by:
        name += "1"
    own, shared = {name: text_variable(labels)}, {each: grid.variables[each].take(firsts) for each in by}
    result = grid.combined(
        weights,
        {each: _as_sorted_text(variable) for each, variable in shared.items()} | own if grid.nesting else own | shared,
        counts=None,
        nesting={},
        terms=(),
        estimate_name="estimate",
        display=grid.display.inherited(infer=(False, True), adjust=family.adjust, by=tuple(by)),
        is_averaged_unevenly=grid.is_averaged_unevenly or bool(by and grid.nesting),
        parent=Parent(grid.variables, weights, tuple(compared), frozenset(by) if family.adjust == "tukey" else None),
        **changes,
    )
    offset = result.offset + (0 if request.offset is None else recycled("offset", request.offset, len(labels)))
    return replace(result, offset=np.where(np.array(labels, dtype=object) == NOTHING, np.nan, offset))


def _as_sorted_text(variable: Variable) -> Variable:
    """R joins the contrasts of each nest as text, and so loses the order of the groups."""
    texts = [label_of(level) for level in variable.levels]
    position = {text: code for code, text in enumerate(sorted_as_r(set(texts)))}
    return Variable(tuple(position), np.array([position[text] for text in texts])[variable.codes])


def _weights(
    grid: Grid, by: Sequence[str], request: ContrastRequest, family: ContrastFamily
) -> tuple[list[str], Array, sparse.csr_array]:
    """For each contrast: its label, a row of its group, and its weights. Groups with the same levels share the work."""
    compared, arguments = grid.other_than(by), request.arguments
    aliases, levels = row_labels(grid, compared), row_labels(grid, compared, request.enhance_levels)
    if pattern := as_pattern(request.parens):
        levels = [pattern[1] + level + pattern[2] if pattern[0].search(level) else level for level in levels]
    is_counted = isinstance(arguments.get("wts"), float) and math.isnan(arguments["wts"])  # R's wts = NA
    if is_counted and grid.counts is None:
        raise AncovaError("These estimates stand for no counts of rows. Give wts as numbers.")
    labels: list[str] = []
    known, parts = {}, []
    for rows in grid.groups(by):
        own = tuple(levels[row] for row in rows.tolist())
        if own not in known or is_counted:
            counted = {"wts": np.asarray(grid.counts)[rows]} if is_counted else {}
            known[own] = coefficients(family, own, [aliases[row] for row in rows.tolist()], {**arguments, **counted})
        names, values, contrasts, positions = known[own]
        parts.append((rows[:1].repeat(len(names)), values, contrasts + len(labels), rows[positions]))
        labels += names
    firsts, values, contrasts, positions = map(np.concatenate, zip(*parts))
    starts = np.searchsorted(contrasts, np.arange(len(labels) + 1))
    return labels, firsts, sparse.csr_array((values, positions, starts), shape=(len(labels), len(grid)))


def _scale_after(grid: Grid, weights: sparse.csr_array, wants_ratios: bool) -> dict[str, Any]:
    """A difference of logs goes back to a ratio. No other contrast can be back-transformed."""
    scale, second = grid.scale, grid.second_scale
    keeps_ratios = not second or (second.steps is not None and all(curve == "power" for curve, _ in second.steps))
    if scale and scale.has_ratios and wants_ratios and keeps_ratios and _are_differences(weights):
        ratios = scale.of_ratios()
        return {"scale": ratios, "second_scale": second and replace(second, label=ratios.label), "notes": ()}
    name = scale and (scale.announced or (grid.display.type != "link" and scale.name))
    short = {spelled: short for short, spelled in SPELLED_OUT.items()}.get(name or "", name)
    return {"scale": None, "second_scale": None, "notes": (STILL_TRANSFORMED.format(short),) if name else ()}


def _are_differences(weights: sparse.csr_array) -> bool:
    return bool(weights.nnz and (np.abs(weights.sum(axis=1)) <= 1e-8 * abs(weights).sum(axis=1)).all())


def stacked(grids: Sequence[G]) -> G:
    """Several grids of one model as one family, in which a dot stands for a variable that a row does not have."""
    first = grids[0]
    if not all(grid.basis.is_like(first.basis) and grid.display.df == first.display.df for grid in grids):
        raise AncovaError("Only results from one fit can be combined, and all need the same vcov_ and kind of df.")
    names = dict.fromkeys(itertools.chain(*(grid.by for grid in grids), *(grid.variables for grid in grids)))
    # Means and their ratios go back by the same steps, but only means are adjusted for bias.
    ways_back = [(scale := grid.back_scale("response")) and (scale.steps or scale.name) for grid in grids]
    is_mixed = first.display.bias_adjust and any(bool(grid.parent) != bool(first.parent) for grid in grids)
    counts = [grid.counts for grid in grids if grid.counts is not None]
    is_counted = len(counts) == len(grids)

    def joined(name: str) -> Variable:
        parts = (row_labels(grid, [name]) if name in grid.variables else "." * len(grid) for grid in grids)
        return text_variable([text for part in parts for text in part])

    return replace(
        first,
        variables={name: joined(name) for name in names},
        linfct=np.vstack([grid.linfct for grid in grids]),
        offset=np.concatenate([grid.offset for grid in grids]),
        counts=np.concatenate(counts) if is_counted else None,
        nesting={},
        scale=first.scale if all(way == ways_back[0] for way in ways_back) and not is_mixed else None,
        display=replace(first.display, by=(), adjust="bonferroni", calc=first.display.calc if is_counted else {}),
        averaged_over=tuple(dict.fromkeys(name for grid in grids for name in grid.averaged_over)),
        is_averaged_unevenly=True,
        notes=(),
        parent=first.former_parent,
        is_reference=False,
        is_tangent=any(grid.is_tangent for grid in grids),
    )
