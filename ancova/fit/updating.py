"""Fit a changed model."""

from ancova.core.arguments import public, with_full_names
from ancova.core.errors import unknown
from ancova.design.spec import ROW_ARGUMENTS
from ancova.fit.protocol import F, require_fit
from ancova.formula.formula import FormulaLike
from ancova.text.result import Result

SPEC_ARGUMENTS = ("data", "data_name", "na_action", "contrasts", *ROW_ARGUMENTS)


@public
def update(object: F, formula_: FormulaLike | None = None, **changes: object) -> F:
    """Fit again with another formula, in which a dot stands for what was there, or with other arguments.

    As in R, your variables and the options count as they are now. The data stays that of the fit: if you have changed
    its columns since, pass it as `data`.

    Parameters
    ----------
    object : Fit
        A fitted model; or adjusted means, to store other defaults for their summary.
    formula_ : str, optional
        The new formula, such as `". ~ . + age"`.
    **changes
        Other values for arguments of the function that made the fit, such as `data`, `subset` or `family`.
        None takes an argument away.

    Returns
    -------
    Fit
        A model of the same kind.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> update(lm("mpg ~ wt + qsec", load_dataset("mtcars")), ". ~ . + hp - wt").formula
    mpg ~ qsec + hp
    """
    if isinstance(object, Result) and hasattr(object, "update") and formula_ is None:
        return object.update(**changes)
    require_fit("update", object)
    changes = with_full_names(changes, known := (*SPEC_ARGUMENTS, *object.own_arguments))
    own = {name: value for name, value in changes.items() if name not in SPEC_ARGUMENTS}
    for name in own.keys() - set(object.own_arguments):
        raise unknown("argument", name, known)
    return object.updated(object.spec.updated(formula_, changes).showing(**own), **own)
