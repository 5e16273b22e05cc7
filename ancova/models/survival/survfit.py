"""survfit, and the quantiles of its curves."""

from typing import Unpack

import numpy as np
import pandas as pd

from ancova.core.arguments import only_given, public, with_full_names
from ancova.core.errors import AncovaError
from ancova.core.types import Data, Numbers, RowValues
from ancova.design.building import select_in_memory
from ancova.design.spec import ModelSpec, model_spec
from ancova.design.values import take
from ancova.fit.forwarding import forward
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike
from ancova.models.survival.curve import LEVEL
from ancova.models.survival.groups import argument_codes, clusters_of, grouping_variables, groups_of, with_groupings
from ancova.models.survival.kaplan_meier import Tally, estimates_of
from ancova.models.survival.results import Quantiles, Survfit
from ancova.models.survival.settings import CurveOptions, CurveSettings
from ancova.models.survival.timeline import Timeline, times_and_status

ORDER = ("formula", "data", "weights", "subset", "na.action", "stype", "ctype", "id", "cluster", "robust", "timefix")
TYPES = {"kaplan-meier": (1, 1), "fleming-harrington": (2, 1), "fh2": (2, 2)}


@public
def survfit(
    formula: FormulaLike | Fit,
    data: Data | None = None,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
    stype: int | None = None,
    ctype: int | None = None,
    id: RowValues | None = None,
    cluster: RowValues | None = None,
    robust: bool | None = None,
    *,
    timefix: bool | None = None,
    newdata: Data | None = None,
    data_name: str | None = None,
    **options: Unpack[CurveOptions],
) -> Survfit:
    """Survival curves: Kaplan and Meier's for each group, or those that a Cox model predicts.

    Parameters
    ----------
    formula : str or fit
        Such as "Surv(time, status) ~ sex", with "~ 1" for one curve; or the result of `coxph`.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up. After a fit, it stands for `newdata`.
    weights : str or array-like, optional
        Case weights: an R expression on the data, or a value for each row.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default) or "na.fail".
    stype : {1, 2}, optional
        Survival as a product (1, the default), or as exp(-cumulative hazard) (2, the only choice for a Cox model).
    ctype : {1, 2}, optional
        Whether the cumulative hazard takes tied events at once (1, the default) or in turn (2, as Efron's rule does).
    id, cluster : str or array-like, optional
        The subject of each row, and the groups within which rows may be correlated.
    robust : bool, optional
        Whether errors come from the infinitesimal jackknife. By default they do if there is a `cluster`, a weight with
        a fraction, or an `id` with several events.
    timefix : bool, optional
        Whether times that differ by rounding error alone are tied; by default they are.
    newdata : DataFrame or dict, optional
        For a Cox model, a row for each curve; by default the means. Without the strata, each row has a curve in each.
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.
    **options
        `conf_int`, the level (0.95); `conf_type`, the scale of the limits: "log" (the default), "log-log", "plain",
        "logit", "arcsin" or "none"; `se_fit=False` for no errors; `start_time`, for survival given that it has lasted
        so long; `censor=False` to keep only the times of events; `type`, the older name for `stype` and `ctype`.

    Returns
    -------
    Survfit
        The curves, for `summary`, `quantile`, `tidy` and `plot`. `rprint(curves, rmean=...)` adds restricted means.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> aml = load_dataset("aml")
    >>> survfit("Surv(time, status) ~ x", aml)
    Call: survfit(formula = Surv(time, status) ~ x, data = aml)
    <BLANKLINE>
                     n events median 0.95LCL 0.95UCL
    x=Maintained    11      7     31      18      NA
    x=Nonmaintained 12     11     23       8      NA
    """
    given = only_given(stype=stype, ctype=ctype, **with_full_names(options, CurveOptions.__annotations__))
    flags = only_given(robust=robust, timefix=timefix)
    if isinstance(formula, Fit):
        others = weights, subset, na_action, id, cluster, data_name, None if newdata is None else data
        if flags or any(argument is not None for argument in others):
            raise AncovaError("After a fit, survfit() takes newdata, stype, ctype and the options of the curves only.")
        return forward("survfit", formula, data if newdata is None else newdata, **given)
    if newdata is not None:
        raise AncovaError("newdata is for the curves of a Cox model: survfit(coxph(...), newdata=...).")
    settings = CurveSettings.of(given, (1, 1), TYPES)
    spec = model_spec("survfit", ORDER, formula, data, data_name, subset=subset, weights=weights, na_action=na_action)
    spec = with_groupings(spec.showing(**given, **flags), {"id": id, "cluster": cluster})
    return _kaplan_meier(spec, settings, robust, flags.get("timefix", True))


