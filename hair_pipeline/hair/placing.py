"""Works out the shape that a reference's hair takes on another head, and a first flow toward it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..imaging import affine
from ..imaging.filters import blur, blur_within, fill, grow, ramp, resize, resize_labels, signed_distance
from ..labels import FACE, Label, among
from ..networks.turner import EAR, EMPTY, HAIR, SIZE, clues, mirrored, parts_of, project
from ..photo.frame import head_pose
from ..values import Head
from .completion import complete_labels

STEP = canvas.WIDTH / SIZE[1]  # canvas pixels in one pixel of the maps here
_OUTLINE = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 379, 152, 150, 172, 58, 132, 93, 234]
_OUTLINE += [127, 162, 21, 54, 103, 67, 109, 70, 105, 107, 336, 334, 300]
_FACE_FIT = 0.7  # how far the hair follows a wider or longer face; the rest is made up at its inner edge


@dataclass(frozen=True)
class Placed:
    """Maps of the source's canvas, at the turner's size."""

    parts: Tensor  # [1, 4, h, w] probabilities of the turner's parts
    flows: Tensor  # [N, 2, h, w] positions on the reference's canvas
    turned: float  # 0 if the two views are alike, 1 if the shape is all the turner's


def _lean(head: Head) -> float:
    """Canvas pixels across for each one down, along the photo's vertical. A head tilted far has tilted its body too."""
    x, y = affine.invert(head.to_photo)[:, 1].tolist()
    angle = math.atan2(x, y)
    return angle * math.exp(-((angle / 0.5) ** 4))


def _fitted_positions(reference: Head, source: Head, poses: Tensor) -> Tensor:
    """[1, 2, h, w]: for each place on the source, the same place on the reference's head in the source's pose."""
    where = canvas.positions(SIZE, source.image.device)
    local = (reference.landmarks[_OUTLINE] - poses[0, :, 3]) @ poses[0, :, :3] / (canvas.CROP / 2) ** 2
    anchors = source.landmarks[_OUTLINE, :2]
    shifts = (local @ poses[1, :2, :3].T + poses[1, :2, 3] - anchors).to(where.device)
    nearness = (where - anchors.to(where.device)[:, :, None, None]).square().sum(1).div(30**2).add(1).pow(-2)
    shift = torch.einsum("nhw,nc->chw", nearness / (nearness.sum(0) + 0.02), shifts)
    hanging = torch.nn.functional.softplus(where[:, 1:] - 250, 0.05) * 0.7 * (_lean(reference) - _lean(source))
    return where + _FACE_FIT * shift + torch.cat([hanging, 0 * hanging], 1)


def place(reference: Head, source: Head) -> Placed:
    device = source.image.device
    poses = torch.stack([head_pose(reference.landmarks), head_pose(source.landmarks)])
    facing = poses[:, :, 2] / (canvas.CROP / 2)
    angle = (facing[0] - facing[1]) * torch.tensor([1, 0.5, 1])  # the landmarks overrate pitch
    turned = float(ramp(angle.norm().rad2deg(), 14, 30))
    at = _fitted_positions(reference, source, poses)
    pose, new_pose = poses.to(device).split(1)

    labels = complete_labels(resize_labels(reference.labels, SIZE), resize_labels(reference.inside, SIZE))
    drawn = reference.models.turner(clues(labels), pose, new_pose, resize(at, canvas.CELLS))
    parts, surface = resize(drawn.parts, SIZE, sharp=True).clamp(0, 1), resize(drawn.surface, SIZE)
    solid = ramp(parts[:, HAIR, None], 0.2, 0.6).maximum(0.2 * (1 - parts[:, EMPTY, None])) * (at[:, 1:] < 340)

    def flow(points: Tensor, flat: Tensor, share: float) -> Tensor:
        shift = project(pose, points)[:, :2] - flat
        return flat + share * blur(fill(blur_within(shift, solid, 3), ramp(blur(solid, 1), 0.05, 0.2)), 2.5)

    own = flow(surface, at, 0.5 + 0.5 * turned)
    seen = canvas.sample(parts_of(labels), own)
    if not turned:
        return Placed(seen, own, turned)
    twin = flow(mirrored(surface), torch.cat([canvas.WIDTH - at[:, :1], at[:, 1:]], 1), 1)
    return Placed(blur(seen, 0.8).lerp(parts, turned), torch.cat([own, twin]), turned)


def always_in_front(source: Head) -> Tensor:
    """The map of what no hair covers."""
    return grow(among(source.labels, Label.FEATURE), 2).maximum(among(source.labels, Label.GLASSES))


def fit_to_head(parts: Tensor, source: Head) -> tuple[Tensor, Tensor, Tensor]:
    """Close the gaps between placed `parts` and the source's head. Returns a `Warp`'s hair, clear and front."""
    where = canvas.positions(SIZE, parts.device)
    hair, empty = ((parts[:, part, None] > 0.5).float() for part in (HAIR, EMPTY))
    to_hair, to_empty = (-STEP * signed_distance(torch.cat([hair, empty], 1))).split(1, 1)
    background = resize(among(source.beneath, Label.BACKGROUND), SIZE)
    # Where the reference's ear, cheek or shoulder hid its hair and the source has none, the hair goes on.
    hidden = (1 - empty) * background * (to_hair < to_empty) * (to_hair < 45)
    # And a scalp that the photo shows must not stick out of it.
    above_ears = where[:, 1:] < float(source.landmarks[[127, 356], 1].min()) - 12
    scalp = grow(resize(among(source.labels, *FACE), SIZE), 1) * grow(empty, 1) * above_ears * (to_hair < 20)
    shape = parts[:, HAIR, None].maximum(hidden).maximum(scalp)
    shape = ramp(resize(blur(shape, 0.7), canvas.SIZE, sharp=True), 0.35, 0.65)

    shown_ear = resize(blur(grow((parts[:, EAR, None] > 0.3).float(), 2), 1), canvas.SIZE)
    front = (among(source.beneath, Label.EAR) * ramp(shown_ear, 0.3, 0.6)).maximum(always_in_front(source))
    return shape, resize(empty, canvas.SIZE) * (1 - shape), blur(front, 0.8)
