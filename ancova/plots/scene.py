"""What plot_fit draws, in numbers: the points, their groups, and the fit's predictions on the same scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ancova.means.scales import Scale
from ancova.means.slices import Slices
from ancova.numerics.distributions import t_critical
from ancova.numerics.factored import Array
from ancova.plots.roles import Grouping
from ancova.plots.style import Look
from ancova.plots.units import UnitLines

Cell = tuple[int, ...]
"""A panel, a level on the x axis and a group. Each is 0 where the plot has no such grouping."""


@dataclass(frozen=True, eq=False)
class Scene:
    """`scale` leads from `y` to the linear predictor. `noise` is the variance that an interval adds.

    `level` is None if no interval is wanted. `cells` has the rows of each combination of the three `groupings`.
    """

    slices: Slices
    y: Array
    scale: Scale | None
    level: float | None
    noise: float
    interval_name: str
    groupings: tuple[Grouping | None, Grouping | None, Grouping | None]
    cells: dict[Cell, Array]
    looks: list[Look]
    units: UnitLines | None

    def on_link(self, cell: Cell, along: dict[str, Array]) -> tuple[Array, Array, Array]:
        """The linear predictor, its error and its df, at these values of any covariate."""
        chosen = [(grouping, code) for grouping, code in zip(self.groupings, cell) if grouping]
        values = {name: each[code] for grouping, code in chosen for name, each in grouping.columns.items()}
        codes = {grouping.labels[0]: code for grouping, code in chosen if grouping.is_factor}
        return self.slices.means(values | along, codes).estimates()[:3]

    def predicted(self, centre: Array, errors: Array, df: Array) -> tuple[Array, Array, Array]:
        """From those, the prediction and its lower and upper limits."""
        critical = np.nan if self.level is None else t_critical((1 - self.level) / 2, df)
        margin = critical * np.sqrt(errors**2 + self.noise)
        if self.scale is None:
            return centre, centre - margin, centre + margin
        return self.scale.linkinv(centre), *self.scale.limits(centre, centre - margin, centre + margin)
