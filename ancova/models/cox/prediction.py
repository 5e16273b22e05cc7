"""Predictions from a Cox model: relative risks, and expected counts of events from the baseline hazard."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.types import Data
from ancova.design.building import new_rows
from ancova.design.functions.survival import strata_labels, strata_terms
from ancova.design.rows import ModelFrame
from ancova.design.values import array_of, take
from ancova.fit.coefficients import chosen_columns
from ancova.fit.prediction import Predicted, Prediction, prediction_type, warn_if_not_estimable
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.partial_likelihood import PartialLikelihood, add_by
from ancova.models.cox.risk_sets import RiskSets, between
from ancova.models.cox.rows import risk_sets_of, strata_of
from ancova.numerics.factored import Array

TYPES = ("lp", "risk", "expected", "terms", "survival")


@public
def predict(
    fit: CoxFit,
    newdata: Data | None = None,
    type: str = "lp",
    se_fit: bool = False,
    *,
    terms: str | Sequence[str] | None = None,
    reference: str | None = None,
) -> Predicted:
    """Predicted risks or counts of events, with standard errors on request.

    Parameters
    ----------
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.
    type : str, default "lp"
        The linear predictor ("lp"), the "risk", its "terms", the "expected" count of events, or the chance of
        "survival". The last two hold at each row's own time, so new data needs the columns of the response.
    se_fit : bool, default False
        Whether to add standard errors.
    terms : str or list of str, optional
        With `type="terms"`, the terms wanted; by default all.
    reference : str, optional
        What risks are relative to: the means of the "strata" (the default), those of the "sample" (the default for
        terms), or "zero".

    Returns
    -------
    Series, DataFrame or Prediction
        The values or, with `se_fit`, these and their errors.
    """
    kind = prediction_type(type, TYPES, terms)
    default = "sample" if kind == "terms" else "strata"
    reference = match_choice("reference", default if reference is None else reference, ("strata", "sample", "zero"))
    is_absolute = kind in ("expected", "survival")
    frame = frame_for(fit, newdata, needs_strata=is_absolute or reference == "strata")
    values: Any
    errors: Any
    with np.errstate(all="ignore"):
        if kind == "terms":
            values, errors = term_shares(fit, frame, terms, reference)
        elif is_absolute:
            values, errors = _expected(fit, frame, se_fit)
        else:
            values, errors = _relative(fit, frame, reference, se_fit)
        if kind in ("survival", "risk"):
            values = np.exp(values if kind == "risk" else -values)
            errors = errors * values
    if kind != "terms" and frame is not fit.rows and fit.has_aliased:
        warn_if_not_estimable(is_allowed := is_estimable(fit, frame))
        values, errors = np.where(is_allowed, (values, errors), np.nan)
    predictions = frame.per_row(lambda _: values)
    return Prediction(predictions, frame.per_row(lambda _: errors)) if se_fit else predictions


@public
def fitted(fit: CoxFit) -> pd.Series:
    """The linear predictor, relative to the sample's means. As in R, na.exclude adds no rows.

    Returns
    -------
    Series
        On the data's index.
    """
    return pd.Series(_relative(fit, fit.rows, "sample", False)[0], fit.rows.index.view())


def frame_for(fit: CoxFit, newdata: Any, needs_strata: bool) -> ModelFrame:
    if newdata is None:
        return fit.rows
    rows, formula = fit.rows, fit.formula
    absorbed = strata_terms(formula)
    others = formula.with_terms(term for term in formula.terms if term not in absorbed) if absorbed else formula
    if absorbed and not needs_strata and not strata_labels(others) and not fit.has_aliased:
        rows = rows.recoded(others)
    return new_rows(rows, newdata).in_memory("predict() for a Cox model")


def _centred_blocks(fit: CoxFit, frame: ModelFrame, reference: str) -> Iterator[tuple[slice, Array]]:
    if reference == "strata" and strata_labels(fit.formula):
        return _from_stratum_means(fit, frame, fit.rows.weights)
    return ((rows, block - fit.means * (reference != "zero")) for rows, block in frame.matrix.blocks())


def _from_stratum_means(fit: CoxFit, frame: ModelFrame, weights: Array | None) -> Iterator[tuple[slice, Array]]:
    own, wanted = (strata_of(each, fit.rows) for each in (fit.rows, frame))
    if own is None or wanted is None:
        own, wanted = np.zeros(fit.rows.n, dtype=np.intp), np.zeros(frame.n, dtype=np.intp)
    weights = np.ones(fit.rows.n) if weights is None else weights
    totals = np.bincount(own, weights)
    means = np.zeros((len(totals), len(fit.means)))
    for rows, block in fit.rows.matrix.blocks():
        add_by(means, own[rows], (block - fit.means) * (weights[rows] / totals[own[rows]])[:, None])
    return ((rows, block - fit.means - means[wanted[rows]]) for rows, block in frame.matrix.blocks())


def is_estimable(fit: CoxFit, frame: ModelFrame) -> Array:
    """A risk is only ever relative to others in its stratum."""
    is_allowed = np.ones(frame.n, dtype=bool)
    for rows, block in _from_stratum_means(fit, frame, fit.anchor_weights()):
        is_allowed[rows] = fit.null_space.allows(block)
    return is_allowed


def _centred_offset(fit: CoxFit, frame: ModelFrame) -> Any:
    return 0.0 if frame.offset is None or fit.rows.offset is None else frame.offset - fit.rows.offset.mean()


def _relative(fit: CoxFit, frame: ModelFrame, reference: str, se_fit: bool) -> tuple[Array, Array]:
    values, errors = np.zeros((2, frame.n))
    for rows, block in _centred_blocks(fit, frame, reference):
        values[rows] = block @ fit.beta
        if se_fit:
            errors[rows] = np.linalg.norm(block @ fit.covariance_root, axis=1)
    # R takes an offset as it is in the plain linear predictor, and centres it wherever it has more to work out.
    is_plain = reference == "sample" or not (fit.means.any() if reference == "zero" else strata_labels(fit.formula))
    if frame.offset is not None and is_plain and not se_fit:
        return values + frame.offset, errors
    return values + _centred_offset(fit, frame), errors


def relative_predictor(fit: CoxFit, frame: ModelFrame) -> Array:
    """The log of each row's risk, against the row that the baseline hazard is for."""
    parts = [block @ fit.beta for _, block in _centred_blocks(fit, frame, "sample")]
    return np.concatenate([np.empty(0), *parts]) + _centred_offset(fit, frame)


