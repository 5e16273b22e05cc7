"""Compare ancova with live R on seeded random data, formulas and calls. Exits with 1 on an unexplained difference."""

import argparse
import re
import sys
from collections import Counter

from tests.differential.judge import DIFFERENT, REFERENCES, Judge
from tests.differential.kinds import NAMES

parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
parser.add_argument("seeds", nargs="*", type=int, help="single seeds, in place of --first and --cases")
parser.add_argument("--rscript", default="Rscript", help="the R that fixtures/install-r installs")
parser.add_argument("--kind", action="append", choices=NAMES, help="a kind of model to draw (default: all)")
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--cases", type=int, default=100, help="data sets per kind; each gives about eight comparisons")
parser.add_argument("--show", default=DIFFERENT, help="print the comparisons whose verdict holds this pattern")


def compare(arguments):
    """Count the verdicts, by what ancova was compared with."""
    counts = {reference: Counter() for reference in REFERENCES}
    for name in arguments.kind or NAMES:
        with Judge(arguments.rscript, name) as judge:
            for seed in arguments.seeds or range(arguments.first, arguments.first + arguments.cases):
                for verdict in judge.verdicts(seed):
                    counts[verdict.reference][verdict.kind] += 1
                    if re.search(arguments.show, verdict.kind):
                        print(f"=== {verdict.kind}: {verdict.details}", flush=True)
    return counts


if __name__ == "__main__":
    counts = compare(parser.parse_args())
    print(f"\n{sum(verdicts.total() for verdicts in counts.values()):6} answers")
    for reference, verdicts in counts.items():
        print(f"{verdicts.total():6} compared with {reference}")
        for kind, count in verdicts.most_common():
            print(f"{count:12} {kind}")
    sys.exit(any(DIFFERENT in verdicts for verdicts in counts.values()))
