"""Stepwise selection by AIC."""

import copy
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from ancova.core.arguments import check_flag, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data
from ancova.fit.neighbours import UNCHANGED, Candidate, Columns, Scoring
from ancova.fit.protocol import F, Fit, refusal
from ancova.formula.formula import Formula, FormulaLike, Term, term_label
from ancova.selection.scope import Range, addable, droppable, range_of, with_added, with_dropped
from ancova.selection.single_terms import reaching, starting_point
from ancova.text.anova_table import AnovaTable
from ancova.text.numbers import format_number
from ancova.text.rounding import round_one

NO_WORSE = 1e-7
UNDEFINED = "not defined"


class Move(NamedTuple):
    sign: str
    term: Term

    def applied_to(self, formula: Formula) -> Formula:
        return with_added(formula, [self.term]) if self.sign == "+" else with_dropped(formula, self.term)

    def __str__(self) -> str:
        return f"{self.sign} {term_label(self.term)}"


@public
def step(
    object: F,
    scope: FormulaLike | Fit | Mapping[str, FormulaLike | Fit] | None = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    test: str = "none",
    data: Data | None = None,
) -> F:
    """Add or drop one term at a time while that lowers the AIC, and return the last fit.

    Parameters
    ----------
    object : fit
        The fit to start from.
    scope : str, fit or dict, optional
        The largest model, or a dict with the "lower" and "upper" ones. By default terms can only be dropped.
    scale, k, test : float, optional
        As in `drop1`. `k=log(n)` selects by BIC.
    direction : str, optional
        "both", "backward" or "forward"; by default "both" with a scope and "backward" without.
    trace : int, default 1
        Whether to print each step.
    steps : int, default 1000
        The most steps to take.
    data : DataFrame or dict, optional
        The table that holds the further columns, for a fit that was pickled.

    Returns
    -------
    fit
        The selected model. Its `.steps` lists the path, as `$anova` does in R.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> step(lm("mpg ~ .", load_dataset("mtcars")), trace=0).formula
    mpg ~ wt + qsec + am
    """
    candidate, scoring = starting_point("step", object, Scoring(scale, k, test), data)
    return cast(F, _search(candidate, scoring, scope, direction, trace, steps))


def _search(candidate: Candidate, scoring: Scoring, scope: Any, direction: str | None, trace: int, steps: int) -> Fit:
    if not candidate.can_step:
        raise refusal("step", candidate.fit, "a model whose terms are all of one kind")
    if not (isinstance(steps, Real) and steps >= 0):
        raise AncovaError(f"steps must be the largest number of steps to take, such as 1000, not {steps!r}.")
    check_flag("trace", trace)
    default = "backward" if scope is None else "both"
    direction = match_choice("direction", direction or default, ("both", "backward", "forward"))
    lower, upper = range_of(candidate.formula, scope)
    bounds = Range((*lower, *candidate.fixed_terms), () if direction == "backward" else upper)
    candidate = reaching(candidate, bounds.upper)
    aic = candidate.score(scoring).aic
    if math.isnan(aic):
        raise _cannot_proceed(UNDEFINED, 'A quasi family has no likelihood: compare terms with drop1(fit, test="F")')
    if aic == -math.inf:
        raise _cannot_proceed("-infinity", "It fits perfectly: start from a smaller one")
    if trace:
        _announce("Start", aic, candidate.formula)
    path = [("", candidate.df_residual, candidate.own.deviance, aic)]
    while len(path) <= steps and (move := _best_move(candidate, bounds, direction, scoring, bool(trace))):
        candidate = candidate.moved(move.applied_to(candidate.formula))
        previous, aic = aic, candidate.score(scoring).aic
        if trace:
            _announce("\nStep", aic, candidate.formula)
        if aic >= previous + NO_WORSE:
            break
        path.append((str(move), candidate.df_residual, candidate.own.deviance, aic))
    selected = copy.copy(candidate.finished())
    vars(selected)["steps"] = _path_table(path, scoring)
    return selected


@public
def stepAIC(
    object: F,
    scope: FormulaLike | Fit | Mapping[str, FormulaLike | Fit] | None = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    data: Data | None = None,
) -> F:
    """MASS's `step`. It differs only for `glm_nb`, where each model that it tries gets its own theta.

    Parameters
    ----------
    object, scope, scale, direction, trace, steps, k, data
        As in `step`.

    Returns
    -------
    fit
        The selected model. Its `.steps` lists the path, as `$anova` does in R.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> stepAIC(lm("mpg ~ wt + hp + drat", load_dataset("mtcars")), trace=0).formula
    mpg ~ wt + hp
    """
    candidate, scoring = starting_point("stepAIC", object, Scoring(scale, k, "none"), data)
    return cast(F, _search(candidate.reestimating(), scoring, scope, direction, trace, steps))


def _cannot_proceed(aic: str, reason: str) -> AncovaError:
    return AncovaError(f"AIC is {aic} for this model, so 'step' cannot proceed. {reason}.")


def _announce(title: str, aic: float, formula: Formula) -> None:
    print(f"{title}:  AIC={format_number(round_one(aic, 2))}", *formula.lines(), "", sep="\n", flush=True)


def _best_move(candidate: Candidate, bounds: Range, direction: str, scoring: Scoring, trace: bool) -> Move | None:
    present = candidate.formula.terms
    moves: list[Move | None] = [None]
    table: Columns = {}
    if direction != "forward" and (terms := droppable(present, bounds.lower)):
        table = candidate.deletions(terms, scoring)
        moves += [Move("-", term) for term in terms]
        if (redundant := np.flatnonzero(table["Df"] == 0)).size:
            return moves[redundant[-1]]
    if terms := addable(present, bounds.upper):
        added = candidate.additions(terms, scoring)
        table = {name: np.append(column, added[name][1:]) for name, column in table.items()} or added
        moves += [Move("+", term) for term in terms]
    if not table:
        return None
    if "Cp" not in table and "AIC" not in table:
        raise _cannot_proceed(UNDEFINED, "It leaves nothing to estimate the dispersion from: start from a smaller one")
    ranked = np.argsort(table["Cp" if "Cp" in table else "AIC"], kind="stable")
    ranked = ranked[table["Df"][ranked] != 0]
    if trace:
        names = [str(moves[row] or UNCHANGED) for row in ranked]
        print(AnovaTable([], names, {name: column[ranked] for name, column in table.items()}))
    return moves[int(ranked[0])]


def _path_table(path: list[tuple[str, int, float, float]], scoring: Scoring) -> pd.DataFrame:
    names = ["Step", "Resid. Df", "Resid. Dev", "Cp" if scoring.scale else "AIC"]
    table = pd.DataFrame(path, pd.RangeIndex(1, len(path) + 1), names)
    table.insert(1, "Df", table["Resid. Df"].diff())
    table.insert(2, "Deviance", table["Resid. Dev"].diff().abs())
    return table
