"""R's names and numbers for colours, symbols and kinds of line, in matplotlib's terms."""

import functools
import re
from numbers import Real
from typing import Any

from ancova.core.errors import AncovaError, import_extra, suggestion

PALETTE = ("#000000", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
# R's colour names are X11's. These are where the web's, which matplotlib has, differ or are lacking.
X11 = {
    "green": "#00FF00", "gray": "#BEBEBE", "grey": "#BEBEBE", "maroon": "#B03060", "purple": "#A020F0",
    "navyblue": "#000080", "lightgoldenrod": "#EEDD82", "lightslateblue": "#8470FF", "violetred": "#D02090",
    "transparent": "none",
    # Numbered shades have their plain colour's hue, or nearly, except these.
    "tan1": "#FFA54F", "turquoise1": "#00F5FF", "maroon1": "#FF34B3", "lightskyblue1": "#B0E2FF",
    "violetred1": "#FF3E96", "skyblue1": "#87CEFF", "purple1": "#9B30FF",
}  # fmt: skip
SHADES = {"1": 1.0, "2": 0.932, "3": 0.804, "4": 0.548}  # the brightness of red1 to red4
# For each pch from 0, matplotlib's markers, one on top of another.
SYMBOLS = "s o ^ + x D v sx +x D+ o+ ^v s+ ox s^ s o ^ D o . o s D ^ v".split()  # noqa: SIM905
SOLID_SYMBOLS = range(15, 21)
# Each hexadecimal digit is the length of a dash or of a gap.
LINES = {"solid": "", "dashed": "44", "dotted": "13", "dotdash": "1343", "longdash": "73", "twodash": "2262"}


def matplotlib(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "plot")


def _whole(value: object) -> int | None:
    return int(float(value)) if isinstance(value, Real) and float(value).is_integer() and float(value) >= 0 else None


def colour(col: object) -> str:
    """From a place in R's palette, a name such as "steelblue", "red3" or "grey40", or "#RRGGBB"."""
    colors, name = matplotlib("colors"), str(col).lower().replace(" ", "")
    if (number := int(name) if name.isdecimal() else _whole(col)) is not None:
        return PALETTE[(number - 1) % len(PALETTE)] if number else "none"
    named, base = colors.CSS4_COLORS | X11, name.rstrip("0123456789")
    shade = name.removeprefix(base)
    if name in named or (name.startswith("#") and colors.is_color_like(name)):
        return named.get(name, name)
    if base in ("gray", "grey") and int(shade) <= 100:
        return colors.to_hex([int(shade) / 100] * 3)
    if base in named and shade in SHADES:
        hue, saturation, _ = colors.rgb_to_hsv(colors.to_rgb(named.get(f"{base}1", named[base])))
        return colors.to_hex(colors.hsv_to_rgb([hue, saturation, SHADES[shade]]))
    raise AncovaError(
        f"col has {col!r}, which is no colour. Give R's names or numbers, '#RRGGBB', or a factor() of groups. "
        f"{suggestion(col, named)}".rstrip()
    )


def symbol(pch: object) -> tuple[Any, bool]:
    """The marker, and whether it is hollow."""
    if isinstance(pch, str) and len(pch) == 1 and not pch.isspace():
        return "," if pch == "." else _letter(pch), False
    if (number := _whole(pch)) is None or number >= len(SYMBOLS):
        raise AncovaError(f"pch must be a number from 0 to {len(SYMBOLS) - 1}, or one character, not {pch!r}.")
    markers = SYMBOLS[number]
    return markers if len(markers) == 1 else _overlaid(markers), number not in SOLID_SYMBOLS


@functools.cache
def _overlaid(markers: str) -> Any:
    styles = map(matplotlib("markers").MarkerStyle, markers)
    return matplotlib("path").Path.make_compound_path(*(s.get_path().transformed(s.get_transform()) for s in styles))


@functools.cache
def _letter(letter: str) -> Any:
    outline = matplotlib("textpath").TextPath((0, 0), letter)
    centre = outline.get_extents().get_points().mean(axis=0)
    return outline.transformed(matplotlib("transforms").Affine2D().translate(*-centre))


def dashes(lty: object) -> Any:
    """From a number, a name such as "dashed", or lengths such as "44"."""
    if (number := _whole(lty)) is not None:
        lty = list(LINES)[(number - 1) % len(LINES)] if number else "blank"
    if lty in ("solid", "blank"):
        return "-" if lty == "solid" else "none"
    if not (isinstance(lty, str) and re.fullmatch("([1-9A-Fa-f]{2}){1,4}", lengths := LINES.get(lty, lty))):
        raise AncovaError(f"lty must be a number from 0 to 6, or one of: blank, {', '.join(LINES)}; not {lty!r}.")
    return 0, tuple(int(length, 16) for length in lengths)
