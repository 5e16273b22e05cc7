"""The functions that start from adjusted means: contrast, pairs, test, regrid, eff_size, cld, pwpm and rbind."""

from dataclasses import replace
from typing import Any, ParamSpec, Protocol, TypeVar, Unpack, runtime_checkable

from ancova.core.arguments import check_count, check_positive, public
from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Numbers
from ancova.means.arguments import Interaction, Method, Names, Setting, SummaryArguments, Transformation
from ancova.means.contrasts import stacked
from ancova.means.display import CHECKS
from ancova.means.keywords import sort_keywords
from ancova.means.lists import EmmList
from ancova.means.pairwise_matrix import PairwiseMatrix, pairwise_matrix
from ancova.means.rescaling import regridded, standardized
from ancova.means.results import SAME, EmmGrid
from ancova.means.table import EmmSummary
from ancova.text.numbers import format_number
from ancova.text.rounding import signif

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


@runtime_checkable
class HasLetters(Protocol[P, R]):
    def cld(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def _means(object: Any) -> Any:
    if not isinstance(object, EmmGrid | EmmList):
        wanted = 'adjusted means, such as emmeans(fit, "group") returns'
        raise AncovaError(f"{called_function()}() takes {wanted}, not {type(object).__name__}.")
    return object


def _one_grid(object: Any) -> EmmGrid:
    means = _means(object)
    return means if isinstance(means, EmmGrid) else means.only()


@public
def contrast(
    object: EmmGrid | EmmList,
    method: Method = "eff",
    interaction: Interaction = False,
    by: Names = SAME,
    offset: Numbers | None = None,
    scale: Numbers | None = None,
    name: str = "contrast",
    **arguments: Setting,
) -> EmmGrid | EmmList:
    """Contrasts among adjusted means, within each group of `by`.

    Parameters
    ----------
    object : EmmGrid or EmmList
        Adjusted means, trends or contrasts.
    method : str, dict or function
        A family, such as "pairwise", "trt.vs.ctrl", "consec", "poly" or "eff"; or coefficients by label.
    interaction : bool, str, list or dict
        A method for each factor, to get contrasts of contrasts. True takes `method` for all.
    by : str or list of str, optional
        The variables that split the rows into families; None for one family. By default, those of the object.
    offset, scale : float or array, optional
        Add to each contrast, and multiply it beforehand.
    name : str
        The heading of the labels.
    **arguments
        `simple`, `combine`, `ratios`, `parens` and `enhance_levels`, as in `EmmGrid.contrast`; for a list, `which`. A
        family may take `ref`, `reverse`, `exclude`, `include`, `max_degree`, `scores` or `wts`. Others go to
        `EmmGrid.summary`.

    Returns
    -------
    EmmGrid or EmmList
        A list if there are several sets of means, or of `simple` factors.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> contrast(means, "trt.vs.ctrl")
     contrast    estimate    SE df t.ratio p.value
     trt1 - ctrl   -0.371 0.279 27  -1.331  0.3296
     trt2 - ctrl    0.494 0.279 27   1.772  0.1582
    <BLANKLINE>
    P value adjustment: dunnettx method for 2 tests
    """
    return _means(object).contrast(method, interaction, by, offset, scale, name, **arguments)


@public
def pairs(x: EmmGrid | EmmList, reverse: bool = False, **arguments: Setting) -> EmmGrid | EmmList:
    """All pairwise differences of adjusted means, by Tukey's method.

    Parameters
    ----------
    x : EmmGrid or EmmList
        Adjusted means or trends.
    reverse : bool
        Subtract the earlier level from the later.
    **arguments
        Those of `contrast`, such as `by` and `adjust`.

    Returns
    -------
    EmmGrid or EmmList
        A list if there are several sets of means.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> pairs(means).p_value.round(4).tolist()
    [0.3909, 0.198, 0.012]
    """
    return _means(x).pairs(reverse, **arguments)


@public
def test(
    object: EmmGrid | EmmList, null: Numbers = 0, joint: bool = False, **arguments: Setting
) -> EmmSummary | EmmList:
    """Test estimates against `null`, each or jointly.

    Parameters
    ----------
    object : EmmGrid or EmmList
        Adjusted means, trends or contrasts.
    null : float or array
        The value under the hypothesis, on the model's scale.
    joint : bool
        Test all the rows of each group at once.
    **arguments
        Those of `EmmGrid.test`. `side` makes a test one-sided, and `delta` one of equivalence.

    Returns
    -------
    EmmSummary or EmmList
        The tests.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> test(means, null=5, side=">").p_value.round(4).tolist()
    [0.4361, 0.9515, 0.0064]
    """
    return _means(object).test(null, joint, **arguments)


test.__test__ = False  # type: ignore[attr-defined]


@public
def regrid(
    object: EmmGrid | EmmList,
    transform: Transformation | bool = "response",
    inv_link_lbl: str | None = None,
    predict_type: str | None = None,
    bias_adjust: bool | None = None,
    sigma: float | None = None,
) -> EmmGrid:
    """Move a grid to the scale of the response, or to another, so that later means and contrasts are taken there.

    Parameters
    ----------
    object : EmmGrid or EmmList
        Adjusted means, trends or contrasts.
    transform : str, dict or result of make_tran
        "response"; "unlink", to undo the link alone; or a scale to go on to, such as "log".
    inv_link_lbl : str, optional
        The heading of estimates that are taken back from the new scale.
    predict_type : str, optional
        The default `type` of later summaries.
    bias_adjust : bool, optional
        Estimate the mean of the response, and not its median.
    sigma : float, optional
        The error SD for that adjustment. By default the fit's.

    Returns
    -------
    EmmGrid
        The same rows on the new scale, with errors by the delta method.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("log(conc) ~ source + factor(percent)", load_dataset("pigs")), "source")
    >>> pairs(regrid(means)).estimate.round(2).tolist()
    [-9.34, -14.76, -5.41]
    """
    given = {"type": predict_type, "bias_adjust": bias_adjust, "sigma": sigma}
    grid = _one_grid(object).updated({name: value for name, value in given.items() if value is not None})
    return regridded(grid, transform, inv_link_lbl)


@public
def eff_size(
    object: EmmGrid | EmmList, sigma: float, edf: float, method: Method = "pairwise", **arguments: Setting
) -> EmmGrid | EmmList:
    """Cohen's d: contrasts over `sigma`, with intervals that allow for its having been estimated on `edf` df.

    Parameters
    ----------
    object : EmmGrid or EmmList
        Adjusted means, trends or contrasts.
    sigma : float
        The standard deviation to divide by.
    edf : float
        Its degrees of freedom; infinite if it is known.
    method : str or dict
        The contrasts, as in `contrast`; "identity" if the rows are contrasts already.
    **arguments
        Those of `contrast`.

    Returns
    -------
    EmmGrid or EmmList
        The effect sizes, with intervals.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> fit = lm("weight ~ group", load_dataset("PlantGrowth"))
    >>> eff_size(emmeans(fit, "group"), sigma=fit.sigma, edf=27).effect_size.round(2).tolist()
    [0.6, -0.79, -1.39]
    """
    if isinstance(object, EmmList) and "contrasts" in object.parts:
        warn("Since 'object' is a list, we are using the contrasts already present.")
        object, method = object["contrasts"], "identity"
    sigma, edf = check_positive("sigma", sigma), check_positive("edf", edf, may_be_infinite=True)
    grid = standardized(_one_grid(object), sigma, edf)
    name = "effect.size" if grid.display.type == "link" else "estimate"
    settings: dict[str, Any] = {"adjust": "none", "infer": [True, False], "estName": name, **arguments}
    sizes = grid.contrast(method, **settings)
    note = f"sigma used for effect sizes: {format_number(signif(sigma, 4))}"
    if isinstance(sizes, EmmList):
        return EmmList({title: replace(part, notes=(note,)) for title, part in sizes.parts.items()})
    return replace(sizes, notes=(note,))


@public
def cld(object: HasLetters[P, R], *args: P.args, **arguments: P.kwargs) -> R:
    """A compact letter display: means that share a symbol were not shown to differ.

    Parameters
    ----------
    object : EmmGrid, EmmList, Glht or its summary
        Adjusted means, or tests of all pairs of one factor.
    *args, **arguments
        Those of `EmmGrid.cld` or of `Glht.cld`.

    Returns
    -------
    EmmSummary, EmmList or Letters
        The means or levels, with their symbols.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> cld(means, Letters="abc")[".group"].tolist()
    [' a ', ' ab', '  b']
    """
    return (object if isinstance(object, HasLetters) else _means(object)).cld(*args, **arguments)


@public
def pwpm(
    emm: EmmGrid | EmmList,
    by: Names = SAME,
    reverse: bool = False,
    pvals: bool = True,
    means: bool = True,
    diffs: bool = True,
    flip: bool = False,
    digits: int | None = None,
    **arguments: Unpack[SummaryArguments],
) -> PairwiseMatrix:
    """All pairwise comparisons as a matrix: p-values above the diagonal, means on it, and differences below.

    Parameters
    ----------
    emm : EmmGrid or EmmList
        Adjusted means or trends.
    by : str or list of str, optional
        The variables that split the rows into families; None for one family. By default, those of the object.
    reverse : bool
        Subtract the earlier level from the later.
    pvals, means, diffs : bool
        Whether to show each part.
    flip : bool
        Swap the two triangles.
    digits : int, optional
        Significant digits of the estimates. By default as many as their errors deserve.
    **arguments
        Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`.

    Returns
    -------
    PairwiseMatrix
        Its `means` and `comparisons` hold the numbers.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> print(pwpm(means).lines()[2])
    trt1  0.371 [4.66] 0.0120
    """
    (given,) = sort_keywords(arguments, CHECKS)
    grid = _one_grid(emm).update(by=by)
    places = None if digits is None else min(check_count("digits", digits), 22)
    return pairwise_matrix(grid, reverse, (pvals, means, diffs), flip, places, given)


@public
def rbind(*grids: EmmGrid | EmmList, adjust: str = "bonferroni") -> EmmGrid:
    """Join sets of means or contrasts from one fit into one family, with one adjustment for all.

    Parameters
    ----------
    *grids : EmmGrid or EmmList
        The sets to join.
    adjust : str
        The adjustment for the whole family.

    Returns
    -------
    EmmGrid
        All rows, with a dot for a variable that a row does not have.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> fit = lm("breaks ~ wool + tension", load_dataset("warpbreaks"))
    >>> rbind(pairs(emmeans(fit, "wool")), pairs(emmeans(fit, "tension"))).summary().notes[-1]
    'P value adjustment: bonferroni method for 4 tests'
    """
    parts = [part for each in grids or [None] for part in (each if isinstance(each, EmmList) else [each])]
    return stacked([_one_grid(part) for part in parts]).updated({"adjust": adjust})
