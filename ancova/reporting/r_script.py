"""The R script that gives the report's numbers."""

from collections.abc import Iterator
from typing import Any

from ancova.formula.formula import Formula
from ancova.formula.parser import parse_expression
from ancova.formula.syntax import Call, walk
from ancova.reporting.findings import Findings
from ancova.reporting.groups import GroupComparison
from ancova.reporting.models import Comparison
from ancova.reporting.r_data import data_lines, in_r, number, string, strings, vector

PACKAGES = {"bs": "splines", "ns": "splines", "fct_relevel": "forcats", "fct_rev": "forcats", "fct_infreq": "forcats"}


def script_of(found: Findings, file: Any) -> str:
    called = {node.function for node in walk(found.fit.formula.expression) if isinstance(node, Call)}
    packages = ["car", "emmeans", "effectsize", "multcomp", *["sandwich"] * found.robust]
    packages += sorted({PACKAGES[name] for name in called & PACKAGES.keys()})
    setup = [f"library({name})" for name in packages]
    if called & {"np.power", "np.square"}:
        setup.append("pow <- `^`")
    if found.type == "III":
        setup.append('options(contrasts = c("contr.sum", "contr.poly"))  # type III tests need these')
    paragraphs = [
        setup,
        data_lines(found.fit.spec.source, file),
        _model(found),
        *(_groups(found, groups) for groups in found.comparisons.values()),
        _checks(found),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def _lm(found: Findings, formula: Formula) -> str:
    subset = found.fit.spec.row_arguments.get("subset")
    return f"lm({in_r(formula.expression)}, data = d{f', subset = {in_r(subset)}' if subset else ''})"


def _nested(found: Findings, title: str, comparison: Comparison | None) -> Iterator[str]:
    if comparison is None or comparison.test is None or comparison.larger is None:
        return
    yield f"# {title}"
    yield f"smaller <- {_lm(found, comparison.smaller.formula)}"
    yield f"larger <- {_lm(found, comparison.larger.formula)}"
    if found.robust:
        yield "added <- diag(length(coef(larger)))[!names(coef(larger)) %in% names(coef(smaller)), , drop = FALSE]"
        yield "print(linearHypothesis(larger, added, vcov. = vcovHC(larger)))"
    else:
        yield "print(anova(smaller, larger))"


def _model(found: Findings) -> Iterator[str]:
    yield f"fit <- {_lm(found, found.fit.formula)}"
    yield "used <- d[rownames(model.frame(fit)), , drop = FALSE]"
    yield "response <- as.vector(model.response(model.frame(fit)))"
    yield ""
    yield from _nested(found, "Test of equal slopes", found.choice.equality)
    yield "# Tests and effect sizes"
    yield f'tests <- Anova(fit, type = "{found.type}")'
    yield "print(tests)"
    if found.robust:
        yield f'print(Anova(fit, type = "{found.type}", vcov. = vcovHC(fit)))'
    yield f'print(eta_squared(tests, ci = {found.level}, alternative = "two.sided", verbose = FALSE))'


def _groups(found: Findings, groups: GroupComparison) -> Iterator[str]:
    def grid(function: str, by: list[str], *more: str) -> str:
        arguments = ["fit", string(groups.factor), *([f"by = {strings(by)}"] if by else []), *more]
        arguments += [f"nuisance = {strings(groups.nuisance)}"] if groups.nuisance else []
        arguments += ["nesting = NULL"] * (len(found.roles.factors) > 1) + ["vcov. = vcovHC(fit)"] * found.robust
        return f"{function}({', '.join(arguments)})"

    def at(values: str) -> str:
        moderator = groups.moderator or ""
        return grid("emmeans", [*groups.by, moderator], f"at = setNames(list({values}), {string(moderator)})")

    level, alpha = f"level = {found.level}", f"{1 - found.level:.10g}"
    yield "# Raw means, whose differences are the crude ones, and adjusted means"
    yield f"print(aggregate(response, used[{strings(groups.names)}], function(y) c(n = length(y), mean = mean(y), SD = sd(y))))"
    yield f"means <- {grid('emmeans', list(groups.by))}"
    if groups.moderator is None:
        is_lettered = any(cell.letters for cell in groups.cells)
        letters = f"cld(means, sort = FALSE, Letters = letters, alpha = {alpha}, {level})"
        yield f"print({letters if is_lettered else f'confint(means, {level})'})"
        yield f"print(summary(pairs(means), infer = TRUE, {level}))"
        return
    yield f"print(confint(means, {level}))"
    yield "# Slopes, and differences along the covariate"
    for variable, column in zip(groups.trends, groups.moderators):
        name = string(variable if variable == column else in_r(parse_expression(variable)))
        yield f"print(summary({grid('emtrends', list(groups.by), f'var = {name}')}, infer = TRUE, {level}))"
    yield f"print(summary(pairs({at(vector(map(number, groups.points)))}), infer = TRUE, {level}))"
    if groups.regions is None:
        return
    means = grid("emmeans", [groups.moderator], f"at = setNames(list(x), {string(groups.moderator)})")
    yield "# Johnson-Neyman bounds within the data: where each pair's p-value crosses the significance level"
    yield f"excess <- function(x) matrix(summary(suppressMessages(pairs({means})))$p.value - {alpha}, ncol = length(x))"
    yield f"x <- unique(quantile(used[[{string(groups.moderator)}]], 0:20 / 20, names = FALSE))"
    yield "x <- sort(unique(signif(c(x, seq(min(x), max(x), length.out = 21)), 10)))"
    yield "signs <- sign(excess(x))"
    yield "for (pair in seq_len(nrow(signs))) for (i in which(diff(signs[pair, ]) != 0))"
    yield '  cat("pair", pair, "bound", uniroot(function(v) excess(v)[pair], x[i + 0:1], tol = 1e-8 * diff(range(x)))$root, "\\n")'


def _checks(found: Findings) -> Iterator[str]:
    numbers = {name: value for check in found.checks.values() for name, value in check.numbers.items()}
    cells = f"interaction(used[{strings(found.groups.names)}], drop = TRUE)"
    yield "# Checks"
    if "W" in numbers:
        yield "print(shapiro.test(residuals(fit)))"
    else:
        yield "z <- residuals(fit) / sqrt(mean(residuals(fit)^2))"
        yield "print(c(skewness = mean(z^3), excess_kurtosis = mean(z^4) - 3))"
    if "levene p" in numbers:
        yield f"print(leveneTest(residuals(fit), {cells}))"
    if "score p" in numbers:
        yield "print(ncvTest(fit))"
    if "rows" in numbers:
        yield "print(head(sort(cooks.distance(fit), decreasing = TRUE)))"
        yield "print(outlierTest(fit))"
    for name in found.roles.covariate_columns:
        yield f"print(sapply(split(used[[{string(name)}]], {cells}), range))"
    for name, title in (("linearity", "Linearity"), ("other slopes equal", "Test of the other slopes")):
        if name in found.checks:
            yield from _nested(found, title, found.checks[name].comparison)
