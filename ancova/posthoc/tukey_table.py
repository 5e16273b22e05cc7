"""R's text for Tukey's honest significant differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, public
from ancova.core.errors import AncovaError, listing, look_up
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import quote_name
from ancova.posthoc.glht_tables import Letters
from ancova.posthoc.letters import letters_from_top
from ancova.posthoc.pairs_of_means import Pairs
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table
from ancova.text.rounding import round_all

COLUMNS = ("diff", "lwr", "upr", "p adj")
TIDY_COLUMNS = ("estimate", "conf.low", "conf.high", "adj.p.value")


class Differences(NamedTuple):
    """The comparisons within one term: a row of `COLUMNS` for each pair of its `cells`."""

    cells: Sequence[str]
    pairs: Pairs
    table: np.ndarray

    @property
    def labels(self) -> list[str]:
        return [f"{self.cells[j]}-{self.cells[i]}" for i, j in zip(self.pairs.first, self.pairs.second)]


@dataclass(frozen=True, repr=False, eq=False)
class TukeyTables(Table):
    """All pairwise differences of each term. `result["wool:tension"]` or `result.wool` is one term's, as a DataFrame.

    `adjusted` names the terms whose differences are not those of the raw means.
    """

    call: str
    terms: Mapping[str, Differences]
    conf_level: float
    ordered: bool
    fit: Fit
    adjusted: Sequence[str] = ()

    def __getitem__(self, term: str) -> pd.DataFrame:
        differences = look_up("term", term, self.terms)
        return pd.DataFrame(differences.table, index=differences.labels, columns=list(COLUMNS), copy=True)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in vars(self).get("terms", ()):
            return self[name]
        raise AttributeError(f"'TukeyTables' object has no attribute '{name}'")

    def to_frame(self) -> pd.DataFrame:
        """All differences, indexed by term and contrast."""
        return pd.concat({term: self[term] for term in self.terms}, names=["term", "contrast"])

    @public
    def cld(self, which: str | None = None, level: float = 0.05) -> Letters:
        """A compact letter display, in which the highest mean has "a".

        Parameters
        ----------
        which : str, optional
            The term, if there are several.
        level : float
            The significance level: means that share a letter were not shown to differ at it.

        Returns
        -------
        Letters
            The letters of each level.
        """
        if which is None and len(self.terms) > 1:
            raise AncovaError(f"Say which term's letters are meant, with which=: {listing(self.terms)}.")
        which = next(iter(self.terms)) if which is None else which
        cells, pairs, table = look_up("term", which, self.terms)
        return Letters(which, cells, letters_from_top(pairs, table[:, -1], check_level("level", level)), self.fit)

    @public
    def tidy(self) -> pd.DataFrame:
        """All differences, with broom's column names.

        Returns
        -------
        DataFrame
            A row for each difference.
        """
        frame = self.to_frame().set_axis(TIDY_COLUMNS, axis=1).reset_index()
        frame.insert(2, "null.value", 0.0)
        return frame

    def lines(self) -> list[str]:
        lines = [
            "  Tukey multiple comparisons of means",
            f"    {format_number(100 * self.conf_level, 2)}% family-wise confidence level",
            *(["    factor levels have been ordered"] if self.ordered else []),
            "",
            f"Fit: {' '.join(line.strip() for line in self.call.splitlines())}",
            "",
        ]
        digits = self.shown_digits()
        for term, differences in self.terms.items():
            labels, table = differences.labels, differences.table
            columns = [*table.T[:-1], round_all(table[:, -1].tolist(), digits)]
            cells = [format_numbers(column, digits) for column in columns]
            lines += [f"${quote_name(term)}", *matrix_lines(labels, COLUMNS, cells), ""]
        if self.adjusted:
            lines.append(f"Note: {', '.join(self.adjusted)}: differences of adjusted means, as emmeans gives them.")
        return lines
