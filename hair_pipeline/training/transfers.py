"""What the stages really give the finisher: people with other people's hair, and with their own laid back on."""

import random
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import NoFaceError
from ..fitting.augment import chance, clouds, uniform
from ..hair.finishing import paste_up
from ..imaging.filters import blur, erode, resize
from ..lifting import lift
from ..models import Models
from ..networks.finisher import PIXELS_PER_CELL
from ..pipeline import Options, embed_photo, run_stages
from ..presets import PRESETS
from ..stages.wiring import expect_face
from ..values import Latent, Photo
from .corpus import Shot

SIZE = (canvas.CELLS[0] * PIXELS_PER_CELL, canvas.CELLS[1] * PIXELS_PER_CELL)
_UNFINISHED = Options(replace(PRESETS["fast"], blend=replace(PRESETS["fast"].blend, finish=False)))


class Transfers(NamedTuple):
    """uint8 pictures of the canvas."""

    photo: Tensor  # [N, 3, *SIZE] the source
    pasted: Tensor  # [N, 3, *SIZE]
    regions: Tensor  # [N, 4, *canvas.SIZE] the finisher's
    own: Tensor  # [N, 1, 1, 1] bool: the hair is the source's own, so the photo is what the paste-up should be


def _retaken(latent: Latent) -> Photo:
    """Like another photo of the same hair: a little bent, lit from elsewhere, and sometimes soft or cut short."""
    head = latent.head
    image, inside = lift(head.photo, head.to_photo, head.image.device, SIZE)
    where = canvas.positions(SIZE, image.device)
    away = (where - where.new_tensor(canvas.CENTRE)[:, None, None]).square().sum(1, keepdim=True).sqrt() / 100
    at = where + (clouds(image, 2, 9) + 0.5 * clouds(image, 2, 22)) * uniform(image, 1, 4) * away.clamp_max(1.3)
    image, inside = canvas.sample(torch.cat([image, inside], 1), at, "bicubic").split([3, 1], 1)
    image = image * (uniform(image, 0, 0.25) * clouds(image, 1, 6)).exp()
    image = image.lerp(blur(image, 1.4), chance(image, 0.2)).clamp(0, 1)
    rows, columns = ((inside[0, 0] > 0.5).sum(axis).gt(100).nonzero()[[0, -1], 0].tolist() for axis in (1, 0))
    top, left, right = (6 + round(random.uniform(0, 45) * (random.random() < 0.2)) for _ in range(3))
    return Photo(image[..., rows[0] + top : rows[1] - 6, columns[0] + left : columns[1] - right].cpu())


def _framed(photo: Tensor, pasted: Tensor, regions: Tensor, inside: Tensor, own: bool) -> Transfers:
    """From pictures in 0..1. Both get the same edge, by which the critic would otherwise tell them apart."""
    inside = erode(inside, 2)
    photo, pasted = (canvas.OUTSIDE + (part - canvas.OUTSIDE) * resize(inside, SIZE) for part in (photo, pasted))
    photo, pasted, regions = ((255 * part).round().clamp(0, 255).byte() for part in (photo, pasted, regions * inside))
    return Transfers(photo, pasted, regions, torch.full((1, 1, 1, 1), own, device=photo.device))


def _transfer(models: Models, source: Latent, reference: Latent, own: bool) -> Transfers:
    run = run_stages(models, source, reference, replace(_UNFINISHED, seed=random.getrandbits(32)))
    head, window = source.head, run.blended.overlay.window
    photo = lift(head.photo, head.to_photo, models.device, SIZE)[0]
    image, regions = paste_up(run.blended.overlay, run.objective)
    pasted = photo.clone()
    window.of(pasted).copy_(image)
    return _framed(photo, pasted, window.to_map(torch.cat(regions, 1)), head.inside, own)


def transfers(models: Models, shots: Iterable[Shot]) -> Iterator[Transfers]:
    """Two of each photo that shows a face: with its own hair, and with that of an earlier one."""
    earlier: deque[Latent] = deque(maxlen=30)
    for _, pixels, _ in shots:
        try:
            source = embed_photo(models, Photo(pixels), _UNFINISHED)
            expect_face(source.head)
            again = embed_photo(models, _retaken(source), _UNFINISHED)
        except NoFaceError:
            continue
        yield _transfer(models, source, again, own=True)
        if earlier:
            yield _transfer(models, source, random.choice(earlier), own=False)
        earlier.append(source)
