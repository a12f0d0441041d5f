"""Which pairs a batch holds, and where each result goes."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from ..errors import HairError
from ..io.files import READABLE_SUFFIXES, check_writable
from ..io.paths import Inputs, as_stored, inside, portable
from ..latent_files import is_latent_file
from .table import read_table

MAX_PAIRS = 250_000
_GROUP = 6
_SEPARATORS = str.maketrans({"\\": "/", "\0": None})  # a row with a null already has a problem
# An output that ends in one of these names a format. Any other dot, as in "Dr. Ann", is part of the name.
_FORMATS = READABLE_SUFFIXES | {".exe", ".exr", ".jp2", ".jxl", ".pdf", ".psd", ".safetensors", ".svg", ".tga"}
_LONGEST_STEM = 100  # bytes of each input's name in a result's name


@dataclass(frozen=True)
class Pair:
    label: str  # how messages name it
    source: Path
    reference: Path
    name: str  # of the result, relative to the output folder
    problem: str | None = None  # why it cannot be run
    caption: str = ""  # on the client's sheet

    @property
    def stem(self) -> str:
        return stem_of(self.source, self.reference)


def from_table(table: Path, encoding: str | None = None) -> list[Pair]:
    """The pairs in a CSV, whose paths are relative to it."""
    pairs = []
    rows = read_table(table, encoding)
    _check_count(len(rows))
    find = cache(lambda cell: as_stored(table.parent / cell.translate(_SEPARATORS)))
    for row in rows:
        source, reference = (find(cell) for cell in (row.source, row.reference))
        name = f"{row.output}.png" if row.output and Path(row.output).suffix.lower() not in _FORMATS else row.output
        pairs.append(Pair(f"line {row.line}", source, reference, name, row.problem, row.caption))
    return _named(pairs, table.parent)


def from_folders(sources: Path, references: Path) -> list[Pair]:
    """Every pairing of the photos and latents in two folders. Either may be a single file."""
    left, right = _listing(sources), _listing(references)
    _check_count(len(left) * len(right))
    pairings = (pairing for group in in_groups(right) for pairing in product(left, group))
    return _named([Pair(f"{a.name} with {b.name}", a, b, "") for a, b in pairings], None)


def in_groups(paths: Sequence[Path]) -> list[Sequence[Path]]:
    """As many at a time as fit across a contact sheet, and stay embedded while every source meets them."""
    return [paths[start : start + _GROUP] for start in range(0, len(paths), _GROUP)]


def checked(pairs: Iterable[Pair], folder: Path, inputs: Inputs) -> list[Pair]:
    """The pairs without repeats, with a problem set on each whose result may not be written."""
    owners: dict[str, Pair] = {}
    kept = []
    for pair in pairs:
        if pair.problem is None:
            try:
                output = inside(folder, pair.name)
                check_writable(output)
                inputs.protect(output)
                owner = owners.setdefault(folded(str(output)), pair)
                if owner is not pair:
                    if (owner.source, owner.reference, owner.name) == (pair.source, pair.reference, pair.name):
                        continue
                    raise HairError(f"{pair.name} is already the output of {owner.label}.")
            except HairError as error:
                pair = replace(pair, problem=str(error))
        kept.append(pair)
    return kept


def _check_count(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise HairError(f"The batch has {pairs:,} pairs, and the limit is {MAX_PAIRS:,}. Split it.")


def _listing(place: Path) -> list[Path]:
    if place.is_file():
        return [place]
    found = sorted(
        path
        for path in place.iterdir()
        if not path.name.startswith(".")
        and (path.suffix.lower() in READABLE_SUFFIXES or is_latent_file(path))
        and not path.is_dir()
    )
    if not found:
        raise HairError(f"{place} holds no photos or saved latents.")
    return found


def folded(name: str) -> str:
    """Equal for names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def _named(pairs: Sequence[Pair], base: Path | None) -> list[Pair]:
    """Name each unnamed result after its inputs, with a tag where different inputs would share a name."""
    claims = defaultdict(set)
    for pair in pairs:
        claims[folded(pair.name or f"{pair.stem}.png")].add((pair.source, pair.reference))
    named = []
    for pair in pairs:
        shared = len(claims[folded(f"{pair.stem}.png")]) > 1
        tag = f"-{_tag(pair, base)}" if shared else ""
        named.append(pair if pair.name else replace(pair, name=f"{pair.stem}{tag}.png"))
    return named


def stem_of(*paths: Path) -> str:
    """A portable name after these inputs."""
    stems = (path.stem.encode(errors="replace")[:_LONGEST_STEM] for path in paths)
    return portable(b"__".join(stems).decode(errors="ignore"))


def _tag(pair: Pair, base: Path | None) -> str:
    """Tells pairs apart, and does not depend on where the command is started."""
    spellings = [
        path.name if base is None else (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()
        for path in (pair.source, pair.reference)
    ]
    return hashlib.sha256(ascii(spellings).encode()).hexdigest()[:8]
