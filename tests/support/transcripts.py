"""Parse a transcript of R, replay it against ancova and compare the answers. fixtures/README.md gives the format."""

import contextlib
import difflib
import io
import json
import math
import re
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import ancova
from ancova.data.delimited import EXACT_FLOATS
from tests.support.state import restored_state

FIXTURES = Path(__file__).parents[2] / "fixtures"
NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]\d+)?")


@dataclass
class Step:
    """One call. With a `kind` it is a check, and `lines` hold R's answer; without, it only prepares later steps."""

    line: int
    r: str
    python: str = ""
    kind: str = ""
    lines: list[str] = field(default_factory=list)


def parse(path):
    steps = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if line.startswith("R> "):
            steps.append(Step(number, line.removeprefix("R> ")))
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


def replay(path):
    """Run a transcript on the data/ folder beside its own. Return what is wrong with each failed step, by line."""
    scope = {name: getattr(ancova, name) for name in ancova.__all__}
    scope |= {"np": np, "pd": pd, "load": lambda name: load(name, path.parents[1] / "data")}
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
            problem = compare_words(step, str(error)) if expected else traceback.format_exc(limit=-4)
    stray = [f"{w.filename}:{w.lineno}: {w.message!r}" for w in caught if issubclass(w.category, RuntimeWarning)]
    return problem or "\n".join(stray) or None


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
            return compare_words(step, warned)
        case "values":
            return compare_values(step, result)
    return compare_text(step, printed)


def compare_words(step, message):
    missing = [word for word in step.lines if word.lower() not in message.lower()]
    return f"expected a message with {missing}, got {message!r}" if missing else None


def compare_text(step, got):
    want = "\n".join(step.lines) + "\n"
    if got == want or (step.kind == "near" and is_near(want, got)):
        return None
    with_line_ends = [[line + "$" for line in text.split("\n")] for text in (want, got)]
    return "\n".join(difflib.unified_diff(*with_line_ends, "R", "ancova", lineterm="", n=1))


def is_near(want, got):
    if NUMBER.sub("#", want).split() != NUMBER.sub("#", got).split():
        return False
    return all(
        math.isclose(float(a), float(b), rel_tol=1e-5, abs_tol=max(1.01 * last_place(a), 2e-6) if "." in a else 0)
        for a, b in zip(NUMBER.findall(want), NUMBER.findall(got))
    )


def last_place(token):
    mantissa, _, exponent = token.partition("e")
    return 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


def compare_values(step, result):
    want = json.loads(step.lines[0])
    got = pd.DataFrame(result if np.ndim(result) else [result])
    for key, labels in (("rows", got.index), ("columns", got.columns)):
        if key in want and want[key] != [str(label) for label in labels]:
            return f"{key}: R has {want[key][:12]}, ancova has {list(labels)[:12]}"
    return compare_numbers(want["values"], got)


def compare_numbers(columns, got):
    shape = (len(columns[0]), len(columns))
    if got.shape != shape:
        return f"shape: R has {shape}, ancova has {got.shape}"
    for j, column in enumerate(columns):
        scale = max((abs(v) for v in column if isinstance(v, int | float)), default=0.0)
        for i, value in enumerate(column):
            if not same_value(value, got.iat[i, j], scale):
                return f"row {i}, column {got.columns[j]}: R has {value}, ancova has {got.iat[i, j]}"
    return None


def same_value(want, got, scale):
    if want is None:  # JSON has neither NA nor Inf
        return bool(pd.isna(got)) or (isinstance(got, float) and math.isinf(got))
    if isinstance(want, str):
        return want == str(got)
    return math.isclose(want, float(got), rel_tol=1e-6, abs_tol=1e-10 * scale)
