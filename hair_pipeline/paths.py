"""Checks on file names that come from users."""

import os
from pathlib import Path, PureWindowsPath

from .errors import HairError

PathLike = str | os.PathLike[str]
_LONGEST_NAME = 255  # bytes, on the common file systems


def inside(folder: Path, name: str) -> Path:
    """The file `name` in `folder` or in a subfolder of it. Both kinds of slash separate folders.

    Raises HairError if the name is no file's name, or leads out of the folder, also by a link.
    """
    written = PureWindowsPath(name)  # the stricter reading, so that a shared name means the same everywhere
    if written.anchor or any(part.rstrip(" ") == ".." for part in written.parts):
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


def identity(path: Path) -> tuple[int, int] | str:
    """A value that is equal for two paths to one file, whatever the links or the spelling."""
    if os.path.exists(path) and (status := path.stat()).st_ino:
        return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))
