"""The text of Johnson-Neyman regions. R's own packages have no layout for them to follow."""

from collections.abc import Sequence
from typing import NamedTuple

from ancova.core.settings import OPTIONS
from ancova.text.numbers import format_number
from ancova.text.strings import escape, pad, strwrap


class Region(NamedTuple):
    """A stretch of the moderator. `sign` is 1 or -1 where the effect is significant, 0 where it is not, and NaN where
    it cannot be estimated. `rows` counts the rows of data in it, of the two groups if groups are compared.
    """

    start: float
    end: float
    sign: float
    rows: int


class Comparison(NamedTuple):
    """The difference `levels[0] - levels[1]` or, without levels, a slope.

    `observed` is the moderator's range in its rows, and `shared` the range that both groups cover, if there is one.
    """

    label: str
    levels: tuple[str, str] | None
    regions: tuple[Region, ...]
    observed: tuple[float, float]
    shared: tuple[float, float] | None

    @property
    def bounds(self) -> tuple[float, ...]:
        return tuple(region.start for region in self.regions[1:])

    def finding(self, region: Region) -> str:
        if region.sign != region.sign:
            return "not estimable"
        if not region.sign:
            return "not significant"
        if self.levels is None:
            return "positive slope" if region.sign > 0 else "negative slope"
        return f"{self.levels[0]} {'>' if region.sign > 0 else '<'} {self.levels[1]}"


def region_lines(
    pred: str, modx: str, level: float, comparisons: Sequence[Comparison], notes: Sequence[str], digits: int
) -> list[str]:
    lines = [escape(f"Johnson-Neyman regions: {pred} by {modx}, at the {format_number(100 - 100 * level, 6)}% level")]
    for comparison in comparisons:
        texts = _distinct_texts([*comparison.bounds, *comparison.observed, *(comparison.shared or ())], digits)
        regions, last = comparison.regions, len(comparison.regions) - 1
        stretches = [_stretch(region, texts, j == 0, j == last) for j, region in enumerate(regions)]
        columns = (
            pad([escape(modx), *stretches]),
            pad(["rows", *(str(region.rows) for region in regions)], right=True),
            ["", *(escape(comparison.finding(region)) for region in regions)],
        )
        lines += ["", escape(comparison.label), *(f"  {'  '.join(row)}".rstrip() for row in zip(*columns))]
        lines.append(f"  {_coverage(comparison, texts)}")
    wrapped = [line for note in notes for line in strwrap(escape(note), OPTIONS.current.width)]
    return [*lines, *([""] if notes else []), *wrapped]


def _distinct_texts(values: Sequence[float], digits: int) -> dict[float, str]:
    """With as many more digits as tell the values apart, such as years do."""
    while len(set((texts := {v: format_number(v, digits) for v in values}).values())) < len(texts) and digits < 15:
        digits += 1
    return texts


def _stretch(region: Region, texts: dict[float, str], is_first: bool, is_last: bool) -> str:
    if region.start in texts and region.end in texts:
        return f"{texts[region.start]} to {texts[region.end]}"
    if is_first:
        return "any value" if is_last else f"below {texts[region.end]}"
    return f"above {texts[region.start]}"


def _coverage(comparison: Comparison, texts: dict[float, str]) -> str:
    observed = "The data run from {} to {}".format(*(texts[value] for value in comparison.observed))
    if comparison.levels is None or comparison.shared == comparison.observed:
        return f"{observed}."
    if comparison.shared is None:
        return f"{observed}; the groups do not overlap."
    return "{}; the groups overlap from {} to {}.".format(observed, *(texts[value] for value in comparison.shared))
