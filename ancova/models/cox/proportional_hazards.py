"""Grambsch and Therneau's test of proportional hazards: the score test for adding x * g(time) to a Cox model."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, look_up
from ancova.core.types import Vector
from ancova.models.cox.estimates import ChiSquareTest
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.partial_likelihood import Evaluation, add_by
from ancova.models.cox.prediction import columns_by_term
from ancova.models.cox.residuals import events_by_time, time_index
from ancova.models.cox.risk_sets import RiskSets
from ancova.models.cox.trend_plot import Traces, plot_trends
from ancova.models.survival.timeline import Timeline
from ancova.numerics.factored import Array
from ancova.numerics.sorted_runs import is_first_of_run
from ancova.numerics.wald import root_of, wald_chi_square
from ancova.text.coefmat import coefmat_lines
from ancova.text.result import Table

SINGULAR = (
    "The test's system is computationally singular: a coefficient may be infinite, or rest on one event time. "
    "Drop the term concerned, or merge its rare levels."
)


@dataclass(frozen=True, repr=False, eq=False)
class HazardsTest(Traces, Table):
    """Tests of proportional hazards. `y` holds the scaled Schoenfeld residuals, with a row for each event at `time`."""

    names: Sequence[str]
    tests: Sequence[ChiSquareTest]

    fewer_digits = 4

    plot = plot_trends

    def __getitem__(self, term: int | str) -> "HazardsTest":
        """One term, by its name or its position from 0."""
        j = term if term in range(self.y.shape[1]) else look_up("term", term, dict(zip(self.y, itertools.count())))
        own = slice(int(j), int(j) + 1)
        return replace(
            self, names=self.names[own], tests=self.tests[own], y=self.y.iloc[:, own], var=self.var[own, own]
        )

    __iter__ = None

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(map(tuple, self.tests)), index=list(self.names), columns=["chisq", "df", "p"])

    def to_frame(self) -> pd.DataFrame:
        """The tests, at full precision."""
        return self.table

    def lines(self) -> list[str]:
        columns = np.array(self.tests, dtype=float).T
        digits = self.shown_digits()
        return coefmat_lines(
            self.names, ("chisq", "df", "p"), columns, digits=digits, signif_stars=False, has_pvalue=True
        )


@public
def cox_zph(
    fit: CoxFit,
    transform: str | Callable[[Array], Vector] = "km",
    terms: bool = True,
    singledf: bool = False,
    global_: bool = True,
) -> HazardsTest:
    """Test whether each term's effect stays the same over time.

    Parameters
    ----------
    fit : fit
        A Cox model.
    transform : str or function, default "km"
        The scale of time on which a trend is sought: "km", "rank", "identity", "log" or a function.
    terms : bool, default True
        Whether each term has a test, or else each coefficient.
    singledf : bool, default False
        Whether a term's coefficients are taken to change in proportion, which gives one degree of freedom.
    global_ : bool, default True
        Whether to add the test of all terms together.

    Returns
    -------
    HazardsTest
        The tests, with the scaled Schoenfeld residuals.

    Examples
    --------
    >>> from ancova import coxph, load_dataset
    >>> cox_zph(coxph("Surv(time, status) ~ age + sex", load_dataset("lung")))
           chisq df    p
    age    0.209  1 0.65
    sex    2.608  1 0.11
    GLOBAL 2.771  2 0.25
    """
    if not isinstance(fit, CoxFit):
        raise AncovaError(f"cox_zph() takes the result of coxph(), not {type(fit).__name__}.")
    if not fit.rank:
        raise AncovaError("There are no score residuals for a Null model: the fit has no coefficient to test.")
    sets = fit.sets
    name, scaled_times = _transformed(sets, transform)
    columns = columns_by_term(fit) if terms else {name: np.array([j]) for j, name in enumerate(fit.design.names)}
    columns = {label: own[~fit.is_aliased[own]] for label, own in columns.items() if not fit.is_aliased[own].all()}
    with np.errstate(all="ignore"):
        point = fit.evaluation()
        score, covariance = _trend_score(fit, point, scaled_times)
        residuals, variance = _scaled_residuals(fit, point, columns)
    tests = {label: _test(score, covariance, own, fit.beta if singledf else None) for label, own in columns.items()}
    order = events_by_time(sets)
    times = sets.times[sets.is_event][order]
    names, results = list(tests), list(tests.values())
    if global_:
        names, results = [*names, "GLOBAL"], [*results, _test(score, covariance, fit.kept, None)]
    y = pd.DataFrame(residuals[order], time_index(times), list(columns))
    return HazardsTest(name, times, scaled_times[order], y, variance, names, results)


def _transformed(sets: RiskSets, transform: Any) -> tuple[str, Array]:
    """The transform's name, and its value at each event, in step order."""
    ranks = sets.time_ranks - 1
    if callable(transform):
        name, values = getattr(transform, "__name__", "user"), transform(sets.in_data_order(sets.times))
        if np.shape(values) != ranks.shape or np.asarray(values).dtype.kind not in "biuf":
            raise AncovaError("The transform must return one number for each time that it is given.")
        values = np.asarray(values, dtype=np.float64)[sets.order]
    elif (name := match_choice("transform", transform, ("km", "rank", "identity", "log"))) == "km":
        # The curve has no regard to weights or strata.
        starts = None if sets.start_ranks is None else sets.start_ranks - 1
        line = Timeline(sets.distinct_times, np.zeros(len(sets.distinct_times), dtype=np.intp), starts, ranks)
        values = 1 - line.survival_before(sets.is_event)[ranks]
    elif name == "rank":
        counts = np.bincount(ranks)
        values = (np.cumsum(counts) - (counts - 1) / 2)[ranks]
    else:
        with np.errstate(all="ignore"):
            values = np.log(sets.times) if name == "log" else sets.times
    values = values[sets.is_event]
    if not np.isfinite(values).all() or not np.ptp(values):
        raise AncovaError(f"The test needs event times that differ and are finite on the scale '{name}'.")
    return name, values


