"""A power calculation: solve for whichever quantity was left out, and print it as R's "power.htest"."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ancova.core.arguments import finite_numbers, public
from ancova.core.errors import AncovaError, listing, look_up
from ancova.numerics.factored import Array
from ancova.text.numbers import format_numbers
from ancova.text.result import Table

MAX_DOUBLINGS = 60
ROOT_TOLERANCE = 1e-15
BROOM_COLUMNS = ("n", "delta", "sd", "sig.level", "power", "p1", "p2")


class Domain(NamedTuple):
    """The interval in which a quantity must lie, which is open unless `has_ends`.

    A search for it runs from `low` to `high`, or between the ends of `search`, which may start at the value of another
    quantity. `helps` is whether the power rises on the way.
    """

    low: float = 0
    high: float = math.inf
    helps: bool = True
    search: tuple[float | str, float] | None = None
    has_ends: bool = False


# Any other quantity is above zero, and more of it gives more power.
DOMAINS = {
    **dict.fromkeys(("n", "k", "groups"), Domain(1)),
    **dict.fromkeys(("sig_level", "power"), Domain(0, 1)),
    **dict.fromkeys(("sd", "var", "within_var", "u"), Domain(helps=False)),
    **dict.fromkeys(("between_var", "f", "f2"), Domain(has_ends=True)),
}


@dataclass(frozen=True, repr=False, eq=False)
class PowerCalculation(Table):
    """Each quantity is an attribute under its argument's name, such as `.n`, `.sig_level` and `.power`."""

    method: str
    values: Mapping[str, Any]
    note: str | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("values", ()):
            raise AttributeError(name)
        return self.values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.values]

    def lines(self) -> list[str]:
        rows = []
        for name, value in self._under_r_names().items():
            text = value if isinstance(value, str) else ", ".join(format_numbers(np.ravel(value), self.shown_digits()))
            rows.append(f"{name:>15} = {text}")
        note = [] if self.note is None else ["", f"NOTE: {self.note}"]
        return ["", f"     {self.method} power calculation ", "", *rows, *note, ""]

    def _under_r_names(self) -> dict[str, Any]:
        return {name.replace("_", "."): value for name, value in self.values.items()}

    def to_frame(self) -> pd.DataFrame:
        """A column for each quantity, and a row for each of their values."""
        values = self._under_r_names()
        return pd.DataFrame(dict(zip(values, np.broadcast_arrays(*map(np.atleast_1d, values.values())))))

    @public
    def tidy(self) -> pd.DataFrame:
        """The columns of `to_frame` that broom keeps."""
        frame = self.to_frame()
        return frame[[name for name in BROOM_COLUMNS if name in frame]]


def solved(power_of: Callable[..., Any], own: Mapping[str, Domain] = DOMAINS, **quantities: Any) -> dict[str, Any]:
    """All the quantities, with the one that is None filled in. `power_of` takes all but `power`, by name."""
    domains = defaultdict(Domain, {**DOMAINS, **own})
    missing = [name for name, value in quantities.items() if value is None]
    if len(missing) != 1:
        raise AncovaError(
            f"exactly one of {listing(quantities)} must be None, to be solved for, but "
            + (f"{listing(missing)} are." if missing else "all are given.")
        )
    (unknown,) = missing
    given = {name: _checked(name, value, domains[name]) for name, value in quantities.items() if name != unknown}
    if len({len(values) for values in given.values()} - {1}) > 1:
        raise AncovaError("The arguments that have several values must all have equally many.")
    rows, sought = (dict(zip(given, row)) for row in np.broadcast(*given.values())), domains[unknown]
    answers = [power_of(**row) if unknown == "power" else _root(power_of, row, unknown, sought) for row in rows]
    values = given | {unknown: np.array(answers, dtype=float)}
    return {name: float(values[name][0]) if len(values[name]) == 1 else values[name] for name in quantities}


def effect_size(value: Any, conventions: tuple[float, float, float]) -> Any:
    """Cohen's words for a size stand for his numbers."""
    sizes = dict(zip(("small", "medium", "large"), conventions))
    return look_up("size of effect", value, sizes) if isinstance(value, str) else value


def _checked(name: str, value: Any, domain: Domain) -> Array:
    values, low, high = finite_numbers(value), domain.low, domain.high
    below = np.less_equal if domain.has_ends else np.less
    if values is None or values.ndim > 1 or not values.size or not (below(low, values) & below(values, high)).all():
        span = f" between {low:g} and {high:g}" if high < math.inf else f" above {low:g}" if low > -math.inf else ""
        raise AncovaError(f"{name} must be a number{span}, not {value!r}.")
    return values


def _root(power_of: Callable[..., Any], known: dict[str, float], name: str, domain: Domain) -> float:
    """Walk on a scale that never leaves the interval, until the power crosses its target."""
    target, (start, end) = known.pop("power"), domain.search or (domain.low, domain.high)
    start = known[start] if isinstance(start, str) else start

    def value_at(place: float) -> float:
        return start + (math.copysign(2**place, end) if math.isinf(end) else (end - start) / (1 + 2**-place))

    def excess(place: float) -> float:
        return float(power_of(**known, **{name: value_at(place)}) - target)

    is_short = excess(0) < 0
    step = 1 if is_short == domain.helps else -1
    for place in range(step, step * MAX_DOUBLINGS, step):
        gap = excess(place)
        if math.isnan(gap):
            break
        if (gap < 0) != is_short:
            return value_at(brentq(excess, place - step, place, xtol=ROOT_TOLERANCE))
    raise AncovaError(
        f"No {name} gives a power of {target:g}: with the other arguments as they are, "
        f"the power is always {'lower' if is_short else 'higher'}."
    )
