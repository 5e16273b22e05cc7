"""The main tasks, against every peer that can do them. Each snippet ends in a number on which all must agree."""

from tests.benchmarks.data import NUMERIC
from tests.benchmarks.tools import duration, print_header, print_row, ratio

TWENTY, TEN = " + ".join(NUMERIC), " + ".join(NUMERIC[:10])
TEN_FACTORS = " + ".join(f"f{i}" for i in range(1, 11))


def least_squares(formula, coefficient, tables=("summary",), absorbed=None, peers=None):
    """The peers that have no ANOVA table are spared it."""
    printed = "".join(f"print({table}(m)); " for table in tables)
    for_fixest = absorbed or formula
    snippets = {
        "ancova": f"m = lm('{formula}', d); {printed}coef(m)['{coefficient}']",
        "R": f"m <- lm({formula}, d); {printed}coef(m)['{coefficient}']",
        "fixest": f"m <- feols({for_fixest}, d, vcov = 'iid'); print(summary(m)); coef(m)['{coefficient}']",
        "statsmodels": f"m = smf.ols('{formula}', d).fit(); print(m.summary()); m.params['{coefficient}']",
        "pyfixest": f"m = pf.feols('{for_fixest}', d, vcov='iid'); m.summary(); m.coef()['{coefficient}']",
    }
    return {tool: snippets[tool] for tool in ("ancova", *(peers or snippets))}


BOOTSTRAP = {
    "ancova": "coef(lm('y ~ t * x', next(samples))).values.sum()",
    "R": "i <- i + 1; sum(coef(lm(y ~ t * x, samples[[i]])))",
    "fixest": "i <- i + 1; sum(coef(feols(y ~ t * x, samples[[i]])))",
    "statsmodels": "smf.ols('y ~ t * x', next(samples)).fit().params.values.sum()",
    "pyfixest": "pf.feols('y ~ t * x', next(samples)).coef().values.sum()",
}
# Fresh frames with the rows in a new order, so that all tools have the same answer whichever frame they end on.
SAMPLES = {
    tool: "i <- 0; samples <- replicate(2000, d[sample(nrow(d)), ], simplify = FALSE)"
    if tool in ("R", "fixest")
    else "samples = iter([d.sample(frac=1) for _ in range(2000)])"
    for tool in BOOTSTRAP
}
MEANS = {
    "ancova": "e = emmeans(lm('y ~ g * t + x', d), 'pairwise ~ g | t'); print(e); e.contrasts.to_frame()['SE'].iloc[0]",
    "R": "e <- emmeans(lm(y ~ g * t + x, d), pairwise ~ g | t); print(e); sqrt(vcov(e$contrasts[1])[1])",
}
TYPE_TWO = {
    "ancova": "r = Anova(lm('y ~ a * b * x + z', d)); print(r); r['Sum Sq']['z']",
    "R": "r <- Anova(lm(y ~ a * b * x + z, d)); print(r); r['z', 'Sum Sq']",
    "statsmodels": "r = sm.stats.anova_lm(smf.ols('y ~ a * b * x + z', d).fit(), typ=2); print(r); r['sum_sq']['z']",
}
STEP = {
    "ancova": f"deviance(step(lm('y ~ {TWENTY} + a + b', d)))",
    "R": f"deviance(step(lm(y ~ {TWENTY} + a + b, d)))",
}
LOGIT = "e ~ a * x + b + z"
LOGISTIC = {
    "ancova": f"m = glm('{LOGIT}', 'binomial', d); print(summary(m)); coef(m)['z']",
    "R": f"m <- glm({LOGIT}, binomial, d); print(summary(m)); coef(m)['z']",
    "fixest": f"m <- feglm({LOGIT}, d, binomial, vcov = 'iid'); print(summary(m)); coef(m)['z']",
    "statsmodels": f"m = smf.logit('{LOGIT}', d).fit(); print(m.summary()); m.params['z']",
    "glum": f"m = GeneralizedLinearRegressor(family='binomial', alpha=0, drop_first=True, formula='{LOGIT}').fit(d); "
    "r = m.coef_table(d, d['e'], robust=False); print(r); r['coef']['z']",
}
COX = {
    "ancova": f"m = coxph('Surv(time, status) ~ b + {TEN}', d); print(summary(m)); coef(m)['x1']",
    "R": f"m <- coxph(Surv(time, status) ~ b + {TEN}, d); print(summary(m)); coef(m)['x1']",
    "lifelines": f"m = CoxPHFitter().fit(d, 'time', 'status', formula='b + {TEN}'); print(m.summary); m.params_['x1']",
}
RESPONSES = f"cbind({', '.join(NUMERIC[:10])}) ~ a + b + x"
MANOVA = {
    "ancova": f"r = summary(manova('{RESPONSES}', d)); print(r); r['Pillai']['x']",
    "R": f"r <- summary(manova({RESPONSES}, d)); print(r); r$stats['x', 'Pillai']",
}
BOTH, ABSORBING = ("summary", "anova"), ("fixest", "pyfixest")

# Title, rows, goal against the fastest peer, snippets, setups.
TASKS = [
    ("lm and printed summary, `y ~ t * x`", 47, 2, least_squares("y ~ t * x", "x"), None),
    ("coef(lm(...)) on new data each time", 47, 2, BOOTSTRAP, SAMPLES),
    ("lm, summary, anova, `y ~ a * b * x + z`", 10**6, 20, least_squares("y ~ a * b * x + z", "z", BOTH), None),
    (
        "lm, anova, `y ~ site + t * x` (peers absorb site)",
        10**6,
        3,
        least_squares("y ~ site + t * x", "x", ["anova"], "y ~ t * x | site", ABSORBING),
        None,
    ),
    ("lm, summary, 20 numeric columns", 10**6, 8, least_squares(f"y ~ {TWENTY}", "x1"), None),
    ('lm, printed `emmeans(m, "pairwise ~ g | t")`', 2000, 5, MEANS, None),
    ("lm, type II Anova, `y ~ a * b * x + z`", 10**5, 20, TYPE_TWO, None),
    ("step from 20 numeric columns, a and b", 10**5, 50, STEP, None),
    (f"logistic glm, summary, `{LOGIT}`", 10**6, 4, LOGISTIC, None),
    ("coxph, summary, b and 10 numeric columns, tied times", 2 * 10**5, 3, COX, None),
    ("manova of ten responses, summary, `~ a + b + x`", 10**6, 10, MANOVA, None),
    (
        "lm, anova, x and ten factors of 10 levels (peers absorb them)",
        10**6,
        None,
        least_squares(f"y ~ x + {TEN_FACTORS}", "x", ["anova"], f"y ~ x | {TEN_FACTORS}", ABSORBING),
        None,
    ),
    (
        "lm, anova, x and two crossed factors of 1,000 levels (peers absorb them)",
        10**6,
        None,
        least_squares("y ~ x + u + v", "x", ["anova"], "y ~ x | u + v", ABSORBING),
        None,
    ),
]


def run(tools, only):
    print_header("Task", "Rows", "ancova", "Fastest peer", "Ratio", "Goal", "Other peers")
    for title, n, goal, snippets, setups in TASKS:
        if only in title:
            seconds = tools.race(snippets, n, setups)
            ours = seconds.pop("ancova")
            fastest, *others = (f"{tool} {duration(seconds[tool])}" for tool in sorted(seconds, key=seconds.get))
            gain = ratio(min(seconds.values()) / ours)
            print_row(title, f"{n:,}", duration(ours), fastest, gain, f"{goal}x" if goal else "", ", ".join(others))
            tools.close()  # what a peer holds on to must not slow the next task
