"""Checks on file names that come from users."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from ..errors import HairError

LATENT_SUFFIX = ".safetensors"
PathLike = str | os.PathLike[str]
_LONGEST_NAME = 255  # bytes, on the common file systems
_FORBIDDEN = re.compile(r'[?*"<>|:/\\\x00-\x1f\x7f-\x9f]')
_DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)


def portable(name: str) -> str:
    """A name for one file that every system takes: Windows forbids some letters, some words and a last dot or space."""
    return _DEVICE.sub(r"\1_", _FORBIDDEN.sub("_", name).rstrip(". ")) or "_"


def as_stored(path: PathLike) -> Path:
    """The path, with each accent composed or decomposed as it is on the disk. The two look alike."""
    found = Path()
    for part in Path(path).parts:
        found = _existing(found, part) or found / part
    return found


def _existing(folder: Path, name: str) -> Path | None:
    spellings = dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])
    return next((folder / spelling for spelling in spellings if os.path.lexists(folder / spelling)), None)


def inside(folder: Path, name: str) -> Path:
    """The file `name` in `folder` or in a subfolder of it. Both kinds of slash separate folders.

    A file that exists is found under its own name, and a new one gets a portable name.
    Raises HairError if the name is no file's name, or leads out of the folder, also by a link.
    """
    written = PureWindowsPath(name)  # the stricter reading, so that a shared name means the same everywhere
    if any(PureWindowsPath(part).anchor or part.rstrip(" ") == ".." for part in written.parts):
        raise HairError(f"The name {name!r} leads out of {folder}. Use a plain file name.")
    if not written.parts or not name.strip() or not all(map(_is_usable, written.parts)):
        raise HairError(f"{name[:300]!r} cannot be the name of a file.")
    path = folder
    for part in written.parts:
        path = _existing(path, part) or _existing(path, portable(part)) or path / portable(part)
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise HairError(f"The name {name!r} leads out of {folder} through a link.")
    return path


def _is_usable(part: str) -> bool:
    unusable = any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in part)
    return not unusable and len(portable(part).encode()) <= _LONGEST_NAME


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
