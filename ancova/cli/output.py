"""An analysis as R's text or as JSON."""

import json
import math
from typing import Any

import pandas as pd

import ancova
from ancova.cli.analysis import Analysis


def as_text(analysis: Analysis) -> str:
    """The summary and the table as R's console shows them, then each set of means after a blank line."""
    means = "".join(f"\n{result}\n" for _, result in analysis.means)
    table = "" if analysis.table is None else f"{analysis.table}\n"
    return f"{analysis.summary}\n{table}{means}"


def as_json(analysis: Analysis, formula: str, warnings: list[str]) -> str:
    has_strata = analysis.table is None
    document = {
        "formula": formula,
        "coefficients": None if has_strata else _records(ancova.tidy(analysis.fit)),
        "fit": None if has_strata else _records(ancova.glance(analysis.fit))[0],
        "anova": _records(ancova.tidy(analysis.summary if has_strata else analysis.table)),
        "emmeans": [{"specs": specs, **_tables_of_means(result)} for specs, result in analysis.means],
        "warnings": warnings,
    }
    return json.dumps(document, indent=2, allow_nan=False, default=str) + "\n"


def _tables_of_means(result: Any) -> dict[str, list[dict[str, Any]]]:
    parts = (
        {"means": result.emmeans, "contrasts": result.contrasts} if hasattr(result, "emmeans") else {"means": result}
    )
    return {name: _records(part.to_frame()) for name, part in parts.items()}


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON has no NaN or infinity."""
    return [
        {name: None if isinstance(value, float) and not math.isfinite(value) else value for name, value in row.items()}
        for row in frame.to_dict("records")
    ]
