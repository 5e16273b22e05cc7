"""The codings of a factor: formulaic's matrices under R's column names, and the user's own."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import ContrastsRegistry
from scipy import sparse

from ancova.core.errors import AncovaError
from ancova.core.settings import CONTRAST_NAMES, r_name
from ancova.design.columns import numbered, to_matrix
from ancova.design.values import Matrix, Scheme

MAX_POLYNOMIAL_LEVELS = 95
MANY_LEVELS = 256

Contrasts = str | Scheme | Matrix
"""The name of a coding, such a name with settings, or a matrix with a row for each level."""

# formulaic's class for each coding, and a column's name from its level or its number. The capitals are car's.
KINDS: dict[str, tuple[Any, str]] = {
    "contr.treatment": (ContrastsRegistry.treatment, "{level}"),
    "contr.SAS": (ContrastsRegistry.SAS, "{level}"),
    "contr.sum": (ContrastsRegistry.sum, "{number}"),
    "contr.helmert": (ContrastsRegistry.helmert, "{number}"),
    "contr.poly": (ContrastsRegistry.poly, "{level}"),
    "contr.diff": (ContrastsRegistry.diff, "[D.{level}]"),
    "contr.Treatment": (ContrastsRegistry.treatment, "[T.{level}]"),
    "contr.Sum": (ContrastsRegistry.sum, "[S.{level}]"),
    "contr.Helmert": (ContrastsRegistry.helmert, "[H.{number}]"),
}


class SparseCoding(Matrix):
    """Indicators of a large factor's levels. Only `values` fills in their zeros."""

    stored: sparse.csr_array

    def __init__(self, stored: Any, names: Sequence[str]) -> None:
        vars(self).update(stored=sparse.csr_array(stored), names=tuple(names))

    @cached_property
    def values(self) -> np.ndarray:
        return self.stored.toarray()


def indicators(levels: tuple[str, ...]) -> Matrix:
    count = len(levels)
    return SparseCoding(sparse.eye_array(count), levels) if count > MANY_LEVELS else Matrix(np.eye(count), levels)


def as_contrasts(given: Any) -> Contrasts:
    """Accept "contr.sum", contr_sum, or a matrix."""
    if isinstance(given, str) or callable(given):
        return r_name("contrasts", given, CONTRAST_NAMES)
    matrix = given if isinstance(given, Matrix) else to_matrix(given)
    if not matrix.names or not np.isfinite(matrix.values).all():
        raise AncovaError("A contrast matrix needs at least one column, and no missing or infinite values.")
    return matrix


def polynomial_coding(count: int, scores: Sequence[float] | None = None) -> Matrix:
    return _by_formulaic(Scheme("contr.poly", () if scores is None else (("scores", tuple(scores)),)), numbered(count))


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
    return _by_formulaic(Scheme(contrasts) if isinstance(contrasts, str) else contrasts, levels)


def _by_formulaic(scheme: Scheme, levels: Sequence[str]) -> Matrix:
    (kind, pattern), settings, order = KINDS[scheme.name], dict(scheme.settings), list(levels)
    if scheme.name == "contr.poly":
        _check_polynomial(len(levels), settings.get("scores"))
    for level in {settings.get("reference"), settings.get("omit")} - {None, *levels}:
        raise AncovaError(f"The contrasts single out the level '{level}', which is in none of the rows used.")
    if "reference" in settings:
        settings["base"] = settings.pop("reference")
    if (omitted := settings.pop("omit", None)) is not None:  # formulaic always leaves out the last level
        order.sort(key=lambda level: level == omitted)
    contrasts = kind(**settings)
    shown = contrasts.get_coding_column_names(order)
    names = tuple(pattern.format(level=level, number=number) for number, level in enumerate(shown, 1))
    if len(levels) > MANY_LEVELS and isinstance(contrasts, ContrastsRegistry.treatment):
        return SparseCoding(contrasts.get_coding_matrix(order, sparse=True), names)
    coding = contrasts.get_coding_matrix(order)
    return Matrix((coding if omitted is None else coding.loc[list(levels)]).to_numpy(np.float64), names)


def _check_polynomial(count: int, scores: Sequence[float] | None) -> None:
    if count > MAX_POLYNOMIAL_LEVELS:
        raise AncovaError(
            f"Polynomial contrasts are limited to {MAX_POLYNOMIAL_LEVELS} levels, and there are {count}. "
            "Make the factor unordered, or give it other contrasts."
        )
    if scores is not None and not (len(set(scores)) == len(scores) == count and np.isfinite(scores).all()):
        raise AncovaError(f"scores must be {count} different numbers, one for each level.")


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
