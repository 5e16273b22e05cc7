"""What the user asked of the reader, and what the reader has to say back."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ancova.core.arguments import as_items, check_count
from ancova.core.errors import AncovaError, listing, unknown

SIMILAR_LABELS = ("merge", "keep")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Doubt(NamedTuple):
    """Something about one column that the user must hear. A `serious` one would make a model of it wrong."""

    column: str
    message: str
    serious: bool


@dataclass
class Request:
    """The options of one reading, None where the file is to decide, and the doubts that arise on the way."""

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
    doubts: list[Doubt] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if name in ("skip", "skip_footer"):
                setattr(self, name, check_count(name, value, low=0))
            if name in ("header", "fill", "value_labels") and not isinstance(value, bool):
                raise AncovaError(f"{name} must be True or False, not {value!r}.")
            if name in ("format", "sep", "encoding") and not isinstance(value, str):
                raise AncovaError(f"{name} must be a string, not {value!r}.")
        self.sep = _SEPARATOR_NAMES.get(self.sep or "", self.sep)
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n\0'):
            raise AncovaError(f"sep must be one character such as ';', or 'tab' or 'space', not {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")
        if self.similar_labels not in (None, *SIMILAR_LABELS):
            raise unknown("similar_labels", self.similar_labels, SIMILAR_LABELS)
        self.na_strings, self.factors = _texts(self.na_strings), _texts(self.factors)

    def given(self) -> dict[str, object]:
        """The options that the user set."""
        return {name: getattr(self, name) for name in OPTION_NAMES if getattr(self, name) is not None}

    def refuse_all_but(self, applicable: Sequence[str], kind: str) -> None:
        for name, value in self.given().items():
            if name not in applicable:
                raise AncovaError(f"{self.spell(name, value)} does not apply to {kind}. Leave it out.")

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

    def doubt(self, column: str, message: str, *, serious: bool) -> None:
        self.doubts.append(Doubt(column, f"Column '{column}' {message}", serious))

    def doubt_similar(self, column: str, labels: Iterable[str]) -> None:
        merge, keep = (self.spell("similar_labels", choice) for choice in SIMILAR_LABELS)
        problem = f"has labels that differ only in case or spelling: {listing(labels)}."
        self.doubt(column, f"{problem} Pass {merge} if they mean one group, or {keep} if they do not.", serious=True)


OPTION_NAMES = tuple(option.name for option in dataclasses.fields(Request) if option.default is None)


def _texts(values: object) -> list[str] | None:
    return None if values is None else [str(value) for value in as_items(values)]
