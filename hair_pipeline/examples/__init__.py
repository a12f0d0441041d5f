"""Example photos of generated adults. `python -m hair_pipeline.examples` makes them."""

from pathlib import Path

from ..errors import HairError

FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.jpg"))


def path(name: str) -> Path:
    if name not in names():
        raise HairError(f"There is no example {name!r}. Choose from {', '.join(names())}.")
    return FOLDER / f"{name}.jpg"
