"""Transformations and links: how to get from the scale of the model back to that of the response."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, unknown
from ancova.core.types import Numbers, Vector
from ancova.means.keywords import as_numbers
from ancova.numerics.factored import Array
from ancova.numerics.links import LINKS
from ancova.text.numbers import format_number
from ancova.text.rounding import signif

Function = Callable[[Array, Any], Array]


class Curve(NamedTuple):
    """A monotone function, its inverse, and the inverse's slope. Each takes values and one parameter."""

    forward: Function
    back: Function
    slope: Function


def _of_link(name: str) -> Curve:
    link = LINKS[name]
    return Curve(lambda y, _: link.predictor(y), lambda u, _: link.mean(u), lambda u, _: link.slope(u))


def _root(u: Array, power: float) -> Array:
    """Values that no response can give are taken to the edge of its range, as an interval's end must be."""
    return u if power == 1 else np.maximum(u, 0) ** (1 / power)


def _angle(u: Array) -> Array:
    return np.clip(u, -math.pi / 2, math.pi / 2)


CURVES: dict[str, Curve] = {
    **{name: _of_link(name) for name in ("logit", "probit", "cauchit", "cloglog")},
    "plus": Curve(lambda y, c: y + c, lambda u, c: u - c, lambda u, _: np.ones_like(u)),
    "times": Curve(lambda y, c: y * c, lambda u, c: u / c, lambda u, c: np.full_like(u, 1 / c)),
    "power": Curve(lambda y, p: y**p, _root, lambda u, p: np.maximum(u, 0) ** (1 / p - 1) / p),
    "reciprocal": Curve(lambda y, _: 1 / y, lambda u, _: 1 / u, lambda u, _: -1 / u**2),
    "log": Curve(lambda y, _: np.log(y), lambda u, _: np.exp(u), lambda u, _: np.exp(u)),
    "exp": Curve(lambda y, _: np.exp(y), lambda u, _: np.log(u), lambda u, _: 1 / u),
    "asin": Curve(lambda y, _: np.arcsin(y), lambda u, _: np.sin(_angle(u)), lambda u, _: np.cos(_angle(u))),
    "asinh": Curve(lambda y, _: np.arcsinh(y), lambda u, _: np.sinh(u), lambda u, _: np.cosh(u)),
    "atanh": Curve(lambda y, _: np.arctanh(y), lambda u, _: np.tanh(u), lambda u, _: np.cosh(u) ** -2),
    "own": Curve(lambda y, f: f["linkfun"](y), lambda u, f: f["linkinv"](u), lambda u, f: f["mu_eta"](u)),
}

Step = tuple[str, Any]
"""The name of a curve and its parameter."""


def log_steps(base: float) -> tuple[Step, ...]:
    return ("log", 0), ("times", 1 / math.log(base))


NAMED_STEPS: dict[str, tuple[Step, ...]] = {
    **{name: ((name, 0),) for name in ("log", "exp", "logit", "probit", "cauchit", "cloglog", "asinh", "atanh")},
    "identity": (),
    "log2": log_steps(2),
    "log10": log_steps(10),
    "loglog": (("log", 0), ("times", -1)) * 2,
    "log1p": (("plus", 1), ("log", 0)),
    "sqrt": (("power", 0.5),),
    "inverse": (("reciprocal", 0),),
    "reciprocal": (("reciprocal", 0),),
    "1/mu^2": (("power", -2),),
    "asin.sqrt": (("power", 0.5), ("asin", 0)),
    "asinh.sqrt": (("power", 0.5), ("asinh", 0)),
}
SPELLED_OUT = {"asin.sqrt": "asin(sqrt(mu))", "asinh.sqrt": "asinh(sqrt(mu))"}


@dataclass(frozen=True)
class Scale:
    """`steps` lead from the response to the model's scale; None if there is no way back.

    `name` is for the note on back-transformed results and `announced` for that on the others, where R is sometimes
    silent. `label` heads the back-transformed estimates. A difference on a scale that `has_ratios` is the log of one.
    """

    name: str
    steps: tuple[Step, ...] | None
    announced: str | None
    label: str = "response"
    has_ratios: bool = False

    def known_steps(self) -> tuple[Step, ...]:
        if self.steps is None:
            raise AncovaError(
                f"Cannot back-transform from the scale {self.name}, as its inverse is not known. Stay on the model's "
                'scale, or give the inverse: tran={"linkinv": ..., "mu_eta": ..., "name": ...}.'
            )
        return self.steps

    def linkfun(self, values: Numbers) -> Array:
        """From the response to the model's scale."""
        result = np.asarray(values, dtype=np.float64)
        with np.errstate(all="ignore"):
            for name, parameter in self.known_steps():
                result = CURVES[name].forward(result, parameter)
        return result

    def linkinv(self, values: Numbers) -> Array:
        """From the model's scale to the response."""
        return self.back(np.asarray(values, dtype=np.float64))[0]

    def back(self, values: Array, sigma: float = 0.0) -> tuple[Array, Array]:
        """Values on the response's scale, and their slopes. With `sigma`, the mean under noise, to second order."""
        with np.errstate(all="ignore"):
            if sigma:
                (means, slopes), step = self.back(values), 1e-3 * sigma
                below, above = self.back(values - step)[1], self.back(values + step)[1]
                bend, twist = (above - below) / (2 * step), (above - 2 * slopes + below) / step**2
                return means + bend * sigma**2 / 2, slopes + twist * sigma**2 / 2
            slopes = np.ones_like(values)
            for name, parameter in reversed(self.known_steps()):
                curve = CURVES[name]
                values, slopes = np.asarray(curve.back(values, parameter)), slopes * curve.slope(values, parameter)
        return values, slopes

    def limits(self, centres: Array, low: Array, high: Array, sigma: float = 0.0) -> tuple[Array, Array]:
        """Back-transformed intervals. One that reaches across the pole of a reciprocal is open on that side."""
        ends = []
        means, slopes = self.back(centres, sigma)
        for end in (low, high):
            with np.errstate(all="ignore"):
                mapped, direction = self.back(end, sigma)[0], np.sign(slopes * (end - centres))
                ends.append(np.where(direction * (mapped - means) < -1e-12 * np.abs(means), direction * np.inf, mapped))
        if self.steps == NAMED_STEPS["log"]:  # R shows the open end as the machine's epsilon
            ends[0] = np.where(low == -np.inf, np.finfo(np.float64).eps, ends[0])
        is_falling = slopes < 0
        return np.where(is_falling, ends[1], ends[0]), np.where(is_falling, ends[0], ends[1])

    def after(self, first: Scale) -> Scale:
        """This link, applied to a response that was itself transformed."""
        steps = None if first.steps is None else (*first.steps, *self.known_steps())
        return Scale(f"{first.name}[{self.name}]", steps, self.announced, first.label)

    def of_ratios(self) -> Scale:
        """The scale of differences, given `has_ratios`."""
        if self.name == "logit":
            return Scale("log odds ratio", NAMED_STEPS["log"], "log odds ratio", "odds.ratio", has_ratios=True)
        return replace(self, label="odds.ratio" if self.label == "odds.ratio" else "ratio")


