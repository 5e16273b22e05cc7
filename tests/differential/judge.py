"""Run one drawn case in R and in ancova, and say of each answer whether it agrees, and if not, why."""

import itertools
import json
import subprocess
import tempfile
import traceback
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import ancova
from ancova.posthoc.tukey_table import TukeyTables
from tests.differential.calls import draw_calls
from tests.differential.data import draw_data, draw_new_rows, write_data
from tests.differential.known import candidates
from tests.differential.noise import is_noise
from tests.support import transcripts
from tests.support.state import restored_state

HERE = Path(__file__).parent
RERUNS = range(1, 11)
SAME, BOTH_REFUSE, NOISE, DIFFERENT = "same", "both refuse", "rounding noise or a tie in R", "UNEXPLAINED"
DIVERGED = "no answer to compare with: R's fit diverged"


@dataclass
class Answer(transcripts.Step):
    error: str = ""


class Verdict(NamedTuple):
    kind: str
    details: str = ""


class Outcome(NamedTuple):
    """What ancova did. A `fault`, which is a crash or a stray warning, has no excuse."""

    result: Any = None
    printed: str = ""
    refusal: str = ""
    fault: str = ""

    def problem_with(self, answer):
        if self.fault:
            return self.fault
        if self.refusal:
            return None if answer.kind == "fails" else f"ancova refuses: {self.refusal}"
        return transcripts.compare(answer, self.result, self.printed, "")


class Judge:
    def __init__(self, rscript):
        command = [rscript, HERE / "ask.R", transcripts.FIXTURES, HERE / "mends.R"]
        self.r = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def verdicts(self, seed):
        random = np.random.default_rng(seed)
        with tempfile.TemporaryDirectory() as name, restored_state():
            folder = Path(name)
            frame, factors = draw_data(random)
            case = {"folder": name, "calls": draw_calls(random)}
            write_data(folder, {"d": frame, "new": draw_new_rows(random, frame)}, factors)
            scope = {name: getattr(ancova, name) for name in ancova.__all__}
            scope |= {"np": np, "pd": pd} | {name: transcripts.load(name, folder) for name in ("d", "new")}
            earlier = []
            for step in self._ask(case):
                outcome = _run(step, scope)
                if problem := outcome.problem_with(step):
                    alone = case | {"calls": [*earlier, step.r], "ancova": _for_mends(outcome.result, scope.get("m"))}
                    kind, attempts = self._explain(step, outcome, alone)
                    where = f"seed {seed}, {len(frame)} rows"
                    yield Verdict(
                        kind, "\n".join(filter(None, [where, *earlier, step.r, step.error, problem, attempts]))
                    )
                elif step.kind:
                    yield Verdict(BOTH_REFUSE if step.kind == "fails" else SAME)
                if " <- " in step.r and (problem or step.kind == "fails"):
                    return
                if not step.kind:
                    earlier.append(step.r)

    def _explain(self, step, outcome, case):
        if outcome.fault:
            return Verdict(DIFFERENT)
        model = next(call for call in case["calls"] if call.startswith("m <- "))
        rules = candidates(step.r, model, step.error)
        mended = [(case, step)]
        for some in (some for count in range(len(rules)) for some in itertools.combinations(rules, count + 1)):
            attempt = case | {"mends": [rule.mend for rule in some]}
            *before, answer = self._ask(attempt)
            if any(earlier.error for earlier in before):
                continue
            words = some[0].refusal
            is_due = bool(words) and words in answer.error and words in outcome.refusal
            if is_due or (answer.kind != "fails" and not outcome.problem_with(answer)):
                return Verdict(f"listed: {some[0].name}")
            if all((answer.lines, answer.error) != (seen.lines, seen.error) for _, seen in mended):
                mended.append((attempt, answer))
        if any(self._is_noise(attempt, answer, outcome) for attempt, answer in mended):
            kind = NOISE
        else:
            kind = (
                DIVERGED
                if model.startswith(("m <- coxph", "m <- glm")) and self._has_diverged(case, model)
                else DIFFERENT
            )
        tried = (f"== with {how['mends']}: {said.error or outcome.problem_with(said)}" for how, said in mended[1:])
        return Verdict(kind, "\n".join(tried))

    def _has_diverged(self, case, model):
        answer = self._ask(case | {"calls": [model, "has_diverged(m)"]})[-1]
        return answer.kind == "values" and json.loads(answer.lines[0])["values"] == [[True]]

    def _is_noise(self, case, answer, outcome):
        reruns = (self._ask(case, rerun)[-1] for rerun in RERUNS)
        if outcome.refusal:
            return answer.kind != "fails" and not case.get("mends") and any(r.kind == "fails" for r in reruns)
        if answer.kind == "fails":
            answer = next((rerun for rerun in reruns if rerun.kind != "fails"), None)
            if answer is None or not outcome.problem_with(answer):
                return answer is not None
        return is_noise(answer, outcome.result, outcome.printed, reruns)

    def _ask(self, case, rerun=0):
        print(json.dumps(case | {"seed": rerun}), file=self.r.stdin, flush=True)
        return [_step(fields) for fields in json.loads(self.r.stdout.readline())]


def _for_mends(result, fit):
    """The numbers that two mends check to a tolerance, and then print in R's layout."""
    if isinstance(result, TukeyTables):
        return {"upper": np.nan_to_num(result.to_frame()["upr"]).tolist()}
    return {"covariance": np.nan_to_num(fit.vcov()).tolist()} if getattr(fit, "is_robust", False) else {}


def _step(fields):
    first = {name: (fields.get(name) or [""])[0] for name in ("r", "py", "kind", "error")}
    return Answer(0, first["r"], first["py"], first["kind"], fields.get("lines") or [], first["error"])


def _run(step, scope):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = Outcome(*transcripts.execute(replace(step, kind="") if " <- " in step.r else step, scope))
        except ancova.AncovaError as error:
            outcome = Outcome(refusal=str(error))
        except Exception:
            outcome = Outcome(fault=traceback.format_exc(limit=-4))
    stray = [f"{w.filename}:{w.lineno}: {w.message!r}" for w in caught if issubclass(w.category, RuntimeWarning)]
    return outcome._replace(fault="\n".join(stray)) if stray else outcome
