"""The command as a process: its streams, its messages and its exit status."""

import contextlib
import io
import os
import sys
import warnings

from ancova.cli import FAILED, MISUSED, PIPE_CLOSED, tell
from ancova.cli.analysis import analyse
from ancova.cli.inputs import is_folder
from ancova.cli.output import as_json, as_text
from ancova.cli.parser import UsageError, parse_arguments
from ancova.core.caller import only_variables
from ancova.core.errors import AncovaError, AncovaWarning, import_extra


def run(argv: list[str] | None) -> int:
    try:
        return _write(_results(argv))
    except AncovaError as error:
        tell("error", str(error))
        return MISUSED if isinstance(error, UsageError) else FAILED


def _results(argv: list[str] | None) -> str:
    arguments = parse_arguments(argv)
    told: list[str] = []

    def tell_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in told:
            told.append(str(message))
            tell("warning", str(message))

    dask = import_extra("dask.diagnostics", "dask") if is_folder(arguments.data) else None
    progress = dask.ProgressBar(out=sys.stderr) if dask else contextlib.nullcontext()
    with warnings.catch_warnings(), progress, only_variables({}):  # a formula sees no name of this process
        warnings.simplefilter("always", AncovaWarning)
        warnings.filterwarnings("ignore", "Coefficient covariances computed by")  # the title of --robust says so
        warnings.showwarning = tell_once
        analysis = analyse(arguments)
        return as_json(analysis, arguments.formula, told) if arguments.json else as_text(analysis)


def _write(text: str) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets UTF-8 whatever the locale, and a label must not stop a terminal that cannot show it.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python would try the unwritten text again on exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        raise AncovaError(f"Cannot write the results: {error.strerror}.") from error
    return 0
