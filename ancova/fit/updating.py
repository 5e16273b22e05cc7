"""Fit a changed model."""

from typing import Any

from ancova.core.arguments import public
from ancova.core.errors import unknown
from ancova.design.spec import ROW_ARGUMENTS
from ancova.fit.protocol import F, require_fit
from ancova.formula.formula import Formula
from ancova.text.result import Result

SPEC_ARGUMENTS = ("data", "data_name", "na_action", "contrasts", *ROW_ARGUMENTS)


@public
def update(object: F, formula_: str | Formula | None = None, **changes: Any) -> F:
    """Fit again with another formula, in which a dot stands for what was there, or with other arguments.

    >>> from ancova import lm, load_dataset
    >>> update(lm("mpg ~ wt + qsec", load_dataset("mtcars")), ". ~ . + hp - wt").formula
    mpg ~ qsec + hp
    """
    if isinstance(object, Result) and hasattr(type(object), "update") and formula_ is None:
        return object.update(**changes)  # adjusted means, with other defaults for their summary
    require_fit("update", object)
    template = changes.pop("formula", formula_)
    own = {name: value for name, value in changes.items() if name not in SPEC_ARGUMENTS}
    for name in own.keys() - set(object.own_arguments):
        raise unknown("argument", name, (*SPEC_ARGUMENTS, *object.own_arguments))
    return object.updated(object.spec.updated(template, changes).showing(**own), **own)
