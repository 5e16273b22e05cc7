"""Time a Python snippet for the benchmark. It runs by itself, so that the peers may live in another environment.

The input is a job in JSON, and the last line of output its result. The last expression of a snippet is its answer.
"""

import ast
import contextlib
import io
import json
import statistics
import sys
import time
import warnings

import numpy as np
import pandas as pd


def compiled(code):
    *statements, last = ast.parse(code).body
    return compile(ast.Module(statements, []), "task", "exec"), compile(ast.Expression(last.value), "task", "eval")


def run(job):
    scope = {"np": np, "d": pd.read_parquet(job["data"] + ".parquet")}
    exec(job["setup"], scope)
    statements, last = compiled(job["code"])
    times = []
    while not times or (times[0] < job["slow"] and len(times) < 2000 and sum(times[1:]) < job["seconds"]):
        start = time.perf_counter()
        exec(statements, scope)
        answer = eval(last, scope)
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times[1:] or times), "answer": float(answer)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        result = run(json.load(sys.stdin))
    print("\n" + json.dumps(result))
