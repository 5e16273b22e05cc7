"""The expected response at a subject's missed visits, given the observed ones.

With S the subject's covariance and W the inverse of its observed part, residuals r move the means by S W r.
What is left uncertain passes through M = I - S W: the coefficients by M X, and the response itself has covariance M S.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.rows import ModelFrame
from ancova.design.values import Column, Factor, as_numeric, is_missing
from ancova.models.mmrm.blocks import Block, blocks_of, by_row
from ancova.models.mmrm.estimation import Estimates
from ancova.models.mmrm.fit import MmrmFit
from ancova.models.mmrm.schedule import Schedule
from ancova.numerics.factored import Array


def given_observed(fit: MmrmFit, frame: ModelFrame, means: Array, of_response: bool) -> tuple[Array, Array]:
    """The predictions, and their variances: as estimates of a mean, or as guesses at the response itself."""
    estimated, schedule = fit.estimated, _schedule(fit, frame)
    response = as_numeric(frame.evaluate(fit.formula.response)) if fit.formula.response else means
    units, residuals = estimated.scale / np.sqrt(_weights(fit, frame)), response - means
    columns = [frame.matrix.dense() @ fit.covariance_root, np.nan_to_num(residuals)]
    values = np.column_stack([np.column_stack(columns) / units[:, None], np.isfinite(residuals)])
    blocks = blocks_of(schedule, values, schedule.places / estimated.gap)
    shifts, variances = by_row(blocks, [_conditioned(block, estimated, of_response) for block in blocks]).T
    is_observed = ~np.isnan(response)
    variances = np.where(np.isnan(means), np.nan, variances * units**2)
    return np.where(is_observed, response, means + shifts * units), np.where(is_observed, 0, variances)


def _conditioned(block: Block, estimated: Estimates, of_response: bool) -> Array:
    """For each subject and slot, the shift of the mean and its variance."""
    columns, residuals, is_observed = block.values[:, :, :-2], block.values[:, :, -2:-1], block.values[:, :, -1] > 0
    covariance, identity = block.covariance(estimated.parameters), np.eye(block.values.shape[1])
    matrices = block.for_each_pattern(covariance.matrices)[block.patterns]
    pairs = is_observed[:, :, None] & is_observed[:, None, :]
    inverses = np.linalg.inv(np.where(pairs, matrices, identity)) * pairs
    remainders, weighted = identity - matrices @ inverses, inverses @ residuals
    variances = np.square(remainders @ columns).sum(axis=2)
    if of_response:
        # The error in the variance parameters, which R simulates, enters by the delta method.
        derivatives = block.for_each_pattern(covariance.derivatives)
        slopes = remainders @ np.concatenate([each[block.patterns] @ weighted for each in derivatives], axis=2)
        own = slice(block.group * len(derivatives), (block.group + 1) * len(derivatives))
        variances += (slopes @ estimated.parameter_covariance[own, own] * slopes).sum(axis=2)
        variances += (remainders * matrices).sum(axis=2)
    return np.stack([(matrices @ weighted)[:, :, 0], variances], axis=2)


def _weights(fit: MmrmFit, frame: ModelFrame) -> Array:
    if not fit.is_weighted:
        return np.ones(frame.n)
    node, source = fit.spec.row_arguments["weights"], frame.spec.source
    is_known = set(fit.rows.columns_read(node)) <= {*source.known_names(), *source.columns}
    if not is_known or not ((weights := as_numeric(frame.evaluate(node))) > 0).all():
        raise AncovaError(
            "A conditional prediction from a weighted fit needs a positive weight for each row. "
            "Give mmrm() the weights by a column's name, and have that column in newdata."
        )
    return weights


def _schedule(fit: MmrmFit, frame: ModelFrame) -> Schedule:
    """The new rows' subjects, at the fit's own visits and in its groups."""
    term, fitted = fit.term, fit.estimated.schedule
    known = {term.visits[0]: fitted.visit_names, term.group: fitted.group_names}
    variables: dict[str, Column] = {}
    for label in term.labels:
        variables[label] = value = frame.evaluate(fit.formula.variables[label])
        if is_missing(value).any():
            raise AncovaError(f"A conditional prediction needs {label} on every row, but some are missing.")
        if isinstance(value, Factor) and (levels := known.get(label)):
            if unseen := [level for level in value.used_levels() if level not in levels]:
                raise AncovaError(
                    f"The factor {label} has new levels {listing(unseen)}. The fit knows {listing(levels)}."
                )
            variables[label] = replace(value.with_levels(levels), ordered=True)
    return Schedule.of(term, variables)
