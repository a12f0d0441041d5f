"""What a command may replace: the file that -o names, or one that it wrote and nobody has changed since. Never a model.

Each file in an output folder has a receipt of its own, so that ranks share none. It says who wrote the file, from what,
and with which checksum.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import HairError
from .atomic import atomic, check_destination, remove_abandoned
from .digests import file_digest, value_digest
from .paths import Inputs, inside

RECEIPTS = ".hair-transfer"
_HEADER = 1 << 20  # bytes of a safetensors file in which to look for our mark
_OUR_FORMATS = b'"format":"hair-transfer'


class Spared(HairError):
    """A file was left as it is."""

    def __init__(self, path: Path, reason: str, is_edited: bool = False) -> None:
        super().__init__(f"Spared {path}: {reason}. Add --overwrite to replace it.")
        self.path = path
        self.is_edited = is_edited  # it is the wanted file, and someone has worked on it since


def protect_model(path: Path, models: Path | None = None) -> None:
    """Raise HairError if `path` holds weights: any safetensors file but our own, or one in the `models` folder."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        header = file.read(_HEADER)
    is_safetensors = header[4:9] == b"\0\0\0\0{"
    is_kept = (
        models is not None and path.suffix.lower() == ".safetensors" and models.resolve() in path.resolve().parents
    )
    if (is_safetensors or is_kept) and _OUR_FORMATS not in header:
        raise HairError(f"{path} is a model, and no command replaces one. To write there, first move it away.")


@dataclass(frozen=True)
class Origin:
    """Where a file's contents come from."""

    recipe: str = ""  # a digest of all that shapes them
    photos: str = ""  # a digest of the photos alone; a result of the same photos is ours, whichever job made it


_PLAIN = Origin()


class Outputs:
    """The files that one job writes into a folder."""

    def __init__(
        self, folder: Path, command: str, places: Sequence[Path], inputs: Inputs, overwrite: bool = False
    ) -> None:
        """A job is a command and the `places` that it reads, so a changed flag or table is still the same job."""
        check_destination(folder / RECEIPTS / "receipt")
        self.folder, self._inputs, self._overwrite = folder, inputs, overwrite
        self._job = value_digest([command, *(_seen_from(folder, place) for place in places)])
        remove_abandoned(folder)
        remove_abandoned(folder / RECEIPTS)

    def path(self, name: str) -> Path:
        return inside(self.folder, name)

    def has(self, name: str, origin: Origin) -> bool:
        """Whether the file is there, just as this recipe gave it."""
        receipt, path = self._receipt(name), self.path(name)
        return receipt.get("recipe") == origin.recipe and path.is_file() and receipt.get("sha256") == file_digest(path)

    def check(self, name: str, origin: Origin = _PLAIN) -> None:
        """Raise Spared if the file is someone else's work, and HairError if it may never be written."""
        path, receipt = self.path(name), self._receipt(name)
        self._inputs.protect(path)
        check_destination(path)
        if not os.path.lexists(path):
            return
        is_intact = path.is_file() and file_digest(path) in (receipt.get("sha256"), receipt.get("before"))
        if not is_intact:
            protect_model(path)
        if self._overwrite:
            return
        if not receipt:
            raise Spared(path, "there is no record that this command wrote it")
        if receipt.get("job", self._job) != self._job and not (
            origin.photos and receipt.get("photos") == origin.photos
        ):
            raise Spared(path, "it was written from other inputs")
        if not is_intact:
            raise Spared(path, "it has been changed since it was written", is_edited=True)

    def write(self, name: str, contents: bytes, origin: Origin = _PLAIN) -> Path:
        """Write the file, or raise as `check` does."""
        self.check(name, origin)
        path, old = self.path(name), self._receipt(name)
        receipt = {"output": name, "job": self._job, "sha256": hashlib.sha256(contents).hexdigest(), **vars(origin)}
        # The receipt goes first and also covers the file that is replaced, so a kill leaves no file of ours unknown.
        is_ours = path.is_file() and file_digest(path) in (old.get("sha256"), old.get("before"))
        with atomic(path) as temporary:
            temporary.write_bytes(contents)
            with atomic(self._receipt_path(name)) as note:
                note.write_text(json.dumps(receipt | {"before": file_digest(path) if is_ours else None}))
        return path

    def write_all(self, files: Iterable[tuple[str, bytes]]) -> list[Spared]:
        """Write each of the named files that may be written, and list the others."""
        spared = []
        for name, contents in files:
            try:
                self.write(name, contents)
            except Spared as file:
                spared.append(file)
        return spared

    def _receipt_path(self, name: str) -> Path:
        return self.folder / RECEIPTS / f"{value_digest(name)[:32]}.json"

    def _receipt(self, name: str) -> dict[str, Any]:
        """Empty if it is missing or damaged: such a receipt proves nothing."""
        try:
            receipt = json.loads(self._receipt_path(name).read_bytes())
        except FileNotFoundError, ValueError:
            return {}
        return receipt if isinstance(receipt, dict) else {}


def _seen_from(folder: Path, place: Path) -> str:
    """The same wherever the command starts, and when both are moved together."""
    folder, place = folder.resolve(), place.resolve()
    return Path(os.path.relpath(place, folder) if place.anchor == folder.anchor else place).as_posix()
