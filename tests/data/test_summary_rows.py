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
    [("{} Total", "sum"), ("Subtotal", "sum"), ("{} Ergebnis", "sum"), ("", "sum"), ("Mean of {}", "mean")],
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
