"""car's Durbin-Watson test at several lags, with a p-value by the bootstrap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import check_count, finite_numbers, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.diagnostics.tested_residuals import residuals_to_test
from ancova.fit.protocol import Fit, require_fit
from ancova.fit.simulation import generator_of
from ancova.numerics.factored import Array
from ancova.text.frames import frame_lines
from ancova.text.result import Table

RELATIONS = {"two.sided": " != ", "positive": " > ", "negative": " < "}
MAX_DRAWS = 2 * 10**8
BLOCK_DRAWS = 10**6


@dataclass(frozen=True, repr=False, eq=False)
class DurbinWatsonTest(Table):
    """For each lag, the autocorrelation `r`, the statistic `dw` and, if it was simulated, the p-value `p`."""

    r: Array
    dw: Array
    p: Array | None
    alternative: str

    def to_frame(self) -> pd.DataFrame:
        """A row for each lag."""
        columns = {"lag": np.arange(len(self.r)) + 1, "Autocorrelation": self.r, "D-W Statistic": self.dw}
        return pd.DataFrame(columns if self.p is None else columns | {"p-value": self.p})

    def lines(self) -> list[str]:
        claim = f"{'rho' if len(self.r) == 1 else 'rho[lag]'}{RELATIONS[self.alternative]}0"
        return [*frame_lines(dict(self.to_frame().items()), [""] * len(self.r)), f" Alternative hypothesis: {claim}"]


@public
def durbinWatsonTest(
    model: Fit | Vector,
    max_lag: int = 1,
    simulate: bool = True,
    reps: int = 1000,
    method: str = "resample",
    alternative: str = "two.sided",
    *,
    seed: int | None = None,
) -> DurbinWatsonTest | Array:
    """Test the residuals for autocorrelation at each lag. `dwtest` has an exact p-value for the first.

    Parameters
    ----------
    model : Fit or array-like
        A linear model of rows in their order in time, or residuals alone.
    max_lag : int
        The largest lag.
    simulate : bool
        Find p-values, by simulation.
    reps : int
        How many samples to simulate.
    method : {"resample", "normal"}
        Draw the errors from the residuals, or from a normal distribution.
    alternative : {"two.sided", "positive", "negative"}
        The sign of the autocorrelation.
    seed : int, optional
        Makes the draws repeatable. They are not R's.

    Returns
    -------
    DurbinWatsonTest or array
        A row for each lag. Of residuals alone, as in R, only the statistics.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> durbinWatsonTest(lm("mpg ~ wt", load_dataset("mtcars"))).dw.round(3).tolist()
    [1.252]
    """
    alternative = match_choice("alternative", alternative, RELATIONS)
    method = match_choice("method", method, ("resample", "normal"))
    if not isinstance(model, Fit) and (series := finite_numbers(model)) is not None and series.ndim == 1:
        if not series.any():
            raise AncovaError("The residuals are all zero, so they have no autocorrelation.")
        return _statistics(series, max_lag)
    tested = residuals_to_test("durbinWatsonTest", require_fit("durbinWatsonTest", model))
    frame = tested.rows.in_memory("durbinWatsonTest")
    roots = np.ones(frame.n) if frame.weights is None else np.sqrt(frame.weights)
    residuals = tested.weighted_of(frame)[roots > 0]
    n, dw = len(residuals), _statistics(residuals, max_lag)
    r = np.array([residuals[lag:] @ residuals[:-lag] for lag in range(1, len(dw) + 1)]) / tested.solved.rss
    if not simulate:
        return DurbinWatsonTest(r, dw, None, alternative)
    if check_count("reps", reps) * n > MAX_DRAWS:
        raise AncovaError(f"{reps:,} samples of {n:,} rows would take too long. Lower reps, or use dwtest().")
    random = generator_of(seed)
    basis = (frame.matrix.dense() @ tested.solved.root * roots[:, None])[roots > 0]
    lower = np.zeros(len(dw))
    for size in np.diff([*range(0, int(reps), max(1, BLOCK_DRAWS // n)), int(reps)]):
        errors = random.choice(residuals, (size, n)) if method == "resample" else random.normal(size=(size, n))
        with np.errstate(invalid="ignore"):  # a tiny sample may be drawn as one residual over and over
            lower += (_statistics(errors - errors @ basis @ basis.T, max_lag) < dw).sum(axis=0)
    tails = {"positive": lower, "negative": reps - lower, "two.sided": 2 * np.minimum(lower, reps - lower)}
    return DurbinWatsonTest(r, dw, tails[alternative] / reps, alternative)


def _statistics(series: Array, max_lag: int) -> Array:
    """For one series, or a row for each of several."""
    lags = range(1, check_count("max_lag", max_lag, 1, series.shape[-1] - 1) + 1)
    steps = [np.square(series[..., lag:] - series[..., :-lag]).sum(axis=-1) for lag in lags]
    return (np.array(steps) / np.square(series).sum(axis=-1)).T
