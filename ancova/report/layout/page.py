"""The report with its plots: as HTML, and as a Word file."""

import base64
import html
import io
import os
from collections.abc import Sequence

from ancova.core.errors import AncovaError, held_warnings
from ancova.plots.notation import matplotlib
from ancova.report.layout.blocks import Paragraph, Picture, Section, TextTable
from ancova.text.export import write_table
from ancova.text.markup import escape_html
from ancova.text.word import WordDocument

PIXELS_AN_INCH = 96
SHARPNESS_ON_SCREEN, SHARPNESS_IN_PRINT = 1.5, 3
MARKS_IN_WORDS = {"ok": "Passed.", "!!": "Failed.", "--": "Not checked."}

# Every rule is under one class, since a notebook puts them beside its own.
STYLE = """
.ancova { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 52em; margin: auto;
  padding: 1em 1.5em; overflow-wrap: break-word; }
.ancova h1 { font-size: 1.45em; margin: .4em 0; }
.ancova h2 { font-size: 1.1em; margin: 1.6em 0 .4em; }
.ancova p { margin: .35em 0; }
.ancova .table { overflow-x: auto; }
.ancova table { border-collapse: collapse; border-block: 2px solid #444; margin: .4em 0; color: inherit;
  font-variant-numeric: tabular-nums; }
.ancova th { border-bottom: 1px solid #444; font-weight: 600; }
.ancova th, .ancova td { padding: .2em .7em; white-space: nowrap; text-align: left; }
.ancova pre { background: #f4f4f4; color: inherit; padding: .45em .7em; margin: .3em 0; white-space: pre-wrap; }
.ancova .marked { position: relative; padding-left: 2em; }
.ancova .marked > b { position: absolute; left: 0; }
.ancova .ok > b { color: #00694d; }
.ancova .failed > b { color: #b34700; }
.ancova img { display: block; max-width: 100%; height: auto; margin: 1em 0; }
"""


def page_of(sections: Sequence[Section]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_ascii(escape_html(sections[0].title))}</title>\n</head>\n"
        f"<body>\n{fragment_of(sections)}\n</body>\n</html>\n"
    )


def fragment_of(sections: Sequence[Section]) -> str:
    parts = []
    for number, section in enumerate(sections):
        tag = "h2" if number else "h1"
        parts += [f"<{tag}>{escape_html(section.title)}</{tag}>", *map(_element, section.blocks)]
    text = "\n".join([f"<style>{STYLE}</style>", '<div class="ancova">', *parts, "</div>"])
    return _ascii(text)


def _ascii(text: str) -> str:
    """So that the page survives being written in any encoding."""
    return text.encode("ascii", "xmlcharrefreplace").decode()


def _element(block: Paragraph | TextTable | Picture) -> str:
    if isinstance(block, TextTable):
        return f'<div class="table">{write_table(*block, "html")}</div>'
    if isinstance(block, Picture):
        drawn = _drawn(block, SHARPNESS_ON_SCREEN)
        if isinstance(drawn, str):
            return f"<p><i>{escape_html(drawn)}</i></p>"
        source, width = base64.b64encode(drawn[0]).decode(), round(drawn[1] * PIXELS_AN_INCH)
        return f'<img alt="{html.escape(block.title)}" width="{width}" src="data:image/png;base64,{source}">'
    kind = {"": "plain", "ok": "marked ok", "!!": "marked failed"}.get(block.mark, "marked")
    mark = f"<b>{escape_html(block.mark)}</b>" if block.mark else ""
    call = f"<pre>{html.escape(block.call)}</pre>" if block.call else ""
    return f'<div class="{kind}">{mark}<p>{escape_html(block.text)}</p>{call}</div>'


def write_docx(sections: Sequence[Section], path: str | os.PathLike[str]) -> None:
    """A section that starts with a table gives it its title, and its text becomes the table's note."""
    document = WordDocument()
    for number, section in enumerate(sections):
        has_table = any(isinstance(block, TextTable) for block in section.blocks[:1])
        if not has_table:
            document.heading(section.title, 2 if number else 1)
        for block in section.blocks:
            if isinstance(block, TextTable):
                document.table(*block, section.title)
            elif isinstance(block, Paragraph):
                document.paragraph(block.text, "Note." if has_table else MARKS_IN_WORDS.get(block.mark, ""))
                if block.call:
                    document.code(block.call)
            elif isinstance(drawn := _drawn(block, SHARPNESS_IN_PRINT), str):
                document.paragraph(drawn)
            else:
                document.picture(block.title, *drawn)
    document.save(path)


def _drawn(picture: Picture, sharpness: float) -> tuple[bytes, float] | str:
    """A PNG and its width in inches. A plot that cannot be drawn, as without matplotlib, leaves a line on why."""
    try:
        figure = matplotlib("figure").Figure()
        with held_warnings():
            picture.draw(fig=figure)
    except AncovaError as error:
        return f"A plot is left out. {error}"
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=PIXELS_AN_INCH * sharpness, facecolor="white", metadata={"Software": None})
    return png.getvalue(), figure.get_figwidth()
