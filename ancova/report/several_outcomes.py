"""The report on several outcomes: a row for each, with Holm's adjustment across them."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ancova.classical.pairwise import p_adjust
from ancova.core.arguments import public
from ancova.core.errors import AncovaError, look_up
from ancova.core.types import Data
from ancova.design.spec import ModelSpec
from ancova.fit.protocol import JointTest
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Call
from ancova.numerics.wald import wald_chi_square
from ancova.report.analysis import analyse, require_variation
from ancova.report.estimation.groups import Difference, GroupComparison
from ancova.report.layout.blocks import Column, Paragraph, Picture, Section, TextTable, notes_of
from ancova.report.layout.document import Document
from ancova.report.layout.group_tables import estimate_columns
from ancova.report.layout.opening import errors_words
from ancova.report.layout.pictures import main_picture
from ancova.report.layout.prose import (
    adjusting_words,
    difference_name,
    difference_words,
    left_out_words,
    model_words,
    size_words,
    within_words,
)
from ancova.report.layout.sections import CHECKS, MARKS, RESULTS
from ancova.report.outcome import Report
from ancova.report.plan import Plan
from ancova.report.r_code.script import script_of_outcomes
from ancova.text.anova_table import AnovaTable
from ancova.text.export import paper_number
from ancova.text.wording import f_words, in_words, p_cell, p_words, significance

MAX_PLOTTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class OutcomesReport(Document):
    """`reports` has each outcome's own, by name, under the formula as written; `report["y1"]` is one of them."""

    title: str
    reports: dict[str, Report]

    @classmethod
    def of(cls, spec: ModelSpec, data: Data | None, plan: Plan) -> OutcomesReport:
        assert isinstance(spec.formula.response, Call)
        outcomes = {name or deparse(node).strip("`"): node for name, node in spec.formula.response.arguments}
        if len(outcomes) < max(2, len(spec.formula.response.arguments)):
            raise AncovaError("cbind() takes two outcomes or more, each of them once.")
        reports = {}
        for name, node in outcomes.items():
            own = replace(spec, formula=spec.formula.updated(f"{deparse(node)} ~ ."))
            try:
                reports[name] = analyse(own, data, plan, may_free=False)
                require_variation(reports[name].as_written)  # a test of the other groups would pass for one of all
            except AncovaError as error:
                raise AncovaError(f"For the outcome {name}: {error}") from None
        return cls(spec.formula.text, reports)

    def __getitem__(self, outcome: str) -> Report:
        return look_up("outcome", outcome, self.reports)

    @cached_property
    def table(self) -> AnovaTable:
        """For each outcome, the test that the first factor's groups are alike, and its p-value after Holm's method."""
        tests = [_joint_test(report.as_written) for report in self.reports.values()]
        f, df, denominator_df = np.array(tests).T
        p_values = np.array([test.p_value for test in tests])
        columns = {"N": [report.sample_size for report in self.reports.values()], "Df": df, "Res.Df": denominator_df}
        columns |= {"F": f, "p.value": p_values, "Pr(>F) Holm": np.asarray(p_adjust(p_values, "holm"))}
        title = f"Tests of {self._first.groups.factor}{within_words(self._first.groups)} for each outcome"
        return AnovaTable([title, ""], list(self.reports), columns)

    @cached_property
    def difference_table(self) -> pd.DataFrame:
        """The differences under the model as written. `p.holm` adjusts each across the outcomes."""
        rows = []
        for name, groups, d in self._differences:
            size = np.nan if groups.is_standardized else d.standardized
            rows.append((name, ", ".join([d.label, *d.first.levels[1:]]), *d.adjusted, size))
        columns = ["outcome", "contrast", "estimate", "SE", "lower.CL", "upper.CL", "p.value", "d"]
        frame = pd.DataFrame(rows, columns=columns)
        adjusted = frame.groupby("contrast")["p.value"].transform(lambda p: p_adjust(p, "holm", len(self.reports)))
        return frame.assign(**{"p.holm": adjusted})

    @property
    def _first(self) -> Report:
        return next(iter(self.reports.values()))

    @property
    def _differences(self) -> list[tuple[str, GroupComparison, Difference]]:
        return [(name, r.as_written, d) for name, r in self.reports.items() for d in r.as_written.leading]

    @property
    def _has_one_difference_each(self) -> bool:
        return len(self._differences) == len(self.reports)

    def to_frame(self) -> pd.DataFrame:
        """The table of tests."""
        return self.table.to_frame()

    def frames(self) -> dict[str, pd.DataFrame]:
        return {"tests": self.to_frame().rename_axis("outcome").reset_index(), "differences": self.difference_table}

    @property
    def text(self) -> str:
        first, kinds = self._first, dict.fromkeys(map(model_words, self.reports.values()))
        sentences = [
            f"Each of the {len(self.reports)} outcomes was analysed on its own complete rows, in "
            f"{' or '.join(kinds)}{adjusting_words(first)}, and p-values were adjusted across them by Holm's method."
        ]
        if self._has_one_difference_each:
            sentences.append("The intervals were not adjusted across outcomes.")
        if first.groups.visit:
            sentences.append("The groups were compared at each outcome's last visit.")
        rows = zip(self.reports.items(), self.to_frame().to_numpy(), self.difference_table["p.holm"])
        for (name, report), (_, *df, f, _, p), own_p in rows:
            groups, verdict = report.as_written, significance(p, first.plan.alpha)
            if self._has_one_difference_each:
                finding = f"the {difference_name(report)}, {difference_words(report, groups, groups.leading[0], own_p)}"
            else:
                finding = f"the effect of {groups.factor}{within_words(groups)} {verdict}, {f_words(f, df, p)}"
            subject = report.outcome if report.method.measure == "risk" else name  # a risk is of one of the values
            sentences += [f"For {subject} ({size_words(report)}), {finding}.", left_out_words(groups)]
        return " ".join(filter(None, sentences))

    def sections(self, most_rows: int) -> list[Section]:
        first = self._first
        opening = f"Each outcome has its own complete rows and its own report, as in [{next(iter(self.reports))!r}]."
        if first.groups.visit:
            opening += f" The groups are compared at the last {first.groups.visit}."
        errors = dict.fromkeys(sentence for report in self.reports.values() for sentence in errors_words(report))
        pictures = [main_picture(report) for report in list(self.reports.values())[:MAX_PLOTTED]]
        titled = [Picture(f"{name}: {each.title}", each.draw) for name, each in zip(self.reports, pictures)]
        return [
            Section(f"{len(self.reports)} outcomes: {self.title}", [Paragraph(" ".join([opening, *errors]))]),
            *([] if self._has_one_difference_each else [self._tests()]),
            self._difference_section(max(2 * most_rows, len(self.reports))),
            Section(CHECKS, [*self._failed_checks(), *titled]),
            Section(RESULTS, [Paragraph(self.text)]),
        ]

    def _tests(self) -> Section:
        frame = self.to_frame()
        tests = [f_words(f, df, p).removesuffix(f", {p_words(p)}") for _, *df, f, p, _ in frame.to_numpy()]
        numbers = [("N", [f"{n:,.0f}" for n in frame["N"]]), ("test", tests)]
        numbers += [("p", list(map(p_cell, frame["p.value"]))), ("Holm p", list(map(p_cell, frame["Pr(>F) Holm"])))]
        return Section(self.table.heading[0], [TextTable.of([("outcome", list(self.reports))], numbers)])

    def _difference_section(self, most_rows: int) -> Section:
        frame, rows, first = self.difference_table[:most_rows], self._differences[:most_rows], self._first.as_written
        labels: list[Column] = [("outcome", list(frame["outcome"]))]
        is_one_contrast = frame["contrast"].nunique() == 1
        labels += [] if is_one_contrast else [(first.factor, list(frame["contrast"]))]
        sizes = [f"{self.reports[name].sample_size:,}" for name, *_ in rows]
        numbers: list[Column] = [("N", sizes)] if self._has_one_difference_each else []
        numbers += [
            *estimate_columns("difference", [(d.adjusted, g.shown) for _, g, d in rows], self._first.plan.level),
            ("p", list(map(p_cell, frame["p.value"]))),
            ("Holm p", list(map(p_cell, frame["p.holm"]))),
            ("d", [paper_number(d, ".2f") for d in frame["d"]]),
        ]
        notes = ["The intervals are not adjusted across outcomes."]
        for measure in ("risk", "rate"):
            if names := [report.outcome for report in self.reports.values() if report.method.measure == measure]:
                notes.append(f"For {in_words(names)} they are of standardized {measure}s.")
        if len(self._differences) > most_rows:
            notes.append(f"{len(self._differences) - most_rows:,} more are in .difference_table.")
        title = "Differences" + f", {frame['contrast'][0]}" * is_one_contrast
        title += f" ({first.adjustment}-adjusted within each outcome)" * bool(first.adjustment)
        return Section(title, [TextTable.of(labels, numbers), *notes_of(notes)])

    def _failed_checks(self) -> list[Paragraph]:
        failures = []
        for name, report in self.reports.items():
            failed = [check.name for check in report.checks.values() if check.passed is False]
            if report.choice.differ:
                failed.append("equal slopes")
            if failed:
                failures.append(Paragraph(f"{name}: {in_words(failed)}. Its own report says more.", mark=MARKS[False]))
        return failures or [Paragraph("None failed for any outcome.", mark=MARKS[True])]

    @public
    def r_code(self, file: str | os.PathLike[str] | None = None) -> str:
        """An R script that gives the numbers of each outcome's report, and then Holm's p-values.

        Parameters
        ----------
        file : str or Path, optional
            A CSV file to read the data from. By default the script holds them.
        """
        return script_of_outcomes(self.reports, file)


def _joint_test(groups: GroupComparison) -> JointTest:
    """That all the leading differences are zero. Where their degrees of freedom vary, it has the least."""
    found = groups.contrasts.estimates()
    chi_square, df = wald_chi_square(found.values[groups.leading_rows], found.rooted[groups.leading_rows])
    return JointTest(chi_square / df, df, float(found.df[groups.leading_rows].min()))
