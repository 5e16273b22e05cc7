"""The R script that gives the report's numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Name, is_call_to, walk
from ancova.formula.formula import Formula
from ancova.means.standardization import RANDOMIZED
from ancova.report.estimation.groups import GroupComparison
from ancova.report.estimation.slopes import NestedModels
from ancova.report.findings import Findings
from ancova.report.r_code.models import MODELS, RANDOMIZED_VARIANCE, SANDWICH_VARIANCE, STANDARDIZATION, RModel
from ancova.report.r_code.spelling import Speller, number, string, vector

CLUSTER_DF = "nlevels(clusters) - 1"
# For a number that a check has, the code that gives it.
CHECKS = {
    "W": "print(shapiro.test(errors))",
    "skewness": "z <- errors / sqrt(mean(errors^2))",
    "kurtosis": "print(c(skewness = mean(z^3), excess_kurtosis = mean(z^4) - 3))",
    "levene p": "print(leveneTest(errors, groups))",
    "score p": "print(ncvTest(fit))",
    "largest Cook's D": "print(head(sort(cooks.distance(fit), decreasing = TRUE)))",
    "outlier p": "print(outlierTest(fit))",
}


def script_of(found: Findings, file: Any) -> str:
    speller = Speller(found.fit.spec.source, found.roles.factors, found.plan.visit)
    return Script(found, speller, MODELS[found.method.function]).text(file)


def script_of_outcomes(reports: Mapping[str, Findings], file: Any) -> str:
    parts = ["p <- list()\n"]
    for name, found in reports.items():
        rows = vector(str(row + 1) for row in found.as_written.leading_rows)
        keep = f"p[[{string(name)}]] <- test(as_written[{rows}], joint = TRUE)$p.value\n"
        parts += [script_of(found, file), keep]
    return "\n".join([*parts, "# Across the outcomes", 'print(p.adjust(unlist(p), "holm"))\n'])


@dataclass(frozen=True, eq=False)
class Script:
    found: Findings
    speller: Speller
    model: RModel

    def text(self, file: Any) -> str:
        found, plan = self.found, self.found.plan
        has_splines = any(is_call_to(node, "bs", "ns") for node in walk(found.fit.formula.expression))
        is_needed = {
            "car": True, "emmeans": True, "effectsize": found.has_sums_of_squares, "multcomp": True,
            "sandwich": self.covariance("fit") or found.method.family, "splines": has_splines,
        }  # fmt: skip
        setup = [*(f"library({name})" for name in is_needed if is_needed[name]), *self.model.setup]
        if plan.type == "III":
            setup.append('options(contrasts = c("contr.sum", "contr.poly"))  # type III tests need these')
        paragraphs: list[Iterable[str]] = [
            setup,
            self.speller.data_lines(file),
            self.fit(),
            self.nested("Test of equal slopes", found.choice.equality),
            self.table(),
            *map(self.means, found.comparisons.values()),
            *(self.slopes(groups, groups.moderator) for groups in found.comparisons.values() if groups.moderator),
            self.as_written(),
            self.checks(),
            *(self.nested(f"Check: {check.name}", check.comparison) for check in found.checks.values()),
        ]
        return "\n\n".join(filter(None, map("\n".join, paragraphs))) + "\n"

    @property
    def alpha(self) -> str:
        return f"{self.found.plan.alpha:.10g}"

    def fitting(self, formula: Formula) -> str:
        found, subset = self.found, self.found.fit.spec.row_arguments.get("subset")
        if found.event is not None:  # R would take the second level for the event
            formula = formula.updated(f"I(. == {string(found.event)}) ~ .")
        arguments = [self.speller.code(formula.expression), "data = d"]
        arguments += [f"subset = {self.speller.code(subset)}"] if subset and not found.plan.visit else []
        if family := found.method.family:
            arguments.append(f"family = {family.name}(link = {string(family.link.name)})")
        return self.model.call.format(", ".join(arguments))

    def covariance(self, fit: str) -> str:
        """Empty for the model's own."""
        if self.found.plan.cluster:
            return f"vcovCL({fit}, cluster = clusters)"
        return f"vcovHC({fit})" if self.found.plan.robust else ""

    def errors(self, fit: str, df: str) -> list[str]:
        """The arguments that choose the errors. `df` is the function's name for the degrees of freedom."""
        chosen = [f"vcov. = {self.covariance(fit)}"] if self.covariance(fit) else []
        return [*chosen, f"{df} = {CLUSTER_DF}"] if self.found.plan.cluster else chosen

    def fit(self) -> Iterator[str]:
        plan, aliases = self.found.plan, self.speller.aliases
        if plan.subject and plan.visit:  # R's mmrm has no subset, and wants factors
            if subset := self.found.fit.spec.row_arguments.get("subset"):
                yield f"d <- subset(d, {self.speller.code(subset)})"
            yield from (f"d${aliases[name]} <- factor(d${aliases[name]})" for name in (plan.subject, plan.visit))
            yield "d <- droplevels(d)"
        yield f"fit <- {self.fitting(self.found.fit.formula)}"
        yield "used <- droplevels(d[rownames(model.frame(fit)), , drop = FALSE])"
        yield "response <- as.vector(model.response(model.frame(fit)))"
        if plan.cluster:
            yield f"clusters <- factor(used${aliases[plan.cluster]})"
        yield from self.model.shown

    def nested(self, title: str, comparison: NestedModels | None) -> Iterator[str]:
        if comparison is None or comparison.test is None or comparison.larger is None:
            return
        yield f"# {title}"
        yield f"smaller <- {self.fitting(comparison.smaller)}"
        yield f"larger <- {self.fitting(comparison.larger.formula)}"
        if self.found.has_sums_of_squares and not self.found.plan.robust:
            yield "print(anova(smaller, larger))"
            return
        yield f'parts <- function(m) lapply(strsplit(names({self.model.coefficients}), ":"), sort)'
        yield "added <- diag(length(parts(larger)))[!parts(larger) %in% parts(smaller), , drop = FALSE]"
        arguments = ["larger", "added", *self.errors("larger", "error.df")]
        arguments += ['test = "F"'] if self.found.plan.cluster else []
        yield f"print({self.model.hypothesis.format(', '.join(arguments))})"

    def table(self) -> Iterator[str]:
        found, plan = self.found, self.found.plan
        start = f'Anova(fit, type = "{plan.type}"'
        yield "# Tests" + " and effect sizes" * found.has_sums_of_squares
        if found.has_sums_of_squares:
            yield f"tests <- {start})"
            yield "print(tests)"
            yield f'print(eta_squared(tests, ci = {plan.level}, alternative = "two.sided", verbose = FALSE))'
        if self.covariance("fit"):
            statistic = ', test.statistic = "Wald"' * bool(found.method.family)
            yield f"wald <- {start}{statistic}, vcov. = {self.covariance('fit')})"
            df = CLUSTER_DF if plan.cluster else number(found.tested.df_test)
            yield f"ratio <- {'wald$Chisq / wald$Df' if statistic else 'wald$F'}"
            yield f"p_value <- pf(ratio, wald$Df, {df}, lower.tail = FALSE)"
            yield "print(na.omit(cbind(wald['Df'], F = ratio, p_value)))"
        elif not found.has_sums_of_squares:
            yield f"print({start}{self.model.test}))"

    def grid(self, function: str, groups: GroupComparison, by: Sequence[str], *more: str, fit: str = "fit") -> str:
        names, found = self.speller.names, self.found
        arguments = [fit, names([groups.factor]), *([f"by = {names(by)}"] if by else []), *more]
        # Left to find the rows again, emmeans fails where a level was lost and the formula calls a function.
        arguments += ["data = used"] if found.plan.subset or found.roles.frame.n_missing else []
        arguments += [f"nuisance = {names(groups.nuisance)}"] if groups.nuisance else []
        arguments += [f"weights = {string(found.plan.weights)}"] if found.plan.weights else []
        arguments += ["nesting = NULL"] if len(found.roles.factors) > 1 or found.slopes == "separate" else []
        return f"{function}({', '.join(arguments + self.errors(fit, 'df'))})"

    def tested(self, grid: str) -> str:
        return f"print(summary({grid}, infer = TRUE, level = {self.found.plan.level}))"

    def contrasted(self, groups: GroupComparison, grid: str, *more: str) -> str:
        if not groups.versus_control:
            return f"pairs({', '.join([grid, *more])})"
        control = '"trt.vs.ctrl", ref = {ref}, adjust = "{adjust}"'.format_map(groups.versus_control)
        return f"contrast({', '.join([grid, control, *more])})"

    def estimable(self, groups: GroupComparison) -> str:
        """R gives no exact Dunnett's test beside a difference that cannot be estimated, so those are left out."""
        rows = [str(row + 1) for row, difference in enumerate(groups.differences) if difference.adjusted.is_known]
        is_needed = groups.versus_control.get("adjust") == "mvt" and len(rows) < len(groups.differences)
        families = f", by = {self.speller.names(groups.by)}" if groups.by else ""
        return f'[{vector(rows)}], adjust = "mvt"{families}' if is_needed else ""

    def raw(self, groups: GroupComparison) -> str:
        cells = f"used[{self.speller.names(groups.names)}]"
        return f"raw <- aggregate(response, {cells}, function(y) c(n = length(y), mean = mean(y), SD = sd(y)))"

    def means(self, groups: GroupComparison) -> Iterator[str]:
        level = f"level = {self.found.plan.level}"
        yield "# Raw means, whose differences are the crude ones, and adjusted means"
        yield self.raw(groups)
        yield "print(raw)"
        if groups.is_standardized:
            yield from self.standardized(groups)
        else:
            yield f"means <- {self.grid('emmeans', groups, groups.by)}"
        if any(cell.letters for cell in groups.cells):
            yield f"print(cld(means, sort = FALSE, Letters = letters, alpha = {self.alpha}, {level}))"
        else:
            yield f"print(confint(means, {level}))"
        if groups.moderator is None:
            yield from self.differences(groups, "as_written" if groups is self.found.as_written else "differences")

    def standardized(self, groups: GroupComparison) -> Iterator[str]:
        yield f"factors <- {self.speller.names(groups.names)}"
        if self.found.fit.formula.offsets:
            yield "print(tapply(response, used[factors], sum) / tapply(exp(fit$offset), used[factors], sum))"
        yield STANDARDIZATION
        if groups.variance == RANDOMIZED:
            yield RANDOMIZED_VARIANCE
        else:
            yield SANDWICH_VARIANCE.format("clusters" if self.found.plan.cluster else "seq_along(response)")
        df = CLUSTER_DF if self.found.plan.cluster else "Inf"
        yield f"means <- emmobj(colMeans(predicted), V, levels = lapply(cells, unique), df = {df})"
        if unknown := [str(row + 1) for row, cell in enumerate(groups.cells) if not cell.adjusted.is_known]:
            yield f"means@nbasis <- diag(nrow(cells))[, {vector(unknown)}, drop = FALSE]  # not estimable"
        yield from [f"means <- update(means, by.vars = {self.speller.names(groups.by)})"] if groups.by else []

    def differences(self, groups: GroupComparison, name: str) -> Iterator[str]:
        yield f"{name} <- {self.contrasted(groups, 'means')}"
        yield self.tested(name + self.estimable(groups))
        for ratio in groups.ratios:
            scale = "logit" if ratio == "odds ratio" else "log"
            grid = f'regrid(means, "{scale}")' if groups.is_standardized else "means"
            yield self.tested(self.contrasted(groups, grid, 'type = "response"') + self.estimable(groups))
        if not groups.is_standardized:
            by = f"raw[{self.speller.names(groups.by)}]" if groups.by else "rep(1, nrow(raw))"
            yield f'pooled <- by(raw$x, {by}, function(x) weighted.mean(x[, "SD"]^2, x[, "n"] - 1))'
            pairs = sum(d.first.levels[1:] == groups.cells[0].levels[1:] for d in groups.differences)
            each = pairs // max(1, len(groups.points))
            yield f"print(c(d = predict({name}) / rep(sqrt(as.vector(pooled)), each = {each})))"

    def as_written(self) -> Iterator[str]:
        found = self.found
        if found.as_written is found.groups:
            return
        yield "# Differences under the model as written"
        yield f"written <- {self.fitting(found.as_written.means.basis.fit.formula)}"
        yield self.raw(found.groups)
        yield f"means <- {self.grid('emmeans', found.as_written, found.as_written.by, fit='written')}"
        yield from self.differences(found.as_written, "as_written")

    def slopes(self, groups: GroupComparison, moderator: str) -> Iterator[str]:
        alias = self.speller.aliases[moderator]

        def means_at(values: str, by: Sequence[str]) -> str:
            return self.grid("emmeans", groups, [*by, moderator], f"at = list({alias} = {values})")

        yield "# Slopes, and differences along the covariate"
        for variable, column in zip(groups.trends, groups.moderators):
            code = self.speller.code(Name(column) if variable == column else parse_expression(variable))
            yield self.tested(self.grid("emtrends", groups, groups.by, f"var = {string(code)}"))
        yield self.raw(groups)
        yield f"means <- {means_at(vector(map(number, groups.points)), groups.by)}"
        yield from self.differences(groups, "differences")
        if groups.regions is None:
            return
        yield "# Johnson-Neyman bounds within the data: where a pair's p-value crosses the significance level"
        yield "excess <- function(v) {"
        yield f"  p <- summary(suppressMessages(pairs({means_at('v', ())})))$p.value"
        yield f"  matrix(p - {self.alpha}, ncol = length(v))"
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
        if "normal residuals" in found.checks:
            yield 'errors <- residuals(fit, type = "pearson")'
        yield from (code for name, code in CHECKS.items() if name in numbers)
        for name in found.roles.covariate_columns:
            yield f"print(sapply(split(used${self.speller.aliases[name]}, groups), range))"
