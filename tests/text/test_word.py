import sys

import pytest

from ancova import AncovaError, emmeans, lm, load_dataset, modelsummary

docx = pytest.importorskip("docx")
FIT = lm("strength ~ machine + diameter", load_dataset("fiber"))


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def test_each_part_is_a_real_table_with_three_rules(tmp_path):
    emmeans(FIT, "pairwise ~ machine").to_docx(tmp_path / "means.docx", digits=2)
    means, contrasts = docx.Document(tmp_path / "means.docx").tables
    assert cells(means)[1] == ["A", "40.38", "0.72", "11", "38.79", "41.98"]
    assert len(contrasts.rows) == 4
    assert [len(means._tbl.xpath(f".//w:tcBorders/w:{edge}")) for edge in ("top", "bottom", "left")] == [6, 12, 0]


def test_labels_titles_and_notes_stay_text(tmp_path):
    label = '</w:t><w:fldSimple w:instr="DATE"/> & \x00\uffff'
    modelsummary({label: FIT}, tmp_path / "fits.docx", title=label, notes=label)
    document = docx.Document(tmp_path / "fits.docx")
    shown = label[:-3]
    assert cells(document.tables[0])[0] == ["", shown]
    assert [paragraph.text for paragraph in document.paragraphs] == [f"Table 1\n{shown}", f"Note. {shown}"]
    assert not document.element.xpath("//w:fldSimple")


def test_another_kind_of_file_is_not_overwritten(tmp_path):
    (tmp_path / "data.csv").write_text("old")
    with pytest.raises(AncovaError, match=r"must end in \.docx"):
        FIT.anova().to_docx(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "old"


def test_without_the_extra_it_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(AncovaError, match=r"\[word\]"):
        FIT.anova().to_docx(tmp_path / "table.docx")
