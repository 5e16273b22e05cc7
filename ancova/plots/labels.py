"""Names for the extreme points of a scatter plot, placed where they cover least."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import check_count
from ancova.numerics.factored import Array
from ancova.plots.canvas import LITERAL, SMALL
from ancova.plots.style import GREY, INK

MAX_LABELS = 100
LETTER, LINE, GAP = 4.8, 10.0, 4.0  # in points
LEADER: dict[str, Any] = {"arrowstyle": "-", "linewidth": 0.5, "color": GREY, "shrinkA": 0, "patchA": None}
SIDES, SHIFTS = (part.ravel() for part in np.meshgrid([1, -1], [0, 7, -7, 14, -14, 21, -21, 32, -32]))


def count_to_name(id: object) -> int:
    """From car's `id`, for which True is two points, and `list(n = 3)` three."""
    if isinstance(id, dict) and id.keys() == {"n"}:
        id = id["n"]
    return 2 * id if isinstance(id, bool) else check_count("id", id, 0, MAX_LABELS)


def largest(sizes: Array, count: int) -> Array:
    """The positions of the greatest sizes that are not NaN, greatest first."""
    sizes = np.where(np.isnan(sizes), -np.inf, sizes)
    count = min(count, len(sizes))
    top = np.argpartition(sizes, -count)[len(sizes) - count :] if count else np.empty(0, dtype=np.intp)
    top = top[np.lexsort((top, -sizes[top]))]
    return top[sizes[top] > -np.inf]


def label_extremes(panel: Any, x: Array, y: Array, residuals: Array, count: int, names: pd.Index) -> None:
    """As car does, name so many of the points furthest from the line, and of those furthest to the sides."""
    named = np.union1d(largest(np.abs(residuals), count), largest(np.abs(x - np.nanmean(x)), count))
    label_points(panel, x[named], y[named], names[named])


def label_points(panel: Any, x: Array, y: Array, names: Iterable[Any]) -> None:
    """Each name takes the cheapest of a few places beside its point. Leaving the panel or hitting a name costs most."""
    limits, size = np.array([panel.get_xlim(), panel.get_ylim()]), panel.bbox.size * 72 / panel.figure.dpi

    def in_points(data: Array) -> Array:
        return (data - limits[:, 0]) / (limits[:, 1] - limits[:, 0]) * size

    drawn = [line.get_xydata() for line in panel.lines if line.get_gid() == "points"]
    marks = in_points(np.vstack([np.empty((0, 2)), *drawn]))
    taken: list[tuple[Array, Array]] = []
    for point, name in zip(np.column_stack([x, y]), map(str, names)):
        if not np.isfinite(point).all():
            continue
        half = np.array([LETTER * len(name), LINE]) / 2
        centres = in_points(point) + np.column_stack([SIDES * (GAP + half[0]), SHIFTS])
        covered = (np.abs(marks - centres[:, None]) < half + 1.5).all(axis=2).sum(axis=1)
        is_outside = ((centres < half) | (centres > size - half + 3)).any(axis=1)
        costs = np.abs(SHIFTS) / 20 + np.minimum(covered, 8) + 20 * is_outside
        for centre, extent in taken:
            costs += 30 * (np.abs(centres - centre) < half + extent).all(axis=1)
        best = int(costs.argmin())
        taken.append((centres[best], half))
        side, shift = SIDES[best], SHIFTS[best]
        leader = LEADER | {"relpos": (side < 0, 0.5)} if abs(shift) > 7 else None
        panel.annotate(
            name, point, (GAP * side, shift), textcoords="offset points", ha="left" if side > 0 else "right",
            va="center", fontsize=SMALL - 1, color=INK, arrowprops=leader, in_layout=False, **LITERAL,
        )  # fmt: skip
