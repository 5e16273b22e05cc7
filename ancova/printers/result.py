"""The bases of all results."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from ancova.arguments import public
from ancova.printers.export import export
from ancova.settings import OPTIONS


class Result(ABC):
    """Prints as R's text. A subclass is a `@dataclass(frozen=True, repr=False, eq=False)` that defines `lines`."""

    # How many digits fewer than the `digits` option R shows of this kind of result.
    fewer_digits: ClassVar[int] = 0

    @abstractmethod
    def lines(self) -> list[str]:
        """R's text under the current options, line by line."""

    def shown_digits(self) -> int:
        """The default of `digits` in R's print method for this kind of result."""
        digits = OPTIONS.current.digits
        return max(3, digits - self.fewer_digits) if self.fewer_digits else digits

    def __repr__(self) -> str:
        return "\n".join(self.lines())


class Table(Result):
    """A result with a table at its heart, which can go into a paper."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The table, at full precision."""

    @public
    def to_markdown(self, digits: int = 3) -> str:
        """The table as Markdown, with `digits` decimals, or more where a column's numbers are small."""
        return export(self.to_frame(), "markdown", digits)

    @public
    def to_latex(self, digits: int = 3) -> str:
        """The table as a LaTeX tabular, which needs the booktabs package."""
        return export(self.to_frame(), "latex", digits)

    @public
    def to_html(self, digits: int = 3) -> str:
        """The table as an HTML element."""
        return export(self.to_frame(), "html", digits)
