"""Predictions of a mixed model, their errors, and simulated responses."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, quietly
from ancova.core.types import Data
from ancova.design.rows import ModelFrame
from ancova.fit.prediction import Prediction, Predictor
from ancova.fit.protocol import linear_predictor
from ancova.fit.simulation import Seed, simulated
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.random_predictor import RandomForm, RandomPredictor, prediction_rows, with_new_effects
from ancova.numerics.factored import Array
from ancova.numerics.links import LINKS


@public
def predict(
    fit: MixedFit,
    newdata: Data | None = None,
    *,
    re_form: RandomForm = None,
    random_only: bool = False,
    type: str = "link",
    allow_new_levels: bool = False,
    se_fit: bool = False,
) -> pd.Series | Prediction:
    """Predicted values, for the groups in the data or for the population.

    Parameters
    ----------
    newdata : DataFrame, optional
        The rows to predict; by default the fitted ones.
    re_form : str or NaN, optional
        The random effects to use. By default all; NaN or "~ 0" for none; or some, as in "~ (1 | school)".
    random_only : bool
        Leave out the fixed effects.
    type : {"link", "response"}
        The scale. The two are the same in a linear model.
    allow_new_levels : bool
        Give a level that the fit has not seen no random effects, instead of refusing it.
    se_fit : bool
        Add the standard errors, in which the variances count as known.

    Returns
    -------
    Series or Prediction
        A Series on the data's index; with `se_fit`, that and the standard errors.
    """
    link = LINKS[fit.link if match_choice("type", type, ("link", "response")) == "response" else "identity"]
    random = RandomPredictor.of(fit, re_form, newdata is not None, allow_new_levels)
    rows = fit.rows if newdata is None else prediction_rows(fit, newdata, random.shares)
    fixed = Predictor.of(fit, rows)._replace(root=fit.unscaled_root)

    def on_link(frame: ModelFrame) -> Array:
        return random.values(frame) if random_only else fixed.values(frame) + random.values(frame)

    values = rows.per_row(quietly(lambda frame: link.mean(on_link(frame))))
    if not se_fit:
        return values
    if random_only:
        raise AncovaError("se_fit does not go with random_only. For the effects' own errors, use ranef().to_frame().")

    @quietly
    def errors(frame: ModelFrame) -> Array:
        variances = fixed.variances(frame)
        if random.shares:
            variances = np.where(np.isnan(variances), np.nan, _variances_with(random, fit, frame))
        return np.sqrt(variances) * fit.sigma * link.slope(on_link(frame))

    return Prediction(values, rows.per_row(errors))


def error_variances(fit: MixedFit, frame: ModelFrame, codes: Sequence[Array], columns: Array) -> Array:
    """Over sigma squared, of each prediction with these levels and these of the solver's columns of Z."""
    variances = fit.solver.row_variances(codes, columns)
    for run, block in frame.matrix.blocks():
        left = fit.unscaled_root.T @ block.T
        for effects, span, own in zip(fit.effects_of_fixed, fit.random.layout.factors, codes):
            left -= np.einsum("can,an->cn", effects.take(own[run], axis=-1), columns[span, run])
        variances[run] += np.einsum("cn,cn->n", left, left)
    return variances


def _variances_with(predictor: RandomPredictor, fit: MixedFit, frame: ModelFrame) -> Array:
    """The same for the random effects in use. A new level adds its own variance, and a missing one gives NaN."""
    random, added = fit.random, np.zeros(frame.n)
    columns, codes = np.zeros((random.layout.size, frame.n)), np.zeros((len(random.counts), frame.n), dtype=np.intp)
    for share in predictor.shares:
        columns[share.places], codes[share.factor] = predictor.columns(share, frame), predictor.codes(share, frame)
    columns = random.scaling.T @ columns
    for span, own, count in zip(random.layout.factors, codes, random.counts):
        unseen = columns[span] * (own >= count)
        added += np.where(own > count, np.nan, np.einsum("an,an->n", unseen, fit.spreads.matrix[span, span] @ unseen))
        columns[span] -= unseen
        own[own >= count] = 0
    return error_variances(fit, frame, list(codes), columns) + added


@public
def simulate(
    fit: MixedFit, nsim: int = 1, seed: Seed = None, use_u: bool = False, re_form: RandomForm = np.nan
) -> pd.DataFrame:
    """Draw new responses for the fitted rows, with new random effects for each draw.

    Parameters
    ----------
    nsim : int
        How many to draw.
    seed : int or Generator, optional
        Makes the draws repeatable. They are numpy's, and not R's.
    use_u : bool
        Keep all the estimated random effects, and draw only the responses given them.
    re_form : str, NaN or None
        The random effects to keep, as for `predict`. By default none.

    Returns
    -------
    DataFrame
        A column for each draw, on the data's index. For `cbind(successes, failures)`, it has the successes.
    """
    kept = RandomPredictor.of(fit, re_form)
    if use_u:
        if kept.shares:
            raise AncovaError("Give use_u or re_form, not both.")
        kept = RandomPredictor.of(fit)

    def draw(frame: ModelFrame, generator: np.random.Generator) -> Array:
        predictor = linear_predictor(frame, fit.beta) + with_new_effects(fit, kept, generator).values(frame)
        return fit.drawn(frame, predictor, generator)

    return simulated(fit, nsim, seed, draw)
