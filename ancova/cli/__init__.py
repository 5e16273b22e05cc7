"""The `ancova` command. This module loads no library, so that what goes wrong in loading one is caught."""

import gc
import importlib
import os
import signal
import sys

FAILED, MISUSED = 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: list[str] | None = None) -> int:
    """Run the command. Whatever goes wrong is one message on standard error.

    Parameters
    ----------
    argv : list of str, optional
        The arguments, if not those of this process.

    Returns
    -------
    int
        The exit status.
    """
    try:
        if argv is None:
            _start_own_process()
        return importlib.import_module("ancova.cli.process").run(argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        tell("error", "Out of memory. Save the data as a folder of Parquet files, which is read in parts.")
    except Exception as error:
        cause = str(error).strip().rpartition("\n")[2]  # numpy puts a page of advice above the cause
        tell("error", f"Unexpected {type(error).__name__}: {cause}")
    return FAILED


def tell(kind: str, message: str) -> None:
    print(f"ancova: {kind}: {message}", file=sys.stderr)


def _start_own_process() -> None:
    # A library that is loading may swallow a KeyboardInterrupt, or turn it into another error.
    usual = signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    gc.disable()  # sweeping pandas and scipy, now and on exit, takes longer than a small analysis
    importlib.import_module("ancova.cli.process")
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, usual)


__all__ = ["main"]
