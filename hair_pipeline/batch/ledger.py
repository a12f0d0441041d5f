"""Which results in an output folder are done.

Each result has a receipt of its own, so that ranks share no file. The receipt names everything that went into
the picture, and the picture itself: if any of them has changed, the pair is run again.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from ..atomic import atomic, remove_abandoned
from ..digests import file_digest
from ..paths import inside
from .pairs import Pair

RECEIPTS = ".hair-transfer"
_LIBRARY = Path(__file__).parents[1]


class Ledger:
    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        """`settings` is everything but the two inputs that shapes a result, as JSON values."""
        self.folder = folder
        library = sorted(path for pattern in ("*.py", "*.safetensors") for path in _LIBRARY.rglob(pattern))
        self._settings = _digest([settings, [file_digest(path) for path in library]])
        (folder / RECEIPTS).mkdir(parents=True, exist_ok=True)
        remove_abandoned(folder)
        remove_abandoned(folder / RECEIPTS)

    def output(self, pair: Pair) -> Path:
        """Where the pair's picture goes."""
        return inside(self.folder, pair.name)

    def recipe(self, pair: Pair) -> str:
        """A digest of what the pair's picture is made from. Take it before reading the inputs."""
        return _digest([self._settings, file_digest(pair.source), file_digest(pair.reference)])

    def is_done(self, pair: Pair, recipe: str) -> bool:
        """Whether the picture at the pair's output is the one that this recipe gave."""
        receipt = self._receipt(pair)
        return receipt.is_file() and self.output(pair).is_file() and receipt.read_bytes() == self._entry(pair, recipe)

    def record(self, pair: Pair, recipe: str) -> None:
        """Note that the pair's picture has been written."""
        with atomic(self._receipt(pair)) as temporary:
            temporary.write_bytes(self._entry(pair, recipe))

    def _receipt(self, pair: Pair) -> Path:
        return self.folder / RECEIPTS / f"{_digest(pair.name)[:32]}.json"

    def _entry(self, pair: Pair, recipe: str) -> bytes:
        return json.dumps({"output": pair.name, "recipe": recipe, "sha256": file_digest(self.output(pair))}).encode()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
