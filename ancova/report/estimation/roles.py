"""What each variable of the formula is to the analysis: a factor that makes groups, or a covariate."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ancova.core.errors import AncovaError, listing, unknown
from ancova.design.columns import label_of
from ancova.design.functions.arithmetic import NUMPY_SPELLINGS, ROW_BY_ROW
from ancova.design.rows import ModelFrame
from ancova.design.values import Factor
from ancova.design.variable_levels import PLAIN_NUMBER
from ancova.formula.expressions.deparse import quote_name
from ancova.formula.expressions.syntax import Call, walk
from ancova.formula.formula import Formula, Term
from ancova.means.predictors import Predictor, data_nodes, predictors_of
from ancova.report.plan import Plan
from ancova.text.wording import Format, number

FEW_VALUES = 6
MAX_CODES = 12
MAX_LEVELS = 100
MAX_CELLS = 1_000


@dataclass(frozen=True, eq=False)
class Roles:
    """`factors` and `covariates` map each variable's label, such as log(x), to the columns of data that it reads.

    `frame` has the rows and variables of every model in the report, but the columns of the formula as written.
    `compared` has, for each factor whose groups are compared, its label and those of the factors it interacts with.
    """

    frame: ModelFrame
    factors: dict[str, str]
    covariates: dict[str, tuple[str, ...]]
    columns: dict[str, Predictor]
    compared: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def of(cls, frame: ModelFrame) -> Roles:
        formula, columns = frame.spec.formula, predictors_of(frame, {None: MAX_CODES})
        reads = {v: tuple(data_nodes(node, frame)) for v, node in formula.used_variables.items()}
        covariates = {label: names for label, names in reads.items() if not isinstance(frame.variables[label], Factor)}
        factors = {label: _grouping_column(frame, label, reads, columns) for label in reads if label not in covariates}
        for label, names in covariates.items():
            if not names or any(columns[name].is_factor or len(columns[name].moments) != 1 for name in names):
                raise AncovaError(
                    f"The covariate {label} is not made from plain number columns, so it has no mean to adjust to. "
                    "Put its values in the data as a column, and name that in the formula."
                )
        return cls(frame, factors, covariates, columns)

    def comparing(self, plan: Plan) -> Roles:
        """With the factors that were named; or by default one of each set that interacts, unless it is too large."""
        formula, labels = self.frame.spec.formula, {name: label for label, name in self.factors.items()}
        visit, sets = labels.pop(plan.visit or "", None), self._factor_sets(formula)
        if not labels:
            raise AncovaError(f"The formula has no factor beside the visit {plan.visit}, so no groups to compare.")
        for name in plan.compare:
            if name not in labels and (name == visit or name not in self.factors):
                raise unknown("factor in compare", name, labels)
        leads = [labels.get(name, name) for name in dict.fromkeys(plan.compare)]
        if not leads:
            # Within a set: the first whose slopes differ; else one that is nested in the others; else the first.
            order = {v: (not self.slope_terms(formula, v), (v,) in formula.terms) for v in labels.values()}
            firsts = (min(each, key=order.__getitem__) for each in sets.values())
            leads = list(order)[:1] if visit else list(dict.fromkeys(firsts))
        tied = [sorted(sets[lead], key=lambda v: (v != lead, v == visit)) for lead in leads]
        compared = tuple(tuple(each) for each in tied if self._is_comparable(each))
        if len(compared) < max(1, len(leads) * bool(plan.compare)):
            raise AncovaError(
                f"There are too many groups to compare in pairs: the limits are {MAX_LEVELS} levels and {MAX_CELLS:,} "
                "cells. Is a factor an ID? Otherwise use lm(), Anova() and emmeans()."
            )
        first = self.factors[compared[0][0]]
        if plan.control is not None and plan.control not in self.labels(first):
            owners = [name for name in labels if plan.control in self.labels(name)]
            raise AncovaError(
                f"control '{plan.control}' is not a level of {first}, which has {listing(self.labels(first))}."
                + (f' It is one of {owners[0]}: give compare="{owners[0]}".' if owners else "")
            )
        return replace(self, compared=compared)

    def _is_comparable(self, labels: Sequence[str]) -> bool:
        sizes = [len(self.columns[self.factors[label]].levels) for label in labels]
        return sizes[0] <= MAX_LEVELS and math.prod(sizes) <= MAX_CELLS

    @property
    def first(self) -> str:
        """The label of the factor that the report is about."""
        return self.compared[0][0]

    def labels(self, factor: str) -> list[str]:
        return list(map(label_of, self.columns[factor].levels))

    def level_named(self, text: str) -> str:
        """A number may be spelled as the file has it, such as 0.0 for the level 0."""
        is_level = any(text in self.labels(factor) for factor in self.factors.values())
        return text if is_level or not PLAIN_NUMBER.fullmatch(text) else label_of(float(text))

    @property
    def covariate_columns(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.covariates.values() for name in names))

    def parts(self, term: Term) -> tuple[Term, Term]:
        """A term's factors, and its covariates."""
        return tuple(v for v in term if v in self.factors), tuple(v for v in term if v in self.covariates)

    def slope_terms(self, formula: Formula, factor: str) -> list[Term]:
        """The terms that let slopes differ between the groups of a factor, given by its label."""
        return [term for term in formula.terms if factor in term and self.parts(term)[1]]

    def _factor_sets(self, formula: Formula) -> dict[str, list[str]]:
        """For each factor, all that interactions tie it to, in the order of the formula."""
        sets = {label: [label] for label in self.factors}
        for term in formula.terms:
            tied = [label for label in self.factors if not set(sets[label]).isdisjoint(term)]
            sets |= dict.fromkeys(tied, tied)
        return sets

    def values(self, column: str) -> np.ndarray:
        return self.columns[column].values_in(self.frame)

    def held_at(self, column: str) -> tuple[float, ...]:
        """Where emmeans holds a covariate: at its mean or, if it has just two values, at both."""
        predictor = self.columns[column]
        is_binary = predictor.present is not None and len(predictor.present) == 2
        return predictor.levels if is_binary else (float(predictor.moments[0].mean),)

    def shown(self, column: str) -> Format:
        """The format for values of a covariate."""
        moments = self.columns[column].moments[0]
        return lambda value: number(value, (moments.high - moments.low) / 10)

    def cell_codes(self, names: Iterable[str]) -> np.ndarray:
        """Each row's combination of these factor columns, the first varying fastest as in emmeans."""
        columns = [self.columns[name] for name in names]
        codes, sizes = [each.codes_in(self.frame) for each in columns], [len(each.levels) for each in columns]
        return np.ravel_multi_index(codes, sizes, order="F")

    def sole_variable(self, column: str) -> str | None:
        """The label through which a covariate has one slope: x or log(x), but none for poly(x, 2) or x + I(x^2)."""
        labels = [label for label, names in self.covariates.items() if column in names]
        is_sole = len(labels) == 1 and len(self.covariates[labels[0]]) == 1
        return labels[0] if is_sole and len(self.frame.design.shapes[labels[0]].suffixes) == 1 else None

    def slope_variable(self, column: str) -> str | None:
        """What a covariate has a constant slope on, as emtrends names it: x or log(x). None for a curve."""
        label = self.sole_variable(column)
        if label is None:
            return None
        node = self.frame.spec.formula.variables[label]
        functions = {NUMPY_SPELLINGS.get(part.function, part.function) for part in walk(node) if isinstance(part, Call)}
        if label in (quote_name(column), f"scale({quote_name(column)})"):
            return column
        return label if functions <= {"I", "log", *ROW_BY_ROW} else None

    def suspected_codes(self) -> list[str]:
        """Plain covariates that look like groups: a few repeated values, or 1, 2, 3... equally often."""
        plain = [name for name in self.covariate_columns if self.sole_variable(name) == quote_name(name)]
        return [name for name in plain if self._looks_coded(name)]

    def _looks_coded(self, name: str) -> bool:
        present = self.columns[name].present
        if present is None or self.frame.n < 2 * len(present):
            return False
        is_numbered = present[0] in (0, 1) and bool((np.diff(present) == 1).all())
        counts = np.bincount(self.columns[name].codes_in(self.frame))
        return counts.min() > 1 if len(present) <= FEW_VALUES else is_numbered and not np.ptp(counts)


def _grouping_column(
    frame: ModelFrame, label: str, reads: dict[str, tuple[str, ...]], columns: dict[str, Predictor]
) -> str:
    names: Sequence[str] = reads[label]
    levels = frame.design.levels_of(label)
    if len(names) != 1 or not columns[names[0]].is_factor or len(columns[names[0]].levels) > len(levels):
        raise AncovaError(
            f"The groups of {label} are not the values of one column, so they have no adjusted means of their own. "
            "Put the groups in the data as a column, and name that in the formula."
        )
    if len(columns[names[0]].levels) < 2:
        raise AncovaError(f"{label} has one value in the rows used, so there are no groups to compare.")
    if others := [other for other, read in reads.items() if other != label and names[0] in read]:
        raise AncovaError(f"{names[0]} enters the formula both as {label} and as {others[0]}. Keep one of them.")
    return names[0]
