"""Parse a transcript of R, replay it against ancova and compare the answers. fixtures/README.md gives the format."""

import contextlib
import io
import json
import tomllib
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import ancova
from ancova.data.delimited import EXACT_FLOATS
from tests.support.answers import compare_text, compare_values, compare_words
from tests.support.state import restored_state

FIXTURES = Path(__file__).parents[2] / "fixtures"
DISPUTED = {
    (entry["transcript"], call): entry["errors"]
    for entry in tomllib.loads((FIXTURES / "disputed.toml").read_text(encoding="utf-8"))["disputed"]
    for call in entry["calls"]
}


@dataclass
class Step:
    """One call. With a `kind` it is a check, and `lines` hold R's answer; without, it only prepares later steps."""

    line: int
    r: str
    python: str = ""
    kind: str = ""
    lines: list[str] = field(default_factory=list)
    errors_of_r: dict[str, float] | str | None = None


def parse(path):
    steps = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if line.startswith("R> "):
            call = line.removeprefix("R> ")
            steps.append(Step(number, call, errors_of_r=DISPUTED.get((path.stem, call))))
        elif line.startswith("py> "):
            steps[-1].python = line.removeprefix("py> ")
        elif line.startswith("|"):
            steps[-1].lines.append(line.removeprefix("|"))
        elif line:
            steps[-1].kind = line.rstrip(":")
    return steps


def load(name, folder=FIXTURES / "data"):
    """The data frame that the recorder gave R under this name."""
    factors = json.loads((folder / "factors.json").read_text(encoding="utf-8")).get(name) or {}
    frame = pd.read_csv(
        folder / f"{name}.csv",
        dtype=dict.fromkeys(factors, str),
        keep_default_na=False,
        na_values=["NA"],
        **EXACT_FLOATS,
    )
    for column, factor in factors.items():
        frame[column] = pd.Categorical(frame[column], factor["levels"], ordered=factor["ordered"])
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def new_scope():
    return {name: getattr(ancova, name) for name in ancova.__all__} | {"np": np, "pd": pd}


def replay(path):
    """Run a transcript on the data/ folder beside its own. Return what is wrong with each failed step, by line."""
    scope = new_scope() | {"load": lambda name: load(name, path.parents[1] / "data")}
    problems = {}
    with restored_state():
        for step in parse(path):
            if problem := run(step, scope):
                problems[step.line] = f"{path.name}:{step.line}\nR>  {step.r}\npy> {step.python}\n{problem}"
                if not step.kind:
                    scope.pop(step.python.partition(" = ")[0], None)  # later checks must not see a stale value
    return problems


def run(step, scope):
    """Return what is wrong with the step, or None."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result, printed = execute(step, scope)
            problem = compare(step, result, printed, " ".join(str(warning.message) for warning in caught))
        except Exception as error:
            expected = step.kind == "fails" and isinstance(error, ancova.AncovaError)
            problem = compare_words(step.lines, str(error)) if expected else traceback.format_exc(limit=-4)
    return problem or stray_warnings(caught) or None


def stray_warnings(caught):
    return "\n".join(
        f"{w.filename}:{w.lineno}: {w.message!r}" for w in caught if issubclass(w.category, RuntimeWarning)
    )


def execute(step, scope):
    """Return the step's value, and what the console would show."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result = (eval if step.kind else exec)(step.python, scope)
        if result is not None and step.kind != "values":
            print(result)
    return result, printed.getvalue()


def compare(step, result, printed, warned):
    match step.kind:
        case "":
            return None
        case "fails":
            return "expected an AncovaError"
        case "warns":
            return compare_words(step.lines, warned)
        case "values":
            return compare_values(step.lines[0], result, step.errors_of_r)
    return compare_text(
        step.lines, printed, result, may_be_near=step.kind == "near" or step.errors_of_r == "last digit"
    )