def term_shares(
    fit: CoxFit, frame: ModelFrame, terms: str | Sequence[str] | None = None, reference: str = "sample"
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Each term's share of the linear predictor, and its standard error."""
    columns = columns_by_term(fit)
    labels = list(columns)
    chosen = [labels[j] for j in chosen_columns(labels, terms)]
    values, errors = ({label: np.empty(frame.n) for label in chosen} for _ in range(2))
    for rows, block in _centred_blocks(fit, frame, reference):
        for label in chosen:
            own = columns[label]
            values[label][rows] = block[:, own] @ fit.beta[own]
            errors[label][rows] = np.linalg.norm(block[:, own] @ fit.covariance_root[own], axis=1)
    return values, errors


def columns_by_term(fit: CoxFit) -> dict[str, Array]:
    """The columns of each term that has some."""
    columns = {label: fit.design.columns_of(term) for label, term in zip(fit.formula.term_labels, fit.formula.terms)}
    return {label: own for label, own in columns.items() if len(own)}


class Baseline(NamedTuple):
    """Up to each step: the baseline hazard, its variance were the coefficients known, and its slopes in them, negated.

    In each stratum, they are for a row whose linear predictor is that stratum's level.
    """

    sets: RiskSets
    levels: Array
    sums: list[list[Array]]

    @classmethod
    def of(cls, fit: CoxFit, is_efron: bool) -> Baseline:
        # A new row may span several of the periods into which the fit has cut its strata.
        sets = fit.sets if fit.sets.exits is None else risk_sets_of(fit.rows, fit.settings.control.timefix)
        point = PartialLikelihood(sets, fit.rows.matrix, fit.means, fit.rows.offset, is_efron).at(fit.solution.beta)
        parts = point.hazards[0], point.hazard_variances(), point.hazard_moments()[0]
        splits = sets.splits_for(point.weighted_risks, power=2)  # for the variances
        return cls(sets, point.levels, [sets.so_far(part, splits) for part in parts])

    def gathered(self, times: Array, strata: Array | None) -> list[Array]:
        """The three sums between each row's start, if `times` has one, and its stop."""
        ends = [self.sets.step_at(column, strata) for column in times]
        return [between(tables, ends[1], ends[0]) if len(ends) > 1 else tables[0][ends[0]] for tables in self.sums]


def _expected(fit: CoxFit, frame: ModelFrame, se_fit: bool) -> tuple[Array, Array]:
    """The hazard that each row gathers over its time at risk. Its variance has a part from the coefficients."""
    own = fit.sets.in_data_order(fit.evaluation().expected) if frame is fit.rows else None
    if own is not None and not se_fit:
        return own, np.zeros(frame.n)
    baseline, times, strata = Baseline.of(fit, fit.settings.is_efron), _times(fit, frame), strata_of(frame, fit.rows)
    predictor = relative_predictor(fit, frame) - baseline.levels[0 if strata is None else strata]
    risks = np.where(np.isnan(times).any(axis=0), np.nan, np.exp(predictor))
    hazard, variance = np.empty((2, frame.n))
    for rows, block in _centred_blocks(fit, frame, "sample"):
        hazard[rows], variance[rows], moments = baseline.gathered(times[:, rows], take(strata, rows))
        variance[rows] += np.square((hazard[rows, None] * block - moments) @ fit.covariance_root).sum(axis=1)
    return (risks * hazard if own is None else own), risks * np.sqrt(variance)


def _times(fit: CoxFit, frame: ModelFrame) -> Array:
    node = fit.formula.response
    response: Any = frame.response if frame is fit.rows or node is None else frame.evaluate(node)
    return array_of(response).T[:-1]
