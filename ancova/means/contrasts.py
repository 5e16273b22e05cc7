"""Contrasts among a grid's rows, within each group of the `by` variables."""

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
from ancova.means.families import ContrastFamily, check_arguments, coefficients, family_of, interaction_families
from ancova.means.grid import G, Grid, Parent
from ancova.means.grid_variables import Variable, text_variable
from ancova.means.keywords import as_pattern, recycled
from ancova.means.options import EMM_OPTIONS
from ancova.means.scales import SPELLED_OUT

NOTHING = "(nothing)"
STILL_TRANSFORMED = (
    "Note: contrasts are still on the {} scale. Consider using\n"
    "      regrid() if you want contrasts of back-transformed estimates."
)


@dataclass(frozen=True)
class ContrastRequest:
    """What `contrast` was asked for, other than the family and the groups. `arguments` are the family's own."""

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


def requested_contrasts(
    grid: G, method: Any, interaction: Any, by: Sequence[str], request: ContrastRequest, name: str
) -> G:
    """`method` and `interaction` are as the user gave them."""
    if interaction is False:
        family = family_of(method, request.arguments)
        check_arguments([family], request.arguments)
        return contrasted(grid, family, by, request, name).updated(EMM_OPTIONS.current.contrast)
    if request.scale is not None or request.offset is not None:
        raise AncovaError("scale and offset do not apply to interaction contrasts. Apply them in a further contrast().")
    compared = [each for each in grid.variables if each not in by]
    methods = interaction_families(method if interaction is True else interaction, compared, request.arguments)
    return interaction_contrasted(grid, methods, by, request).updated(EMM_OPTIONS.current.contrast)


def contrasted(
    grid: G, family: ContrastFamily, by: Sequence[str], request: ContrastRequest, name: str = "contrast"
) -> G:
    compared = [each for each in grid.variables if each not in by]
    if not compared and grid.nesting:
        raise AncovaError("There are no factor levels left to contrast. Try taking nested factors out of 'by'.")
    aliases, labels = row_labels(grid, compared), row_labels(grid, compared, request.enhance_levels)
    if pattern := as_pattern(request.parens):
        labels = [pattern[1] + label + pattern[2] if pattern[0].search(label) else label for label in labels]
    groups = grid.groups(by)
    names, blocks = _blocks(grid, groups, family, labels, aliases, request.arguments)
    weights = _assembled(blocks, groups, len(grid))
    is_contrast = bool((np.abs(weights.sum(axis=1)) <= 1e-8 * abs(weights).sum(axis=1)).all())
    if request.scale is not None:
        weights = sparse.csr_array(sparse.diags_array(recycled("scale", request.scale, len(names))) @ weights)
    firsts = np.repeat([rows[0] for rows in groups], [block.shape[0] for block in blocks])
    while name in by:
        name += "1"
    own, shared = {name: text_variable(names)}, {each: grid.variables[each].take(firsts) for each in by}
    result = grid.combined(
        weights,
        _as_sorted_text(shared) | own if grid.nesting else own | shared,
        counts=None,
        nesting={},
        predicted=(),
        terms=(),
        estimate_name="estimate",
        display=grid.display.inherited(infer=(False, True), adjust=family.adjust, by=tuple(by)),
        is_averaged_unevenly=grid.is_averaged_unevenly or bool(by and grid.nesting),
        parent=Parent(grid.variables, weights, tuple(compared), frozenset(by) if family.is_pairwise else None),
        **_scale_after(grid, is_contrast and request.ratios and weights.nnz > 0),
    )
    offset = result.offset if request.offset is None else result.offset + recycled("offset", request.offset, len(names))
    return replace(result, offset=np.where([label == NOTHING for label in names], np.nan, offset))


def _as_sorted_text(variables: dict[str, Variable]) -> dict[str, Variable]:
    """R joins the contrasts of each nest as text, and so loses the order of the groups."""
    converted = {}
    for name, variable in variables.items():
        texts = [label_of(level) for level in variable.levels]
        position = {text: code for code, text in enumerate(sorted_as_r(set(texts)))}
        converted[name] = Variable(tuple(position), np.array([position[text] for text in texts])[variable.codes])
    return converted


