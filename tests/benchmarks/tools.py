"""Hand the same data and a snippet to each tool, one tool at a time, and check that the answers agree."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from tests.benchmarks import data

HERE = Path(__file__).parent
IN_R = ("R", "fixest")
IMPORTS = {
    "ancova": "from ancova import *",
    "statsmodels": "import statsmodels.api as sm, statsmodels.formula.api as smf",
    "pyfixest": "import pyfixest as pf",
    "glum": "from glum import GeneralizedLinearRegressor",
    "lifelines": "from lifelines import CoxPHFitter",
}
PATIENCE = {"pyfixest": 30}  # times --seconds, for up to four runs; its first run compiles
AGREEMENT = 1e-4  # the iterative peers stop this far from the optimum


def blas_settings():
    """OpenBLAS falls back on slow generic code for a processor that it does not know by name."""
    info = Path("/proc/cpuinfo")
    flags = info.read_text().split() if info.exists() else []
    kernel = "SkylakeX" if "avx512f" in flags else "Haswell" if "avx2" in flags else None
    return {"OPENBLAS_NUM_THREADS": str(os.cpu_count()), **({"OPENBLAS_CORETYPE": kernel} if kernel else {})}


class Tools:
    def __init__(self, folder, rscript, peer_python, seconds):
        self.folder, self.seconds, self.workers = Path(folder), seconds, {}
        self.rscript, self.peer_python = rscript, peer_python

    def another(self, share_of_seconds):
        return Tools(self.folder, self.rscript, self.peer_python, self.seconds * share_of_seconds)

    def close(self):
        for worker in self.workers.values():
            worker.communicate()
        self.workers = {}

    @property
    def environment(self):
        """Python caches its compiled files, as it does for users."""
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        return inherited | {"PYTHONPYCACHEPREFIX": str(self.folder / "compiled"), "MPLBACKEND": "Agg"}

    def files(self, n, snippets, messy=False):
        """Write the columns that the snippets name, and return the path without its suffix."""
        words = set(re.findall(r"\w+", " ".join(snippets)))
        columns = [name for name in data.make(10) if name in words]
        path = self.folder / f"{n}-{messy}-{abs(hash(tuple(columns)))}"
        if not path.with_suffix(".csv").exists():
            frame = data.make(n, messy=messy, columns=columns)
            frame.to_parquet(path.with_suffix(".parquet"))
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path.with_suffix(".csv"))
        return str(path)

    def time(self, tool, code, path, setup="", messy=False):
        worker = self._worker(tool)
        setup = f"{IMPORTS.get(tool, '')}\n{setup}"
        job = {"code": code, "setup": setup, "data": path, "messy": messy, "seconds": self.seconds}
        job["patience"] = PATIENCE.get(tool, 3) * self.seconds
        print(json.dumps(job), file=worker.stdin, flush=True)
        result = json.loads(worker.stdout.readline() or '{"error": "it stopped"}')
        if "error" in result:
            raise SystemExit(f"{tool} failed on {code}: {result['error']}")
        return result

    def race(self, snippets, n, setups=None, messy=False, path=None):
        """Seconds by tool. The first snippet is ancova's."""
        setups = setups or {}
        path = path or self.files(n, [*snippets.values(), *setups.values()], messy)
        results = {tool: self.time(tool, code, path, setups.get(tool, ""), messy) for tool, code in snippets.items()}
        ours = results["ancova"]["answer"]
        for tool, result in results.items():
            if ours is not None and not math.isclose(ours, result["answer"], rel_tol=AGREEMENT):
                raise SystemExit(f"{tool} answers {result['answer']} and ancova {ours}: {snippets['ancova']}")
        return {tool: result["seconds"] for tool, result in results.items()}

    def _worker(self, tool):
        python = sys.executable if tool == "ancova" else self.peer_python
        command = (self.rscript, HERE / "worker.R") if tool in IN_R else (python, "-P", HERE / "worker.py")
        if command not in self.workers:
            self.workers[command] = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=self.environment | blas_settings(),
            )
        return self.workers[command]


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
