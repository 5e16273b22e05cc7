"""The bases of all results."""

import os
from abc import ABC, abstractmethod
from dataclasses import FrozenInstanceError
from typing import ClassVar

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.settings import OPTIONS
from ancova.text.export import cells_of, export
from ancova.text.word import WordDocument


class Immutable:
    """A frozen dataclass guards only its own fields; this guards the classes derived from it too."""

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to '{name}': fits and results are immutable")


class Result(Immutable, ABC):
    """Prints as R's text. A subclass is a `@dataclass(frozen=True, repr=False, eq=False)` that defines `lines`."""

    # How many digits fewer than the `digits` option R shows of this kind of result.
    fewer_digits: ClassVar[int] = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = guarded = value.view()
                guarded.flags.writeable = False

    @abstractmethod
    def lines(self) -> list[str]:
        """R's text under the current options, line by line."""

    def shown_digits(self) -> int:
        """The `digits` of R's print method for this kind of result."""
        return OPTIONS.current.digits_less(self.fewer_digits)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


class Table(Result):
    """A result with a table at its heart, which can go into a paper."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The table, at full precision."""

    def paper_frames(self) -> list[pd.DataFrame]:
        """What goes into a paper: for a result in several parts, a table for each."""
        return [self.to_frame()]

    def _export(self, style: str, digits: int) -> str:
        return "\n\n".join(export(frame, style, digits) for frame in self.paper_frames())

    @public
    def to_markdown(self, digits: int = 3) -> str:
        """The table as Markdown.

        Parameters
        ----------
        digits : int
            The count of decimals. A column of small numbers gets more.
        """
        return self._export("markdown", digits)

    @public
    def to_latex(self, digits: int = 3) -> str:
        """The table as a LaTeX tabular, which needs the booktabs package.

        Parameters
        ----------
        digits : int
            The count of decimals. A column of small numbers gets more.
        """
        return self._export("latex", digits)

    @public
    def to_html(self, digits: int = 3) -> str:
        """The table as an HTML element.

        Parameters
        ----------
        digits : int
            The count of decimals. A column of small numbers gets more.
        """
        return self._export("html", digits)

    @public
    def to_docx(self, path: str | os.PathLike[str], digits: int = 3) -> None:
        """Write the table as a Word file in APA style. It needs the extra `word`.

        Parameters
        ----------
        path : str or Path
            The .docx file, which is written whole or not at all.
        digits : int
            The count of decimals. A column of small numbers gets more.
        """
        document = WordDocument()
        for frame in self.paper_frames():
            document.table(*cells_of(frame, digits))
        document.save(path)
