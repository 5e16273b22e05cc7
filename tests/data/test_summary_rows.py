import io
from pathlib import Path

import pandas as pd
import pytest

from ancova import AncovaError, load_dataset, read_data

FIBER = load_dataset("fiber")[["machine", "strength", "diameter"]]
NUMBERS = ["strength", "diameter"]
FIXTURES = Path(__file__).parents[2] / "fixtures" / "data"


def lines(frame):
    return frame.to_csv(index=False, header=False, lineterminator="\n")


def row(label, frame, statistic):
    return ",".join([label, *(f"{value:.2f}" for value in frame[NUMBERS].agg(statistic))]) + "\n"


def read(body, **options):
    return read_data(io.StringIO("machine,strength,diameter\n" + body), **options)


@pytest.mark.parametrize(
    ("label", "statistic"),
    [("{} Total", "sum"), ("Subtotal", "sum"), ("{} Ergebnis", "sum"), ("", "sum"), ("Mean of {}", "mean")]
    + [("Median", "median"), ("{} Max", "max"), ("{} Count", "count")],
)
@pytest.mark.parametrize("is_above", [False, True])
def test_subtotals_are_refused_by_their_row(label, statistic, is_above):
    groups = [
        (lines(part), row(label.format(name), part, statistic))
        for name, part in FIBER.groupby("machine", observed=True)
    ]
    body = "".join(total + rows if is_above else rows + total for rows, total in groups)
    with pytest.raises(AncovaError, match=f"Row {2 if is_above else 7} holds"):
        read(body)
    with pytest.raises(AncovaError, match="holds totals"):
        read(body + row("Grand total", FIBER, "sum"), skip_footer=1)
    assert len(read(body, skip_footer=0)) == 18


@pytest.mark.parametrize(
    ("gap", "names"),
    [
        ("", {"Mean": "mean", "SD": "std", "Median": "median", "Min": "min", "Max": "max", "N": "count"}),
        ("", {"Min.": "min", "Max.": "max"}),
        (",,\n", {"Mittelwert": "mean", "Streuung": "std"}),
        ("\n", {"Mean": "mean"}),
        ("", {"Mittelwert": "mean"}),
        ("", {"": "mean", " ": "std"}),
        ("", {"SEM": "sem"}),
        ("", {"Variance": "var"}),
    ],
)
def test_a_block_of_statistics_is_refused_whole(gap, names):
    body = lines(FIBER) + gap + "".join(row(name, FIBER, statistic) for name, statistic in names.items())
    with pytest.raises(AncovaError, match=f"Row {17 + bool(gap)} holds.*skip_footer={len(names)} "):
        read(body)
    pd.testing.assert_frame_equal(read(body, skip_footer=len(names)), read(lines(FIBER)))


@pytest.mark.parametrize(("gap", "label"), [("\n", "{}"), ("", "Mean {}")])
def test_group_means_below_the_data_are_refused(gap, label):
    means = [row(label.format(name), part, "mean") for name, part in FIBER.groupby("machine", observed=True)]
    with pytest.raises(AncovaError, match="skip_footer=3 "):
        read(lines(FIBER) + gap + "".join(means))


@pytest.mark.parametrize("labels", [["poor", "average", "good"], ["ND", "MN", "SD"], ["Y", "?", "N"]])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_groups_named_like_statistics_are_groups(labels, gap):
    renamed = FIBER.assign(machine=FIBER["machine"].cat.rename_categories(labels))
    assert len(read(gap.join(lines(renamed[start : start + 5]) for start in (0, 5, 10)))) == 15


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_no_row_of_a_real_data_set_is_taken_for_one():
    for path in FIXTURES.glob("*.csv"):
        assert read_data(path).shape == pd.read_csv(path).shape, path.name


@pytest.mark.parametrize("statistic", ["sum", "mean", "std"])
@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("codes", ["ABC", "123"])
def test_subtotals_with_only_the_label_of_their_group(statistic, is_above, codes):
    coded = FIBER.assign(machine=FIBER["machine"].cat.rename_categories(list(codes)))
    groups = [(lines(part), row(name, part, statistic)) for name, part in coded.groupby("machine", observed=True)]
    with pytest.raises(AncovaError, match=f"Row {2 if is_above else 7} holds"):
        read("".join(total + rows if is_above else rows + total for rows, total in groups))


@pytest.mark.parametrize("statistics", [["std"], ["sem"], ["mean", "std"], ["std", "mean"], ["mean", "min", "max"]])
@pytest.mark.parametrize("labels", [["", " ", "  "], ["Streuung", "Mittel", "Rest"]])
@pytest.mark.parametrize("has_identifiers", [False, True])
def test_statistics_below_the_data_need_no_english_label(statistics, labels, has_identifiers):
    data = FIBER.assign(machine=[f"no. {number}" for number in range(15)]) if has_identifiers else FIBER
    footer = [
        ",".join([label, *(f"{value:.4f}" for value in FIBER[NUMBERS].agg(statistic))]) + "\n"
        for label, statistic in zip(labels, statistics)
    ]
    with pytest.raises(AncovaError, match=f"Row 17 holds.*skip_footer={len(statistics)} "):
        read(lines(data) + "".join(footer))


def test_the_centre_point_of_a_design_is_an_observation():
    corners = "".join(f"corner,{a},{b}\n" for a in (100, 225) for b in (10.5, 73) for _ in range(2))
    assert len(read(corners + "centre,162.5,41.75\n")) == 9


def test_a_last_row_of_zeros_is_an_observation():
    assert len(read("".join(f"A,100.{digit},70.{9 - digit}\n" for digit in range(9)) + "A,0,0\n")) == 10


@pytest.mark.parametrize(
    "text",
    [
        "type,year,cases\nAML,2020,412\nALL,2020,97\nCML,2020,150\nCLL,2020,388\n",
        "time,dose,conc\nbaseline,100,0.2\nafter 5 min,100,3.2\nafter 10 min,100,5.1\nafter 1 h,100,2.4\n",
        "nerve,year,speed\nulnar,2020,52.1\nmedian,2020,48.3\nradial,2020,61.7\nulnar,2020,55.0\n",
        "quarter,sales,note\nQ1,10,launch\nQ2,25,promo\nQ3,31,\n",
    ],
)
def test_neither_a_constant_column_nor_a_quarter_is_a_statistic(text):
    assert len(read_data(io.StringIO(text))) == text.count("\n") - 1
