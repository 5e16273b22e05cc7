"""Time ancova beside its peers on the same data, check that the answers agree, and print the manual's tables."""

import argparse
import os
import sys
import tempfile

from tests.benchmarks import corners, headline, scale
from tests.benchmarks.tools import Tools

PARTS = {"headline": headline, "corners": corners, "scale": scale}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--rscript", default="Rscript", help="the R that fixtures/install-r installs")
parser.add_argument("--peer-python", default=sys.executable, help="has the packages in tests/benchmarks/peers.txt")
parser.add_argument("--only", default="", help="just the tasks whose title matches this regular expression")
parser.add_argument("--seconds", type=float, default=0.5, help="how long to repeat each timing")
parser.add_argument("--threads", default=str(os.cpu_count()), help="for every tool; all cores by default")

if __name__ == "__main__":
    arguments = parser.parse_args()
    settings = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), arguments.threads)
    with tempfile.TemporaryDirectory() as folder:
        tools = Tools(folder, arguments.rscript, arguments.peer_python, arguments.seconds, settings)
        for part in arguments.parts or PARTS:
            PARTS[part].run(tools, arguments.only)
