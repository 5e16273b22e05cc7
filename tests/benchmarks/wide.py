"""Every other function that touches data or a fit, beside its counterpart in R."""

import re
import sys
from typing import NamedTuple

from tests.benchmarks.tools import duration, print_header, print_row, ratio

SMALL, TENTH, LARGE = 50, 10**5, 10**6
COLUMNS = "y x z x1 x2 x3 t b a g site e count time status w"
NOT_IN_R = "-"
SHARE_OF_SECONDS = 0.2  # there are a thousand timings, so a slow call runs once
LEGEND = """
Each cell has ancova's time, and R's time divided by it; a star marks a ratio that was taken on 100,000 rows. For the
glm with 500 sites, R is fixest. Messy data has text columns, missing rows and, where the call takes them, weights.
Growth is ancova's time on a million rows divided by its time on 100,000."""

# WEIGHTS stands for the weights argument of the messy data, FILE for the data's path and PNG for a plot's.
FITS = (
    "m = lm('y ~ b * x + t + z', d WEIGHTS); m0 = lm('y ~ b + x + t', d WEIGHTS); "
    "av = aov('y ~ group + t + x', d WEIGHTS); flat = lm('y ~ b * x + t + z', d); cells = aov('y ~ b * t', d); "
    "gl = glm('e ~ b + x + z', 'quasibinomial', d WEIGHTS); cx = coxph('Surv(time, status) ~ b + x + z', d WEIGHTS); "
    "em = emmeans(m0, '~ b'); "
)
PYTHON_SETUP = """
import subprocess
from matplotlib.figure import Figure
def last(r): return float(r.iloc[(-1,) * r.ndim] if hasattr(r, 'iloc') else np.ravel(r)[-1])
def png(figure): figure.savefig('PNG', dpi=100)
def command(*words): subprocess.run(words, check=True, capture_output=True)
p, few, c = np.exp(-d['z'].abs()), d['y'][:5000], factor(d['b'])
d = d.assign(group=c, subject=d.index // 5 % 10_000, block=d.index // 5 % 10, visit=d.index % 5)
"""
R_SETUP = """
last <- function(r) if (is.data.frame(r)) r[[ncol(r)]][nrow(r)] else r[length(r)]
png <- function(drawing) { grDevices::png('PNG', 800, 600); force(drawing); dev.off(); NULL }
p <- exp(-abs(d$z)); few <- head(d$y, 5000); c <- factor(d$b)
d$group <- c; d$block <- (seq_len(nrow(d)) - 1) %/% 5 %% 10; d$visit <- (seq_len(nrow(d)) - 1) %% 5
"""
UNDERSCORED_IN_R = ("joint_tests", "ref_grid", "eff_size", "eta_squared", "omega_squared")
# What an R user runs to get the contents of the report.
R_REPORT = (
    "f <- lm(y ~ b + x, d); s <- lm(y ~ b * x, d); print(anova(f, s)); print(Anova(f)); "
    "print(emmeans(f, pairwise ~ b)); print(leveneTest(resid(f), factor(f$model$b))); print(outlierTest(f)); "
    "print(max(cooks.distance(f))); print(anova(f, update(f, . ~ . + I(x^2)))); print(anova(lm(x ~ b, d)))"
)
R_COMMAND = 'd <- read.csv("FILE.csv"); m <- lm(y ~ b * x, d); summary(m); anova(m)'


class Task(NamedTuple):
    """The call leaves its result in `r`. `answer` is a number from it that both must agree on, if there is one.

    R's code is ancova's respelled, unless it is given. `least_rows` is the smallest data that the call makes sense on.
    """

    call: str
    answer: str = "None"
    in_r: str = ""
    answer_in_r: str = ""
    rows_in_r: int = LARGE
    least_rows: int = SMALL


def values(call, *rest):
    return Task(call, "last(r)", *rest)


def printed(call, answer="None", in_r="", *rest):
    return Task(f"print(r := {call})", answer, in_r and f"print(r <- {in_r})", *rest)


