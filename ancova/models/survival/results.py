"""What survfit returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import check_positive, finite_numbers, public
from ancova.core.errors import AncovaError, listing
from ancova.core.types import Numbers
from ancova.models.survival.curve import LEVEL, Curve
from ancova.models.survival.plotting import plot_curves
from ancova.models.survival.tables import CurveSet, SurvfitSummary, mean_ends, overview
from ancova.numerics.factored import Array
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Result
from ancova.text.rprint import list_lines

BROOM_PARTS = {"estimate": "surv", "std.error": "std_err", "conf.high": "upper", "conf.low": "lower"}
BROOM_OVERVIEW = (
    "records",
    "n.max",
    "n.start",
    "events",
    "rmean",
    "rmean.std.error",
    "median",
    "conf.low",
    "conf.high",
)


@dataclass(frozen=True, repr=False, eq=False)
class Quantiles(Result):
    """Quantiles of survival times, with their confidence limits."""

    quantile: pd.DataFrame | pd.Series
    lower: pd.DataFrame | pd.Series
    upper: pd.DataFrame | pd.Series

    def lines(self) -> list[str]:
        return list_lines(vars(self))


@dataclass(frozen=True, repr=False, eq=False)
class Survfit(CurveSet):
    """Survival curves. Their vectors are attributes, as in R: `time`, `n_risk`, `n_event`, `n_censor`, `surv`,
    `std_err`, `lower`, `upper`, `cumhaz` and `std_chaz`. `curves[0]` or `curves["sex=1"]` picks one curve.
    """

    is_robust: bool

    fewer_digits = 4

    plot = plot_curves

    @property
    def strata(self) -> pd.Series | None:
        """The count of times in each stratum."""
        return pd.Series({name: len(c.time) for name, c in zip(self.names, self.curves)}) if any(self.names) else None

    @property
    def std_err(self) -> Array:
        """As in R, the standard error of the log of `surv`; but of `surv` itself if it is robust."""
        if not self.curves[0].confidence.has_errors:
            raise AttributeError
        return self._joined("std_err" if self.is_robust else "log_error")

    def __getitem__(self, key: int | str) -> Survfit:
        labels = self.labels
        if not (key in labels if isinstance(key, str) else key in range(-len(labels), len(labels))):
            raise AncovaError(
                f"Choose a curve by its position from 0 to {len(labels) - 1}, or label: {listing(labels)}."
            )
        curve = self.curves[labels.index(key) if isinstance(key, str) else key]
        return replace(self, curves=(curve,), names=("",), cases=())

    __iter__ = None

    def _overview(self, rmean: float | str, scale: float) -> dict[str, Array]:
        is_plain = not (self.is_robust or self.is_predicted)
        return overview(self.curves, mean_ends(self.curves, rmean), check_positive("scale", scale), is_plain)

    def _by_curve(self, columns: dict[str, Any]) -> Any:
        frame = pd.DataFrame(columns, self.labels)
        return frame if any(self.labels) else frame.iloc[0].rename(None)

    def lines(self) -> list[str]:
        return self.lines_with()

    @public
    def lines_with(self, scale: float = 1, print_rmean: bool = False, rmean: float | str | None = None) -> list[str]:
        """The text under the arguments of R's print method, which `rprint` takes.

        Parameters
        ----------
        scale : float, default 1
            What to divide the times by.
        print_rmean : bool, default False
            Short for `rmean="common"`.
        rmean : float or str, optional
            Add the mean survival up to this time; up to the last time of all ("common"), or of each ("individual").

        Returns
        -------
        list of str
            The lines.
        """
        rmean = ("common" if print_rmean else "none") if rmean is None else rmean
        columns, digits, ends = self._overview(rmean, scale), self.shown_digits(), mean_ends(self.curves, rmean)
        names = {"rmean": "rmean*"}
        if np.array_equal(columns["n.max"], columns["n.start"]):
            del columns["n.start"]
            names["n.max"] = "n"
        if np.array_equal(columns["records"], columns["n.max"]):
            del columns["records"]
        cells = [format_numbers(column, digits) for column in columns.values()]
        table = matrix_lines([label or "[1,]" for label in self.labels], [names.get(x, x) for x in columns], cells)
        if ends and isinstance(rmean, str) and "individual".startswith(rmean):
            table.append("   * restricted mean with variable upper limit")
        elif ends:
            table.append(f"    * restricted mean with upper limit =  {format_number(ends[0] / scale, digits)} ")
        return [*self._call_lines("   {} "), *table]

    @public
    def summary(
        self,
        times: Numbers | None = None,
        censored: bool = False,
        scale: float = 1,
        extend: bool = False,
        rmean: float | str = "common",
        data_frame: bool = False,
    ) -> SurvfitSummary | pd.DataFrame:
        """The curves at each event, or at chosen times.

        Parameters
        ----------
        times : float or list of float, optional
            The times wanted. Events are counted since the last earlier one.
        censored : bool, default False
            Without `times`, whether to show the times without an event too.
        scale : float, default 1
            What to divide the times by.
        extend : bool, default False
            Whether to keep the `times` that are after a curve's end.
        rmean : float or str, default "common"
            Up to when the means in the result's `table` are taken: a time, "common", "individual" or "none".
        data_frame : bool, default False
            Whether to return the result's `to_frame()`.

        Returns
        -------
        SurvfitSummary or DataFrame
            It has the attributes of the curves, where `std_err` is that of `surv`.
        """
        table, wanted = self._by_curve(self._overview(rmean, scale)), finite_numbers(0 if times is None else times)
        if wanted is None or wanted.ndim > 1:
            raise AncovaError(f"times must be finite numbers, not {times!r}.")

        def shown(curve: Curve) -> Curve:
            if times is None:
                curve = curve if censored else curve.at_events()
            else:
                curve = curve.at(wanted if extend else wanted[wanted <= curve.risk_times[-1]])
            return replace(curve, time=curve.time / scale)

        result = SurvfitSummary(
            self.call, tuple(map(shown, self.curves)), self.names, self.cases, self.n_missing, self.is_predicted, table
        )
        return result.to_frame() if data_frame else result

    @public
    def quantile(
        self, probs: Numbers = (0.25, 0.5, 0.75), conf_int: bool = True, scale: float = 1, tolerance: float = LEVEL
    ) -> Quantiles | pd.DataFrame | pd.Series:
        """The times by which given shares have had the event.

        Parameters
        ----------
        probs, conf_int, scale, tolerance
            As for the function `quantile`.

        Returns
        -------
        Quantiles, DataFrame or Series
            A row for each curve, or a Series for a lone one. With limits, three: `quantile`, `lower` and `upper`.
        """
        shares, unit = finite_numbers(probs), check_positive("scale", scale)
        if shares is None or shares.ndim > 1 or ((shares < 0) | (shares > 1)).any():
            raise AncovaError(f"probs must be numbers from 0 to 1, not {probs!r}.")

        def time_of(curve: Curve, part: str, share: float) -> float:
            return curve.crossing(part, 1 - share, curve.risk_times[-1], tolerance) / unit if share else 0.0

        names = format_numbers(100 * shares)
        parts = ("surv", "lower", "upper") if conf_int and self.curves[0].confidence.has_limits else ("surv",)
        tables = [
            self._by_curve({name: [time_of(c, part, share) for c in self.curves] for name, share in zip(names, shares)})
            for part in parts
        ]
        return Quantiles(*tables) if len(tables) > 1 else tables[0]

    def tidy(self) -> pd.DataFrame:
        """A row for each time, with broom's column names. Its `std.error` is `std_err`."""
        columns = {part.replace("_", "."): self._joined(part) for part in ("time", "n_risk", "n_event", "n_censor")}
        for name, part in BROOM_PARTS.items():
            if part in self._parts():
                values = getattr(self, part)
                columns |= {f"{name}.{j}": x for j, x in enumerate(values.T, 1)} if self.cases else {name: values}
        if (strata := self.strata) is not None:
            columns["strata"] = strata.index.repeat(strata)
        return pd.DataFrame(columns)

    def glance(self) -> pd.DataFrame:
        """The counts, restricted mean and median of each curve, with broom's column names."""
        columns = dict(zip(BROOM_OVERVIEW, self._overview("common", 1).values()))
        return pd.DataFrame(columns | {"nobs": columns["records"]}, self.labels if any(self.labels) else None)
