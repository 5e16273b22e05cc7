"""Every answer of R's in fixtures/transcripts, as a test of its own."""

import functools

import pytest

from tests.support.transcripts import FIXTURES, parse, replay

STEPS = {path: parse(path) for path in sorted((FIXTURES / "transcripts").glob("*.txt"))}
# Lines are padded, so that -k with one id matches no other.
CHECKS = [
    pytest.param(path, step.line, id=f"{path.stem}:{step.line:04}")
    for path, steps in STEPS.items()
    for step in steps
    if step.kind
]

problems_in = functools.cache(replay)


def failed_preparations(path):
    problems = problems_in(path)
    return {step.line: problems[step.line] for step in STEPS[path] if not step.kind and step.line in problems}


@pytest.mark.parametrize(("path", "line"), CHECKS)
def test_matches_r(path, line):
    if problem := problems_in(path).get(line):
        earlier = [text for at, text in failed_preparations(path).items() if at < line]
        pytest.fail("\nAn earlier step had failed: ".join([problem, *earlier[-1:]]), pytrace=False)


@pytest.mark.parametrize("path", STEPS, ids=lambda path: path.stem)
def test_steps_without_an_answer_run(path):
    if failed := failed_preparations(path):
        pytest.fail("\n".join(failed.values()), pytrace=False)
