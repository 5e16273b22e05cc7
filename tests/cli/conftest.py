from typing import NamedTuple

import pytest

from ancova import load_dataset
from ancova.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in a folder that holds fiber.csv."""
    monkeypatch.chdir(tmp_path)
    load_dataset("fiber").to_csv("fiber.csv", index=False)
    return lambda *arguments: Outcome(main(list(arguments)), *capsys.readouterr())


@pytest.fixture
def refused(run):
    """Run a command that must fail with one message and no output, and return the message."""

    def message(*arguments):
        status, out, err = run(*arguments)
        assert status in (1, 2)
        assert out == ""
        assert err.count("ancova: error: ") == 1
        assert "Traceback" not in err
        assert "Error: " not in err
        return err

    return message
