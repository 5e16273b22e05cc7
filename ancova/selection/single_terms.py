"""drop1, add1 and extractAIC: a model beside those that differ from it by one term."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, unknown
from ancova.core.types import Data
from ancova.fit.neighbours import Candidate, Scoring, SelectableFit
from ancova.fit.protocol import Fit, require_kind
from ancova.formula.formula import Term
from ancova.numerics.factored import Array
from ancova.selection.scope import Scope, excluding, terms_to_add, terms_to_drop, with_added
from ancova.text.anova_table import AnovaTable


def starting_point(
    function: str, object: Fit, scoring: Scoring, data: Data | None = None, **options: Any
) -> tuple[Candidate, Scoring]:
    """The fit as a candidate, and the scoring with the name of its test completed."""
    needed = "a way to compare the model with those of more or fewer terms"
    fit = require_kind(function, object, SelectableFit, needed)
    for name in options.keys() - set(fit.drop1_options):
        raise unknown("argument", name, ("scope", *vars(scoring), *fit.drop1_options))
    candidate = (fit if data is None else fit.updated(fit.spec.with_formula(fit.formula, data))).candidate(**options)
    if scoring.scale and not candidate.takes_scale:
        raise AncovaError(
            f"scale is an error variance, which a {type(fit).__name__} fit does not have. Leave it out of {function}()."
        )
    return candidate, replace(scoring, test=match_choice("test", scoring.test, candidate.tests))


def reaching(candidate: Candidate, terms: Sequence[Term]) -> Candidate:
    """The candidate, ready to take on any of these terms."""
    absent = excluding(terms, candidate.formula.terms)
    return candidate.within(with_added(candidate.formula, absent)) if absent else candidate


@public
def extractAIC(fit: Fit, scale: float = 0, k: float = 2) -> Array:
    """The count of parameters and the criterion that `step` minimizes. For lm it differs from `AIC` by a constant.

    Parameters
    ----------
    fit : fit
        A fit.
    scale : float, default 0
        A known error variance, which makes the criterion Mallows' Cp; or 0.
    k : float, default 2
        The penalty for each parameter. `log(n)` gives BIC.

    Returns
    -------
    ndarray
        The count of parameters, and the criterion.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> extractAIC(lm("mpg ~ wt", load_dataset("mtcars"))).round(2).tolist()
    [2.0, 73.22]
    """
    candidate, scoring = starting_point("extractAIC", fit, Scoring(scale, k))
    return np.array(candidate.score(scoring))


@public
def drop1(
    object: Fit, scope: Scope | None = None, scale: float = 0, *, test: str = "none", k: float = 2, **options: str
) -> AnovaTable:
    """Compare a model with each one that lacks one of its terms.

    Parameters
    ----------
    object : fit
        A fit.
    scope : str or list of str, optional
        The terms to drop, as a formula or a list; by default, every term that no interaction contains.
    scale : float, default 0
        A known error variance, which turns AIC into Mallows' Cp; or 0.
    test : str, default "none"
        "none", "Chisq" or "F", and for a glm also "LRT" or "Rao".
    k : float, default 2
        The penalty for each parameter. `log(n)` gives BIC.
    **options : str
        Arguments that are the model's own, such as a mixed model's `ddf`.

    Returns
    -------
    AnovaTable
        A row for the model itself, and one for each term.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> drop1(lm("gamble ~ sex + income + status", load_dataset("teengamb")))["AIC"].round(1).to_dict()
    {'<none>': 298.2, 'sex': 305.1, 'income': 316.1, 'status': 296.6}
    """
    candidate, scoring = starting_point("drop1", object, Scoring(scale, k, test), None, **options)
    terms = terms_to_drop(candidate.formula, scope)
    return candidate.table("Single term deletions", terms, candidate.deletions(terms, scoring), scoring)


@public
def add1(
    object: Fit,
    scope: Scope | None = None,
    scale: float = 0,
    test: str = "none",
    *,
    k: float = 2,
    data: Data | None = None,
) -> AnovaTable:
    """Compare a model with each one that has one more term.

    Parameters
    ----------
    object : fit
        A fit.
    scope : str or list of str, optional
        The terms to try: a list, or the largest model as a formula, of which those are tried whose margins are present.
    scale, test, k : float, optional
        As in `drop1`.
    data : DataFrame or dict, optional
        The table that holds the further columns, for a fit that was pickled.

    Returns
    -------
    AnovaTable
        A row for the model itself, and one for each term.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> add1(lm("gamble ~ sex + income", load_dataset("teengamb")), "~ .^2 + verbal")["Df"].dropna().to_dict()
    {'verbal': 1.0, 'sex:income': 1.0}
    """
    candidate, scoring = starting_point("add1", object, Scoring(scale, k, test), data)
    terms = terms_to_add(candidate.formula, scope)
    additions = reaching(candidate, terms).additions(terms, scoring)
    return candidate.table("Single term additions", terms, additions, scoring)
