"""Every other function that touches data or a fit, beside its counterpart in R."""

import contextlib
import re
import sys

from tests.benchmarks.calls import COLUMNS, FITS, LARGE, NOT_IN_R, PYTHON_SETUP, R_SETUP, SMALL, TASKS, TENTH
from tests.benchmarks.tools import duration, print_header, print_row, ratio

UNDERSCORED_IN_R = ("joint_tests", "ref_grid", "eff_size", "eta_squared", "omega_squared")
SHARE_OF_SECONDS = 0.2  # there are a thousand timings, so a slow call is timed once
LEGEND = """
Each cell has ancova's time, and R's time divided by it; a star marks a ratio that was taken on 100,000 rows. For the
glm with 500 sites, R is fixest. Messy data has text columns, missing rows and, where the call takes them, weights.
Growth is ancova's time on a million rows divided by its time on 100,000. The last four rows are not ancova: they show
what matplotlib, pandas and numpy take by themselves."""


def respelled(code):
    """ancova's calls are R's, so most snippets are written once."""
    code = re.sub(r"'(.*?)'", lambda text: text[1] if "~" in text[1] else text[0], code)
    code = re.sub(r"\w*_\w*", lambda name: name[0] if name[0] in UNDERSCORED_IN_R else name[0].replace("_", "."), code)
    code = re.sub(r"\b(\w)\['(\w+)'\]", r"\1$\2", re.sub(r"\br\.", "r$", code))
    return code.replace("r :=", "r <-").replace("True", "TRUE").replace("None", "NULL")


def snippets_of(task):
    snippets = {"ancova": f"r = {task.call}; {task.answer}" if ":=" not in task.call else f"{task.call}; {task.answer}"}
    if task.in_r != NOT_IN_R:
        call = task.in_r or respelled(task.call)
        answer = task.answer_in_r or respelled(task.answer)
        snippets["R"] = f"{call}; {answer}" if "r <-" in call else f"r <- {call}; {answer}"
    return snippets


def filled(code, tool, path, messy):
    weights = "" if not messy else ", weights = w" if tool == "R" else ", weights='w'"
    code = code.replace(" WEIGHTS", weights).replace("PYTHON", repr(sys.executable))
    return code.replace("FILE", path).replace("PNG", f"{path}.png")


def timings(tools, tasks, n, messy):
    """For each task, the seconds by tool. The fits are made once, and are not timed."""
    path = tools.files(n, [COLUMNS], messy)
    for tool, setup in {"ancova": PYTHON_SETUP + FITS, "R": R_SETUP + respelled(FITS)}.items():
        tools.time(tool, "0", path, filled(setup, tool, path, messy), messy)
    for task in tasks:
        snippets = {tool: filled(code, tool, path, messy) for tool, code in snippets_of(task).items()}
        if n not in (SMALL, task.rows_in_r):
            snippets.pop("R", None)
        yield tools.race(snippets, n, None, messy, path) if n >= task.least_rows else {}


def compared(seconds, on_a_tenth=()):
    both, mark = (seconds, "") if "R" in seconds else (on_a_tenth, "\\*")
    gain = f" ({ratio(both['R'] / both['ancova'])}{mark})" if "R" in both else ""
    return duration(seconds["ancova"]) + gain if seconds else ""


def title_of(task):
    call = re.sub(r"^(?:print\(r := |png\(|str\()(.*)\)$", r"\1", task.call)
    return re.sub(r" WEIGHTS|, fig=Figure\(\)|PYTHON, '-m', ", "", call).replace("FILE", "data")


def run(tools, only):
    tasks = [task for task in TASKS if only in title_of(task)]
    if not tasks:
        return
    print(LEGEND)
    print_header("Call", "50 rows", "50, messy", "A million", "A million, messy", "Growth")
    with contextlib.ExitStack() as stack:
        # Each column has workers of its own, so that a row is timed all at once, before the machine's speed drifts.
        columns = [
            timings(stack.enter_context(contextlib.closing(tools.another(SHARE_OF_SECONDS))), tasks, n, messy)
            for messy in (False, True)
            for n in (SMALL, TENTH, LARGE)
        ]
        for task, small, tenth, whole, small_messy, tenth_messy, whole_messy in zip(tasks, *columns):
            cells = compared(small), compared(small_messy), compared(whole, tenth), compared(whole_messy, tenth_messy)
            print_row(f"`{title_of(task)}`", *cells, ratio(whole["ancova"] / tenth["ancova"]))
