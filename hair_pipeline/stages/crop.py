"""Finds a head in a photo and puts it on the canvas."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError, NoFaceError
from ..geometry import canvas_frame, head_pose, mirror_landmarks, onto_canvas, yaw
from ..hair.headwear import with_headscarf
from ..hair.light import measure_light
from ..hair.parsing import amodal_labels
from ..imaging import affine
from ..imaging.filters import dilate
from ..imaging.regions import joined
from ..labels import FACE, Label, among
from ..lifting import flattened, lift
from ..memory import fingerprint
from ..models import Models
from ..networks.faces import extent
from ..values import NO_PHOTO, Head, Photo

_SMALL_FACE = 80  # photo pixels
_PROFILE = 48  # degrees of yaw, as the landmarks have it
_BOWED = 0.42  # the sine of the pitch
_BESIDE = 12  # canvas pixels from a head within which hair belongs to it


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
    worn, flesh = dilate(among(labels, Label.HAIR, Label.HAT), 4), among(labels, *FACE, Label.EAR)

    def joined_to(part: Tensor) -> Tensor:
        return joined(worn, dilate(part, _BESIDE))

    ours = joined_to(flesh.maximum(among(labels, Label.NECK)) * near * (mine < 1.7))
    return ours * near.maximum(1 - joined_to(flesh * (1 - near))) if others else ours


def _notes(landmarks: Tensor, box: Tensor) -> tuple[str, ...]:
    notes = []
    if (side := float((box[2:] - box[:2]).max())) < _SMALL_FACE:
        notes.append(f"The face is only {side:.0f} pixels high, so the hair will have little detail.")
    if abs(yaw(landmarks)) > _PROFILE:
        notes.append("The face is nearly in profile, so the hair may not sit well.")
    if abs(float(head_pose(landmarks)[2, 1])) > _BOWED * canvas.CROP / 2:
        notes.append("The head is tipped far up or down, so the hair may not sit well.")
    return tuple(notes)


def _crop(models: Models, photo: Photo, faces: list[Tensor], index: int) -> Head:
    to_photo = canvas_frame(faces[index])
    others = [onto_canvas(face, to_photo) for face in faces]
    landmarks = others.pop(index)
    image, inside = lift(photo, to_photo, models.device)
    tokens = models.backbone(image, inside)
    best = (chances := models.parser(tokens, image).softmax(1)).max(1, keepdim=True)
    labels = (best.indices * inside).byte()
    hands = models.hands(image)
    territory = _territory(labels, landmarks, others) * (hands < 0.5)
    labels = labels.masked_fill(among(labels, Label.HAIR, Label.HAT) > territory, Label.BACKGROUND)
    labels = with_headscarf(labels, inside, landmarks)
    shoulders = models.shoulders(image, inside)
    amodal = amodal_labels(models.layout, labels, inside, landmarks, shoulders)

    boxes = torch.stack([torch.cat(face[:, :2].aminmax(dim=0)) for face in faces])
    hair = chances[:, Label.HAIR, None] * territory * inside
    notes = _notes(landmarks, boxes[index])
    light = measure_light(photo, to_photo, image, inside, labels)
    return Head(
        photo,
        to_photo,
        boxes,
        index + 1,
        landmarks,
        shoulders,
        image,
        inside,
        labels,
        amodal,
        hair,
        hands,
        tokens,
        light,
        notes,
    )


@torch.no_grad()
def crop_head(models: Models, photo: Photo, face: int | None = None) -> Head:
    """The head of face number `face`, counted from 1 and from the left, or of the largest."""
    key = fingerprint(photo.pixels), None if photo.alpha is None else fingerprint(photo.alpha), photo.profile
    faces = models.memory.recall(key, lambda: models.faces(flattened(photo)))
    if not faces:
        raise NoFaceError("No face was found. Use a photo in which both eyes can be seen.")
    if face is not None and not 1 <= face <= len(faces):
        raise HairError(f"There is no face {face}: {len(faces)} {'was' if len(faces) == 1 else 'were'} found.")
    index = max(range(len(faces)), key=lambda i: extent(faces[i])) if face is None else face - 1
    head = models.memory.recall(
        (key, index, models.device), lambda: replace(_crop(models, photo, faces, index), photo=NO_PHOTO)
    )
    return replace(head, photo=photo)


def mirror_head(head: Head) -> Head:
    """The head as a mirror shows it."""
    maps = ("image", "inside", "labels", "amodal", "hair", "hands", "tokens")
    flip = affine.scaling(-1, 1, canvas.WIDTH)
    return replace(
        head,
        to_photo=affine.compose(head.to_photo, flip),
        landmarks=mirror_landmarks(head.landmarks),
        shoulders=affine.move(flip, head.shoulders.flip(0)),
        **{name: getattr(head, name).flip(3) for name in maps},
    )
