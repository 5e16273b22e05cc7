"""Run one drawn case in R and in ancova, and say of each answer whether it agrees, and if not, why."""

import itertools
import json
import re
import subprocess
import tempfile
import traceback
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ancova
from tests.differential.calls import Draw
from tests.differential.data import write_data
from tests.differential.kinds import kind_named
from tests.differential.known import SHARED
from tests.differential.noise import is_noise
from tests.support import transcripts
from tests.support.state import restored_state

HERE = Path(__file__).parent
RERUNS = range(1, 11)
SAME, BOTH_REFUSE, NOISE, DIFFERENT = "same", "both refuse", "rounding noise or a tie in R", "UNEXPLAINED"
DIVERGED = "R's fit diverged"
REFERENCES = R_ITSELF, MENDED_R, OUR_FORMULA, NOTHING = "R itself", "a mended R", "a formula of our own", "nothing"


@dataclass
class Answer(transcripts.Step):
    error: str = ""


class Verdict(NamedTuple):
    """`reference` is what ancova's answer was compared with, and `kind` how that came out."""

    reference: str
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
    """Judges the cases of one kind of model. Use it in a `with` block, which ends its R."""

    def __init__(self, rscript, name):
        self.name, self.kind = name, kind_named(name)
        command = [rscript, HERE / "ask.R", transcripts.FIXTURES, HERE / "mends.R", *HERE.glob(f"kinds/{name}.R")]
        self.r = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.r.communicate()

    def verdicts(self, seed):
        random = np.random.default_rng([seed, *self.name.encode()])
        frames, factors = self.kind.data(random)
        draw = Draw(random)
        digits = draw.maybe(0.15, f"options(digits = {draw.one([3, 4, 5, 8])})")
        calls = [*filter(None, [digits, *self.kind.calls(draw)])]
        with tempfile.TemporaryDirectory() as folder, restored_state():
            write_data(Path(folder), frames, factors)
            case = {"folder": folder, "frames": list(frames), "calls": calls}
            scope = transcripts.new_scope() | {name: transcripts.load(name, Path(folder)) for name in frames}
            earlier = []
            for call, step in zip(calls, self._ask(case)):
                outcome = _run(step, scope)
                where = [f"--kind {self.name} {seed}, {len(frames['d'])} rows", *earlier, step.r, step.error]
                if problem := outcome.problem_with(step):
                    ours = self.kind.for_mends(outcome.result, scope.get("m"))
                    verdict = self._explain(step, outcome, case | {"calls": [*earlier, call], "ancova": ours})
                    yield verdict._replace(details="\n".join(filter(None, [*where, problem, verdict.details])))
                elif step.kind:
                    yield Verdict(
                        R_ITSELF, BOTH_REFUSE if step.kind == "fails" else SAME, "\n".join([*where, outcome.refusal])
                    )
                if " <- " in step.r and (problem or step.kind == "fails"):
                    return
                if not step.kind:
                    earlier.append(call)

    def _explain(self, step, outcome, case):
        if outcome.fault:
            return Verdict(R_ITSELF, DIFFERENT)
        model = next((call for call in case["calls"] if call.startswith("m <- ")), "")
        rules = [rule for rule in (*self.kind.known, *SHARED) if rule.bears_on(step.r, model, step.error)]
        mended = [(R_ITSELF, case, step)]
        for some in (some for count in range(len(rules)) for some in itertools.combinations(rules, count + 1)):
            attempt = case | {"mends": [rule.mend for rule in some]}
            *before, answer = self._ask(attempt)
            if any(earlier.error for earlier in before):
                continue
            reference = OUR_FORMULA if any(rule.is_our_formula for rule in some) else MENDED_R
            words = some[0].refusal
            is_due = bool(words) and all(re.search(words, said) for said in (answer.error, outcome.refusal))
            if is_due or (answer.kind != "fails" and not outcome.problem_with(answer)):
                return Verdict(reference, f"listed: {some[0].name}")
            if all((answer.lines, answer.error) != (seen.lines, seen.error) for *_, seen in mended):
                mended.append((reference, attempt, answer))
        tried = "\n".join(
            f"== with {how['mends']}: {said.error or outcome.problem_with(said)}" for _, how, said in mended[1:]
        )
        for reference, attempt, answer in mended:
            if self._is_noise(attempt, answer, outcome):
                return Verdict(reference, NOISE, tried)
        if model and self._has_diverged(case, model):
            return Verdict(NOTHING, DIVERGED, tried)
        return Verdict(R_ITSELF, DIFFERENT, tried)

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


def _step(fields):
    first = {name: (fields.get(name) or [""])[0] for name in ("r", "py", "kind", "error")}
    return Answer(0, first["r"], first["py"], first["kind"], fields.get("lines") or [], error=first["error"])


def _run(step, scope):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = Outcome(*transcripts.execute(replace(step, kind="") if " <- " in step.r else step, scope))
        except ancova.AncovaError as error:
            outcome = Outcome(refusal=str(error))
        except Exception:
            outcome = Outcome(fault=traceback.format_exc(limit=-4))
    return outcome._replace(fault=outcome.fault or transcripts.stray_warnings(caught))
