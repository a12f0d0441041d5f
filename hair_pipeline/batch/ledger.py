"""What a result is made from. If any of it has changed, the pair is run again."""

from collections.abc import Mapping
from pathlib import Path

from ..io.digests import file_digest, value_digest
from ..io.outputs import Origin

_LIBRARY = Path(__file__).parents[1]


class Ledger:
    def __init__(self, settings: Mapping[str, object]) -> None:
        """`settings` is everything but the photos that shapes a result, as JSON values."""
        library = sorted(path for pattern in ("*.py", "*.safetensors") for path in _LIBRARY.rglob(pattern))
        self._settings = value_digest([settings, [file_digest(path) for path in library]])

    def origin(self, source: Path, reference: Path, *more: object) -> Origin:
        """Take it before reading the photos. `more` is what else shapes this result alone, as JSON values."""
        photos = value_digest([file_digest(source), file_digest(reference)])
        return Origin(value_digest([self._settings, photos, more]), photos)
