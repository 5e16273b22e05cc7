"""Covariances that hold when errors are correlated within clusters."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data
from ancova.design.rows import ModelFrame, Rows
from ancova.design.tables import needs_memory
from ancova.design.values import Column, Factor, array_of, is_missing, take
from ancova.diagnostics.cluster_sums import cluster_sums, corrected_scores, joint_codes
from ancova.diagnostics.further_columns import FurtherColumns, columns_on_rows, named_variables
from ancova.fit.coefficients import covariance_frame
from ancova.fit.influence import require_regression
from ancova.fit.protocol import Fit, refusal, require_fit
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


class Sums(NamedTuple):
    """Each cluster's labels and summed scores. Without labels, rows are clusters, and a triangle stands for them."""

    keys: list[Array]
    scores: Array

    def merge(self, other: "Sums") -> "Sums":
        if not self.keys:
            return Sums([], merge_triangles(self.scores, other.scores))
        keys, scores = list(map(np.append, self.keys, other.keys)), np.vstack([self.scores, other.scores])
        codes, count = joint_codes(keys, len(scores))
        merged = np.zeros((count, scores.shape[1]))
        np.add.at(merged, codes, scores)
        return Sums(_one_of_each(keys, codes), merged)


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
    fit = require_fit("vcovCL", x)
    if not isinstance(fit, SandwichFit):
        raise refusal("vcovCL", fit, "the scores of each row, which lm(), aov() and glm() fits have")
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
        variances, directions = np.linalg.eigh(total)
        if variances.min() < 0:
            total = directions * np.maximum(variances, 0) @ directions.T
    return covariance_frame(fit, total)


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


def _in_memory(fit: SandwichFit, frame: ModelFrame, cluster: Any, data: Any, kind: str, multi0: bool) -> list[Part]:
    whole = fit.scores_of(frame)
    used, columns = _weighted_rows(frame, whole, cluster, data)
    matrix = whole.matrix.take(used)
    cases = require_regression("vcovCL", fit).cases(frame) if kind in POWERS else None

    def part(way: Way) -> Part:
        codes, count = joint_codes([array_of(columns[j]) for j in way.variables], matrix.n)
        scores = whole.multipliers[used]
        if cases is not None:
            if count == matrix.n:
                scores = scores * cases.slack[used] ** POWERS[kind]
            else:
                root, weights = cases.fit.solved.root, take(cases.weights, used)
                scores = corrected_scores(matrix, root, weights, scores, codes, POWERS[kind])
            if np.isnan(scores).any():
                raise AncovaError(
                    f"{kind} is undefined here: some coefficient rests on one cluster alone, as when the clusters are "
                    'also a term of the model. Use type="HC1".'
                )
        if count == matrix.n:
            return way, fit.sandwich(weighted_triangle(matrix, np.square(scores))), count
        return way, _covariance(fit, matrix, scores, codes, count), count

    return [part(way) for way in _ways(len(columns), multi0)]


def _covariance(fit: SandwichFit, matrix: FactoredMatrix, scores: Array, codes: Array, count: int) -> Array:
    # On this scale X @ bread has columns of one length, by which those that cancel can be told.
    scales = np.sqrt(np.where(fit.is_aliased, 1, fit.bread.diagonal()))
    products = summed_products(matrix, fit.bread / scales, scores, codes, count)
    if products is not None:
        return (products + products.T) / 2 * np.outer(scales, scales)
    return functools.reduce(np.add, map(fit.sandwich, cluster_sums(matrix, scores, codes, count)))


def _in_partitions(fit: SandwichFit, rows: Rows, cluster: Any, multi0: bool) -> list[Part]:
    """A cluster may span partitions, so each cluster's sums are kept under its labels until all are merged."""
    ways = _ways(len(named_variables(cluster)), multi0)

    def summarize(frame: ModelFrame) -> list[Sums]:
        whole = fit.scores_of(frame)
        used, columns = _weighted_rows(frame, whole, cluster, None)
        matrix, scores = whole.matrix.take(used), whole.multipliers[used]
        labels = [column.labels() if isinstance(column, Factor) else array_of(column) for column in columns]

        def sums(way: Way) -> Sums:
            if not way.variables:
                return Sums([], weighted_triangle(whole.matrix, np.square(whole.multipliers)))
            keys = [labels[j] for j in way.variables]
            codes, count = joint_codes(keys, matrix.n)
            return Sums(_one_of_each(keys, codes), np.vstack(list(cluster_sums(matrix, scores, codes, count))))

        return [sums(way) for way in ways]

    totals = rows.fold(summarize, lambda first, second: list(map(Sums.merge, first, second)))
    return [
        (way, fit.sandwich(total.scores), len(total.scores) if way.variables else fit.nobs)
        for way, total in zip(ways, totals)
    ]


def _one_of_each(keys: list[Array], codes: Array) -> list[Array]:
    examples = np.unique(codes, return_index=True)[1]
    return [key[examples] for key in keys]
