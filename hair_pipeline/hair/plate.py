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


def guessed(objective: Objective, uncovered: Tensor) -> tuple[str, ...]:
    """The note for the user, if the map `uncovered` shows much made-up body."""
    invented = uncovered * objective.head.inside * among(objective.amodal, Label.NECK, Label.CLOTHES)
    return (GUESS,) if invented.sum() > _MUCH else ()


def _opacity(objective: Objective) -> Tensor:
    """The map of the plate's alpha. The painted person is opaque, and the painted background as it is around."""
    head = objective.head
    alpha = opacity_of(head.photo, head.to_photo, head.image.device)
    if alpha_of(head.photo) is None:
        return alpha
    air = among(objective.amodal, Label.BACKGROUND)
    around = fill(alpha, erode(air * head.inside * (objective.removed < 0.02), 6) + 1e-6)
    return around.maximum(smoothstep(blur(1 - air, 2), 0.35, 0.65))


def _painted(models: Models, task: Objective, photo: Tensor, face: bool) -> tuple[Tensor, Patches]:
    """Of a bare `task`, so that it serves under every haircut."""

    def paint() -> tuple[Tensor, Patches]:
        if not task.removed.any():
            return photo, Patches(canvas.positions(canvas.SIZE, photo.device), task.removed, torch.zeros_like(photo))
        return texture_fill(repainted(models.painter, task, photo, face), task)

    key = (_painted, *map(fingerprint, (photo, task.amodal, task.removed)), photo.device)
    return models.memory.recall(key, paint)


def _trimmed(plate: Plate, objective: Objective, trim: Tensor) -> Plate:
    """The plate of a head that has been made smaller, where the map `trim` is 1."""
    if not trim.any() or isinstance(plate.finer, Photo):
        return plate
    rim = dilate(trim, 2) * among(objective.amodal, Label.BACKGROUND) * (objective.removed > 0.02)
    image = underpaint(plate.image, rim, objective.amodal)
    patches = replace(plate.finer, borrowed=plate.finer.borrowed * (1 - rim))
    return replace(plate, image=image, finer=patches)


def _beyond(models: Models, head: Head, plate: Plate) -> Overlay | None:
    """Goes on from the `plate` of the main canvas, and reaches under its rim."""
    if not plate.cover.any() or (wide := wide_head(models, head)) is None:
        return None
    done = canvas.on_wide(torch.ones_like(plate.cover))
    removed = removal(models, wide, keep_hat=True) * (1 - done)
    task, image, finer = Objective.bare(wide, wide.amodal, removed), wide.image, plate.finer
    if isinstance(finer, Patches):
        image, finer = _painted(models, task, image.lerp(canvas.on_wide(plate.image), done), face=False)
    cover = (removed + canvas.on_wide(plate.cover)) * (1 - erode(done, canvas.RIM))
    return bare_overlay(Plate(image, cover, _opacity(task), torch.zeros_like(done), finer), task)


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
        image, patches = _painted(models, task, photo, face=True)
        plate = Plate(image, cover, _opacity(objective), light, patches, notes=guessed(objective, objective.uncovered))
    elif given.size != head.photo.size:
        sizes = (f"{width} x {height}" for height, width in (given.size, head.photo.size))
        raise HairError("The plate is {}, and the source {}. Bring the plate back to the source's size.".format(*sizes))
    else:
        image = photo.lerp(lift(given, head.to_photo, cover.device)[0], cover)
        plate = Plate(image, cover, _opacity(objective), light, replace(given, alpha=None))
    return replace(_trimmed(plate, objective, trim), beyond=_beyond(models, head, plate))
