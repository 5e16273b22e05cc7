"""Read which means are asked for: names, or a formula such as "pairwise ~ a * b | c"."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, names_in
from ancova.formula.formula import Formula, split_sides
from ancova.means.keywords import as_names


class Specs(NamedTuple):
    """`names` do not repeat those in `by`. `method` is that of any contrasts."""

    names: tuple[str, ...]
    by: tuple[str, ...]
    method: Any

    @property
    def title(self) -> str:
        return ", ".join(self.names) + (f" | {', '.join(self.by)}" if self.by else "")


def several_specs(specs: Any, terms: Callable[[], list[tuple[str, ...]]]) -> dict[Any, Any] | None:
    """Each of a list or dict of specs, under its name or position. None for one, such as a list of plain names.

    "~ ." stands for each of the `terms`.
    """
    if isinstance(specs, str) and specs.replace(" ", "") in (".", "~."):
        return dict(enumerate(terms()))
    if isinstance(specs, Mapping):
        return dict(specs)
    if isinstance(specs, list | tuple) and any(not isinstance(item, str) or "~" in item for item in specs):
        return dict(enumerate(specs))
    return None


def read_specs(specs: Any, by: Any, contr: Any, valid: Collection[str]) -> Specs:
    if isinstance(specs, Formula) or (isinstance(specs, str) and "~" in specs and specs not in valid):
        left, right = split_sides(specs)
        if left is not None and contr is not None:
            raise AncovaError("Name the contrasts on the left of the formula or in contr, not in both.")
        contr = contr if left is None else deparse(left)
        if isinstance(right, Chain) and right.operators[0] == "|":
            by = [*(name for part in right.operands[1:] for name in names_in(part)), *as_items(by)]
            right = right.operands[0]
        specs = names_in(right)
    elif not as_items(specs):
        raise AncovaError('specs must name the variables whose means are wanted, as in "group" or "~ group | time".')
    groups = as_names("by", by, valid)
    names = as_names("specs", [name for name in as_items(specs) if name != "1" or name in valid], valid)
    return Specs(tuple(name for name in names if name not in groups), groups, contr)
