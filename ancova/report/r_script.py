"""The R script that gives the report's numbers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Name, is_call_to, walk
from ancova.formula.formula import Formula
from ancova.report.findings import Findings
from ancova.report.groups import GroupComparison
from ancova.report.models import NestedModels
from ancova.report.r_data import Speller, number, string, vector


def script_of(found: Findings, file: Any) -> str:
    return Script(found, Speller(found.roles, found.fit.spec.source)).text(file)


@dataclass(frozen=True, eq=False)
class Script:
    found: Findings
    speller: Speller

    def text(self, file: Any) -> str:
        found = self.found
        has_splines = any(is_call_to(node, "bs", "ns") for node in walk(found.fit.formula.expression))
        packages = [
            "car",
            "emmeans",
            "effectsize",
            "multcomp",
            *["sandwich"] * found.robust,
            *["splines"] * has_splines,
        ]
        setup = [f"library({name})" for name in packages]
        if found.type == "III":
            setup.append('options(contrasts = c("contr.sum", "contr.poly"))  # type III tests need these')
        paragraphs: list[Iterable[str]] = [
            setup,
            self.speller.data_lines(file),
            self.model(),
            self.nested("Test of equal slopes", found.choice.equality),
            self.table(),
            *map(self.means, found.comparisons.values()),
            *(self.slopes(groups, groups.moderator) for groups in found.comparisons.values() if groups.moderator),
            self.checks(),
            *(self.nested(f"Check: {check.name}", check.comparison) for check in found.checks.values()),
        ]
        return "\n\n".join(filter(None, map("\n".join, paragraphs))) + "\n"

    @property
    def alpha(self) -> str:
        return f"{1 - self.found.level:.10g}"

    def lm(self, formula: Formula) -> str:
        subset = self.found.fit.spec.row_arguments.get("subset")
        chosen = f", subset = {self.speller.code(subset)}" if subset else ""
        return f"lm({self.speller.code(formula.expression)}, data = d{chosen})"

    def model(self) -> Iterator[str]:
        yield f"fit <- {self.lm(self.found.fit.formula)}"
        yield "used <- d[rownames(model.frame(fit)), , drop = FALSE]"
        yield "response <- as.vector(model.response(model.frame(fit)))"

    def nested(self, title: str, comparison: NestedModels | None) -> Iterator[str]:
        if comparison is None or comparison.test is None or comparison.larger is None:
            return
        yield f"# {title}"
        yield f"smaller <- {self.lm(comparison.smaller.formula)}"
        yield f"larger <- {self.lm(comparison.larger.formula)}"
        if self.found.robust:
            yield 'parts <- function(m) lapply(strsplit(names(coef(m)), ":"), sort)'
            yield "added <- diag(length(coef(larger)))[!parts(larger) %in% parts(smaller), , drop = FALSE]"
            yield "print(linearHypothesis(larger, added, vcov. = vcovHC(larger)))"
        else:
            yield "print(anova(smaller, larger))"

    def table(self) -> Iterator[str]:
        yield "# Tests and effect sizes"
        yield f'tests <- Anova(fit, type = "{self.found.type}")'
        yield "print(tests)"
        if self.found.robust:
            yield f'print(Anova(fit, type = "{self.found.type}", vcov. = vcovHC(fit)))'
        yield f'print(eta_squared(tests, ci = {self.found.level}, alternative = "two.sided", verbose = FALSE))'

    def grid(self, function: str, groups: GroupComparison, by: Sequence[str], *more: str) -> str:
        names, found = self.speller.names, self.found
        arguments = ["fit", names([groups.factor]), *([f"by = {names(by)}"] if by else []), *more]
        arguments += [f"nuisance = {names(groups.nuisance)}"] if groups.nuisance else []
        arguments += ["nesting = NULL"] * (len(found.roles.factors) > 1 or found.slopes == "separate")
        return f"{function}({', '.join(arguments + ['vcov. = vcovHC(fit)'] * found.robust)})"

    def tested(self, grid: str) -> str:
        return f"print(summary({grid}, infer = TRUE, level = {self.found.level}))"

    def means(self, groups: GroupComparison) -> Iterator[str]:
        level, cells = f"level = {self.found.level}", f"used[{self.speller.names(groups.names)}]"
        yield "# Raw means, whose differences are the crude ones, and adjusted means"
        yield f"print(aggregate(response, {cells}, function(y) c(n = length(y), mean = mean(y), SD = sd(y))))"
        yield f"means <- {self.grid('emmeans', groups, groups.by)}"
        if any(cell.letters for cell in groups.cells):
            yield f"print(cld(means, sort = FALSE, Letters = letters, alpha = {self.alpha}, {level}))"
        else:
            yield f"print(confint(means, {level}))"
        if groups.moderator is None:
            yield self.tested("pairs(means)")

    def slopes(self, groups: GroupComparison, moderator: str) -> Iterator[str]:
        alias = self.speller.aliases[moderator]

        def pairs_at(values: str, by: Sequence[str]) -> str:
            return f"pairs({self.grid('emmeans', groups, [*by, moderator], f'at = list({alias} = {values})')})"

        yield "# Slopes, and differences along the covariate"
        for variable, column in zip(groups.trends, groups.moderators):
            code = self.speller.code(Name(column) if variable == column else parse_expression(variable))
            yield self.tested(self.grid("emtrends", groups, groups.by, f"var = {string(code)}"))
        yield self.tested(pairs_at(vector(map(number, groups.points)), groups.by))
        if groups.regions is None:
            return
        yield "# Johnson-Neyman bounds within the data: where a pair's p-value crosses the significance level"
        yield "excess <- function(v) {"
        yield f"  matrix(summary(suppressMessages({pairs_at('v', ())}))$p.value - {self.alpha}, ncol = length(v))"
        yield "}"
        yield f"ends <- range(used${alias})"
        yield f"grid <- c(quantile(used${alias}, 1:19 / 20, names = FALSE), seq(ends[1], ends[2], length.out = 41))"
        yield "grid <- sort(unique(signif(grid, 10)))"
        yield "signs <- sign(excess(grid))"
        yield "for (pair in seq_len(nrow(signs))) for (i in which(diff(signs[pair, ]) != 0)) {"
        yield "  bound <- uniroot(function(v) excess(v)[pair], grid[i + 0:1], tol = 1e-8 * diff(ends))$root"
        yield "  print(c(pair = pair, bound = bound))"
        yield "}"

    def checks(self) -> Iterator[str]:
        found = self.found
        numbers = {name for check in found.checks.values() if check.name != "overlap" for name in check.numbers}
        yield "# Checks"
        yield f"groups <- interaction(used[{self.speller.names(found.groups.names)}], drop = TRUE)"
        if "W" in numbers:
            yield "print(shapiro.test(residuals(fit)))"
        else:
            yield "z <- residuals(fit) / sqrt(mean(residuals(fit)^2))"
            yield "print(c(skewness = mean(z^3), excess_kurtosis = mean(z^4) - 3))"
        if "levene p" in numbers:
            yield "print(leveneTest(residuals(fit), groups))"
        if "score p" in numbers:
            yield "print(ncvTest(fit))"
        if "rows" in numbers:
            yield "print(head(sort(cooks.distance(fit), decreasing = TRUE)))"
            yield "print(outlierTest(fit))"
        for name in found.roles.covariate_columns:
            yield f"print(sapply(split(used${self.speller.aliases[name]}, groups), range))"
