"""What plot_fit draws, in numbers: the points, their groups, and the fit's predictions on the same scale."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.means.scales import Scale
from ancova.means.slices import Slices
from ancova.numerics.distributions import t_critical
from ancova.numerics.factored import Array
from ancova.plots.canvas import Canvas, Legend
from ancova.plots.roles import Grouping
from ancova.plots.style import Style
from ancova.plots.units import UnitLines


class Drawing(NamedTuple):
    """`is_complete` says that every group's prediction could be estimated."""

    canvas: Canvas
    axis_names: tuple[str, str]
    note: str
    is_complete: bool


@dataclass(frozen=True, eq=False)
class Scene:
    """`scale` leads from `y` to the linear predictor. `noise` is the variance that an interval adds.

    `level` is None if no interval is wanted. `cells` has the rows of each panel, level on the x axis (if that is a
    factor) and group.
    """

    frame: ModelFrame
    slices: Slices
    y: Array
    y_name: str
    scale: Scale | None
    level: float | None
    noise: float
    interval_name: str
    by: Grouping | None
    panel: Grouping | None
    cells: dict[tuple[int, ...], Array]
    style: Style
    units: UnitLines | None

    @property
    def group_names(self) -> tuple[str, ...]:
        return self.by.levels if self.by else ()

    @property
    def panel_count(self) -> int:
        return len(self.panel.levels) if self.panel else 1

    @property
    def legend(self) -> Legend:
        return Legend(self.by.name if self.by else "", self.group_names)

    def on_link(self, along: dict[str, Array], *settings: tuple[Grouping | None, int]) -> tuple[Array, Array, Array]:
        """The linear predictor, its error and its df, at these values of any covariate and levels of groupings."""
        chosen = [(grouping, code) for grouping, code in settings if grouping]
        values = {name: each[code] for grouping, code in chosen for name, each in grouping.columns.items()}
        codes = {grouping.labels[0]: code for grouping, code in chosen if grouping.is_factor}
        return self.slices.means(values | along, codes).estimates()[:3]

    def predicted(self, along: dict[str, Array], *settings: tuple[Grouping | None, int]) -> tuple[Array, Array, Array]:
        """The prediction there, and its lower and upper limits."""
        centre, errors, df = self.on_link(along, *settings)
        critical = np.nan if self.level is None else t_critical((1 - self.level) / 2, df)
        margin = critical * np.sqrt(errors**2 + self.noise)
        if self.scale is None:
            return centre, centre - margin, centre + margin
        return self.scale.linkinv(centre), *self.scale.limits(centre, centre - margin, centre + margin)
