"""Grows one haircut on several figures, and draws each as labels on the canvas."""

from dataclasses import dataclass
from random import gauss, random

import torch
import torch.nn.functional as F
from torch import Tensor

from ... import canvas
from ...geometry import canvas_frame, lean, posed, rotation
from ...imaging import affine
from ...imaging.filters import blur, dilate, erode, smoothstep
from ...labels import Label
from ...networks.turner import RAYS, SIZE
from .figures import SOLID, Figure, depth_of, pushed_out
from .haircuts import Haircut

_STEPS, _POINTS = 18, 36  # along a strand: as it grows, and as it is drawn
_UNIT = canvas.CROP / 2
_SKIN_DEEP = 8  # canvas pixels: hair this far under a surface still shows, since the ellipsoids are rough


def _clear_of_face(points: Tensor, cut: Haircut) -> Tensor:
    peak, top, width, depth = cut.opening
    x, y, z = points.split(1, 2)
    down = ((y - top) / depth).clamp(0, 1)
    half = width * (down * (2 - down)).sqrt() * (1 - 0.3 * smoothstep(y, 0.3, 1))
    lacking = (half - cut.side * (x - peak * (1 - down))).clamp_min(0) * (z < 0) * (y > top) * (y < 1.3)
    behind_ear = (smoothstep(y, -0.5, -0.15) - 0.68 - z).clamp_min(0) * cut.tucked * (y < 0.4) * (x.abs() > 0.35)
    beside = (cut.cheek - 0.6 * smoothstep(y, -0.1, -0.7) - z).clamp_min(0) * cut.side.abs() * (y < 0.7)
    return torch.cat([x + cut.side * lacking, y, z + behind_ear.maximum(beside)], 2)


def grow(cut: Haircut, figures: list[Figure], winds: Tensor) -> Tensor:
    """[F, N, 3] points of the hair on each figure, the first in calm air. `winds` is [F, 3], in the body's space."""
    centres, shapes = (torch.stack([getattr(one, name)[SOLID] for one in figures]) for name in ("centres", "shapes"))
    axes, step = torch.stack([one.axes for one in figures]), cut.length / _STEPS
    down, back, winds = axes[:, 1:2], axes[:, 2:], winds[:, None] @ axes
    points, comb = [cut.roots.expand(len(figures), -1, -1)], F.normalize(cut.comb)
    way = comb
    for index in range(_STEPS):
        done, here = step * (index + 0.5), points[-1]
        low = smoothstep(here[..., 1:2], 0.1, 0.7)
        fall = down + winds * low - 0.7 * cut.forward * back * low * smoothstep(here[..., 1:2], 1.7, 1.2)
        way = F.normalize(0.5 * way + comb.lerp(fall, 1 - (-done / cut.stiff).exp()), dim=2)
        room = cut.room * (done / 0.12).clamp_max(1) * (1 - 0.4 * low)
        room = room + cut.flare * 4 * cut.room * (here[..., 1:2] + 0.7).clamp(0, 1.4)
        there = pushed_out(_clear_of_face(here + step * way, cut), centres, shapes, room)
        way = F.normalize(there - here, dim=2)
        points.append(there)
    strands = torch.stack(points, 2)

    # It is cut on the first figure, and each strand keeps that length on the others.
    over = (strands[0, :, :, 1] - cut.hem).cummax(1).values
    ends = (-over[:, :-1] / over.diff(dim=1).clamp_min(1e-6)).clamp(0, 1).sum(1, keepdim=True)
    along = ends * torch.linspace(0, 1, _POINTS)
    strands = (1 - (along[..., None] - torch.arange(_STEPS + 1)).abs()).clamp_min(0) @ strands
    travelled = (along * step)[..., None]
    phase = cut.roots @ (5 * torch.randn(3, 3))  # neighbours curl together
    waves = (phase[:, None] + travelled * (4 + 10 * random())).sin()
    return (strands + (cut.curl + 0.012) * (travelled / 0.3).clamp_max(1) * waves).flatten(1, 2)


@dataclass(frozen=True)
class Drawn:
    """A grown head on the canvas."""

    labels: Tensor  # [1, 1, *SIZE]
    bare: Tensor  # the same without the hair
    pose: Tensor  # [3, 4]
    lean: float
    rays: Tensor  # [M] the turner's ray for each point of the hair's visible surface
    shown: Tensor  # [M] which points those are


def _cells(points: Tensor, side: int) -> Tensor:
    x, y = (points[:, :2] * (side / canvas.WIDTH)).long().clamp_(0, side - 1).T
    return y * side + x


def draw(cut: Haircut, figure: Figure, points: Tensor, face: Tensor, yaw: float) -> Drawn:
    """A figure and the [N, 3] points of its hair, with the head seen at this `yaw`. `face` is a usual [468, 3] one."""
    camera = rotation(yaw - figure.turn, gauss(0.03, 0.11), gauss(0, 0.03))
    axes = _UNIT * camera @ figure.axes
    to_photo = canvas_frame(face @ axes.T)
    back = affine.invert(to_photo)
    pose = F.pad(torch.block_diag(back[:, :2], torch.tensor(affine.zoom(back))) @ axes, (0, 1))
    pose[:2, 3] = back[:, 2]

    depth, bare, surface = depth_of(figure, pose, canvas.positions(SIZE, points.device)[0].flatten(1).T)
    seen = posed(points, pose)
    pixels = _cells(seen, SIZE[1])
    slack = _SKIN_DEEP * (1 + (bare == Label.EAR)[pixels] * (2 - 3.5 * cut.tucked.repeat_interleave(_POINTS)))
    shown = ((seen[:, 2] < depth[pixels] + slack) & (seen[:, :2].amax(1) < canvas.WIDTH)).nonzero()[:, 0]
    hair = (cut.hairline.bears(surface) & (bare == Label.SKIN)).float().index_fill_(0, pixels[shown], 1)
    hair = blur(erode(dilate(hair.view(1, 1, *SIZE), 1), 1), 0.9) > 0.5
    rays, far = _cells(seen[shown], RAYS[1]), seen[shown, 2]
    nearest = torch.zeros(RAYS).flatten().scatter_reduce_(0, rays, far, "amin", include_self=False)
    outer = far < nearest[rays] + 35
    bare = bare.byte().view_as(hair)
    return Drawn(bare.masked_fill(hair, Label.HAIR), bare, pose, lean(to_photo), rays[outer], shown[outer])
