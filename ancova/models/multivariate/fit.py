"""Least squares for several responses at once, from one triangle of [X, Y]."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, public
from ancova.core.errors import AncovaError, listing
from ancova.core.settings import OPTIONS
from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.design.values import Matrix
from ancova.fit.coefficients import labels
from ancova.fit.least_squares import ROUNDING, count_weighted
from ancova.fit.protocol import Fit, linear_predictor
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Call, Chain, Expression, Name, join
from ancova.formula.formula import Formula
from ancova.models.lm.fit import DEFAULT_TOL, LinearFit, check_tol
from ancova.models.multivariate.hypotheses import ErrorTerm
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, NullSpace, back_substitute, least_squares, without_response
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles, triangle_of
from ancova.text.grids import matrix_lines
from ancova.text.model_lines import call_lines
from ancova.text.numbers import format_numbers


class Regression(NamedTuple):
    """`effects` has a row for each column: what it explains of each response, after those before it."""

    effects: Array
    residual_root: Array


def regress(columns: Array, responses: Array) -> Regression:
    """On columns of full rank."""
    triangle, rank = triangle_of(np.hstack([columns, responses])), columns.shape[1]
    return Regression(triangle[:rank, rank:], triangle[rank:, rank:])


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateFit(Fit):
    """The coefficients are those of the first response, then of the second, and so on.

    `response_factors` are the factors whose cells the responses are, the first varying fastest.
    """

    rows: Rows
    tol: float
    responses: tuple[str, ...]
    reduced: Array
    n_weighted: int
    response_factors: Mapping[str, tuple[Any, ...]]

    fewer_digits = 3

    @classmethod
    def of(cls, rows: Rows, tol: float = DEFAULT_TOL) -> Self:
        check_tol(tol)
        n = count_weighted(rows)
        names, reduced = rows.fold(_reduce, merge_each(lambda names, _: names, merge_triangles))
        responses = _response_names(rows.spec.formula, names)
        return cls(rows, tol, responses, reduced, n, {"rep.meas": responses})

    @property
    def is_nameless(self) -> list[bool]:
        """For each response, whether cbind leaves it without a name in R, as it does log(y)."""
        bound = _bound(self.formula, len(self.responses))
        return [not (given or isinstance(node, Name)) for given, node in bound] or [False] * len(self.responses)

    def headings(self, among_nameless: str = "[,{}]", among_named: str = "") -> list[str]:
        """The responses in R's text, where a nameless one goes by a pattern, with {} for its place."""
        pattern, pairs = among_nameless if all(self.is_nameless) else among_named, zip(self.responses, self.is_nameless)
        return [pattern.format(place) if nameless else name for place, (name, nameless) in enumerate(pairs, 1)]

    @property
    def reduced_columns(self) -> Array:
        return self.reduced[:, : len(self.design.names)]

    @property
    def reduced_responses(self) -> Array:
        return self.reduced[:, len(self.design.names) :]

    @cached_property
    def factored(self) -> LeastSquares:
        """What the responses share: the factor of X, and which of its columns are aliased."""
        return without_response(self.reduced_columns, self.tol)

    @cached_property
    def regression(self) -> Regression:
        return regress(self.reduced_columns[:, self.factored.kept], self.reduced_responses)

    @cached_property
    def coefficient_matrix(self) -> Array:
        """A column for each response, with zeros in the aliased rows."""
        return self.factored.spread(back_substitute(self.factored.factor, self.regression.effects))

    @cached_property
    def error(self) -> ErrorTerm:
        root = self.regression.residual_root * bool(self.df_residual)
        return ErrorTerm(root, self.df_residual, ROUNDING * np.linalg.norm(self.reduced_responses, axis=0))

    def each_response(self) -> dict[str, OneResponse]:
        """The fit of each response alone, on the rows that have them all."""
        fits = {}
        called = self.responses if all(self.is_nameless) else self.headings(among_named="Y{}")
        for place, (name, response) in enumerate(zip(self.responses, self.reduced_responses.T)):
            solved = least_squares(triangle_of(np.column_stack([self.reduced_columns, response])), self.tol)
            solved = solved if self.df_residual else replace(solved, rss=0.0)
            fits[name] = OneResponse(self.rows, self.tol, solved, self.nobs, False, called[place], place)
        return fits

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{response}:{column}" for response in self.responses for column in self.design.names)

    @property
    def assign(self) -> Array:
        return np.tile(self.design.assign, len(self.responses))

    @cached_property
    def beta(self) -> Array:
        return self.coefficient_matrix.ravel("F")

    @cached_property
    def kept(self) -> Array:
        return np.add.outer(len(self.design.names) * np.arange(len(self.responses)), self.factored.kept).ravel()

    @cached_property
    def covariance_root(self) -> Array:
        return np.kron(self.error.root.T / math.sqrt(self.df_residual or math.nan), self.factored.root)

    @property
    def standard_errors(self) -> Array:
        """Without the whole covariance, which grows with the square of the count of responses."""
        errors = np.outer(self.sigma, np.linalg.norm(self.factored.root, axis=1)).ravel()
        return np.where(self.is_aliased, np.nan, errors)

    @cached_property
    def null_space(self) -> NullSpace:
        shared, count = self.factored.null_space, len(self.responses)
        return NullSpace(np.kron(np.eye(count), shared.basis), np.tile(shared.scales, count))

    @property
    def nobs(self) -> int:
        return self.n_weighted

    @property
    def df_residual(self) -> int:
        return self.n_weighted - self.factored.rank

    @property
    def df_test(self) -> float:
        return self.df_residual

    @property
    def coefficient_dfs(self) -> Array:
        return np.full(len(self.beta), float(self.df_test))

    @property
    def sigma(self) -> pd.Series:
        """The residual standard deviation of each response."""
        variances = self.error.sums_of_squares / (self.df_residual or math.nan)
        return pd.Series(np.sqrt(variances), index=labels(self.responses))

    def lines(self) -> list[str]:
        if not self.design.names:
            return [*call_lines(self.call), "No coefficients", ""]
        digits = OPTIONS.current.digits_less(self.fewer_digits)
        cells = np.reshape(format_numbers(self.estimates, digits), (len(self.responses), -1))
        table = matrix_lines(self.design.names, self.headings(), cells.tolist(), right=False, gap=2)
        return [*call_lines(self.call), "Coefficients:", *table, ""]

    def require_testable(self) -> None:
        if not self.df_residual:
            raise AncovaError("residual df = 0: the model has a coefficient for each row. Leave out a term.")
        if not self.error.rank:
            raise AncovaError("residual sum of squares is 0 (within rounding error), so nothing can be tested.")

    @property
    def grid_variables(self) -> Mapping[str, tuple[str, ...]]:
        return self.response_factors

    def grid_functions(self, design_rows: Array, offset: Array, added: Mapping[str, Array]) -> tuple[Array, Array]:
        factors, (n, width) = self.response_factors, design_rows.shape
        sizes = [len(levels) for levels in factors.values()]
        response = np.ravel_multi_index([added[name] for name in factors], sizes, order="F") if factors else 0
        functions = np.zeros((n, len(self.responses), width))
        functions[np.arange(n), response] = design_rows
        return functions.reshape(n, -1), offset

    def with_response_factors(self, factors: object) -> Self:
        levels = {str(k): tuple(as_items(v)) for k, v in factors.items()} if isinstance(factors, Mapping) else {}
        if math.prod(len(set(each)) for each in levels.values()) != len(self.responses):
            raise AncovaError(
                f"mult_levs must be a dict of factors and their levels, with a cell for each of the "
                f'{len(self.responses)} responses, such as {{"time": {list(range(1, len(self.responses) + 1))}}}.'
            )
        levels = {name: tuple(float(v) if type(v) is int else v for v in each) for name, each in levels.items()}
        return replace(self, response_factors=levels)

    @public
    def coef(self, complete: bool = True) -> pd.DataFrame:
        """The coefficients, with a column for each response.

        Parameters
        ----------
        complete : bool
            Keep the aliased ones, as NaN.

        Returns
        -------
        DataFrame
            A row for each column of the model matrix.
        """
        estimates = self.estimates.reshape(len(self.responses), -1).T
        table = pd.DataFrame(estimates, index=labels(self.design.names), columns=labels(self.responses))
        return table if complete else table.iloc[self.factored.kept]


