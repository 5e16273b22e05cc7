"""The Johnson-Neyman band: an effect with its confidence limits, along the moderator."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from ancova.core.arguments import public
from ancova.core.errors import unknown
from ancova.means.johnson_neyman import JohnsonNeyman
from ancova.means.significance_regions import Comparison
from ancova.plots.canvas import SMALL, Canvas, Drawn, percent, set_title
from ancova.plots.style import GREY, INK, Look, Style, Styling
from ancova.text.numbers import format_number

STEPS = 101


@public
def plot_regions(
    x: JohnsonNeyman, contrast: str | None = None, *, ax: Any = None, fig: Any = None, **style: Unpack[Styling]
) -> Drawn:
    """A panel for each comparison, or for the one that `contrast` names, over the range of its data."""
    chosen = [each for each in x.comparisons if contrast in (None, each.label)]
    if not chosen:
        raise unknown("contrast", contrast, [each.label for each in x.comparisons])
    canvas = Canvas.open(ax, fig, Style.of(style), len(chosen), (6.0, 4.2), share=True)
    for comparison, panel in zip(chosen, canvas.panels):
        _draw_band(panel, x, comparison, canvas.style.look())
        if len(chosen) > 1:
            set_title(panel, comparison.label)
    note = f"{percent(x.level)} confidence band: coloured where it excludes zero, grey where it does not."
    if any(each.levels and each.shared for each in chosen):
        note += " The bar on the zero line marks where both groups have data."
    canvas.label(x.modx, chosen[0].label if len(chosen) == 1 else "Difference", " ".join([note, *x.notes]))
    return canvas.result


def _draw_band(panel: Any, result: JohnsonNeyman, comparison: Comparison, look: Look) -> None:
    low, high = comparison.observed
    for region in comparison.regions:
        start, end = max(low, region.start), min(high, region.end)
        if start < end:
            band = result.band(np.linspace(start, end, STEPS), comparison.label)
            own = look if region.sign else look._replace(colour=GREY)
            panel.fill_between(band["modx"], band["lower"], band["upper"], color=own.colour, alpha=0.22, linewidth=0)
            panel.plot(band["modx"], band["estimate"], **own.line(2), gid="fit")
    panel.axhline(0, color=INK, linewidth=0.8)
    if comparison.levels and comparison.shared:
        panel.plot(comparison.shared, [0, 0], color=INK, linewidth=3, solid_capstyle="butt")
    if all(np.isnan(region.sign) for region in comparison.regions):
        panel.text(0.5, 0.85, "not estimable", transform=panel.transAxes, ha="center", color=GREY)
    for place, bound in enumerate(bound for bound in comparison.bounds if low <= bound <= high):
        panel.axvline(bound, color=INK, linestyle="--", linewidth=0.9, gid="bound")
        side = 1 if bound < (low + high) / 2 else -1
        digits = 3 + int(np.log10(max(1, abs(bound) / (high - low))))
        panel.annotate(
            format_number(bound, digits), (bound, 1), (4 * side, -3 - 11 * (place % 2)),
            xycoords=("data", "axes fraction"), textcoords="offset points",
            ha="left" if side > 0 else "right", va="top", fontsize=SMALL,
        )  # fmt: skip
