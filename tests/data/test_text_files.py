import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from ancova import AncovaError, AncovaWarning, read_data

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "group,dose,gain\nZürich,1,2.5\nOslo,2,-3.25\nZürich,3,1200.75\nOslo,4,0.5\n"
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = pd.DataFrame(
    {"group": ["Zürich", "Oslo"] * 2, "dose": [1, 2, 3, 4], "gain": [2.5, -3.25, 1200.75, 0.5]}, index=range(1, 5)
)
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "thousands with points": EUROPEAN.replace("1200", "1.200"),
    "thousands with spaces": EUROPEAN.replace("1200", "1\u202f200"),
    "thousands with commas": CLEAN.replace("1200.75", '"1,200.75"'),
    "minus sign": CLEAN.replace("-", "−"),
    "separator line": "sep=;\n" + EUROPEAN,
    "title": "Spring trial\n" + CLEAN,
    "title with commas": "Trial 3, north field, 2020\n\n" + CLEAN,
    "title with commas over semicolons": "Trial, north\nBy A, B\n" + EUROPEAN,
    "padded title": "Spring trial,,\n,,\n" + CLEAN,
    "facts above": "Site,North,\nRows,4,\n" + CLEAN,
    "comments": "# Exported, by me, today\n" + CLEAN,
    "empty rows": f"\n{HEADER}\n\n{BODY}".replace("\nOslo", "\n , ,\n   \nOslo") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row of data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header": HEADER + ",\n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "one padded label": CLEAN.replace("Oslo", "\u00a0Oslo ", 1),
    "one decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "lined up with tabs": CLEAN.replace("Oslo,", "Oslo,,").replace(",", "\t"),
    "two tabs between values": HEADER.replace(",", "\t") + "\n" + BODY.replace(",", "\t\t"),
    "separators after some rows": CLEAN.replace("2.5", "2.5,,").replace("0.5", "0.5,"),
    "a note beside a row": CLEAN.replace("2.5", "2.5,weighed twice"),
    "a table beside the rows": CLEAN.replace("-3.25", "-3.25,,group,mean").replace(".75", ".75,,Oslo,-1.4"),
    "group names above the header": ",Measured,\n" + CLEAN,
    "header repeated": CLEAN.replace("Zürich,3", HEADER + "\nZürich,3"),
    "all quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
}


def read(text, **options):
    return read_data(io.BytesIO(text.encode()), **options)


def values(column):
    return [None if pd.isna(value) else value for value in column]


