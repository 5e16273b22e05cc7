"""car's tests of several responses: type II and III tables, also with terms within subjects, and linear hypotheses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ancova.anova_tables.recoding import Recoding
from ancova.anova_tables.requests import HypothesisRequest, TermRequest
from ancova.anova_tables.term_statistics import term_columns
from ancova.anova_tables.term_tables import recoding_notes
from ancova.core.arguments import as_items, finite_numbers, match_choice
from ancova.core.errors import AncovaError, look_up
from ancova.design.design import INTERCEPT
from ancova.design.values import Matrix
from ancova.models.multivariate.contrasts import response_columns, within_terms
from ancova.models.multivariate.fit import MultivariateFit, regress
from ancova.models.multivariate.hypotheses import STATISTICS, Hypothesis
from ancova.models.multivariate.results import Effect, MultivariateHypothesis, MultivariateTests
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute, without_response

CENTRED = 1e-6  # of a covariate's root mean square: a mean this small is zero but for rounding
WITHIN_OPTIONS = ("idata", "idesign", "icontrasts")


def term_tests(fit: MultivariateFit, request: TermRequest) -> MultivariateTests:
    request.refuse("Anova() of several responses", "vcov_")
    within = within_terms(request.options, len(fit.responses))
    if not within:
        request.refuse("tests without idata", "icontrasts")
        fit.error.require_full_rank()
    return tests_of_terms(fit, request.type, within, request.choose_statistic(*STATISTICS))


def tests_of_terms(
    fit: MultivariateFit, type: str, within: Mapping[str, Matrix], statistic: str, notes: Sequence[str] = ()
) -> MultivariateTests:
    """Each term between subjects is tested on the contrasts of each term within them.

    The main effect of the latter is then the intercept of its contrasts. For type III that must be the average over
    groups, at the covariates' means, and not the first group with each covariate at zero.
    """
    fit.require_testable()
    is_crossed = bool(within.keys() - {INTERCEPT})
    recoding, columns = Recoding.of(fit.rows, type, are_all_crossed=is_crossed), fit.reduced_columns
    notes = [*notes, *recoding_notes(recoding.factors)]
    if recoding.factors:
        columns = np.linalg.solve(recoding.column_map().T, columns.T).T
    if is_crossed and type == "III" and fit.design.has_intercept:
        columns, moved = _centred(fit, columns)
        notes += centring_notes(moved)
    between = []
    for term in term_columns(fit.formula, fit.design.assign, type, intercept=bool(within) or type == "III"):
        own = columns[:, [*term.kept, *term.tested]]
        kept = without_response(own, fit.tol).kept
        root = regress(own[:, kept], fit.reduced_responses).effects[kept >= len(term.kept)]
        between.append(Hypothesis(root, len(root), term.name, fit.error))
    if not between:
        raise AncovaError("The model has no term to test.")
    crossed = [Effect(each, name, contrasts) for name, contrasts in within.items() for each in between]
    effects = crossed or [Effect(each, INTERCEPT, None) for each in between]
    return MultivariateTests.of(effects, fit, type, statistic, notes)


def centring_notes(covariates: list[str]) -> list[str]:
    return [f"Note: tested at the mean of {', '.join(covariates)}, and not at zero."] if covariates else []


def _centred(fit: MultivariateFit, columns: Array) -> tuple[Array, list[str]]:
    """The first row of the triangle holds the columns' means, and nothing else of the intercept."""
    columns, moved = columns.copy(), []
    for term, label in zip(fit.formula.terms, fit.formula.term_labels):
        own = fit.design.columns_of(term)
        is_off_centre = np.abs(columns[0, own]) > CENTRED * np.linalg.norm(columns[:, own], axis=0)
        if not fit.design.codings[term] and is_off_centre.any():
            columns[0, own] = 0
            moved.append(label)
    return columns, moved


def hypothesis_test(fit: MultivariateFit, request: HypothesisRequest) -> MultivariateHypothesis:
    request.refuse("linearHypothesis() of several responses", "vcov_")
    statistics = [match_choice("test", name, STATISTICS) for name in as_items(request.statistic) or STATISTICS]
    contrasts, kept = _chosen_contrasts(fit, request), fit.factored.kept
    transform = np.eye(len(fit.responses)) if contrasts is None else contrasts.values
    weights, written = replace(request, rhs=None).restrictions([fit.design.names[column] for column in kept])
    values = weights @ fit.coefficient_matrix[kept] @ transform
    gaps = values - (written[:, None] if request.rhs is None else _rhs_matrix(request.rhs, written, values.shape))
    spread = without_response((weights @ fit.factored.root[kept]).T, fit.tol)
    if spread.rank < len(weights):
        raise AncovaError(
            f"Only {spread.rank} of these {len(weights)} hypotheses can be tested. Leave out those that repeat others."
        )
    error = fit.error.transformed(transform)
    error.require_full_rank()
    root = back_substitute(spread.factor, gaps, transposed=True)
    hypothesis = Hypothesis(root, len(weights), str(request.options.get("title", "")), error)
    return MultivariateHypothesis(hypothesis, fit.headings(), contrasts, statistics)


def _rhs_matrix(given: object, written: Array, shape: tuple[int, ...]) -> Array:
    """`written` are the constants in the equations themselves."""
    if written.any():
        raise AncovaError("Give the right sides in the equations or in rhs, but not in both.")
    rhs = finite_numbers(given)
    if rhs is not None and rhs.size == 1:
        return rhs.ravel()
    if rhs is None or rhs.squeeze().shape != tuple(size for size in shape if size > 1):
        raise AncovaError(f"rhs must have the shape {shape}: hypotheses by responses.")
    return rhs.reshape(shape)


def _chosen_contrasts(fit: MultivariateFit, request: HypothesisRequest) -> Matrix | None:
    options, count = request.options, len(fit.responses)
    if options.get("P") is not None:
        request.refuse("a test with P", *WITHIN_OPTIONS, "iterms")
        return response_columns("P", options["P"], count)
    within, names = within_terms(options, count), as_items(options.get("iterms"))
    if bool(within) != bool(names):
        raise AncovaError("Give idata, idesign and iterms together: iterms names the terms of idesign to test.")
    terms = [look_up("term in iterms", name, within) for name in names]
    if not terms:
        return None
    return Matrix(np.hstack([term.values for term in terms]), tuple(name for term in terms for name in term.names))
