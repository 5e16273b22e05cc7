"""What a summary is to show. A grid carries these settings, and each call may change them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from ancova.core.arguments import as_items, check_flag, check_level, check_positive, match_choice
from ancova.core.errors import AncovaError, unknown
from ancova.means.keywords import as_names, as_numbers, sort_keywords
from ancova.numerics.adjusted_p import P_ADJUST_METHODS

ADJUSTMENTS = ("tukey", "scheffe", "sidak", "dunnettx", "mvt", *P_ADJUST_METHODS)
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


@dataclass(frozen=True)
class Display:
    """`infer` says whether to show intervals, and whether tests. `side` is -1, 0 or 1."""

    infer: tuple[bool, bool] = (False, False)
    level: float = 0.95
    adjust: str = "none"
    by: tuple[str, ...] = ()
    cross_adjust: str = "none"
    type: str = "link"
    df: float | None = None
    calc: Mapping[str, str] = field(default_factory=dict)
    null: tuple[float, ...] = (0.0,)
    delta: float = 0.0
    side: int = 0
    bias_adjust: bool | None = None
    sigma: float | None = None
    scheffe_rank: float | None = None

    def changed(self, arguments: Mapping[str, Any]) -> Display:
        (given,) = sort_keywords(arguments, CHECKS)
        return replace(self, **{name: CHECKS[name](value) for name, value in given.items()})

    def inherited(self, **changes: Any) -> Display:
        """The settings that pass from a grid to its means or contrasts."""
        kept = ("level", "type", "df", "bias_adjust", "sigma")
        return Display(**{name: getattr(self, name) for name in kept}, **changes)


def _infer(value: Any) -> tuple[bool, bool]:
    flags = [check_flag("infer", flag) for flag in as_items(value)]
    if len(flags) not in (1, 2):
        raise AncovaError("infer takes two flags, for intervals and for tests, such as [True, False].")
    return flags[0], flags[-1]


def _adjustment(argument: str, value: Any, choices: Sequence[str]) -> str:
    by_folded = {choice.lower(): choice for choice in choices}
    matches = [choice for folded, choice in by_folded.items() if folded.startswith(str(value).lower())]
    if len(matches) != 1 or not isinstance(value, str):
        raise unknown(argument, value, choices)
    return matches[0]


def _df(value: Any) -> float | None:
    """As in R, a missing number asks for asymptotic results."""
    if isinstance(value, Real) and math.isnan(value):
        return math.inf
    return None if value is None else check_positive("df", value, may_be_infinite=True)


def _calc(value: Any) -> dict[str, str]:
    if value is not None and not (isinstance(value, Mapping) and all(isinstance(v, str) for v in value.values())):
        raise AncovaError('calc must be a dict of R expressions, such as {"n": ".wgt."}.')
    return {str(name): text for name, text in (value or {}).items()}


def _side(value: Any) -> int:
    return SIDES[match_choice("side", f"{float(value):g}" if isinstance(value, Real) else value, SIDES)]


CHECKS: dict[str, Callable[[Any], Any]] = {
    "infer": _infer,
    "level": lambda value: check_level("level", value),
    "adjust": lambda value: _adjustment("adjust", value, ADJUSTMENTS),
    "by": lambda value: as_names("by", value),
    "cross_adjust": lambda value: _adjustment("cross_adjust", value, ("sidak", *P_ADJUST_METHODS)),
    "type": lambda value: TYPES[match_choice("type", value, TYPES)],
    "df": _df,
    "calc": _calc,
    "null": lambda value: tuple(as_numbers("null", value).tolist()),
    "delta": lambda value: 0.0 if isinstance(value, Real) and value == 0 else check_positive("delta", value),
    "side": _side,
    "bias_adjust": lambda value: check_flag("bias_adjust", value),
    "sigma": lambda value: None if value is None else check_positive("sigma", value),
    "scheffe_rank": lambda value: None if value is None else check_positive("scheffe_rank", value),
}