def column_of(*cells, sep=",", **options):
    return read(f"x{sep}id\n" + "".join(f"{cell}{sep}r\n" for cell in cells), **options)["x"]


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_gives_the_clean_result(name):
    pd.testing.assert_frame_equal(read(VARIANTS[name]), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (CLEAN + "Source: me\n", "Line 6 has 1 field.*skip_footer=1", {"skip_footer": 1}),
        (CLEAN + "Total,10,1200.5\n", "Row 6 holds totals.*skip_footer=1", {"skip_footer": 1}),
        (CLEAN + "Mean,2.5,300.1\nSD,1.3,600\n", "skip_footer=2", {"skip_footer": 2}),
        ("1,2,3\n" + CLEAN, "looks like data.*skip=1", {"skip": 1}),
    ],
)
def test_the_option_that_an_error_names_fixes_it(text, message, options):
    with pytest.raises(AncovaError, match=message):
        read(text)
    pd.testing.assert_frame_equal(read(text, **options), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n,,\n", "empty"),
        (HEADER, "no rows"),
        ('"' + CLEAN, "no rows"),
        (CLEAN.replace("-3.25", "-3,25"), "Line 3 has 4 fields, but the header has 3"),
        (CLEAN.replace("2.5", "2,5"), "Line 2 has 4 fields"),
        (CLEAN.replace(".", ","), "Line 2 has 4 fields"),
        ("Title\n\n" + CLEAN.replace("Oslo,2,", "Oslo,"), "Line 5 has 2 fields.*fill=True"),
        (CLEAN.replace("Oslo,2", '"Oslo,2'), "Line 3 opens a quote"),
        (CLEAN.replace("0.5", '"0.5'), "Line 5 opens a quote"),
        (CLEAN.replace("Oslo", "Os\0lo"), "Line 3 .* NUL"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(text, message):
    with pytest.raises(AncovaError, match=message):
        read(text)


def test_a_ragged_row_is_found_far_down():
    with pytest.raises(AncovaError, match="Line 4002 has 2 fields"):
        read(HEADER + "\n" + BODY * 1000 + "Oslo,1\n" + BODY)


def test_fill_takes_short_lines():
    assert values(read("a,b,c\n1,2\n3,4,5\n6,7,8\n", fill=True)["c"]) == [None, 5, 8]


def test_a_file_without_names():
    with pytest.raises(AncovaError, match="header=False"):
        read(BODY)
    pd.testing.assert_frame_equal(read(BODY, header=False), EXPECTED.set_axis(["V1", "V2", "V3"], axis=1))
    assert list(read("id,2019\na,1\n", header=True)) == ["id", "2019"]


def test_rows_joined_by_stray_quotes_are_refused():
    with pytest.raises(AncovaError, match="Line 2 opens a quote"):
        read('a,note,b\n1,",2\n3,",4\n5,x,6\n')


def test_a_footer_cannot_hide_the_rows_that_an_open_quote_swallows():
    with pytest.raises(AncovaError, match="Line 3 opens a quote"):
        read(CLEAN.replace("Oslo,2", '"Oslo,2') + "Source: me\n", skip_footer=1)


def test_quoted_separators_and_line_breaks_are_text():
    assert list(column_of('"a, b"', '"say ""c"""', '"d\ne"', '5" pipe')) == ["a, b", 'say "c"', "d e", '5" pipe']


@pytest.mark.parametrize("text", ['"","a","b"\n"1",5,7\n"2",6,8\n', '"a" "b"\n"1" 5 7\n"2" 6 8\n'])
def test_row_names_as_r_writes_them(text):
    assert read(text).to_dict("list") == {"X": [1, 2], "a": [5, 6], "b": [7, 8]}


def test_a_single_column():
    assert list(read("y\n1.5\n\n2\n")["y"]) == [1.5, 2]


def test_rows_of_missing_values_are_kept():
    assert len(read("a,b\n1,2\nNA,NA\n3,4\n")) == 3


def test_a_label_named_total_is_not_a_total():
    assert len(read("brand,kcal\nTrix,110\nKix,130\nLife,140\nTotal,100\n")) == 4


def test_a_total_in_another_language():
    with pytest.raises(AncovaError, match="skip_footer=1"):
        read("g,h,y\n" + "a,b,1.5\n" * 6 + "Summe,,9\n")


def test_repeated_names_are_reported():
    with pytest.warns(AncovaWarning, match="'y' is in the header 2 times"):
        assert list(read("y,y ,y.1\n1,2,3\n")) == ["y", "y.2", "y.1"]


def test_missing_marks_among_numbers_and_among_labels():
    assert values(column_of(1, "NA", "", "n/a", "NaN", "null", ".")) == [1] + [None] * 6
    assert values(column_of("None", "null", "n/a", "NA", "")) == ["None", "null", "n/a", None, None]
    assert values(column_of(1, -99, "-99.0", "?", na_strings=[-99, "?"])) == [1, None, None, None]


def test_na_among_codes():
    with pytest.warns(AncovaWarning, match=r"na_strings=\[''\]"):
        assert values(column_of("EU", "NA")) == ["EU", None]
    assert values(column_of("EU", "NA", na_strings=[""])) == ["EU", "NA"]


def test_booleans():
    assert column_of("TRUE", "false").dtype == bool
    assert values(column_of("True", "", "FALSE")) == [True, None, False]
    assert values(column_of("F", "F")) == ["F", "F"]


def test_leading_zeros_are_kept():
    with pytest.warns(AncovaWarning, match="leading zeros"):
        assert list(column_of("007", "7", "10")) == ["007", "7", "10"]
    assert list(column_of("02", "01", factors="x").cat.categories) == ["01", "02"]


@pytest.mark.parametrize("gap", [1, ""])
def test_leading_zeros_are_found_far_down(gap):
    with pytest.warns(AncovaWarning, match="leading zeros"):
        assert set(column_of(*[1, 2] * 1500, gap, "01").dropna()) == {"1", "2", "01"}


def test_numbers_stay_numbers_beside_leading_zeros():
    with pytest.warns(AncovaWarning, match="'id' has leading zeros"):
        frame = read("id,n,x\n01,1,2.0\n02,10,2.00\n03,NA,3\n")
    assert (values(frame["n"]), values(frame["x"])) == ([1, 10, None], [2, 2, 3])


@pytest.mark.parametrize("indent", ["", "\t"])
def test_row_names_in_a_file_lined_up_with_tabs(indent):
    rows = zip(["a\t\t", "a long name\t", "c\t\t", "d\t\t"], BODY.replace("Oslo,", "Oslo,,").split())
    text = indent + HEADER + "\n" + "".join(f"{name}{row}\n" for name, row in rows)
    pd.testing.assert_frame_equal(read(text.replace(",", "\t")).drop(columns="X"), EXPECTED)


def test_dates_stay_as_written():
    dates = [f"0{day}.02.2024" for day in range(1, 9)]
    assert list(column_of(*dates)) == dates


def test_an_ambiguous_number_is_not_guessed():
    with pytest.warns(AncovaWarning, match="decimal='.' for 1200, or decimal=',' for 1.2"):
        assert list(column_of("1,200", "3,400", sep="\t")) == ["1,200", "3,400"]
    assert list(column_of("1,200", "3,400", sep="\t", decimal=".")) == [1200, 3400]
    assert list(column_of("1,200", "3,400", sep="\t", decimal=",")) == [1.2, 3.4]
    assert list(column_of("1,200", "3,400", sep=";")) == [1.2, 3.4]
    assert list(column_of("1.200", "3.400", sep=";")) == [1.2, 3.4]


def test_other_columns_settle_an_ambiguous_number_aloud():
    with pytest.warns(AncovaWarning, match="'5.302', which is read as 5302"):
        assert list(read("x;y\n5.302;1,5\n950;2\n")["x"]) == [5302, 950]


@pytest.mark.parametrize(
    ("odd", "advice"), [("#DIV/0!", r"na_strings=\['#DIV/0!'\]"), ("(3.5)", "factors="), ('"3,5"', "decimal=','")]
)
def test_an_odd_value_among_numbers_is_shown(odd, advice):
    with pytest.warns(AncovaWarning, match=f"row 3.*{advice}"):
        column_of(0.5, odd, 1.5, 2.5, 3.5, 4.5, 5.5)


def test_an_odd_value_is_found_far_down():
    with pytest.warns(AncovaWarning, match="'oops' .first in row 3002"):
        column_of(*range(3000), "oops")


def test_a_typo_among_a_few_scores():
    with pytest.warns(AncovaWarning, match="'3x'"):
        column_of(*[1, 2, 3] * 4, "3x")


def test_a_few_doses_and_a_word_are_labels():
    assert list(column_of(10, 20, "None")) == ["10", "20", "None"]


@pytest.mark.parametrize("other", ["male ", "MALE", "Male.", "Ｍale"])
def test_similar_labels(other):
    with pytest.warns(AncovaWarning, match="similar_labels='merge'"):
        column_of(other, "Male", "Male", "Female")
    assert list(column_of(other, "Male", "Male", "Female", similar_labels="merge")) == ["Male"] * 3 + ["Female"]
    assert column_of(other, "Male", similar_labels="keep").nunique() == 2


def test_factors_have_the_level_order_of_r():
    assert list(column_of(10, 2, "", 2.5, factors=["x"]).cat.categories) == ["2", "2.5", "10"]
    assert list(column_of("B", "a", "c", factors=["x"]).cat.categories) == ["a", "B", "c"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    with pytest.raises(AncovaError, match=f"encoding='{encoding}'"):
        read_data(io.BytesIO(CLEAN.encode(encoding)))
    pd.testing.assert_frame_equal(read_data(io.BytesIO(CLEAN.encode(encoding)), encoding=encoding), EXPECTED)


def test_sources(tmp_path, monkeypatch):
    (tmp_path / "A.CSV").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode()), encoding="ascii"))
    for source in (tmp_path / "A.CSV", str(tmp_path / "a.csv.gz"), io.StringIO(CLEAN), "-"):
        pd.testing.assert_frame_equal(read_data(source), EXPECTED)
    with pytest.raises(AncovaError, match=r"no file .* Did you mean .*A\.CSV"):
        read_data(tmp_path / "B.CSV")


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";;"},
        {"decimal": ";"},
        {"skip": -1},
        {"skip": 99},
        {"sheet": 1},
        {"header": 0},
        {"format": "xml"},
        {"encoding": "klingon"},
        {"factors": ["dos"]},
        {"similar_labels": "yes"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(AncovaError, match=next(iter(options)).replace("factors", "Did you mean 'dose'")):
        read(CLEAN, **options)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b, c", 'd"e', "f;g", None]), st.floats(allow_infinity=False), st.integers(0, 9)
        ),
        min_size=1,
    ),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ".")]),
)
def test_reads_back_what_pandas_writes(rows, convention):
    frame = pd.DataFrame(rows, columns=["label", "x", "n"])
    again = read(frame.to_csv(index=False, sep=convention[0], decimal=convention[1]), skip_footer=0)
    assert values(again["label"]) == values(frame["label"])
    np.testing.assert_array_equal(again[["x", "n"]].to_numpy(float), frame[["x", "n"]].to_numpy(float))


