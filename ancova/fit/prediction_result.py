"""Predictions with their standard errors, which R returns as a list."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ancova.text.result import Table
from ancova.text.rprint import object_lines


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Table):
    """`fit` and `se_fit` are on the data's index. `df` and `residual_scale` are None where R has none."""

    fit: Any
    se_fit: Any
    df: float | None = None
    residual_scale: float | None = None

    def to_frame(self) -> pd.DataFrame:
        """The predictions, and beside them their standard errors."""
        values = self.fit.to_frame("fit") if self.fit.ndim == 1 else self.fit
        errors = self.se_fit.to_frame("se.fit") if self.se_fit.ndim == 1 else self.se_fit.add_prefix("se.fit.")
        return values.assign(**{name: errors[name].values for name in errors.columns})

    def lines(self) -> list[str]:
        parts = {"fit": self.fit, "se.fit": self.se_fit, "df": self.df, "residual.scale": self.residual_scale}
        return [
            line for name, part in parts.items() if part is not None for line in (f"${name}", *object_lines(part), "")
        ]
