"""Hand the same data and a snippet to each tool, one tool at a time, and check that the answers agree."""

import functools
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tests.benchmarks import data

HERE = Path(__file__).parent
IN_R = ("R", "fixest")
IMPORTS = {
    "ancova": "from ancova import *",
    "fixest": "library(fixest); setFixest_nthreads(Sys.getenv('OMP_NUM_THREADS') |> strtoi()); setFixest_notes(FALSE)",
    "statsmodels": "import statsmodels.api as sm, statsmodels.formula.api as smf",
    "pyfixest": "import pyfixest as pf",
    "glum": "from glum import GeneralizedLinearRegressor",
    "lifelines": "from lifelines import CoxPHFitter, KaplanMeierFitter",
    "mixedlm": "import mixedlm",
    "mixedlm-rs": "import mixedlm_rs",
    "gpboost": "import gpboost",
}
KERNELS = (None, "Haswell")  # OpenBLAS's own choice, and that of a processor with AVX2 alone
SLOW = 4  # a first run of this many seconds is the timing; a quicker one may be mostly loading, and does not count
COMPILING = ("pyfixest",)  # in its first run
ROUNDS = 3  # a shared machine has slow spells, which can only add to a time
AGREEMENT = 1e-3  # the iterative peers stop this far from the optimum


class Tools:
    def __init__(self, folder, rscript, peer_python, seconds, settings):
        self.folder, self.rscript, self.peer_python, self.seconds = Path(folder), rscript, peer_python, seconds
        self.environment, self.frame_of = os.environ | settings, functools.cache(self._frame_of)
        self.environment["PYTHONPATH"] = str(HERE.parents[1])
        self.environment.pop("OPENBLAS_CORETYPE", None)

    def _frame_of(self, source):
        """So many seeded rows, or one of R's data sets, such as "lme4::InstEval"."""
        if isinstance(source, int):
            return data.make(source)
        path = self.folder / "from_r.csv"
        subprocess.run(
            [self.rscript, "-e", f"write.csv({source}, commandArgs(TRUE), row.names = FALSE)", path], check=True
        )
        frame = pd.read_csv(path)
        return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))

    def race(self, snippets, source, setups, kernel):
        """Seconds by tool, on the columns that the snippets name. ancova and the fastest peer take further turns."""
        frame, words = self.frame_of(source), set(re.findall(r"\w+", " ".join([*snippets.values(), *setups.values()])))
        frame, path = frame[[name for name in frame if name in words]], self.folder / "data"
        frame.to_parquet(path.with_suffix(".parquet"))
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path.with_suffix(".csv"))
        results = {tool: self._time(tool, code, path, setups.get(tool, ""), kernel) for tool, code in snippets.items()}
        ours = results["ancova"]["answer"]
        for tool, result in results.items():
            if not math.isclose(ours, result["answer"], rel_tol=AGREEMENT):
                raise SystemExit(f"{tool} answers {result['answer']} and ancova {ours}: {snippets['ancova']}")
        best = {tool: result["seconds"] for tool, result in results.items()}
        peers = sorted(best.keys() - {"ancova"}, key=best.get)
        for tool in ["ancova", *peers[:1]] * (ROUNDS - 1):
            best[tool] = min(
                best[tool], self._time(tool, snippets[tool], path, setups.get(tool, ""), kernel)["seconds"]
            )
        return best

    def _time(self, tool, code, path, setup, kernel):
        """In a process of its own, so that what one tool holds on to cannot slow the next."""
        python = sys.executable if tool == "ancova" else self.peer_python
        command = [self.rscript, HERE / "worker.R"] if tool in IN_R else [python, "-P", HERE / "worker.py"]
        job = {"code": code, "setup": f"{IMPORTS.get(tool, '')}\n{setup}", "data": str(path)}
        job = json.dumps(job | {"seconds": self.seconds, "slow": 10 * SLOW if tool in COMPILING else SLOW})
        environment = self.environment | ({"OPENBLAS_CORETYPE": kernel} if kernel else {})
        done = subprocess.run(command, input=job, capture_output=True, text=True, env=environment, check=False)
        if done.returncode:
            raise SystemExit(f"{tool} failed on {code}:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1])


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{float(f'{1000 * seconds:.3g}'):g} ms"


def ratio(value):
    return f"{value:,.0f}x" if value >= 10 else f"{value:.1f}x"


def print_row(*cells):
    print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