@pytest.mark.parametrize("short", ["b,2\n", '"b,c",2\n'])
def test_a_short_row_is_found_among_rows_that_end_in_a_gap(short):
    with pytest.raises(AncovaError, match="Line 4 has 2 fields"):
        read(f"g,x,y\na,1,\na,2,3\n{short}b,3,4\n")


def test_an_empty_row_is_dropped_among_rows_that_end_in_a_gap():
    assert values(read('g,x,y\na,1,\n"","",\na,2,3\n')["y"]) == [None, 3]


def test_long_identifiers_stay_apart():
    for first in (1234567890123456, 12345678901234567, 1234567890123456789012):
        for options in ({}, {"factors": ["x"]}):
            assert list(map(int, column_of(first, first + 1, "", **options).dropna())) == [first, first + 1]
    assert column_of(*range(2000), "", 2**60, 2**60 + 1).nunique() == 2002
    assert column_of(-9, 2**60, 2**60 + 1, na_strings=["-9"]).nunique() == 2


def test_levels_that_are_one_number_stay_apart():
    with pytest.warns(AncovaWarning, match=r"'1\.1', '1\.10'.*similar_labels"):
        assert list(column_of("1.1", "1.10", "1.2", factors=["x"])) == ["1.1", "1.10", "1.2"]
    assert list(column_of("1", "1.0", "2", factors=["x"], similar_labels="merge")) == ["1", "1", "2"]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n" + "".join(f"{name},{line}\n" for name, line in zip(names, BODY.split()))
        for names in ("0123", "abcd")
    ],
)
def test_row_names_without_a_heading(text):
    pd.testing.assert_frame_equal(read(text).drop(columns="X"), EXPECTED)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("g,y\na,1.5,2\nb,2.5,3\nc,3.5,4\na,4.5,6\n", ["g", "y", "X"]),  # only the last label repeats
        ("Sample 1\tSample 2\na\t1\t2\nb\t3\t4\nc\t5\t7\n", ["X", "Sample 1", "Sample 2"]),
        ("x\ty\tz\n1\t2\t\t\n2\t3\t\t\n3\t4\t\t\n", ["x", "y", "z"]),
    ],
)
def test_where_a_field_without_a_heading_stands(text, names):
    assert list(read(text)) == names


