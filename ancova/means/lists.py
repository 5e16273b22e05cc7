"""Several results under their names, as R's emm_list holds them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError, look_up, warn
from ancova.formula.expressions.deparse import quote_name
from ancova.means.contrasts import stacked
from ancova.means.grid import Grid
from ancova.text.result import Table


@dataclass(frozen=True, eq=False, repr=False)
class EmmList(Table):
    """Several results, by name or by position from 0: `result.emmeans`, `result["contrasts"]`, `result[1]`.

    `summary`, `confint` and `test` apply to each; `contrast`, `pairs` and `cld` apply to the first.
    """

    parts: dict[str, Any]

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, int) and -len(self) <= key < len(self):
            return list(self.parts.values())[key]
        return look_up("part", key, self.parts)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("parts", ()):
            raise AttributeError(
                f"This list has no part '{name}'. It has: {', '.join(self.__dict__.get('parts', ()))}."
            )
        return self.parts[name]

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
        """As in R, all parts as one family. `result.contrasts.to_frame()` gives one part as it prints."""
        if not isinstance(self[0], Grid):
            return pd.concat([part.to_frame() for part in self], ignore_index=True)
        warn(
            f"to_frame() has combined your {len(self)} sets of results into one family, which changes the adjusted "
            "intervals and P values. For one set as it prints, use result[0].to_frame()."
        )
        return stacked(self._grids()).to_frame()

    def paper_frames(self) -> list[pd.DataFrame]:
        """A paper gets each part as it prints."""
        return [frame for part in self for frame in part.paper_frames()]

    def _each(self, method: str, *args: Any, **arguments: Any) -> EmmList:
        return EmmList(
            {name: getattr(grid, method)(*args, **arguments) for name, grid in zip(self.parts, self._grids())}
        )

    def summary(self, *args: Any, **arguments: Any) -> EmmList:
        return self._each("summary", *args, **arguments)

    def confint(self, **arguments: Any) -> EmmList:
        return self._each("confint", **arguments)

    def test(self, *args: Any, **arguments: Any) -> EmmList:
        return self._each("test", *args, **arguments)

    def update(self, **arguments: Any) -> EmmList:
        return self._each("update", **arguments)

    def contrast(self, *args: Any, **arguments: Any) -> Any:
        return self._grids()[0].contrast(*args, **arguments)

    def pairs(self, *args: Any, **arguments: Any) -> Any:
        return self._grids()[0].pairs(*args, **arguments)

    def cld(self, *args: Any, **arguments: Any) -> Any:
        return self._grids()[0].cld(*args, **arguments)

    def tidy(self, **arguments: Any) -> pd.DataFrame:
        """The parts one below the other, each with its own adjustment."""
        return pd.concat([part.tidy(**arguments) for part in self], ignore_index=True)
