"""Run one drawn case in R and in ancova, and say of each answer whether it agrees, and if not, why."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import ancova
from tests.differential.calls import draw_calls
from tests.differential.data import draw_data, write_data
from tests.differential.known import known_difference
from tests.support import transcripts
from tests.support.state import restored_state

RERUNS = range(1, 11)
SAME, BOTH_REFUSE, NOISE, DIFFERENT = "same", "both refuse", "rounding noise or a tie in R", "UNEXPLAINED"


@dataclass
class Answer(transcripts.Step):
    error: str = ""


class Verdict(NamedTuple):
    kind: str
    details: str = ""


class Judge:
    def __init__(self, rscript):
        command = [rscript, Path(__file__).with_name("ask.R"), transcripts.FIXTURES]
        self.r = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def verdicts(self, seed):
        random = np.random.default_rng(seed)
        with tempfile.TemporaryDirectory() as name, restored_state():
            folder = Path(name)
            write_data(folder, *draw_data(random))
            case = {"folder": name, "calls": draw_calls(random)}
            scope = {name: getattr(ancova, name) for name in ancova.__all__}
            scope |= {"np": np, "pd": pd, "d": transcripts.load("d", folder)}
            steps = self._ask(case, 0)
            for position, step in enumerate(steps):
                problem = transcripts.run(step, scope)
                if not problem:
                    if step.kind:
                        yield Verdict(BOTH_REFUSE if step.kind == "fails" else SAME)
                elif difference := known_difference(step, problem, scope):
                    yield Verdict(difference)
                else:
                    earlier = [before.r for before in steps[:position] if not before.kind]
                    alone = case | {"calls": [*earlier, step.r]}
                    is_noise = _is_noise(step, problem, (self._ask(alone, rerun)[-1] for rerun in RERUNS))
                    details = "\n".join([f"seed {seed}, {len(scope['d'])} rows", *earlier, step.r, step.error, problem])
                    yield Verdict(NOISE if is_noise else DIFFERENT, details)
                if " <- " in step.r and (problem or step.kind == "fails"):
                    return

    def _ask(self, case, rerun):
        print(json.dumps(case | {"seed": rerun}), file=self.r.stdin, flush=True)
        return [_step(fields) for fields in json.loads(self.r.stdout.readline())]


def _step(fields):
    first = {name: (fields.get(name) or [""])[0] for name in ("r", "py", "kind", "error")}
    return Answer(0, first["r"], first["py"], first["kind"], fields.get("lines") or [], first["error"])


def _is_noise(step, problem, reruns):
    """Whether R itself changes each part on which the two disagree."""
    disputed = {line[1:-1] for line in problem.split("\n")[2:] if line.startswith("-")}
    for rerun in reruns:
        if rerun.kind != step.kind:
            return True
        if step.kind == "values":
            first, again = (json.loads(answer.lines[0])["values"] for answer in (step, rerun))
            if transcripts.compare_numbers(first, pd.DataFrame(again).T):
                return True
        elif disputed and not (disputed := disputed.intersection(rerun.lines)):
            return True
    return False
