import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ancova
from ancova.cli import main

FORMULA = "strength ~ machine + diameter"
COMMAND = [sys.executable, "-m", "ancova"]


def change_fiber(old, new):
    Path("fiber.csv").write_text(Path("fiber.csv").read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "required: DATA, FORMULA"),
        (["fiber", "strength", "~", "machine"], "formula in quotes"),
        (["fiber", FORMULA, "--emeans", "machine"], "Did you mean '--emmeans'"),
        (["fiber", FORMULA, "--type", "4"], "1, 2 or 3"),
        (["fiber", FORMULA, "--family", "normal"], "gaussian"),
        (["fiber", FORMULA, "--link", "log"], "--link needs --family"),
        (["fiber", FORMULA, "--emmeans", "machine", "--at", "diameter"], "income=5,10"),
        (["fiber", FORMULA, "--report", "a.html", "--weights", "diameter"], "does not weight rows"),
        (["fiber", FORMULA, "--control", "A", "--emmeans", "machine"], "does not go with the printed report"),
        (["fev", "FEV1 ~ ARMCD", "--visit", "AVISIT"], "--visit needs --subject"),
        (["fev", "FEV1 ~ ARMCD + us(AVISIT | USUBJID)", "--family", "poisson"], "--family does not go with"),
        (["sleepstudy", "Reaction ~ Days + (1 | Subject)", "--robust"], "independent rows"),
        (["fiber", FORMULA, "--report", "a.pdf"], "end in .html"),
        (["fiber", FORMULA, "--robust", "--type", "1"], "no sequential table"),
        (["npk", "yield ~ N + Error(block)", "--robust"], "independent rows"),
        (["mtcars", "mpg ~ factor(carb)", "--robust"], "one of its rows"),
        (["lung", "Surv(time, status) ~ age", "--report", "a.html"], "not for Surv()"),
        (["fiber", FORMULA, "--skip", "1"], "--skip 1 does not apply"),
        (["fiber", FORMULA, "--factor", "machin"], "Did you mean 'machine'"),
        (["fibre", FORMULA], "Did you mean 'fiber'"),
        (["fibre.csv", FORMULA], "Did you mean 'fiber.csv'"),
        (["fiber", "strength machine"], "strength machine"),
        (["fiber", "strength ~ diametre"], "Did you mean 'diameter'"),
        ([".", FORMULA], "Parquet"),
    ],
    ids=str,
)
def test_one_message(refused, arguments, words):
    assert words in refused(*arguments)


def test_only_used_columns_can_stop_it(run, refused):
    change_fiber("A,", "a ,")
    for formula in (FORMULA, "strength ~ ."):
        assert "--similar-labels merge" in refused("fiber.csv", formula)
    assert "--similar-labels merge" in refused("fiber.csv", "strength ~ diameter", "--subset", "machine == 'A'")
    for formula in ("strength ~ diameter", "strength ~ . - machine"):
        assert run("fiber.csv", formula)[::2] == (0, "")
    merged = run("fiber.csv", FORMULA, "--similar-labels", "merge").out
    assert merged == run("fiber", FORMULA).out.replace("data = fiber", "data = data")


def test_a_warning_is_one_plain_line(run):
    change_fiber("A,36,20", "A,36,020")
    status, _, err = run("fiber.csv", "strength ~ as.numeric(diameter)")
    assert status == 0
    assert err.startswith("ancova: warning: Column 'diameter' has leading zeros")
    assert err.count("\n") == 1


def test_a_formula_cannot_reach_the_callers_names(capsys):
    calls = []
    secret = list(range(15))

    def spy(column):
        calls.append(column)
        return column

    assert main(["fiber", "strength ~ spy(diameter)"]) == 1
    assert main(["fiber", "strength ~ secret"]) == 1
    assert not calls
    assert "Error: " not in capsys.readouterr().err
    assert ancova.nobs(ancova.lm("strength ~ spy(secret)", ancova.load_dataset("fiber"))) == len(secret)


@pytest.mark.parametrize("output", ["fiber.csv", "./fiber.csv", "soft.html", "hard.html"])
def test_the_input_is_never_overwritten(refused, output):
    os.symlink("fiber.csv", "soft.html")
    os.link("fiber.csv", "hard.html")
    before = Path("fiber.csv").read_bytes()
    assert "overwrite" in refused("fiber.csv", FORMULA, "--report", output)
    assert Path("fiber.csv").read_bytes() == before


def test_nor_is_the_file_behind_standard_input(refused, monkeypatch):
    with open("fiber.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "overwrite" in refused("-", FORMULA, "--report", "fiber.csv")


def test_a_failure_leaves_the_old_report(refused):
    Path("out.html").write_text("old")
    refused("fiber.csv", "strength ~ typo", "--report", "out.html")
    assert Path("out.html").read_text() == "old"


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(ancova, "lm", interrupt)
    assert run("fiber", FORMULA) == (130, "", "")


@pytest.mark.parametrize(
    ("trouble", "status", "message"),
    [("signal.raise_signal(signal.SIGINT)", 130, ""), ("raise MemoryError", 1, "ancova: error: Out of memory")],
)
def test_trouble_while_the_libraries_load_gives_no_traceback(tmp_path, trouble, status, message):
    (tmp_path / "numpy.py").write_text(f"import signal\n{trouble}")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [*COMMAND, "fiber", FORMULA], capture_output=True, text=True, env=os.environ | {"PYTHONPATH": path}
    )
    assert (done.returncode, done.stderr.partition(".")[0]) == (status, message)


def test_a_closed_pipe_is_quiet():
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([*COMMAND, "fiber", FORMULA], stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, "")


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"ancova {importlib.metadata.version('ancova')}\n"


def test_a_copy_that_is_not_installed_runs(run, capsys, monkeypatch):
    monkeypatch.setattr(importlib.metadata.Distribution, "discover", lambda **_: iter(()))
    assert run("fiber", FORMULA).status == 0
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == "ancova (not installed)\n"


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda data, path: path.write_bytes(b"PAR1 and no more"), "move it away"),
        (lambda data, path: data.drop(columns="diameter").to_parquet(path), "'diameter' is absent"),
        (lambda data, path: data.astype({"diameter": str}).to_parquet(path), "diameter has incompatible types"),
    ],
)
def test_the_odd_file_in_a_folder_is_named(refused, write, words):
    data = ancova.load_dataset("fiber")
    Path("parts").mkdir()
    data.to_parquet("parts/1.parquet")
    write(data, Path("parts/2.parquet"))
    message = refused("parts", FORMULA)
    assert f"Cannot read '{Path('parts/2.parquet')}'" in message
    assert words in message
