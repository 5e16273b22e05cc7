"""The named families of contrasts among k levels."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_count, check_flag
from ancova.core.errors import AncovaError, ArgumentError, listing, unknown
from ancova.design.codings import polynomial_coding
from ancova.means.keywords import as_numbers
from ancova.numerics.factored import Array

FAMILY_ARGUMENTS = ("ref", "reverse", "exclude", "include", "max_degree", "scores", "wts", "family")
NOTHING = "(nothing)"  # the label of a group that has no contrast
MAX_PAIRS = 500_000
DEGREE_NAMES = ("linear", "quadratic", "cubic", "quartic")


class Coefficients(NamedTuple):
    """The label of each contrast; and the weights that are not zero, in order, with the contrast and level of each."""

    labels: list[str]
    values: Array
    contrasts: Array
    levels: Array


def _of_rows(labels: list[str], matrix: Array) -> Coefficients:
    return Coefficients(labels, matrix[matrix != 0], *matrix.nonzero())


class ContrastFamily(NamedTuple):
    """`build` takes the labels of the levels, and the family's own arguments."""

    build: Callable[..., Coefficients]
    adjust: str
    description: str
    is_normalized: bool = False

    @property
    def arguments(self) -> Collection[str]:
        return inspect.signature(self.build).parameters


def degree_name(degree: int) -> str:
    return DEGREE_NAMES[degree - 1] if degree <= len(DEGREE_NAMES) else f"degree {degree}"


def _differences(levels: Sequence[str], first: Array, second: Array, reverse: bool = False) -> Coefficients:
    if reverse:
        first, second = second, first
    labels = [f"{levels[i]} - {levels[j]}" for i, j in zip(first.tolist(), second.tolist())]
    contrasts = np.arange(2 * len(labels)) // 2
    return Coefficients(labels, np.tile([1.0, -1.0], len(labels)), contrasts, np.column_stack([first, second]).ravel())


def _pairwise(levels: Sequence[str], reverse: bool = False) -> Coefficients:
    if math.comb(len(levels), 2) > MAX_PAIRS:
        raise AncovaError(
            f"There would be {math.comb(len(levels), 2):,} comparisons in a group, and the limit is {MAX_PAIRS:,}. "
            "Choose fewer levels with at=, or compare within groups with by=."
        )
    indices = np.tril_indices(len(levels), -1) if reverse else np.triu_indices(len(levels), 1)
    return _differences(levels, *indices)


def _consecutive(levels: Sequence[str], reverse: bool = False) -> Coefficients:
    return _differences(levels, np.arange(1, len(levels)), np.arange(len(levels) - 1), reverse)


def _against_control(levels: Sequence[str], ref: Sequence[int] = (0,), reverse: bool = False) -> Coefficients:
    control = levels[ref[0]] if len(ref) == 1 else f"avg({','.join(levels[i] for i in ref)})"
    others = [i for i in range(len(levels)) if i not in ref]
    matrix = np.eye(len(levels))[others]
    matrix[:, ref] = -1 / len(ref)
    labels = [f"{control} - {levels[i]}" if reverse else f"{levels[i]} - {control}" for i in others]
    return _of_rows(labels, -matrix if reverse else matrix)


def _against_last(levels: Sequence[str], ref: Sequence[int] = (), reverse: bool = False) -> Coefficients:
    return _against_control(levels, ref or (len(levels) - 1,), reverse)


def _effects(levels: Sequence[str], wts: Array | None = None) -> Coefficients:
    shares = np.ones(len(levels)) if wts is None else wts
    return _of_rows([f"{level} effect" for level in levels], np.eye(len(levels)) - shares / shares.sum())


def _effects_against_others(levels: Sequence[str], wts: Array | None = None) -> Coefficients:
    """Each level against the mean of the rest, which is unknown if they have no weight."""
    shares = (1 - np.eye(len(levels))) * (1 if wts is None else wts)
    with np.errstate(all="ignore"):
        return _of_rows(_effects(levels).labels, np.eye(len(levels)) - shares / shares.sum(axis=1, keepdims=True))


