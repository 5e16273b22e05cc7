"""What `ancova` was asked for, checked before any data is read."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from ancova.core.errors import AncovaError
from ancova.models.glm.distributions import Family


@dataclass(frozen=True)
class Plan:
    type: str = "II"
    slopes: str = "auto"
    robust: bool = False
    level: float = 0.95
    subset: str | None = None
    control: str | None = None
    compare: tuple[str, ...] = ()
    weights: str | None = None
    subject: str | None = None
    visit: str | None = None
    cluster: str | None = None
    family: Family | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.subset, str | None):
            raise AncovaError('subset must be a condition such as "age > 30". For other choices, pass just those rows.')
        columns = [("subject", self.subject), ("visit", self.visit), ("cluster", self.cluster)]
        for argument, name in [*(("compare", name) for name in self.compare), *columns]:
            if not isinstance(name, str | None):
                raise AncovaError(f"{argument} takes the name of a column, not a {type(name).__name__}.")
        if (self.subject is None) != (self.visit is None):
            raise AncovaError(
                "subject= and visit= go together. For several rows of a subject that are not visits, write "
                "(1 | subject) in the formula."
            )
        if self.subject is not None and self.subject == self.visit:
            raise AncovaError("subject= and visit= name the same column. One says who was seen, and the other when.")
        if self.robust and self.cluster:
            raise AncovaError("robust=True does not go with cluster=, whose errors are robust already. Leave it out.")

    @property
    def alpha(self) -> float:
        return 1 - self.level

    @property
    def is_robust(self) -> bool:
        return self.robust or self.cluster is not None

    @property
    def given(self) -> dict[str, Any]:
        """The arguments that differ from their defaults, as a caller writes them."""
        given = {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
        return given | ({"type": 3} if "type" in given else {})
