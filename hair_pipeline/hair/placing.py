"""Works out the shape that a reference's hair takes on another head, and a first flow toward it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging import affine
from ..imaging.filters import blur, blur_within, fill, grow, ramp, resize, resize_labels, shrink, signed_distance
from ..labels import FACE, Label, among
from ..networks.turner import EAR, EMPTY, HAIR, SIZE, clues, mirrored, parts_of, project
from ..photo.frame import head_pose
from ..values import Head
from .completion import complete_labels
from .matte import firm_hair

STEP = canvas.WIDTH / SIZE[1]  # canvas pixels in one pixel of the maps here
_EAR_SHOWN = 0.22  # the share of an ear that must show for it to stay in front of the hair
_NAPE = 285  # canvas height to which hair may reach unseen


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


def _hanging(reference: Head, source: Head) -> Tensor:
    """[1, 2, h, w] canvas positions, sheared below the ears so that long hair hangs as the source's photo has it."""
    x, y = canvas.positions(SIZE, source.image.device).split(1, 1)
    lean = F.softshrink(torch.tensor(_lean(reference) - _lean(source)), 0.05).item()  # less is the landmarks' noise
    return torch.cat([x + F.softplus(y - 250, 0.05) * 0.8 * lean, y], 1)


def place(reference: Head, source: Head) -> Placed:
    device = source.image.device
    poses = torch.stack([head_pose(reference.landmarks), head_pose(source.landmarks)])
    facing = poses[:, :, 2] / (canvas.CROP / 2)
    angle = (facing[0] - facing[1]) * torch.tensor([1, 0.5, 1])  # the landmarks overrate pitch
    turned = float(ramp(angle.norm().rad2deg(), 7, 22))
    at = _hanging(reference, source)
    pose, new_pose = poses.to(device).split(1)

    labels = reference.beneath.where(among(reference.labels, Label.HAIR) > firm_hair(reference), reference.labels)
    half = (2 * SIZE[0], 2 * SIZE[1])
    labels = complete_labels(resize_labels(labels, half), resize_labels(reference.inside, half))
    lying = resize(parts_of(labels), SIZE)
    if not turned:
        return Placed(canvas.sample(lying, at), at, turned)

    drawn = reference.models.turner(clues(labels), pose, new_pose, resize(at, canvas.CELLS))
    parts, surface = resize(drawn.parts, SIZE, sharp=True).clamp(0, 1), resize(drawn.surface, SIZE)
    solid = ramp(parts[:, HAIR, None], 0.2, 0.6).maximum(0.2 * (1 - parts[:, EMPTY, None])) * (at[:, 1:] < 340)

    def flow(points: Tensor, flat: Tensor, share: float) -> Tensor:
        shift = project(pose, points)[:, :2] - flat
        return flat + share * blur(fill(blur_within(shift, solid, 3), ramp(blur(solid, 1), 0.05, 0.2)), 2.5)

    own = flow(surface, at, turned)
    # The turner has seen many ponytails hide behind a neck. Hair that is not seen to hang is taken to be short.
    rows = (lying[:, HAIR, None].sum(3, keepdim=True) > 1).float()
    height = canvas.positions((SIZE[0], 1), device)[:, 1:]
    doubt = parts[:, HAIR, None] * ramp(at[:, 1:] - ((rows * height).amax() + 10).clamp_min(_NAPE), 0, 30)
    parts[:, HAIR, None] -= doubt
    parts[:, EMPTY, None] += doubt
    twin = flow(mirrored(surface), torch.cat([canvas.WIDTH - at[:, :1], at[:, 1:]], 1), 1)
    return Placed(blur(canvas.sample(lying, own), 0.8).lerp(parts, turned), torch.cat([own, twin]), turned)


def always_in_front(source: Head) -> Tensor:
    """The map of what no hair covers."""
    face = grow(among(source.labels, Label.FEATURE), 2).maximum(among(source.labels, Label.GLASSES))
    return face.maximum(source.hands)


