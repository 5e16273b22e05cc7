"""Compare ancova with live R on seeded random data, formulas and calls. Exits with 1 on an unexplained difference."""

import argparse
import re
import sys
from collections import Counter

from tests.differential.judge import DIFFERENT, Judge

parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
parser.add_argument("seeds", nargs="*", type=int, help="single seeds, in place of --first and --cases")
parser.add_argument("--rscript", default="Rscript", help="the R that fixtures/install-r installs")
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--cases", type=int, default=100, help="how many data sets; each gives about eight comparisons")
parser.add_argument("--show", default=DIFFERENT, help="print the comparisons whose verdict holds this pattern")

if __name__ == "__main__":
    arguments = parser.parse_args()
    judge, counts = Judge(arguments.rscript), Counter()
    for seed in arguments.seeds or range(arguments.first, arguments.first + arguments.cases):
        for verdict in judge.verdicts(seed):
            counts[verdict.kind] += 1
            if re.search(arguments.show, verdict.kind):
                print(f"=== {verdict.kind}: {verdict.details}", flush=True)
    print(f"\n{counts.total():6} comparisons", *(f"{count:6} {kind}" for kind, count in counts.most_common()), sep="\n")
    sys.exit(DIFFERENT in counts)
