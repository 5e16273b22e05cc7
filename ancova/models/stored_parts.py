"""R's arguments on what a fit stores, and on whether it may have aliased coefficients.

A fit here can always give its model matrix, response and factor, so the first kind only shows in the printed call.
"""

from ancova.core.errors import AncovaError, listing
from ancova.design.spec import ModelSpec
from ancova.fit.protocol import F
from ancova.formula.expressions.syntax import Constant

STORED_PARTS = ("model", "x", "y")
FALSE = Constant(False)


def with_flags(spec: ModelSpec, **flags: bool | None) -> ModelSpec:
    """The same spec, with the flags that were given in its call."""
    given = {name: bool(flag) for name, flag in flags.items() if flag is not None}
    return spec.showing(**given) if given else spec


def unless_singular(fit: F) -> F:
    """The fit, unless its call forbids aliased coefficients and it has some."""
    if fit.spec.call.arguments.get("singular.ok") == FALSE and fit.has_aliased:
        aliased = listing(name for name, flag in zip(fit.names, fit.is_aliased) if flag)
        raise AncovaError(
            f"singular fit encountered: {aliased} cannot be told from the columns before. "
            "Simplify the model, or leave out singular_ok=False."
        )
    return fit
