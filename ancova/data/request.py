"""What the user asked of the reader, and how the reader answers back."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ancova.core.arguments import as_items, check_count
from ancova.core.errors import AncovaError, unknown, warn
from ancova.data.labels import tidy_text

CHOICES = {"decimal": (".", ","), "similar_labels": ("merge", "keep")}
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass
class Request:
    """The options of one reading, None where the file is to decide."""

    format: str | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    skip: int | None = None
    skip_footer: int | None = None
    fill: bool | None = None
    na_strings: Sequence[str] | None = None
    factors: Sequence[str] | None = None
    similar_labels: str | None = None
    value_labels: bool | None = None
    on_command_line: bool = False
    is_used: Callable[[str], bool] = field(default=lambda _: True)

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if name in ("skip", "skip_footer"):
                setattr(self, name, check_count(name, value, low=0))
            if name in ("na_strings", "factors"):
                setattr(self, name, [str(item) for item in as_items(value)])
            if name in ("header", "fill", "value_labels") and not isinstance(value, bool):
                raise AncovaError(f"{name} must be True or False, not {value!r}.")
            if name in CHOICES and value not in CHOICES[name]:
                raise unknown(name, value, CHOICES[name])
        self.sep = SEPARATOR_NAMES.get(self.sep or "", self.sep)
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n\0'):
            raise AncovaError(f"sep must be one character such as ';', or 'tab' or 'space', not {self.sep!r}.")

    def given(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in OPTION_NAMES if getattr(self, name) is not None}

    def refuse_all_but(self, applicable: Sequence[str], kind: str) -> None:
        for name, value in self.given().items():
            if name not in applicable:
                raise AncovaError(f"{self.spell(name, value)} does not apply to {kind}. Leave it out.")

    def missing_marks(self, default: Sequence[str] = ("NA",)) -> set[str]:
        return {"", *map(tidy_text, default if self.na_strings is None else self.na_strings)}

    def is_factor(self, column: str) -> bool:
        return column in (self.factors or ())

    def spell(self, option: str, value: object) -> str:
        """An option as this user would type it."""
        if not self.on_command_line:
            return f"{option}={value!r}"
        flag = {"factors": "factor", "na_strings": "na"}.get(option, option.replace("_", "-"))
        if isinstance(value, bool):
            return f"--{flag}" if value else f"--no-{flag}"
        values = [str(each) for each in (value if isinstance(value, list) else [value])]
        return " ".join(f"--{flag} {each}" if each.isalnum() else f"--{flag}={each!r}" for each in values)

    def doubt(self, column: str, message: str, *, serious: bool = False) -> None:
        """Speak of a column that is used. A `serious` doubt would make a model of it wrong, so it stops the command."""
        if self.is_used(column):
            if serious and self.on_command_line:
                raise AncovaError(f"Column '{column}' {message}")
            warn(f"Column '{column}' {message}")


OPTION_NAMES = tuple(option.name for option in dataclasses.fields(Request) if option.default is None)
