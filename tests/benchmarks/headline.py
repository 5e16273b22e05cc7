"""The main tasks, against the peers that do them fastest. Each snippet ends in a number on which all must agree."""

import re

from tests.benchmarks.data import NUMERIC
from tests.benchmarks.tools import KERNELS, duration, print_header, print_row, ratio

TWENTY, TEN = " + ".join(NUMERIC), " + ".join(NUMERIC[:10])
FACTORIAL = "y ~ a * b * x + z"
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
BOTH, ABSORBING, WITH_R = ("summary", "anova"), ("fixest", "pyfixest"), ("R", "fixest")


def kaplan_meier(time):
    return {
        "ancova": f"f = survfit('Surv({time}, status) ~ b', d); print(f); summary(f).table['median'].sum()",
        "lifelines": f"sum(KaplanMeierFitter().fit(rows['{time}'], rows['status']).median_survival_time_ "
        "for _, rows in d.groupby('b'))",
    }


def mixed(formula, peers):
    """The answer is the restricted log-likelihood."""
    return {"ancova": f"m = lmer('{formula}', d); print(summary(m)); float(logLik(m))"} | peers


def by_subject(response, random):
    fit = f"mixedlm_rs.mixedlm('{response} ~ t * x + z', d, groups='id', re_formula='~ {random}').fit()"
    return mixed(f"{response} ~ t * x + z + ({random} | id)", {"mixedlm-rs": f"m = {fit}; print(m.summary()); m.llf"})


SLEEP, RATINGS = "Reaction ~ Days + (Days | Subject)", "y ~ service + (1 | s) + (1 | d) + (1 | dept)"
SLEEPSTUDY = {
    "ancova": f"float(logLik(lmer('{SLEEP}', d)))",
    "mixedlm": f"mixedlm.lmer('{SLEEP}', d).deviance / -2",
    "R": f"logLik(lmer({SLEEP}, d))",
}
CROSSED = mixed(RATINGS, {"mixedlm": f"m = mixedlm.lmer('{RATINGS}', d); print(m.summary()); m.deviance / -2"})
GROWTH = "growth ~ t * x + z + (x | id)"
KENWARD_ROGER = {
    "ancova": f"r = anova(lmer('{GROWTH}', d), ddf='Kenward-Roger'); print(r); r['DenDF']['x']",
    "R": f"r <- anova(lmer({GROWTH}, d), ddf = 'Kenward-Roger'); print(r); r['x', 'DenDF']",
}
MIXED_LOGISTIC = {
    "ancova": "m = glmer('cured ~ t * x + z + (1 | id)', d, 'binomial'); print(summary(m)); float(logLik(m))",
    "gpboost": "t = d['t'].cat.codes; X = np.column_stack([np.ones(len(d)), t, d['x'], d['z'], t * d['x']]); "
    "m = gpboost.GPModel(group_data=d['id'].values, likelihood='bernoulli_logit'); m.fit(y=d['cured'].values, X=X); "
    "m.summary(); -m.get_current_neg_log_likelihood()",
}
VISION = "BCVA_CHG ~ RACE + BCVA_BL + ARMCD * AVISIT + us(AVISIT | USUBJID)"
MMRM = {
    "ancova": f"m = mmrm('{VISION}', d); print(summary(m)); coef(m)['BCVA_BL']",
    "R": f"m <- mmrm({VISION}, d); print(summary(m)); coef(m)['BCVA_BL']",
}
VISIT_CONTRASTS = {
    "ancova": f"e = pairs(emmeans(mmrm('{VISION}', d, method='Kenward-Roger'), '~ ARMCD | AVISIT')); print(e); "
    "e.to_frame()['SE'].iloc[-1]",
    "R": f"m <- mmrm({VISION}, d, method = 'Kenward-Roger', vcov = 'Kenward-Roger-Linear'); "
    "e <- summary(pairs(emmeans(m, ~ ARMCD | AVISIT))); print(e); tail(e$SE, 1)",
}


def attaching(*packages):
    return {"R": "; ".join(f"library({package})" for package in packages)}


