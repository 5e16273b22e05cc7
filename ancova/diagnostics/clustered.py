"""Covariances that hold when errors are correlated within clusters."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data
from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.design.tables import needs_memory
from ancova.design.values import Column, Factor, array_of, is_missing, take
from ancova.diagnostics.cluster_sums import cluster_sums, corrected_scores, joint_codes
from ancova.diagnostics.further_columns import FurtherColumns, columns_on_rows, named_variables
from ancova.fit.coefficients import covariance_frame
from ancova.fit.influence import require_regression
from ancova.fit.protocol import Fit, require_kind
from ancova.fit.scores import SandwichFit, Scores
from ancova.numerics.factored import Array, FactoredMatrix
from ancova.numerics.products import summed_products, weighted_triangle
from ancova.numerics.triangles import merge_triangles

MAX_VARIABLES = 6
POWERS = {"HC2": -0.5, "HC3": -1.0}


class Way(NamedTuple):
    """One term of the inclusion and exclusion. Its clusters are the combinations of `variables`, or else the rows."""

    variables: tuple[int, ...]
    sign: int = 1
    is_adjusted: bool = True


Part = tuple[Way, Array, int]
"""A way of clustering, its covariance before any factor, and its count of clusters."""


@public
def vcovCL(
    x: Fit,
    cluster: FurtherColumns | None = None,
    type: str | None = None,
    *,
    fix: bool = False,
    cadjust: bool = True,
    multi0: bool = False,
    data: Data | None = None,
) -> pd.DataFrame:
    """The cluster-robust covariance of the coefficients, without the aliased ones.

    Parameters
    ----------
    x : fit
        An lm, aov or glm fit.
    cluster : str, array-like or DataFrame, optional
        A formula such as "~ firm" or "~ firm + year", or the values themselves. By default each row is a cluster.
    type : str, optional
        The small-sample correction, "HC0" to "HC3": by default "HC1" for lm, and "HC0" otherwise.
    fix : bool, default False
        Whether to set negative eigenvalues to zero, which several cluster variables can cause.
    cadjust : bool, default True
        Whether to multiply by G / (G - 1) for G clusters.
    multi0 : bool, default False
        With several cluster variables, whether the last term that is subtracted is HC0.
    data : DataFrame or dict, optional
        The table that holds the clusters, for a fit that was pickled.

    Returns
    -------
    DataFrame
        The covariance, labelled by the coefficients.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> vcovCL(lm("mpg ~ wt", load_dataset("mtcars")), "~ carb").round(3)
                 (Intercept)     wt
    (Intercept)        9.834 -2.651
    wt                -2.651  0.718
    """
    fit = require_kind("vcovCL", x, SandwichFit, "the scores of each row, which lm(), aov() and glm() fits have")
    kind = match_choice("type", fit.cluster_correction if type is None else type, ("HC", "HC0", "HC1", *POWERS))
    rows, total = fit.rows.reading(*named_variables(cluster)), np.zeros_like(fit.bread)
    if not fit.df_residual or not fit.rank:
        return covariance_frame(fit, total * np.nan)
    if isinstance(rows, ModelFrame):
        parts = _in_memory(fit, rows, cluster, data, kind, multi0)
    elif kind in POWERS:
        raise needs_memory(f'vcovCL(type="{kind}")')
    else:
        parts = _in_partitions(fit, rows, cluster, multi0)
    for way, covariance, count in parts:
        if count < 2:
            raise AncovaError("vcovCL() needs at least two clusters, but a variable in cluster has a single value.")
        factor = (count - 1) / count if kind in POWERS else 1.0
        if way.is_adjusted and cadjust:
            factor *= count / (count - 1)
        if way.is_adjusted and kind == "HC1":
            factor *= (fit.nobs - 1) / fit.df_residual
        total += way.sign * factor * covariance
    if fix:
        # With the largest first, and only the negative part taken off, a column in other units keeps its digits.
        order = np.argsort(-np.abs(total.diagonal()))
        variances, directions = np.linalg.eigh(total[np.ix_(order, order)])
        total[np.ix_(order, order)] -= directions * np.minimum(variances, 0) @ directions.T
    return covariance_frame(fit, total + fit.runaway_covariance)


def _ways(count: int, multi0: bool) -> list[Way]:
    if count > MAX_VARIABLES:
        raise AncovaError(f"cluster has {count} variables, and the limit is {MAX_VARIABLES}.")
    subsets = (subset for size in range(count) for subset in itertools.combinations(range(count), size + 1))
    ways = [Way(subset, 1 if len(subset) % 2 else -1) for subset in subsets] or [Way(())]
    if multi0:
        ways[-1] = Way(ways[-1].variables if count == 1 else (), ways[-1].sign, is_adjusted=False)
    return ways


def _weighted_rows(frame: ModelFrame, scores: Scores, cluster: Any, data: Any) -> tuple[Array | slice, list[Column]]:
    """The rows that have a weight, and the cluster variables on them."""
    used = slice(None) if scores.has_weight.all() else np.flatnonzero(scores.has_weight)
    given = [] if cluster is None else columns_on_rows(frame, "cluster", cluster, data)
    columns = [take(column, used) for column in given]
    if any(is_missing(column).any() for column in columns):
        raise AncovaError("vcovCL() cannot handle NAs in 'cluster'. Fit the model without those rows, or fill them in.")
    return used, columns


def _in_memory(fit: SandwichFit, frame: ModelFrame, cluster: Any, data: Any, kind: str, multi0: bool) -> Iterator[Part]:
    whole = fit.scores_of(frame)
    used, columns = _weighted_rows(frame, whole, cluster, data)
    matrix, cases = whole.matrix.take(used), require_regression("vcovCL", fit).cases(frame) if kind in POWERS else None
    for way in _ways(len(columns), multi0):
        codes, count = joint_codes([array_of(columns[j]) for j in way.variables], matrix.n)
        scores = whole.multipliers[used]
        if cases and count == matrix.n:
            scores = scores * cases.slack[used] ** POWERS[kind]
        elif cases:
            root, weights = cases.fit.solved.root, take(cases.weights, used)
            scores = corrected_scores(matrix, root, weights, scores, codes, POWERS[kind])
        if cases and np.isnan(scores).any():
            raise AncovaError(
                f"{kind} is undefined here: some coefficient rests on one cluster alone, as when the clusters are "
                'also a term of the model. Use type="HC1".'
            )
        yield way, _covariance(fit, matrix, scores, codes, count), count


def _covariance(fit: SandwichFit, matrix: FactoredMatrix, scores: Array, codes: Array, count: int) -> Array:
    if count == matrix.n:
        return fit.sandwich(weighted_triangle(matrix, np.square(scores)))
    # On this scale X @ bread has columns of one length, by which those that cancel can be told.
    scales = np.sqrt(np.where(fit.is_aliased, 1, fit.bread.diagonal()))
    products = summed_products(matrix, fit.bread / scales, scores, codes, count)
    if products is not None:
        return (products + products.T) / 2 * np.outer(scales, scales)
    return functools.reduce(np.add, map(fit.sandwich, cluster_sums(matrix, scores, codes, count)))


def _in_partitions(fit: SandwichFit, rows: Rows, cluster: Any, multi0: bool) -> Iterator[Part]:
    """A cluster may span partitions, so its summed scores are kept under its labels until all are merged."""
    ways = _ways(len(named_variables(cluster)), multi0)

    def summarize(frame: ModelFrame) -> list[Any]:
        whole = fit.scores_of(frame)
        used, columns = _weighted_rows(frame, whole, cluster, None)
        labels = [column.labels() if isinstance(column, Factor) else array_of(column) for column in columns]
        return [
            _labelled_sums(whole.matrix.take(used), whole.multipliers[used], [labels[j] for j in way.variables])
            if way.variables
            else weighted_triangle(whole.matrix, np.square(whole.multipliers))  # which stands for the rows
            for way in ways
        ]

    totals = rows.fold(summarize, merge_each(*(_merged_sums if way.variables else merge_triangles for way in ways)))
    for way, total in zip(ways, totals):
        yield way, fit.sandwich(np.asarray(total)), len(total) if way.variables else fit.nobs


def _labelled_sums(matrix: FactoredMatrix, scores: Array, keys: list[Array]) -> pd.DataFrame:
    codes, count = joint_codes(keys, matrix.n)
    sums, examples = np.vstack(list(cluster_sums(matrix, scores, codes, count))), np.unique(codes, return_index=True)[1]
    return pd.DataFrame(sums).set_index([key[examples] for key in keys])


def _merged_sums(*sums: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(sums).groupby(level=list(range(sums[0].index.nlevels)), sort=False).sum()
