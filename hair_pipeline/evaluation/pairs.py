"""Draws seeded pairs from a set of photos, and finds the true second view of each."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from ..errors import HairError
from ..io.files import READABLE_SUFFIXES

VIEWS = ("front", "left", "right", "profile")


@dataclass(frozen=True)
class Case:
    number: int  # from 1
    source: Path
    reference: Path
    truth: Path | None  # the reference's person, seen from the source's side

    @property
    def label(self) -> str:
        return f"pair {self.number}, {self.source.name} with {self.reference.name}"


def who(photo: Path) -> tuple[Path, str | None]:
    """The person and the view. A photo that is not named PERSON_VIEW shows a person of its own."""
    person, _, view = photo.stem.rpartition("_")
    return (photo.with_name(f"{person}_"), view.lower()) if person and view.lower() in VIEWS else (photo, None)


def list_photos(places: Sequence[Path], output: Path) -> list[Path]:
    """The files named and the photos in the folders named, each once, in order."""
    photos: set[Path] = set()
    for place in places:
        if not place.exists():
            raise HairError(f"There is no {place}.")
        listed = (path for path in place.glob("[!.]*") if path.suffix.lower() in READABLE_SUFFIXES and path.is_file())
        photos.update(path.parent.resolve() / path.name for path in (listed if place.is_dir() else [place]))
    if output.resolve() in {photo.parent for photo in photos}:
        raise HairError(f"The contact sheets would be taken for photos in {output}. Choose another output folder.")
    return sorted(photos)


def _pairings(photos: Sequence[Path], seed: int) -> Iterator[tuple[Path, Path]]:
    """Every ordered pair once, in rounds in which each photo is the source once and the reference once."""
    draw = random.Random(seed)
    order = draw.sample(photos, len(photos))
    for offset in draw.sample(range(1, len(order)), len(order) - 1):
        yield from zip(order, order[offset:] + order[:offset], strict=True)


def draw_cases(photos: Sequence[Path], wanted: int, seed: int) -> list[Case]:
    """Pairs of different people. Asking for more keeps the earlier ones as they are."""
    people = {photo: who(photo) for photo in photos}
    if len({person for person, _ in people.values()}) < 2:
        raise HairError("An evaluation needs photos of at least two people.")
    views = {key: photo for photo, key in people.items() if key[1]}
    pairs = (pair for pair in _pairings(photos, seed) if people[pair[0]][0] != people[pair[1]][0])
    cases = [
        Case(number, source, reference, views.get((people[reference][0], people[source][1])))
        for number, (source, reference) in zip(count(1), islice(pairs, wanted))
    ]
    if len(cases) < wanted:
        raise HairError(f"These photos make only {len(cases)} pairs of different people. Lower --pairs.")
    return cases
