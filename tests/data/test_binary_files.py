import datetime
import decimal
import functools
import io
import sys
import warnings
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from ancova import AncovaError, AncovaWarning, load_dataset, read_data

pytestmark = pytest.mark.filterwarnings("error::ancova.AncovaWarning")

WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
}


def workbook(*rows, merge=None, **other_sheets):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    for name, cells in other_sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return io.BytesIO(saved.getvalue())


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    def write(codes, labels):
        path = tmp_path / f"survey.{request.param}"
        frame = pd.DataFrame({"x": codes, "y": 1.5})
        writer = pyreadstat.write_sav if request.param == "sav" else pyreadstat.write_dta
        writer(frame, str(path), variable_value_labels={"x": labels})
        return path

    return write


@pytest.mark.parametrize("extension", WRITERS)
def test_by_extension_in_any_case_and_by_content(tmp_path, extension):
    expected = load_dataset("msleep").drop(columns="name")
    WRITERS[extension](expected, path := tmp_path / f"sleep.{extension}")
    path = path.rename(tmp_path / path.name.upper())
    for source in (path, io.BytesIO(path.read_bytes())):
        pd.testing.assert_frame_equal(read_data(source), expected)


@pytest.mark.parametrize("extension", WRITERS)
def test_labels_are_tidied_and_checked(tmp_path, extension):
    WRITERS[extension](
        pd.DataFrame({"g": [" Male", "Male", "male"], "y": [1, 2, 3]}), path := tmp_path / f"a.{extension}"
    )
    with pytest.warns(AncovaWarning, match="'Male', 'male'"):
        assert list(read_data(path)["g"]) == ["Male", "Male", "male"]


@pytest.mark.parametrize("extension", WRITERS)
def test_a_damaged_file(tmp_path, extension):
    WRITERS[extension](load_dataset("fiber"), path := tmp_path / f"a.{extension}")
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(AncovaError, match="Cannot read the file as"):
        read_data(path)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(AncovaError, match=r"\[excel\]"):
        read_data(workbook(["a"], [1]))


def test_a_sheet_as_people_lay_it_out():
    day = datetime.date(2024, 2, 1)
    rows = [
        ["Spring trial"],
        [],
        [None, " plot ", "yield", "day", "wet"],
        [None, "North", 1.5, day, True],
        [None, None, "2.5", day, False],
        [],
        [None, "South", "NA", day, True],
    ]
    frame = read_data(workbook(*rows, merge="B4:B5"))
    assert {name: column.tolist() for name, column in frame.fillna({"yield": -1}).items()} == {
        "plot": ["North", "North", "South"],
        "yield": [1.5, 2.5, -1],
        "day": [pd.Timestamp(day)] * 3,
        "wet": [True, False, True],
    }


def test_a_decimal_mark_for_text_cells_leaves_number_cells_alone():
    assert list(read_data(workbook(["x"], [1.234], ["2,5"]), decimal=",")["x"]) == [1.234, 2.5]


def test_a_total_in_a_sheet():
    rows = [["g", "y"], ["a", 1], ["b", 2], ["c", 4], ["Total", 7]]
    with pytest.raises(AncovaError, match="skip_footer=1"):
        read_data(workbook(*rows))
    assert list(read_data(workbook(*rows), skip_footer=1)["y"]) == [1, 2, 4]


def test_sheets():
    def book():
        return workbook(["a"], [1], Second=[["b"], [2]])

    with pytest.warns(AncovaWarning, match="sheet='Second'"):
        assert list(read_data(book())) == ["a"]
    assert list(read_data(book(), sheet="Second")) == list(read_data(book(), sheet=2)) == ["b"]
    with pytest.raises(AncovaError, match="Did you mean 'Second'"):
        read_data(book(), sheet="second")


def test_value_labels_are_levels_in_the_order_of_the_codes(labelled):
    path = labelled([3, 1, None, 2], {1: "low", 2: "mid ", 3: "high"})
    x = read_data(path)["x"]
    assert list(x.cat.categories) == ["low", "mid", "high"]
    assert list(x.cat.codes) == [2, 0, -1, 1]
    assert not x.cat.ordered
    assert list(read_data(path, value_labels=False)["x"].dropna()) == [3, 1, 2]


