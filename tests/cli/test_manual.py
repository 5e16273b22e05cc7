import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", re.findall(r"^ancova .*", PAGE, re.MULTILINE))
def test_example_runs(run, command):
    status, out, err = run(*shlex.split(command)[1:])
    assert status == 0, err
    assert any(sign in out for sign in ("Pr(>", "p.value", "For a results section"))