def _kaplan_meier(spec: ModelSpec, settings: CurveSettings, robust: bool | None, timefix: bool) -> Survfit:
    labels, rows = grouping_variables(spec.formula), select_in_memory(spec, "survfit()")
    (times, is_event), groups = times_and_status(rows.response), groups_of(rows, labels)
    is_robust, clusters = clusters_of(spec, rows, robust)
    if is_robust and settings.splits_ties:
        raise AncovaError("Robust errors are not supported with ctype=2. Use ctype=1, or robust=False.")
    clusters = np.arange(rows.n) if is_robust and clusters is None else clusters
    weights, ids, origin = rows.weights, argument_codes(spec, rows, "id"), min(0, times.min())
    if settings.start_time is not None:
        origin, is_kept = settings.start_time, times[-1] >= settings.start_time
        if not is_kept.any():
            raise AncovaError(f"start_time is after the last time, {times.max():g}, so no rows are left.")
        is_event, groups, weights, ids, clusters = (
            take(x, is_kept) for x in (is_event, groups, weights, ids, clusters)
        )
        times, groups = times[:, is_kept], groups.with_levels(groups.used_levels())
    line, goes_on = Timeline.of(times, groups.codes if labels else None, timefix), None
    if ids is not None and line.starts is not None:
        goes_on = np.isin(ids * len(line.time) + line.stops, ids * len(line.time) + line.starts)
    tally = Tally.of(line, is_event, weights, goes_on)
    curves = tally.curves(origin, settings, estimates_of(tally, settings, clusters))
    names = groups.levels if len(curves) > 1 else ("",)  # R does not name a lone group
    return Survfit(spec.call.text, tuple(curves), names, (), rows.n_missing, is_predicted=False, is_robust=is_robust)


@public
def quantile(
    x: Survfit, probs: Numbers = (0.25, 0.5, 0.75), conf_int: bool = True, scale: float = 1, tolerance: float = LEVEL
) -> Quantiles | pd.DataFrame | pd.Series:
    """The times by which given shares have had the event.

    Parameters
    ----------
    x : Survfit
        What `survfit` returns.
    probs : float or list of float, default the quartiles
        The shares.
    conf_int : bool, default True
        Whether to add the times at which the curve's confidence limits reach them.
    scale : float, default 1
        What to divide the times by.
    tolerance : float, default 1.5e-8
        A curve that stays this near a share has the middle of its stay for the quantile.

    Returns
    -------
    Quantiles, DataFrame or Series
        A row for each curve, or a Series for a lone one. With limits, three: `quantile`, `lower` and `upper`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> quantile(survfit("Surv(time, status) ~ 1", load_dataset("lung")), [0.25, 0.5]).lower.tolist()
    [145.0, 285.0]
    """
    if not isinstance(x, Survfit):
        raise AncovaError("quantile() and median() take the result of survfit(). For numbers, use numpy's or pandas'.")
    return x.quantile(probs, conf_int, scale, tolerance)


@public
def median(x: Survfit, scale: float = 1) -> pd.DataFrame | pd.Series:
    """The median survival times.

    Parameters
    ----------
    x : Survfit
        What `survfit` returns.
    scale : float, default 1
        What to divide the times by.

    Returns
    -------
    DataFrame or Series
        A row for each curve, or a Series for a lone one.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> median(survfit("Surv(time, status) ~ sex", load_dataset("lung")))["50"].to_dict()
    {'sex=1': 270.0, 'sex=2': 426.0}
    """
    return quantile(x, 0.5, False, scale)
