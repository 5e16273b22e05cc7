"""Repeated-measures ANOVA, on unequal groups with a few lost measurements."""

import itertools

import numpy as np
import pandas as pd

from tests.differential.kinds import Kind

GROUPS = ["ctrl", "Low", "high", "mid"]
OCCASIONS = ["pre", "week1", "week2", "post", "later"]


def data(random):
    n, groups = random.choice([24, 40, 150]), GROUPS[: random.integers(2, 4)]
    times, tasks = OCCASIONS[: random.integers(2, 6)], ["easy", "hard", "dual"][: random.integers(2, 4)]
    cells = list(itertools.product(times, tasks))
    who = np.repeat(np.arange(n), len(cells))
    group = np.where(np.arange(n) < 4 * len(groups), np.arange(n) // 4, random.integers(len(groups), size=n))
    x, when = random.normal(size=n), np.tile(np.arange(len(cells)), n)
    walk = random.normal(size=(n, len(cells))).cumsum(axis=1).ravel() * random.choice([0, 1])
    y = x[who] + random.choice([0, 0.2]) * when * (1 + group[who]) + walk + random.normal(size=len(who))
    frame = pd.DataFrame(cells * n, columns=["time", "task"]).assign(
        id=[f"s{subject}" for subject in who],
        f=np.array(groups)[group[who]],
        g=np.array(["u", "w"])[who % 2],
        x=(x - x.mean())[who],
        y=((y + random.choice([0, 40])) * random.choice([0.01, 1, 100])).round(6),
    )
    lost = frame.assign(y=frame["y"].mask(np.isin(np.arange(len(who)), random.choice(len(who), 2))))
    levels = {"f": groups, "g": ["u", "w"], "time": times, "task": tasks}
    factors = {name: {"levels": labels, "ordered": False} for name, labels in levels.items()}
    return {"d": frame.iloc[random.permutation(len(who))], "lost": lost}, factors


def calls(draw):
    between = draw.one(["", ', between = "f"', ', between = "f"', ', between = c("f", "g")'])
    within = draw.one(['"time"', 'c("time", "task")', 'c("task", "time")'])
    rows = draw.one(["d", "lost", 'd, covariate = "x", factorize = FALSE'])
    options = draw.maybe(0.3, ", type = 2") + (draw.maybe(0.3, ', observed = "f"') if between else "")
    return [
        "library(afex)",
        f'm <- aov_ez("id", "y", {rows}{between}, within = {within}{options})',
        "m",
        "summary(m)",
        f'anova(m, correction = "{draw.one(["GG", "HF", "none"])}", es = c("ges", "pes"))',
        "m$Anova",
        f"as.data.frame(emmeans(m, ~ time{' | f' if between else ''}))",
        'pairs(emmeans(m, ~ time), adjust = "holm")',
    ]


KIND = Kind(calls, data=data)
