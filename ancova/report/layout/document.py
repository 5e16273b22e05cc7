"""The forms in which a report can be read and shared."""

import os
from abc import abstractmethod

import pandas as pd

from ancova.core.arguments import public
from ancova.report.layout.blocks import ROWS_ON_PAGE, ROWS_ON_SCREEN, Section, markdown_of, text_lines
from ancova.report.layout.page import fragment_of, page_of, write_docx
from ancova.text.result import Result


class Document(Result):
    """It prints in about one screen, and a notebook shows it with its plots."""

    @abstractmethod
    def sections(self, most_rows: int) -> list[Section]:
        """With no table longer than `most_rows`."""

    @abstractmethod
    def frames(self) -> dict[str, pd.DataFrame]:
        """Its tables at full precision, by name."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The sentences for a results section, in APA style."""

    def lines(self) -> list[str]:
        return text_lines(self.sections(ROWS_ON_SCREEN))

    @public
    def to_markdown(self) -> str:
        """The whole report, without plots."""
        return markdown_of(self.sections(ROWS_ON_PAGE))

    @public
    def to_html(self) -> str:
        """The whole report as one page that needs no other file. It has plots if matplotlib is installed."""
        return page_of(self.sections(ROWS_ON_PAGE))

    @public
    def to_docx(self, path: str | os.PathLike[str]) -> None:
        """Write the whole report as a Word file, with tables in APA style. It needs the extra `word`.

        Parameters
        ----------
        path : str or Path
            The .docx file, which is written whole or not at all.
        """
        write_docx(self.sections(ROWS_ON_PAGE), path)

    def _repr_html_(self) -> str:
        return fragment_of(self.sections(ROWS_ON_PAGE))
