"""Contrasts among the responses: from a design on them (car's idata), or between two subspaces (R's M and X)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, finite_numbers
from ancova.core.errors import AncovaError
from ancova.core.settings import CONTRAST_NAMES, r_name
from ancova.design.building import build_rows
from ancova.design.design import INTERCEPT
from ancova.design.rows import ModelFrame
from ancova.design.spec import model_spec
from ancova.design.values import Matrix
from ancova.formula.formula import FormulaLike, is_formula, parse_formula
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute, without_response
from ancova.numerics.triangles import triangle_of
from ancova.text.numbers import format_numbers

WITHIN_CODINGS = ("contr.sum", "contr.poly")
NEGLIGIBLE = 1e-7


def within_terms(options: Mapping[str, Any], count: int) -> dict[str, Matrix]:
    """The contrasts of each term within subjects, from `idata` and `idesign` or from `imatrix`. Without them, none."""
    idata, idesign, imatrix = (options.get(name) for name in ("idata", "idesign", "imatrix"))
    if (idata is None) != (idesign is None) or (idata is not None and imatrix is not None):
        raise AncovaError('Give idata and idesign together, as in idesign="~ time"; or imatrix alone.')
    if idata is not None:
        frame = _frame_on(idesign, idata, count, options.get("icontrasts") or WITHIN_CODINGS)
        columns, design = frame.matrix.dense(), frame.design
        names, labels = np.array(design.names), [INTERCEPT, *design.formula.term_labels]
        places = {labels[number]: design.assign == number for number in np.unique(design.assign)}
        terms = {label: Matrix(columns[:, own], tuple(names[own].tolist())) for label, own in places.items()}
    elif isinstance(imatrix, Mapping | None):
        terms = {str(name): response_columns("imatrix", given, count) for name, given in (imatrix or {}).items()}
    else:
        raise AncovaError("imatrix must be a dict with a matrix of contrasts for each term within subjects.")
    _check_orthogonal(terms)
    return terms


def response_columns(argument: str, given: Any, count: int) -> Matrix:
    """A user's matrix with a row for each response, or one such column."""
    numbers = finite_numbers(given)
    if numbers is None or numbers.ndim not in (1, 2) or len(numbers) != count or not numbers.size:
        raise AncovaError(f"{argument} must be a matrix of numbers with an entry for each of the {count} responses.")
    numbers = numbers.reshape(count, -1)
    numbered = [f"[,{place}]" for place in range(1, numbers.shape[1] + 1)]
    return Matrix(numbers, tuple(map(str, given.columns if isinstance(given, pd.DataFrame) else numbered)))


def _frame_on(formula: FormulaLike, idata: Any, count: int, codings: Sequence[Any] = WITHIN_CODINGS) -> ModelFrame:
    names = [r_name("icontrasts", coding, CONTRAST_NAMES) for coding in as_items(codings)]
    if len(names) != 2:
        raise AncovaError(f"icontrasts names two codings, for plain and ordered factors, such as {WITHIN_CODINGS}.")
    spec = model_spec("Anova", ("formula", "data"), formula, idata, na_action="na.fail")
    frame = build_rows(replace(spec, default_contrasts=(names[0], names[1]))).in_memory("idata")
    if frame.n != count:
        raise AncovaError(f"idata has {frame.n} rows, and needs one for each of the {count} responses.")
    return frame


def _check_orthogonal(terms: Mapping[str, Matrix]) -> None:
    """Otherwise a term's test would take in the effects of others."""
    earlier: dict[str, Array] = {}
    for name, term in terms.items():
        basis = _basis_of(term.values)
        if basis.shape[1] < len(term.names):
            raise AncovaError(f"The contrasts of {name} depend on each other. Is a cell of the design missing?")
        for other, other_basis in earlier.items():
            if np.abs(basis.T @ other_basis).max() > NEGLIGIBLE:
                raise AncovaError(
                    f"Terms in the intra-subject model matrix are not orthogonal: {other} and {name}. Give each cell "
                    "one response, make numbers factors or centre them, and use contrasts that sum to zero."
                )
        earlier[name] = basis


def _basis_of(columns: Array) -> Array:
    return np.linalg.qr(columns[:, without_response(columns, NEGLIGIBLE).kept])[0]


class Space(NamedTuple):
    """The columns that span it, and the lines by which R shows the argument."""

    columns: Array
    lines: list[str]

    @classmethod
    def of(cls, argument: str, given: Any, idata: Any, count: int) -> Self:
        if is_formula(given):
            frame = _frame_on(given, {"index": np.arange(1, count + 1)} if idata is None else idata, count)
            return cls(frame.matrix.dense(), parse_formula(given).lines())
        columns = response_columns(argument, given, count).values
        cells = np.reshape(format_numbers(columns.T.ravel()), columns.T.shape)
        return cls(columns, [" ".join(row) for row in cells])


@dataclass(frozen=True, eq=False)
class Transformation:
    """R's T, M, X and Sigma. `whitened` spans what `columns` do, and is orthonormal under Sigma.

    `paragraphs` say which contrasts these are, in R's words.
    """

    columns: Array
    whitened: Array
    paragraphs: list[list[str]]

    @classmethod
    def of(cls, count: int, *, Sigma: Any, T: Any, M: Any, X: Any, idata: Any) -> Self:
        if T is not None:
            if not (M is None and X is None and idata is None):
                raise AncovaError("Give T, or M and X, but not both.")
            rows = finite_numbers(T)
            columns, lines = Space.of("T", None if rows is None else rows.T, None, count)
            paragraphs = [["Contrast matrix", *lines]]
        else:
            projection, paragraphs = np.eye(count) if M is None else np.zeros((count, count)), []
            for argument, given, sign, title in (("X", X, -1, "orthogonal to"), ("M", M, 1, "spanned by")):
                if given is not None:
                    space = Space.of(argument, given, idata, count)
                    basis = _basis_of(space.columns)
                    projection += sign * basis @ basis.T
                    paragraphs.append([f"Contrasts {title}", *space.lines, ""])
            if np.abs(projection @ projection - projection).max() > NEGLIGIBLE:
                raise AncovaError('X does not define a subspace of M. Give M the terms of X too, as in M="~ a + b".')
            columns = projection * (projection.diagonal() > NEGLIGIBLE)
        columns = columns[:, without_response(columns, NEGLIGIBLE).kept]
        if not columns.size:
            raise AncovaError("No contrast among the responses is left to test. Make M larger than X.")
        factor = triangle_of(_root_of(Sigma, count) @ columns)
        return cls(columns, back_substitute(factor, columns.T, transposed=True).T, paragraphs)


def _root_of(Sigma: Any, count: int) -> Array:
    matrix = np.eye(count) if Sigma is None else response_columns("Sigma", Sigma, count).values
    if matrix.shape != (count, count) or not np.allclose(matrix, matrix.T) or np.linalg.eigvalsh(matrix)[0] <= 0:
        raise AncovaError(f"Sigma must be a positive definite covariance matrix of the {count} responses.")
    return np.linalg.cholesky(matrix).T
