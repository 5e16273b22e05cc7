"""The arguments of survfit that say how to estimate a curve."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from ancova.core.arguments import check_count, check_flag, check_number, match_choice
from ancova.core.errors import AncovaError, unknown
from ancova.models.survival.curve import Confidence


class CurveOptions(TypedDict, total=False):
    se_fit: bool
    conf_int: float
    conf_type: str
    start_time: float
    censor: bool
    type: str


class CurveSettings(NamedTuple):
    """`is_product` is R's stype=1, and `splits_ties` its ctype=2."""

    is_product: bool
    splits_ties: bool
    confidence: Confidence
    start_time: float | None
    censor: bool

    @classmethod
    def of(
        cls, given: Mapping[str, Any], default: tuple[int, int], types: Mapping[str, tuple[int, int]]
    ) -> CurveSettings:
        """`default` is a pair of stype and ctype, and `types` gives the older names of such pairs."""
        for name in given.keys() - (known := {*CurveOptions.__annotations__, "stype", "ctype"}):
            raise unknown("argument of survfit()", name, sorted(known))
        if "type" in given:
            if given.keys() & {"stype", "ctype"}:
                raise AncovaError("type is an older name for stype and ctype together. Give it or them.")
            default = types[match_choice("type", given["type"], types)]
        stype, ctype = (check_count(name, given.get(name, own), 1, 2) for name, own in zip(("stype", "ctype"), default))
        se_fit, censor = (check_flag(name, given.get(name, True)) for name in ("se_fit", "censor"))
        confidence = Confidence.of(se_fit, given.get("conf_int", 0.95), given.get("conf_type", "log"))
        start = check_number("start_time", given["start_time"]) if "start_time" in given else None
        return cls(stype == 1, ctype == 2, confidence, start, censor)
