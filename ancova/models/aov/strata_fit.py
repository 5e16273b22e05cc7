"""An analysis of variance with error strata: one least-squares fit in each stratum of `Error(...)`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.design.building import build_rows
from ancova.design.design import Shape, row_products, term_widths, uses_contrasts_in
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec
from ancova.design.values import Column, Factor, array_of
from ancova.diagnostics.cluster_sums import joint_codes
from ancova.fit.least_squares import working_response
from ancova.fit.protocol import Fit, JointTest, MeansTraits
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Formula, Term, parse_formula
from ancova.models.aov.strata_means import USE_LMER, Combined, combined
from ancova.models.aov.stratify import ErrorTerm, Stratum, is_coarser, split_into_strata
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace, least_squares

CENTRED_CODINGS = ("contr.sum", "contr.helmert", "contr.poly")
R_FOOTNOTE = "Warning: EMMs are biased unless design is perfectly balanced"
ABSENT = 1e-9  # a column is absent from a stratum if no more than this share of its length lies there


class StratumFit(NamedTuple):
    """The fit to the data's projection on one stratum, in which only `n_effects` of the columns are present.

    The others count as aliased. Only what comes from reduced rows applies to the stratum: not residuals by row.
    """

    fit: LinearFit
    n_effects: int


@dataclass(frozen=True, eq=False, repr=False)
class StrataFit(Fit):
    """`rows` has the design of the treatments, and `pooled` fits it without strata.

    `centres` are the means of its columns and of the response. `flaw` says why the strata cannot be combined into one
    set of estimates, if they cannot.
    """

    rows: ModelFrame
    error: Formula
    pooled: LinearFit
    centres: Array
    strata: dict[str, StratumFit]
    flaw: str

    own_arguments = ("tol",)

    @classmethod
    def of(cls, spec: ModelSpec, tol: float) -> Self:
        if "weights" in spec.row_arguments:
            raise AncovaError("weights are not supported in a multistratum aov() fit. Leave out weights or Error().")
        treatments, error = _split_formula(spec.formula)
        return cls._of_rows(build_rows(replace(spec, formula=treatments)), error, tol)

    @classmethod
    def _of_rows(cls, rows: Rows, error: Formula, tol: float) -> Self:
        rows = rows.in_memory("aov with Error()")
        pooled, response, intercept = LinearFit.of(rows, tol), working_response(rows), rows.design.has_intercept
        centres = np.append(rows.matrix.column_sums(), response.sum()) / rows.n
        variables = _error_variables(rows, error)
        terms = [_error_term(variables, term) for term in error.terms]
        shared = tuple(label for label in error.terms[0] if all(label in term for term in error.terms))
        columns_at = partial(_centred_columns, rows, response, centres * intercept)
        strata = split_into_strata(columns_at, len(centres), _groups(variables, shared, rows.n), terms)
        strata[0].df -= intercept  # which has a stratum of its own
        if sum(each.df for each in strata[:-1]) < _width(error, variables, rows.design.shapes, intercept):
            warn("Error() model is singular")
        fits = {name: _fit(pooled, each) for name, each in zip([*error.term_labels, "Within"], strata) if each.df}
        return cls(rows, error, pooled, centres, fits, _flaw(dict(zip(error.term_labels, terms))))

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        return self._of_rows(rows, self.error, own_arguments.get("tol", self.pooled.tol))

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        whole = spec.formula if spec.formula.calls_to("Error") else spec.formula.updated(". ~ .")
        if not whole.calls_to("Error"):
            raise AncovaError("Without Error() this is another kind of fit. Call aov() with the new formula.")
        return self.of(replace(spec, formula=whole), own_arguments.get("tol", self.pooled.tol))

    @property
    def grand_mean(self) -> float | None:
        return float(self.centres[-1]) if self.design.has_intercept else None

    @cached_property
    def _combined(self) -> Combined:
        if not self.design.has_intercept:
            raise AncovaError("Estimates across Error() strata need an intercept. Put it back in the formula.")
        if self.flaw:
            raise AncovaError(f"{self.flaw}, so the Error() strata give no sound means or standard errors. {USE_LMER}")
        return combined({name: each.fit for name, each in self.strata.items()}, self.pooled, self.centres)

    @property
    def beta(self) -> Array:
        return self._combined.beta

    @cached_property
    def covariance_root(self) -> Array:
        return np.hstack(self._combined.roots)

    def df_of(self, functions: Array) -> Array:
        return self._combined.df_of(functions)

    def joint_test(self, functions: Array, rhs: Array | float = 0.0) -> JointTest:
        """Exact within one stratum. Across several it takes the least df of its rows."""
        return super().joint_test(functions, rhs)._replace(denominator_df=float(np.nanmin(self.df_of(functions))))

    @property
    def df_test(self) -> float:
        return float(self._combined.dfs.min())

    @property
    def df_coeftest(self) -> float:
        if len(self._combined.dfs) > 1:
            raise AncovaError("Each Error() stratum has its own df. Use confint() or glht(), or give df=.")
        return self.df_test

    @property
    def wald_statistic(self) -> str:
        return "F"

    @property
    def df_residual(self) -> int:
        return sum(each.fit.df_residual for each in self.strata.values())

    @property
    def kept(self) -> Array:
        return self.pooled.kept

    @property
    def null_space(self) -> NullSpace:
        return self.pooled.null_space

    @property
    def nobs(self) -> int:
        return self.pooled.nobs

    def for_means(self, **options: Any) -> Fit:
        """Under sum-to-zero coding, a stratum's coefficients are effects averaged over the strata below it."""
        shapes = {label: self.design.shapes[label] for label in self.formula.used_variables}
        changed = [label for label, shape in shapes.items() if shape.levels and shape.contrasts not in CENTRED_CODINGS]
        if not changed:
            return self
        warn("Note: re-fitting model with sum-to-zero contrasts")
        return self.refit(self.rows.recoded(contrasts=dict.fromkeys(changed, "contr.sum")))

    @property
    def means_traits(self) -> MeansTraits:
        """R's footnote goes with R's numbers. Where those are biased, these are not."""
        return MeansTraits(notes=(R_FOOTNOTE,) if self._combined.is_plain else ())


