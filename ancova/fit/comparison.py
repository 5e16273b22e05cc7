"""What all comparisons of nested models share: the same rows, and the test of a change in deviance."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor, array_of
from ancova.fit.least_squares import LeastSquaresFit, count_weighted
from ancova.fit.protocol import F, Fit
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, without_response
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles

SAME_WEIGHTS = 1e-10


def comparable(first: F, others: Sequence[Any], kind: type[F], *, any_weights: bool = False) -> list[F]:
    """All the fits. They must be of one kind, and fitted to the same response on the same rows, weighted alike."""
    for other in others:
        if not isinstance(other, kind):
            raise AncovaError(f"Only fits of one kind can be compared, and one argument is a {type(other).__name__}.")
        if other.formula.response != first.formula.response:
            raise AncovaError(
                f"The models' responses differ, {first.formula.response_label} and {other.formula.response_label}, "
                "so they cannot be compared. Fit them to one response."
            )
        require_same_rows(first, other)
        if not any_weights and (first.is_weighted or other.is_weighted):
            sums, other_sums = (fit.rows.fold(_weight_sums, operator.add) for fit in (first, other))
            if not np.allclose(sums, other_sums, rtol=SAME_WEIGHTS, atol=0):
                raise AncovaError("The models do not have the same weights, so they cannot be compared. Refit one.")
    return [first, *others]


def _weight_sums(frame: ModelFrame) -> Array:
    """Sums that tell one weighting from another, in any order of the rows."""
    weights = np.ones(frame.n) if frame.weights is None else frame.weights
    return np.array([weights.sum(), weights @ weights, np.sum(weights @ np.abs(_response_numbers(frame)))])


def require_same_observations(first: Fit, other: Fit) -> None:
    """For likelihoods of different kinds of model, which may spell one response in two ways: as counts or shares."""
    if first.formula.response == other.formula.response or first.rows.n != other.rows.n:
        require_same_rows(first, other)
    elif any(isinstance(fit, LeastSquaresFit) for fit in (first, other)) and not _same_rows(first, other):
        raise AncovaError(
            f"The likelihoods are of different responses, {first.formula.response_label} and "
            f"{other.formula.response_label}, so they cannot be compared. For a log scale, fit the response itself "
            'with a log link, as in glm(..., Gamma("log")).'
        )


def require_same_rows(first: Fit, other: Fit) -> None:
    advice = "Fit both to the same rows: drop those with a missing value in any variable first."
    if first.rows.n != other.rows.n:
        sizes = f"{first.rows.n} and {other.rows.n} rows"
        raise AncovaError(f"The models were not all fitted to the same size of dataset: {sizes}. {advice}")
    if not _same_rows(first, other):
        raise AncovaError(f"The models have {first.rows.n} rows each, but not the same rows. {advice}")
    if count_weighted(first.rows) != count_weighted(other.rows):
        raise AncovaError("The models do not have the same weights of zero, which leave rows out. Refit one.")


def unweighted_log_determinant(rows: Rows, solved: LeastSquares) -> float:
    """That of X'X. REML's criterion holds it, so it changes with the coding of the same terms, whatever the weights."""
    if "weights" not in rows.spec.row_arguments:
        return solved.log_determinant
    triangle = rows.fold(lambda frame: reduce_rows(frame.matrix, np.zeros(frame.n)), merge_triangles)
    return without_response(triangle[:, solved.kept], 0.0).log_determinant


def _same_rows(first: Fit, other: Fit) -> bool:
    a, b = first.rows, other.rows
    if isinstance(a, ModelFrame) and isinstance(b, ModelFrame):
        whole = a.spec.source.index
        from_one_table = whole is not None and whole.equals(b.spec.source.index)
        if from_one_table and not np.array_equal(_sorted_positions(a), _sorted_positions(b)):
            return False
        if np.array_equal(_response_numbers(a), _response_numbers(b)):
            return True
    return a.fold(_fingerprint, operator.add) % 2**64 == b.fold(_fingerprint, operator.add) % 2**64


def _sorted_positions(frame: ModelFrame) -> Array:
    positions = frame.selection.positions
    return np.arange(frame.n) if positions is None else np.sort(positions, kind="stable")  # quick, if sorted


def _response_numbers(frame: ModelFrame) -> Array:
    response = frame.response
    if isinstance(response, Factor):
        return np.argsort(np.argsort(response.levels))[response.codes]
    return np.empty(0) if response is None else array_of(response)


def _fingerprint(frame: ModelFrame) -> int:
    """The same for the same responses in any order."""
    return int(pd.util.hash_array(_response_numbers(frame).astype(np.float64).ravel()).sum())


def model_lines(fits: Sequence[Fit]) -> list[str]:
    """The heading's list of formulas."""
    width = len(str(len(fits)))
    texts = [f"Model {number:{width}}: " + "\n".join(fit.formula.lines()) for number, fit in enumerate(fits, 1)]
    return "\n".join(texts).split("\n")


def differences(values: Sequence[float]) -> Array:
    """How much each value lies below the one before it; NaN for the first."""
    return np.append(np.nan, -np.diff(values))


def deviance_tests(test: str, change: Array, df: Array, scale: float, df_scale: float) -> dict[str, Array]:
    """The columns of an "F" or "Chisq" test. A change of no degrees of freedom, or in the wrong direction, has none."""
    with np.errstate(all="ignore"):
        ratio = np.where(df == 0, np.nan, change / df / scale)
    ratio[ratio < 0] = np.nan
    if test == "F":
        return {"F": ratio, "Pr(>F)": f_tail(ratio, np.abs(df), df_scale)}
    return {"Pr(>Chi)": chisq_tail(ratio * np.abs(df), np.abs(df))}
