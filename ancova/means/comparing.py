"""The functions that start from adjusted means: contrast, pairs, test, regrid, eff_size, cld, pwpm and rbind."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from ancova.core.arguments import check_count, check_positive, public
from ancova.core.errors import AncovaError, warn
from ancova.means.contrasts import stacked
from ancova.means.display import CHECKS, SummaryArguments
from ancova.means.keywords import sort_keywords
from ancova.means.lists import EmmList
from ancova.means.pairwise_matrix import PairwiseMatrix, pairwise_matrix
from ancova.means.rescaling import regridded, standardized
from ancova.means.results import SAME, EmmGrid
from ancova.means.table import EmmSummary
from ancova.text.numbers import format_number
from ancova.text.rounding import signif


def _means(function: str, object: Any) -> EmmGrid | EmmList:
    if not isinstance(object, EmmGrid | EmmList):
        raise AncovaError(
            f'{function}() takes adjusted means, such as emmeans(fit, "group") returns, not {type(object).__name__}.'
        )
    return object


def _one_grid(function: str, object: Any) -> EmmGrid:
    means = _means(function, object)
    return means if isinstance(means, EmmGrid) else means.only(function)


@public
def contrast(
    object: EmmGrid | EmmList,
    method: Any = "eff",
    interaction: Any = False,
    by: str | Sequence[str] | None = SAME,
    offset: Any = None,
    scale: Any = None,
    name: str = "contrast",
    **arguments: Any,
) -> EmmGrid | EmmList:
    """Contrasts among adjusted means, within each group of `by`.

    `method` names a family ("pairwise", "trt.vs.ctrl", "consec", "poly", "eff", ...) or is a dict of coefficients by
    label. `interaction` gives a method for each factor, and `simple` names the factors that are not in `by`. A family
    may take `ref`, `reverse`, `exclude`, `include`, `max_degree`, `scores` or `wts`. The other arguments are `combine`,
    `ratios`, `parens`, `enhance_levels` and those of `summary`.

    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> contrast(means, "trt.vs.ctrl")
     contrast    estimate    SE df t.ratio p.value
     trt1 - ctrl   -0.371 0.279 27  -1.331  0.3296
     trt2 - ctrl    0.494 0.279 27   1.772  0.1582
    <BLANKLINE>
    P value adjustment: dunnettx method for 2 tests
    """
    return _means("contrast", object).contrast(method, interaction, by, offset, scale, name, **arguments)


@public
def pairs(x: EmmGrid | EmmList, reverse: bool = False, **arguments: Any) -> EmmGrid | EmmList:
    """All pairwise differences of adjusted means, by Tukey's method. It takes the arguments of `contrast`.

    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> pairs(means).p_value.round(4).tolist()
    [0.3909, 0.198, 0.012]
    """
    return _means("pairs", x).pairs(reverse, **arguments)


@public
def test(object: EmmGrid | EmmList, null: Any = 0, joint: bool = False, **arguments: Any) -> EmmSummary | EmmList:
    """Test estimates against `null`, each or jointly. `side` makes a test one-sided, and `delta` one of equivalence.

    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> test(means, null=5, side=">").p_value.round(4).tolist()
    [0.4361, 0.9515, 0.0064]
    """
    return _means("test", object).test(null, joint, **arguments)


test.__test__ = False  # type: ignore[attr-defined]


@public
def regrid(
    object: EmmGrid | EmmList,
    transform: Any = "response",
    inv_link_lbl: str | None = None,
    predict_type: str | None = None,
    bias_adjust: bool | None = None,
    sigma: float | None = None,
) -> EmmGrid:
    """Move a grid to the scale of the response, or to another, so that later means and contrasts are taken there.

    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("log(conc) ~ source + factor(percent)", load_dataset("pigs")), "source")
    >>> pairs(regrid(means)).estimate.round(2).tolist()
    [-9.34, -14.76, -5.41]
    """
    given = {"type": predict_type, "bias_adjust": bias_adjust, "sigma": sigma}
    grid = _one_grid("regrid", object).updated({name: value for name, value in given.items() if value is not None})
    return regridded(grid, transform, inv_link_lbl)


@public
def eff_size(
    object: EmmGrid | EmmList, sigma: float, edf: float, method: Any = "pairwise", **arguments: Any
) -> EmmGrid | EmmList:
    """Cohen's d: contrasts over `sigma`, with intervals that allow for its having been estimated on `edf` df.

    >>> from ancova import emmeans, lm, load_dataset
    >>> fit = lm("weight ~ group", load_dataset("PlantGrowth"))
    >>> eff_size(emmeans(fit, "group"), sigma=fit.sigma, edf=27).effect_size.round(2).tolist()
    [0.6, -0.79, -1.39]
    """
    if isinstance(object, EmmList) and "contrasts" in object.parts:
        warn("Since 'object' is a list, we are using the contrasts already present.")
        object, method = object["contrasts"], "identity"
    sigma, edf = check_positive("sigma", sigma), check_positive("edf", edf, may_be_infinite=True)
    grid = standardized(_one_grid("eff_size", object), sigma, edf)
    name = "effect.size" if grid.display.type == "link" else "estimate"
    sizes = grid.contrast(method, **{"adjust": "none", "infer": [True, False], "estName": name, **arguments})
    note = f"sigma used for effect sizes: {format_number(signif(sigma, 4))}"
    if isinstance(sizes, EmmList):
        return EmmList({title: replace(part, notes=(note,)) for title, part in sizes.parts.items()})
    return replace(sizes, notes=(note,))


@public
def cld(object: Any, *args: Any, **arguments: Any) -> Any:
    """A compact letter display: means that share a symbol were not shown to differ.

    It takes `details`, `sort`, `by`, `alpha`, `Letters`, `reversed`, `signif_sets`, and the arguments of `summary`.

    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> cld(means, Letters="abc")[".group"].tolist()
    [' a ', ' ab', '  b']
    """
    return (object if hasattr(type(object), "cld") else _means("cld", object)).cld(*args, **arguments)


@public
def pwpm(
    emm: EmmGrid | EmmList,
    by: str | Sequence[str] | None = SAME,
    reverse: bool = False,
    pvals: bool = True,
    means: bool = True,
    diffs: bool = True,
    flip: bool = False,
    digits: int | None = None,
    **arguments: Unpack[SummaryArguments],
) -> PairwiseMatrix:
    """All pairwise comparisons as a matrix: p-values above the diagonal, means on it, and differences below.

    >>> from ancova import emmeans, lm, load_dataset
    >>> means = emmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> print(pwpm(means).lines()[2])
    trt1  0.371 [4.66] 0.0120
    """
    (given,) = sort_keywords("pwpm", arguments, CHECKS)
    grid = _one_grid("pwpm", emm).update(by=by)
    places = None if digits is None else min(check_count("digits", digits), 22)
    return pairwise_matrix(grid, reverse, (pvals, means, diffs), flip, places, given)


@public
def rbind(*grids: EmmGrid | EmmList, adjust: str = "bonferroni") -> EmmGrid:
    """Join sets of means or contrasts from one fit into one family, with one adjustment for all.

    >>> from ancova import emmeans, lm, load_dataset
    >>> fit = lm("breaks ~ wool + tension", load_dataset("warpbreaks"))
    >>> rbind(pairs(emmeans(fit, "wool")), pairs(emmeans(fit, "tension"))).summary().notes[-1]
    'P value adjustment: bonferroni method for 4 tests'
    """
    parts = [part for each in grids or [None] for part in (each if isinstance(each, EmmList) else [each])]
    return stacked([_one_grid("rbind", part) for part in parts]).updated({"adjust": adjust})
