"""Several results under their names, as R's emm_list holds them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, listing, look_up
from ancova.fit.coefficients import chosen_columns
from ancova.formula.expressions.deparse import quote_name
from ancova.means.arguments import Setting
from ancova.means.display import BIAS_SETTINGS
from ancova.means.grid import Grid
from ancova.text.result import Table


@dataclass(frozen=True, eq=False, repr=False)
class EmmList(Table):
    """Several results, by name or by position from 0: `result.emmeans`, `result["contrasts"]`, `result[1]`.

    `summary`, `confint` and `test` apply to each; `contrast`, `pairs` and `cld` apply to each set of means.
    """

    parts: dict[str, Any]

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, int) and -len(self) <= key < len(self):
            return list(self.parts.values())[key]
        return look_up("part", key, self.parts)

    def __getattr__(self, name: str) -> Any:
        parts = vars(self).get("parts", {})
        if name not in parts:
            raise AttributeError(f"This list has no part '{name}'. It has: {', '.join(parts)}.")
        return parts[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.parts.values())

    def __len__(self) -> int:
        return len(self.parts)

    def lines(self) -> list[str]:
        return [line for name, part in self.parts.items() for line in (f"${quote_name(name)}", *part.lines(), "")]

    def _grids(self) -> list[Any]:
        if not all(isinstance(part, Grid) for part in self):
            raise AncovaError(f"These are finished tables. Take one of them: {', '.join(self.parts)}.")
        return list(self)

    def to_frame(self) -> pd.DataFrame:
        """The parts one below the other, each with the numbers that it prints."""
        return pd.concat([part.to_frame() for part in self], ignore_index=True)

    def paper_frames(self) -> list[pd.DataFrame]:
        """A paper gets each part as it prints."""
        return [frame for part in self for frame in part.paper_frames()]

    def _for_each(self, arguments: dict[str, Setting]) -> list[dict[str, Setting]]:
        """The arguments of each part. Beside means, an adjustment for bias is theirs, and cancels in their ratios."""
        is_contrast = [isinstance(part, Grid) and part.parent is not None for part in self]
        others = {name: value for name, value in arguments.items() if name not in BIAS_SETTINGS}
        return [others if each and not all(is_contrast) else arguments for each in is_contrast]

    def _each(self, method: str, *args: Setting, **arguments: Setting) -> EmmList:
        results = (getattr(grid, method)(*args, **own) for grid, own in zip(self._grids(), self._for_each(arguments)))
        return EmmList(dict(zip(self.parts, results)))

    def summary(self, *args: Setting, **arguments: Setting) -> EmmList:
        """The summary of each part.

        Parameters
        ----------
        *args, **arguments
            Those of `EmmGrid.summary`.

        Returns
        -------
        EmmList
            A table for each part.
        """
        return self._each("summary", *args, **arguments)

    def confint(self, **arguments: Setting) -> EmmList:
        """The confidence intervals of each part.

        Parameters
        ----------
        **arguments
            Those of `EmmGrid.confint`.

        Returns
        -------
        EmmList
            The same parts.
        """
        return self._each("confint", **arguments)

    def test(self, *args: Setting, **arguments: Setting) -> EmmList:
        """The tests of each part.

        Parameters
        ----------
        *args, **arguments
            Those of `EmmGrid.test`.

        Returns
        -------
        EmmList
            A table for each part.
        """
        return self._each("test", *args, **arguments)

    def update(self, **arguments: Setting) -> EmmList:
        """Each part with other defaults for `summary`.

        Parameters
        ----------
        **arguments
            Those of `EmmGrid.update`.

        Returns
        -------
        EmmList
            The same parts.
        """
        return self._each("update", **arguments)

    def _means(self, which: str | int | None = None) -> dict[str, Any]:
        """The part that `which` names, or numbers from 1. By default all but the contrasts, if there are others."""
        grids = dict(zip(self.parts, self._grids()))
        if which is None:
            return {name: grid for name, grid in grids.items() if grid.parent is None} or grids
        name = list(grids)[chosen_columns(list(grids), [which], "part")[0]]
        return {name: grids[name]}

    def only(self) -> Any:
        """The one set of means, for a function that takes no more."""
        first, *others = (means := self._means()).values()
        if others:
            raise AncovaError(
                f"{called_function()}() takes one set of means. Index the list by one of: {listing(means)}."
            )
        return first

    def _of_means(self, title: str, which: str | int | None, compute: Callable[[Any], Any]) -> Any:
        results = {f"{title} of {name}": compute(grid) for name, grid in self._means(which).items()}
        return next(iter(results.values())) if len(results) == 1 else EmmList(results)

    def contrast(self, *args: Setting, which: str | int | None = None, **arguments: Setting) -> Table:
        """Contrasts within each set of means.

        Parameters
        ----------
        *args, **arguments
            Those of `EmmGrid.contrast`.
        which : str or int, optional
            One part alone, by name or by number from 1.

        Returns
        -------
        EmmGrid, EmmSummary or EmmList
            A list if there are several sets.
        """
        return self._of_means("contrasts", which, lambda grid: grid.contrast(*args, **arguments))

    def pairs(self, *args: Setting, which: str | int | None = None, **arguments: Setting) -> Table:
        """All pairwise differences within each set of means.

        Parameters
        ----------
        *args, **arguments
            Those of `EmmGrid.pairs`.
        which : str or int, optional
            One part alone, by name or by number from 1.

        Returns
        -------
        EmmGrid, EmmSummary or EmmList
            A list if there are several sets.
        """
        return self._of_means("comparisons", which, lambda grid: grid.pairs(*args, **arguments))

    def cld(self, *args: Setting, which: str | int | None = None, **arguments: Setting) -> Table:
        """A compact letter display of each set of means.

        Parameters
        ----------
        *args, **arguments
            Those of `EmmGrid.cld`.
        which : str or int, optional
            One part alone, by name or by number from 1.

        Returns
        -------
        EmmGrid, EmmSummary or EmmList
            A list if there are several sets.
        """
        return self._of_means("letters", which, lambda grid: grid.cld(*args, **arguments))

    def tidy(self, **arguments: Setting) -> pd.DataFrame:
        """The parts one below the other, each with its own adjustment.

        Parameters
        ----------
        **arguments
            Those of `EmmGrid.tidy`.

        Returns
        -------
        DataFrame
            A row for each estimate.
        """
        return pd.concat([part.tidy(**own) for part, own in zip(self, self._for_each(arguments))], ignore_index=True)
