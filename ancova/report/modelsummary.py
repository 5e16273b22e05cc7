"""modelsummary: several fits side by side."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_flag, check_level, match_choice, public
from ancova.core.errors import AncovaError, listing, unknown
from ancova.core.files import write_whole
from ancova.core.types import Covariance
from ancova.diagnostics.covariance import bound_vcov, chosen_errors, vcov_label
from ancova.fit.protocol import Fit, require_fit
from ancova.report.model_columns import FIT_LABELS, coefficient_frame
from ancova.report.model_table import SideBySide
from ancova.text.export import check_decimals

STATISTICS = ("std.error", "conf.int", "statistic", "p.value")
STARS = {"+": 0.1, "*": 0.05, "**": 0.01, "***": 0.001}
WRITERS: dict[str, Callable[[SideBySide], str]] = {
    ".md": SideBySide.to_markdown,
    ".tex": SideBySide.to_latex,
    ".html": SideBySide.to_html,
    ".txt": str,
}

Names = Sequence[str] | Mapping[str, str]


@public
def modelsummary(
    models: Fit | Sequence[Fit] | Mapping[str, Fit],
    output: str | os.PathLike[str] | None = None,
    fmt: int = 3,
    *,
    statistic: str | Sequence[str] | None = "std.error",
    vcov_: Covariance | Sequence[Covariance | None] | None = None,
    conf_level: float = 0.95,
    exponentiate: bool | Sequence[bool] = False,
    stars: bool | Mapping[str, float] = False,
    coef_map: Names | None = None,
    coef_omit: str | None = None,
    coef_rename: Mapping[str, str] | None = None,
    gof_map: Names | None = None,
    gof_omit: str | None = None,
    title: str | None = None,
    notes: str | Sequence[str] = (),
    **vcov_arguments: object,
) -> SideBySide:
    """Set fits side by side, as R's modelsummary does.

    Parameters
    ----------
    models : Fit, list or dict
        The fits, of any kinds. A dict names the columns.
    output : str or Path, optional
        A .md, .tex, .html, .docx or .txt file to write.
    fmt : int
        The count of decimals.
    statistic : str or list of str, optional
        What stands under each estimate: "std.error", "conf.int", "statistic" or "p.value".
    vcov_ : str, matrix, function or list, optional
        The errors: "classical", "HC0" to "HC3", "~ cluster", a matrix or a function of the fit; or one for each fit.
    conf_level : float
        The level of the intervals.
    exponentiate : bool or list of bool
        Show odds, rate or hazard ratios.
    stars : bool or dict
        Mark small p-values. A dict has marks with the p-values under which they are given, as in {"*": 0.05}.
    coef_map, gof_map : list or dict, optional
        The coefficients, and the columns of `glance`, to show. A dict also gives their labels.
    coef_omit, gof_omit : str, optional
        Regular expressions for rows to leave out.
    coef_rename : dict, optional
        Labels for some coefficients.
    title : str, optional
        A caption.
    notes : str or list of str
        Lines below the table.
    **vcov_arguments
        Further arguments for a `vcov_` function, such as `cluster`.

    Returns
    -------
    SideBySide
        The table, with `to_latex()`, `to_docx()` and the rest.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> cars = load_dataset("mtcars")
    >>> modelsummary([lm("mpg ~ wt", cars), lm("mpg ~ wt + hp", cars)], coef_map=["wt"], gof_map=["r.squared"])
            (1)      (2)
    --------------------
    wt  -5.344   -3.878
        (0.559)  (0.633)
    --------------------
    R2   0.753    0.827
    --------------------
    """
    fmt = check_decimals(fmt, "fmt")
    statistics = [match_choice("statistic", name, STATISTICS) for name in as_items(statistic)]
    conf_level, marks = check_level("conf_level", conf_level), _marks(stars)
    names, fits = _named_fits(models, len(vcov_) if _is_list(vcov_) else 1)
    covariances = [bound_vcov("modelsummary", each, vcov_arguments) for each in _for_each("vcov_", vcov_, len(fits))]
    errors, kinds = list(map(chosen_errors, fits, covariances)), tuple(map(vcov_label, covariances))
    flags = [check_flag("exponentiate", flag) for flag in _for_each("exponentiate", exponentiate, len(fits))]
    frames = [coefficient_frame(fit, error, conf_level, flag) for fit, error, flag in zip(fits, errors, flags)]
    terms, frames = _align_terms(frames, coef_map, coef_omit, coef_rename)
    legend = [", ".join(f"{mark} p < {limit:g}" for mark, limit in marks.items())] if marks else []
    coefficients = {name: np.column_stack([frame[name] for frame in frames]) for name in frames[0]}
    fit_rows = _fit_rows([fit.paper_statistics() for fit in fits], gof_map, gof_omit)
    kinds = () if vcov_ is None or _matcher("gof_omit", gof_omit)("Std.Errors") else kinds
    title, notes = None if title is None else str(title), [*legend, *map(str, as_items(notes))]
    table = SideBySide(names, terms, coefficients, statistics, fit_rows, kinds, marks, fmt, title, notes)
    if output is not None:
        _save(table, output)
    return table


def _is_list(value: Any) -> TypeGuard[Sequence[Any]]:
    """Whether this is one value for each fit. A list of lists of numbers is one matrix."""
    if not isinstance(value, list | tuple):
        return False
    return not any(isinstance(row, list | tuple) and all(map(np.isscalar, row)) for row in value)


def _for_each(argument: str, value: Any, count: int) -> list[Any]:
    if not _is_list(value):
        return [value] * count
    if len(value) != count:
        raise AncovaError(f"{argument} has {len(value)} entries for {count} fits. Give one for each, or one for all.")
    return list(value)


def _named_fits(models: Any, copies: int) -> tuple[list[str], list[Fit]]:
    """A single fit is repeated, so that it can be shown under several kinds of error."""
    listed = list(models.values()) if isinstance(models, Mapping) else as_items(models)
    fits = [require_fit("modelsummary", fit) for fit in listed]
    if not fits:
        raise AncovaError("modelsummary() needs at least one fit.")
    if isinstance(models, Mapping):
        return [str(name) for name in models], fits
    fits = fits * max(copies, 1) if len(fits) == 1 else fits
    return [f"({number + 1})" for number in range(len(fits))], fits


def _marks(stars: Any) -> dict[str, float]:
    if isinstance(stars, Mapping):
        return {str(mark): check_level(f"The limit for '{mark}'", limit) for mark, limit in stars.items()}
    return dict(STARS) if check_flag("stars", stars) else {}


def _matcher(argument: str, pattern: str | None) -> Callable[[str], Any]:
    try:
        return (lambda _: False) if pattern is None else re.compile(pattern).search
    except (re.error, TypeError) as error:
        raise AncovaError(f'{argument} must be a regular expression such as "Intercept|block": {error}.') from None


def _labels(argument: str, names: Names, valid: Iterable[str], usual: Mapping[str, str]) -> dict[str, str]:
    """From the names that an argument chooses to the labels of their rows."""
    valid = list(valid)
    labels = names if isinstance(names, Mapping) else {str(n): usual.get(str(n), n) for n in as_items(names)}
    for name in labels:
        if name not in valid:
            raise unknown(f"name in {argument}", name, valid)
    return {name: str(label) for name, label in labels.items()}


def _align_terms(
    frames: list[pd.DataFrame], chosen: Names | None, omit: str | None, renamed: Mapping[str, str] | None
) -> tuple[list[str], list[pd.DataFrame]]:
    """Give all frames the same rows. Coefficients of different fits that get one label share a row."""
    if chosen is not None and renamed is not None:
        raise AncovaError("Give coef_map or coef_rename, not both: a dict for coef_map also renames.")
    if not isinstance(renamed, Mapping | None):
        raise AncovaError('coef_rename must be a dict from names to labels, as in {"wt": "Weight"}.')
    present = {name: name for frame in frames for name in frame.index}
    labels = present | _labels("coef_rename", renamed or {}, present, {})
    labels = labels if chosen is None else _labels("coef_map", chosen, present, {})
    is_omitted = _matcher("coef_omit", omit)
    labels = {name: label for name, label in labels.items() if not is_omitted(name)}
    if not labels:
        raise AncovaError("No coefficient is left to show. Check the fits, coef_map and coef_omit.")
    terms = list(dict.fromkeys(labels.values()))
    frames = [frame[frame.index.isin(labels)].rename(index=labels) for frame in frames]
    for frame in frames:
        if frame.index.has_duplicates:
            clashes = frame.index[frame.index.duplicated()].unique()
            raise AncovaError(f"Two coefficients of one fit have the label {listing(clashes)}. Rename one of them.")
    return terms, [frame.reindex(terms) for frame in frames]


def _fit_rows(rows: list[Mapping[str, float]], chosen: Names | None, omit: str | None) -> dict[str, list[float]]:
    present = {name: None for row in rows for name in row}
    usual = {name: name for name in present if " " in name} | FIT_LABELS  # a model's own rows come labelled
    labels = usual if chosen is None else _labels("gof_map", chosen, present | FIT_LABELS, FIT_LABELS)
    is_omitted = _matcher("gof_omit", omit)
    values = {label: [float(row.get(name, np.nan)) for row in rows] for name, label in labels.items()}
    return {label: row for label, row in values.items() if not is_omitted(label) and not np.isnan(row).all()}


def _save(table: SideBySide, output: Any) -> None:
    suffix = Path(output).suffix.lower() if isinstance(output, str | os.PathLike) else None
    if suffix == ".docx":
        table.to_docx(output)
    elif suffix in WRITERS:
        write_whole(output, WRITERS[suffix](table) + "\n")
    else:
        raise AncovaError(
            f"output must be a file that ends in {listing(WRITERS)} or .docx. Give several fits as one list; "
            "for the text itself, call to_markdown(), to_latex() or to_html() on the result."
        )
