"""Works out the shape that a reference's hair takes on another head, and a first flow toward it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..geometry import ear_top, head_pose, level, pitch
from ..imaging.filters import blur, blur_within, dilate, erode, fill, resize, resize_labels, smoothstep
from ..labels import FACE, Label, among
from ..networks.turner import EMPTY, HAIR, SIZE, Turner, clues, mirrored, parts_of, project
from ..values import Head
from .attributes import firm_hair
from .completion import complete_labels

_TEMPLES = [234, 127, 162, 21, 454, 356, 389, 251]  # landmarks on the left, then on the right
_PALM = 35  # canvas pixels: hair goes on behind a hand that lies in it, across twice this
_NAPE = 285  # canvas height to which hair may reach unseen


@dataclass(frozen=True)
class Placed:
    """Maps of the source's canvas, at the turner's size."""

    parts: Tensor  # [1, 4, h, w] probabilities of the turner's parts
    flows: Tensor  # [N, 2, h, w] positions on the reference's canvas
    turned: float  # 0 if the two views are alike, 1 if the shape is all the turner's


def _lean(head: Head) -> float:
    """Canvas pixels across for each one down, along the photo's vertical. A head tilted far has tilted its body too."""
    angle = -level(head.to_photo)
    return angle * math.exp(-((angle / 0.5) ** 4))


def _hanging(reference: Head, source: Head) -> Tensor:
    """[1, 2, h, w] canvas positions, sheared below the ears so that long hair hangs as the source's photo has it."""
    x, y = canvas.positions(SIZE, source.image.device).split(1, 1)
    lean = F.softshrink(torch.tensor(_lean(reference) - _lean(source)), 0.05).item()  # less is the landmarks' noise
    return torch.cat([x + F.softplus(y - 250, 0.05) * 0.8 * lean, y], 1)


def _noticed(difference: Tensor, noise: float) -> float:
    return float(difference * smoothstep(difference.abs(), noise, 2 * noise))


def _resized(at: Tensor, reference: Head, source: Head, turned: float) -> Tensor:
    """[1, 2, h, w] canvas positions, moved so that the hair is as wide as the source's skull. Canvases are scaled by
    the eyes and mouth, which say little of that. Small differences are the landmarks' noise."""
    theirs, ours = (head.landmarks[_TEMPLES].view(2, -1, 3).mean(1) for head in (reference, source))
    wider = _noticed(theirs.diff(dim=0).norm() / ours.diff(dim=0).norm() - 1, 0.05) * (1 - turned)
    aside = _noticed((theirs - ours)[:, 0].mean(), 3) * (1 - turned)
    x, y = at.split(1, 1)
    across, above = x - float(ours[:, 0].mean()), F.softplus(ear_top(source.landmarks) - y, 0.1)
    return torch.cat([x + across * wider + aside, y - above * wider / 2], 1)


def _poses(reference: Head, source: Head) -> Tensor:
    """[2, 3, 4] poses. Half of what the landmarks give as a difference in pitch is a difference between the faces."""
    theirs, ours = head_pose(reference.landmarks), head_pose(source.landmarks)
    tip = (pitch(theirs) - pitch(ours)) / 2
    ours[:, 1:3] = ours[:, 1:3] @ torch.tensor([[math.cos(tip), -math.sin(tip)], [math.sin(tip), math.cos(tip)]])
    ours[1, 3] = (ours[1, 3] + theirs[1, 3]) / 2
    return torch.stack([theirs, ours])


def _evened(parts: Tensor, pose: Tensor, at: Tensor) -> Tensor:
    """Seen from the front, what the reference shows hanging on one side hangs on both."""
    x, y = canvas.positions(SIZE, parts.device).split(1, 1)
    twins = canvas.sample(parts, torch.cat([2 * pose[0, 3] - x, y], 1))
    frontal = float(smoothstep(pose[0, 2].abs() / (canvas.CROP / 2), 0.2, 0.1))
    return parts.lerp(twins, frontal / 2 * smoothstep(at[:, 1:], 200, 240))


def _no_longer(parts: Tensor, lying: Tensor, at: Tensor) -> Tensor:
    """The turner has seen many ponytails hide behind a neck. Hair that is not seen to hang is taken to be short."""
    rows = (lying[:, HAIR, None].sum(3, keepdim=True) > 1).float()
    lowest = (rows * canvas.positions((SIZE[0], 1), parts.device)[:, 1:]).amax()
    doubt = parts[:, HAIR, None] * smoothstep(at[:, 1:] - (lowest + 10).clamp_min(_NAPE), 0, 30)
    parts = parts.clone()
    parts[:, HAIR, None] -= doubt
    parts[:, EMPTY, None] += doubt
    return parts


def place(turner: Turner, reference: Head, source: Head) -> Placed:
    device = source.image.device
    poses = _poses(reference, source)
    facing = poses[:, :, 2] / (canvas.CROP / 2)
    angle = facing[0] - facing[1]
    turned = float(smoothstep(angle.norm().rad2deg(), 7, 22))
    at = _resized(_hanging(reference, source), reference, source, turned)
    pose, new_pose = poses.to(device).split(1)

    labels = reference.amodal.where(among(reference.labels, Label.HAIR) > firm_hair(reference), reference.labels)
    hand = dilate(reference.hands, 8) * (1 - among(reference.amodal, *FACE))
    labels = labels.masked_fill(hand * erode(dilate(firm_hair(reference), _PALM), _PALM) > 0.5, Label.HAIR)
    half = (2 * SIZE[0], 2 * SIZE[1])
    labels = complete_labels(resize_labels(labels, half), resize_labels(reference.inside, half))
    lying = resize(parts_of(labels), SIZE)
    if not turned:
        return Placed(canvas.sample(lying, at), at, turned)

    drawn = turner(clues(labels), pose, new_pose, resize(at, canvas.CELLS))
    parts, surface = resize(drawn.parts, SIZE, sharp=True).clamp(0, 1), resize(drawn.surface, SIZE)
    solid = smoothstep(parts[:, HAIR, None], 0.2, 0.6).maximum(0.2 * (1 - parts[:, EMPTY, None])) * (at[:, 1:] < 340)

    def flow(points: Tensor, flat: Tensor, share: float) -> Tensor:
        shift = project(pose, points)[:, :2] - flat
        return flat + share * blur(fill(blur_within(shift, solid, 3), smoothstep(blur(solid, 1), 0.05, 0.2)), 2.5)

    own = flow(surface, at, turned)
    twin = flow(mirrored(surface), torch.cat([canvas.WIDTH - at[:, :1], at[:, 1:]], 1), 1)
    parts = _no_longer(_evened(parts, poses[1], at), lying, at)
    # Hair that lies on the chest stays there when the head turns.
    draped = lying[:, HAIR, None] * resize(among(reference.amodal, Label.CLOTHES, Label.NECK), SIZE)
    draped = smoothstep(blur(canvas.sample(draped, own), 7), 0.03, 0.2) * smoothstep(at[:, 1:], 290, 350)
    parts = blur(canvas.sample(lying, own), 0.8).lerp(parts, turned * (1 - draped))
    return Placed(parts, torch.cat([own, twin]), turned)
