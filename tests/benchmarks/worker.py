"""Time Python snippets for the benchmark. It runs by itself, so that the peers may live in another environment.

Each line of input is a job in JSON, and gets one line of output. The last expression of a snippet is its answer.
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


def run(job, scope):
    if job["data"] and scope.get("loaded") != job["data"]:
        scope["d"], scope["loaded"] = pd.read_parquet(job["data"] + ".parquet"), job["data"]
    exec(job["setup"], scope)
    statements, last = compiled(job["code"])
    times = []
    # The first run may load code, and does not count.
    while len(times) < 2 or (len(times) < 2000 and sum(times) < job["patience" if len(times) < 4 else "seconds"]):
        start = time.perf_counter()
        exec(statements, scope)
        answer = eval(last, scope)
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times[1:]), "answer": answer if isinstance(answer, float) else None}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    shared_scope = {"np": np, "pd": pd}
    for line in sys.stdin:
        with contextlib.redirect_stdout(io.StringIO()):
            result = run(json.loads(line), shared_scope)
        print(json.dumps(result), flush=True)
