"""Time ancova beside its peers on the same seeded data, check that the answers agree, and print the ratios."""

import argparse
import contextlib
import sys
import tempfile

from tests.benchmarks import headline, scale, wide
from tests.benchmarks.tools import Tools

PARTS = {"headline": headline, "wide": wide, "scale": scale}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--rscript", default="Rscript", help="the R that fixtures/install-r installs")
parser.add_argument("--peer-python", default=sys.executable, help="has statsmodels, pyfixest, glum and lifelines")
parser.add_argument("--only", default="", help="just the tasks with this text in their title")
parser.add_argument("--seconds", type=float, default=1, help="how long to repeat each timing")

if __name__ == "__main__":
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts or PARTS:
            with contextlib.closing(
                Tools(folder, arguments.rscript, arguments.peer_python, arguments.seconds)
            ) as tools:
                PARTS[part].run(tools, arguments.only)
