"""Whether the data can support a covariance structure, and which visits are at fault if not."""

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.models.mmrm.blocks import Block
from ancova.models.mmrm.likelihood import Derivatives
from ancova.models.mmrm.schedule import Schedule
from ancova.numerics.factored import Array

MAX_VISITS, MAX_PARAMETERS, MAX_ENTRIES = 100, 1500, 10_000_000
NO_INFORMATION = 1e-9


def require_size(schedule: Schedule) -> None:
    term, visits, groups = schedule.term, len(schedule.places), len(schedule.group_names)
    if not term.structure.is_by_distance and visits > MAX_VISITS:
        raise AncovaError(
            f"{term.visits[0]} has {visits} levels, and {term.structure.name}() takes at most {MAX_VISITS} visits. "
            "Check that the visit stands before the bar, or use cs(), ar1() or sp_exp()."
        )
    if (count := groups * term.structure.count(visits)) > MAX_PARAMETERS:
        raise AncovaError(
            f"That would be {count} variance parameters, and the limit is {MAX_PARAMETERS}. {term.advice}"
        )
    sizes = np.bincount(schedule.subjects)
    if sizes.max() > MAX_VISITS and sizes @ sizes > MAX_ENTRIES:
        raise AncovaError(
            f"One {term.subject} has {sizes.max()} rows, and the subjects' covariance matrices would have more than "
            f"{MAX_ENTRIES:,} entries, which is the limit for such long series. Fit random effects with lmer()."
        )


def require_attendance(schedule: Schedule, blocks: list[Block]) -> None:
    """Each parameter of each group must belong to a visit, or to a pair of visits, that someone attended."""
    term = schedule.term
    for group in range(len(schedule.group_names)):
        own, where = [block for block in blocks if block.group == group], _where(schedule, group)
        is_seen = [((block.exponents != 0) & _pairs_seen(block)).any(axis=(1, 2, 3)) for block in own]
        if np.any(is_seen, axis=0).all():
            continue
        if all((block.visits >= 0).sum(axis=1).max() < 2 for block in own):
            raise AncovaError(
                f"No {term.subject}{where} has more than one visit, so there is no correlation to estimate. Use lm()."
            )
        attended = np.bincount(schedule.visits[schedule.groups == group], minlength=len(schedule.places))
        if not attended.all():
            absent = [name for name, count in zip(schedule.visit_names, attended) if not count]
            raise AncovaError(f"No subject{where} attended {term.visits[0]} {listing(absent)}. {term.advice}")
        pairs = np.argwhere(np.triu(own[0].exponents[np.argmin(is_seen[0]), 0]))
        first, second = (schedule.visit_names[visit] for visit in pairs[np.argmin(pairs[:, 1] - pairs[:, 0])])
        raise AncovaError(
            f"No subject{where} attended both {term.visits[0]} '{first}' and '{second}', so {term.structure.name}() "
            f"cannot estimate their covariance. {term.advice}"
        )


def _pairs_seen(block: Block) -> Array:
    return block.pairs if block.structure.is_by_distance else block.pairs.max(axis=0)


def require_information(schedule: Schedule, derivatives: Derivatives) -> None:
    """The means may leave nothing to estimate a variance from, as at a visit with one subject."""
    scales = np.sqrt(derivatives.attainable)
    if not np.linalg.eigvalsh(derivatives.expected / np.outer(scales, scales))[0] > NO_INFORMATION:
        raise failure(schedule, "The data cannot determine all of the variance parameters")


def failure(schedule: Schedule, cause: str) -> AncovaError:
    """The error for a fit that failed, with the visits about which the data say least."""
    term, names = schedule.term, schedule.visit_names
    weakest = f"There are {schedule.subject_count} subjects."
    if 1 < len(names) <= MAX_VISITS:
        attended = np.zeros((schedule.subject_count, len(names)))
        attended[schedule.subjects, schedule.visits] = 1
        members = (np.unique(schedule.subjects[schedule.groups == group]) for group in range(len(schedule.group_names)))
        together = np.array([attended[own].T @ attended[own] for own in members]) - np.eye(len(names)) / 2
        group, first, second = np.unravel_index(together.argmin(), together.shape)
        count = int(np.ceil(together.min()))
        visits = f"'{names[first]}'" + ("" if first == second else f" and '{names[second]}' together")
        weakest = f"The fewest subjects ({count}{_where(schedule, int(group))}) attended {term.visits[0]} {visits}."
    return AncovaError(f"{cause} of {term.structure.name}(). {weakest} {term.advice}")


def _where(schedule: Schedule, group: int) -> str:
    return "" if schedule.term.group is None else f" in {schedule.term.group} '{schedule.group_names[group]}'"