def named_scale(name: str, label: str = "response") -> Scale:
    shown = SPELLED_OUT.get(name, name)
    return Scale(shown, NAMED_STEPS.get(name), shown, label, name in ("log", "log2", "log10", "logit"))


def as_scale(argument: str, given: Any) -> Scale:
    """A user's transformation: its name, the result of `make_tran`, or a dict of functions."""
    if isinstance(given, Scale):
        return given
    if not isinstance(given, Mapping):
        if not isinstance(given, str) or given not in NAMED_STEPS:
            raise unknown(argument, given, NAMED_STEPS)
        return named_scale(given)
    functions = {str(key).replace(".", "_"): value for key, value in given.items()}
    needed = ["linkinv", "mu_eta"] if argument == "tran" else ["linkfun", "linkinv", "mu_eta"]
    if not all(callable(functions.get(key)) for key in needed):
        raise AncovaError(f"As a dict, {argument} needs the functions {', '.join(needed)}, each of an array.")
    name = str(functions.get("name", "linear-predictor"))
    return Scale(name, (("own", functions),), name)


def standardizing(centre: float, spread: float) -> Scale:
    name = f"scale({format_number(signif(centre, 3), 15)}, {format_number(signif(spread, 3), 15)})"
    return Scale(name, (("plus", -centre), ("times", 1 / spread)), name)


@public
def make_tran(type: str = "genlog", alpha: float = 1, beta: float = 0, *, y: Vector | None = None) -> Scale:
    """A transformation to give as `tran=` or to `regrid`, for a response that was transformed before the fit.

    Parameters
    ----------
    type : {"genlog", "power", "boxcox", "asin.sqrt", "scale"}
        "genlog" is log(y + alpha) to the base beta, "power" is (y - beta)^alpha, "boxcox" is that less 1, over alpha,
        "asin.sqrt" is asin(sqrt(y / alpha)), and "scale" standardizes.
    alpha, beta : float
        The constants in those. For "genlog", a beta of 0 means the natural logarithm.
    y : array, optional
        For "scale", the values whose mean and SD are meant.

    Returns
    -------
    Scale
        Its `linkfun` and `linkinv` transform values, there and back.

    Examples
    --------
    >>> make_tran("boxcox", 0.5).linkfun([1, 4]).tolist()
    [0.0, 2.0]
    """
    kind = match_choice("type", type, ("genlog", "power", "boxcox", "asin.sqrt", "scale"))
    alpha, beta = as_numbers("alpha and beta", [alpha, beta]).tolist()
    a, b = (format_number(round(value, 3), 15) for value in (alpha, beta))
    if kind == "scale":
        values = as_numbers("y", y)
        if not np.ptp(values):
            raise AncovaError("y must have at least two different values.")
        return standardizing(values.mean(), values.std(ddof=1))
    if (kind == "genlog" and (beta < 0 or beta == 1)) or (kind == "asin.sqrt" and alpha <= 0):
        raise AncovaError(f"There is no {kind} transformation with alpha={alpha:g} and beta={beta:g}.")
    if kind in ("power", "boxcox") and alpha == 0:
        return make_tran("genlog", -beta) if beta else named_scale("log")
    steps: tuple[Step, ...]
    if kind == "genlog":
        steps = (("plus", alpha), *log_steps(beta or math.e))
        name = f"log(mu + {a}) (base {b})" if beta else f"log(mu + {a})"
    elif kind == "asin.sqrt":
        steps = (("times", 1 / alpha), *NAMED_STEPS[kind])
        name = SPELLED_OUT[kind] if alpha == 1 else f"asin(sqrt(mu/{a}))"
    elif kind == "power":
        steps = (("plus", -beta), ("power", alpha))
        name = (f"(mu - {b})" if beta else "mu") + (f"^{a}" if alpha > 0 else f"^({a})")
    else:
        steps = (("plus", -beta), ("power", alpha), ("plus", -1), ("times", 1 / alpha))
        name = f"Box-Cox (lambda = {a})" + (f" of (y - {b})" if beta else "")
    return Scale(name, steps, name)
