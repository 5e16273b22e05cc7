import pandas as pd
import pytest

from ancova import AncovaError, read_data
from ancova.data.folders import read_folder
from ancova.data.request import Request


@pytest.fixture
def folder(tmp_path):
    pd.DataFrame({"g": ["Male", "Male ", None], "site": [10, 10, -9]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"g": ["male", "Female", "Male"], "site": [2, 2, 10]}).to_parquet(tmp_path / "2.parquet")
    return tmp_path


def test_labels_are_compared_across_files(folder):
    read_folder(folder, Request(on_command_line=True, is_used=lambda name: name == "site"))
    with pytest.raises(AncovaError, match="Column 'g' has labels that differ"):
        read_folder(folder, Request(on_command_line=True))


def test_options_apply_to_every_file(folder):
    request = Request(similar_labels="merge", factors=["site"], na_strings=["-9"])
    frame = read_folder(folder, request).compute()
    assert list(frame["g"].cat.categories) == ["Female", "Male"]
    assert list(frame["g"].cat.codes) == [1, 1, -1, 1, 0, 1]
    assert list(frame["site"].cat.categories) == ["2", "10"]
    assert list(frame["site"].cat.codes) == [1, 1, -1, 0, 0, 1]


def test_a_folder_without_parquet(tmp_path):
    with pytest.raises(AncovaError, match="Parquet"):
        read_folder(tmp_path, Request())


READERS = pytest.mark.parametrize("read", [read_data, lambda path: read_folder(path, Request()).compute()])


@READERS
def test_leftovers_are_not_read(tmp_path, read):
    for name in ("a.parquet", "more/B.PARQUET", "_temporary/0/a.parquet", ".trash/a.parquet", "a.parquet.bak"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"y": [1.5]}).to_parquet(tmp_path / name)
    (tmp_path / "README.txt").write_text("Two rows.")
    assert list(read(tmp_path)["y"]) == [1.5, 1.5]


@READERS
def test_files_are_read_however_their_writer_names_them(tmp_path, read):
    for y, name in enumerate(["000000_0", "a.parquet.gzip", "b.snappy.parquet"]):
        pd.DataFrame({"y": [y]}).to_parquet(tmp_path / name)
    (tmp_path / "README").write_text("Three rows.")
    assert list(read(tmp_path)["y"]) == [0, 1, 2]


@READERS
@pytest.mark.filterwarnings("ignore:Column 'key' has leading zeros")
@pytest.mark.parametrize("keys", [[10, 2], [0.5, 10.0], [False, True], ["007", "7"], ["a b", "c/d"]], ids=str)
def test_partition_keys_have_the_type_of_their_values(tmp_path, read, keys):
    pd.DataFrame({"key": keys, "y": [1, 2]}).to_parquet(tmp_path, partition_cols=["key"])
    frame = read(tmp_path).sort_values("y")
    assert list(frame["key"]) == keys
    assert frame["key"].dtype.kind == pd.Series(keys).dtype.kind


@READERS
def test_a_missing_partition_key(tmp_path, read):
    pd.DataFrame({"key": pd.array([3, None]), "y": [1, 2]}).to_parquet(tmp_path, partition_cols=["key"])
    assert list(read(tmp_path)["key"].fillna(-1)) == [3, -1]


@READERS
def test_a_delta_table_is_refused(folder, read):
    (folder / "_delta_log").mkdir()
    with pytest.raises(AncovaError, match="Delta"):
        read(folder)


def test_ordered_levels_that_files_hold_in_part(tmp_path):
    for number, levels in enumerate([["mid", "high"], ["low", "high"], ["low", "mid"]]):
        pd.DataFrame({"o": pd.Categorical(levels, levels, ordered=True)}).to_parquet(tmp_path / f"{number}.parquet")
    assert list(read_data(tmp_path)["o"].cat.categories) == ["low", "mid", "high"]
