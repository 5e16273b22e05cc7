"""The cumulative link model: its coefficients, its thresholds, and how the rows become its likelihood."""

from __future__ import annotations

import math
import re
import string
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ancova.core.arguments import finite_numbers, match_choice
from ancova.core.errors import AncovaError, listing, quietly, warn
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor
from ancova.fit.coefficients import labels
from ancova.fit.likelihood import LikelihoodFit, LogLik, Submodel
from ancova.models.ordinal.latent import METHODS, Tails, between
from ancova.models.ordinal.likelihood import Estimates, Search, SortedLevels
from ancova.numerics.factored import Array, FactoredMatrix, Group
from ancova.numerics.least_squares import NullSpace

MAX_LEVELS = 1_000
STAGE = re.compile(r"\++|(I{1,3}|IV|VI{0,3}|[A-Z]?\d)[A-D]?", re.IGNORECASE)  # the alphabet puts these in order
NUMBER = re.compile(r"(?:(?<!\w)-)?\d*\.?\d+")


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalFit(LikelihoodFit):
    """`beta` has the slopes of the design's columns, and then a threshold between each two of `lev`."""

    rows: ModelFrame
    method: str
    lev: tuple[str, ...]
    estimated: Estimates

    @classmethod
    def of(cls, rows: Rows, method: str, start: Any = None) -> Self:
        frame, method = rows.in_memory("polr()"), match_choice("method", method, METHODS)
        if strata := frame.spec.formula.calls_to("strata"):
            raise AncovaError(f"polr() has no strata. Write {next(iter(strata))} as an ordinary factor.")
        levels = _levels(frame)
        count = len(frame.design.names) + len(levels) - 1
        if start is not None and ((start := finite_numbers(start)) is None or start.shape != (count,)):
            raise AncovaError(f"'start' is not of the correct length: {count} numbers, the slopes and then zeta.")
        fit = cls(frame, method, levels, Search(_sorted_levels(frame, levels, method)).estimates(start))
        if fit.has_aliased:
            warn("design appears to be rank-deficient, so dropping some coefs")
        return fit

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        return self.of(rows, own_arguments.get("method", self.method) or "logistic", own_arguments.get("start"))

    def sorted_levels(self) -> SortedLevels:
        return _sorted_levels(self.rows, self.lev, self.method)

    def submodel(self, columns: Array) -> Submodel:
        smaller = Search(self.sorted_levels().on_columns(columns)).estimates()
        return Submodel(smaller.deviance, len(smaller.kept))

    @property
    def width(self) -> int:
        """The count of slopes."""
        return len(self.design.names)

    @cached_property
    def cuts(self) -> tuple[str, ...]:
        """The thresholds' names."""
        return tuple(f"{below}|{above}" for below, above in zip(self.lev, self.lev[1:]))

    @property
    def zeta(self) -> pd.Series:
        """The thresholds, which R also calls intercepts."""
        return pd.Series(self.beta[self.width :], index=labels(self.cuts), copy=True)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.design.names, *self.cuts)

    @property
    def assign(self) -> Array:
        return np.append(self.design.assign, np.full(len(self.cuts), -1)).astype(np.intp)

    @property
    def beta(self) -> Array:
        return self.estimated.beta

    @property
    def kept(self) -> Array:
        return self.estimated.kept

    @property
    def kept_slopes(self) -> Array:
        return self.kept[: -len(self.cuts)]

    @property
    def covariance_root(self) -> Array:
        return self.estimated.root

    @property
    def null_space(self) -> NullSpace:
        return self.estimated.null_space

    @cached_property
    def nobs(self) -> int:
        """Weights count cases, so this is their sum, which need not be whole."""
        total = self.rows.n if self.rows.weights is None else float(self.rows.weights.sum())
        return round(total) if total == round(total) else total  # type: ignore[return-value]

    @property
    def edf(self) -> int:
        """The count of slopes and thresholds that were estimated."""
        return self.rank

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def df_test(self) -> float:
        return math.inf

    @property
    def log_likelihood(self) -> LogLik:
        return LogLik(-self.estimated.deviance / 2, self.rank, self.nobs)

    @quietly
    def tails_at(self, predictor: Array) -> Tails:
        """A row for each value of the linear predictor, and a column for each threshold."""
        return METHODS[self.method].tails(self.beta[self.width :] - predictor[:, None])

    def chances_at(self, predictor: Array) -> Array:
        """The same with a column for each level."""
        tails = self.tails_at(predictor)
        middle = between(tails.at(np.s_[:, :-1]), tails.at(np.s_[:, 1:]))
        return np.column_stack([tails.below[:, 0], middle, tails.above[:, -1]])


def _levels(frame: ModelFrame) -> tuple[str, ...]:
    """Those of the response that some case has. Any other would have two equal thresholds, or an infinite one."""
    response, label = frame.response, frame.spec.formula.response_label
    if not isinstance(response, Factor):
        raise AncovaError(f"The response must be a factor. If {label} holds ranks or scores, write ordered({label}).")
    totals = np.bincount(response.codes, frame.weights, len(response.levels))
    levels = tuple(level for level, total in zip(response.levels, totals) if total)
    if len(levels) < 3:
        raise AncovaError(
            f"The response must have 3 or more levels, and {label} has {len(levels)} in use. "
            "For two, use glm() with family=binomial."
        )
    if response.is_text or (not response.ordered and _are_merely_sorted(levels)):
        raise AncovaError(
            f"The response must be a factor with an order. {label} has no order but the alphabet's: {listing(levels)}. "
            "Give its levels from the lowest, as in ordered(y, levels = c(...)), or make it an ordered pd.Categorical."
        )
    if len(levels) > MAX_LEVELS:
        raise AncovaError(
            f"{label} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. Group them with cut()."
        )
    return levels


def _are_merely_sorted(levels: tuple[str, ...]) -> bool:
    """As factor() and pandas leave high, low, medium; or 0-4, 10-14, 5-9. A, B, C and I, II, III are ranks."""
    numbers = [float(found[0]) for found in map(NUMBER.search, levels) if found]
    letters = "".join(levels).upper()
    are_ranks = letters in string.ascii_uppercase or letters == "ABCDF"
    are_ranks |= all(map(STAGE.fullmatch, levels)) and list(levels) == sorted(levels, key=str.casefold)
    are_ranks |= len(numbers) == len(levels) and numbers == sorted(set(numbers))
    return not are_ranks and list(levels) in (sorted(levels), sorted(levels, key=str.casefold))


def _sorted_levels(frame: ModelFrame, levels: tuple[str, ...], method: str) -> SortedLevels:
    assert isinstance(frame.response, Factor)
    codes = frame.response.with_levels(levels).codes
    weights = np.ones(frame.n) if frame.weights is None else frame.weights
    order = np.argsort(codes, kind="stable")
    order = order[weights[order] > 0]
    matrix = _after_a_constant(frame.matrix.take(order))
    offset = np.zeros(len(order)) if frame.offset is None else frame.offset[order]
    return SortedLevels(matrix, frame.design.names, np.bincount(codes[order]), weights[order], offset, method)


def _after_a_constant(matrix: FactoredMatrix) -> FactoredMatrix:
    first, *others = (replace(group, columns=group.columns + 1) for group in matrix.groups)
    table = np.vstack([np.ones(first.table.shape[1]), first.table])
    first = Group(np.append(0, first.columns), np.append(0, first.numeric), table)
    return replace(matrix, width=matrix.width + 1, groups=(first, *others))
