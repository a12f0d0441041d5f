"""Hands a head to another model, and takes back only its hair."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from . import canvas
from .changes import RETOUCH_SIDES
from .errors import HairError, NoFaceError
from .geometry import off_face
from .hair.removal import removal
from .imaging import affine
from .imaging.filters import Size, blur, dilate, erode, opaque, smoothstep
from .imaging.matching import fitted_map, recoloured, registered
from .imaging.regions import joined
from .labels import DETAILS, FACE, Label, among
from .lifting import flattened, lift, map_of, opacity_of, window_of
from .models import Models, models_for
from .presets import PRESETS
from .stages.blend import working_scale
from .stages.crop import crop_head
from .stages.paste import pasted
from .stages.wiring import expect_face
from .values import Head, Overlay, Photo, Result
from .window import Window

_MULTIPLE = 64  # of a crop's sides, as diffusion models ask
_HAIR, _SEAMS = 0.3, 0.5  # the mask's strengths. On what was made up it is 1
_ROOM = 50  # canvas pixels around old hair in which a model may grow new


@dataclass(frozen=True, eq=False)
class RetouchCrop:
    """What another model gets of a photo. The pictures are on the CPU."""

    image: Tensor  # [1, 3, H, W] in 0..1
    mask: Tensor  # [1, 1, H, W] how freely it may draw
    head: Head
    to_photo: Tensor  # [2, 3] from `image`
    made_up: Tensor  # map: what a transfer uncovered


def _frame(head: Head, mask: Tensor, side: int) -> tuple[Tensor, Size]:
    """An upright crop of about `side` squared pixels around the face and a map: its map to the photo, and its size."""
    window = Window.around(mask.maximum(among(head.labels, *FACE, Label.NECK)) > 0.05, 40)
    rows, columns = affine.footprint(affine.compose(head.to_photo, window.frame(1)), window.size(1), head.photo.size)
    spans = rows.stop - rows.start, columns.stop - columns.start
    height, width = (_MULTIPLE * max(round(span * side / math.sqrt(math.prod(spans)) / _MULTIPLE), 1) for span in spans)
    step = min(spans[0] / height, spans[1] / width)
    left, top = (columns.start + columns.stop - step * width) / 2, (rows.start + rows.stop - step * height) / 2
    return affine.scaling(step, step, left, top), (height, width)


@torch.no_grad()
def crop_for_retouch(
    given: Photo | Result, models: Models | None = None, face: int | None = None, side: int = 1024
) -> RetouchCrop:
    """Of a transfer's result, to mend it, or of a photo, whose haircut the other model then draws by itself."""
    if not RETOUCH_SIDES[0] <= side <= RETOUCH_SIDES[1]:
        raise HairError(f"The crop's size must be from {RETOUCH_SIDES[0]} to {RETOUCH_SIDES[1]}, not {side}.")
    photo = given.photo if isinstance(given, Result) else given
    models = models or models_for(photo)
    head = crop_head(models, photo, face)
    expect_face(head)
    own, bare = removal(models, head, keep_hat=True), among(head.labels, *FACE)
    if isinstance(given, Result):
        hair, made_up = (map_of(part, head) * head.inside for part in (given.hair, given.uncovered))
        hair = hair.maximum(own * _HAIR)
        seams = dilate(hair.round(), 5) - erode(hair.round(), 5)
        mask = (_HAIR * hair).maximum(_SEAMS * seams).maximum(dilate(made_up, 2))
        bare = bare * (1 - dilate(hair.maximum(made_up), 4))
    else:
        made_up = torch.zeros_like(own)
        skull = among(head.amodal, Label.SKIN) * (off_face(head.landmarks, own.device) > 0)
        mask, bare = smoothstep(blur(dilate(own.maximum(skull), _ROOM), 12), 0.5, 0.9), bare * (1 - own) * (1 - skull)
    spared = bare.maximum(dilate(among(head.labels, *DETAILS), 2)).maximum(head.hands)
    mask = blur(mask, 2) * (1 - blur(dilate(spared, 2), 1)) * (1 - spared)

    to_photo, size = _frame(head, mask, side)
    image = affine.pull(flattened(photo), to_photo, size, "bicubic").clamp_(0, 1)
    mask = affine.pull(mask.cpu(), affine.compose(affine.invert(head.to_photo), to_photo), size, padding="zeros")
    return RetouchCrop(image, mask.clamp_(0, 1), head, to_photo, made_up)


