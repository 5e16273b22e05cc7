"""Read which means are asked for: names, or a formula such as "pairwise ~ a * b | c"."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Constant, Expression, Name, walk
from ancova.formula.formula import FormulaLike, is_formula, split_sides
from ancova.means.keywords import as_names


class Specs(NamedTuple):
    """`names` do not repeat those in `by`. `method` is that of any contrasts."""

    names: tuple[str, ...]
    by: tuple[str, ...]
    method: Any

    @property
    def title(self) -> str:
        return ", ".join(self.names) + (f" | {', '.join(self.by)}" if self.by else "")


def several_specs(
    specs: Any, by: Any, names: list[str], terms_among: Callable[[list[str]], list[tuple[str, ...]]]
) -> dict[Any, Any] | None:
    """Each of a list or dict of specs, under its name or position. None for one, such as a list of plain names.

    A dot, as in "eff ~ . | a", stands for each term among the `names` that are not in `by`.
    """
    specs = "~ ." if isinstance(specs, str) and specs.strip() == "." else specs
    if is_formula(specs) and specs not in names:
        dotted = read_specs(specs, by, None, None)
        if "." in dotted.names:
            terms = terms_among([name for name in names if name not in dotted.by])
            return dict(enumerate(dotted._replace(names=term) for term in terms))
    if isinstance(specs, Mapping):
        return dict(specs)
    if isinstance(specs, list | tuple) and any(not isinstance(item, str) or "~" in item for item in specs):
        return dict(enumerate(specs))
    return None


def read_specs(specs: Any, by: Any, contr: Any, valid: Collection[str] | None) -> Specs:
    method = None
    if isinstance(specs, Specs):
        specs, by, method = specs
    elif is_formula(specs) and specs not in list(valid or ()):
        left, specs, after_bar = formula_roles(specs)
        method, by = " ".join(left) or None, [*after_bar, *as_items(by)]
    elif not as_items(specs):
        raise AncovaError('specs must name the variables whose means are wanted, as in "group" or "~ group | time".')
    if method is not None and contr is not None:
        raise AncovaError("Name the contrasts on the left of the formula or in contr, not in both.")
    groups = as_names("by", by, valid)
    names = as_names("specs", [name for name in as_items(specs) if name != "1" or name in (valid or ())], valid)
    return Specs(tuple(name for name in names if name not in groups), groups, contr if method is None else method)


def formula_roles(formula: FormulaLike) -> tuple[list[str], list[str], list[str]]:
    """The names left of the tilde, right of it, and after a bar. As in R, they may be in quotes."""
    left, right = split_sides(formula)
    main, *groups = right.operands if isinstance(right, Chain) and right.operators[0] == "|" else [right]
    return _names(left) if left else [], _names(main), [name for part in groups for name in _names(part)]


def _names(node: Expression) -> list[str]:
    names = []
    for part in walk(node):
        if isinstance(part, Name):
            names.append(part.name)
        elif isinstance(part, Constant) and isinstance(part.value, str):
            names.append(part.value)
    if not names and deparse(node) != "1":
        raise AncovaError(f"{deparse(node)} names no variable. Put an unusual name in backticks or quotes.")
    return list(dict.fromkeys(names))
