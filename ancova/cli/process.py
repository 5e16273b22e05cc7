"""The command as a process: its streams, its messages and its exit status."""

import gc
import io
import os
import sys
import warnings

from ancova.cli.analysis import analyse, surroundings
from ancova.cli.output import as_json, as_text
from ancova.cli.parser import UsageError, parse_arguments
from ancova.core.errors import AncovaError, AncovaWarning

FAILED, MISUSED = 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: list[str] | None = None) -> int:
    """Run the command and return its exit status. Whatever goes wrong is one message on standard error."""
    if argv is None:
        gc.freeze()  # the process is ours, and sweeping pandas and scipy on exit takes longer than a small analysis
    try:
        return _write(_run(argv))
    except KeyboardInterrupt:
        return INTERRUPTED
    except AncovaError as error:
        _tell("error", str(error))
        return MISUSED if isinstance(error, UsageError) else FAILED
    except MemoryError:
        _tell("error", "Out of memory. Save the data as a folder of Parquet files, which is read in parts.")
    except Exception as error:
        _tell("error", f"Unexpected {type(error).__name__}: {error}")
    return FAILED


def _run(argv: list[str] | None) -> str:
    arguments = parse_arguments(argv)
    told: list[str] = []

    def tell_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in told:
            told.append(str(message))
            _tell("warning", str(message))

    with warnings.catch_warnings(), surroundings(arguments):
        warnings.simplefilter("always", AncovaWarning)
        warnings.showwarning = tell_once
        analysis = analyse(arguments)
        return as_json(analysis, arguments.formula, told) if arguments.json else as_text(analysis)


def _tell(kind: str, message: str) -> None:
    print(f"ancova: {kind}: {message}", file=sys.stderr)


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
