"""What an aov fit shows: its sequential table, and with `Error()` one for each stratum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, look_up, unknown
from ancova.core.settings import OPTIONS
from ancova.design.design import INTERCEPT
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.lm.anova import Variation, f_test_columns, residual_variation, sequential_sums
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.text.anova_table import AovSummary, StrataSummary
from ancova.text.grids import matrix_lines, named_vector_lines
from ancova.text.model_lines import call_lines, missingness_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table
from ancova.text.rounding import zapsmall

Split = Mapping[str, Mapping[str, int | Sequence[int]]]

BALANCED = np.finfo(float).eps ** 0.5


@dataclass(frozen=True, repr=False, eq=False)
class StrataCoefficients(Table):
    """The coefficients of each error stratum. `result["Within"]` is one stratum's, as a Series."""

    strata: Mapping[str, pd.Series]

    def __getitem__(self, stratum: str) -> pd.Series:
        return look_up("stratum", stratum, self.strata).copy()

    def to_frame(self) -> pd.DataFrame:
        """All coefficients, indexed by stratum and term."""
        return pd.concat(self.strata, names=["stratum", "term"]).to_frame("estimate")

    def lines(self) -> list[str]:
        lines = []
        for name, values in self.strata.items():
            shown = named_vector_lines(list(values.index), format_numbers(values)) if len(values) else ["numeric(0)"]
            lines += [f"{name} :", *shown, ""]
        return lines


@public
def aov_summary(
    fit: LinearFit, intercept: bool = False, split: Split | None = None, expand_split: bool = True
) -> AovSummary:
    """The sequential table: each term is tested after those before it.

    Parameters
    ----------
    intercept : bool
        Give the intercept a row too.
    split : dict, optional
        Rows for some of a factor's contrasts, numbered from 1: {"dose": {"linear": 1}}.
    expand_split : bool
        Split the factor's interactions in the same way.

    Returns
    -------
    AovSummary
        Index it by column.
    """
    for name in (split or {}).keys() - set(fit.formula.term_labels):
        raise unknown("term in split", name, fit.formula.term_labels)
    variations = []
    for row in sequential_sums(fit, intercept):
        variations.append(row)
        if split and row.name in fit.formula.term_labels:
            variations += _split_rows(fit, row.name, split, expand_split)
    variations.append(residual_variation(fit))
    columns, names = f_test_columns(variations), [row.name for row in variations]
    if not fit.df_residual:  # R then shows neither the residuals' row nor any test
        columns, names = {name: columns[name][:-1] for name in ("Df", "Sum Sq", "Mean Sq")}, names[:-1]
    return AovSummary([], names, columns, intercept=fit.design.has_intercept, n_missing=fit.rows.n_missing)


def _split_rows(fit: LinearFit, name: str, split: Split, expand: bool) -> list[Variation]:
    term = fit.formula.terms[fit.formula.term_labels.index(name)]
    columns = fit.design.columns_of(term)
    if name in split:
        parts = {label: _positions(name, numbers, len(columns)) for label, numbers in split[name].items()}
    elif expand and not split.keys().isdisjoint(term):
        parts = _inherited_parts(fit, term, split)
    else:
        return []
    squares = fit.solved.spread(np.square(fit.solved.effects))[columns]
    estimated = ~fit.is_aliased[columns]
    return [Variation(f"  {name}: {label}", estimated[at].sum(), squares[at].sum()) for label, at in parts.items()]


def _positions(name: str, numbers: int | Sequence[int], count: int) -> Array:
    positions = np.atleast_1d(numbers)
    if not np.isin(positions, np.arange(1, count + 1)).all():
        raise AncovaError(f"split numbers the contrasts of {name} from 1 to {count}, and got {numbers}.")
    return positions.astype(np.intp) - 1


