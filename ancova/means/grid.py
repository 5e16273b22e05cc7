"""A grid: linear functions of a model's coefficients, each labelled by a level of each of some variables.

A reference grid has a row for each combination of the predictors' values. Means are averages of its rows, and contrasts
are differences of means, so all three are grids, and all that is inferred about them is written once.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from ancova.core.errors import AncovaError
from ancova.design.columns import label_of
from ancova.means.basis import Basis
from ancova.means.display import CHECKS, Display
from ancova.means.grid_variables import Variable, group_codes, group_rows
from ancova.means.keywords import as_names, sort_keywords
from ancova.means.scales import Scale, as_scale
from ancova.numerics.factored import Array

MAX_ENTRIES = 50_000_000
CANCELLED = 1e-12  # a sum this small beside its terms is rounding error
UPDATES = (*CHECKS, "tran", "inv_lbl", "estName")

Nesting = dict[str, tuple[str, ...]]
"""Each nested factor, with those that it is nested in."""


class Estimates(NamedTuple):
    """On the model's scale, with NaN for what cannot be estimated. `rooted @ rooted.T` is their covariance."""

    values: Array
    errors: Array
    df: Array
    rooted: Array


@dataclass(frozen=True, eq=False)
class Parent:
    """What contrasts were made of: the `variables` of the grid before, and the `weights` on its rows.

    Tukey's method applies while `pairs_within` holds the variables that the summary is grouped by.
    """

    variables: dict[str, Variable]
    weights: Any
    compared: tuple[str, ...]
    pairs_within: frozenset[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """Row i estimates `linfct[i] @ basis.beta + offset[i]`, and stands for `counts[i]` rows of data.

    `terms` holds the variables in each of the model's terms. A `predicted` covariate follows from the other variables.
    `scale` is the link or, if there is none, the response's transformation; with both, the latter is `second_scale`.
    A grid `is_tangent` if its rows touch functions that are curved in the coefficients. Its `offset` is then the
    tangents' constant, and not the model's offset.
    """

    variables: dict[str, Variable]
    linfct: Array
    offset: Array
    counts: Array | None
    basis: Basis
    terms: tuple[frozenset[str], ...] = ()
    nesting: Nesting = field(default_factory=dict)
    predicted: tuple[str, ...] = ()
    nuisance: dict[str, int] = field(default_factory=dict)
    trend: str | None = None
    scale: Scale | None = None
    second_scale: Scale | None = None
    estimate_name: str = "prediction"
    display: Display = field(default_factory=Display)
    averaged_over: tuple[str, ...] = ()
    is_averaged_unevenly: bool = False
    notes: tuple[str, ...] = ()
    parent: Parent | None = None
    is_reference: bool = False
    is_tangent: bool = False
    counterfactuals: tuple[str, ...] = ()  # each comes with a variable for the level that the rows really had

    def __len__(self) -> int:
        return len(self.linfct)

    @property
    def by(self) -> tuple[str, ...]:
        return self.display.by

    @property
    def levels(self) -> dict[str, list[Any]]:
        """The values of each variable."""
        return {name: list(variable.levels) for name, variable in self.variables.items()}

    @property
    def former_parent(self) -> Parent | None:
        """The `parent` for a grid of other rows, to which neither its weights nor Tukey's method apply."""
        return self.parent and replace(self.parent, weights=None, pairs_within=None)

    @cached_property
    def is_estimable(self) -> Array:
        null_space = self.basis.null_space
        is_known = ~np.isnan(self.offset)
        return is_known & null_space.is_estimable(self.linfct) if null_space.basis.size else is_known

    def estimates(self) -> Estimates:
        rooted = self.linfct @ self.basis.root
        df = self.basis.df_of(self.linfct) if self.display.df is None else np.full(len(self), self.display.df)
        columns = [self.linfct @ self.basis.beta + self.offset, np.sqrt(np.einsum("ij,ij->i", rooted, rooted)), df]
        values, errors, df = np.where(self.is_estimable, columns, np.nan)
        return Estimates(values, errors, df, rooted)

    def back_scale(self, type: str) -> Scale | None:
        """The scale that results of this `type` are taken back from."""
        if self.scale is None or type == "link":
            return None
        return self.scale.after(self.second_scale) if self.second_scale and type == "response" else self.scale

    def ratio_variables(self, sign: str) -> dict[str, Variable]:
        """The variables once back-transformed: a difference of logs is labelled as a ratio. R makes them all text."""
        if not (self.parent and self.scale and self.scale.has_ratios):
            return self.variables
        ordered = {name: variable.in_order() for name, variable in self.variables.items()}
        return {
            name: each._replace(levels=tuple(label_of(level).replace(" - ", sign) for level in each.levels))
            for name, each in ordered.items()
        }

    def other_than(self, names: Collection[str]) -> list[str]:
        return [name for name in self.variables if name not in names]

    def cells(self, names: Sequence[str]) -> Array:
        return group_codes([self.variables[name] for name in names], len(self))

    def groups(self, by: Sequence[str]) -> list[Array]:
        return group_rows([self.variables[name] for name in by], len(self))

    def take(self, rows: Array) -> Self:
        variables = {name: variable.take(rows) for name, variable in self.variables.items()}
        counts = None if self.counts is None else self.counts[rows]
        return replace(self, variables=variables, linfct=self.linfct[rows], offset=self.offset[rows], counts=counts)

    def combined(self, weights: sparse.sparray, variables: dict[str, Variable], **changes: Any) -> Self:
        """The grid whose rows are these weighted sums of this one's."""
        check_entries(weights.shape[0], self.linfct.shape[1])
        weights.eliminate_zeros()
        linfct, offset = weights @ self.linfct, weights @ self.offset
        if self.is_tangent or weights.data.min(initial=0) < 0:  # tangents cancel in a mean too, as chances sum to one
            # Left in, the remains of what cancels would be tested, or pass for a function that cannot be estimated.
            sizes = abs(weights)
            linfct[np.abs(linfct) <= sizes @ (CANCELLED * np.abs(self.linfct))] = 0
            offset[np.abs(offset) < sizes @ (CANCELLED * np.abs(self.offset))] = 0
        changes |= {"predicted": (), "is_reference": False}
        return replace(self, variables=variables, linfct=linfct, offset=offset, **changes)

    def updated(self, arguments: Mapping[str, Any]) -> Self:
        """With other defaults for its summary, or another transformation."""
        if not arguments:
            return self
        (given,) = sort_keywords(arguments, UPDATES)
        scale, name = self.scale, str(given.pop("estName", self.estimate_name))
        if "tran" in given:
            tran = given.pop("tran")
            scale = None if tran is None else as_scale("tran", tran)
            if scale and self.scale and self.parent:  # contrasts keep their labels as ratios
                scale = replace(scale, has_ratios=self.scale.has_ratios)
        if (label := given.pop("inv_lbl", None)) is not None and scale:
            scale = replace(scale, label=str(label))
        display = self.display.changed(given)
        as_names("by", display.by, self.variables)
        result = replace(self, display=display, scale=scale, estimate_name=name)
        if back := result.back_scale(display.type):
            back.known_steps()  # refuse now, and not when it is printed
        return result


G = TypeVar("G", bound=Grid)


def check_entries(rows: int, width: int) -> None:
    if rows * max(width, 1) > MAX_ENTRIES:
        raise AncovaError(
            f"The result would have {rows:,} rows on {width:,} coefficients, and their product is limited to "
            f"{MAX_ENTRIES:,}. Choose fewer levels with at=, or compare within groups with by=."
        )
