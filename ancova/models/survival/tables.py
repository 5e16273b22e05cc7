"""The two tables of survival curves: a row for each curve, and a row for each time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import check_number, match_choice
from ancova.core.errors import AncovaError
from ancova.models.survival.curve import COUNTS, Curve
from ancova.numerics.factored import Array
from ancova.text.grids import matrix_lines, named_vector_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table


def mean_ends(curves: Sequence[Curve], rmean: float | str) -> list[float]:
    """Up to when each curve's mean is taken; none for "none"."""
    lasts = [curve.risk_times[-1] for curve in curves]
    if isinstance(rmean, str):
        ends = {"none": [], "common": [max(lasts)] * len(curves), "individual": lasts}
        return ends[match_choice("rmean", rmean, ends)]
    if check_number("rmean", rmean) < curves[0].origin:
        raise AncovaError(f"rmean must not be before the start of the curves, {curves[0].origin:g}.")
    return [rmean] * len(curves)


def overview(curves: Sequence[Curve], ends: Sequence[float], scale: float, is_plain: bool) -> dict[str, Array]:
    """Counts, restricted means and medians. Greenwood's error of a mean holds only if the curve `is_plain`."""
    counts = [(c.records, c.risk_counts.max(), np.append(c.n_risk, c.risk_counts)[0], c.n_event.sum()) for c in curves]
    columns = dict(zip(("records", "n.max", "n.start", "events"), np.array(counts).T))
    if ends:
        means, errors = np.array([curve.restricted_mean(end) for curve, end in zip(curves, ends)]).T / scale
        columns |= {"rmean": means, "se(rmean)": errors if is_plain else errors * np.nan}
    confidence, parts = curves[0].confidence, {"median": "surv"}
    if confidence.has_limits:
        level = format_number(confidence.level, 15)
        parts |= {f"{level}LCL": "lower", f"{level}UCL": "upper"}
    return columns | {name: np.array([c.crossing(part, 0.5) for c in curves]) / scale for name, part in parts.items()}


@dataclass(frozen=True, repr=False, eq=False)
class CurveSet(Table):
    """A curve for each of `names`, the strata; or for each of them and each of `cases`, the rows of new data.

    R's vectors are attributes, with the strata end to end, and with a column for each case if there are several.
    `is_predicted` says that they come from a model.
    """

    call: str
    curves: tuple[Curve, ...]
    names: tuple[str, ...]
    cases: tuple[str, ...]
    n_missing: int
    is_predicted: bool

    @property
    def labels(self) -> list[str]:
        """A label for each curve."""
        return [", ".join(filter(None, (name, case))) for case in self.cases or [""] for name in self.names]

    def _joined(self, part: str) -> Array:
        """Counts are the same for all cases."""
        is_wide = bool(self.cases) and part not in ("time", *COUNTS)
        values = np.concatenate([getattr(curve, part) for curve in self.curves[: None if is_wide else len(self.names)]])
        return values.reshape(len(self.cases), -1).T if is_wide else values

    def _parts(self) -> list[str]:
        confidence = self.curves[0].confidence
        errors, limits = ("std_err", "std_chaz") * confidence.has_errors, ("lower", "upper") * confidence.has_limits
        return ["time", *COUNTS, "surv", "cumhaz", *errors, *limits]

    def __getattr__(self, name: str) -> Array:
        if "curves" not in vars(self) or name not in self._parts():
            raise AttributeError(f"These curves have no attribute '{name}'.")
        return self._joined(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._parts()]

    @property
    def n(self) -> Array:
        """The count of rows in each stratum."""
        return np.array([curve.records for curve in self.curves[: len(self.names)]])

    def to_frame(self) -> pd.DataFrame:
        """A row for each curve and time. `std.err` is the standard error of `surv`."""
        columns = {part: np.concatenate([getattr(curve, part) for curve in self.curves]) for part in self._parts()}
        frame = pd.DataFrame({part.replace("_", "."): values for part, values in columns.items()})
        if any(labels := self.labels):
            frame["strata"] = np.repeat(np.array(labels, dtype=object), [len(curve.time) for curve in self.curves])
        return frame

    def _call_lines(self, template: str) -> list[str]:
        return [*f"Call: {self.call}".split("\n"), "", *missingness_lines(self.n_missing, template)]


@dataclass(frozen=True, repr=False, eq=False)
class SurvfitSummary(CurveSet):
    """Survival curves at chosen times. `table` has the counts, restricted mean and median of each whole curve."""

    table: pd.DataFrame | pd.Series

    fewer_digits = 4

    @property
    def strata(self) -> pd.Categorical | None:
        """The stratum of each time."""
        lengths = [len(curve.time) for curve in self.curves[: len(self.names)]]
        return pd.Categorical(np.repeat(self.names, lengths), self.names) if any(self.names) else None

    def lines(self) -> list[str]:
        lines, digits = self._call_lines("{} "), self.shown_digits()
        for place, name in enumerate(self.names):
            columns = _shown_columns(self.curves[place :: len(self.names)])
            count = len(columns["time"])
            if name and count == 1:
                body = named_vector_lines(list(columns), format_numbers(np.concatenate([*columns.values()]), digits))
            elif count:
                body = matrix_lines([""] * count, list(columns), [format_numbers(x, digits) for x in columns.values()])
            else:
                body = [" ".join(["    ", *columns])]
            lines += [f"{'':16}{name} ", *body, ""] if name else body
        return lines


def _shown_columns(cases: Sequence[Curve]) -> dict[str, Array]:
    curve, confidence = cases[0], cases[0].confidence
    columns = {"time": curve.time, "n.risk": curve.n_risk, "n.event": curve.n_event}
    if len(cases) > 1:
        return columns | {f"survival{number}": case.surv for number, case in enumerate(cases, 1)}
    columns |= {"survival": curve.surv, **({"std.err": curve.std_err} if confidence.has_errors else {})}
    if confidence.has_limits:
        percent = format_number(100 * confidence.level, 15)
        columns |= {f"lower {percent}% CI": curve.lower, f"upper {percent}% CI": curve.upper}
    return columns
