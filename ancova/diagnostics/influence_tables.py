"""R's collections of the measures in influence.py: lm_influence, influence and influence_measures. Also hat."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import finite_numbers, public
from ancova.core.errors import AncovaError, quietly
from ancova.core.types import NumberTable, Vector
from ancova.design.design import INTERCEPT
from ancova.diagnostics.influence import dfbeta, hatvalues, per_case
from ancova.fit.influence import RegressionFit, require_regression
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.protocol import Fit
from ancova.numerics.distributions import f_critical
from ancova.text.abbreviation import abbreviate
from ancova.text.frames import format_column
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_numbers
from ancova.text.result import Result, Table
from ancova.text.rounding import round_all
from ancova.text.rprint import list_lines

ALIASED = 1e-7  # R's tolerance in qr()


@dataclass(frozen=True, repr=False, eq=False)
class Deletions(Result):
    """What leaving out each row does, on the data's index. A part that R's list lacks is None."""

    hat: pd.Series
    coefficients: pd.DataFrame | None
    sigma: pd.Series
    wt_res: pd.Series | None = None
    dev_res: pd.Series | None = None
    pear_res: pd.Series | None = None

    def lines(self) -> list[str]:
        return list_lines({name.replace("_", "."): part for name, part in vars(self).items()})


@public
def lm_influence(model: Fit, do_coef: bool = True) -> Deletions:
    """Each row's leverage, and what leaving it out does to the coefficients and to sigma.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.
    do_coef : bool, default True
        Whether to compute `coefficients`.

    Returns
    -------
    Deletions
        With `hat`, `coefficients` (as from `dfbeta`), `sigma`, and `wt_res`: the weighted or deviance residuals.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> lm_influence(lm("mpg ~ wt", load_dataset("mtcars"))).sigma.idxmin()
    'Fiat 128'
    """
    fit = require_regression("lm_influence", model)
    return _deletions(fit, do_coef, wt_res=per_case(fit, lambda cases: cases.deviance))


@public
def influence(model: Fit, do_coef: bool = True) -> Deletions:
    """As `lm_influence`, but a glm has `dev_res` and `pear_res` in place of `wt_res`.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.
    do_coef : bool, default True
        Whether to compute `coefficients`.

    Returns
    -------
    Deletions
        With `hat`, `coefficients`, `sigma` and the residuals.

    Examples
    --------
    >>> from ancova import glm, load_dataset
    >>> influence(glm("am ~ wt", "binomial", load_dataset("mtcars"))).pear_res.idxmin()
    'Toyota Corona'
    """
    fit = require_regression("influence", model)
    if isinstance(fit, LeastSquaresFit):
        return lm_influence(fit, do_coef)
    deviance, pearson = per_case(fit, lambda cases: cases.deviance), per_case(fit, lambda cases: cases.pearson)
    return _deletions(fit, do_coef, dev_res=deviance, pear_res=pearson)


def _deletions(fit: RegressionFit, do_coef: bool, **residuals: pd.Series) -> Deletions:
    whole = np.sqrt(fit.deviance / fit.df_residual) if fit.df_residual else np.nan
    sigma = per_case(fit, lambda cases: cases.deleted_sigma, fill=whole)
    return Deletions(hatvalues(fit), dfbeta(fit) if do_coef else None, sigma, **residuals)


@dataclass(frozen=True, repr=False, eq=False)
class _Flagged(Table):
    infmat: pd.DataFrame
    is_inf: pd.DataFrame
    call: str

    def to_frame(self) -> pd.DataFrame:
        """The measures."""
        return self.infmat.copy()


class NotableRows(_Flagged):
    """The rows that `influence_measures` marks."""

    def lines(self) -> list[str]:
        heading = ["Potentially influential observations of", f"\t {self.call} :"]
        if self.infmat.empty:
            return [*heading, "NONE", "numeric(0)"]
        numbers = format_numbers(round_all(self.infmat.to_numpy().ravel(), max(2, self.shown_digits() - 5)))
        cells = np.char.add(np.reshape(numbers, self.infmat.shape), np.where(self.is_inf, "_*", ""))
        rows = list(map(str, self.infmat.index))
        return [*heading, "", *matrix_lines(rows, list(self.infmat), cells.T.tolist(), right=False)]


class InfluenceMeasures(_Flagged):
    """`infmat` has each row's measures, and `is_inf` says which of them are beyond R's bounds."""

    fewer_digits = 4

    @public
    def summary(self) -> NotableRows:
        """Only the rows with a measure beyond its bound."""
        is_marked = self.is_inf.any(axis=1).to_numpy()
        return NotableRows(self.infmat[is_marked], self.is_inf[is_marked], self.call)

    def lines(self) -> list[str]:
        names = [re.sub(r"[^\w.]", ".", name) for name in self.infmat]
        columns = [format_column(column, self.shown_digits()) for _, column in self.infmat.items()]
        marks = np.where(self.is_inf.any(axis=1), "*", " ").tolist()
        table = matrix_lines(list(map(str, self.infmat.index)), [*names, "inf"], [*columns, marks])
        return ["Influence measures of", f"\t {self.call} :", "", *table]


@public
@quietly
def influence_measures(model: Fit) -> InfluenceMeasures:
    """dfbetas, dffits, covratio, Cook's distance and leverage in one table, with a star on the rows that stand out.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    InfluenceMeasures
        With `infmat` and `is_inf`. Its `summary` has only the starred rows.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> influence_measures(lm("mpg ~ wt", load_dataset("mtcars"))).is_inf["hat"].idxmax()
    'Lincoln Continental'
    """
    fit = require_regression("influence_measures", model)
    frame = fit.rows.in_memory("influence_measures()")
    fit.require_testable()
    cases = fit.cases(frame)  # one for all measures, so that the leverages are found once
    k, n = fit.rank, np.float64(fit.nobs)
    names = abbreviate(["1_" if name == INTERCEPT else name for name in fit.kept_names], 4)
    table = per_case(fit, lambda _: dict(zip(fit.kept_names, cases.coefficient_changes(scaled=True))), fill=0.0)
    table.columns = [f"dfb.{name}" for name in names]
    table["dffit"] = per_case(fit, lambda _: cases.dffits()).to_numpy()
    table["cov.r"] = per_case(fit, lambda _: cases.covratio(), fill=1.0).to_numpy()
    table["cook.d"] = per_case(fit, lambda _: cases.cooks_distance()).to_numpy()
    table["hat"] = per_case(fit, lambda _: cases.hat, fill=0.0).to_numpy()
    centres = [0] * k + [0, 1, 0, 0]
    bounds = [1] * k + [3 * np.sqrt(k / (n - k)), 3 * k / (n - k), f_critical(0.5, k, n - k), 3 * k / n]
    return InfluenceMeasures(table, (table - centres).abs() > bounds, fit.call.replace("\n", " "))


@public
def hat(x: NumberTable | Vector, intercept: bool = True) -> np.ndarray:
    """The leverages of a matrix's rows. For a fit, use `hatvalues`.

    Parameters
    ----------
    x : matrix or vector
        The predictors, such as `model_matrix(fit)`.
    intercept : bool, default True
        Whether to add a column of ones.

    Returns
    -------
    ndarray
        A leverage for each row.

    Examples
    --------
    >>> hat([1, 2, 3, 4, 5]).round(1).tolist()
    [0.6, 0.3, 0.2, 0.3, 0.6]
    """
    matrix = finite_numbers(x)
    if matrix is None or matrix.ndim > 2 or not matrix.size:
        raise AncovaError("x must be a vector or matrix of numbers, with none missing. For a fit, use hatvalues().")
    matrix = matrix.reshape(len(matrix), -1)
    lengths = np.linalg.norm(matrix, axis=0)
    scaled = matrix / np.where(lengths > 0, lengths, 1)
    basis, sizes, _ = np.linalg.svd(scaled - scaled.mean(axis=0) * intercept, full_matrices=False)
    return np.square(basis[:, sizes > ALIASED]).sum(axis=1) + intercept / len(matrix)
