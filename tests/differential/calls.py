"""Random formulas and calls, written in R. fixtures/to_python.R respells them."""

import re

FACTORS = ["f", "f", "f", "g", "g", "h", "factor(k)"]
COVARIATES = ["x", "x", "x", "z", "z", "q", "log(q)", "I(q^2)", "sqrt(q)", "poly(q, 2)", "scale(z)", "ns(q, 2)"]
ODD_TERMS = ["twice", "same", "I(q > 5)", "cut(q, c(0, 3, 6, 9))", "bs(q, 4)", "offset(log(q))", "interaction(f, g)"]
SHAPES = [
    *("F", "X", "F + X", "X + F", "F * X", "X * F", "F * F", "F + F + X", "F * F + X", "F * X + F", "F + X + X"),
    *("X * X", "F / X", "F / F", "F:X", "F + F:X + X", "(F + X + F)^2", "F * F * X", "F:F", "F * (X + X)"),
    *("F * X - X", "X + X %in% F"),
]
FAMILIES = {
    "e": ["binomial", "binomial", 'binomial(link = "probit")', 'binomial(link = "cloglog")', "quasibinomial"],
    "cbind(count, k)": ["binomial", "quasibinomial"],
    "count": ["poisson", "poisson", "quasipoisson", 'poisson(link = "sqrt")'],
    "p": ["Gamma", 'Gamma(link = "log")', 'inverse.gaussian(link = "log")', 'gaussian(link = "log")'],
    "y": ["gaussian"],
}
ADJUSTMENTS = ["tukey", "bonferroni", "sidak", "scheffe", "holm", "fdr", "none"]
METHODS = ["pairwise", "revpairwise", "trt.vs.ctrl", "trt.vs.ctrlk", "poly", "eff", "del.eff"]


class Draw:
    def __init__(self, random):
        self.random = random

    def one(self, choices):
        return choices[self.random.integers(len(choices))]

    def maybe(self, probability, text):
        return text if self.random.random() < probability else ""

    def some(self, count, choices):
        return [choices[i] for i in self.random.permutation(len(choices))[:count]]

    def right_side(self, shapes=SHAPES):
        used = set()

        def fresh(match):
            choices = FACTORS if match[0] == "F" else COVARIATES
            choice = self.one([term for term in choices if _column_of(term) not in used])
            used.add(_column_of(choice))
            return choice

        return re.sub("[FX]", fresh, self.one(shapes)) + self.maybe(0.25, f" + {self.one(ODD_TERMS)}")

    def row_arguments(self, weights=("w", "w0")):
        subset = self.maybe(0.1, ", subset = q > 2")
        return subset + self.maybe(0.3, f", weights = {self.one(weights)}")


def _column_of(term):
    return re.findall(r"\b[fghkxzq]\b", term)[0]


def _means(draw, right, scale=""):
    factors = list(dict.fromkeys(re.findall(r"\b[fgh]\b", right)))
    if not factors:
        return ["ref_grid(m)"]
    first, by = factors[0], f" | {factors[1]}" if len(factors) > 1 else ""
    weights = draw.one(["proportional", "outer", "cells"])
    calls = [
        f"emmeans(m, pairwise ~ {first}{scale})",
        f"emmeans(m, ~ {first}{by}, level = 0.9{scale})",
        f'emmeans(m, ~ {first}, weights = "{weights}")',
        f'contrast(emmeans(m, ~ {first}{by}), "{draw.one(METHODS)}")',
        f'summary(pairs(emmeans(m, ~ {first}{by})), infer = TRUE, adjust = "{draw.one(ADJUSTMENTS)}")',
    ]
    if re.search(r"\bx\b", right):
        calls.append(f'emtrends(m, pairwise ~ {first}, var = "x")')
    if re.search(r"\bq\b", right):
        calls.append(f"emmeans(m, ~ {first} | q, at = list(q = c(6.5, 3.5)))")
    return draw.some(3, calls)


def linear(draw):
    right = draw.right_side() + draw.maybe(0.12, " - 1")
    response = draw.one(["y", "y", "y", "log(p)"])
    coding = draw.maybe(0.15, f'options(contrasts = c("{draw.one(["contr.sum", "contr.helmert"])}", "contr.poly"))')
    tables = ["m", "anova(m)", "Anova(m)", "confint(m)", "drop1(m)", "glance(m)", "tidy(m)", "logLik(m)"]
    return [
        *filter(None, [coding, draw.maybe(0.15, f"options(width = {draw.one([50, 120])})")]),
        f"m <- lm({response} ~ {right}, data = d{draw.row_arguments()})",
        "summary(m)",
        *draw.some(4, tables),
        *(["Anova(m, type = 3)"] if coding else []),
        *_means(draw, right, draw.maybe(0.5 if response != "y" else 0, ', type = "response"')),
        draw.one(["predict(m, new)", *(f'predict(m, new, interval = "{kind}")' for kind in ("conf", "pred"))]),
        *filter(None, [draw.maybe(0.4, "step(m)")]),
    ]


def analysis_of_variance(draw):
    right = draw.right_side()
    calls = [f"m <- aov(y ~ {right}, data = d{draw.row_arguments()})", "m", "summary(m)", "coef(m)", "Anova(m)"]
    one_way = [f"o <- aov(y ~ {draw.one(FACTORS)}, data = d)", "TukeyHSD(o)"]
    nested = ["s <- lm(z ~ h, data = d)", "anova(s, update(s, . ~ . + q), update(s, . ~ . * q + factor(k)))"]
    return [*calls, *_means(draw, right)[:2], *one_way, *nested]


def generalized(draw):
    right, response = draw.right_side(SHAPES[:13]) + draw.maybe(0.1, " - 1"), draw.one(list(FAMILIES))
    family = draw.one(FAMILIES[response])
    rows = draw.row_arguments(("k", "w0") if "binomial" in family else ("w", "w0"))
    tables = ["m", "anova(m)", "Anova(m)", "drop1(m)", "glance(m)", "confint.default(m)"]
    return [
        f"m <- glm({response} ~ {right}, family = {family}, data = d{rows})",
        "summary(m)",
        *draw.some(3, tables),
        *_means(draw, right, draw.maybe(0.5, ', type = "response"'))[:2],
        draw.one(["predict(m, new)", 'predict(m, new, type = "response")', "step(m)"]),
    ]


def survival(draw):
    right = draw.right_side(SHAPES[:12])
    strata = draw.maybe(0.25 * ("k" not in right), " + strata(k)")
    arguments = draw.row_arguments(("w", "k")) + draw.maybe(0.25, ', ties = "breslow"')
    tables = ["m", "anova(m)", "Anova(m)", "confint(m)", "tidy(m)", "cox.zph(m)", "logLik(m)"]
    return [
        f"m <- coxph(Surv(time, status) ~ {right}{strata}, data = d{arguments})",
        "summary(m)",
        *draw.some(3, tables),
        *_means(draw, right)[:1],
        draw.one(["predict(m, new)", 'predict(m, new, type = "risk")', *([] if strata else ["step(m)"])]),
    ]


def draw_calls(random):
    draw = Draw(random)
    calls = draw.one([linear, linear, linear, analysis_of_variance, generalized, generalized, survival])(draw)
    return [*filter(None, [draw.maybe(0.15, f"options(digits = {draw.one([3, 4, 5, 8])})")]), *calls]
