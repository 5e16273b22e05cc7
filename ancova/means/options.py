"""The options of the emmeans family, kept apart for each thread and asyncio task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from ancova.core.arguments import check_count, public
from ancova.core.errors import AncovaError
from ancova.core.settings import Change, Settings
from ancova.means.display import CHECKS, Display
from ancova.means.keywords import as_pattern, sort_keywords


@dataclass(frozen=True)
class EmmOptions:
    round_se: bool = False
    opt_digits: bool = True
    pval_digits: int = 4
    sep: str = " "
    parens: Sequence[str] | str = r"[-+/*]"
    cov_keep: Any = 2
    rg_limit: int = 10_000
    msg_interaction: bool = True
    msg_nesting: bool = True
    back_bias_adj: bool = False
    ref_grid: Mapping[str, Any] = field(default_factory=dict)
    emmeans: Mapping[str, Any] = field(default_factory=dict)
    contrast: Mapping[str, Any] = field(default_factory=dict)
    summary: Mapping[str, Any] = field(default_factory=dict)


EMM_OPTIONS = Settings(EmmOptions())


@public
def emm_options(
    *,
    round_se: bool | None = None,
    opt_digits: bool | None = None,
    pval_digits: int | None = None,
    sep: str | None = None,
    parens: Sequence[str] | str | None = None,
    cov_keep: Sequence[str | int] | str | int | None = None,
    rg_limit: int | None = None,
    msg_interaction: bool | None = None,
    msg_nesting: bool | None = None,
    back_bias_adj: bool | None = None,
    ref_grid: Mapping[str, object] | None = None,
    emmeans: Mapping[str, object] | None = None,
    contrast: Mapping[str, object] | None = None,
    summary: Mapping[str, object] | None = None,
) -> Change[EmmOptions]:
    """Set the options of emmeans and its relatives: from now on, or for a `with` block.

    They hold in the calling thread or asyncio task. An option that is left out stays as it is.

    Parameters
    ----------
    round_se : bool
        Whether to cut standard errors to three digits and pad them with zeros, as R does. At first False.
    opt_digits : bool
        Whether to print only the digits that the standard errors justify. At first True.
    pval_digits : int
        The decimals of a p-value, from 2 to 6. At first 4.
    sep : str
        What joins the levels of several factors in a label. At first a space.
    parens : str or list of str
        A regular expression for the labels that a contrast's name encloses, and optionally the two brackets.
    cov_keep : int, str or list
        The covariates that a grid keeps at all their values: by name, or those with at most this many. At first 2.
    rg_limit : int
        The most rows of a reference grid. At first 10,000.
    msg_interaction, msg_nesting : bool
        Whether to warn of means that average over an interaction, and to tell of a nesting that was found.
    back_bias_adj : bool
        Whether back-transformed means are adjusted for bias by default. At first False.
    ref_grid, emmeans, contrast, summary : dict
        Default arguments of `summary` for the results of that function, such as `{"level": 0.9}`.

    Returns
    -------
    Change
        The options now in force. In a `with` statement, it restores the earlier ones at the end.

    Examples
    --------
    >>> from ancova import emmeans, lm, load_dataset
    >>> fit = lm("weight ~ group", load_dataset("PlantGrowth"))
    >>> with emm_options(emmeans={"level": 0.9}):
    ...     emmeans(fit, "group").summary().notes
    ('Confidence level used: 0.9',)
    """
    given = {name: value for name, value in locals().items() if value is not None}
    for name in given.keys() & {"ref_grid", "emmeans", "contrast", "summary"}:
        if not isinstance(given[name], Mapping):
            raise AncovaError(f'{name} must be a dict of arguments of summary(), such as {{"level": 0.9}}.')
        Display().changed(*sort_keywords(given[name], CHECKS))
        given[name] = dict(given[name])
    if pval_digits is not None:
        if not (isinstance(pval_digits, Real) and pval_digits == pval_digits):
            raise AncovaError(f"pval_digits must be a number from 2 to 6, not {pval_digits!r}.")
        given["pval_digits"] = int(min(max(pval_digits, 2), 6))
    if rg_limit is not None:
        given["rg_limit"] = check_count("rg_limit", rg_limit)
    if not isinstance(sep, str | None):
        raise AncovaError(f"sep must be text, not {sep!r}.")
    as_pattern(parens)
    return EMM_OPTIONS.change(**given)
