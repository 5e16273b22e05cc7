"""The data sets that ship with the package."""

import functools
import json
from pathlib import Path
from typing import Any

import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import look_up
from ancova.data.delimited import EXACT_FLOATS

FOLDER = Path(__file__).parent / "sets"
ROW_NAMES = "row"  # the column that holds R's row names


@functools.cache
def catalog() -> dict[str, dict[str, Any]]:
    """Each data set's description, credits and factor levels, by name."""
    return json.loads((FOLDER / "catalog.json").read_text(encoding="utf-8"))


@public
def load_dataset(name: str) -> pd.DataFrame:
    """Return a fresh copy of a bundled data set, with R's factor levels and row labels, as R's `data(name)` does.

    Parameters
    ----------
    name : str
        The data set's name, such as "teengamb" or "sleepstudy". docs/datasets.md lists them.

    Returns
    -------
    pandas.DataFrame
        The data, with its credit in `attrs["source"]`.

    Examples
    --------
    >>> load_dataset("teengamb").head(2)
          sex  status  income  verbal  gamble
    1  Female      51     2.0       8     0.0
    2  Female      28     2.5       8     0.0
    """
    entry = look_up("data set", name, catalog())
    factors = {
        column: pd.CategoricalDtype(levels, ordered=column in entry.get("ordered", ()))
        for column, levels in entry.get("factors", {}).items()
    }
    frame = pd.read_csv(FOLDER / f"{name}.csv", dtype=factors, **EXACT_FLOATS)
    frame.index = pd.Index(frame.pop(ROW_NAMES)).rename(None) if ROW_NAMES in frame else frame.index + 1
    frame.attrs = {"name": name, "source": f"{entry['study']}. From the R package {entry['package']}."}
    return frame
