"""The models behind the report: with equal slopes, with separate ones, and the test between two of them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.anova_tables.effect_sizes import eta_squared
from ancova.anova_tables.linear_hypothesis import linearHypothesis
from ancova.anova_tables.term_tests import Anova
from ancova.core.errors import AncovaError
from ancova.diagnostics.heteroscedastic import vcovHC
from ancova.formula.formula import Formula
from ancova.models.lm.lm import Lm
from ancova.report.blocks import EFFECT_COLUMNS, EffectTable, NestedTest
from ancova.report.roles import Roles
from ancova.selection.scope import excluding, with_added

CHECK_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class NestedModels:
    """Two nested models, and their test if the data allows one."""

    smaller: Lm
    larger: Lm | None
    test: NestedTest | None

    @property
    def is_significant(self) -> bool:
        return self.test is not None and self.test.p_value < CHECK_ALPHA


@dataclass(frozen=True, eq=False)
class Slopes:
    """`reason` says why `fit` was taken: "test", "asked" or "formula".

    `equality` tests equal slopes. If the formula lets only some slopes differ, `others` tests the rest.
    """

    fit: Lm
    reason: str
    equality: NestedModels | None = None
    others: NestedModels | None = None


def choose_slopes(written: Lm, roles: Roles, slopes: str, robust: bool) -> Slopes:
    if not roles.covariates:
        if slopes == "separate":
            raise AncovaError('slopes="separate" needs a covariate, and the formula has only factors.')
        return Slopes(written, "test")
    own = roles.slope_terms(written.formula)
    if own and slopes == "equal":
        raise AncovaError(
            f'slopes="equal" contradicts the term {":".join(own[0])}, which lets slopes differ. '
            "Take it out of the formula, or leave slopes out."
        )
    margins = dict.fromkeys(part for term in own for part in roles.parts(term))
    equal = written
    if own:
        rest = written.formula.with_terms(excluding(written.formula.terms, own))
        equal = _refit(written, with_added(rest, list(margins)))
    parts = [roles.parts(term) for term in equal.formula.terms]
    crossed = [a + b for a, b in itertools.product([f for f, _ in parts if f], [c for _, c in parts if c])]
    if own and slopes == "auto":
        equality = compare(equal, with_added(equal.formula, own), robust)
        rest_of_slopes = excluding(crossed, own)
        base = equality.larger or written
        others = compare(base, with_added(base.formula, rest_of_slopes), robust) if rest_of_slopes else None
        return Slopes(written, "formula", equality, others)
    equality = compare(equal, with_added(equal.formula, crossed), robust)
    if slopes == "auto":
        return Slopes(equality.larger if equality.larger and equality.is_significant else equal, "test", equality)
    if slopes == "equal":
        return Slopes(equal, "asked", equality)
    return Slopes(equality.larger or _refit(equal, with_added(equal.formula, crossed)), "asked", equality)


def _refit(fit: Lm, formula: Formula) -> Lm:
    if formula.variables.keys() <= fit.design.shapes.keys():
        return fit.refit(fit.rows.recoded(formula))
    return fit.updated(fit.spec.with_formula(formula))


def compare(smaller: Lm, formula: Formula, robust: bool) -> NestedModels:
    """Test the terms that `formula` has beyond those of a fit."""
    try:
        larger = _refit(smaller, formula)
    except AncovaError:  # too many columns
        return NestedModels(smaller, None, None)
    if larger.rank <= smaller.rank or larger.rows.n != smaller.rows.n or larger.is_exact:
        return NestedModels(smaller, larger, None)
    if not robust:
        table = smaller.anova(larger)
        return NestedModels(smaller, larger, NestedTest(table.heading, table.row_names, table.columns))
    if (vcov := robust_covariance(larger)) is None:
        return NestedModels(smaller, larger, None)
    added = np.concatenate([larger.design.columns_of(t) for t in excluding(formula.terms, smaller.formula.terms)])
    table = linearHypothesis(larger, np.eye(larger.rank)[added], vcov_=vcov)
    heading = ["Wald test with HC3 errors", "", f"Model 1: {smaller.formula}", f"Model 2: {formula}"]
    return NestedModels(smaller, larger, NestedTest(heading, table.row_names, table.columns))


def robust_covariance(fit: Lm) -> pd.DataFrame | None:
    """HC3, unless a coefficient is aliased or rests on one row."""
    vcov = None if fit.has_aliased else vcovHC(fit)
    return vcov if vcov is not None and np.isfinite(vcov.to_numpy()).all() else None


def effect_table(fit: Lm, type: str, vcov: Any, level: float) -> EffectTable:
    """Sums of squares, and so effect sizes, do not depend on the covariance that the tests use."""
    if type == "III" and fit.has_aliased:
        raise AncovaError(
            "Type III tests are not defined here, as a cell is empty or a term is redundant. Use type=2, the default."
        )
    plain = Anova(fit, type)
    tests = plain if vcov is None else Anova(fit, type, vcov_=vcov)
    sizes = eta_squared(plain, ci=level, alternative="two.sided", verbose=False)
    columns = {
        "Sum Sq": plain.columns["Sum Sq"],
        "Df": plain.columns["Df"],
        "F value": tests.columns["F value" if vcov is None else "F"],
        "Pr(>F)": tests.columns["Pr(>F)"],
    }
    margins = int(type == "III"), 1  # the rows of the intercept and the residuals
    for name, values in zip(EFFECT_COLUMNS, (sizes.estimates, sizes.lower, sizes.upper)):
        columns[name] = np.pad(values, margins, constant_values=np.nan)
    notes = [*plain.notes, *([] if vcov is None else ["Note: F tests use HC3 errors."])]
    return EffectTable(plain.heading, plain.row_names, columns, notes, sizes=sizes)
