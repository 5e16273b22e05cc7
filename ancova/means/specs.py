"""Read which means are asked for: names, or a formula such as "pairwise ~ a * b | c"."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Expression, Name, walk
from ancova.formula.formula import FormulaLike, is_formula, split_sides
from ancova.means.grid import Grid
from ancova.means.joint import term_subsets
from ancova.means.keywords import as_names


class Specs(NamedTuple):
    """`names` do not repeat those in `by`. `method` is that of any contrasts."""

    names: tuple[str, ...]
    by: tuple[str, ...]
    method: Any

    @property
    def title(self) -> str:
        return ", ".join(self.names) + (f" | {', '.join(self.by)}" if self.by else "")


def wanted_means(grid: Grid, specs: Any, by: Any, contr: Any) -> dict[Any, Specs]:
    """Each of a list or dict of specs, under its position or name. One, such as a list of plain names, is under None.

    A dot, as in "eff ~ . | a", stands for each term among the variables that are not in `by`.
    """
    valid = grid.other_than(grid.predicted)
    if isinstance(specs, list | tuple) and any(not isinstance(item, str) or "~" in item for item in specs):
        specs = dict(enumerate(specs))
    if isinstance(specs, Mapping):
        return {key: _read(each, by, contr, valid) for key, each in specs.items()}
    specs = "~ ." if isinstance(specs, str) and specs.strip() == "." else specs
    if not (is_formula(specs) and specs not in valid and "." in formula_roles(specs)[1]):
        return {None: _read(specs, by, contr, valid)}
    dotted = _read(specs, by, contr, [*valid, "."])
    varying = [name for name in valid if len(grid.variables[name].levels) > 1 and name not in dotted.by]
    return dict(enumerate(dotted._replace(names=term) for term in term_subsets(grid, varying)))


def _read(specs: Any, by: Any, contr: Any, valid: list[str]) -> Specs:
    method = None
    if is_formula(specs) and specs not in valid:
        left, specs, after_bar = formula_roles(specs)
        method, by = " ".join(left) or None, [*after_bar, *as_items(by)]
    elif not as_items(specs):
        raise AncovaError('specs must name the variables whose means are wanted, as in "group" or "~ group | time".')
    if method is not None and contr is not None:
        raise AncovaError("Name the contrasts on the left of the formula or in contr, not in both.")
    groups = as_names("by", by, valid)
    names = as_names("specs", [name for name in as_items(specs) if name != "1" or name in valid], valid)
    return Specs(tuple(name for name in names if name not in groups), groups, contr if method is None else method)


def formula_roles(formula: FormulaLike) -> tuple[list[str], list[str], list[str]]:
    """The names left of the tilde, right of it, and after a bar. As in R, they may be in quotes."""
    left, right = split_sides(formula)
    main, *groups = right.operands if isinstance(right, Chain) and right.operators[0] == "|" else [right]
    return _names(left) if left else [], _names(main), [name for part in groups for name in _names(part)]


def _names(node: Expression) -> list[str]:
    words = (part.name if isinstance(part, Name) else getattr(part, "value", None) for part in walk(node))
    names = [word for word in words if isinstance(word, str)]
    if not names and deparse(node) != "1":
        raise AncovaError(f"{deparse(node)} names no variable. Put an unusual name in backticks or quotes.")
    return list(dict.fromkeys(names))