def drawn(call, in_r):
    return Task(f"png({call[:-1]}, fig=Figure()))", in_r=f"png({in_r})")


def slow(task):
    """R would take from a quarter of a minute to several minutes on a million rows."""
    return task._replace(rows_in_r=TENTH)


def large(task):
    return task._replace(least_rows=TENTH)


def cell(column):
    """The answer in ancova, no call of R's own, and the answer in R: the last number of a table's column."""
    return f"last(r.to_frame()['{column}'].dropna())", "", f"last(na.omit(as.data.frame(r)[['{column}']]))"


P_VALUE, STATISTIC = "r.p_value", "r.statistic"
TASKS = [
    # One tool may do in the fit what the other leaves to the summary or the residuals, so these are timed together.
    printed("lm('y ~ b * x + t + z', d WEIGHTS)", "last(coef(r))"),
    printed("summary(lm('log(y) ~ poly(x1, 3) + scale(z) + cut(x2, 3)', d WEIGHTS))", "r.sigma"),
    printed("summary(aov('y ~ b + t + x', d WEIGHTS))"),
    printed("summary(aov('y ~ factor(visit) + z + Error(factor(block))', d))"),
    printed("summary(glm('count ~ b + x + z', 'poisson', d WEIGHTS))", "r.aic"),
    printed("summary(glm('y ~ b + x + z', Gamma('log'), d WEIGHTS))", "r.dispersion"),
    printed("summary(coxph('Surv(time, status) ~ x + z + strata(b)', d WEIGHTS))", "last(r.loglik)"),
    slow(printed("summary(coxph('Surv(y, status) ~ b + x + z', d WEIGHTS))", "last(r.loglik)")),
    *(values(f"{name}(lm('y ~ b * x', d WEIGHTS))") for name in ("fitted", "residuals")),
    slow(values("residuals(coxph('Surv(time, status) ~ b + x', d WEIGHTS))")),
    printed("update(m, '. ~ . + x1')", "last(coef(r))"),
    large(values("coef(glm('e ~ site + t * x', 'binomial', d))", "coef(feglm(e ~ t * x | site, d, binomial))")),
    large(slow(printed("TukeyHSD(aov('y ~ interaction(g, b)', d))"))),
    large(printed("summary(aov('y ~ factor(visit) + z + Error(factor(subject))', d))")._replace(in_r=NOT_IN_R)),
    printed("anova(m)", *cell("F value")),
    printed("anova(m0, m)", *cell("F")),
    printed("anova(gl, test='F')", *cell("Deviance")),
    printed("Anova(m)", *cell("F value")),
    printed("Anova(m0, type=3)", *cell("F value")),
    printed("Anova(m, white_adjust='hc3')", *cell("F")),
    slow(printed("Anova(gl)", *cell("LR Chisq"))),
    printed("Anova(cx, test_statistic='Wald')", *cell("Chisq")),
    *map(values, ["vcov(m)", "confint(m)", "confint_default(gl)", "confint(cx)", "AIC(m)", "BIC(m)"]),
    *map(values, ["sigma(m)", "deviance(m)", "extractAIC(m)", "model_matrix(m)"]),
    *map(slow, map(values, ["confint(gl)", "residuals(cx, 'score')", "residuals(cx, 'schoenfeld')"])),
    values("residuals(gl)"),
    *map(values, ["predict(m, d)", "predict(m, d, interval='confidence')", "predict(gl, d, type='response')"]),
    *map(values, ["predict(cx, d)", "tidy(m)", "glance(m)", "augment(m)", "augment(gl)"]),
    *(values(f"{name}(m)") for name in ["hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "covratio"]),
    *map(values, ["dfbeta(m)", "dfbetas(m)", "hatvalues(gl)", "cooks_distance(gl)", "vif(m0)"]),
    *map(values, ["vcovHC(m)", "vcovHC(gl)", "vcovCL(m, cluster='~ site')", "coefci(m, vcov_=vcovHC)"]),
    printed("coeftest(m, vcov_=vcovHC)"),
    printed("outlierTest(m)"),
    printed("ncvTest(m)", "r.p"),
    printed("bptest(flat)", STATISTIC),
    printed("dwtest(flat)", STATISTIC),
    printed("cox_zph(cx)"),
    printed("linearHypothesis(m, 'x = z')", *cell("F")),
    printed("eta_squared(av)", *cell("Eta2_partial")),
    printed("omega_squared(av)"),
    printed("TukeyHSD(cells)"),
    printed("model_tables(cells, 'means')"),
    printed("summary(glht(av, mcp(group='Tukey')))"),
    printed("confint(glht(av, mcp(group='Dunnett')))"),
    printed("ref_grid(m)"),
    printed("emmeans(m, '~ b | t')", *cell("emmean")),
    printed("emmeans(m, '~ b', weights='proportional')", *cell("emmean")),
    printed("emmeans(gl, '~ b', type='response')", *cell("SE")),
    printed("emmeans(cx, '~ b')", *cell("SE")),
    printed("emtrends(m, '~ b', var='x')", *cell("x.trend")),
    printed("joint_tests(m)", *cell("F.ratio")),
    printed("pairs(em)", *cell("t.ratio")),
    printed("contrast(em, 'poly')", *cell("t.ratio")),
    printed("test(em, null=10)", *cell("t.ratio")),
    printed("eff_size(em, sigma=1, edf=40)", *cell("SE")),
    printed("regrid(em, 'log')", *cell("SE")),
    printed("rbind(pairs(em), contrast(em))", *cell("SE")),
    printed("pwpm(em)"),
    printed("cld(em)"),
    printed("drop1(m, test='F')", *cell("F value")),
    printed("drop1(gl, test='F')", *cell("Deviance")),
    slow(printed("drop1(cx, '~ b + z')", *cell("AIC"))),
    printed("add1(m0, '~ . + z + x1 + a', test='F')", *cell("F value")),
    Task("step(m)", "deviance(r)"),
    printed("summary(regsubsets('y ~ x + z + x1 + x2 + x3 + b', d))", "last(r.rss)"),
    printed("t_test('y ~ t', data=d)", STATISTIC),
    printed("t_test(d['x'], d['z'], paired=True)", STATISTIC),
    printed("var_test('x ~ t', data=d)", STATISTIC),
    printed("bartlett_test('x ~ b', data=d)", STATISTIC),
    printed("leveneTest('x ~ b', data=d)", *cell("F value")),
    printed("oneway_test('x ~ b', data=d)", STATISTIC),
    printed("kruskal_test('x ~ b', data=d)", STATISTIC),
    printed("pairwise_t_test(d['x'], d['a'])"),
    printed("cor_test(d['x'], d['y'])", STATISTIC),
    printed("cor_test(d['x'], d['y'], method='spearman')", "r.estimate"),
    printed("shapiro_test(few)", STATISTIC),
    *map(values, ["p_adjust(p, 'holm')", "p_adjust(p, 'BH')", "p_adjust(p, 'bonferroni')"]),
    *map(Task, ["factor(d['a'])", "factor(d['count'])", "relevel(c, 2)"]),
    slow(Task("read_data('FILE.csv')", "last(r['y'])", "read.csv('FILE.csv')")),
    # R's own versions of these need packages that the benchmark does not install.
    *(Task(call, in_r=NOT_IN_R) for call in ["fct_infreq(c)", "fct_rev(c)", "str(modelsummary([m0, m]))"]),
    Task("str(johnson_neyman(m, 'b', 'x'))", in_r=NOT_IN_R),
    Task("str(ancova('y ~ b + x', d))", in_r=f"{{ {R_REPORT} }}"),
    Task("ancova('y ~ b + x', d).to_html()", in_r=NOT_IN_R),
    slow(drawn("plot(m)", "{ par(mfrow = c(2, 2)); plot(m) }")),
    slow(drawn("avPlots(m0)", "avPlots(m0)")),
    slow(
        drawn(
            "plot_fit(m)",
            "{ plot(d$x, d$y, col = c); with(emmip(m, b ~ x, cov.reduce = range, plotit = FALSE), lines(x, yvar)) }",
        )
    ),
    drawn("plot(em)", "print(plot(em))"),
    drawn("emmip(m, 't ~ b')", "print(emmip(m, t ~ b))"),
    drawn("plot(TukeyHSD(cells, 'b'))", "plot(TukeyHSD(cells, 'b'))"),
    slow(
        Task(
            "command(PYTHON, '-m', 'ancova', 'FILE.csv', 'y ~ b * x')",
            in_r=f"stopifnot(!system2(file.path(R.home('bin'), 'Rscript'), c('-e', shQuote('{R_COMMAND}')), FALSE))",
        )
    ),
]


def respelled(code):
    """ancova's calls are R's, so most snippets are written once."""
    code = re.sub(r"'(.*?)'", lambda text: text[1] if "~" in text[1] else text[0], code)
    code = re.sub(r"\w*_\w*", lambda name: name[0] if name[0] in UNDERSCORED_IN_R else name[0].replace("_", "."), code)
    code = re.sub(r"\b(\w)\['(\w+)'\]", r"\1$\2", re.sub(r"\br\.", "r$", code))
    return code.replace("r :=", "r <-").replace("True", "TRUE").replace("None", "NULL")


def snippets_of(task):
    snippets = {"ancova": f"r = {task.call}; {task.answer}" if ":=" not in task.call else f"{task.call}; {task.answer}"}
    if task.in_r != NOT_IN_R:
        call = task.in_r or respelled(task.call)
        answer = task.answer_in_r or respelled(task.answer)
        snippets["R"] = f"{call}; {answer}" if "r <-" in call else f"r <- {call}; {answer}"
    return snippets


def filled(code, tool, path, messy):
    weights = "" if not messy else ", weights = w" if tool == "R" else ", weights='w'"
    code = code.replace(" WEIGHTS", weights).replace("PYTHON", repr(sys.executable))
    return code.replace("FILE", path).replace("PNG", f"{path}.png")


def timings(tools, tasks, n, messy):
    """For each task, the seconds by tool. The fits are made once, and are not timed."""
    path = tools.files(n, [COLUMNS], messy)
    for tool, setup in {"ancova": PYTHON_SETUP + FITS, "R": R_SETUP + respelled(FITS)}.items():
        tools.time(tool, "0", path, filled(setup, tool, path, messy), messy)
    for task in tasks:
        snippets = {tool: filled(code, tool, path, messy) for tool, code in snippets_of(task).items()}
        if n not in (SMALL, task.rows_in_r):
            snippets.pop("R", None)
        warm_up = snippets if n == SMALL else None  # or the first run would time the loading of code
        yield tools.race(snippets, n, warm_up, messy, path) if n >= task.least_rows else {}


def compared(seconds, on_a_tenth=()):
    both, mark = (seconds, "") if "R" in seconds else (on_a_tenth, "\\*")
    gain = f" ({ratio(both['R'] / both['ancova'])}{mark})" if "R" in both else ""
    return duration(seconds["ancova"]) + gain if seconds else ""


def title_of(task):
    call = re.sub(r"^(?:print\(r := |png\(|str\()(.*)\)$", r"\1", task.call)
    return re.sub(r" WEIGHTS|, fig=Figure\(\)|PYTHON, '-m', ", "", call).replace("FILE", "data")


def run(tools, only):
    tasks = [task for task in TASKS if only in title_of(task)]
    if not tasks:
        return
    tools.seconds *= SHARE_OF_SECONDS
    columns = [list(timings(tools, tasks, n, messy)) for n in (SMALL, TENTH, LARGE) for messy in (False, True)]
    print(LEGEND)
    print_header("Call", "50 rows", "50, messy", "A million", "A million, messy", "Growth")
    for task, small, small_messy, tenth, tenth_messy, whole, whole_messy in zip(tasks, *columns):
        cells = compared(small), compared(small_messy), compared(whole, tenth), compared(whole_messy, tenth_messy)
        print_row(f"`{title_of(task)}`", *cells, ratio(whole["ancova"] / tenth["ancova"]))