def _trend_score(fit: CoxFit, point: Evaluation, scaled_times: Array) -> tuple[Array, Array]:
    """The score for each column's trend, and its covariance given that the coefficients were estimated."""
    trend = np.zeros(fit.sets.size)
    trend[fit.sets.steps[fit.sets.is_event]] = (scaled_times - scaled_times.mean()) / np.ptp(scaled_times)
    linear = point.information(trend)
    quadratic = point.information(trend**2).matrix
    _check_information(fit, linear.matrix * np.ptp(scaled_times), quadratic * np.ptp(scaled_times) ** 2)
    explained = linear.matrix @ fit.solution.inverse.root
    return linear.score, quadratic - explained @ explained.T


def _check_information(fit: CoxFit, linear: Array, quadratic: Array) -> None:
    """R refuses whenever the information is singular to working precision, which mere units can also make it."""
    if fit.solution.has_converged and not len(fit.solution.runaway):
        return
    kept = np.concatenate([fit.kept, fit.kept + len(fit.beta)])
    whole = np.block([[fit.solution.inverse.information.matrix, linear], [linear, quadratic]])[np.ix_(kept, kept)]
    if not np.linalg.cond(whole, 1) * np.finfo(float).eps < 1:
        raise AncovaError(SINGULAR)


def _test(score: Array, covariance: Array, own: Array, direction: Array | None) -> ChiSquareTest:
    score, covariance = score[own], covariance[np.ix_(own, own)]
    if direction is not None:
        score, covariance = (
            np.array([direction[own] @ score]),
            np.array([[direction[own] @ covariance @ direction[own]]]),
        )
    root = root_of(covariance)
    if root.shape[1] < len(score):
        raise AncovaError(SINGULAR)
    return ChiSquareTest.of(wald_chi_square(score, root)[0], len(score))


def _varies_by_stratum(point: Evaluation, strata: Array, columns: dict[str, Array]) -> Array:
    """Whether each term takes several values in each stratum."""
    changes, previous = np.zeros((strata[-1] + 1, point.data.matrix.width)), np.zeros(point.data.matrix.width)
    continues = 1.0 - is_first_of_run(strata)
    for rows, block in point.data.blocks():
        add_by(changes, strata[rows], np.abs(np.diff(block, axis=0, prepend=[previous])) * continues[rows, None])
        previous = block[-1]
    return np.column_stack([changes[:, own].any(axis=1) for own in columns.values()])


def _scaled_residuals(fit: CoxFit, point: Evaluation, columns: dict[str, Array]) -> tuple[Array, Array]:
    """Each event's estimate of each coefficient, or of the multiplier of a term that has several; and their covariance.

    An event says nothing of a term that is constant in its stratum, and has NaN there.
    """
    loadings, levels = np.zeros((len(fit.beta), len(columns))), np.ones(len(columns))
    for j, own in enumerate(columns.values()):
        loadings[own, j], levels[j] = (fit.beta[own], 1) if len(own) > 1 else (1, fit.beta[own[0]])
    residuals = point.schoenfeld_residuals() @ loadings
    strata = fit.sets.step_strata[fit.sets.steps]
    is_informative = _varies_by_stratum(point, strata, columns)[strata[fit.sets.is_event]]
    counts = is_informative.T.astype(np.float64) @ is_informative
    information = loadings.T @ fit.solution.inverse.information.matrix @ loadings / np.maximum(counts, 1)
    scales = np.sqrt(np.outer(information.diagonal(), information.diagonal()))
    variance = np.linalg.pinv(np.nan_to_num(information / scales), hermitian=True) / scales
    return np.where(is_informative, residuals @ variance + levels, np.nan), variance
