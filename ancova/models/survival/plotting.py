"""The plot of survival curves, with the numbers at risk below it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from ancova.core.arguments import check_number, check_positive, match_choice, public
from ancova.core.errors import quietly
from ancova.models.survival.curve import Curve
from ancova.models.survival.tables import CurveSet
from ancova.numerics.factored import Array
from ancova.plots.canvas import LITERAL, SMALL, Axes, Canvas, Drawn, Figure, Legend, inches_for, plain_log_ticks
from ancova.plots.points import MAX_DRAWN
from ancova.plots.style import INK, Look, Style, Styling

MAX_COUNTED = 8  # curves; more get no numbers at risk unless they are asked for
LINE_POINTS = 13
SCALES: dict[str, tuple[str, Callable[[Array], Array]]] = {
    "surv": ("Survival", lambda s: s),
    "pct": ("Survival (%)", lambda s: 100 * s),
    "event": ("Share with the event", lambda s: 1 - s),
    "cumhaz": ("Cumulative hazard", lambda s: -np.log(s)),
    "cloglog": ("log(-log(survival))", lambda s: np.log(-np.log(s))),
}
OTHER_NAMES = {"S": "surv", "identity": "surv", "log": "surv", "F": "event"}


@public
@quietly
def plot_curves(
    x: CurveSet,
    conf_int: bool | None = None,
    mark_time: bool = False,
    *,
    fun: str = "surv",
    log: bool = False,
    xscale: float = 1,
    yscale: float = 1,
    xmax: float | None = None,
    risk_table: bool | None = None,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """Draw the curves, with the numbers at risk below them.

    Parameters
    ----------
    conf_int : bool, optional
        Whether to shade the confidence bands. By default a lone curve has one.
    mark_time : bool, default False
        Whether to mark the censored times.
    fun : str, default "surv"
        What to draw: "surv", "pct", "event" (one less survival), "cumhaz", or "cloglog" (against time on a log scale).
    log : bool, default False
        Whether the vertical axis has a log scale, as with `fun="log"`.
    xscale, yscale : float, default 1
        What to divide the times by, and to multiply the heights by.
    xmax : float, optional
        The last time to show.
    risk_table : bool, optional
        Whether to give the numbers at risk. By default they are, for up to 8 Kaplan-Meier curves, unless `ax` is given.
    ax, fig : Axes or Figure, optional
        Where to draw.
    **style
        `main`, `xlab`, `ylab`, `xlim`, `ylim`, and `col`, `lty`, `lwd`, `pch` and `cex` for each curve.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`.
    """
    fun, labels = match_choice("fun", fun, {**SCALES, **OTHER_NAMES}), x.labels
    is_log, kind = log or fun == "log", OTHER_NAMES.get(fun, fun)
    xscale, yscale = check_positive("xscale", xscale), check_positive("yscale", yscale)
    end = max(curve.risk_times[-1] for curve in x.curves) if xmax is None else check_number("xmax", xmax)
    if risk_table is None:
        risk_table = ax is None and len(labels) <= MAX_COUNTED and not x.is_predicted
    legend = Legend("", labels if len(labels) > 1 else [])
    size = 6.4, 4.2 + risk_table * (len(labels) + 2) * LINE_POINTS / 72
    canvas = Canvas.open(ax, fig, Style.of(style), size=size, margin=risk_table * inches_for(labels), legend=legend)
    panel, looks = canvas.panels[0], canvas.style.looks(len(labels))
    for place, (curve, look) in enumerate(zip(x.curves, looks)):
        last = min(end, curve.risk_times[-1])
        steps = curve.at(np.r_[curve.origin, _thinned(curve.time[curve.time <= last]), max(last, curve.origin)])
        panel.step(steps.time / xscale, yscale * _heights(steps, kind), where="post", gid="curve", **look.line())
        if curve.confidence.has_limits and (len(labels) == 1 if conf_int is None else conf_int):
            limits = (yscale * SCALES[kind][1](limit) for limit in (steps.lower, steps.upper))
            # Each step is drawn whole, so that the last one with limits keeps its band.
            panel.fill_between(
                (steps.time / xscale).repeat(2)[1:], *(limit.repeat(2)[:-1] for limit in limits),
                color=look.colour, alpha=0.18, linewidth=0, gid="band",
            )  # fmt: skip
        if mark_time:
            marks = curve.at(_thinned(curve.time[(curve.n_censor > 0) & (curve.time <= last)]))
            cross = canvas.style.look(look._replace(marker="+", is_hollow=True), place).points(6)
            panel.plot(marks.time / xscale, yscale * _heights(marks, kind), gid="censored", **cross)
    panel.set(xscale="log" if kind == "cloglog" else "linear", yscale="log" if is_log else "linear")
    if kind in ("surv", "pct") and not is_log:
        panel.set_ylim(np.array([-0.02, 1.02]) * yscale * SCALES[kind][1](np.ones(1)))
    canvas.label("Time", SCALES[kind][0])
    canvas.add_legend(legend, points=False)
    panel.set(**canvas.style.limits)
    plain_log_ticks(panel)
    if risk_table:
        _add_numbers_at_risk(panel, x, looks, xscale)
    return canvas.result


def _thinned(times: Array) -> Array:
    """Of very many times, those that are spread evenly in their order, and those that are spread evenly in time."""
    if len(times) <= MAX_DRAWN:
        return times
    by_time = np.searchsorted(times, np.linspace(times[0], times[-1], MAX_DRAWN // 2))
    return times[np.union1d(by_time, np.arange(0, len(times), len(times) * 2 // MAX_DRAWN))]


def _heights(curve: Curve, kind: str) -> Array:
    return curve.cumhaz if kind == "cumhaz" else SCALES[kind][1](curve.surv)


def _add_numbers_at_risk(panel: Any, x: CurveSet, looks: Sequence[Look], xscale: float) -> None:
    """A line for each curve, with a count under each tick."""
    low, high = sorted(panel.get_xlim())
    ticks = np.array([tick for tick in panel.get_xticks() if low <= tick <= high])
    panel.set(xticks=ticks, xlim=panel.get_xlim())  # so that they stay over their counts at any size

    def write(text: str, across: float, anchor: str, shift: float, line: int, **look: Any) -> None:
        panel.annotate(
            text, (across, 0), (shift, -LINE_POINTS * line), xycoords=(anchor, panel.xaxis.label), va="bottom",
            textcoords="offset points", annotation_clip=False, fontsize=SMALL, **look, **LITERAL,
        )  # fmt: skip

    write("Number at risk", 0, "axes fraction", 0, 1, color=INK, weight="bold")
    for line, (label, curve, look) in enumerate(zip(x.labels, x.curves, looks), 2):
        write(label[:40], 0, "axes fraction", -12, line, color=look.colour, ha="right")
        for tick, count in zip(ticks, curve.at(ticks * xscale).n_risk):
            write(f"{count:,.0f}", tick, "data", 0, line, color=look.colour, ha="center", gid="at risk")