def _blocks(
    grid: Grid,
    groups: list[Any],
    family: ContrastFamily,
    labels: list[str],
    aliases: list[str],
    arguments: Mapping[str, Any],
) -> tuple[list[str], list[sparse.csr_array]]:
    """The labels of all contrasts, and the coefficients in each group. Groups with the same levels share theirs."""
    wts = arguments.get("wts")
    is_counted = isinstance(wts, float) and math.isnan(wts)  # R's wts = NA
    if is_counted and grid.counts is None:
        raise AncovaError("These estimates stand for no counts of rows. Give wts as numbers.")
    known: dict[tuple[str, ...], tuple[list[str], sparse.csr_array]] = {}
    names: list[str] = []
    blocks = []
    for rows in groups:
        levels = tuple(labels[row] for row in rows.tolist())
        if levels not in known or is_counted:
            own = {**arguments, "wts": np.asarray(grid.counts)[rows]} if is_counted else arguments
            found = coefficients(family, levels, [aliases[row] for row in rows.tolist()], own)
            known[levels] = found if found[0] else ([NOTHING], sparse.csr_array((1, len(rows))))
        names += known[levels][0]
        blocks.append(known[levels][1])
    return names, blocks


def _assembled(blocks: list[sparse.csr_array], groups: list[Any], n: int) -> sparse.csr_array:
    """scipy's block_diag takes ten times as long over many groups."""
    data = np.concatenate([block.data for block in blocks])
    columns = np.concatenate([rows[block.indices] for block, rows in zip(blocks, groups)])
    ends = np.cumsum(np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]))
    return sparse.csr_array((data, columns, ends), shape=(len(ends) - 1, n))


def _scale_after(grid: Grid, may_be_ratios: bool) -> dict[str, Any]:
    """A difference of logs goes back to a ratio. No other contrast can be back-transformed."""
    scale, second = grid.scale, grid.second_scale
    keeps_ratios = not second or (second.steps is not None and all(curve == "power" for curve, _ in second.steps))
    if scale and scale.has_ratios and may_be_ratios and keeps_ratios:
        ratios = scale.of_ratios()
        return {"scale": ratios, "second_scale": second and replace(second, label=ratios.label), "notes": ()}
    name = scale and (scale.announced or (grid.display.type != "link" and scale.name))
    short = {spelled: short for short, spelled in SPELLED_OUT.items()}.get(name or "", name)
    return {"scale": None, "second_scale": None, "notes": (STILL_TRANSFORMED.format(short),) if name else ()}


def interaction_contrasted(
    grid: G, methods: Mapping[str, tuple[str, ContrastFamily]], by: Sequence[str], request: ContrastRequest
) -> G:
    """Contrasts of contrasts: each variable in `methods` in turn, by the family that is given with its name."""
    result, weights = grid, sparse.eye_array(len(grid), format="csr")
    plain = replace(request, enhance_levels=request.enhance_levels is not True and request.enhance_levels)
    renamed = {name: f"{name}_{method}" for name, (method, _) in methods.items()}
    for name, (_, family) in reversed(list(methods.items())):
        others = [each for each in result.variables if each != name]
        result = contrasted(result, family, others, plain, renamed[name])
        weights = result.parent.weights @ weights if result.parent else weights
    return replace(
        result,
        display=replace(result.display, by=tuple(by), adjust="none"),
        parent=Parent(grid.variables, weights, tuple(methods), None),
    )


def stacked(grids: Sequence[G]) -> G:
    """Several grids of one model as one family, in which a dot stands for a variable that a row does not have."""
    first = grids[0]
    if any(not np.array_equal(grid.basis.beta, first.basis.beta) for grid in grids):
        raise AncovaError("Only results from one fit can be combined.")
    names = dict.fromkeys(name for grid in grids for name in (*grid.by, *grid.variables))
    names = dict.fromkeys(sorted(names, key=lambda name: name == "contrast"))

    def joined(name: str) -> Variable:
        parts = (row_labels(grid, [name]) if name in grid.variables else "." * len(grid) for grid in grids)
        return text_variable([text for part in parts for text in part])

    has_one_scale = all(grid.scale == first.scale for grid in grids)
    over = dict.fromkeys(name for grid in grids for name in grid.averaged_over)
    return replace(
        first,
        variables={name: joined(name) for name in names},
        linfct=np.vstack([grid.linfct for grid in grids]),
        offset=np.concatenate([grid.offset for grid in grids]),
        counts=None,
        nesting={},
        scale=first.scale if has_one_scale else None,
        display=replace(first.display, by=(), adjust="bonferroni"),
        averaged_over=tuple(over),
        is_averaged_unevenly=True,
        notes=(),
        parent=first.former_parent,
        is_reference=False,
    )
