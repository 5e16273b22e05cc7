"""VarCorr: the variances and correlations of the random effects."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, match_choice, public
from ancova.core.errors import AncovaError, look_up
from ancova.fit.protocol import Fit
from ancova.models.mixed.base import SINGULAR_TOL, MixedFit, require_mixed
from ancova.numerics.factored import Array
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_numbers, undefined_if_nan
from ancova.text.result import Table
from ancova.text.rounding import round_all

RESIDUAL = "Residual"
MEASURES = ("Variance", "Std.Dev.")


class Component(NamedTuple):
    """The covariance of the effects in one random term."""

    names: list[str]
    covariance: Array

    @property
    def deviations(self) -> Array:
        return np.sqrt(self.covariance.diagonal())

    @property
    def correlations(self) -> Array:
        """NaN beside a variance of zero."""
        with np.errstate(all="ignore"):
            correlations = np.clip(self.covariance / self.deviations / self.deviations[:, None], -1, 1)
        np.fill_diagonal(correlations, 1)
        return correlations

    def parameters(self) -> list[tuple[int, int, float]]:
        """The places and values of the standard deviations, and then of the correlations, as lme4 orders them."""
        deviations, correlations = enumerate(self.deviations.tolist()), self.correlations.tolist()
        pairs = itertools.combinations(range(len(self.names)), 2)
        return [(i, i, value) for i, value in deviations] + [(i, j, correlations[i][j]) for i, j in pairs]


@dataclass(frozen=True, repr=False, eq=False)
class VarianceComponents(Table):
    """`components["Subject"]` is a term's covariance matrix. `sc` is any residual standard deviation."""

    components: Mapping[str, Component]
    sc: float | None

    fewer_digits = 2

    def __getitem__(self, group: str) -> pd.DataFrame:
        names, covariance = look_up("group", group, self.components)
        return pd.DataFrame(covariance, index=names, columns=names, copy=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self.components)

    def to_frame(self) -> pd.DataFrame:
        """A row for each variance and covariance, with the standard deviation or correlation as `sdcor`."""
        rows: list[tuple[object, ...]] = []
        for group, own in self.components.items():
            for i, j, scaled in own.parameters():
                rows.append((group, own.names[i], None if i == j else own.names[j], own.covariance[i, j], scaled))
        if self.sc is not None:
            rows.append((RESIDUAL, None, None, self.sc**2, self.sc))
        return pd.DataFrame(rows, columns=["grp", "var1", "var2", "vcov", "sdcor"])

    def lines(self) -> list[str]:
        return self.lines_with()

    @public
    def lines_with(self, comp: str | Sequence[str] = "Std.Dev.") -> list[str]:
        """The text under the arguments of R's print method, which `rprint` takes.

        Parameters
        ----------
        comp : str or list of str
            The columns to show: "Variance", "Std.Dev." or both.
        """
        measures = [match_choice("comp", name, MEASURES) for name in as_items(comp) or [None]]
        return self.table_lines(self.shown_digits(), measures)

    def table_lines(self, digits: int, measures: Sequence[str]) -> list[str]:
        shown = list(self.components.items())
        if self.sc:
            shown.append((RESIDUAL, Component([""], np.array([[self.sc**2]]))))
        deviations = np.concatenate([own.deviations for _, own in shown])
        columns = {
            "Groups": [name if not i else "" for name, own in shown for i in range(len(own.names))],
            "Name": [name for _, own in shown for name in own.names],
        }
        values = zip(MEASURES, (np.square(deviations), deviations))
        columns |= {name: format_numbers(column, digits) for name, column in values if name in measures}
        headings, cells = list(columns), list(columns.values())
        if (widest := max(len(own.names) for _, own in shown)) > 1:
            rows = [row + [""] * (widest - len(row)) for _, own in shown for row in _correlation_cells(own, digits)]
            headings, cells = [*headings, "Corr", *[""] * (widest - 1)], [*cells, *map(list, zip(*rows))]
        return matrix_lines([""] * len(deviations), headings, cells, right=False)


def _correlation_cells(component: Component, digits: int) -> list[list[str]]:
    decimals, size = max(2, digits - 2), len(component.names)
    values = [undefined_if_nan(value) for value in component.correlations.ravel().tolist()]
    cells = format_numbers(round_all(values, decimals), nsmall=decimals)
    return [cells[i * size : i * size + i] for i in range(size)]


@public
def VarCorr(fit: MixedFit) -> VarianceComponents:
    """The standard deviations and correlations of the random effects.

    Returns
    -------
    VarianceComponents
        `result["Subject"]` is one term's covariance matrix, and `to_frame()` has a row for each parameter.
    """
    parts = zip(fit.random.part_names, fit.random.parts)
    covariance = fit.random_root @ fit.random_root.T
    components = {name: Component(part.names, covariance[part.span, part.span]) for name, part in parts}
    return VarianceComponents(components, fit.sigma if fit.has_sigma else None)


@public
def isSingular(x: Fit, tol: float = SINGULAR_TOL) -> bool:
    """Whether a mixed model's optimum is on the boundary: a variance is zero, or a correlation is 1 or -1.

    Such a fit is a valid answer, but the data give no support to some random effect, and a simpler model may do.

    Parameters
    ----------
    x : Fit
        A fit from `lmer` or `glmer`.
    tol : float
        A combination of effects counts as zero if it moves a typical row by less than this share of the residual
        standard deviation.

    Returns
    -------
    bool

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> isSingular(lmer("Yield ~ (1 | Batch)", load_dataset("Dyestuff")))
    False
    """
    if not tol >= 0:
        raise AncovaError(f"tol must be a small number such as 1e-4, not {tol!r}.")
    return require_mixed("isSingular", x).is_singular(tol)