def _inherited_parts(fit: LinearFit, term: tuple[str, ...], split: Split) -> dict[str, Array]:
    """An interaction is split as its factors are, the first varying fastest."""
    coding, stride = fit.design.codings[term], 1
    parts = {"": np.zeros(1, dtype=np.intp)}
    for label in term:
        count = len(coding[label].names if label in coding else fit.design.shapes[label].suffixes)
        named = {name: _positions(label, at, count) for name, at in split.get(label, {}).items()}
        own = named or {"": np.arange(count)}
        parts = {
            ".".join(filter(None, (earlier, name))): np.add.outer(stride * at, before).ravel()
            for name, at in own.items()
            for earlier, before in parts.items()
        }
        stride *= count
    return parts


@public
def strata_summary(fit: StrataFit, split: Split | None = None, expand_split: bool = True) -> StrataSummary:
    """The sequential table of each stratum.

    Parameters
    ----------
    split : dict, optional
        Rows for some of a factor's contrasts, numbered from 1: {"dose": {"linear": 1}}.
    expand_split : bool
        Split the factor's interactions in the same way.

    Returns
    -------
    StrataSummary
        Index it by stratum.
    """
    tables = {name: aov_summary(each.fit, False, split, expand_split) for name, each in fit.strata.items()}
    return StrataSummary({name: replace(table, intercept=False, n_missing=0) for name, table in tables.items()})


@public
def strata_coef(fit: StrataFit) -> StrataCoefficients:
    """The coefficients that each stratum estimates, after the grand mean.

    Returns
    -------
    StrataCoefficients
        Index it by stratum for a Series.
    """
    grand = {} if fit.grand_mean is None else {INTERCEPT: pd.Series({INTERCEPT: fit.grand_mean})}
    return StrataCoefficients(grand | {name: each.fit.coef(False) for name, each in fit.strata.items()})


def aov_fit_lines(fit: LinearFit) -> list[str]:
    return _lines(fit, fit.call, len(fit.beta), fit.rows.n_missing)


def strata_lines(fit: StrataFit) -> list[str]:
    lines = call_lines(fit.call)
    lines += [] if fit.grand_mean is None else [f"Grand Mean: {format_number(fit.grand_mean)}", ""]
    for number, (name, each) in enumerate(fit.strata.items(), 1):
        lines += [f"Stratum {number}: {name}", *_lines(each.fit, None, each.n_effects, 0), ""]
    return lines[:-1]


def _lines(fit: LinearFit, call: str | None, n_effects: int, n_missing: int) -> list[str]:
    """How an aov fit prints, or with no `call` one of its strata. `n_effects` counts all of its coefficients."""
    terms = sequential_sums(fit)
    rows = [*terms, residual_variation(fit)] if fit.df_residual > 0 else terms
    lines = [*([] if call is None else ["Call:", *f"   {call}".split("\n")]), "", "Terms:"]
    if not rows:
        return [*lines, "<empty>"]
    names, dfs, sums = zip(*rows)
    cells = zip(format_numbers(zapsmall(list(sums), OPTIONS.current.digits) if terms else sums), map(str, dfs))
    lines += [*matrix_lines(["Sum of Squares", "Deg. of Freedom"], names, list(cells)), ""]
    if fit.df_residual > 0:
        lines.append(f"Residual standard error: {format_number(fit.sigma)}")
    return lines + balance_lines(fit, n_effects, n_missing) if terms else lines


def balance_lines(fit: LinearFit, n_effects: int, n_missing: int) -> list[str]:
    lines = [f"{n_effects - fit.rank} out of {n_effects} effects not estimable"] if n_effects > fit.rank else []
    # R calls the effects balanced if the triangular factor of the estimated columns is diagonal.
    sizes = np.abs(fit.solved.factor)
    is_balanced = sizes.sum() - sizes.trace() <= BALANCED * sizes.trace()
    lines.append("Estimated effects are balanced" if is_balanced else "Estimated effects may be unbalanced")
    return lines + missingness_lines(n_missing)