def test_a_partly_labelled_column_stays_numbers(labelled):
    path = labelled([31, 45, 99], {99: "refused"})
    with pytest.warns(AncovaWarning, match=r"99 = refused.*na_strings=\['99'\]"):
        assert list(read_data(path)["x"]) == [31, 45, 99]
    assert list(read_data(path, na_strings=["99"])["x"].dropna()) == [31, 45]
    assert list(read_data(path, factors=["x"])["x"]) == ["31", "45", "refused"]


def test_two_codes_with_one_label_stay_apart(labelled):
    path = labelled([1, 2], {1: "other", 2: "other"})
    if path.suffix == ".sav":
        assert list(read_data(path)["x"]) == ["other (1)", "other (2)"]
    else:
        with pytest.raises(AncovaError, match=r"column x .*value_labels=False"):
            read_data(path)


def test_what_spss_declares_missing_is_missing(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"x": [1.0, 9.0]}), path := str(tmp_path / "a.sav"), missing_ranges={"x": [9]})
    assert list(read_data(path)["x"].isna()) == [False, True]


def test_parquet_keeps_its_types(tmp_path):
    size = pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"id": ["01", "NA"], "size": size, "price": [decimal.Decimal("1.50")] * 2}).set_index("id")
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (tmp_path / "a.parquet", tmp_path):
        again = read_data(source)
        assert again.to_dict("list") == {"id": ["01", "NA"], "size": ["S", "L"], "price": [1.5, 1.5]}
        assert again["size"].dtype == size.dtype
        assert again["price"].dtype == float


@pytest.mark.parametrize("spacer", [[], [None]])
@pytest.mark.parametrize("first", [0, 1, 4])
def test_tables_beside_the_data(spacer, first):
    fiber = load_dataset("fiber").astype({"machine": str})
    rows = [["Spring trial", None, None], list(fiber), *fiber.to_numpy().tolist()]
    rows[first + 1] += [*spacer, "arm", "a", "b", "c", "d", "e"]
    for number, row in enumerate(rows[first + 2 :]):
        row += [*spacer, f"label{number}", 1.5, 2, 3, 4, number]
    with warnings.catch_warnings(action="ignore", category=AncovaWarning):  # about the other table's columns
        frame = read_data(workbook(*rows))
    pd.testing.assert_frame_equal(frame if spacer and first else frame[list(fiber)], fiber, check_dtype=False)


def test_number_cells_are_never_parsed_again():
    with pytest.warns(AncovaWarning, match="'1,5', which is read as 1.5"):
        assert list(read_data(workbook(["y"], [1.234], ["1,5"], [2.125]))["y"]) == [1.234, 1.5, 2.125]
    assert list(read_data(workbook(["y"], [1 / 3], ["n/a"], [1e-300]))["y"].dropna()) == [1 / 3, 1e-300]


def test_dates_and_durations_keep_their_type_beside_missing_marks():
    day, hours = datetime.datetime(2024, 2, 1), datetime.timedelta(hours=30)
    rows = [["day", "took", "y"], [day.date(), datetime.time(1, 30), 1], ["NA", "n/a", 5], [day, hours, 2]]
    frame = read_data(workbook(*rows)).dropna()
    assert list(frame["day"].dt.day) == [1, 1]
    assert list(frame["took"].dt.total_seconds()) == [5400, 108000]


def test_a_word_among_dates_is_shown():
    rows = [[datetime.date(2024, 2, day)] for day in range(1, 9)]
    with pytest.warns(AncovaWarning, match="'unknown' .first in row 10"):
        read_data(workbook(["day"], *rows, ["unknown"]))


def test_a_hidden_sheet_is_read_only_by_name():
    book = openpyxl.load_workbook(workbook(["old"], [1], Second=[["new"], [2]]))
    book["Sheet"].sheet_state, book.active = "hidden", 1
    book.save(saved := io.BytesIO())
    read = [list(read_data(io.BytesIO(saved.getvalue()), sheet=sheet)) for sheet in (None, 1, "Sheet")]
    assert read == [["new"], ["new"], ["old"]]


@pytest.mark.parametrize("extension", ["sav", "por", "xpt"])
def test_durations_do_not_wrap(tmp_path, extension):
    write = getattr(pyreadstat, "write_" + extension.replace("xpt", "xport"))
    frame = pd.DataFrame({"T": [3600.0, 90000, None], "G": ["a", "b", "a"]})
    write(frame, path := str(tmp_path / f"a.{extension}"), variable_format={"T": "TIME"})
    again = read_data(path).dropna()
    assert (list(again["T"].dt.total_seconds()), list(again["G"])) == ([3600, 90000], ["a", "b"])


