"""What a summary is to show. A grid carries these settings, and each call may change them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Annotated, Any, Self

from ancova.core.arguments import as_items, check_flag, check_level, check_positive, match_choice
from ancova.core.errors import AncovaError, unknown
from ancova.core.types import Vector
from ancova.means.keywords import as_names, as_numbers
from ancova.numerics.adjusted_p import P_ADJUST_METHODS

ADJUSTMENTS = ("tukey", "scheffe", "sidak", "dunnettx", "mvt", *P_ADJUST_METHODS)
BIAS_SETTINGS = ("bias_adjust", "sigma")  # they concern means, whose ratios stay as they are
TYPES = {
    **dict.fromkeys(("link", "lp", "linear.predictor"), "link"),
    **dict.fromkeys(("response", "scale"), "response"),
    **dict.fromkeys(("unlink", "mu"), "unlink"),
}
SIDES = {
    **dict.fromkeys(("-1", "-", "<", "left", "nonsuperiority"), -1),
    **dict.fromkeys(("1", "+", ">", "right", "noninferiority"), 1),
    **dict.fromkeys(("0", "2", "!=", "two-sided", "both", "equivalence", "="), 0),
}


def _infer(argument: str, value: Any) -> tuple[bool, bool]:
    flags = [check_flag(argument, flag) for flag in as_items(value)]
    if len(flags) not in (1, 2):
        raise AncovaError("infer takes two flags, for intervals and for tests, such as [True, False].")
    return flags[0], flags[-1]


def _adjustment(argument: str, value: Any) -> str:
    choices = ADJUSTMENTS if argument == "adjust" else ("sidak", *P_ADJUST_METHODS)
    matches = [choice for choice in choices if isinstance(value, str) and choice.lower().startswith(value.lower())]
    if len(matches) != 1:
        raise unknown(argument, value, choices)
    return matches[0]


def _positive(argument: str, value: Any) -> float | None:
    return None if value is None else check_positive(argument, value)


def _df(argument: str, value: Any) -> float | None:
    """As in R, a missing number asks for asymptotic results."""
    return math.inf if isinstance(value, Real) and not value < math.inf else _positive(argument, value)


def _calc(argument: str, value: Any) -> dict[str, str]:
    if value is not None and not (isinstance(value, Mapping) and all(isinstance(v, str) for v in value.values())):
        raise AncovaError(f'{argument} must be a dict of R expressions, such as {{"n": ".wgt."}}.')
    return {str(name): text for name, text in (value or {}).items()}


def _delta(argument: str, value: Any) -> float:
    return 0.0 if isinstance(value, Real) and value == 0 else check_positive(argument, value)


def _side(argument: str, value: Any) -> int:
    return SIDES[match_choice(argument, f"{float(value):g}" if isinstance(value, Real) else value, SIDES)]


@dataclass(frozen=True)
class Display:
    """Each setting is annotated with the function that reads a user's value for it.

    `infer` says whether to show intervals, and whether tests. `side` is -1, 0 or 1.
    """

    infer: Annotated[tuple[bool, bool], _infer] = (False, False)
    level: Annotated[float, check_level] = 0.95
    adjust: Annotated[str, _adjustment] = "none"
    by: Annotated[tuple[str, ...], as_names] = ()
    cross_adjust: Annotated[str, _adjustment] = "none"
    type: Annotated[str, lambda argument, value: TYPES[match_choice(argument, value, TYPES)]] = "link"
    df: Annotated[float | None, _df] = None
    calc: Annotated[Mapping[str, str], _calc] = field(default_factory=dict)
    null: Annotated[Vector, as_numbers] = (0.0,)
    delta: Annotated[float, _delta] = 0.0
    side: Annotated[int, _side] = 0
    bias_adjust: Annotated[bool | None, check_flag] = None
    sigma: Annotated[float | None, _positive] = None
    scheffe_rank: Annotated[float | None, _positive] = None

    def changed(self, given: Mapping[str, Any]) -> Self:
        return replace(self, **{name: CHECKS[name](name, value) for name, value in given.items()})

    def inherited(self, **changes: Any) -> "Display":
        """The settings that pass from a grid to its means or contrasts."""
        return Display(level=self.level, type=self.type, df=self.df, bias_adjust=self.bias_adjust, **changes)


CHECKS = {name: hint.__metadata__[0] for name, hint in Display.__annotations__.items()}
