"""Keeping a compiled library's chatter off standard error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what the whole process writes to standard error, so keep the block to one short call."""
    with open(os.devnull, "wb") as nowhere:
        saved = os.dup(_STDERR)
        try:
            os.dup2(nowhere.fileno(), _STDERR)
            yield
        finally:
            os.dup2(saved, _STDERR)
            os.close(saved)
