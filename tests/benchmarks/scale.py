"""Memory, start-up, and data beyond memory."""

import functools
import os
import subprocess
import sys
import threading
import time
import tracemalloc

import dask.dataframe as dd
import numpy as np
import psutil
from distributed import Client, LocalCluster

import ancova
from tests.benchmarks import data
from tests.benchmarks.headline import TEN_FACTORS
from tests.benchmarks.tools import duration, print_header, print_row

FACTORIAL, COLUMNS = "y ~ a * b * x + z", ["y", "a", "b", "x", "z"]
FILES, ROWS_A_FILE = 100, 1_000_000
DEPENDENCIES = "import pandas, formulaic, scipy.linalg"
FIRST_SUMMARY = "import ancova as a; print(a.summary(a.lm('gamble ~ sex * income', a.load_dataset('teengamb'))))"
STARTS = 40


def peak_memory(formula):
    def measure(_):
        frame = data.make(10**6)
        tracemalloc.start()
        fit = ancova.lm(formula, frame)
        str(ancova.summary(fit)), str(ancova.anova(fit))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{peak / 1e6:.0f} MB"

    return measure


@functools.cache
def starts(tools):
    """Fresh processes, in turns: the seconds that each takes to finish its work, and to exit."""

    def seconds(code):
        start, command = time.time(), [sys.executable, "-c", f"{code}; import time; print(time.time())"]
        finish = subprocess.run(command, env=tools.environment, check=True, capture_output=True).stdout.split()[-1]
        return float(finish) - start, time.time() - start

    return np.array([(seconds(FIRST_SUMMARY), seconds(DEPENDENCIES)) for _ in range(STARTS)])


def start_up(with_exit):
    def measure(tools):
        ours, theirs = starts(tools)[:, :, int(with_exit)].T
        return f"{duration(np.median(ours))} against {duration(np.median(theirs))}: {np.median(ours / theirs):.2f}x"

    return measure


def beyond_memory(tools):
    folder = tools.folder / "parquet"
    folder.mkdir()
    for number in range(FILES):
        data.make(ROWS_A_FILE, seed=number, columns=COLUMNS).to_parquet(folder / f"{number:03}.parquet")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        workers, used, done = list(map(psutil.Process, client.run(os.getpid).values())), [], threading.Event()

        def watch():
            while not done.wait(0.02):
                used.append(sum(worker.memory_info().rss for worker in workers))

        threading.Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        fit = ancova.lm(FACTORIAL, dd.read_parquet(folder))
        fitted = time.perf_counter()
        str(ancova.summary(fit)), str(ancova.anova(fit))
        finished = time.perf_counter()
        done.set()
    if ancova.nobs(fit) != FILES * ROWS_A_FILE or abs(ancova.coef(fit)["z"] - 0.2) > 1e-3:
        raise SystemExit("The fit misses rows, or the slope that the data was made with.")
    times = f"fit {duration(fitted - start)}, summary and anova {duration(finished - fitted)}"
    return f"{times}; the workers peak at {max(used) / 1e9:.2f} GB in all"


MEASURES = [
    (f"Memory beyond the data, `{FACTORIAL}`, a million rows", peak_memory(FACTORIAL), "100 MB"),
    ("Memory beyond the data, ten factors of 10 levels", peak_memory(f"y ~ x + {TEN_FACTORS}"), "2 GB"),
    ("Memory beyond the data, two factors of 1,000 levels", peak_memory("y ~ x + u + v"), "2 GB"),
    ("Start-up and a first summary, against importing pandas, formulaic and scipy.linalg", start_up(False), "1.15x"),
    ("Start-up likewise, but until Python has exited", start_up(True), "1.15x"),
    (f"`{FACTORIAL}` on 100 million rows of Parquet, two Dask workers", beyond_memory, "2 GB"),
]


def run(tools, only):
    print_header("Measure", "Result", "Goal: at most")
    for title, measure, goal in MEASURES:
        if only in title:
            print_row(title, measure(tools), goal)
