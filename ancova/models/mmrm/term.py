"""The covariance term of a formula, such as us(visit | arm/subject)."""

from __future__ import annotations

from dataclasses import dataclass

from ancova.core.errors import AncovaError
from ancova.formula.formula import Formula
from ancova.models.mmrm.structures import STRUCTURES, Structure


@dataclass(frozen=True)
class CovarianceTerm:
    """The variables, by label. Only a spatial structure has more than one of `visits`."""

    structure: Structure
    visits: tuple[str, ...]
    group: str | None
    subject: str

    @classmethod
    def of(cls, formula: Formula) -> CovarianceTerm:
        if len(formula.bars) != 1 or formula.bars[0].structure is None:
            raise AncovaError(
                'mmrm() needs exactly one covariance structure in its formula, as in "y ~ arm * visit + '
                'us(visit | subject)". For random effects, such as (1 | subject), use lmer().'
            )
        bar = formula.bars[0]
        if bar.structure not in STRUCTURES:
            raise AncovaError(f"mmrm() has no structure {bar.structure}. Use one of: {', '.join(STRUCTURES)}.")
        structure, nesting = STRUCTURES[bar.structure], bar.groups.terms
        visits = tuple(label for term in bar.effects.terms for label in term)
        has_visits = len(visits) == len(bar.effects.terms) > 0 and (structure.is_spatial or len(visits) == 1)
        is_nested = len(nesting[0]) == 1 and len(nesting[-1]) == len(nesting) == len(bar.groups.variables) <= 2
        if bar.is_double or not (has_visits and is_nested):
            raise AncovaError(
                f"Cannot read {bar.label}. Write {structure.name}(visit | subject), or "
                f"{structure.name}(visit | group/subject) for a separate covariance in each group."
            )
        *groups, subject = bar.groups.variables
        if (subject,) in formula.terms:
            raise AncovaError(
                f"The subject {subject} is also a fixed term, which leaves no covariance within subjects to estimate. "
                "Take it out of the fixed terms, or check that the visit stands before the bar."
            )
        return cls(structure, visits, groups[0] if groups else None, subject)

    @property
    def labels(self) -> list[str]:
        return [*self.visits, self.subject, *([self.group] if self.group else [])]

    @property
    def advice(self) -> str:
        """The way out, where the data cannot support this term."""
        if self.structure.simpler is None and self.group is None:
            return "Simplify the fixed terms, or try another structure."
        name = self.structure.simpler or self.structure.name
        return f"Try a simpler structure, such as {name}({', '.join(self.visits)} | {self.subject})."
