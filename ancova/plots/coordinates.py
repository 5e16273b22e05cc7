"""The result of a plot whose R function returns the points that it drew."""

from dataclasses import dataclass

import pandas as pd

from ancova.numerics.factored import Array
from ancova.plots.canvas import Figure
from ancova.text.result import Table
from ancova.text.rprint import list_lines


@dataclass(frozen=True, repr=False, eq=False)
class Coordinates(Table):
    """R's list of `x` and `y`. `figure` is None if nothing was drawn."""

    x: Array
    y: Array
    figure: Figure | None = None

    def to_frame(self) -> pd.DataFrame:
        """A row for each point."""
        return pd.DataFrame({"x": self.x, "y": self.y})

    def lines(self) -> list[str]:
        return list_lines({"x": self.x, "y": self.y})
