"""Random pieces of formulas and calls, written in R. fixtures/to_python.R respells them."""

import re

FACTORS = ["f", "f", "f", "g", "g", "h", "factor(k)"]
COVARIATES = ["x", "x", "x", "z", "z", "q", "log(q)", "I(q^2)", "sqrt(q)", "poly(q, 2)", "scale(z)", "ns(q, 2)"]
ODD_TERMS = ["twice", "same", "I(q > 5)", "cut(q, c(0, 3, 6, 9))", "bs(q, 4)", "offset(log(q))", "interaction(f, g)"]
SHAPES = [
    *("F", "X", "F + X", "X + F", "F * X", "X * F", "F * F", "F + F + X", "F * F + X", "F * X + F", "F + X + X"),
    *("X * X", "F / X", "F / F", "F:X", "F + F:X + X", "(F + X + F)^2", "F * F * X", "F:F", "F * (X + X)"),
    *("F * X - X", "X + X %in% F"),
]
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

    def means(self, right, scale=""):
        factors = list(dict.fromkeys(re.findall(r"\b[fgh]\b", right)))
        if not factors:
            return ["ref_grid(m)"]
        first, by = factors[0], f" | {factors[1]}" if len(factors) > 1 else ""
        weights = self.one(["proportional", "outer", "cells"])
        calls = [
            f"emmeans(m, pairwise ~ {first}{scale})",
            f"emmeans(m, ~ {first}{by}, level = 0.9{scale})",
            f'emmeans(m, ~ {first}, weights = "{weights}")',
            f'contrast(emmeans(m, ~ {first}{by}), "{self.one(METHODS)}")',
            f'summary(pairs(emmeans(m, ~ {first}{by})), infer = TRUE, adjust = "{self.one(ADJUSTMENTS)}")',
        ]
        if re.search(r"\bx\b", right):
            calls.append(f'emtrends(m, pairwise ~ {first}, var = "x")')
        if re.search(r"\bq\b", right):
            calls.append(f"emmeans(m, ~ {first} | q, at = list(q = c(6.5, 3.5)))")
        return self.some(3, calls)


def _column_of(term):
    return re.findall(r"\b[fghkxzq]\b", term)[0]
