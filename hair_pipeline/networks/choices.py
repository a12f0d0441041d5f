"""Which generators can be had, and building the one chosen. Listing them imports no network."""

from pathlib import Path

from ..errors import HairError
from ..values import Progress
from ..weights.catalogue import DEFAULT_GENERATOR, default_folder
from .generator import Generator

_PUBLISHED = "stylegan2-ffhq"


def generators(folder: Path | None = None) -> list[str]:
    """The names that `load_models` takes: the two published generators, then each checkpoint in the folder."""
    found = sorted(path.name for path in Path(folder or default_folder()).glob("*.pt") if path.name != "ffhq.pt")
    return [DEFAULT_GENERATOR, _PUBLISHED, *found]


def load_generator(name: str, folder: Path, progress: Progress) -> Generator:
    from ..weights.fetch import fetch
    from .compact import CompactGenerator

    if name not in generators(folder):
        raise HairError(f"There is no generator {name!r}. Choose from {', '.join(generators(folder))}.")
    if name == DEFAULT_GENERATOR:
        return CompactGenerator(fetch(name, folder, progress))
    from .stylegan2 import load_checkpoint

    return load_checkpoint(fetch(name, folder, progress)["ffhq.pt"] if name == _PUBLISHED else folder / name)
