"""Who was seen at which visit."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.values import Column, Factor, Matrix, array_of, kind_of
from ancova.models.mmrm.term import CovarianceTerm
from ancova.numerics.factored import Array
from ancova.text.numbers import format_number

NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


@dataclass(frozen=True, eq=False)
class Schedule:
    """`subjects`, `groups` and `visits` have a code for each row. `places` has the coordinates of each visit.

    The levels of a factor are one apart. `visit_names` is empty for a spatial structure.
    """

    term: CovarianceTerm
    subjects: Array
    groups: Array
    visits: Array
    places: Array
    group_names: tuple[str, ...]
    visit_names: tuple[str, ...]

    @classmethod
    def of(cls, term: CovarianceTerm, variables: Mapping[str, Column]) -> Schedule:
        """From the term's variables, without missing values. A visit is each of the factor's levels, used or not."""
        subjects = _codes(term.subject, variables[term.subject])
        everyone = Factor(np.zeros_like(subjects), ("",))
        group = everyone if term.group is None else _factor(term.group, variables[term.group], "group")
        groups, group_names = group.codes.astype(np.intp), group.levels
        if term.structure.is_spatial:
            coordinates = np.column_stack([_coordinate(label, variables[label]) for label in term.visits])
            firsts, visits = distinct_rows(coordinates + 0.0)  # adding makes -0 the same as 0
            schedule = cls(term, subjects, groups, visits, coordinates[firsts], group_names, ())
        else:
            visit = _factor(term.visits[0], variables[term.visits[0]], "visit")
            if term.structure.is_ordered and not _has_plain_order(visit):
                raise AncovaError(
                    f"{term.structure.name}() depends on the order of the visits, but those of {term.visits[0]} are in "
                    f"alphabetical order: {listing(visit.levels)}. Give the order in time, with "
                    "pd.Categorical(..., categories=[...], ordered=True)."
                )
            places = np.arange(len(visit.levels), dtype=float)[:, None]
            schedule = cls(term, subjects, groups, visit.codes.astype(np.intp), places, group_names, visit.levels)
        schedule._require_one_row_a_visit(variables)
        return schedule

    @property
    def subject_count(self) -> int:
        return int(self.subjects.max(initial=-1)) + 1

    @property
    def timepoint_count(self) -> int:
        """The count of visits or, for a spatial structure, the most that one subject has."""
        return len(self.visit_names) or int(np.bincount(self.subjects).max())

    def in_order(self) -> Array:
        """The rows by subject, and by visit within each."""
        return np.argsort(self.subjects * len(self.places) + self.visits, kind="stable")

    def _require_one_row_a_visit(self, variables: Mapping[str, Column]) -> None:
        term, order = self.term, self.in_order()
        is_same_subject = np.diff(self.subjects[order]) == 0
        if len(moved := order[1:][is_same_subject & (np.diff(self.groups[order]) != 0)]):
            raise AncovaError(
                f"{term.subject} '{_shown(variables[term.subject], moved[0])}' is in more than one {term.group}. "
                "Each subject must stay in one group: give different subjects different labels."
            )
        if len(repeated := order[1:][is_same_subject & (np.diff(self.visits[order]) == 0)]):
            subject, *visit = (_shown(variables[label], repeated[0]) for label in (term.subject, *term.visits))
            others = len(np.unique(self.subjects[repeated])) - 1
            raise AncovaError(
                f"Time points have to be unique for each subject, but {term.subject} '{subject}' has more than one "
                f"row with {', '.join(term.visits)} {listing(visit)}"
                + (f" (and {others} other subjects repeat a visit). " if others else ". ")
                + "Keep one row for each visit, or fit random effects with lmer()."
            )


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, in their sorted order, and which of them each row is."""
    codes = np.zeros(len(table), dtype=np.int64)
    for column in table.T:
        values, own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + own, return_inverse=True)[1]
    return np.unique(codes, return_index=True)[1], codes


def _codes(label: str, value: Column) -> Array:
    if isinstance(value, Matrix):
        raise AncovaError(f"The subject {label} must be one column, but it is a matrix.")
    return np.unique(array_of(value), return_inverse=True)[1]


def _factor(label: str, value: Column, role: str) -> Factor:
    if not isinstance(value, Factor):
        spatial = ", or use sp_exp() for the distances between times" if role == "visit" else ""
        raise AncovaError(
            f"The {role} variable {label} must be a factor, but it is {kind_of(value)}. Write factor({label}){spatial}."
        )
    return value


def _coordinate(label: str, value: Column) -> Array:
    if not isinstance(value, np.ndarray):
        raise AncovaError(f"sp_exp() needs numeric times, but {label} is {kind_of(value)}. For a factor, use ar1().")
    return value.astype(float)


def _has_plain_order(visit: Factor) -> bool:
    """Text sorts "after" before "before", and "Week 12" before "Week 2", as does astype("category")."""
    if visit.ordered or len(visit.levels) <= 2:
        return True
    parts = [match for level in visit.levels if (match := NUMBERED.fullmatch(level))]
    is_one_series = len({(part[1], part[3]) for part in parts}) == 1
    is_rising = bool((np.diff([float(part[2]) for part in parts]) > 0).all())
    if visit.is_text:
        return len(parts) == len(visit.levels) and is_one_series and is_rising
    return is_rising or not is_one_series or list(visit.levels) != sorted(visit.levels)


def _shown(value: Column, row: int) -> str:
    return value.levels[value.codes[row]] if isinstance(value, Factor) else format_number(array_of(value)[row], 15)