VISION_SETUP = {"R": "library(mmrm); library(emmeans); d$USUBJID <- factor(d$USUBJID)"}


def absorbing(terms, factors):
    return least_squares(f"y ~ {factors} + {terms}", "x", ["anova"], f"y ~ {terms} | {factors}", ABSORBING)


# Title, rows or a data set of R's, snippets, setups.
TASKS = [
    ("lm and printed summary, `y ~ t * x`", 47, least_squares("y ~ t * x", "x", peers=(*WITH_R, "statsmodels")), {}),
    ("coef(lm(...)) on new data each time", 47, BOOTSTRAP, SAMPLES),
    (f"lm, summary, anova, `{FACTORIAL}`", 10**6, least_squares(FACTORIAL, "z", BOTH, peers=WITH_R), {}),
    ("lm, anova, `y ~ site + t * x` (peers absorb site)", 10**6, absorbing("t * x", "site"), {}),
    ("lm, summary, 20 numeric columns", 10**6, least_squares(f"y ~ {TWENTY}", "x1", peers=("R", *ABSORBING)), {}),
    ("lm, anova, x and ten factors of 10 levels (peers absorb them)", 10**6, absorbing("x", TEN_FACTORS), {}),
    ("lm, anova, x and two crossed factors of 1,000 levels (likewise)", 10**6, absorbing("x", "u + v"), {}),
    ('lm, printed `emmeans(m, "pairwise ~ g | t")`', 2000, MEANS, attaching("emmeans")),
    (f"lm, type II Anova, `{FACTORIAL}`", 10**5, TYPE_TWO, attaching("car")),
    ("step from 20 numeric columns, a and b", 10**5, STEP, {}),
    ("manova of ten responses, summary, `~ a + b + x`", 10**6, MANOVA, {}),
    (f"logistic glm, summary, `{LOGIT}`", 10**6, LOGISTIC, {}),
    ("coxph, summary, b and 10 numeric columns, tied times", 2 * 10**5, COX, attaching("survival")),
    ("survfit by four groups, tied times", 10**6, kaplan_meier("time"), {}),
    ("survfit by four groups, untied times", 10**6, kaplan_meier("wait"), {}),
    (f"lmer on sleepstudy, `{SLEEP}`", "lme4::sleepstudy", SLEEPSTUDY, attaching("lme4")),
    ("lmer, summary, `~ t * x + z + (1 | id)`, 50,000 groups", 10**6, by_subject("level", "1"), {}),
    ("lmer, summary, the same with `(x | id)`", 10**6, by_subject("growth", "x"), {}),
    ("lmer on InstEval, summary, three crossed factors", "lme4::InstEval", CROSSED, {}),
    ("lmer, Kenward-Roger anova, `(x | id)`", 3000, KENWARD_ROGER, attaching("lmerTest", "pbkrtest")),
    ("logistic glmer, summary, `(1 | id)`, 5,000 groups", 10**5, MIXED_LOGISTIC, {}),
    ("mmrm on bcva_data, summary, ten visits, unstructured", "mmrm::bcva_data", MMRM, VISION_SETUP),
    ("mmrm, Kenward-Roger contrasts by visit", "mmrm::bcva_data", VISIT_CONTRASTS, VISION_SETUP),
]


def run(tools, only):
    """The times are those with the kernel that gives the lower ratio."""
    print_header("Task", "Rows", "ancova", "Fastest peer", "Ratio", "With the other kernel")
    for title, source, snippets, setups in TASKS:
        if re.search(only, title):
            races = sorted((tools.race(snippets, source, setups, kernel) for kernel in KERNELS), key=gain)
            ours = races[0]["ancova"]
            seconds, peer = min((seconds, tool) for tool, seconds in races[0].items() if tool != "ancova")
            ratios = (ratio(gain(race)) for race in races)
            print_row(title, f"{len(tools.frame_of(source)):,}", duration(ours), f"{peer} {duration(seconds)}", *ratios)


def gain(seconds):
    return min(seconds[tool] for tool in seconds if tool != "ancova") / seconds["ancova"]
