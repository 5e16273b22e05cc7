"""The arguments of coxph that do not concern the rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar

import numpy as np

from ancova.core.arguments import check_count, check_flag, check_positive, finite_numbers, match_choice
from ancova.core.errors import AncovaError, unknown
from ancova.models.cox.newton import CoxControl
from ancova.numerics.factored import Array

CONTROL_NAMES = tuple(setting.name for setting in fields(CoxControl))


@dataclass(frozen=True, eq=False)
class CoxSettings:
    """`robust` is None where the data are to decide."""

    ties: str = "efron"
    init: tuple[float, ...] | None = None
    control: CoxControl = field(default_factory=CoxControl)
    singular_ok: bool = True
    robust: bool | None = None
    nocenter: tuple[float, ...] = (-1, 0, 1)

    ARGUMENTS: ClassVar = ("ties", "method", "init", "control", "singular_ok", "robust", "nocenter", *CONTROL_NAMES)

    @property
    def is_efron(self) -> bool:
        return self.ties == "efron"

    def changed(self, arguments: Mapping[str, Any]) -> CoxSettings:
        """The same settings with the user's arguments, checked."""
        if not arguments:
            return self
        changes: dict[str, Any] = {"control": _changed_control(self.control, arguments)}
        for name, value in arguments.items():
            if name in ("ties", "method"):
                changes["ties"] = match_choice(name, "efron" if value is None else value, ("efron", "breslow", "exact"))
            elif name in ("singular_ok", "robust"):
                changes[name] = None if value is None and name == "robust" else check_flag(name, value)
            elif name in ("init", "nocenter"):
                changes[name] = _numbers(name, value) or (None if name == "init" else ())
        return replace(self, **changes)

    def start(self, width: int) -> Array:
        if self.init is not None and len(self.init) != width:
            raise AncovaError(f"Wrong length for init argument: {len(self.init)} values for {width} coefficients.")
        return np.zeros(width) if self.init is None else np.array(self.init)


def _changed_control(control: CoxControl, arguments: Mapping[str, Any]) -> CoxControl:
    given = arguments.get("control") or {}
    if not isinstance(given, Mapping):
        raise AncovaError('control must be a dict such as {"iter_max": 50}, or what coxph_control() returns.')
    values = {str(name).replace(".", "_"): value for name, value in given.items()}
    values |= {name: arguments[name] for name in CONTROL_NAMES if name in arguments}
    for name, value in values.items():
        if name not in CONTROL_NAMES:
            raise unknown("setting in control", name, CONTROL_NAMES)
        if name == "timefix":
            check_flag(name, value)
        elif name == "iter_max":
            check_count(name, value, 0)
        else:
            check_positive(name, value)
    return replace(CoxControl() if "control" in arguments else control, **values)


def _numbers(name: str, value: Any) -> tuple[float, ...]:
    if (numbers := finite_numbers([] if value is None else value)) is None:
        raise AncovaError(f"{name} must hold finite numbers, not {value!r}.")
    return tuple(numbers.ravel().tolist())
