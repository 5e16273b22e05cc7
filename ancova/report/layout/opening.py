"""The start of the report: the rows, the roles of the variables, and what became of the slopes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ancova.data.labels import look_alikes
from ancova.design.design import INTERCEPT
from ancova.fit.forwarding import forward
from ancova.fit.variables import plain_name
from ancova.report.estimation.inference import cluster_codes
from ancova.report.findings import Findings
from ancova.report.layout.blocks import Column, Paragraph, Section, TextTable
from ancova.report.layout.pictures import main_picture
from ancova.text.wording import counted, in_words, number, test_words


def opening(found: Findings) -> Section:
    roles = found.roles
    factors = [f"{name} ({len(roles.labels(name)):,} levels)" for name in roles.factors.values()]
    kinds = {"Factor": factors, "Covariate": list(map(plain_name, roles.covariates))}
    listed = [f"{kind}{'s' * (len(names) > 1)}: {', '.join(names)}." for kind, names in kinds.items() if names]
    blocks = [Paragraph(" ".join([_rows(found), *listed, *_random_effects(found), *errors_words(found)]))]
    for name in roles.factors.values():
        if alike := look_alikes(roles.labels(name)):
            text = f"{name} has labels that differ only in case or spacing, taken as different groups:"
            blocks.append(Paragraph(f"{text} {in_words(map(repr, alike))}. If they mean one, correct the data."))
    for name in roles.suspected_codes():
        text = f"{name} has only the values {in_words(roles.labels(name))}. If they stand for groups:"
        blocks.append(Paragraph(text, found.calls.with_factor(name)))
    if (outcome := found.calls.written.response_label) != found.fit.formula.response_label:
        text = f"The higher value of {outcome} is taken for the event. If it is the lower:"
        other = found.calls.written.updated(f"{' != '.join(found.fit.formula.response_label.rsplit(' == ', 1))} ~ .")
        blocks.append(Paragraph(text, found.calls.ancova(other)))
    if roles.covariates:
        blocks.append(_slopes_verdict(found))
    if found.only_adjusted_for and not (found.plan.compare or found.plan.visit):
        others = in_words(found.only_adjusted_for)
        blocks.append(Paragraph(f"The model allows for {others}, whose groups are too many to compare."))
    name = found.method.name or ("ANCOVA" if roles.covariates else "ANOVA")
    return Section(f"{name[0].upper()}{name[1:]}: {found.fit.formula}", [*blocks, main_picture(found)])


def _rows(found: Findings) -> str:
    frame, plan = found.roles.frame, found.plan
    whose = f" of {counted(found.count_of(plan.subject), 'subject')}" if plan.subject else ""
    causes = (label.removeprefix("the response ").rstrip("=") for label in frame.selection.missing_in)
    lost = f"{frame.n_missing:,} dropped for missing {in_words(map(plain_name, causes))}"
    among = f" (of those with {plan.subset})" if plan.subset else ""
    return f"{counted(frame.n, 'row')}{whose} used, {lost if frame.n_missing else 'none dropped'}{among}."


def _random_effects(found: Findings) -> list[str]:
    if all(bar.structure for bar in found.fit.formula.bars):
        return []
    deviations = [
        f"{group}{'' if pd.isna(effect) or effect == INTERCEPT else f' ({effect})'} {number(deviation)}"
        for group, effect, other, _, deviation in forward("VarCorr", found.fit).to_frame().to_numpy()
        if pd.isna(other)
    ]
    remark = " (a singular fit)" if forward("is_singular", found.fit) else ""
    return [f"SDs: {', '.join(deviations)}{remark}."]


def errors_words(found: Findings) -> list[str]:
    if cluster := found.plan.cluster:
        return [f"Errors are clustered by {cluster} ({counted(found.count_of(cluster), 'cluster')})."]
    if found.plan.robust:
        return ["Errors are robust." if found.method.family else "Errors are robust (HC3)."]
    return [f"Degrees of freedom: {found.df_method}."] if found.df_method else []


def _slopes_verdict(found: Findings) -> Paragraph:
    reason, test, is_equal = found.choice.reason, found.slopes_test, found.slopes == "equal"
    if test is None:
        text = "Equal slopes cannot be tested: some groups have too few rows, or too few values of a covariate"
        if reason in ("test", "kept"):
            return Paragraph(f"{text}. They are assumed equal.")
    else:
        by = f" by {found.groups.factor}" if len(found.roles.factors) > 1 else ""
        verdict = "differ" if found.choice.differ else "were not shown to differ"
        text = f"Test of equal slopes{by}: {test_words(test)}. They {verdict}"
    if reason == "test":
        result = "the model has common slopes" if is_equal else "a single adjusted difference is only an average"
        return Paragraph(f"{text}, so {result}.")
    if not is_equal:
        return Paragraph(f"{text}. Each group has its own, as {'asked' if reason == 'asked' else 'in the formula'}.")
    if not found.choice.differ:
        return Paragraph(f"{text}. The model has common slopes, as asked." if reason == "asked" else f"{text}.")
    if reason == "kept":
        text += ". The model stays as written, so the differences below are averages"
    else:
        text += ". They are held equal as asked, so the differences below may mislead"
    return Paragraph(f"{text}. To free them:", found.calls.ancova(slopes="separate"), "!!")


def attendance(found: Findings) -> list[Section]:
    """How many of each group's subjects were seen at each visit."""
    plan, roles, factor = found.plan, found.roles, found.groups.factor
    if not (plan.subject and plan.visit):
        return []
    groups, visits = roles.cell_codes([factor]), roles.labels(plan.visit)
    subjects = pd.Series(cluster_codes(found.fit, plan.subject)).groupby(groups).nunique()
    seen = np.bincount(roles.cell_codes([factor, plan.visit]), minlength=len(subjects) * len(visits))
    numbers: list[Column] = [("any", [f"{count:,}" for count in subjects])]
    numbers += [(visit, [f"{n:,}" for n in counts]) for visit, counts in zip(visits, seen.reshape(len(visits), -1))]
    return [Section("Subjects seen at each visit", [TextTable.of([(factor, roles.labels(factor))], numbers)])]
