import pandas as pd
import pytest

from ancova import AncovaError
from ancova.data.folders import read_folder
from ancova.data.request import Request


@pytest.fixture
def folder(tmp_path):
    pd.DataFrame({"g": ["Male", "Male ", None], "site": [10, 10, -9]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"g": ["male", "Female", "Male"], "site": [2, 2, 10]}).to_parquet(tmp_path / "2.parquet")
    return tmp_path


def test_labels_are_compared_across_files(folder):
    read_folder(folder, unused := Request(is_used=lambda name: name == "site"))
    read_folder(folder, used := Request())
    assert not unused.doubts
    assert [(doubt.column, doubt.serious) for doubt in used.doubts] == [("g", True)]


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
