"""The report on one outcome."""

import os

import pandas as pd

from ancova.core.arguments import public
from ancova.report.findings import Findings
from ancova.report.layout.blocks import Section
from ancova.report.layout.document import Document
from ancova.report.layout.prose import results_text
from ancova.report.layout.sections import sections_of
from ancova.report.r_code.script import script_of


class Report(Findings, Document):
    """What `ancova` returns for one outcome."""

    def sections(self, most_rows: int) -> list[Section]:
        return sections_of(self, most_rows)

    @property
    def text(self) -> str:
        return results_text(self)

    def to_frame(self) -> pd.DataFrame:
        """The table of tests and effect sizes."""
        return self.table.to_frame()

    def frames(self) -> dict[str, pd.DataFrame]:
        checks = [(check.name, check.passed, check.finding) for check in self.checks.values()]
        return {
            "tests": self.to_frame().rename_axis("term").reset_index(),
            "means": self.mean_table,
            "differences": self.difference_table,
            "differences_as_written": self.as_written.difference_frame(),
            "effect_sizes": self.effect_sizes,
            "checks": pd.DataFrame(checks, columns=["name", "passed", "finding"]),
        }

    @public
    def r_code(self, file: str | os.PathLike[str] | None = None) -> str:
        """An R script that gives the report's numbers.

        Parameters
        ----------
        file : str or Path, optional
            A CSV file to read the data from. By default the script holds them.
        """
        return script_of(self, file)