def _ears_in_front(shown: Tensor, ears: Tensor) -> Tensor:
    """The rows of the source's `ears` that stay in front, since much of the reference's ear is `shown` there."""
    halves = []
    for theirs, ours in zip(shown.chunk(2, 3), ears.chunk(2, 3), strict=True):
        theirs = theirs * grow(ours, 7)
        share = theirs.sum() / ours.sum().clamp_min(1)
        below_top = (theirs.sum(3, keepdim=True) > 0.8).float().cummax(2).values
        halves.append(ours * (share > _EAR_SHOWN) * below_top.maximum((share > 3 * _EAR_SHOWN).float()))
    return torch.cat(halves, 3)


def fit_to_head(placed: Placed, reference: Head, source: Head) -> tuple[Tensor, Tensor, Tensor]:
    """Close the gaps between placed hair and the source's head. Returns a `Warp`'s hair, clear and front."""
    parts = placed.parts
    height = canvas.positions(SIZE, parts.device)[:, 1:]
    hair, empty = ((parts[:, part, None] > 0.5).float() for part in (HAIR, EMPTY))
    to_hair, to_empty = (-STEP * signed_distance(torch.cat([hair, empty], 1))).split(1, 1)
    background, ears = (resize(among(source.beneath, part), SIZE) for part in (Label.BACKGROUND, Label.EAR))
    in_front = _ears_in_front(ramp(parts[:, EAR, None], 0.1, 0.5), ears)
    # Where the reference's ear, cheek or shoulder hid its hair and the source has none, the hair goes on.
    bare = grow(background, 1).maximum(ears).maximum(parts[:, EAR, None] * (1 - grow(in_front, 6)))
    hidden = (1 - empty) * bare * (to_hair <= to_empty) * (to_hair < 45 - 25 * placed.turned)
    # The scalp must not stick out of it, nor may the rim of a covered ear.
    skull = resize(among(source.labels, *FACE).maximum(shrink(among(source.beneath, *FACE), 8)), SIZE)
    ear_top = float(source.landmarks[[127, 356], 1].min())
    scalp = grow(skull, 1) * grow(empty, 1) * (height < ear_top - 12) * (to_hair < 20)
    rim = grow(ears - in_front, 1) * ramp(blur_within(hair, ears + 1e-4, 3), 0.4, 0.5) * (1 - grow(in_front, 2))
    shape = parts[:, HAIR, None].maximum(hidden).maximum(scalp).maximum(rim)
    head = shape.maximum(1 - background)
    shape = shape.maximum(
        shrink(grow(head, 1), 1) * background * grow(shape, 1) * grow(1 - background, 1)
    )  # no chink between hair and head
    if placed.turned:  # the turner draws hair a little thin, and breaks locks that fall past the far cheek
        shape = shape.lerp(grow(shape, 1), 0.75 * placed.turned * background)
        closed = -F.max_pool2d(-F.max_pool2d(grow(shape, 1), (25, 1), 1, (12, 0)), (25, 1), 1, (12, 0))
        beside_face = grow(resize(among(source.beneath, Label.FEATURE), SIZE), 12)
        shape = shape.maximum(shrink(closed, 1) * background * beside_face)
    shape = ramp(resize(blur(shape, 0.7), canvas.SIZE, sharp=True), 0.35, 0.65)

    # Cheeks stay in front, unless this hair falls over its own face there.
    over_face = resize(reference.hair * shrink(among(reference.beneath, *FACE), 3), SIZE)
    over_face = torch.stack([canvas.sample(over_face, flow) for flow in placed.flows.split(1)]).amax(0)
    cheeks = resize(ramp(height, ear_top + 5, ear_top + 30) * (1 - blur(grow(over_face, 3), 1.4)), canvas.SIZE)
    front = shrink(1 - among(source.beneath, Label.BACKGROUND), 1) * among(source.beneath, Label.EAR)
    front = front * ramp(resize(blur(grow(in_front, 1), 1), canvas.SIZE), 0.3, 0.7)
    front = front.maximum(ramp(cheeks, 0.4, 0.8) * shrink(among(source.labels, *FACE), 1))
    return shape, resize(empty, canvas.SIZE) * (1 - shape), blur(front.maximum(always_in_front(source)), 0.8)
