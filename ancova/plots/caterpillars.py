"""Random effects in order of size, with their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.plots.canvas import (
    GUIDE,
    Axes,
    Canvas,
    Drawn,
    Figure,
    height_for,
    inches_for,
    label_axes,
    name_ticks,
    percent,
    set_title,
)
from ancova.plots.points import evenly_chosen
from ancova.plots.style import Style, Styling

MAX_NAMED = 60
MAX_DRAWN = 2_000
COLUMNS = 3


class Effects(NamedTuple):
    """One term's effects in the levels of one grouping factor. They are drawn in `order`, from the top."""

    group: str
    term: str
    levels: Sequence[str]
    values: Array
    errors: Array | None
    order: Array


def draw_effects(
    effects: Sequence[Effects], level: float, ax: Axes | None, fig: Figure | None, styling: Styling
) -> Drawn:
    """A panel for each. Of very many levels, an even choice is drawn, with all of the most extreme."""
    style = Style.of(styling)
    named = [own.levels for own in effects if len(own.levels) <= MAX_NAMED]
    width = (4.6 if len(effects) == 1 else 3.2) + max(map(inches_for, named), default=0)
    height = max([height_for(levels, 0.17) for levels in named] + [4.0] * (len(named) < len(effects)))
    canvas = Canvas.open(ax, fig, style, len(effects), (width, height), columns=min(len(effects), COLUMNS))
    has_intervals = any(own.errors is not None for own in effects)
    canvas.label("", "", f"Conditional modes, with {percent(level)} intervals." if has_intervals else "")
    look = style.look()
    for own, panel in zip(effects, canvas.panels):
        count, places = len(own.levels), _places(len(own.levels))
        rows, is_named = own.order[places], count <= MAX_NAMED
        if own.errors is not None:
            margins = normal_quantile((1 + level) / 2) * own.errors[rows]
            lines = look.line(1.2) if is_named else look.line(0.6) | {"alpha": 0.35}
            panel.hlines(places, own.values[rows] - margins, own.values[rows] + margins, **lines, gid="intervals")
            panel.axvline(0, **GUIDE)
        panel.plot(own.values[rows], places, **look.points(4.5 if is_named else 2), gid="estimate")
        if is_named:
            name_ticks(panel, [own.levels[row] for row in rows], vertical=True)
        else:
            panel.set(ylim=(1.02 * count, -0.02 * count), yticks=[])
        set_title(panel, own.term)
        label_axes(panel, "Random effect" if has_intervals else "", own.group + f" ({count:,} levels)" * (not is_named))
    return canvas.result


def _places(count: int) -> Array:
    ends = np.arange(min(count, MAX_DRAWN // 10))
    return np.unique([*ends, *(count - 1 - ends), *evenly_chosen(count, MAX_DRAWN)])