@dataclass(frozen=True, eq=False, repr=False)
class OneResponse(LinearFit):
    """It serves the summaries by response, and shares the rows of the whole fit."""

    name: str
    place: int

    @property
    def call(self) -> str:
        call = self.spec.call
        written = call.arguments["formula"]
        right = written.operands[1] if isinstance(written, Chain) else self.formula.right
        return call.changed({"formula": join("~", [Name(self.name), right])}).text

    def residuals_of(self, frame: ModelFrame) -> Array:
        residuals = response_matrix(frame).values[:, self.place] - linear_predictor(frame, self.beta)
        if not self.df_residual:
            residuals[slice(None) if frame.weights is None else frame.weights > 0] = 0
        return residuals


def response_matrix(frame: ModelFrame) -> Matrix:
    assert isinstance(frame.response, Matrix)
    return frame.response


def _reduce(frame: ModelFrame) -> tuple[tuple[str, ...], Array]:
    response = response_matrix(frame)
    values = response.values if frame.offset is None else response.values - frame.offset[:, None]
    return response.names, reduce_rows(frame.matrix, values, frame.weights)


def _bound(formula: Formula, count: int) -> tuple[tuple[str | None, Expression], ...]:
    """The arguments of cbind, if each is one response."""
    written = formula.response
    if isinstance(written, Call) and written.function == "cbind" and len(written.arguments) == count:
        return written.arguments
    return ()


def _response_names(formula: Formula, names: tuple[str, ...]) -> tuple[str, ...]:
    """A column that cbind leaves nameless, such as log(y), goes by its expression."""
    if bound := _bound(formula, len(names)):
        names = tuple(given or (node.name if isinstance(node, Name) else deparse(node)) for given, node in bound)
    names = tuple(name or f"Y{place}" for place, name in enumerate(names, 1))
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise AncovaError(f"There is more than one response named {listing(repeated)}. Give each once, or name it.")
    return names
