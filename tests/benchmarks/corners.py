"""Calls that are hard for ancova's methods, timed by themselves."""

import re

import ancova
from tests.benchmarks.headline import FACTORIAL, TWENTY
from tests.benchmarks.tools import KERNELS, duration, print_header, print_row

RENAMED = "cases = iter([(f'y ~ t * x_{i}', d.rename(columns={'x': f'x_{i}'})) for i in range(2000)])"
UNCACHED = "m = lm(*next(cases)); print(summary(m)); m.nobs"
CLUSTERED = "m = lm('y ~ u + x', d); clusters = np.random.default_rng(0).integers(200_000, size=len(d))"
PROFILED = "d['g'] = (d['u'].cat.codes % 200).astype('category'); m = glm('e ~ g + x', 'binomial', d)"
# The workers are started anew, with BLAS's usual threads, as they are by default on macOS and Windows.
POOL = "import multiprocessing, os; from tests.benchmarks.corners import bootstrap; "
POOL += "pool = multiprocessing.get_context('spawn').Pool({}); pool.map(bootstrap, [(d, 0)] * os.cpu_count(), 1)"


def bootstrap(job):
    """Twenty fits of each kind, to resamples of the data."""
    data, seed = job
    for i in range(20):
        sample = data.sample(frac=1, replace=True, random_state=100 * seed + i)
        fits = (
            ancova.lm(FACTORIAL, sample),
            ancova.lm(f"y ~ {TWENTY}", sample),
            ancova.glm("e ~ a * x", "binomial", sample),
        )
    return fits[0].nobs


def cox(response, terms):
    return f"m = coxph('Surv({response}, status) ~ {terms}', d); print(summary(m)); m.nobs"


RESAMPLED = f"sum(pool.map(bootstrap, [(d, seed) for seed in range(4)], 1))  # {FACTORIAL} {TWENTY} e"

# Title, rows, snippet, setup.
TASKS = [
    ("lm and printed summary, with a formula that is new each time", 47, UNCACHED, RENAMED),
    ("`vcovCL`, a factor of 1,000 levels, 200,000 clusters", 10**6, "vcovCL(m, clusters).iat[0, 0]", CLUSTERED),
    ("`confint` of a logistic fit, a factor of 200 levels", 20_000, "confint(m).iat[0, 0]", PROFILED),
    ("coxph and summary, untied times, `~ b + x + z`", 10**6, cox("wait", "b + x + z"), ""),
    ("coxph and summary, start and stop times, `~ x + z`", 10**6, cox("entry, wait", "x + z"), ""),
    ("A bootstrap of 240 fits, in one process", 20_000, RESAMPLED, POOL.format(1)),
    ("The same in a process for each core", 20_000, RESAMPLED, POOL.format("os.cpu_count()")),
]


def run(tools, only):
    print_header("Task", "Rows", "With the slower kernel")
    for title, n, code, setup in TASKS:
        if re.search(only, title):
            times = (tools.race({"ancova": code}, n, {"ancova": setup}, kernel)["ancova"] for kernel in KERNELS)
            print_row(title, f"{n:,}", duration(max(times)))
