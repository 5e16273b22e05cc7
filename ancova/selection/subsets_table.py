"""The text of a best-subsets search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from ancova.design.design import INTERCEPT
from ancova.text.grids import matrix_lines
from ancova.text.result import Table


@dataclass(frozen=True, repr=False, eq=False)
class SubsetsSummary(Table):
    """The models that `regsubsets` found, by size and then by fit. `marks` has a row for each, and `names` columns."""

    heading: Sequence[str]
    names: list[str]
    sizes: list[int]
    marks: np.ndarray
    rsq: np.ndarray
    rss: np.ndarray
    adjr2: np.ndarray
    cp: np.ndarray
    bic: np.ndarray
    matrix_logical: bool = False

    @cached_property
    def which(self) -> pd.DataFrame:
        """Which columns each model has, labelled by its size."""
        return pd.DataFrame(self.marks, self.sizes, self.names, copy=True)

    @property
    def outmat(self) -> pd.DataFrame:
        """The printed table: a star for each variable in each model, labelled by size and rank."""
        return pd.DataFrame(*self._marks())

    def _marks(self) -> tuple[np.ndarray, list[str], list[str]]:
        first = int(INTERCEPT in self.names[:1])
        marks = self.marks[:, first:].copy()
        labels = [f"{size}  ( {row - self.sizes.index(size) + 1} )" for row, size in enumerate(self.sizes)]
        return marks if self.matrix_logical else np.where(marks, "*", " "), labels, self.names[first:]

    def lines(self) -> list[str]:
        marks, labels, names = self._marks()
        cells = [[str(each).upper() if self.matrix_logical else f'"{each}"' for each in row] for row in marks.T]
        return [*self.heading, *matrix_lines(labels, names, cells, right=self.matrix_logical)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each model: its size, its variables and its criteria."""
        variables = [" + ".join(name for name in compress(self.names, row) if name != INTERCEPT) for row in self.marks]
        criteria = {name: getattr(self, name) for name in ("rsq", "rss", "adjr2", "cp", "bic")}
        return pd.DataFrame({"size": self.sizes, "variables": variables, **criteria})