def _mean_changes(levels: Sequence[str], reverse: bool = False) -> Coefficients:
    k = len(levels)
    cuts = np.arange(1, k)[:, None]
    matrix = np.where(np.arange(k) < cuts, -1 / cuts, 1 / (k - cuts))
    return _of_rows([f"{a}|{b}" for a, b in itertools.pairwise(levels)], -matrix if reverse else matrix)


def _helmert(levels: Sequence[str]) -> Coefficients:
    k = len(levels)
    return _of_rows([f"{level} vs earlier" for level in levels[1:]], (np.diag(np.arange(k)) - np.tri(k, k=-1))[1:])


def _degrees(count: int, max_degree: Any) -> list[str]:
    return [degree_name(degree) for degree in range(1, min(count - 1, check_count("max_degree", max_degree)) + 1)]


def _polynomials(levels: Sequence[str], max_degree: int = 6) -> Coefficients:
    """The least whole numbers, as in published tables, by the three-term recurrence in Python's exact integers."""
    labels, points = _degrees(len(levels), max_degree), np.arange(1 - len(levels), len(levels), 2).astype(object)
    rows = [points**0, points // math.gcd(*points)]
    for _ in labels[1:]:
        before, raised = rows[-2], points * rows[-1]
        row = raised * (before @ before) - before * (raised @ before)
        rows.append(row // math.gcd(*row))
    return _of_rows(labels, np.array(rows[1:], dtype=np.float64))


def _unit_polynomials(levels: Sequence[str], max_degree: int = 6, scores: Any = None) -> Coefficients:
    labels = _degrees(len(levels), max_degree)
    points = None if scores is None else as_numbers("scores", scores).tolist()
    if points is not None and not len(points) == len(set(points)) == len(levels):
        raise AncovaError(f"scores needs {len(levels)} different numbers, one for each of {listing(levels)}.")
    return _of_rows(labels, polynomial_coding(len(levels), points).values.T[: len(labels)])


FAMILIES: dict[str, ContrastFamily] = {
    "pairwise": ContrastFamily(_pairwise, "tukey", "pairwise differences"),
    "revpairwise": ContrastFamily(lambda levels: _pairwise(levels, True), "tukey", "pairwise differences"),
    "tukey": ContrastFamily(_pairwise, "tukey", "pairwise differences"),
    "trt.vs.ctrl": ContrastFamily(_against_control, "dunnettx", "differences from control"),
    "trt.vs.ctrl1": ContrastFamily(_against_control, "dunnettx", "differences from control"),
    "trt.vs.ctrlk": ContrastFamily(_against_last, "dunnettx", "differences from control"),
    "dunnett": ContrastFamily(_against_control, "dunnettx", "differences from control"),
    "consec": ContrastFamily(_consecutive, "mvt", "changes between consecutive levels"),
    "mean_chg": ContrastFamily(_mean_changes, "mvt", "mean after minus mean before"),
    "poly": ContrastFamily(_polynomials, "none", "polynomial contrasts"),
    "opoly": ContrastFamily(_unit_polynomials, "none", "normalized polynomial contrasts"),
    "eff": ContrastFamily(_effects, "fdr", "differences from grand mean"),
    "del.eff": ContrastFamily(_effects_against_others, "fdr", "differences from mean of others"),
    "helmert": ContrastFamily(_helmert, "none", "Helmert contrasts"),
    "identity": ContrastFamily(lambda levels: _of_rows(list(levels), np.eye(len(levels))), "none", "Identity"),
}


def family_of(method: Any, arguments: Mapping[str, Any]) -> ContrastFamily:
    """A family by name, or the user's own: coefficients by label, or a function from the levels to those."""
    if not isinstance(method, str):
        return ContrastFamily(partial(_own, method), "none", "contrasts")
    if method == "nrmlz":
        return family_of(arguments.get("family", ""), {})._replace(is_normalized=True)
    for name, family in FAMILIES.items():
        if name.replace("_", ".") == method.replace("_", "."):
            return family
    raise unknown("contrast method", method, (*FAMILIES, "nrmlz"))


def families_of(methods: Iterable[Any], arguments: Mapping[str, Any]) -> list[ContrastFamily]:
    """Each of the `arguments` must apply to one of them."""
    families = [family_of(method, arguments) for method in methods]
    for name in arguments.keys() - {"exclude", "include"}:
        if not any(family.is_normalized if name == "family" else name in family.arguments for family in families):
            raise ArgumentError(f"The argument '{name}' does not apply to {families[0].description}.")
    return families


def _own(given: Any, levels: Sequence[str]) -> Coefficients:
    given = given(list(levels)) if callable(given) else given
    if isinstance(given, list | tuple) and not any(isinstance(row, Real) for row in given):
        given = {f"c({', '.join(f'{w:.15g}' for w in as_numbers('a contrast', row))})": row for row in given}
    if not isinstance(given, Mapping | pd.DataFrame) or not len(given):
        raise AncovaError(
            f'method must be a dict of coefficients, such as {{"A - B": [1, -1, 0]}}, or one of {listing(FAMILIES)}.'
        )
    rows = {str(label): as_numbers(f"The contrast '{label}'", row) for label, row in given.items()}
    for label, row in rows.items():
        if len(row) != len(levels):
            raise AncovaError(
                f"The contrast '{label}' has {len(row)} coefficients, but needs {len(levels)}: "
                f"one for each of {listing(levels)}."
            )
    return _of_rows(list(rows), np.array(list(rows.values())))


def coefficients(
    family: ContrastFamily, levels: Sequence[str], aliases: Sequence[str], arguments: Mapping[str, Any]
) -> Coefficients:
    """Levels that are excluded get no weight. An argument may name a level by its label or by its alias."""
    if "exclude" in arguments and "include" in arguments:
        raise AncovaError("Give exclude or include, not both.")
    left_out = set(_positions("exclude", arguments.get("exclude"), levels, aliases))
    if "include" in arguments:
        left_out = set(range(len(levels))) - set(_positions("include", arguments["include"], levels, aliases))
    used = [i for i in range(len(levels)) if i not in left_out]
    own = {name: value for name, value in arguments.items() if name in family.arguments}
    check_flag("reverse", own.get("reverse", False))
    if "ref" in own:
        controls = _positions("ref", own["ref"], levels, aliases)
        if not controls or left_out & set(controls):
            raise AncovaError("ref must name one or more levels, and none that is excluded.")
        own["ref"] = [used.index(i) for i in controls]
    if own.get("wts") is not None:
        wts = as_numbers("wts", own["wts"])
        if len(wts) not in (len(levels), len(used)) or wts.min() < 0 or not wts.sum():
            raise AncovaError(f"wts needs a weight of zero or more for each of {listing(levels)}.")
        own["wts"] = wts[used] if len(wts) == len(levels) else wts
    has_enough = len(used) >= (1 if family.description in ("contrasts", "Identity") else 2)
    found = family.build([levels[i] for i in used], **own) if has_enough else None
    if not (found and found.labels):
        return _of_rows([NOTHING], np.zeros((1, 1)))
    lengths = np.sqrt(np.bincount(found.contrasts, found.values**2))[found.contrasts] if family.is_normalized else 1
    return found._replace(values=found.values / lengths, levels=np.array(used)[found.levels])


def _positions(argument: str, given: Any, levels: Sequence[str], aliases: Sequence[str]) -> list[int]:
    """From labels, or from numbers that count from 1."""
    known = {name: i for names in (aliases, levels) for i, name in enumerate(names)}
    positions = []
    for item in as_items(given):
        if isinstance(item, str) and item in known:
            positions.append(known[item])
        elif isinstance(item, Real) and item in range(1, len(levels) + 1):
            positions.append(int(float(item)) - 1)
        else:
            raise AncovaError(
                f"{argument} takes positions from 1 to {len(levels)} or the levels {listing(levels)}, not {item!r}."
            )
    return list(dict.fromkeys(positions))
