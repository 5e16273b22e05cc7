import os

import pytest

from ancova import AncovaError
from ancova.core.files import write_whole


def test_replaces_the_content_and_keeps_the_permissions(tmp_path):
    path = tmp_path / "out.html"
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    write_whole(path, "η²")
    assert path.read_text(encoding="utf-8") == "η²"
    assert path.stat().st_mode == mode
    assert list(tmp_path.iterdir()) == [path]


def test_writes_through_a_link(tmp_path):
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "real")
    write_whole(link, b"new")
    assert (tmp_path / "real").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(28, "No space left"), AncovaError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, failure, raised):
    def fail(_):
        raise failure

    path = tmp_path / "out.html"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_whole(path, "new")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["no/such/folder.html", "."])
def test_a_bad_path_is_named(tmp_path, name):
    with pytest.raises(AncovaError, match="Cannot write"):
        write_whole(tmp_path / name, "text")
