"""Heads to train on, all on the canvas."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.spatial import ConvexHull
from torch import Tensor

from .. import canvas
from ..geometry import canvas_frame, head_pose, lean, onto_canvas
from ..imaging import affine
from ..io.files import read_photo
from ..labels import Label
from ..lifting import lift
from ..networks.body import BodyFinder
from ..networks.faces import LEFT_EYE
from ..values import Photo

HELD_OUT = 100  # the last parsing photos by name
_CELEBA = (
    "BACKGROUND SKIN FEATURE GLASSES FEATURE FEATURE BROW BROW EAR EAR "
    "FEATURE FEATURE FEATURE HAIR HAT EARRING NECK NECK CLOTHES"
)
_FROM_CELEBA = torch.tensor([Label[name] for name in _CELEBA.split()], dtype=torch.uint8)
_STREET = {"null": Label.BACKGROUND, "hair": Label.HAIR, "hat": Label.HAT, "earrings": Label.EARRING}
_STREET |= {"skin": Label.NECK, "necklace": Label.NECK, "glasses": Label.GLASSES, "sunglasses": Label.GLASSES}


@dataclass(frozen=True, eq=False)
class Corpus:
    images: Tensor  # [N, 3, H, W] uint8
    labels: Tensor  # [N, 1, H, W] uint8
    inside: Tensor  # [N, 1, H, W] bool
    poses: Tensor  # [N, 3, 4]
    landmarks: Tensor  # [N, 468, 3]
    shoulders: Tensor  # [N, 2, 2]
    leans: Tensor  # [N]
    people: Tensor  # [N]: views of one person share a number

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, index: Tensor) -> Corpus:
        return Corpus(*(getattr(self, field.name)[index] for field in fields(self)))

    def draw(self, count: int, odds: Tensor | None = None) -> Corpus:
        """Random heads, each as often as its [N] `odds` say."""
        odds = torch.ones(len(self), device=self.poses.device) if odds is None else odds
        return self[odds.multinomial(count, replacement=True)]

    @cached_property
    def lengths(self) -> Tensor:
        """[N]: how much hair hangs below each head's ears, from 0.1 for none to about 1."""
        hanging = (self.labels[..., canvas.CENTRE[1] + 30 :: 8, ::8] == Label.HAIR).sum((1, 2, 3))
        return 0.1 + (hanging / 250).tanh()

    @staticmethod
    def join(parts: Sequence[Corpus]) -> Corpus:
        return Corpus(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Corpus)))


Shot = tuple[int, Tensor, Tensor | None]
"""A person's number, a [1, 3, H, W] photo in 0..1, and its [1, 1, H, W] labels if it has any."""


def gather(
    shots: Iterable[Shot], find: Callable[[Tensor], Tensor | None], body: BodyFinder, device: torch.device
) -> Corpus:
    """Photos in which `find` finds no landmarks are left out. Those without labels get background."""
    heads = []
    for person, pixels, labels in shots:
        if (landmarks := find(pixels)) is not None:
            to_photo = canvas_frame(landmarks)
            image, inside = lift(Photo(pixels), to_photo, device)
            if labels is None:
                labels = torch.zeros_like(inside)
            else:
                labels = affine.pull(labels.float(), to_photo, canvas.SIZE, "nearest", device) * inside
            points = onto_canvas(landmarks, to_photo)
            pose, points, joints = (
                one[None].to(device) for one in (head_pose(points), points, body(image, inside).shoulders)
            )
            maps = image.mul(255).round().byte(), labels.byte(), inside > 0
            numbers = (torch.tensor([number], device=device) for number in (lean(to_photo), person))
            heads.append(Corpus(*maps, pose, points, joints, *numbers))
    return Corpus.join(heads)


def parsing_shots(data: Path, held_out: bool) -> Iterator[Shot]:
    """CelebAMask-HQ photos, with the labels that its authors' annotators drew."""
    paths = sorted((data / "parsing" / "images").iterdir())
    for person, path in enumerate(paths[-HELD_OUT:] if held_out else paths[:-HELD_OUT]):
        indices = np.array(Image.open(data / "parsing" / "masks" / f"{path.stem}.png"))
        yield person, read_photo(path).pixels, _FROM_CELEBA[torch.from_numpy(indices).long()][None, None]


def street_shots(data: Path, find: Callable[[Tensor], Tensor | None]) -> Iterator[Shot]:
    """Clothing Co-Parsing's people, with its authors' labels. They have one for all skin: landmarks tell the face."""
    names = [line.split()[1] for line in (data / "street" / "labels.txt").read_text().splitlines()]
    table = torch.tensor([_STREET.get(name, Label.CLOTHES) for name in names], dtype=torch.uint8)
    for person, path in enumerate(sorted((data / "street" / "images").iterdir())):
        pixels = read_photo(path).pixels
        if (landmarks := find(pixels)) is not None:
            labels = table[
                torch.from_numpy(np.array(Image.open(data / "street" / "masks" / f"{path.stem}.png"))).long()
            ]
            hull = torch.from_numpy(ConvexHull(landmarks[:, :2].numpy()).equations).float()
            ys, xs = torch.meshgrid(*(torch.arange(side) + 0.5 for side in labels.shape), indexing="ij")
            face = (torch.stack([xs, ys, torch.ones_like(xs)], 2) @ hull.T).amax(2) < 0
            face |= ys < landmarks[LEFT_EYE, 1].mean()
            yield person, pixels, labels.masked_fill(face & (labels == Label.NECK), Label.SKIN)[None, None]


def london_shots(data: Path, held_out: bool, folder: str = "london") -> Iterator[Shot]:
    """Several views of each sitter. Everyone whom the ruler's cases name is held out."""
    with (data / "cases.csv").open() as file:
        named = {Path(row[key]).name.split("_")[0] for row in csv.DictReader(file) for key in ("source", "reference")}
    for path in sorted((data / folder).glob("*.jpg")):
        person = path.name.split("_")[0]
        if (person in named) == held_out:
            yield int(person), read_photo(path).pixels, None
