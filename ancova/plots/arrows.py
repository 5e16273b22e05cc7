"""Comparison arrows: two estimates differ significantly just when their arrows do not overlap."""

import numpy as np
from scipy import optimize, sparse

from ancova.core.errors import AncovaError
from ancova.means.results import EmmGrid
from ancova.numerics.factored import Array

MAX_COMPARED = 60
CLEARANCE = 0.1  # the least share of a pair's ideal gap or overlap that must show
SYMMETRY = 0.01  # how much an even length counts beside a pair's ideal
OVERHANG = 0.02


def comparison_arrows(grid: EmmGrid, alpha: float, adjust: str) -> Array:
    """The lower and upper end of each row's arrows, within its `by` group. One that meets no other is NaN."""
    groups, values = grid.groups(grid.by), np.where(grid.is_estimable, grid.estimates().values, np.nan)
    if not 2 <= len(groups[0]) <= MAX_COMPARED or len({len(rows) for rows in groups}) > 1:
        raise AncovaError(f"Comparison arrows need groups of one size, from 2 to {MAX_COMPARED} estimates. Use cld().")
    table = grid.pairs().confint(type="link", level=1 - alpha, adjust=adjust, side=0)
    margins = (table[table.limit_names[1]] - table[str(table.estimate_name)]).to_numpy()
    ends = np.empty((len(values), 2))
    for rows, own in zip(groups, margins.reshape(len(groups), -1)):
        ends[rows] = _ends(values[rows], own)
    scale = grid.back_scale(grid.display.type)
    if scale is None:
        return ends
    ends, values = scale.linkinv(ends), scale.linkinv(values)
    is_turned = (ends[:, 0] > values) | (ends[:, 1] < values)
    return np.where(is_turned[:, None], ends[:, ::-1], ends)


def _ends(values: Array, margins: Array) -> Array:
    """`margins` are the least significant differences of the pairs (0, 1), (0, 2)..., (1, 2)...

    Ideally the two arrows that face each other add up to their pair's margin. A linear program comes as near to that
    as it can while every pair overlaps or not as its test says.
    """
    count, pairs = len(values), np.array(np.triu_indices(len(values), 1))
    is_known = np.isfinite(margins) & np.isfinite(values[pairs]).all(axis=0)
    pairs, margins = pairs[:, is_known], margins[is_known]
    ends = np.full((2, count), np.nan)
    if not margins.any():
        return ends.T
    low, high = np.where(values[pairs[0]] <= values[pairs[1]], pairs, pairs[::-1])
    unit = margins.mean()
    ideal, gaps = margins / unit, (values[high] - values[low]) / unit
    # The unknowns are the lengths leftwards, those rightwards, and how far each target is overshot and undershot.
    lengths = sparse.identity(2 * count, format="csr")
    sums = lengths[high] + lengths[count + low]
    halves = np.bincount(pairs.ravel(), np.tile(ideal, 2), count) / np.bincount(pairs.ravel(), None, count).clip(1) / 2
    misses = sparse.identity(len(ideal) + 2 * count)
    costs = np.concatenate([np.ones(len(ideal)), np.full(2 * count, SYMMETRY)])
    signs = np.where(gaps > ideal, 1.0, -1.0)
    solution = optimize.linprog(
        np.concatenate([np.zeros(2 * count), costs, costs]),
        sparse.hstack([sparse.diags(signs) @ sums, sparse.csr_matrix((len(ideal), 2 * len(costs)))]),
        signs * (gaps + CLEARANCE * (ideal - gaps)),
        sparse.hstack([sparse.vstack([sums, lengths]), -misses, misses]),
        np.concatenate([ideal, halves, halves]),
    )
    if not solution.success:
        raise AncovaError("No arrows can show these comparisons, as their errors differ too much. Use cld() or pwpm().")
    left, right = unit * solution.x[: 2 * count].reshape(2, count)
    ends[0, high], ends[1, low] = (values - left)[high], (values + right)[low]
    least, greatest = np.nanmin(values), np.nanmax(values)
    overhang = OVERHANG * ((greatest - least) or unit)
    return ends.T.clip(least - overhang, greatest + overhang)
