"""Writing a file so that it is either whole or absent."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import HairError
from .paths import PathLike

_PREFIX = ".partial-"
_ABANDONED_AFTER = 3600  # seconds; a younger file may belong to a process that is still writing


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    Missing folders are made. An OSError becomes a HairError that names `path`.
    """
    path = Path(path)
    temporary = path.parent / f"{_PREFIX}{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        try:
            mode = (path if path.is_file() else temporary).stat().st_mode
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            if temporary.stat().st_mode != mode:
                temporary.chmod(mode)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise HairError(f"Cannot write {path}: {error.strerror or error}.") from error


def remove_abandoned(folder: Path) -> None:
    """Delete the temporary files that killed processes left in `folder`."""
    for leftover in folder.glob(f"{_PREFIX}{'[0-9a-f]' * 32}*"):
        with suppress(FileNotFoundError):  # its writer has just finished, or another process was first
            if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER:
                leftover.unlink()


def check_destination(path: Path) -> None:
    """Raise HairError if `path` clearly cannot be written, so that no long work is lost. Writes nothing."""
    if path.is_dir():
        raise HairError(f"Cannot write {path}: it is a folder.")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir():
        raise HairError(f"Cannot write {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise HairError(f"Cannot write {path}: {nearest} is read-only.")
