"""Sums over the combinations of some factors' levels."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ancova.design.rows import ModelFrame, Rows
from ancova.numerics.factored import Array


def cell_sums(rows: Rows, factors: Sequence[str], values_of: Callable[[ModelFrame], Any] | None = None) -> Array:
    """An array with one axis for each factor. Without `values_of`, it counts the rows."""
    shape = tuple(len(rows.design.shapes[label].levels or ()) for label in factors)

    def sums(frame: ModelFrame) -> Array:
        variables: dict[str, Any] = frame.variables
        cells = np.ravel_multi_index([variables[label].codes for label in factors], shape)
        return np.bincount(cells, values_of(frame) if values_of else None, math.prod(shape))

    return rows.fold(sums, operator.add).reshape(shape)
