"""Checksums of files and of values."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path


def file_digest(path: Path) -> str:
    """The file's sha256 in hex. A process reads each version of a file once."""
    status = path.stat()
    return _digest(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def value_digest(value: object) -> str:
    """The sha256 of a JSON value, in hex."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@lru_cache(maxsize=4096)
def _digest(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
