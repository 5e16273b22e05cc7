"""The calls of the wide table, with the fits that they start from."""

from typing import NamedTuple

SMALL, TENTH, LARGE = 50, 10**5, 10**6
COLUMNS = "y x z x1 x2 x3 t b a g site e count time status w"
NOT_IN_R = "-"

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


def quadratic(task):
    """R would take minutes even on 100,000 rows."""
    return task._replace(rows_in_r=SMALL)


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
    slow(printed("summary(coxph('Surv(y - w, y, status) ~ x + z', d WEIGHTS))", "last(r.loglik)")),
    *(values(f"{name}(lm('y ~ b * x', d WEIGHTS))") for name in ("fitted", "residuals", "logLik", "AIC", "BIC")),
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
    *map(values, ["vcov(m)", "confint(m)", "confint_default(gl)", "confint(cx)"]),
    *map(values, ["sigma(m)", "deviance(m)", "extractAIC(m)", "model_matrix(m)", "nobs(m)"]),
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
    printed("summary(regsubsets('y ~ x + z + x1 + x2 + x3 + b + a', d))", "last(r.rss)"),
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
    quadratic(printed("cor_test(d['x'], d['y'], method='kendall')", "r.estimate")),
    printed("shapiro_test(few)", STATISTIC),
    *map(values, ["p_adjust(p, 'holm')", "p_adjust(p, 'BH')", "p_adjust(p, 'bonferroni')"]),
    quadratic(values("p_adjust(p, 'hommel')")),
    Task("rprint(d['y'])", in_r="print(d$y)"),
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
    # What the libraries take by themselves, where that is what holds ancova back.
    Task(
        "png(Figure().subplots(2, 2)[0, 0].figure)",
        in_r="png({ par(mfrow = c(2, 2)); for (i in 1:4) plot(NA, xlim = 0:1, ylim = 0:1) })",
    ),
    slow(Task("pd.read_csv('FILE.csv')", in_r="read.csv('FILE.csv')")),
    Task("np.argsort(d['y'].to_numpy(), kind='stable')", in_r="order(d$y)"),
    Task("np.ones((len(d), 10))", in_r="matrix(1, nrow(d), 10)"),
]
