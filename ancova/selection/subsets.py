"""Best subsets of a model's columns, as leaps finds them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_count, match_choice, public
from ancova.core.errors import AncovaError, listing, warn
from ancova.core.types import Data, RowValues, Vector
from ancova.design.building import build_rows
from ancova.design.call import spelled_in_r
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.coefficients import chosen_columns
from ancova.fit.least_squares import count_weighted, reduced_rows
from ancova.formula.expressions.deparse import deparse_lines
from ancova.formula.expressions.syntax import Call
from ancova.formula.formula import FormulaLike
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, least_squares, on_columns
from ancova.numerics.triangles import triangle_of
from ancova.selection.subset_search import Leaders, SubsetSearch
from ancova.selection.subsets_table import SubsetsSummary
from ancova.text.grids import matrix_lines
from ancova.text.result import Result

METHODS = ("exhaustive", "backward", "forward")
DEFAULTS = {"nbest": 1, "nvmax": 8, "intercept": True, "method": "exhaustive", "really.big": False}
ALWAYS_QUICK = 20  # free columns
WORK_A_SECOND = 1e8
MAX_SECONDS = 600


@dataclass(frozen=True, repr=False, eq=False)
class Subsets(Result):
    """What `regsubsets` found. `models` holds each one's columns, by position in `names`."""

    call: str
    names: tuple[str, ...]
    reduced: Array
    n: int
    intercept: bool
    force_in: list[int]
    force_out: list[int]
    method: str
    nbest: int
    nvmax: int
    models: list[list[int]]

    @property
    def _order(self) -> list[int]:
        """Forced variables are listed first and last."""
        variables = range(self.intercept, len(self.names))
        return sorted(variables, key=lambda j: (j in self.force_out) - (j in self.force_in))

    def lines(self) -> list[str]:
        order = self._order
        flags = [[str(j in forced).upper() for j in order] for forced in (self.force_in, self.force_out)]
        return [
            "Subset selection object",
            *f"Call: {self.call}".split("\n"),
            f"{len(order)} Variables {' (and intercept)' if self.intercept else ''}",
            *matrix_lines([self.names[j] for j in order], ["Forced in", "Forced out"], flags),
            f"{self.nbest} subsets of each size up to {self.nvmax}",
            f"Selection Algorithm: {self.method}",
        ]

    @public
    def summary(self, all_best: bool = True, *, matrix_logical: bool = False) -> SubsetsSummary:
        """Each model's variables, R squared, RSS, adjusted R squared, Cp and BIC. The BIC is relative, as in R.

        Parameters
        ----------
        all_best : bool, default True
            Whether to show all `nbest` models of each size, or only the best.
        matrix_logical : bool, default False
            Whether to mark the variables with TRUE and FALSE, in place of stars.

        Returns
        -------
        SubsetsSummary
            The models, by size and then by fit.
        """
        firsts = {len(model): model for model in reversed(self.models)}
        models = self.models if all_best else list(reversed(firsts.values()))
        order = [0] * self.intercept + self._order
        marks = np.array([[j in model for j in order] for model in models], dtype=bool).reshape(-1, len(order))
        counts, n = marks.sum(axis=1), self.n
        rss = np.square([triangle_of(self.reduced[:, [*model, -1]])[-1, -1] for model in models])  # none is aliased
        total = np.sum(self.reduced[self.intercept :, -1] ** 2)
        df_error = n - len(self.names) + len(self.force_out)
        with np.errstate(divide="ignore", invalid="ignore"):
            left = rss / total
            variance = least_squares(self.reduced).rss / df_error if df_error > 0 else np.nan
            adjr2 = 1 - left * (n - self.intercept) / (n - counts)
            cp, bic = rss / variance - n + 2 * counts, n * np.log(left) + counts * math.log(n)
        names, sizes = [self.names[j] for j in order], (counts - self.intercept).tolist()
        return SubsetsSummary(self.lines(), names, sizes, marks, 1 - left, rss, adjr2, cp, bic, matrix_logical)

    @public
    def coef(self, id: int | Iterable[int]) -> pd.Series | list[pd.Series]:
        """The coefficients of some of the models.

        Parameters
        ----------
        id : int or list of int
            A row of the summary, counted from 1, or several.

        Returns
        -------
        Series or list of Series
            For each model, its coefficients.
        """
        if isinstance(id, Iterable) and not isinstance(id, str):
            return [self.coef(each) for each in id]
        names, solved = self._solved(id)
        return pd.Series(solved.spread(solved.solution, np.nan), names)

    @public
    def vcov(self, id: int) -> pd.DataFrame:
        """The covariance of one model's coefficients, which does not allow for the selection.

        Parameters
        ----------
        id : int
            A row of the summary, counted from 1.

        Returns
        -------
        DataFrame
            The covariance, labelled by the coefficients.
        """
        names, solved = self._solved(id)
        variance = solved.rss / (self.n - solved.rank) if self.n > solved.rank else np.nan
        return pd.DataFrame(solved.unscaled * variance, names, names)

    def _solved(self, id: Any) -> tuple[list[str], LeastSquares]:
        if not (isinstance(id, Integral) and 1 <= int(id) <= len(self.models)):
            raise AncovaError(f"id must be a row of the summary, from 1 to {len(self.models)}, not {id!r}.")
        model = self.models[int(id) - 1]
        return [self.names[j] for j in model], on_columns(self.reduced, np.array(model))


