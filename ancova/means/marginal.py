"""The functions that start from a fit: ref_grid, emmeans, emtrends and joint_tests."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack, cast

from ancova.core.arguments import as_items, public
from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Numbers
from ancova.diagnostics.covariance import bound_vcov, is_robust_type
from ancova.fit.protocol import Fit
from ancova.means.arguments import GRID_ARGUMENTS, At, MeansArguments, MeansSpecs, Method, Names, Setting, Weights
from ancova.means.averaging import averaged
from ancova.means.counterfactuals import counterfactual_grid
from ancova.means.covariates import make_meanint
from ancova.means.display import BIAS_SETTINGS
from ancova.means.families import FAMILY_ARGUMENTS, family_of
from ancova.means.grid import UPDATES
from ancova.means.joint import term_tests
from ancova.means.keywords import as_names, sort_keywords
from ancova.means.lists import EmmList
from ancova.means.nesting import enclosing
from ancova.means.options import EMM_OPTIONS
from ancova.means.reference import reference_of, replaced_offset
from ancova.means.rescaling import regridded
from ancova.means.results import EmmGrid
from ancova.means.specs import Specs, wanted_means
from ancova.means.submodels import projected
from ancova.means.table import EmmSummary
from ancova.means.trends import trend_grid


@public
def ref_grid(
    object: Fit,
    at: At | None = None,
    *,
    offset: Numbers | None = None,
    counterfactuals: Names = None,
    **arguments: Setting,
) -> EmmGrid:
    """The predictions that adjusted means average: at all combinations of levels, with covariates at their means.

    Parameters
    ----------
    object : Fit
        Any fitted model.
    at : dict, optional
        Values for some variables, such as {"income": [5, 10]}.
    offset : float or array, optional
        Replaces the model's own offset.
    counterfactuals : str or list of str, optional
        Variables to impose on every row of the data in turn. The grid then holds the mean of the predicted responses
        for each imposed level and each actual one, as in `treatment` and `actual_treatment`.
    **arguments
        `cov_reduce` summarizes covariates otherwise than by the mean, and `cov_keep` names those whose values are all
        kept. `data` gives other rows to take means, levels and counts from. `nesting` declares nested factors.
        `nuisance` or `non_nuisance` names factors to average out at once, by `wt_nuis`. `rg_limit` bounds the rows.
        `vcov_` replaces the covariance; if it is a function, it gets any unknown arguments. `tran` declares a
        transformation of the response, and `regrid` moves to another scale. It also takes the arguments of
        `EmmGrid.summary`, and any that the model has for its means.

    Returns
    -------
    EmmGrid
        A row for each combination.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> ref_grid(lm("strength ~ diameter + machine", load_dataset("fiber")))
    'emmGrid' object with variables:
        diameter = 24.133
        machine = A, B, C
    """
    own, updates = _sorted(object, arguments, None, UPDATES)
    own |= {"at": own.get("at", at), "counterfactuals": counterfactuals, "offset": offset}
    return _grid_of(object, own, updates).updated(updates)


def _sorted(object: Any, arguments: Mapping[str, Any], weights: Any, *kinds: Sequence[str]) -> list[dict[str, Any]]:
    """First the arguments that build the grid, then those of each kind. A `vcov_` function gets any others."""
    kinds = ((*GRID_ARGUMENTS, *(object.means_options if isinstance(object, Fit) else ())), *kinds)
    if callable(arguments.get("vcov_")):
        known = ["options", *itertools.chain(*kinds)]
        further = {key: value for key, value in arguments.items() if not any(name.startswith(key) for name in known)}
        if is_robust_type(arguments["vcov_"], arguments.get("type")):
            further["type"] = arguments["type"]
        arguments = {key: value for key, value in arguments.items() if key not in further}
        arguments["vcov_"] = bound_vcov(called_function(), arguments["vcov_"], further)
    own, *others = sort_keywords(arguments, *kinds)
    if own.keys() & {"nuisance", "non_nuisance"} and isinstance(weights, str) and not "equal".startswith(weights):
        own.setdefault("wt_nuis", "proportional")
    return [own, *others]


def _grid_of(object: Any, own: dict[str, Any], updates: dict[str, Any]) -> EmmGrid:
    """The grid that was given, or that of a fit."""
    grid = object.only() if isinstance(object, EmmList) else object
    if not isinstance(grid, EmmGrid):
        is_plain = own.get("counterfactuals") is None
        grid = reference_of(object, own).grid if is_plain else counterfactual_grid(object, own | updates)
        grid = grid.updated(EMM_OPTIONS.current.ref_grid)
    elif unused := [name for name, value in own.items() if name != "regrid" and value is not None]:
        advice = f"Give {called_function()}() the fit, not a grid."
        raise AncovaError(f"{unused[0]} applies when the grid is built. {advice}")
    grid = _with_scale(grid, updates)
    return grid if own.get("regrid") is None else regridded(grid, own["regrid"])


def _with_scale(grid: EmmGrid, updates: dict[str, Any]) -> EmmGrid:
    """It takes from `updates` what must be known before `regrid`."""
    return grid.updated({name: updates.pop(name) for name in ("tran", *BIAS_SETTINGS) if name in updates})


@public
def emmeans(
    object: Fit | EmmGrid | EmmList,
    specs: MeansSpecs,
    by: Names = None,
    *,
    contr: Method | None = None,
    weights: Weights | None = None,
    offset: Numbers | None = None,
    counterfactuals: Names = None,
    **arguments: Unpack[MeansArguments],
) -> EmmGrid | EmmList:
    """Adjusted means: the model's predictions on a reference grid, averaged over the variables not in `specs`.

    Parameters
    ----------
    object : Fit, EmmGrid or EmmList
        A fitted model, or a grid.
    specs : str, list or dict
        A name, a list of names, or a formula such as "pairwise ~ a | b", whose left side names contrasts. A dot stands
        for each term. A list or dict of formulas gives several sets.
    by : str or list of str, optional
        Variables to group by, as those after the bar do.
    contr : str or dict, optional
        Contrasts to add, as `method` in `contrast`.
    weights : str or array, optional
        How to average over other factors: "equal" (the default), "proportional", "outer", "cells", "flat", or a weight
        for each combination.
    offset : float or array, optional
        Replaces the model's own offset.
    counterfactuals : str or list of str, optional
        Give standardized means: the mean predicted response if every row of the data had each level of these variables.
        In a logistic model they are risks, and their contrasts are marginal risk differences.
    **arguments
        Those of `ref_grid`, such as `at` and `vcov_`; of `EmmGrid.summary`; of the family of contrasts; and `submodel`.

    Returns
    -------
    EmmGrid or EmmList
        A list if there are contrasts or several sets, as in `result.emmeans` and `result.contrasts`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> emmeans(lm("strength ~ diameter + machine", load_dataset("fiber")), "machine")
     machine emmean    SE df lower.CL upper.CL
     A         40.4 0.724 11     38.8     42.0
     B         41.4 0.744 11     39.8     43.1
     C         38.8 0.788 11     37.1     40.5
    <BLANKLINE>
    Confidence level used: 0.95
    """
    own, updates, family = _sorted(object, arguments, weights, (*UPDATES, "submodel"), FAMILY_ARGUMENTS)
    # One offset for all enters with the model's own, before any link is undone. Others are for the means in turn.
    if counterfactuals is not None or (isinstance(object, Fit) and len(as_items(offset)) == 1):
        own, offset = own | {"counterfactuals": counterfactuals, "offset": offset}, None
    grid = _grid_of(object, own, updates)
    return _means(grid, wanted_means(grid, specs, by, contr), weights, offset, updates, family)


@public
def emtrends(
    object: Fit,
    specs: MeansSpecs | None = None,
    var: str | None = None,
    delta_var: float | None = None,
    max_degree: int = 1,
    *,
    by: Names = None,
    contr: Method | None = None,
    weights: Weights | None = None,
    **arguments: Unpack[MeansArguments],
) -> EmmGrid | EmmList:
    """The slopes along the covariate `var`, or along a function of it, averaged and compared as `emmeans` does means.

    Parameters
    ----------
    object : Fit
        Any fitted model.
    specs : str, list or dict, optional
        As in `emmeans`. Without it, the whole grid of slopes.
    var : str
        The covariate, or a function of it such as "log(x)".
    delta_var : float, optional
        The step of the difference quotient. By default a thousandth of the covariate's range.
    max_degree : int
        2 adds the curvature, and so on up to 5.
    by : str or list of str, optional
        Variables to group by.
    contr : str or dict, optional
        Contrasts to add, as `method` in `contrast`.
    weights : str or array, optional
        How to average over other factors: "equal" (the default), "proportional", "outer", "cells", "flat", or a weight
        for each combination.
    **arguments
        Those of `ref_grid`, such as `at` and `vcov_`; of `EmmGrid.summary`; of the family of contrasts; and `submodel`.

    Returns
    -------
    EmmGrid or EmmList
        A list if there are contrasts or several sets.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("gamble ~ sex * income", load_dataset("teengamb"))
    >>> emtrends(fit, "sex", var="income")["income.trend"].round(2).tolist()
    [0.17, 6.52]
    """
    own, updates, family = _sorted(object, arguments, weights, (*UPDATES, "submodel"), FAMILY_ARGUMENTS)
    reference = reference_of(object, own)
    reference = replace(reference, grid=_with_scale(reference.grid, updates))
    grid = trend_grid(reference, var, delta_var, max_degree, own.get("regrid"))
    if specs is None:
        if by is not None or contr is not None or weights is not None or family:
            raise AncovaError("by, weights and contrasts need specs, to say which trends are wanted.")
        return grid.updated(updates)
    return _means(grid, wanted_means(grid, specs, by, contr), weights, None, updates, family)


def _means(
    grid: EmmGrid, specs: dict[Any, Specs], weights: Any, offset: Any, updates: dict[str, Any], family: dict[str, Any]
) -> EmmGrid | EmmList:
    submodel, kind = updates.pop("submodel", None), "emtrends" if grid.trend else "emmeans"
    parts: dict[str, EmmGrid] = {}
    for key, wanted in specs.items():
        if grid.trend and "degree" in grid.variables and "degree" not in (*wanted.names, *wanted.by):
            wanted = wanted._replace(by=(*wanted.by, "degree"))  # slopes and curvatures have no common mean
        means = projected(_marginal(grid, wanted, weights), submodel)
        means = means if offset is None else _with_offset(means, offset)
        title = kind if key is None else key if isinstance(key, str) else f"emmeans of {wanted.title}"
        if wanted.method is None:
            if family and key is None:
                raise AncovaError(f'{next(iter(family))} applies to contrasts. Ask for some, as in "trt.vs.ctrl ~ a".')
            parts[title] = means.updated(updates)
            continue
        title += " emmeans" if isinstance(key, str) else ""
        parts[title] = means = means.updated({name: value for name, value in updates.items() if name != "adjust"})
        shared = {name: value for name, value in updates.items() if name not in ("estName", "inv_lbl", "calc")}
        shared["bias_adjust"] = False  # so that the ratios are those of the means
        title, name = _contrast_names(key, wanted, family_of(wanted.method, family).description)
        parts[title] = cast(EmmGrid, means.contrast(wanted.method, name=name, **shared, **family))
    if not parts:
        raise AncovaError("specs asks for no means: the model has no factor.")
    return next(iter(parts.values())) if len(parts) == 1 else EmmList(parts)


def _with_offset(means: EmmGrid, offset: Any) -> EmmGrid:
    if means.is_tangent:
        raise AncovaError("These means have left the scale that an offset is on. Give offset to ref_grid() instead.")
    return replace(means, offset=replaced_offset(means.offset, offset))


def _contrast_names(key: str | int | None, specs: Specs, description: str) -> tuple[str, str]:
    """R's title for the contrasts of one of a list of specs, and its heading for their labels."""
    if key is None:
        return "contrasts", "contrast"
    if isinstance(key, str):
        return f"{key} {description}", f"{key}.contrast"
    return f"{description} of {specs.title}", str(len(specs.names) + len(specs.by))


