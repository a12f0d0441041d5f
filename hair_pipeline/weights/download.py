"""One download: tried again while that may help, checked, and explained when it fails."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import responses
from urllib.parse import urlsplit

from ..errors import HairError
from ..values import Progress
from . import origins
from .catalogue import Origin, Pin

_PAUSES = (1.0, 4.0)  # seconds before each further try
_BUSY = (408, 429, 500, 502, 503, 504)


class DownloadError(HairError):
    """An origin did not give the pinned bytes. The message is a clause that says why."""


class _PassingError(DownloadError):
    """The same origin may well give them in a moment."""


def verify(data: bytes, pin: Pin) -> None:
    if len(data) < pin.size:
        raise _PassingError(f"it stopped after {len(data):,} of {pin.size:,} bytes")
    if hashlib.sha256(data).hexdigest() != pin.sha256:
        raise DownloadError("it is corrupt: its sha256 is not the expected one")


def download(origin: Origin, task: str, progress: Progress) -> bytes:
    for pause in _PAUSES:
        try:
            return _try_once(origin, task, progress)
        except _PassingError:
            time.sleep(pause)
    return _try_once(origin, task, progress)


def _try_once(origin: Origin, task: str, progress: Progress) -> bytes:
    size, received = origin.pin.size, bytearray()
    progress(task, 0, size, None)
    with closing(origins.stream(origin)) as chunks:
        while len(received) < size:
            try:
                chunk = next(chunks, b"")
            except Exception as error:  # the clients share no base class, and theirs change between versions
                raise _failure(error) from error
            if not chunk:
                break
            received += chunk[: size - len(received)]
            progress(task, len(received), size, None)
    verify(data := bytes(received), origin.pin)
    return data


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _server(url: object) -> str:
    return urlsplit(str(url)).netloc.rpartition("@")[2]


def _failure(error: Exception) -> DownloadError:
    causes = list(_causes(error))
    for cause in causes:
        if (response := getattr(cause, "response", None)) is not None:
            kind = _PassingError if (status := response.status_code) in _BUSY else DownloadError
            return kind(f"{_server(response.url)} answered {status} {responses.get(status, '')}".strip())
    if any(words in str(error) for words in ("scheme for proxy", "SOCKS version")):
        return DownloadError("the proxy's address must start with http://, https://, socks5:// or socks5h://")
    # The system's own words say more than the clients' layers around them.
    told = next((cause for cause in causes if isinstance(cause, OSError) and cause.strerror), error)
    line = (getattr(told, "strerror", None) or str(told).strip() or type(told).__name__).splitlines()[0]
    line = re.sub(r"//[^/\s]+@", "//", line).rstrip(".")  # an address may hold a password
    cut = any(word in type(cause).__name__ for cause in causes for word in ("Protocol", "Reset"))
    return (_PassingError if cut else DownloadError)(line)
