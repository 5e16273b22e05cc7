"""The effects of a mixed model: fixed, random, and their sum for each level."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_level, public
from ancova.core.errors import look_up
from ancova.fit.coefficients import labels
from ancova.fit.protocol import Fit
from ancova.models.mixed.base import MixedFit, require_mixed
from ancova.numerics.factored import Array
from ancova.text.result import Table
from ancova.text.rprint import list_lines

if TYPE_CHECKING:
    from ancova.plots.canvas import Axes, Drawn, Figure
    from ancova.plots.style import Styling


class LevelValues(NamedTuple):
    """`values` and any `errors` are by column and level."""

    levels: Sequence[str]
    columns: Sequence[str]
    values: Array
    errors: Array | None = None


@dataclass(frozen=True, repr=False, eq=False)
class ByLevel(Table):
    """For each grouping factor, a data frame with a row for each level: `result["Subject"]`."""

    groups: Mapping[str, LevelValues]
    r_class: str | None = None  # where R prints it

    def __getitem__(self, group: str) -> pd.DataFrame:
        own = look_up("grouping factor", group, self.groups)
        return pd.DataFrame(own.values.T, index=list(own.levels), columns=list(own.columns), copy=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def keys(self) -> list[str]:
        """The names of the grouping factors."""
        return list(self.groups)

    def to_frame(self) -> pd.DataFrame:
        """A row for each effect: its value as `condval`, and any conditional standard deviation as `condsd`."""
        frames = []
        for group, own in self.groups.items():
            columns = {"grpvar": group, "term": np.repeat(own.columns, len(own.levels))}
            columns |= {"grp": np.tile(own.levels, len(own.columns)), "condval": own.values.ravel()}
            frames.append(pd.DataFrame(columns | ({} if own.errors is None else {"condsd": own.errors.ravel()})))
        return pd.concat(frames, ignore_index=True)

    @public
    def plot(
        self, level: float = 0.95, *, ax: Axes | None = None, fig: Figure | None = None, **style: Unpack[Styling]
    ) -> Drawn:
        """Each level's effects in order of size, with their intervals: a panel for each term of each grouping factor.

        Parameters
        ----------
        level : float
            The level of the intervals, which come from the conditional standard deviations.
        ax : Axes, optional
            Where to draw a single panel.
        fig : Figure, optional
            An empty figure to draw the panels in.
        **style
            R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch`, `lty`, `lwd` and `cex`.

        Returns
        -------
        Figure or Axes
            The figure, or `ax`.
        """
        from ancova.plots.caterpillars import Effects, draw_effects  # noqa: PLC0415 (an optional part)

        panels = []
        for group, own in self.groups.items():
            # A coefficient that all levels share is not worth a panel.
            varying = np.flatnonzero(np.ptp(own.values, axis=1)).tolist() or [0]
            order = np.argsort(-own.values[varying[0]], kind="stable")
            for k in varying:
                errors = None if own.errors is None else own.errors[k]
                panels.append(Effects(group, own.columns[k], own.levels, own.values[k], errors, order))
        return draw_effects(panels, check_level("level", level), ax, fig, style)

    def lines(self) -> list[str]:
        lines = list_lines({group: self[group] for group in self.groups})
        if with_errors := [f'"{group}" ' for group, own in self.groups.items() if own.errors is not None]:
            lines.append("with conditional variances for " + "".join(with_errors))
        return lines + (['attr(,"class")', f'[1] "{self.r_class}"'] if self.r_class else [])


def random_effects(fit: MixedFit, with_errors: bool) -> dict[str, LevelValues]:
    random, groups = fit.random, {}
    variances = fit.solver.level_variances() if with_errors else None
    for factor, (grouping, span) in enumerate(zip(random.groupings, random.layout.factors)):
        scaling, errors = random.scaling[span, span], None
        if variances is not None:
            unscaled = np.einsum("ia,abg,ib->ig", scaling, variances[factor], scaling)
            errors = np.sqrt(np.maximum(unscaled, 0)) * fit.sigma
        is_varying = fit.random_root[span].any(axis=1, keepdims=True)
        values = np.where(is_varying, scaling @ fit.modes[factor], 0)
        levels = grouping.labels(fit.rows)
        groups[grouping.name] = LevelValues(levels, random.column_names(factor), values, errors)
    return groups


@public
def coef(fit: MixedFit) -> ByLevel:
    """Each level's own coefficients: the fixed effects plus its random ones. `fixef` gives the fixed effects alone.

    Returns
    -------
    ByLevel
        `result["Subject"]` is a data frame with a row for each level.
    """
    fixed = dict(zip(fit.kept_names, fit.beta[fit.kept]))
    groups = random_effects(fit, with_errors=False)
    only_random = {name: 0.0 for own in groups.values() for name in own.columns if name not in fixed}
    centres = only_random | fixed
    for name, own in groups.items():
        values = np.repeat(np.array(list(centres.values()))[:, None], len(own.levels), axis=1)
        np.add.at(values, [list(centres).index(column) for column in own.columns], own.values)
        groups[name] = LevelValues(own.levels, list(centres), values)
    return ByLevel(groups, "coef.mer")


@public
def fixef(object: Fit, add_dropped: bool = False) -> pd.Series:
    """The fixed effects of a mixed model.

    Parameters
    ----------
    object : Fit
        A fit from `lmer` or `glmer`.
    add_dropped : bool
        Keep the aliased coefficients, as NaN.

    Returns
    -------
    Series

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> fixef(lmer("Reaction ~ Days + (Days | Subject)", load_dataset("sleepstudy"))).round(2).to_dict()
    {'(Intercept)': 251.41, 'Days': 10.47}
    """
    fit = require_mixed("fixef", object)
    estimates = pd.Series(fit.estimates, index=labels(fit.names))
    return estimates if add_dropped else estimates.iloc[fit.kept]


@public
def ngrps(object: Fit) -> pd.Series:
    """The count of levels of each grouping factor of a mixed model.

    Parameters
    ----------
    object : Fit
        A fit from `lmer` or `glmer`.

    Returns
    -------
    Series

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> ngrps(lmer("Yield ~ (1 | Batch)", load_dataset("Dyestuff"))).to_dict()
    {'Batch': 6}
    """
    return pd.Series({grouping.name: grouping.count for grouping in require_mixed("ngrps", object).random.groupings})


@public
def ranef(object: Fit, condVar: bool = True, *, whichel: str | Sequence[str] | None = None) -> ByLevel:
    """The random effects of a mixed model: each level's conditional modes, or best linear unbiased predictions.

    Parameters
    ----------
    object : Fit
        A fit from `lmer` or `glmer`.
    condVar : bool
        Also find their conditional standard deviations, which `to_frame()` has as `condsd`.
    whichel : str or list of str, optional
        The grouping factors wanted; by default all.

    Returns
    -------
    ByLevel
        `result["Subject"]` is a data frame with a row for each level, and `to_frame()` has a row for each effect.

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> fit = lmer("Reaction ~ Days + (Days | Subject)", load_dataset("sleepstudy"))
    >>> ranef(fit)["Subject"].loc["308"].round(2).to_dict()
    {'(Intercept)': 2.26, 'Days': 9.2}
    """
    groups = random_effects(require_mixed("ranef", object), condVar)
    return ByLevel({name: look_up("grouping factor", name, groups) for name in as_items(whichel) or groups})
