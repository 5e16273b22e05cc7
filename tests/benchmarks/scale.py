"""Memory, and data beyond memory."""

import os
import re
import threading
import time
import tracemalloc

import dask.dataframe as dd
import numpy as np
import psutil
from distributed import Client, LocalCluster

import ancova
from tests.benchmarks.headline import FACTORIAL, TEN_FACTORS
from tests.benchmarks.tools import duration, print_header, print_row

FILES, ROWS_A_FILE = 100, 10**6


def peak_memory(formula, n=10**6):
    def measure(tools):
        frame = tools.frame_of(n)
        tracemalloc.start()
        fit = ancova.lm(formula, frame)
        str(ancova.summary(fit)), str(ancova.anova(fit))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{peak / 1e6:.0f} MB"

    return measure


def beyond_memory(tools):
    """The files are one file under many names, so that the answer is known."""
    folder, frame = tools.folder / "parquet", tools.frame_of(ROWS_A_FILE)[["y", "a", "b", "x", "z"]]
    folder.mkdir()
    frame.to_parquet(folder / "0.parquet")
    for number in range(1, FILES):
        (folder / f"{number}.parquet").hardlink_to(folder / "0.parquet")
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
    if fit.nobs != FILES * ROWS_A_FILE or not np.allclose(fit.coef(), ancova.lm(FACTORIAL, frame).coef()):
        raise SystemExit("The fit misses rows, or differs from the fit to one file.")
    times = f"fit {duration(fitted - start)}, summary and anova {duration(finished - fitted)}"
    return f"{times}; the workers peak at {max(used) / 1e9:.2f} GB in all"


MEASURES = [
    (f"Memory beyond the data, `{FACTORIAL}`, a million rows", peak_memory(FACTORIAL)),
    ("Memory beyond the data, ten factors of 10 levels", peak_memory(f"y ~ x + {TEN_FACTORS}")),
    ("Memory beyond the data, two factors of 1,000 levels", peak_memory("y ~ x + u + v")),
    ("Memory beyond the data, 9,000 levels on 100,000 rows", peak_memory("y ~ school + t * x", 10**5)),
    (f"`{FACTORIAL}` on 100 million rows of Parquet, two Dask workers", beyond_memory),
]


def run(tools, only):
    print_header("Measure", "Result")
    for title, measure in MEASURES:
        if re.search(only, title):
            print_row(title, measure(tools))