def _found_again(models: Models, crop: RetouchCrop, picture: Photo) -> Tensor:
    """The [2, 3] map from the head's canvas to a picture that shows its crop, or its whole photo."""
    faces, head = models.faces(flattened(picture)), crop.head
    if not faces:
        raise NoFaceError("No face was found in the retouched picture, so it cannot be laid on the photo.")
    middle = affine.move(head.to_photo, head.landmarks[:, :2]).mean(0, keepdim=True)
    in_crop = affine.move(affine.invert(crop.to_photo), middle) / torch.tensor(crop.image.shape[:1:-1])
    expected = torch.cat([in_crop, middle / torch.tensor(head.photo.size[::-1])]) * torch.tensor(picture.size[::-1])
    face = min(faces, key=lambda one: float((one[:, :2].mean(0) - expected).norm(dim=1).min()))
    return fitted_map(head.landmarks[:, :2], face[:, :2])


def _hair_in(models: Models, head: Head, image: Tensor, inside: Tensor) -> Tensor:
    """The map of this person's hair in another picture of their canvas."""
    hair = (models.parser(models.backbone(image, inside), image).softmax(1)[:, Label.HAIR, None] > 0.4) * inside
    return hair * joined(dilate(hair, 4), dilate(among(head.amodal, *FACE), 12))


@torch.no_grad()
def stitch_retouch(crop: RetouchCrop, picture: Photo, models: Models | None = None) -> Result:
    """The crop's photo, with the picture's hair and what that uncovers. The picture may be moved, scaled or tinted."""
    head, models = crop.head, models or models_for(picture)
    old = removal(models, head, keep_hat=True).maximum(crop.made_up)
    rough = _found_again(models, crop, picture)
    hair = _hair_in(models, head, *lift(picture, rough, models.device))
    steady = erode(head.inside * (1 - old.maximum(hair)), 8)
    to_picture = registered(flattened(picture), rough, head.image, steady)
    image, inside = lift(picture, to_picture, models.device)
    hair = affine.pull(hair, affine.compose(affine.invert(rough), to_picture), canvas.SIZE).round() * inside

    changed = old.maximum(hair)
    # Stray strands and shadows lie beside the hair. On the face only a narrow seam is taken.
    face = among(head.labels, *FACE)
    cover = blur(dilate(changed, 3), 1.4).maximum(blur(dilate(changed, 10), 3) * (1 - blur(dilate(face, 2), 1.4)))
    spared = (dilate(among(head.labels, *DETAILS), 2) * (1 - hair)).maximum(head.hands)
    cover = smoothstep(cover, 0.05, 0.95) * (1 - blur(dilate(spared, 1), 0.8)) * (1 - spared)
    cover = cover * smoothstep(blur(inside.maximum(1 - head.inside), 3), 0.55, 0.95)

    window, per_cell = Window.around(cover, canvas.CELL), working_scale(head, PRESETS["best"].blend.resolution)
    drawn = window_of(picture, to_picture, window, per_cell, models.device)
    drawn = recoloured(drawn, blur(image, 2), blur(head.image, 2), steady * erode(inside, 8)).clamp_(0, 1)
    opacity = opacity_of(head.photo, head.to_photo, models.device)
    cover, hair, opacity = (window.of(part, per_cell) for part in (cover, blur(hair, 0.8), opacity))
    add = torch.cat([drawn * cover * opacity, 0 * cover], 1)
    return pasted(head, Overlay(opaque(1 - cover.expand_as(drawn)), add, hair * cover, cover * (1 - hair), window))