def test_a_last_column_without_a_heading():
    pd.testing.assert_frame_equal(read(HEADER + "\n" + BODY.replace("\n", ",7.5\n")).drop(columns="X"), EXPECTED)


@pytest.mark.parametrize(
    "text",
    [
        "id,g,y\n1,a,2,5\n2,b,3,25\n3,a,4,5\n",  # decimal commas, or row names
        "g,y\na,1,5\nb,2,5\nSt. Louis,3,5\nc,4,5\n",
        "dose,y\n0,1,5\n10,2,7\n20,3,1\n",
        "id,g,y\n1,a,1,200.5\n2,b,3,250.5\n3,a,4,500.5\n",
        "g,x,y\n0,a,1.5,2.5\n0,b,3.5,4.5\n1,a,5.5,6.5\n",  # repeated row names, or a last column
        "g,x,y\na,2,5,\nb,3,\nc,4,1\n",
        "g,x,y\na,2,5,NA\nb,3,2\nc,4,1\n",
        "g,note\na,fine, good\nb,ok\nc,ok\n",
        "g\tx\ty\na\t\t1\t\t2\nb\t\t3\t\t\nc\t\t5\t\t6\n",  # lined up, but with a gap
        "id,x,y\n1,1.5,2.1,0.3\n2,3.5,4.1,0.5\n3,5.5,7.1,0.9\n",  # row names, or the IDs that the header names
        "x,g\n1,25,a\n2,31,b\n3,28,a\n",
        "x,y\n0.5,1.5,2\n1.5,3.5,4\n2.5,5.5,7\n",
        "g,x,y\n1,1.5,2.5,odd\n2,3.5,4.5,\n3,5.5,7.5,\n",
        "g,y\na,u,1.5,2\na,v,3.5,4\nb,u,5.5,7\n",
        "x,y,\nann,1.5,2,\nbob,3.5,4,\ncy,5.5,7,\n",
        "g x y\nlow dose 1 2\nlow dose 3 4\nhigh dose 5 7\n",
        "g,x,y\nRome, GA,1.5,2\nRome, NY,3.5,4\nRome, GA,5.5,7\n",
    ],
)
def test_a_long_row_that_could_be_shifted_is_refused(text):
    with pytest.raises(AncovaError, match="Line 2 has"):
        read(text)


def test_two_tabs_in_a_plain_file_are_a_missing_value():
    assert values(read("g\tx\ty\na\t\t2\nb\t3\t\nc\t5\t6\n")["x"]) == [None, 3, 5]


def test_a_header_with_gaps_below_it_is_found():
    frame = read("Trial\nid,x,y,z,note\n1,2.5,,,\n2,3.5,,,\n" + "3,1,2,4,ok\n" * 8)
    assert (list(frame), len(frame)) == (["id", "x", "y", "z", "note"], 10)
