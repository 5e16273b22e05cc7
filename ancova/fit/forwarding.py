"""How a generic function reaches the method of its name, and what an editor is told of that."""

from typing import Any, Protocol, TypeVar

from ancova.core.caller import called_function
from ancova.core.errors import AncovaError
from ancova.fit.protocol import Fit, refusal

R = TypeVar("R", covariant=True)


class _ModelsOwn:
    def __repr__(self) -> str:
        return "default"


# Stands for an argument that was not given, whose default differs from one model to another.
DEFAULT: Any = _ModelsOwn()


# These tell an editor that a generic returns what the method does.
class HasSummary(Protocol[R]):
    def summary(self, *args: Any, **kwargs: Any) -> R: ...


class HasAnova(Protocol[R]):
    def anova(self, *args: Any, **kwargs: Any) -> R: ...


class HasCoef(Protocol[R]):
    def coef(self, *args: Any, **kwargs: Any) -> R: ...


class HasVcov(Protocol[R]):
    def vcov(self, *args: Any, **kwargs: Any) -> R: ...


class HasConfint(Protocol[R]):
    def confint(self, *args: Any, **kwargs: Any) -> R: ...


class HasPredict(Protocol[R]):
    def predict(self, *args: Any, **kwargs: Any) -> R: ...


class HasResiduals(Protocol[R]):
    def residuals(self, *args: Any, **kwargs: Any) -> R: ...


class HasFitted(Protocol[R]):
    def fitted(self, *args: Any, **kwargs: Any) -> R: ...


class HasVarCorr(Protocol[R]):
    def VarCorr(self) -> R: ...


def forward(name: str, object: object, /, *in_order: object, **named: object) -> Any:
    """Call the method, with only those arguments that the user gave."""
    method = getattr(object, name, None)
    if not callable(method):
        if isinstance(object, Fit):
            raise refusal(name, object, f"a model with a {name} method")
        kind = type(object).__name__
        raise AncovaError(f"{called_function()}() does not apply to a {kind}. Give it a fit, as lm() returns.")
    return method(*in_order, **{keyword: value for keyword, value in named.items() if value is not DEFAULT})