def test_stata_periods_stay_counts_and_days_become_dates(tmp_path):
    formats = {"year": "%ty", "month": "%tm", "day": "%td", "instant": "%tc"}
    frame = pd.DataFrame({"year": [2000, 2001.0], "month": [480, 481.0], "day": [366, None], "instant": [1e3, 6e4]})
    pyreadstat.write_dta(frame, path := str(tmp_path / "a.dta"), variable_format=formats)
    assert list(read_data(path).loc[1]) == [2000, 480, pd.Timestamp("1961-01-01"), pd.Timestamp("1960-01-01 00:00:01")]


def test_single_precision_is_taken_as_it_was_typed(tmp_path):
    pd.DataFrame({"x": [0.1, -99.9, 0.2]}, dtype="float32").to_stata(path := tmp_path / "a.dta", write_index=False)
    assert list(read_data(path, na_strings=["-99.9"], factors=["x"])["x"].cat.categories) == ["0.1", "0.2"]


@pytest.mark.parametrize("kind", [int, decimal.Decimal])
def test_long_identifiers_in_parquet_stay_apart(tmp_path, kind):
    pd.DataFrame({"id": [kind(2**60), kind(2**60 + 1), None]}, dtype=object).to_parquet(tmp_path / "a.parquet")
    for source in (tmp_path / "a.parquet", tmp_path):
        assert list(read_data(source)["id"].dropna()) == [2**60, 2**60 + 1]


def test_a_table_to_the_left_does_not_move_the_header():
    rows = [[None, None, None, "g", "y"], *([f"k{n}", n, None, "a", n % 4] for n in range(12))]
    rows[1][:2] = ["arm", "n"]
    with warnings.catch_warnings(action="ignore", category=AncovaWarning):
        assert list(read_data(workbook(*rows))["y"]) == [0, 1, 2, 3] * 3


def test_text_cells_that_are_one_number_stay_apart():
    with pytest.warns(AncovaWarning, match="similar_labels"):
        assert list(read_data(workbook(["version"], ["1.1"], ["1.10"]))["version"]) == ["1.1", "1.10"]


def test_a_formula_with_no_result_is_not_a_missing_value():
    rows = [["x", "y"], [1, 2.5], [2, "=A3*2", None, "=A1"], [4, 3.5]]
    with pytest.raises(AncovaError, match=r"'y' has a formula with no result in row 3.*'#UNCALCULATED'"):
        read_data(workbook(*rows))
    assert list(read_data(workbook(*rows), na_strings=["NA", "#UNCALCULATED"])["y"].dropna()) == [2.5, 3.5]


def test_formulas_outside_the_data_need_no_result():
    book = workbook(["x", "y"], [1, 2.5, None, "=A2"], [2, None], ["=SUM(A2:A3)"], Other=[["=1", "=2"]] * 3)
    assert read_data(book, sheet=1, skip_footer=1).fillna(0).to_dict("list") == {"x": [1, 2], "y": [2.5, 0]}


def test_a_formula_with_a_result_is_that_result():
    results = {b'"B2"><f>1</f><v></v>': b'"B2"><f>1</f><v>4</v>', b'"B3"><f>': b'"B3" t="str"><f>'}
    with zipfile.ZipFile(workbook(["x", "y"], [1, "=1"], [2, '=""'])) as written:
        parts = {name: written.read(name).replace(b"<v />", b"<v></v>") for name in written.namelist()}
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as calculated:
        for name, part in parts.items():
            calculated.writestr(name, functools.reduce(lambda xml, pair: xml.replace(*pair), results.items(), part))
    assert list(read_data(io.BytesIO(saved.getvalue()))["y"].fillna(-1)) == [4, -1]


def test_sas_data_by_extension_and_by_content():
    path = Path(__file__).parent / "files" / "trial.sas7bdat.gz"  # older releases of pyreadstat cannot write one
    for source in (path, io.BytesIO(path.read_bytes())):
        frame = read_data(source)
        assert list(frame["arm"].fillna("?")) == ["Zürich", "Oslo", "?"]
        assert list(frame["y"].fillna(0)) == [1.5, 0, -2.25]
        assert list(frame["day"].dt.strftime("%Y-%m-%d")) == ["1961-01-01", "1960-01-01", "1960-01-02"]
        assert list(frame["took"].dt.total_seconds()) == [3600, 90000, 60]
