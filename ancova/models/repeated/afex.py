"""aov_ez, aov_car and nice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ancova.core.arguments import as_items, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, Vector
from ancova.design.spec import ModelSpec, model_spec
from ancova.design.tables import needs_memory
from ancova.fit.forwarding import forward
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.syntax import Call, Chain, Expression, Name, names_in, walk
from ancova.formula.formula import FormulaLike
from ancova.models.repeated.building import Roles, fit_subjects
from ancova.models.repeated.fit import RepeatedAnova
from ancova.models.repeated.layout import Aggregate
from ancova.models.repeated.table import NiceTable, Settings
from ancova.models.repeated.wide import stacked

Names = str | Sequence[str]


@public
def aov_ez(
    id: str | None,
    dv: Names,
    data: Data,
    between: Names | None = None,
    within: Names | Mapping[str, Vector] | None = None,
    covariate: Names | None = None,
    observed: Names | None = None,
    fun_aggregate: Aggregate | None = None,
    transformation: str | None = None,
    type: str | int = 3,
    factorize: bool = True,
    *,
    anova_table: Mapping[str, object] | None = None,
    na_rm: bool = False,
) -> RepeatedAnova:
    """Analysis of variance with factors between subjects and within them, with corrections for sphericity.

    Parameters
    ----------
    id : str or None
        The column that names the subjects. Wide data needs none.
    dv : str or list of str
        The column of measurements; or for wide data, the column of each occasion.
    data : DataFrame
        A row for each measurement; or, if wide, for each subject. A subject that lacks an occasion is dropped, and
        named in a warning.
    between : str or list of str, optional
        The factors between subjects. They are crossed.
    within : str, list of str or dict, optional
        The factors within subjects. For wide data, a name for the one factor, or the levels of each, with the last
        varying fastest across `dv`: {"drug": ["a", "b"], "hour": [1, 2, 3]}.
    covariate : str or list of str, optional
        Variables of the subjects to adjust for. Effects are tested at the means of numeric ones.
    observed : str or list of str, optional
        The variables that were observed and not assigned, for generalized eta squared.
    fun_aggregate : function or str, optional
        What sums up a subject's several values for one occasion, such as "median"; by default their mean.
    transformation : str, optional
        A function to apply to the measurements first, such as "log".
    type : {3, 2, "III", "II"}
        The type of the sums of squares.
    factorize : bool
        Make factors of the numeric columns in `between`.
    anova_table : dict, optional
        Arguments of the fit's `anova` method for its printed table, such as {"es": "pes", "correction": "HF"}.
    na_rm : bool
        Pass over missing values among a subject's several values for one occasion.

    Returns
    -------
    RepeatedAnova
        The fit, for `summary`, `anova`, `nice`, `emmeans` and `afex_plot`. Its `text` has the results in sentences.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> wide = load_dataset("OBrienKaiser")
    >>> aov_ez(None, ["pre.1", "post.1", "fup.1"], wide, "treatment", "phase")
    Anova Table (Type 3 tests)
    <BLANKLINE>
    Response: value
               Effect          df  MSE         F  ges p.value
    1       treatment       2, 13 7.06      2.40 .213    .130
    2           phase 1.59, 20.64 1.62 13.81 *** .221   <.001
    3 treatment:phase 3.17, 20.64 1.62    2.56 + .095    .080
    ---
    Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '+' 0.1 ' ' 1
    <BLANKLINE>
    Sphericity correction method: GG
    """
    factors, covariates, is_wide = _names("between", between), _names("covariate", covariate), not isinstance(dv, str)
    if not isinstance(dv, str):
        data, id, dv, within = stacked(data, id, _names("dv", dv), within, [*factors, *covariates])
    if not isinstance(id, str) or isinstance(within, Mapping):
        raise AncovaError("With one column in dv, id and within name columns too. For wide data, give dv a list.")
    response = quote_name(dv) if transformation is None else f"{transformation}({quote_name(dv)})"
    right = " + ".join(filter(None, [" * ".join(map(quote_name, factors)), *map(quote_name, covariates)]))
    if twice := set(factors) & set(covariates) | {dv} & {*factors, *covariates}:
        raise AncovaError(f"'{twice.pop()}' is given two roles. Name it once.")
    spec = _spec("aov_ez", f"{response} ~ {right or 1}", data)
    roles = Roles(spec, id, _names("within", within), factors if factorize else [], is_wide)
    return fit_subjects(roles, fun_aggregate, na_rm, str(type), _settings(observed, anova_table))


@public
def aov_car(
    formula: FormulaLike,
    data: Data,
    fun_aggregate: Aggregate | None = None,
    type: str | int = 3,
    factorize: bool = True,
    observed: Names | None = None,
    anova_table: Mapping[str, object] | None = None,
    *,
    na_rm: bool = False,
) -> RepeatedAnova:
    """`aov_ez` from a formula, which can also leave out interactions between subjects, or add some with covariates.

    Parameters
    ----------
    formula : str
        Such as "y ~ group + Error(id/(time * task))". The factors after the slash are within subjects, and are always
        crossed with each other and with the other terms.
    data : DataFrame
        A row for each measurement.
    fun_aggregate, type, observed, anova_table, na_rm
        As in `aov_ez`.
    factorize : bool
        Make factors of the numeric columns between subjects. Give False if some are covariates.

    Returns
    -------
    RepeatedAnova
        As from `aov_ez`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> fit = aov_car("value ~ treatment + Error(id/(phase * hour))", load_dataset("obk"))
    >>> print(fit.anova()["F"]["phase"].round(1))
    19.3
    """
    spec = _spec("aov_car", formula, data)
    whole, errors = spec.formula, spec.formula.calls_to("Error")
    if len(errors) != 1 or whole.response is None or not whole.intercept or whole.offsets:
        raise AncovaError(
            'The formula needs a response, an intercept, no offset and one Error() term: "y ~ group + Error(id/time)".'
        )
    ((label, error),) = errors.items()
    if not names_in(error):
        raise AncovaError('Error() must name the subjects, as in "y ~ group + Error(id/time)".')
    id, *within = names_in(error)
    outside = {label, *(each for each, node in whole.variables.items() if set(names_in(node)) & set(within))}
    if derived := [node for each in outside for node in walk(whole.variables[each]) if _is_derived(node)]:
        raise AncovaError(
            f"aov_car() takes subjects and factors within them as columns, so it cannot use {deparse(derived[0])}. "
            "Add that to the data as a column, or for a trend over the occasions, use lmer()."
        )
    terms = [tuple(variable for variable in term if variable not in outside) for term in whole.terms]
    between = whole.with_terms(dict.fromkeys(filter(None, terms)))
    factors = [node.name for node in between.variables.values() if factorize and isinstance(node, Name)]
    roles = Roles(replace(spec, formula=between), id, within, factors)
    return fit_subjects(roles, fun_aggregate, na_rm, str(type), _settings(observed, anova_table))


def _is_derived(node: Expression) -> bool:
    """Whether it makes other values than those of the columns that it names."""
    if isinstance(node, Call):
        return node.function not in ("Error", "factor", "as.factor", "ordered", "as.ordered") or len(node.arguments) > 1
    return isinstance(node, Chain) and not set(node.operators) <= set("/*+:^")


def _names(argument: str, given: object) -> list[str]:
    names = as_items(given)
    if not all(isinstance(name, str) for name in names):
        raise AncovaError(f"{argument} must be the name of a column, or a list of names.")
    return names


def _spec(function: str, formula: FormulaLike, data: Data) -> ModelSpec:
    spec = model_spec(function, ("formula", "data"), formula, data)
    if spec.source.partitioned is not None:
        raise needs_memory(f"{function}()")
    return spec


def _settings(observed: Names | None, anova_table: Mapping[str, object] | None) -> Settings:
    return Settings().changed({"observed": observed}).changed({} if anova_table is None else anova_table)


def nice(object: Fit, **arguments: object) -> NiceTable:
    """The table of an `aov_ez` fit as it prints, for a paper.

    Parameters
    ----------
    object : Fit
        A fit of `aov_ez` or `aov_car`.
    **arguments
        Those of its `anova` method: `es`, `observed`, `correction`, `MSE`, `intercept` and `p_adjust_method`.

    Returns
    -------
    NiceTable
        With `to_markdown`, `to_latex` and `to_html`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> nice(aov_ez("ID", "extra", load_dataset("sleep"), within="group"), es="pes").to_frame()
      Effect    df   MSE         F   pes p.value
    0  group  1, 9  0.76  16.50 **  .647    .003
    """
    return forward("nice", object, **arguments)
