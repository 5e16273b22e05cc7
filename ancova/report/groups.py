"""The comparison of one factor's groups: means, differences and, where they differ, slopes."""

from __future__ import annotations

import contextlib
import math
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from ancova.classical.groups import Groups
from ancova.core.errors import AncovaError
from ancova.design.columns import label_of
from ancova.fit.least_squares import numeric_response
from ancova.means.johnson_neyman import JohnsonNeyman, johnson_neyman
from ancova.means.marginal import emmeans, emtrends
from ancova.means.options import EMM_OPTIONS
from ancova.means.results import EmmGrid
from ancova.means.significance_regions import Comparison, Region
from ancova.models.lm.lm import Lm
from ancova.report.blocks import EffectTable
from ancova.report.roles import Roles
from ancova.text.wording import Format, format_for

MAX_LEVELS = 100
MAX_CELLS = 1_000
MAX_LETTERED = 26
MAX_WITH_REGIONS = 10
QUARTILES = (0.25, 0.5, 0.75)


class Estimate(NamedTuple):
    value: float
    error: float
    lower: float
    upper: float
    p: float


class Cell(NamedTuple):
    """A group: a level of the factor, then one of each factor that it interacts with."""

    levels: tuple[str, ...]
    n: int
    raw: float
    sd: float
    adjusted: Estimate
    letters: str


class Difference(NamedTuple):
    """`first` less `second`, at this value of the moderator if slopes differ."""

    first: Cell
    second: Cell
    at: float | None
    adjusted: Estimate

    @property
    def crude(self) -> float:
        return self.first.raw - self.second.raw


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """The levels of `factor`, within each combination of the factors `by`.

    If slopes differ, `trends` has each group's slopes, by covariate. The groups are then compared at the `points`
    of `moderator`, the covariate whose slopes differ most clearly.
    """

    factor: str
    by: tuple[str, ...]
    nuisance: tuple[str, ...]
    means: EmmGrid
    contrasts: EmmGrid
    cells: list[Cell]
    differences: list[Difference]
    trends: dict[str, EmmGrid]
    moderators: list[str]
    points: tuple[float, ...]
    regions: JohnsonNeyman | None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.factor, *self.by)

    @property
    def moderator(self) -> str | None:
        return next(iter(self.moderators), None)

    @property
    def known(self) -> list[Difference]:
        """The differences that can be estimated."""
        return [difference for difference in self.differences if not math.isnan(difference.adjusted.value)]

    @property
    def shown(self) -> Format:
        """The format for means and their differences."""
        return format_for([c.adjusted.error for c in self.cells] + [d.adjusted.error for d in self.differences])

    def mean_frame(self) -> pd.DataFrame:
        rows = [(*cell.levels, cell.n, cell.raw, cell.sd, *cell.adjusted[:4], cell.letters) for cell in self.cells]
        columns = ["n", "raw", "SD", "emmean", "SE", "lower.CL", "upper.CL", "letters"]
        return pd.DataFrame(rows, columns=[*self.names, *columns])

    def difference_frame(self) -> pd.DataFrame:
        rows = [
            (f"{d.first.levels[0]} - {d.second.levels[0]}", *d.first.levels[1:], d.at, d.crude, *d.adjusted)
            for d in self.differences
        ]
        columns = ["contrast", *self.by, self.moderator, "crude", "estimate", "SE", "lower.CL", "upper.CL", "p.value"]
        frame = pd.DataFrame(rows, columns=columns)
        return frame.iloc[:, [j for j, name in enumerate(columns) if name is not None]]


def estimates_in(grid: EmmGrid) -> list[Estimate]:
    table, found = grid.summary([True, True]), grid.estimates()
    columns = [found.values, found.errors, *(table.columns[name] for name in (*table.limit_names, "p.value"))]
    return [Estimate(*row) for row in np.column_stack(columns).tolist()]


def shared_regions(pair: Comparison) -> list[Region]:
    """The regions cut to the range that both groups cover, since beyond it one of the lines is extrapolated."""
    low, high = pair.shared or (math.inf, -math.inf)
    cut = [region._replace(start=max(low, region.start), end=min(high, region.end)) for region in pair.regions]
    return [region for region in cut if region.start < region.end]


def compare_groups(fit: Lm, roles: Roles, table: EffectTable, vcov: Any, level: float) -> list[GroupComparison]:
    """One comparison for each set of interacting factors, unless it has too many groups."""
    sets = roles.factor_sets(fit.formula)
    comparisons = []
    for labels in sets:
        first = _compared_factor(fit, roles, labels)
        names = [roles.factors[label] for label in (first, *(other for other in labels if other != first))]
        sizes = [len(roles.columns[name].levels) for name in names]
        if sizes[0] <= MAX_LEVELS and math.prod(sizes) <= MAX_CELLS:
            options = {"vcov_": vcov, "level": level, "type": "link", "nesting": None}
            if nuisance := _nuisance(fit, roles, labels):
                options["nuisance"] = nuisance
            comparisons.append(_compare(fit, roles, names, _moderators(fit, roles, labels, table), options))
    if not comparisons:
        raise AncovaError(
            f"There are too many groups to compare in pairs: the limits are {MAX_LEVELS} levels and {MAX_CELLS:,} "
            "cells. Is a factor an ID? Otherwise use lm(), Anova() and emmeans()."
        )
    return comparisons


