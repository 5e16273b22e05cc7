"""Fisher's least and Tukey's honest significant difference, laid out as by R's agricolae package."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.types import Vector
from ancova.fit.protocol import Fit
from ancova.numerics.adjusted_p import P_ADJUST_METHODS, adjust_p
from ancova.numerics.distributions import t_critical
from ancova.numerics.factored import Array
from ancova.numerics.multiplicity import family_critical, family_p
from ancova.posthoc.letters import letters_from_top
from ancova.posthoc.treatments import Treatments, treatments_of
from ancova.text.frames import frame_lines
from ancova.text.numbers import format_number
from ancova.text.result import Table

SMALL_P = 1e-12  # which no adjustment raises to 1
MARKS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: ".", math.inf: " "}


@dataclass(frozen=True, repr=False, eq=False)
class TreatmentTest(Table):
    """The comparisons of all pairs of treatments. `method` is "tukey", or a method of `p_adjust`."""

    treatments: Treatments
    method: str
    alpha: float
    shows_groups: bool
    title: str | None

    @property
    def _critical_t(self) -> float:
        """For a stepwise method, the t at which all pairs would be significant if they were alike."""
        df, count = self.treatments.df, len(self.treatments.pairs.first)
        if self.method == "tukey":
            return float(family_critical(self.method, self.alpha, df, count))
        factor = adjust_p(np.full(count, SMALL_P), self.method)[0] / SMALL_P
        return float(t_critical(self.alpha / factor / 2, df))

    @property
    def _p_values(self) -> Array:
        pairs = self.treatments.pairs
        return family_p(self.method, pairs.differences / pairs.errors, self.treatments.df)

    @property
    def _least_difference(self) -> float | None:
        """There is one only if all differences have the same standard error."""
        errors = self.treatments.pairs.errors
        return self._critical_t * float(errors[0]) if np.allclose(errors, errors[0], rtol=1e-8, atol=0) else None

    @property
    def means(self) -> pd.DataFrame:
        """Each treatment's mean, with a description of its responses."""
        table = self.treatments.described.copy()
        if self.method != "tukey":
            margins = t_critical(self.alpha / 2, self.treatments.df) * table["se"]
            table.insert(4, "LCL", table.iloc[:, 0] - margins, allow_duplicates=True)
            table.insert(5, "UCL", table.iloc[:, 0] + margins, allow_duplicates=True)
        return table

    @property
    def groups(self) -> pd.DataFrame:
        """The means from the highest down, with their letters."""
        pairs, table = self.treatments.pairs, self.treatments.described.iloc[:, :1].copy()
        table.insert(1, "groups", letters_from_top(pairs, self._p_values, self.alpha), allow_duplicates=True)
        return table.iloc[np.argsort(-pairs.means, kind="stable")]

    @property
    def comparison(self) -> pd.DataFrame:
        """Each pair's difference, p-value and interval."""
        pairs, names, p = self.treatments.pairs, self.treatments.described.index, self._p_values
        differences, margins = -pairs.differences, self._critical_t * pairs.errors
        marks = np.array(list(MARKS.values()))[np.searchsorted(list(MARKS), np.nan_to_num(p, nan=1))]
        columns = {"difference": differences, "pvalue": p, "signif.": marks}
        if self.method in ("tukey", "none", "bonferroni"):  # a stepwise method has no intervals
            columns |= {"LCL": differences - margins, "UCL": differences + margins}
        return pd.DataFrame(columns, [f"{names[i]} - {names[j]}" for i, j in zip(pairs.first, pairs.second)])

    @property
    def statistics(self) -> pd.DataFrame:
        """The error, the grand mean, the coefficient of variation and any least significant difference."""
        _, _, _, _, mean_square, df, mean = self.treatments
        row = {"MSerror": mean_square, "Df": df, "Mean": mean}
        row["CV"] = 100 * math.sqrt(mean_square) / mean if mean else math.inf
        if self._least_difference is not None:
            row |= {} if self.method == "tukey" else {"t.value": self._critical_t}
            row["LSD" if self.method == "none" else "MSD"] = self._least_difference
        return pd.DataFrame([row], [" "])

    @property
    def parameters(self) -> pd.DataFrame:
        """What was tested, and how."""
        row: dict[str, object] = {"name.t": self.treatments.name, "ntr": len(self.treatments.described)}
        if self.method == "tukey":
            row = {"test": "Tukey", **row, "StudentizedRange": math.sqrt(2) * self._critical_t}
        else:
            row = {"test": "Fisher-LSD", "p.ajusted": self.method, **row}  # agricolae's spelling
        return pd.DataFrame([row | {"alpha": self.alpha}], [" "])

    def to_frame(self) -> pd.DataFrame:
        """The groups, or the comparisons if those are shown."""
        return self.groups if self.shows_groups else self.comparison

    def lines(self) -> list[str]:
        treatments, is_tukey, number = self.treatments, self.method == "tukey", format_number
        lines = ["", f"Study: {self.title or treatments.title}", ""]
        lines.append(f"{'HSD' if is_tukey else 'LSD t'} Test for {treatments.described.columns[0]} ")
        lines += [] if self.method in ("tukey", "none") else [f"P value adjustment method: {self.method} "]
        lines += ["", f"Mean Square Error:  {number(treatments.mean_square)} ", ""]
        intervals = "" if is_tukey else f" and individual ( {number(100 * (1 - self.alpha))} %) CI"
        means = self.means.rename(columns=_syntactic)
        lines += [f"{treatments.name},  means{intervals}", "", *_table_lines(means), ""]
        lines.append(f"Alpha: {number(self.alpha)} ; DF Error: {number(treatments.df)}{' ' * is_tukey}")
        statistic, scale = ("Studentized Range", math.sqrt(2)) if is_tukey else ("t", 1)
        lines += [f"Critical Value of {statistic}: {number(scale * self._critical_t)} ", "", *self._findings()]
        note = f"Note: the means of {treatments.name} are adjusted for the model's other terms."
        return [*lines, "", note] if treatments.pairs.is_adjusted else lines

    def _findings(self) -> list[str]:
        if not self.shows_groups:
            return ["Comparison between treatments means", "", *_table_lines(self.comparison.round({"pvalue": 4}))]
        if self._least_difference is None:
            rule = (
                f"Groups according to probability of means differences and alpha level( {format_number(self.alpha)} )"
            )
        else:
            word = {"tukey": "Minimun", "none": "least"}.get(self.method, "Minimum")  # agricolae's spelling
            rule = f"{word} Significant Difference: {format_number(self._least_difference)} "
        sentence = "Treatments with the same letter are not significantly different."
        return [rule, "", sentence, "", *_table_lines(self.groups)]


