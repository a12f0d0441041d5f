"""Checks on file names that come from users."""

import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from .errors import HairError

PathLike = str | os.PathLike[str]
_LONGEST_NAME = 255  # bytes, on the common file systems


def inside(folder: Path, name: str) -> Path:
    """The file `name` in `folder` or in a subfolder of it. Both kinds of slash separate folders.

    Raises HairError if the name is no file's name, or leads out of the folder, also by a link.
    """
    written = PureWindowsPath(name)  # the stricter reading, so that a shared name means the same everywhere
    if any(PureWindowsPath(part).anchor or part.rstrip(" ") == ".." for part in written.parts):
        raise HairError(f"The name {name!r} leads out of {folder}. Use a plain file name.")
    if not written.parts or not name.strip() or not all(map(_is_usable, written.parts)):
        raise HairError(f"{name[:300]!r} cannot be the name of a file.")
    path = folder.joinpath(*written.parts)
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise HairError(f"The name {name!r} leads out of {folder} through a link.")
    return path


def _is_usable(part: str) -> bool:
    unusable = any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in part)
    return not unusable and len(part.encode()) <= _LONGEST_NAME


class Inputs:
    """The files that a command reads, which it must not write."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = {_identity(path): path for path in set(paths)}

    def protect(self, output: Path) -> None:
        """Raise HairError if `output` is one of them, under any spelling or link."""
        if (path := self._paths.get(_identity(output))) is not None:
            raise HairError(f"Writing {output} would overwrite the input {path}. Choose another output.")


def _identity(path: Path) -> tuple[int, int] | str:
    real = os.path.realpath(path)  # first, since the path may pass through a folder that is yet to be made
    if os.path.exists(real) and (status := os.stat(real)).st_ino:
        return status.st_dev, status.st_ino
    return os.path.normcase(real)
