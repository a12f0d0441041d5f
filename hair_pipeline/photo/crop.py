"""Finds a head in a photo and puts it on the canvas."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError, NoFaceError
from ..imaging import affine
from ..imaging.filters import Size, grow, size_of
from ..imaging.regions import joined
from ..labels import FACE, Label, among
from ..memory import fingerprint
from ..networks.faces import extent
from ..values import Head, Photo
from ..window import Window
from .frame import at_size, canvas_frame, head_pose, onto_canvas, yaw
from .haze import without_backdrop
from .parsing import beyond_jaw, see_beneath, with_brim, with_brows, with_chest, without_whiskers

if TYPE_CHECKING:
    from ..models import Models

OUTSIDE = 0.5  # the canvas's grey where the photo ends
NO_PHOTO = Photo(torch.empty(0))  # for heads in the memory: a photo can be gigabytes
_SMALL_FACE = 80  # photo pixels
_PROFILE = 48  # degrees of yaw, as the landmarks have it
_BOWED = 0.42  # the sine of the pitch
_BESIDE = 12  # canvas pixels from a head within which hair belongs to it


def lift(pixels: Tensor, to_photo: Tensor, device: torch.device, size: Size = canvas.SIZE) -> tuple[Tensor, Tensor]:
    """A [1, 3, H, W] photo on the canvas, and the mask of where it covers the canvas."""
    matrix = at_size(to_photo, size)
    inside = affine.coverage(matrix, size, size_of(pixels), device)
    image = affine.pull(pixels, matrix, size, "bicubic", device).clamp(0, 1)
    return image * inside + OUTSIDE * (1 - inside), inside


def picture_in(head: Head, window: Window, per_cell: int) -> Tensor:
    """A window of the head's canvas, read from its photo."""
    matrix = affine.compose(head.to_photo, window.frame(per_cell))
    return affine.pull(head.photo.pixels, matrix, window.size(per_cell), "bicubic", head.image.device).clamp_(0, 1)


def _territory(labels: Tensor, own: Tensor, others: list[Tensor]) -> Tensor:
    """The map of where hair is this person's: joined to their head and, if to another's too, nearer."""
    where = canvas.positions(canvas.SIZE, labels.device)

    def distance(landmarks: Tensor) -> Tensor:
        offset = where - head_pose(landmarks)[None, :2, 3:, None].to(labels.device)
        return offset[:, :1].hypot(0.6 * offset[:, 1:]) / extent(landmarks)

    mine = distance(own)
    near = torch.ones_like(mine)
    for other in others:
        near = near * (mine < distance(other))
    worn, flesh = grow(among(labels, Label.HAIR, Label.HAT), 4), among(labels, *FACE, Label.EAR)

    def joined_to(part: Tensor) -> Tensor:
        return joined(worn, grow(part, _BESIDE))

    ours = joined_to(flesh.maximum(among(labels, Label.NECK)) * near * (mine < 1.7))
    return ours * near.maximum(1 - joined_to(flesh * (1 - near))) if others else ours


def _notes(landmarks: Tensor, box: Tensor, hair: Tensor) -> tuple[str, ...]:
    notes = []
    if (side := float((box[2:] - box[:2]).max())) < _SMALL_FACE:
        notes.append(f"The face is only {side:.0f} pixels high, so the hair will have little detail.")
    if abs(yaw(landmarks)) > _PROFILE:
        notes.append("The face is nearly in profile, so the hair may not sit well.")
    if abs(float(head_pose(landmarks)[2, 1])) > _BOWED * canvas.CROP / 2:
        notes.append("The head is tipped far up or down, so the hair may not sit well.")
    if hair[..., -2, :].sum() > 20:
        notes.append("The hair reaches below the chest. What lies lower is neither copied nor recoloured.")
    return tuple(notes)


def _crop(models: Models, photo: Photo, faces: list[Tensor], index: int) -> Head:
    to_photo = canvas_frame(faces[index])
    others = [onto_canvas(face, to_photo) for face in faces]
    landmarks = others.pop(index)
    image, inside = lift(photo.pixels, to_photo, models.device)
    tokens = models.backbone(image, inside)
    best = (chances := models.parser(tokens, image).softmax(1)).max(1, keepdim=True)
    labels = (best.indices * inside).byte()
    hands = models.hands(image)
    territory = _territory(labels, landmarks, others) * (hands < 0.5)
    labels = labels.masked_fill(among(labels, Label.HAIR, Label.HAT) > territory, Label.BACKGROUND)
    labels = with_chest(with_brim(labels), image)
    pose = head_pose(landmarks)[None].to(models.device)
    beneath = see_beneath(models.layout, labels, inside, pose, beyond_jaw(landmarks, models.device))
    beneath = with_brows(beneath, labels, landmarks)

    boxes = torch.stack([torch.cat(face[:, :2].aminmax(dim=0)) for face in faces])
    hair = without_backdrop(chances[:, Label.HAIR, None] * territory * inside, labels, image)
    hair = without_whiskers(hair, labels, beneath)
    notes = _notes(landmarks, boxes[index], hair)
    return Head(
        models,
        photo,
        to_photo,
        boxes,
        index + 1,
        landmarks,
        image,
        inside,
        labels,
        beneath,
        hair,
        hands,
        tokens,
        notes,
    )


@torch.no_grad()
def crop_head(models: Models, photo: Photo, face: int | None = None) -> Head:
    """The head of face number `face`, counted from 1 and from the left, or of the largest."""
    key = fingerprint(photo.pixels)
    faces = models.memory.recall(key, lambda: models.faces(photo.pixels))
    if not faces:
        raise NoFaceError("No face was found. Use a photo in which both eyes can be seen.")
    if face is not None and not 1 <= face <= len(faces):
        raise HairError(f"There is no face {face}: {len(faces)} {'was' if len(faces) == 1 else 'were'} found.")
    index = max(range(len(faces)), key=lambda i: extent(faces[i])) if face is None else face - 1
    head = models.memory.recall(
        (key, index, models.device), lambda: replace(_crop(models, photo, faces, index), photo=NO_PHOTO)
    )
    return replace(head, photo=photo)


def mirror_head(head: Head) -> Head | None:
    """The head as a mirror shows it, or None if the landmark model loses the face."""
    image = head.image.flip(3)
    landmarks = head.models.faces.in_crop(canvas.crop_of(image).cpu())
    if landmarks is None:
        return None
    return replace(
        head,
        to_photo=affine.compose(head.to_photo, affine.scaling(-1, 1, canvas.WIDTH)),
        landmarks=landmarks + torch.tensor([canvas.LEFT, canvas.TOP, 0]),
        image=image,
        **{name: getattr(head, name).flip(3) for name in ("inside", "labels", "beneath", "hair", "hands", "tokens")},
    )
