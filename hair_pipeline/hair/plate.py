"""Makes the clean plate: the source without its old hair."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging.colour import shading
from ..imaging.filters import blur, dilate, erode, fill, smoothstep
from ..labels import FLESH, Label, among
from ..lifting import alpha_of, lift, opacity_of
from ..memory import fingerprint
from ..models import Models
from ..networks.painter import underpaint
from ..values import Head, Objective, Overlay, Patches, Photo, Plate
from .beyond import wide_head
from .enlarging import bare_overlay
from .painting import repainted
from .removal import old_hair, removal
from .texture_fill import texture_fill

_THIN = 4  # canvas pixels from its middle to its edge
_MUCH = 9000  # canvas pixels of made-up body, about half a face
GUESS = (
    "The old hair hid much of the neck and clothes, so those are a guess. A photo with the hair tied back does better."
)


def _opacity(objective: Objective) -> Tensor:
    """The map of the plate's alpha. The painted person is opaque, and the painted background as it is around."""
    head = objective.head
    alpha = opacity_of(head.photo, head.to_photo, head.image.device)
    if alpha_of(head.photo) is None:
        return alpha
    air = among(objective.amodal, Label.BACKGROUND)
    around = fill(alpha, erode(air * head.inside * (objective.removed < 0.02), 6) + 1e-6)
    return around.maximum(smoothstep(blur(1 - air, 2), 0.35, 0.65))


def _plate(models: Models, task: Objective, photo: Tensor, light: Tensor, face: bool) -> Plate:
    """Of a bare `task`, so that it serves under every haircut."""

    def paint() -> tuple[Tensor, Patches]:
        if not task.removed.any():
            return photo, Patches(canvas.positions(canvas.SIZE, photo.device), task.removed, torch.zeros_like(photo))
        return texture_fill(repainted(models.painter, task, photo, face), task)

    key = (_plate, *map(fingerprint, (photo, task.amodal, task.removed)), photo.device)
    image, patches = models.memory.recall(key, paint)
    return Plate(image, task.removed, _opacity(task), light, patches)


def _trimmed(plate: Plate, objective: Objective, trim: Tensor) -> Plate:
    """The plate of a head that has been made smaller, where the map `trim` is 1."""
    if not trim.any() or isinstance(plate.finer, Photo):
        return plate
    rim = dilate(trim, 2) * among(objective.amodal, Label.BACKGROUND) * (objective.removed > 0.02)
    image = underpaint(plate.image, rim, objective.amodal)
    patches = replace(plate.finer, borrowed=plate.finer.borrowed * (1 - rim))
    return replace(plate, image=image, opacity=_opacity(objective), finer=patches)


def _beyond(models: Models, head: Head, plate: Plate) -> Overlay | None:
    """Goes on from the `plate` of the main canvas, and reaches under its rim."""
    if not plate.cover.any() or (wide := wide_head(models, head)) is None:
        return None
    done = canvas.on_wide(torch.ones_like(plate.cover))
    removed = removal(models, wide, keep_hat=True) * (1 - done)
    task, unlit = Objective.bare(wide, wide.amodal, removed), torch.zeros_like(done)
    if isinstance(plate.finer, Photo):
        rest = Plate(wide.image, removed, _opacity(task), unlit, plate.finer)
    else:
        rest = _plate(models, task, wide.image.lerp(canvas.on_wide(plate.image), done), unlit, face=False)
    cover = (removed + canvas.on_wide(plate.cover)) * (1 - erode(done, canvas.RIM))
    return bare_overlay(replace(rest, cover=cover), task)


def paint_plate(models: Models, objective: Objective, given: Photo | None = None) -> Plate:
    """The source without its old hair and the shadow of that. A `given` photo shows what the hair hid."""
    head, cover = objective.head, objective.removed
    # A haircut may shave a little off the guess at the skull. Only a broader change needs a painting of its own.
    other = (objective.amodal != head.amodal).float()
    trim = other * among(objective.amodal, Label.BACKGROUND) * (1 - dilate(erode(other, _THIN), 2 * _THIN))
    task = Objective.bare(head, head.amodal.where(trim > 0, objective.amodal), cover)
    light = old_hair(models, head).shadow * cover.any()
    photo = (head.image * shading(light, blur(among(task.amodal, *FLESH), 1))).clamp_max_(1)
    if given is None:
        invented = (objective.uncovered * head.inside * among(objective.amodal, Label.NECK, Label.CLOTHES)).sum()
        plate = _plate(models, task, photo, light, face=True)
        plate = replace(plate, notes=(GUESS,) if invented > _MUCH else ())
    elif given.size != head.photo.size:
        sizes = (f"{width} x {height}" for height, width in (given.size, head.photo.size))
        raise HairError("The plate is {}, and the source {}. Bring the plate back to the source's size.".format(*sizes))
    else:
        image = photo.lerp(lift(given, head.to_photo, cover.device)[0], cover)
        plate = Plate(image, cover, _opacity(objective), light, replace(given, alpha=None))
    return replace(_trimmed(plate, objective, trim), beyond=_beyond(models, head, plate))