def _compared_factor(fit: Lm, roles: Roles, labels: list[str]) -> str:
    """The first whose slopes differ; else one that is nested in the others; else the first."""
    sloping = {label for term in roles.slope_terms(fit.formula) for label in term}
    return min(labels, key=lambda label: (label not in sloping, (label,) in fit.formula.terms))


def _nuisance(fit: Lm, roles: Roles, labels: list[str]) -> tuple[str, ...]:
    """Where the whole grid would be too large, other additive factors are averaged before it is built."""
    if (
        math.prod(len(roles.columns[name].levels) for name in roles.factors.values())
        <= EMM_OPTIONS.current.rg_limit / 8
    ):
        return ()
    tied = {*labels, *(label for term in fit.formula.terms if len(term) > 1 for label in term)}
    return tuple(name for label, name in roles.factors.items() if label not in tied)


def _moderators(fit: Lm, roles: Roles, labels: list[str], table: EffectTable) -> list[str]:
    """The columns whose slopes depend on these factors, by the p-value of their clearest interaction."""
    p_values = np.nan_to_num(table.columns["Pr(>F)"][-len(fit.formula.terms) - 1 :], nan=1)
    by_term = dict(zip(fit.formula.terms, p_values))
    terms = sorted((t for t in roles.slope_terms(fit.formula) if set(t) & set(labels)), key=by_term.__getitem__)
    return list(
        dict.fromkeys(name for term in terms for label in roles.parts(term)[1] for name in roles.covariates[label])
    )


def _compare(
    fit: Lm, roles: Roles, names: list[str], moderators: list[str], options: Mapping[str, Any]
) -> GroupComparison:
    factor, by = names[0], names[1:]
    means = compared = cast(EmmGrid, emmeans(fit, [factor], by, **options))
    cells = _cells(roles, names, means, "" if moderators else _letters_for(roles, factor), options["level"])
    moderator, regions, trends = next(iter(moderators), None), None, {}
    points = () if moderator is None else _points(roles, moderator)
    if moderator is not None:
        compared = cast(EmmGrid, emmeans(fit, [factor], [*by, moderator], at={moderator: list(points)}, **options))
        for name in moderators:
            variable = roles.slope_variable(name) or name
            trends[variable] = cast(EmmGrid, emtrends(fit, [factor], variable, by=by, **options))
        if len(roles.columns[factor].levels) <= MAX_WITH_REGIONS:
            with contextlib.suppress(AncovaError):  # as when the slopes differ only by another factor
                regions = johnson_neyman(
                    fit, factor, moderator, level=options["level"], vcov_=options["vcov_"], adjust="tukey"
                )
    contrasts = cast(EmmGrid, compared.pairs(level=options["level"], type="link"))
    differences = _differences(contrasts, cells, points)
    return GroupComparison(
        factor, tuple(by), options.get("nuisance", ()), means, contrasts, cells, differences, trends, moderators,
        points, regions,
    )  # fmt: skip


def _letters_for(roles: Roles, factor: str) -> str:
    return string.ascii_lowercase if len(roles.columns[factor].levels) <= MAX_LETTERED else ""


def _points(roles: Roles, moderator: str) -> tuple[float, ...]:
    """The quartiles; or, if they coincide, the ends of the range too; or all values, if there are three at most."""
    present, values = roles.columns[moderator].present, roles.values(moderator)
    points = present if present is not None and len(present) <= 3 else np.unique(np.quantile(values, QUARTILES))
    return tuple((points if len(points) > 1 else np.unique([values.min(), *points, values.max()])).tolist())


def _cells(roles: Roles, names: list[str], means: EmmGrid, symbols: str, level: float) -> list[Cell]:
    codes = roles.cell_codes(names)
    counts = np.bincount(codes, minlength=len(means))
    with np.errstate(all="ignore"):
        groups = Groups(numeric_response(roles.frame), codes, (), "")
        padding = (0, len(means) - len(groups.counts))
        raw = np.pad(groups.means, padding, constant_values=np.nan)
        spreads = np.where(counts > 1, np.sqrt(np.pad(groups.squares, padding) / (counts - 1)), np.nan)
    letters = [""] * len(means)
    if symbols:
        with contextlib.suppress(AncovaError):  # too many letters
            display = means.cld(sort=False, Letters=symbols, alpha=1 - level)
            letters = ["".join(text.split()) for text in display[".group"]]
    variables = [means.variables[name] for name in names]
    levels = zip(*([label_of(variable.levels[code]) for code in variable.codes] for variable in variables))
    return list(map(Cell, levels, counts.tolist(), raw.tolist(), spreads.tolist(), estimates_in(means), letters))


def _differences(contrasts: EmmGrid, cells: list[Cell], points: tuple[float, ...]) -> list[Difference]:
    """The means that were compared run through all cells at each of the points."""
    assert contrasts.parent is not None
    weights = contrasts.parent.weights.tocoo()
    order = np.argsort(weights.row, kind="stable")
    columns, signs = weights.col[order], weights.data[order]
    count = len(cells)
    return [
        Difference(cells[first % count], cells[second % count], points[first // count] if points else None, estimate)
        for first, second, estimate in zip(columns[signs > 0], columns[signs < 0], estimates_in(contrasts))
    ]
