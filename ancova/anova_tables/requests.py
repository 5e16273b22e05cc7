"""The protocols of fits that test in their own way, and what `Anova` and `linearHypothesis` hand to them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ancova.anova_tables.equations import joint_rhs, read_hypotheses
from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError
from ancova.core.types import Covariance
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable, StrataSummary
from ancova.text.result import Table


@dataclass(frozen=True)
class Request:
    """`statistic` is None if the user named none. `options` has the model's own arguments, if they were given."""

    statistic: str | None
    vcov_: Covariance | None
    options: Mapping[str, Any]

    def refuse(self, case: str, *names: str) -> None:
        """Refuse these options, or "vcov_", if they were given."""
        for name in names:
            if {**self.options, "vcov_": self.vcov_}.get(name) is not None:
                raise AncovaError(f"{name} does not apply to {case}. Leave it out.")


@dataclass(frozen=True)
class TermRequest(Request):
    """A call to `Anova`. `type` is "II" or "III"."""

    type: str

    def choose_statistic(self, *choices: str) -> str:
        """The first is the default."""
        return match_choice("test_statistic", self.statistic or choices[0], choices)


@dataclass(frozen=True)
class HypothesisRequest(Request):
    """A call to `linearHypothesis`, with the hypotheses as the user wrote them."""

    hypotheses: Any
    rhs: Any

    def restrictions(self, names: Sequence[str]) -> tuple[Array, Array]:
        """A row of weights on these coefficients, and a right side, for each hypothesis."""
        equations = read_hypotheses(self.hypotheses, list(names))
        if any(equation.alternative != "two.sided" for equation in equations):
            raise AncovaError("linearHypothesis tests equalities. For a one-sided hypothesis, use glht.")
        return np.array([equation.weights for equation in equations]), joint_rhs(equations, self.rhs)


class TestsTerms(ABC):
    """A fit whose type II and III tables are not the Wald tests that any fit gets."""

    # The arguments of `Anova` that are the model's own.
    term_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def term_tests(self, request: TermRequest) -> Table:
        """The table of `Anova`. `term_tables` and `term_statistics` have the usual parts."""


class TestsHypotheses(ABC):
    """A fit whose `linearHypothesis` is not the Wald test that any fit gets."""

    # The arguments of `linearHypothesis` that are the model's own.
    hypothesis_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def hypothesis_test(self, request: HypothesisRequest) -> Table:
        """The result of `linearHypothesis`. `linear_hypothesis.wald_test` has the usual parts."""


class SplitsVariance(ABC):
    """A fit whose sums of squares give effect sizes."""

    @abstractmethod
    def variance_table(self) -> AnovaTable | StrataSummary:
        """The sums of squares of its terms, and of the error that each is tested against."""
