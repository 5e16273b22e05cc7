"""An analysis as R's text or as JSON."""

import json
import math
from typing import Any

import pandas as pd

import ancova
from ancova.cli.analysis import Analysis
from ancova.means.lists import EmmList
from ancova.report.layout.document import Document

SEQUENTIAL_TITLE = "Sequential (type I) tests: each term is adjusted only for those above it."
ROBUST_TITLE = "All tests and intervals use HC3 errors, on {} rows.\n"
ADJUSTED_TITLE = "Type II tests: each term is adjusted for all others that do not contain it."


def as_text(analysis: Analysis) -> str:
    """The summary and the table as R's console shows them, then each set of means after a blank line."""
    if analysis.fit is None:
        return f"{analysis.report}\n"
    means = "".join(f"\n{result}\n" for _, result in analysis.means)
    table = "" if analysis.table is None else f"{analysis.table}\n"
    if analysis.adjusted is not None:
        table = f"{SEQUENTIAL_TITLE}\n{table}\n{ADJUSTED_TITLE}\n{analysis.adjusted}\n"
    title = ROBUST_TITLE.format(ancova.nobs(analysis.fit)) if analysis.is_robust else ""
    return f"{title}{analysis.summary}\n{table}{means}"


def as_json(analysis: Analysis, formula: str, warnings: list[str]) -> str:
    has_strata = analysis.fit is not None and analysis.table is None and not analysis.fit.formula.bars
    has_coefficients = analysis.fit is not None and not has_strata
    coefficients = analysis.summary if analysis.is_robust else analysis.fit
    table = analysis.summary if has_strata else analysis.table
    document = {
        "formula": formula,
        "coefficients": _records(ancova.tidy(coefficients)) if has_coefficients else None,
        "fit": _measures(analysis) if has_coefficients else None,
        "anova": None if table is None else _records(ancova.tidy(table)),
        "anova_type_2": None if analysis.adjusted is None else _records(ancova.tidy(analysis.adjusted)),
        "emmeans": [{"specs": specs, **_tables_of_means(result)} for specs, result in analysis.means],
        "report": None if analysis.report is None else _findings(analysis.report),
        "warnings": warnings,
    }
    return json.dumps(document, indent=2, allow_nan=False, default=str) + "\n"


def _findings(report: Document) -> dict[str, Any]:
    return {**{name: _records(frame) for name, frame in report.frames().items()}, "text": report.text}


def _measures(analysis: Analysis) -> dict[str, Any]:
    """The overall F test assumes equal variances, so it does not go with robust errors."""
    left_out = ("statistic", "p.value") if analysis.is_robust else ()
    (row,) = _records(ancova.glance(analysis.fit))
    return row | {name: None for name in left_out if name in row}


def _tables_of_means(result: Any) -> dict[str, list[dict[str, Any]]]:
    tables: dict[str, list[dict[str, Any]]] = {}
    for name, part in (result.parts if isinstance(result, EmmList) else {"emmeans": result}).items():
        tables.setdefault("means" if name.startswith("emmeans") else "contrasts", []).extend(_records(part.to_frame()))
    return tables


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON has no NaN or infinity."""
    return [
        {name: None if isinstance(value, float) and not math.isfinite(value) else value for name, value in row.items()}
        for row in frame.to_dict("records")
    ]
