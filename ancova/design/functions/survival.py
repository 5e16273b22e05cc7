"""Formula functions for survival models."""

from ancova.design.functions.context import Function

FUNCTIONS: dict[str, Function] = {}
