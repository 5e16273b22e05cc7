"""plot_fit's thin lines, one for each subject, site or other unit of a model with random effects."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame
from ancova.fit.protocol import Fit
from ancova.fit.units import Units, UnitsFit
from ancova.means.scales import Scale
from ancova.numerics.factored import Array
from ancova.plots.notation import matplotlib
from ancova.plots.points import evenly_chosen
from ancova.plots.style import Look

MAX_UNITS = 200
LINE_POINTS = 41


@dataclass(frozen=True, eq=False)
class UnitLines:
    """Of many units, `is_drawn` has an even choice. `scale` leads from the response to the linear predictor."""

    units: Units
    is_drawn: Array
    scale: Scale | None

    @classmethod
    def of(
        cls, fit: Fit, frame: ModelFrame, unit: str | bool | None, along: Collection[str], scale: Scale | None
    ) -> UnitLines | None:
        if unit is False or (unit is None and not isinstance(fit, UnitsFit)):
            return None
        if not isinstance(fit, UnitsFit):
            raise AncovaError("unit applies to a model with random effects.")
        units = fit.units(frame, unit if isinstance(unit, str) else None, along)
        is_drawn = np.zeros(units.codes.max() + 1, dtype=bool)
        is_drawn[evenly_chosen(len(is_drawn), MAX_UNITS)] = True
        return cls(units, is_drawn, scale)

    def note(self, panels: Iterable[Any]) -> str:
        if not any(lines.get_gid() == "units" for panel in panels for lines in panel.collections):
            return ""
        which = "each" if self.is_drawn.all() else f"{MAX_UNITS} of the {len(self.is_drawn):,} levels of"
        return f" Thin lines: the predictions for {which} {self.units.name}."

    def _rows_by_unit(self, rows: Array) -> Iterator[Array]:
        rows = rows[self.is_drawn[self.units.codes[rows]]]
        return (rows[self.units.codes[rows] == code] for code in np.unique(self.units.codes[rows]))

    def _as_response(self, predictor: Array) -> Array:
        return predictor if self.scale is None else self.scale.linkinv(predictor)

    def curves(self, rows: Array, x: Array, population: tuple[Array, Array]) -> list[Array]:
        """Each is the population's curve plus the unit's trend, with other variables at the unit's own means.

        `population` has points of that curve, on the scale of the link. A unit with one value of `x` has no curve.
        """
        curves = []
        for own in self._rows_by_unit(rows):
            own = own[np.argsort(x[own])]
            if x[own[0]] < x[own[-1]]:
                values, trend = np.linspace(x[own[0]], x[own[-1]], LINE_POINTS), self.units.trend[own]
                level = np.mean(self.units.predictor[own] - trend - np.interp(x[own], *population))
                predictor = np.interp(values, *population) + np.interp(values, x[own], trend) + level
                curves.append(np.column_stack([values, self._as_response(predictor)]))
        return curves

    def profiles(self, cells: list[Array], spots: Array) -> list[Array]:
        """Each joins a unit's predictions in those of the cells where it has rows."""
        points: dict[int, list[tuple[float, float]]] = {}
        for rows, spot in zip(cells, spots):
            for own in self._rows_by_unit(rows):
                prediction = self._as_response(self.units.predictor[own].mean(keepdims=True)).item()
                points.setdefault(self.units.codes[own[0]], []).append((spot, prediction))
        return [np.array(own) for own in points.values() if len(own) > 1]

    def draw(self, panel: Any, paths: list[Array], look: Look) -> None:
        style = {"colors": look.colour, "linewidths": 0.7 * look.lwd, "alpha": 0.5 if len(paths) < 50 else 0.25}
        if paths:
            panel.add_collection(matplotlib("collections").LineCollection(paths, **style, zorder=2.2, gid="units"))
