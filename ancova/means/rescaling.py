"""Grids on another scale: that of the response, another transformation, or standard deviations."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ancova.core.errors import warn
from ancova.means.grid import G
from ancova.means.scales import as_scale
from ancova.means.summaries import bias_sigma
from ancova.numerics.factored import Array


def _linearized(grid: G, values: Array, slopes: Array, **changes: Any) -> G:
    """The delta method: each row becomes the tangent to a function that has these values and slopes."""
    is_defined = np.isfinite(values) & np.isfinite(slopes)
    linfct = grid.linfct * np.where(is_defined, slopes, 1)[:, None]
    offset = np.where(is_defined, values - linfct @ grid.basis.beta, np.nan)
    return replace(grid, linfct=linfct, offset=offset, is_tangent=True, **changes)


def regridded(grid: G, transform: Any, label: str | None = None) -> G:
    name = transform if isinstance(transform, str) else ""
    if transform is False or name in ("none", "pass"):
        return grid
    grid, is_unlink = replace(grid, basis=grid.basis.regridded()), name in ("mu", "unlink")
    if scale := grid.back_scale("unlink" if is_unlink else "response"):
        display, variables = replace(grid.display, bias_adjust=False, sigma=None), grid.ratio_variables("/")
        grid = _linearized(grid, *scale.back(grid.estimates().values, bias_sigma(grid)), estimate_name=scale.label)
        remaining = grid.second_scale if is_unlink else None
        grid = replace(grid, scale=remaining, second_scale=None, variables=variables, display=display)
    if is_unlink or transform is True or name == "response":
        return grid
    target = replace(as_scale("transform", transform), label=label or "response")
    values = target.linkfun(grid.estimates().values)
    if (grid.is_estimable & ~np.isfinite(values)).any():
        warn("Invalid response predictions are flagged as non-estimable")
    with np.errstate(all="ignore"):
        return _linearized(grid, values, 1 / target.back(values)[1], scale=target)


def standardized(grid: G, sigma: float, edf: float) -> G:
    """Estimates over `sigma`, whose log is a further coefficient with the variance 1 / (2 edf)."""
    values = grid.linfct @ grid.basis.beta + np.nan_to_num(grid.offset)
    linfct, offset = np.column_stack([grid.linfct, -values]) / sigma, grid.offset / sigma
    basis = grid.basis.regridded().with_independent(math.sqrt(0.5 / edf))
    return replace(grid, linfct=linfct, offset=offset, basis=basis, scale=None, second_scale=None, is_tangent=True)
