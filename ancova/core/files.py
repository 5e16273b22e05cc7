"""Output files that are written whole or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

from ancova.core.errors import AncovaError


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write a file, text as UTF-8. If that fails or is interrupted, what stood at the path stays as it was."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.expanduser(path))
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # a pipe or a device must not be replaced
        else:
            _replace(Path(os.path.realpath(target)), data)
    except OSError as error:
        raise AncovaError(f"Cannot write '{path}': {error.strerror}. Choose another path.") from error


def _replace(target: Path, data: bytes) -> None:
    # A temporary folder, not a temporary file, so that the draft gets the permissions of any new file.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".ancova-") as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
