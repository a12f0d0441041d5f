"""Works out the shape that a reference's hair takes on another head, and a first flow toward it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..geometry import below_ears, head_pose, lean, off_face, off_skull, skull_pose
from ..imaging.filters import blur, blur_within, dilate, erode, fill, resize, smoothstep
from ..labels import FLESH, Label, among
from ..networks.turner import HAIR, SIZE, UNKNOWN, Turner, View
from ..values import Head
from .attributes import firm_hair

_ALIKE, _TURNED = 10, 22  # degrees between two views
_NAPE = (0, 50)  # canvas pixels below the top of the ears
_HANGING = (120, 60)  # canvas pixels from the skull at which hair below the ears hangs freely, and lies on the head


@dataclass(frozen=True)
class Placed:
    """Maps of the source's canvas, at the turner's size."""

    parts: Tensor  # [1, 3, h, w] probabilities of the turner's parts
    flows: Tensor  # [N, 2, h, w] positions on the reference's canvas
    turned: float  # 0 if the two views are alike, 1 if they are far apart


def view_of(head: Head, labels: Tensor) -> View:
    """The head's pose, with this map of labels."""
    return View(
        labels,
        skull_pose(head.landmarks)[None].to(labels.device),
        labels.new_full((1,), lean(head.to_photo), dtype=torch.float32),
    )


def haircut_view(head: Head) -> View:
    hair = firm_hair(head)
    labels = head.amodal.where(among(head.labels, Label.HAIR) > hair, head.labels).masked_fill(hair > 0, Label.HAIR)
    return view_of(head, labels.masked_fill((head.hands > 0.5) | (erode(head.inside, 3) < 1), UNKNOWN))


def angle_between(first: Head, second: Head) -> Tensor:
    """[] degrees between the ways that they face."""
    ways = [skull_pose(head.landmarks)[:, 2] for head in (first, second)]
    return torch.cosine_similarity(ways[0], ways[1], 0).clamp(-1, 1).acos().rad2deg()


def nearest_view(views: Sequence[Head], source: Head) -> int:
    """Which of several photos of one haircut shows most of the side that the source turns to the camera."""
    return min(range(len(views)), key=lambda index: float(angle_between(views[index], source)))


def _as_it_lies(reference: Head, source: Head) -> Tensor:
    """Where like views need no turner, whose outline is the mean of many: on the head, where the reference shows it."""
    away = off_skull(head_pose(source.landmarks), source.image.device, SIZE)
    away = away.minimum(below_ears(source.landmarks, away.device, SIZE) + _HANGING[1])
    shown = blur(erode(resize(reference.inside * (reference.hands < 0.5), SIZE), 3), 1.4)
    return smoothstep(away, *_HANGING) * shown


def _needed(source: Head) -> Tensor:
    """Where the turner's hair stays in any case: on the sides of this skull, and on its way down to these shoulders."""
    device = source.image.device
    skull = blur(dilate(resize(among(source.amodal, *FLESH), SIZE), 1), 0.8)
    below = smoothstep(below_ears(source.landmarks, device, SIZE), *_NAPE)
    return skull.maximum(below) * smoothstep(off_face(source.landmarks, device, SIZE), -10, 0)


def place(turner: Turner, reference: Head, source: Head) -> Placed:
    logits, flows = turner(haircut_view(reference), view_of(source, source.amodal))
    angle, parts = angle_between(reference, source), logits.softmax(1)
    turned = float(smoothstep(angle, _ALIKE, _TURNED))

    # Seen from behind, it is the head's other half that lies as this one does.
    flows = flows.view(2, 2, *canvas.CELLS).roll(int(angle > 110), 0)[: 1 + (turned > 0)]
    here = canvas.positions(SIZE, parts.device)
    flat = torch.cat([here, torch.cat([canvas.WIDTH - here[:, :1], here[:, 1:]], 1)])[: len(flows)]
    solid = smoothstep(parts[:, HAIR, None], 0.2, 0.6).expand(len(flows), -1, -1, -1) + 1e-6
    shift = fill(blur_within(resize(flows, SIZE) - flat, solid, 3), smoothstep(blur(solid, 1), 0.05, 0.2) + 1e-6)
    flows = flat + blur(shift, 2.5)

    kept = (1 - turned) * _as_it_lies(reference, source)
    flows[:1].lerp_(here, blur(kept, 3))
    hair, own = parts[:, HAIR, None], canvas.sample(blur(firm_hair(reference), 1.4), flows[:1])
    hair.lerp_(own.maximum(hair * _needed(source)), kept)
    return Placed(parts, flows, turned)