def _marginal(grid: EmmGrid, specs: Specs, weights: Any) -> EmmGrid:
    names = [*specs.names, *specs.by]
    asked = {*names, *as_items(grid.trend)} - ({"degree"} if grid.trend else set())
    if names and not grid.nesting and EMM_OPTIONS.current.msg_interaction and any(asked < term for term in grid.terms):
        warn("NOTE: Results may be misleading due to involvement in interactions")
    by = tuple(dict.fromkeys([*enclosing(grid.nesting, specs.by), *specs.by]))
    kept = {name: getattr(grid.display, name) for name in ("calc", "sigma", "null", "delta", "side")}
    display = grid.display.inherited(infer=(True, False), by=by, **kept)
    heading = "emmean" if grid.estimate_name == "prediction" else grid.estimate_name
    means = replace(averaged(grid, names, weights), estimate_name=heading, display=display, parent=grid.former_parent)
    return means.updated(EMM_OPTIONS.current.emmeans)


@public
def joint_tests(
    object: Fit | EmmGrid | EmmList,
    by: Names = None,
    show0df: bool = False,
    showconf: bool = True,
    *,
    weights: Weights | None = None,
    **arguments: Unpack[MeansArguments],
) -> EmmSummary:
    """Test each term by the interaction contrasts of its adjusted means: a type III table that no coding can change.

    Parameters
    ----------
    object : Fit, EmmGrid or EmmList
        A fitted model, whose covariates are then set one unit either side of their means; or a grid.
    by : str or list of str, optional
        Give a table for each level of these variables.
    show0df : bool
        Also list the terms of which nothing can be estimated.
    showconf : bool
        Add a test of what belongs to no one term, where cells are empty.
    weights : str or array, optional
        How to average over other factors: "equal" (the default), "proportional", "outer", "cells", "flat", or a weight
        for each combination.
    **arguments
        Those of `ref_grid`, and `df` and `submodel`.

    Returns
    -------
    EmmSummary
        An F test for each term.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(joint_tests(lm("breaks ~ wool * tension", load_dataset("warpbreaks"))))
     model term   df1 df2 F.ratio p.value
     wool           1  48   3.765  0.0582
     tension        2  48   8.498  0.0007
     wool:tension   2  48   4.189  0.0210
    <BLANKLINE>
    """
    own, updates = _sorted(object, arguments, weights, ("df", "tran", "submodel"))
    submodel = updates.pop("submodel", None)
    if not isinstance(object, EmmGrid | EmmList):
        own.setdefault("cov_reduce", make_meanint(1))
    grid = _grid_of(object, own, updates).updated(updates)

    def means_of(names: list[str]) -> EmmGrid:
        return projected(averaged(grid, names, weights), submodel)

    return term_tests(grid, as_names("by", by, grid.variables), means_of, show0df, showconf and submodel is None)
