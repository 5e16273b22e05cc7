"""The arithmetic of the Kaplan-Meier and Nelson-Aalen estimates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ancova.core.errors import quietly
from ancova.models.survival.curve import Curve
from ancova.models.survival.settings import CurveSettings
from ancova.models.survival.timeline import Timeline
from ancova.numerics.factored import Array
from ancova.numerics.sorted_runs import Runs, is_first_of_run


@dataclass(frozen=True, eq=False)
class Tally:
    """The weighted counts at each point of a timeline. A curve has the points that are `is_shown`."""

    line: Timeline
    is_event: Array
    weights: Array | None
    n_risk: Array
    n_event: Array
    n_censor: Array
    is_shown: Array

    @classmethod
    def of(cls, line: Timeline, is_event: Array, weights: Array | None, goes_on: Array | None = None) -> Tally:
        """A row `goes_on` if its subject's next row starts where it stops. It is then not censored."""
        is_censored = ~is_event if goes_on is None else ~(is_event | goes_on)
        n_event, n_censor = (
            line.stopping(is_so if weights is None else is_so * weights) for is_so in (is_event, is_censored)
        )
        n_risk, is_shown = line.at_risk(weights), n_event + n_censor > 0
        if weights is not None:
            # Where no row is left, the sums of weights must not differ by their rounding errors.
            n_risk = np.where(line.at_risk(weights > 0) > line.stopping(is_event * weights > 0), n_risk, n_event)
            is_shown = line.stopping(is_event | is_censored) > 0
        return cls(line, is_event, weights, n_risk, n_event, n_censor, is_shown)

    def curves(self, origin: float, settings: CurveSettings, estimates: dict[str, Array]) -> list[Curve]:
        """One for each stratum, from the estimates at every point."""
        line, curves, is_shown = self.line, [], self.is_shown if settings.censor else self.n_event > 0
        columns = {"time": line.time, "n_risk": self.n_risk, "n_event": self.n_event, "n_censor": self.n_censor}
        ends = np.cumsum(line.lengths)
        for end, length, records in zip(ends, line.lengths, np.add.reduceat(line.counts, ends - line.lengths)):
            own = slice(end - length, end)
            spans = slice(own.start + (line.starts is not None), end)  # no one is at risk at the very first start
            parts = {name: values[own] for name, values in (columns | estimates).items()}
            curve = Curve(records, origin, settings.confidence, line.time[spans], self.n_risk[spans], **parts)
            curves.append(curve if is_shown[own].all() else curve.take(is_shown[own]))
        return curves


@quietly
def estimates_of(tally: Tally, settings: CurveSettings, clusters: Array | None) -> dict[str, Array]:
    """Survival is the product of Kaplan and Meier, or else exp(-hazard). With `clusters`, the errors are robust."""
    total, deaths = tally.line.runs.sum_forwards, tally.n_event
    n = np.where(deaths > 0, tally.n_risk, 1)
    shares = deaths / n
    hazards, variances = _in_turn(tally) if settings.splits_ties else (shares.copy(), shares / n)
    cumhaz = total(hazards)
    std_chaz = np.sqrt(total(variances) if clusters is None else _robust_variance(tally, clusters, shares, 1 / n))
    if not settings.is_product:
        return {"surv": np.exp(-cumhaz), "log_error": std_chaz, "cumhaz": cumhaz, "std_chaz": std_chaz}
    if clusters is None:
        variance = total(shares / (n - deaths))
    else:
        variance = _robust_variance(tally, clusters, shares, np.where(n > deaths, 1 / (n - deaths), 0))
    surv = np.exp(total(np.log1p(-shares)))
    return {"surv": surv, "log_error": np.sqrt(variance), "cumhaz": cumhaz, "std_chaz": std_chaz}


def _in_turn(tally: Tally) -> tuple[Array, Array]:
    """Each point's hazard and its variance, where tied events are taken to happen one after another."""
    counts = tally.line.stopping(tally.is_event).astype(np.intp) * (tally.n_event > 0)
    points = np.repeat(np.arange(len(counts)), counts)
    each = tally.n_event[points] / counts[points]
    left = tally.n_risk[points] - each * (np.arange(len(points)) - (np.cumsum(counts) - counts)[points])
    hazards, variances = (np.bincount(points, each / left**power, len(counts)) + 0.0 for power in (1, 2))
    return hazards, variances


def _robust_variance(tally: Tally, clusters: Array, shares: Array, slopes: Array) -> Array:
    """The infinitesimal jackknife, for a running sum that moves by `slopes` for each event more than expected.

    A cluster's influence is a - b G, where b is its weight at risk and G the running sum of `slopes * shares`. As a and
    b change only where one of its rows starts or stops, the sums of their products over clusters are running sums too.
    """
    line = tally.line
    weights = np.ones(len(clusters)) if tally.weights is None else tally.weights
    gathered = line.runs.sum_forwards(slopes * shares)
    # Rows without a start enter at their stratum's first point, and have gathered nothing before it.
    starts = (np.cumsum(line.lengths) - line.lengths)[line.strata[line.stops]] if line.starts is None else line.starts
    on_entry = np.zeros(len(starts)) if line.starts is None else gathered[starts]
    on_exit = tally.is_event * slopes[line.stops] - gathered[line.stops]
    points = np.append(starts, line.stops)
    owners = np.tile(clusters, 2) * len(line.lengths) + line.strata[points]
    order = np.lexsort((points, owners))
    runs = Runs(np.diff(np.flatnonzero(is_first_of_run(owners[order])), append=len(order)))
    da, db = np.append(weights * on_entry, weights * on_exit)[order], np.append(weights, -weights)[order]
    a, b = runs.sum_forwards(da.copy()), runs.sum_forwards(db.copy())
    changes = da * (2 * a - da), da * b + db * (a - da), db * (2 * b - db)
    aa, ab, bb = (line.runs.sum_forwards(np.bincount(points[order], change, len(shares))) for change in changes)
    return np.maximum(aa - 2 * gathered * ab + gathered**2 * bb, 0)
