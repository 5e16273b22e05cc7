"""Several fits side by side, as text and for papers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.settings import OPTIONS
from ancova.text.export import check_decimals, paper_number, paper_pvalue, write_table
from ancova.text.grids import matrix_lines
from ancova.text.markup import escape_html, escape_latex, escape_markdown, markdown_paragraph
from ancova.text.result import Table
from ancova.text.strings import pad, strwrap, widest
from ancova.text.word import WordDocument

# Only differences of these matter, and none under a unit.
ONE_DECIMAL = ("AIC", "BIC")
NOTE_WIDTH = 52


@dataclass(frozen=True, repr=False, eq=False)
class SideBySide(Table):
    """Coefficients above fit statistics, with one column for each model.

    `coefficients` maps broom's column names to arrays of terms by models, NaN where a model lacks the term.
    `statistics` names what stands under each estimate. `stars` maps marks to the p-values under which they are given.
    `error_kinds` names each model's standard errors, or is empty if none were chosen.
    """

    models: Sequence[str]
    terms: Sequence[str]
    coefficients: Mapping[str, np.ndarray]
    statistics: Sequence[str]
    fit_statistics: Mapping[str, Sequence[float]]
    error_kinds: Sequence[str]
    stars: Mapping[str, float]
    digits: int
    title: str | None
    notes: Sequence[str]

    def lines(self) -> list[str]:
        upper, lower = self._rows(self.digits)
        labels, *columns = zip(*upper, *lower)
        table = matrix_lines(labels, self.models, [self._aligned(column) for column in columns], gap=2)
        rule, height = "-" * widest(table), len(labels) + 1
        lines = [] if self.title is None else [self.title]
        for start in range(0, len(table), height):
            header, *body = (line.rstrip() for line in table[start : start + height])
            lines += [header, rule, *body[: len(upper)], *([rule, *body[len(upper) :]] if lower else []), rule]
        return lines + [line for note in self.notes for line in strwrap(note, OPTIONS.current.width)]

    def to_frame(self) -> pd.DataFrame:
        """The numbers shown, at full precision, indexed by term and statistic."""
        shown = ["estimate"]
        for statistic in self.statistics:
            shown += ["conf.low", "conf.high"] if statistic == "conf.int" else [statistic]
        index = [(term, name) for term in self.terms for name in shown] + [(name, "") for name in self.fit_statistics]
        rows = [self.coefficients[name][i] for i in range(len(self.terms)) for name in shown]
        return pd.DataFrame(
            np.array([*rows, *self.fit_statistics.values()]),
            index=pd.MultiIndex.from_tuples(index, names=["term", "statistic"]),
            columns=list(self.models),
        )

    @public
    def to_markdown(self, digits: int | None = None) -> str:
        """The table as Markdown, with its title above and its notes below.

        Parameters
        ----------
        digits : int, optional
            The count of decimals, if not that of `fmt`.
        """
        title = [] if self.title is None else [f"Table: {escape_markdown(self.title)}"]
        table = write_table(*self._cells(digits), "markdown")
        return "\n\n".join([*title, table, *map(markdown_paragraph, self.notes)])

    @public
    def to_latex(self, digits: int | None = None) -> str:
        """The table as a LaTeX tabular, inside a captioned table if it has a title. It needs the booktabs package.

        Parameters
        ----------
        digits : int, optional
            The count of decimals, if not that of `fmt`.
        """
        *lines, bottom, end = write_table(*self._cells(digits), "latex").split("\n")
        if below_rule := len(self.fit_statistics) + bool(self.error_kinds):
            lines.insert(-below_rule, r"\midrule")
        span = len(self.models) + 1
        # LaTeX does not break a cell, so a long note would stretch the table.
        wrapped = [line for note in self.notes for line in strwrap(note, max(NOTE_WIDTH, len(lines[2])))]
        notes = [rf"\multicolumn{{{span}}}{{l}}{{\footnotesize {escape_latex(line)}}} \\" for line in wrapped]
        lines += [bottom, *notes, end]
        if self.title is None:
            return "\n".join(lines)
        caption = rf"\caption{{{escape_latex(self.title)}}}"
        return "\n".join([r"\begin{table}", r"\centering", caption, *lines, r"\end{table}"])

    @public
    def to_html(self, digits: int | None = None) -> str:
        """The table as an HTML element, with its title as caption and its notes as footer.

        Parameters
        ----------
        digits : int, optional
            The count of decimals, if not that of `fmt`.
        """
        start, *lines, end = write_table(*self._cells(digits), "html").split("\n")
        caption = [] if self.title is None else [f"<caption>{escape_html(self.title)}</caption>"]
        notes = [f'<tr><td colspan="{len(self.models) + 1}">{escape_html(note)}</td></tr>' for note in self.notes]
        return "\n".join([start, *caption, *lines, *(["<tfoot>", *notes, "</tfoot>"] if notes else []), end])

    @public
    def to_docx(self, path: str | os.PathLike[str], digits: int | None = None) -> None:
        """Write the table as a Word file in APA style, with its title and notes. It needs the extra `word`.

        Parameters
        ----------
        path : str or Path
            The .docx file, which is written whole or not at all.
        digits : int, optional
            The count of decimals, if not that of `fmt`.
        """
        document = WordDocument()
        document.table(*self._cells(digits), self.title)
        for number, note in enumerate(self.notes):
            document.paragraph(note, "" if number else "Note.")
        document.save(path)

    def _aligned(self, cells: Sequence[str]) -> list[str]:
        return [*_align_points(cells[:-1]), cells[-1]] if self.error_kinds else _align_points(cells)

    def _cells(self, digits: int | None) -> tuple[list[str], list[list[str]], list[str]]:
        upper, lower = self._rows(self.digits if digits is None else check_decimals(digits))
        return ["", *self.models], upper + lower, ["left", *["center"] * len(self.models)]

    def _rows(self, digits: int) -> tuple[list[list[str]], list[list[str]]]:
        """The rows of coefficients and the rows of fit statistics, each starting with its label."""
        upper: list[list[str]] = []
        for i, term in enumerate(self.terms):
            cells = [self._term_cells(i, j, digits) for j in range(len(self.models))]
            upper += map(list, zip([term, *[""] * len(self.statistics)], *cells))
        lower = []
        for name, values in self.fit_statistics.items():
            are_counts = all(value % 1 == 0 for value in values if isfinite(value))
            decimals = 0 if are_counts else min(digits, 1) if name in ONE_DECIMAL else digits
            lower.append([name, *(paper_number(value, f".{decimals}f") for value in values)])
        return upper, [*lower, ["Std.Errors", *self.error_kinds]] if self.error_kinds else lower

    def _term_cells(self, term: int, model: int, digits: int) -> list[str]:
        values = {name: float(table[term, model]) for name, table in self.coefficients.items()}
        if np.isnan(values["estimate"]):
            return [""] * (1 + len(self.statistics))
        # A small error gets the decimals that it needs, and is not shown as (0.000); that of a perfect fit is noise.
        size = max(values["std.error"], 1e-6 * abs(values["estimate"]))
        conversion = f".{1 - floor(log10(size)) if 0 < size < 10.0**-digits else digits}f"
        earned = [mark for mark, limit in self.stars.items() if values["p.value"] < limit]
        cells = [paper_number(values["estimate"], conversion) + min(earned, key=self.stars.__getitem__, default="")]
        for name in self.statistics:
            if np.isnan(values["conf.low" if name == "conf.int" else name]):
                cells.append("")
            elif name == "conf.int":
                ends = (paper_number(values[end], conversion) for end in ("conf.low", "conf.high"))
                cells.append(f"[{', '.join(ends)}]")
            elif name == "p.value":
                cells.append(f"({paper_pvalue(values[name], digits)})")
            else:
                cells.append(f"({paper_number(values[name], conversion if name == 'std.error' else f'.{digits}f')})")
        return cells


def _align_points(cells: Sequence[str]) -> list[str]:
    """Line numbers up on their decimal points. An interval is placed by the comma between its ends."""
    parts = [cell.partition("," if cell.startswith("[") else ".") for cell in cells]
    wholes = pad([whole for whole, _, _ in parts], right=True)
    return pad([whole + point + rest for whole, (_, point, rest) in zip(wholes, parts)])
