"""The codings of a factor: formulaic's matrices under R's column names, and the user's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import ContrastsRegistry

from ancova.core.errors import AncovaError
from ancova.core.settings import CONTRAST_NAMES, r_name
from ancova.design.columns import numbered, to_matrix
from ancova.design.values import Matrix

MAX_POLYNOMIAL_LEVELS = 95

Contrasts = str | Matrix
"""The name of one of R's contrast functions, or a matrix with a row for each level."""


def as_contrasts(given: Any) -> Contrasts:
    """Accept "contr.sum", contr_sum, or a matrix."""
    if isinstance(given, str) or callable(given):
        return r_name("contrasts", given, CONTRAST_NAMES)
    matrix = given if isinstance(given, Matrix) else to_matrix(given)
    if not matrix.names or not np.isfinite(matrix.values).all():
        raise AncovaError("A contrast matrix needs at least one column, and no missing or infinite values.")
    return matrix


def treatment_coding(levels: Sequence[str], base: int = 0) -> Matrix:
    others = [code for code in range(len(levels)) if code != base]
    return Matrix(np.eye(len(levels))[:, others], tuple(levels[code] for code in others))


def polynomial_coding(count: int, scores: Sequence[float] | None = None) -> Matrix:
    if count > MAX_POLYNOMIAL_LEVELS:
        raise AncovaError(
            f"Polynomial contrasts are limited to {MAX_POLYNOMIAL_LEVELS} levels, and there are {count}. "
            "Make the factor unordered, or give it other contrasts."
        )
    names = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count)))
    return Matrix(_formulaic_matrix(ContrastsRegistry.poly(scores=scores), count), names[: count - 1])


def coding_of(contrasts: Contrasts, levels: Sequence[str], label: str) -> Matrix:
    """The matrix that turns the levels of the factor `label` into columns."""
    count = len(levels)
    if count < 2:
        found = f"only the level '{levels[0]}'" if levels else "no level"
        raise AncovaError(f"The factor {label} has {found} in the rows used, and needs two. Remove it from the model.")
    if isinstance(contrasts, Matrix):
        if len(contrasts.values) != count:
            raise AncovaError(
                f"The contrasts for {label} have {len(contrasts.values)} rows, but it has {count} levels."
            )
        return Matrix(contrasts.values[:, : count - 1], contrasts.names[: count - 1])
    if contrasts == "contr.poly":
        return polynomial_coding(count)
    if contrasts in ("contr.treatment", "contr.SAS"):
        return treatment_coding(levels, 0 if contrasts == "contr.treatment" else count - 1)
    kind = ContrastsRegistry.sum() if contrasts == "contr.sum" else ContrastsRegistry.helmert()
    return Matrix(_formulaic_matrix(kind, count), numbered(count - 1))


def completed(coding: Matrix, count: int) -> Matrix:
    """Cut a coding to `count` columns, or fill it up with columns orthogonal to it and to the mean."""
    given = len(coding.names)
    if given >= count:
        return Matrix(coding.values[:, :count], coding.names[:count])
    with_mean = np.column_stack([np.ones(len(coding.values)), coding.values])
    if np.linalg.matrix_rank(with_mean) <= given:
        raise AncovaError("the contrast matrix is singular")
    filling = np.linalg.qr(with_mean, mode="complete")[0][:, given + 1 : count + 1]
    is_named = coding.names != numbered(given)
    names = (*coding.names, *[""] * filling.shape[1]) if is_named else numbered(given + filling.shape[1])
    return Matrix(np.column_stack([coding.values, filling]), names)


def coding_frame(coding: Matrix, levels: Sequence[str], is_named: bool) -> pd.DataFrame:
    """A coding as users see it. Where R's columns have no names, they keep pandas' default ones."""
    return pd.DataFrame(coding.values, index=list(levels), columns=list(coding.names) if is_named else None)


def _formulaic_matrix(kind: Any, count: int) -> np.ndarray:
    return np.asarray(kind.get_coding_matrix(list(range(count))), dtype=np.float64)
