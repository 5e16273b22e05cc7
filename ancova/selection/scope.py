"""Which terms may leave or join a model. A term stays while an interaction holds it, and joins after its margins."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ancova.core.errors import AncovaError, listing, unknown
from ancova.fit.protocol import Fit
from ancova.formula.formula import Formula, FormulaLike, Term, is_formula, term_label

Scope = FormulaLike | Sequence[str]


class Range(NamedTuple):
    """The terms that every model of a search has, and those that it may have."""

    lower: tuple[Term, ...]
    upper: tuple[Term, ...]


def excluding(terms: Iterable[Term], others: Iterable[Term]) -> list[Term]:
    """a:b and b:a are one term."""
    excluded = set(map(frozenset, others))
    return [term for term in terms if frozenset(term) not in excluded]


def droppable(terms: Sequence[Term], lower: Sequence[Term] = ()) -> list[Term]:
    free = {term: frozenset(term) for term in excluding(terms, lower)}
    interactions = [members for members in free.values() if len(members) > 1]
    return [term for term, members in free.items() if not any(members < other for other in interactions)]


def addable(terms: Sequence[Term], upper: Sequence[Term]) -> list[Term]:
    absent = {term: frozenset(term) for term in excluding(upper, terms)}
    return [term for term, members in absent.items() if not any(other < members for other in absent.values())]


def with_added(formula: Formula, added: Sequence[Term]) -> Formula:
    """R's update(formula, ~ . + added), which puts the terms in order of degree."""
    variables = list(dict.fromkeys([*formula.variables, *(label for term in added for label in term)]))
    new = [tuple(sorted(term, key=variables.index)) for term in excluding(added, formula.terms)]
    return formula.with_terms(sorted([*formula.terms, *new], key=len))


def with_dropped(formula: Formula, dropped: Term) -> Formula:
    return formula.with_terms(excluding(formula.terms, [dropped]))


def terms_to_drop(formula: Formula, scope: Scope | None) -> list[Term]:
    terms = formula.terms
    if scope is None:
        return droppable(terms)
    own = {frozenset(term): term for term in terms}
    named = _named_terms(formula, scope)
    for term in excluding(named, terms):
        raise unknown("term in scope", term_label(term), map(term_label, terms))
    return [own[frozenset(term)] for term in named]


def terms_to_add(formula: Formula, scope: Scope | None) -> list[Term]:
    if scope is None:
        raise AncovaError('add1() needs a scope: the terms to try, as in add1(fit, "~ . + x + z").')
    terms = formula.terms
    added = addable(terms, _upper(formula, scope)) if is_formula(scope) else _named_terms(formula, scope)
    if not added:
        raise AncovaError('There are no terms in scope for adding to the model. Name some, as in "~ . + x + z".')
    return added


def range_of(formula: Formula, scope: Any) -> Range:
    """step's scope: the largest model, or a dict with the `lower` and `upper` ones."""
    if scope is None:
        return Range((), formula.terms)
    bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
    for name in bounds.keys() - set(Range._fields):
        raise unknown("part of scope", name, Range._fields)
    lower, upper = bounds.get("lower"), bounds.get("upper")
    kept = () if lower is None else _formula_terms(formula, lower)
    if absent := excluding(kept, formula.terms):
        raise AncovaError(
            f"The lower scope has {listing(map(term_label, absent))}, not included in the model. "
            "Start from a model that has all terms of the lower scope."
        )
    return Range(kept, () if upper is None else _upper(formula, upper))


def _upper(formula: Formula, scope: Any) -> tuple[Term, ...]:
    upper = _formula_terms(formula, scope)
    if absent := excluding(formula.terms, upper):
        raise AncovaError(
            f"The upper scope must include the model, but lacks {listing(map(term_label, absent))}. "
            'A dot stands for the terms of the model, as in "~ . + x".'
        )
    return upper


def _formula_terms(formula: Formula, scope: Any) -> tuple[Term, ...]:
    given = scope.formula if isinstance(scope, Fit) else scope  # as in R, a fit stands for its formula
    if not is_formula(given):
        raise AncovaError(f'The scope must be a formula such as "~ . + x + z", not {scope!r}.')
    return formula.updated(given).terms


def _named_terms(formula: Formula, scope: Any) -> list[Term]:
    labels = [scope] if isinstance(scope, str) else scope
    if is_formula(scope) or not isinstance(labels, Iterable):
        return list(_formula_terms(formula, scope))
    return [term for label in labels for term in formula.updated(f"~ {label}").terms]
