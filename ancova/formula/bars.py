"""Terms written with a bar: random effects such as (1 + x | g), and covariance structures such as us(visit | id)."""

from collections.abc import Mapping
from typing import NamedTuple

from ancova.core.errors import AncovaError
from ancova.formula.expressions.syntax import Call, Chain, Expression, join

# In any other call a bar is R's logical OR, as in I(a | b).
STRUCTURES = frozenset(("us", "diag", "cs", "csh", "ar1", "ar1h", "toep", "toeph", "ad", "adh", "sp_exp", "sp_gau"))


class BarSides(NamedTuple):
    """`structure` is the function round the bar, if any."""

    left: Expression
    right: Expression
    is_double: bool
    structure: str | None


def bar_sides(node: Expression) -> BarSides | None:
    """What stands on each side of a variable's bar, or None for an ordinary variable."""
    structure, before = None, []
    if isinstance(node, Call) and node.function in STRUCTURES and node.arguments:
        structure = node.function
        *before, node = [value for name, value in node.arguments if name is None] or [node]
    if not (isinstance(node, Chain) and node.operators[0] in ("|", "||")):
        return None
    *inner, right = node.operands
    left = inner[0] if len(inner) == 1 else Chain(tuple(inner), node.operators[:-1])
    return BarSides(join("+", [*before, left]), right, node.operators[-1] == "||", structure)


def refuse_bars(variables: Mapping[str, BarSides]) -> None:
    """R would fit (1 | id) as a logical OR, which is never what is meant."""
    for label, sides in variables.items():
        if sides.structure:
            raise AncovaError(f"{label} is a covariance structure, which this function does not take. Use mmrm().")
        raise AncovaError(
            f"({label}) is a random effect, which this function does not take. Fit a mixed model with lmer(), or with "
            f"glmer() for counts and binary outcomes. For a logical OR, write I({label})."
        )
