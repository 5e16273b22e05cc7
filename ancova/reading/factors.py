"""The columns that the user names as factors."""

import pandas as pd

from ancova.errors import unknown
from ancova.reading.request import Request


def level_label(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def make_factors(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    for name in request.factors or ():
        if name not in frame:
            raise unknown("column", name, frame.columns)
        if not isinstance(frame[name].dtype, pd.CategoricalDtype):
            values = frame[name].dropna().unique().tolist()
            values.sort(key=lambda value: (value.casefold(), value.swapcase()) if isinstance(value, str) else value)
            frame[name] = pd.Categorical(frame[name], values).rename_categories(list(map(level_label, values)))
    return frame
