"""Word documents in APA style: tables with a number, an italic title and three rules."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ancova.core.errors import AncovaError, import_extra
from ancova.core.files import write_whole
from ancova.text.markup import one_line

FONT, CODE_FONT = "Times New Roman", "Courier New"
TEXT_POINTS, TABLE_POINTS = 12, 10
TEXT_INCHES = 6.5
# What a table's column needs for each character and for its margins, in inches.
CHARACTER_INCHES, MARGIN_INCHES = 0.075, 0.17
MAX_CELLS = 20_000
SYMBOLS = ("F", "p", "N", "n", "d", "t", "df", "SE", "SD")
SYMBOL_IN_TEXT = re.compile(rf"(?<![^ (])({'|'.join(SYMBOLS)})(?=\(\d| [=<] )")


class WordDocument:
    """Text only ever goes in as runs, so that no label can become markup or a field."""

    def __init__(self) -> None:
        self.docx = import_extra("docx", "word")
        self.document = self.docx.Document()
        self.counts = {"Table": 0, "Figure": 0}
        self.document.core_properties.author = self.document.core_properties.comments = ""
        for section in self.document.sections:
            section.left_margin = section.right_margin = self.docx.shared.Inches(1)
        for name in ("Normal", "Heading 1", "Heading 2"):
            style = self.document.styles[name]
            properties = style.element.get_or_add_rPr()
            properties.remove(properties.get_or_add_rFonts())  # or the theme's font would win
            style.font.name, style.font.size = FONT, self.docx.shared.Pt(TEXT_POINTS)
            style.font.color.rgb = self.docx.shared.RGBColor(0, 0, 0)

    def heading(self, text: str, level: int) -> None:
        self.document.add_heading(one_line(text), level)

    def paragraph(self, text: str, lead: str = "") -> None:
        """Statistical symbols are in italics, and so is `lead`."""
        paragraph = self.document.add_paragraph()
        paragraph.paragraph_format.space_before = self.docx.shared.Pt(4)
        if lead:
            paragraph.add_run(f"{lead} ").italic = True
        for place, part in enumerate(SYMBOL_IN_TEXT.split(one_line(text))):
            paragraph.add_run(part).italic = bool(place % 2)

    def code(self, text: str) -> None:
        font = self.document.add_paragraph().add_run(one_line(text)).font
        font.name, font.size = CODE_FONT, self.docx.shared.Pt(TABLE_POINTS)

    def picture(self, title: str, png: bytes, inches: float) -> None:
        self._caption("Figure", title)
        self.document.add_picture(io.BytesIO(png), self.docx.shared.Inches(min(inches, TEXT_INCHES)))

    def table(
        self, headers: Sequence[str], rows: Sequence[Sequence[str]], alignments: Sequence[str], title: str | None = None
    ) -> None:
        """`alignments` has "left", "center" or "right" for each column."""
        if len(rows) * len(headers) > MAX_CELLS:
            raise AncovaError(f"A Word table is limited to {MAX_CELLS:,} cells. Use to_frame().to_csv() for this one.")
        self._caption("Table", title)
        lines = [[one_line(cell) for cell in row] for row in (headers, *rows)]
        needs = [max(map(len, column)) * CHARACTER_INCHES + MARGIN_INCHES for column in zip(*lines)]
        table = self.document.add_table(0, 0)
        table.autofit = False
        for need in needs:
            table.add_column(self.docx.shared.Inches(need * TEXT_INCHES / sum(needs)))
        points = self.docx.shared.Pt(max(7, int(TABLE_POINTS * min(1, TEXT_INCHES / sum(needs)))))
        for number, line in enumerate(lines):
            edges = ["top", "bottom"] if number == 0 else ["bottom"] * (number == len(rows))
            for cell, text, alignment in zip(table.add_row().cells, line, alignments):
                paragraph = cell.paragraphs[0]
                paragraph.alignment = self.docx.enum.text.WD_ALIGN_PARAGRAPH[alignment.upper()]
                paragraph.paragraph_format.space_after = paragraph.paragraph_format.space_before = points // 5
                paragraph.paragraph_format.keep_with_next = number < len(rows)
                run = paragraph.add_run(text)
                run.font.size, run.italic = points, number == 0 and text in SYMBOLS
                self._rule(cell, edges)

    def save(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() != ".docx":
            raise AncovaError(f"A Word file's name must end in .docx, and {path!r} does not.")
        content = io.BytesIO()
        self.document.save(content)
        write_whole(path, content.getvalue())

    def _caption(self, kind: str, title: str | None) -> None:
        self.counts[kind] += 1
        paragraph = self.document.add_paragraph()
        layout = paragraph.paragraph_format
        layout.keep_with_next, layout.space_before, layout.space_after = True, *map(self.docx.shared.Pt, (14, 4))
        paragraph.add_run(f"{kind} {self.counts[kind]}").bold = True
        if title:
            paragraph.add_run(f"\n{one_line(title)}").italic = True

    def _rule(self, cell: Any, edges: Sequence[str]) -> None:
        """python-docx has no call for borders, so they are written as the file format has them."""
        if edges:
            rules = "".join(f'<w:{edge} w:val="single" w:sz="6" w:color="000000"/>' for edge in edges)
            borders = self.docx.oxml.parse_xml(f"<w:tcBorders {self.docx.oxml.ns.nsdecls('w')}>{rules}</w:tcBorders>")
            cell.paragraphs[0].paragraph_format.element.getparent().get_or_add_tcPr().append(borders)