@public
def regsubsets(
    x: FormulaLike,
    data: Data | None = None,
    weights: RowValues | None = None,
    nbest: int = 1,
    nvmax: int | None = 8,
    force_in: str | int | Vector | None = None,
    force_out: str | int | Vector | None = None,
    intercept: bool = True,
    method: str = "exhaustive",
    really_big: bool = False,
    *,
    data_name: str | None = None,
) -> Subsets:
    """Find the `nbest` linear models of each size up to `nvmax` among the columns of the formula `x`.

    Parameters
    ----------
    x : str
        The largest model. Each column of a factor counts as a variable.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    weights : str or array-like, optional
        Inverse variances, as in `lm`.
    nbest : int, default 1
        How many models of each size to keep.
    nvmax : int, default 8
        The most variables in a model; None for all.
    force_in, force_out : str, int or array-like, optional
        The columns that every model has, and that none has: by name, or by position from 1.
    intercept : bool, default True
        Whether the models have an intercept.
    method : str, default "exhaustive"
        "exhaustive", "forward" or "backward".
    really_big : bool, default False
        Whether to run an exhaustive search that looks like taking over ten minutes.
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    Subsets
        The models found, with `summary`, `coef` and `vcov`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> best = regsubsets("mpg ~ .", load_dataset("mtcars"))
    >>> best.coef(best.summary().bic.argmin() + 1).round(2).to_dict()
    {'(Intercept)': 9.62, 'wt': -3.92, 'qsec': 1.23, 'am': 2.94}
    """
    spec = model_spec("regsubsets.formula", ("formula", "data"), x, data, data_name, weights=weights)
    given = {"nbest": nbest, "nvmax": nvmax, "force.in": force_in, "force.out": force_out, "intercept": intercept}
    call = _call_text(spec, given | {"method": method, "really.big": really_big})
    method = match_choice("method", method, METHODS)
    rows = build_rows(spec)
    names, reduced = rows.design.names, reduced_rows(rows)
    if rows.design.has_intercept and not intercept:
        names, reduced = names[1:], triangle_of(reduced[:, 1:].copy())
    intercept = bool(intercept) and rows.design.has_intercept
    forced = _positions("force_in", force_in, names, intercept)
    barred = _positions("force_out", force_out, names, intercept)
    if both := set(forced) & set(barred):
        raise AncovaError(f"{listing(names[j] for j in both)} cannot be forced both in and out.")
    fixed = [0] * intercept + forced
    free = [j for j in range(len(names)) if j not in fixed and j not in barred]
    rank = least_squares(reduced).rank
    if rank < len(names):
        warn(f"{len(names) - rank}  linear dependencies found")
    nvmax = min(len(names) if nvmax is None else check_count("nvmax", nvmax), rank - intercept)
    if not free or nvmax <= len(forced):
        raise AncovaError("There is nothing to select: nvmax, and the count of variables, must exceed those forced in.")
    leaders = Leaders(min(nvmax - len(forced), len(free)), check_count("nbest", nbest))
    if on_columns(reduced, np.array(fixed, dtype=int)).rank < len(fixed):
        raise AncovaError("The variables that are forced in are linearly dependent. Force in fewer.")
    rest = triangle_of(reduced[:, [*fixed, *free, -1]])[len(fixed) :, len(fixed) :]
    _run(SubsetSearch(rest, np.linalg.norm(reduced[:, free], axis=0), leaders), method, really_big)
    models, n = [[*fixed, *(free[j] for j in subset)] for subset in leaders.subsets()], count_weighted(rows)
    return Subsets(call, names, reduced, n, intercept, forced, barred, method, leaders.count, nvmax, models)


def _run(search: SubsetSearch, method: str, really_big: bool) -> None:
    widely = search.leaders.count > 1
    if method == "forward" or (method == "exhaustive" and search.width > ALWAYS_QUICK):
        search.forward(widely)
    if method != "forward":
        search.backward(widely)
    if method != "exhaustive":
        return
    limit = WORK_A_SECOND * MAX_SECONDS
    if search.width > ALWAYS_QUICK and not really_big and search.estimated_work(limit) >= limit:
        raise AncovaError(
            f"An exhaustive search of {search.width} variables for models of up to {search.leaders.largest} would take "
            'more than ten minutes, and perhaps days. Use method="forward" or method="backward", or a smaller nvmax, '
            "or step(). With really_big=True it runs anyway."
        )
    search.exhaustive()


def _positions(argument: str, given: Any, names: tuple[str, ...], intercept: bool) -> list[int]:
    """Columns that are given by name, by number from 1, or by a truth value for each."""
    variables, items = names[intercept:], as_items(given)
    if len(items) == len(variables) and all(isinstance(item, bool | np.bool_) for item in items):
        items = [name for name, item in zip(variables, items) if item]
    return sorted({intercept + j for j in chosen_columns(variables, items, f"column in {argument}")})


def _call_text(spec: ModelSpec, given: Mapping[str, Any]) -> str:
    shown = list(spec.call.as_typed.arguments)
    for name, value in given.items():
        if not (value is DEFAULTS.get(name) or (np.isscalar(value) and value == DEFAULTS.get(name))):
            shown.append((name, spelled_in_r(value, name)))
    return "\n".join(deparse_lines(Call(spec.call.function, tuple(shown))))