def _syntactic(name: str) -> str:
    """As R's make.names has it: `log(y)` becomes `log.y.`, and `1/y` `X1.y`."""
    return "X" * (not re.match(r"[^\W\d_]|\.(?!\d)", name)) + re.sub(r"\W", ".", name)


def _table_lines(frame: pd.DataFrame) -> list[str]:
    return frame_lines(dict(frame.items()), list(frame.index))


@public
def LSD_test(
    y: Fit | Vector,
    trt: str | Sequence[str] | Vector,
    DFerror: float | None = None,
    MSerror: float | None = None,
    alpha: float = 0.05,
    p_adj: str = "none",
    group: bool = True,
    main: str | None = None,
    console: bool = False,
) -> TreatmentTest:
    """Compare all pairs of treatments by t tests: Fisher's least significant difference.

    Where a covariate or imbalance ties the treatments to other terms, adjusted means are compared, and a note says so.

    Parameters
    ----------
    y : Fit or array-like
        A fit of `aov` or `lm`; or the responses themselves.
    trt : str, list of str or array-like
        The factor of the fit, or several to be crossed; or, with responses, the treatment of each.
    DFerror, MSerror : float, optional
        With responses: the degrees of freedom and the mean square of the error to test against.
    alpha : float
        The significance level.
    p_adj : str
        A method of `p_adjust`.
    group : bool
        Show letters. Otherwise each pair is shown.
    main : str, optional
        The title.
    console : bool
        R prints only if this is true. Here the result prints whenever it is shown, so it changes nothing.

    Returns
    -------
    TreatmentTest
        With `.means`, `.groups`, `.comparison`, `.statistics` and `.parameters` as data frames.

    Examples
    --------
    >>> from ancova import aov, load_dataset
    >>> LSD_test(aov("weight ~ group", load_dataset("PlantGrowth")), "group").groups["groups"].tolist()
    ['a', 'ab', 'b']
    """
    method = match_choice("p_adj", p_adj, P_ADJUST_METHODS)
    return TreatmentTest(treatments_of(y, trt, DFerror, MSerror), method, check_level("alpha", alpha), group, main)


@public
def HSD_test(
    y: Fit | Vector,
    trt: str | Sequence[str] | Vector,
    DFerror: float | None = None,
    MSerror: float | None = None,
    alpha: float = 0.05,
    group: bool = True,
    main: str | None = None,
    *,
    console: bool = False,
) -> TreatmentTest:
    """Compare all pairs of treatments by Tukey's honest significant difference.

    Where a covariate or imbalance ties the treatments to other terms, adjusted means are compared, and a note says so.

    Parameters
    ----------
    y : Fit or array-like
        A fit of `aov` or `lm`; or the responses themselves.
    trt : str, list of str or array-like
        The factor of the fit, or several to be crossed; or, with responses, the treatment of each.
    DFerror, MSerror : float, optional
        With responses: the degrees of freedom and the mean square of the error to test against.
    alpha : float
        The significance level.
    group : bool
        Show letters. Otherwise each pair is shown.
    main : str, optional
        The title.
    console : bool
        R prints only if this is true. Here the result prints whenever it is shown, so it changes nothing.

    Returns
    -------
    TreatmentTest
        With `.means`, `.groups`, `.comparison`, `.statistics` and `.parameters` as data frames.

    Examples
    --------
    >>> from ancova import aov, load_dataset
    >>> test = HSD_test(aov("weight ~ group", load_dataset("PlantGrowth")), "group")
    >>> test.comparison["pvalue"].round(3).tolist()
    [0.391, 0.198, 0.012]
    """
    return TreatmentTest(treatments_of(y, trt, DFerror, MSerror), "tukey", check_level("alpha", alpha), group, main)
