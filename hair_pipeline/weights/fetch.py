"""Filling the models folder."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import HairError
from ..io.atomic import atomic, remove_abandoned
from ..io.digests import file_digest
from ..values import Progress, silent
from . import origins
from .catalogue import CATALOGUE, Model, Origin, Pin
from .download import DownloadError, download, verify

_LOG = logging.getLogger(__name__)


def fetch(name: str, folder: Path, progress: Progress = silent) -> dict[str, Path]:
    """The checked files of a model in the catalogue, by file name. Missing and damaged ones are downloaded.

    A folder that has them is only read, and the network is not touched.
    """
    model, folder = CATALOGUE[name], Path(folder)
    try:
        if _lacking(model, folder):
            with _only_writer(folder, progress):
                _fill(model, folder, progress)
    except OSError as error:
        cause = f"{error.strerror or error}: {error.filename or folder}"
        raise HairError(f"Cannot keep {model.title} in {folder}. {cause}. Choose another models folder.") from error
    return {file: folder / file for file in model.files}


def _matches(path: Path, pin: Pin) -> bool:
    return path.is_file() and path.stat().st_size == pin.size and file_digest(path) == pin.sha256


def _lacking(model: Model, folder: Path) -> list[str]:
    return [file for file, pin in model.files.items() if not _matches(folder / file, pin)]


@contextmanager
def _only_writer(folder: Path, progress: Progress) -> Iterator[None]:
    """Hold the folder's lock. The wait reports progress, so that it can be cancelled."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            progress("Waiting for another download", 0, 1, None)
    try:
        yield
    finally:
        lock.release()


def _supplied(origin: Origin, folder: Path) -> bytes | None:
    """The origin's download, if the user has put it into the folder."""
    if not (path := folder / origin.filename).is_file():
        return None
    with path.open("rb") as file:
        file.seek(origin.start)
        start = file.read(origin.pin.size)
    return start if hashlib.sha256(start).hexdigest() == origin.pin.sha256 else None


def _fill(model: Model, folder: Path, progress: Progress) -> None:
    lacking = set(_lacking(model, folder))  # another process may have fetched them while this one waited
    remove_abandoned(folder)
    failures: list[tuple[Origin, str]] = []
    for origin in sorted(model.origins, key=lambda origin: not (folder / origin.filename).is_file()):
        if lacking.isdisjoint(origin.gives):
            continue
        try:
            data = _supplied(origin, folder) or download(origin, f"Downloading {model.title}", progress)
            contents = origins.unpack(origin, data)
            for file in sorted(lacking.intersection(contents)):
                verify(contents[file], model.files[file])
                _keep(contents[file], folder / file)
                lacking.remove(file)
        except DownloadError as error:
            failures.append((origin, str(error)))
    if lacking:
        raise HairError(_explain(model, folder, lacking, failures))


def _keep(data: bytes, path: Path) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(data)
        if path.is_file():  # it may be the user's own file of that name
            kept = path.replace(path.with_name(f"{path.name}.{file_digest(path)[:8]}.old"))
            _LOG.warning("%s was not the expected file. It is kept as %s.", path, kept.name)


def _explain(model: Model, folder: Path, lacking: set[str], failures: list[tuple[Origin, str]]) -> str:
    tried = [(origin, cause) for origin, cause in failures if not lacking.isdisjoint(origin.gives)]
    causes = "; ".join(dict.fromkeys(cause for _, cause in tried))
    places = ", or ".join(dict.fromkeys(f"{origin.filename} from {origin.address}" for origin, _ in tried))
    return (
        f"Cannot get {model.title} ({', '.join(sorted(lacking))}). The download failed ({causes}). "
        f"Run again, or fetch it yourself and save it in {folder} under this name: {places}"
    )
