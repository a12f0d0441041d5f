"""Finds a head in a photo and puts it on the canvas."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError, NoFaceError
from ..geometry import canvas_frame, head_pose, mirror_landmarks, off_skull, onto_canvas, yaw
from ..hair.headwear import with_headscarf
from ..hair.light import measure_light
from ..hair.parsing import amodal_labels, with_body
from ..hair.posing import HeadFinder, shows_face
from ..imaging import affine
from ..imaging.filters import dilate, resize
from ..imaging.regions import joined
from ..labels import FACE, Label, among
from ..lifting import flattened, lift
from ..memory import fingerprint
from ..models import Models
from ..networks.faces import across, extent
from ..values import NO_PHOTO, Head, Photo

_SMALL_FACE = 80  # photo pixels
_PROFILE = 60  # degrees of yaw
_WORN = 0.12  # the least share of a skull that its own hair covers
_BOWED = 0.42  # the sine of the pitch
_BESIDE = 12  # canvas pixels from a head within which hair belongs to it


def _territory(labels: Tensor, person: Tensor, own: Tensor, others: list[Tensor]) -> Tensor:
    """The map of where hair is this person's: joined to their skin and, if to another's too, nearer."""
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

    skull = (off_skull(head_pose(own), labels.device) < -20).float()  # from behind, no flesh may show
    neck = among(labels, Label.NECK)
    ours = joined_to((flesh.maximum(neck).maximum(skull) * (mine < 1.7)).maximum(neck * (person > 0.5)) * near)
    return ours * near.maximum(1 - joined_to(flesh * (1 - near))) if others else ours


def _notes(landmarks: Tensor, box: Tensor, faceless: bool) -> tuple[str, ...]:
    notes = []
    if (side := float((box[2:] - box[:2]).max())) < _SMALL_FACE:
        notes.append(f"The face is only {side:.0f} pixels high, so the hair will have little detail.")
    if faceless:
        notes.append("No face shows, so the hairline and any fringe are made up.")
    elif abs(yaw(landmarks)) > _PROFILE:
        notes.append("The head is in profile, so its far side is made up.")
    elif abs(float(head_pose(landmarks)[2, 1])) > _BOWED * canvas.CROP / 2:
        notes.append("The head is tipped far up or down, so the hair may not sit well.")
    return tuple(notes)


def _crop(models: Models, photo: Photo, faces: list[Tensor], index: int | None, marked: Tensor | None) -> Head:
    """The head of the face at `index`, or of none of them. `marked` is a mask of its hair."""
    found = HeadFinder(models.backbone, models.parser, models.poser)(
        photo, None if index is None else faces[index], marked
    )
    if found is None:
        raise NoFaceError("No face was found, and no head of hair. Use a photo that shows one clearly.")
    faces = sorted([found, *(face for at, face in enumerate(faces) if at != index)], key=across)
    index = next(at for at, face in enumerate(faces) if face is found)
    to_photo = canvas_frame(found)
    others = [onto_canvas(face, to_photo) for face in faces]
    landmarks = others.pop(index)
    image, inside = lift(photo, to_photo, models.device)
    tokens = models.backbone(image, inside)
    chances, (shoulders, person) = models.parser(tokens, image).softmax(1), models.body(image, inside)
    labels, hands = with_body(chances, person) * inside.byte(), models.hands(image)
    if marked is None:
        territory = _territory(labels, person, landmarks, others) * (hands < 0.5)
        hair = chances[:, Label.HAIR, None] * territory * inside
    else:
        territory = hair = affine.pull(marked, to_photo, canvas.SIZE, device=models.device).round() * inside
        labels = labels.masked_fill(hair > 0, Label.HAIR)
    labels = labels.masked_fill(among(labels, Label.HAIR, Label.HAT) > territory, Label.BACKGROUND)
    labels = with_headscarf(labels, inside, landmarks)
    amodal = amodal_labels(models.layout, labels, inside, landmarks, shoulders)

    boxes = torch.stack([torch.cat(face[:, :2].aminmax(dim=0)) for face in faces])
    notes = _notes(landmarks, boxes[index], not shows_face(labels, landmarks))
    light = measure_light(models.meter, photo, to_photo, image, inside, labels)
    maps = image, inside, labels, amodal, hair, hands
    return Head(photo, to_photo, boxes, index + 1, landmarks, shoulders, *maps, tokens, light, notes)


def _wearer(faces: list[Tensor], marked: Tensor) -> int | None:
    """Which of the faces has the most of a [1, 1, H, W] mask on its head, if any has."""
    shares = []
    for face in faces:
        to_photo = canvas_frame(face)
        skull = off_skull(head_pose(onto_canvas(face, to_photo)), marked.device) < 0
        shares.append(float(affine.pull(marked, to_photo, canvas.SIZE, padding="zeros")[skull].mean()))
    return shares.index(max(shares)) if shares and max(shares) > _WORN else None


@torch.no_grad()
def crop_head(models: Models, photo: Photo, face: int | None = None, hair: Tensor | None = None) -> Head:
    """The head of face number `face`, counted from 1 and from the left, or of the largest.

    `hair` marks the hair, and so the head: a [1, 1, h, w] mask that is stretched over the photo. An empty one is none.
    """
    key = fingerprint(photo.pixels), None if photo.alpha is None else fingerprint(photo.alpha), photo.profile
    faces = models.memory.recall(key, lambda: models.faces(flattened(photo)))
    if face is not None and not 1 <= face <= max(len(faces), 1):
        raise HairError(f"There is no face {face}: {len(faces)} {'was' if len(faces) == 1 else 'were'} found.")
    marked = resize(hair.float().cpu(), photo.size) if hair is not None and hair.any() else None
    if face is not None and faces:
        index: int | None = face - 1
    elif marked is not None:
        index = _wearer(faces, marked)
    else:
        index = max(range(len(faces)), key=lambda i: extent(faces[i]), default=None)
    key_of_head = key, index, None if marked is None else fingerprint(marked), models.device
    head = models.memory.recall(
        key_of_head, lambda: replace(_crop(models, photo, faces, index, marked), photo=NO_PHOTO)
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
        light=replace(head.light, slope=-head.light.slope),
        **{name: getattr(head, name).flip(3) for name in maps},
    )
