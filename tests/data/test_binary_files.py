import datetime
import decimal
import io
import sys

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