def _flaw(terms: dict[str, ErrorTerm]) -> str:
    """The errors in a stratum must have one variance, and the first stratum's must be that of the grand mean."""
    first, top = next(iter(terms.items()))
    for name, term in terms.items():
        sizes = np.bincount(term.groups)
        if np.ptp(sizes[sizes > 0]):
            return f"The units of {name} have unequal numbers of rows, as when some are missing"
        if not is_coarser(top.groups, term.groups):
            return f"The units of {name} do not lie within those of {first}"
    return ""


def _split_formula(formula: Formula) -> tuple[Formula, Formula]:
    """The treatments, with the error's variables among their own so that both use the same rows; and the error."""
    (label, node), *others = formula.calls_to("Error").items()
    if others:
        raise AncovaError(f"there are {len(others) + 1} Error terms: only 1 is allowed. Join them: Error(a + b).")
    error = parse_formula(f"~ {deparse(node.arguments[0][1])}") if len(node.arguments) == 1 else None
    if error is None or not error.terms or [term for term in formula.terms if label in term] != [(label,)]:
        raise AncovaError('Error() must be a term of its own that names the strata: "y ~ a + Error(subject/a)".')
    variables = {name: each for name, each in formula.variables.items() if name != label}
    return replace(formula.ignoring([(label,)]), variables=variables | error.variables), error


def _error_variables(rows: ModelFrame, error: Formula) -> dict[str, Column]:
    """Numbers name units, as a subject's does. A covariate of the model is a slope within them: Error(id/day)."""
    variables = {label: rows.variables[label] for label in error.variables}
    slopes = rows.spec.formula.used_variables.keys() - set(error.terms[0])
    for label, value in variables.items():
        if not isinstance(value, Factor) and label not in slopes:
            distinct, codes = np.unique(array_of(value), axis=0, return_inverse=True)
            variables[label] = Factor(codes.ravel(), tuple(map(str, range(len(distinct)))))
    return variables


def _centred_columns(rows: ModelFrame, response: Array, centres: Array, positions: Array) -> Array:
    block = rows.matrix.take(positions).dense(spare_columns=1)
    block[:, -1] = response[positions]
    return block - centres


def _error_term(variables: dict[str, Column], term: Term) -> ErrorTerm:
    values = [variables[label] for label in term]
    n = len(array_of(values[0]))
    numerics = [np.reshape(array_of(each), (n, -1)).astype(float) for each in values if not isinstance(each, Factor)]
    return ErrorTerm(_groups(variables, term, n), row_products(numerics[::-1]) if numerics else None)


def _groups(variables: dict[str, Column], labels: Term, n: int) -> Array:
    """Number the rows' combinations of those of the variables that are factors."""
    factors = [value.codes for label in labels if isinstance(value := variables[label], Factor)]
    return joint_codes(factors, n)[0] if factors else np.zeros(n, dtype=np.intp)


def _width(error: Formula, variables: dict[str, Column], shapes: dict[str, Shape], intercept: bool) -> int:
    """How many columns R's matrix for the error model has, beside the intercept."""
    shapes = shapes | {label: Shape(each.levels) for label, each in variables.items() if isinstance(each, Factor)}
    return sum(term_widths(uses_contrasts_in(error.terms, shapes, intercept), shapes).values())


def _fit(pooled: LinearFit, stratum: Stratum) -> StratumFit:
    is_present = np.append((np.linalg.norm(stratum.triangle, axis=0) > ABSENT * pooled.solved.norms)[:-1], True)
    solved = least_squares(stratum.triangle * is_present, pooled.tol)
    return StratumFit(replace(pooled, solved=solved, n_weighted=stratum.df), int(is_present[:-1].sum()))
