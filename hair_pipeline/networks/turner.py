"""Puts a haircut on another person, and sees it from another side.

Each point of the space around the head gets a density and features from where it, and its mirror image, fall in the
reference. That volume is drawn from the new side, and then fitted to the new wearer's skull, ears and shoulders.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import Size, resize, size_of
from ..labels import FACE, Label, among
from .layers import reduced_precision
from .unet import UNet

SIZE = (canvas.HEIGHT // 4, canvas.WIDTH // 4)
EMPTY, HAIR, BODY = range(3)
UNKNOWN = Label.HAT  # also stands for hands, and for what lies beyond the frame
PARTS = ((Label.HAIR,), (UNKNOWN,), FACE, (Label.EAR,), (Label.NECK, Label.CLOTHES))
RAYS = (canvas.CELLS[0] // 2, canvas.CELLS[1] // 2)
_DEPTHS = 32
_REACH = 1.5  # along a ray each way from the head's origin, in head units
_UNIT = canvas.CROP / 2
_READ, _DRAWN, _GUIDES = 24, 16, 7  # channels


class View(NamedTuple):
    """People on the canvas."""

    labels: Tensor  # [B, 1, h, w], at least of SIZE
    pose: Tensor  # [B, 3, 4] of the skull
    lean: Tensor  # [B]: canvas pixels across for each one down, as things fall

    def parts(self) -> Tensor:
        return resize(torch.cat([among(self.labels, *part) for part in PARTS], 1), SIZE)

    def guides(self, size: Size) -> Tensor:
        """[B, _GUIDES, *size]: where each pixel lies from the head and from its plumb line, and how the head faces."""
        pose = self.pose[..., None, None]
        offset = (canvas.positions(size, pose.device) - pose[:, :2, 3]) / _UNIT
        plumb = offset[:, :1] - self.lean[:, None, None, None] * offset[:, 1:]
        whole = torch.cat([2 * pose[:, :, 2] / _UNIT, 3 * self.lean[:, None, None, None]], 1)
        return torch.cat([offset, plumb, whole.expand(-1, -1, *size)], 1)


class Turned(NamedTuple):
    logits: Tensor  # [B, 3, *SIZE] of EMPTY, HAIR and BODY
    flows: Tensor  # [B, 4, *canvas.CELLS]: where each pixel's hair lies on the reference's canvas, and its mirror image


def both_sides(pose: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Canvas x, y and depth of [B, 3, h, w] points of head space under [B, 3, 4] poses, and of their mirror images."""
    own = torch.einsum("bij,bjhw->bihw", pose[..., :3], points) + pose[..., 3, None, None]
    return own, own - 2 * pose[:, :, 0, None, None] * points[:, :1]


class Turner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader = UNet(len(PARTS) + _GUIDES, _READ, (24, 40, 56, 64))
        nn.init.normal_(self.reader.last.weight, std=0.05)
        self.field = nn.Sequential(
            nn.Linear(3 * _READ + 8, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 1 + _DRAWN)
        )
        self.fitter = UNet(_DRAWN + 4 + 2 * _READ + 3 + _GUIDES + 3, 4 + 8, (40, 56, 64, 96))
        self.trimmer = UNet(8 + 3 + len(PARTS), 3, (16, 32), local=True)

    def _volume(self, read: Tensor, pose: Tensor, new_pose: Tensor) -> tuple[Tensor, Tensor]:
        """[B, _DRAWN + 1, *RAYS] features with their opacity, and the head-space points that the rays meet."""
        rays = canvas.positions(RAYS, read.device).flatten(2)[..., None] - new_pose[:, :2, 3, None, None]
        depths = torch.linspace(-_REACH * _UNIT, _REACH * _UNIT, _DEPTHS, device=read.device)
        offsets = torch.cat([rays.expand(-1, -1, -1, _DEPTHS), depths.expand(len(read), 1, rays.shape[2], -1)], 1)
        axes = new_pose[..., :3] / new_pose[:, :, :1].square().sum(1, keepdim=True)
        points = torch.einsum("bji,bjnd->bind", axes, offsets)

        x, y, z = points.split(1, 1)
        radius, (own, twin) = x.hypot(z), both_sides(pose, points)
        axis = both_sides(pose, torch.cat([0 * x, y, 0 * z], 1))[0]
        beside = torch.cat([axis[:, :1] + (own - axis)[:, :1].sign() * radius * _UNIT, axis[:, 1:2]], 1)
        probes = [canvas.sample(read, spot[:, :2]) for spot in (own, twin, beside)]  # the last is on the outline
        behind = [(view[:, 2:] - pose[:, 2:, 3, None, None]) / _UNIT for view in (own, twin)]
        place = [x.abs(), y, z, radius, radius.hypot(y + 0.3), z / (radius + 0.05), *behind]
        with reduced_precision(read.device):
            raw = self.field(torch.cat([*probes, 2 * torch.cat(place, 1)], 1).movedim(1, 3))
        raw = raw.float().movedim(3, 1)

        # It starts out as the head itself.
        density = F.softplus(2 * raw[:, :1] + 6 * (0.6 - radius.hypot(y.clamp_max(-0.3) + 0.3)))
        passed = density.cumsum(3)
        weight = (density - passed).exp() - (-passed).exp()
        solid = weight.sum(3)
        surface = ((weight + 1e-3) * points).sum(3) / (solid + 1e-3 * _DEPTHS)
        return torch.cat([(weight * raw[:, 1:]).sum(3), solid], 1).unflatten(2, RAYS), surface.unflatten(2, RAYS)

    def forward(self, reference: View, wearer: View) -> Turned:
        """The wearer's labels are those of a bald person."""
        device, theirs, ours = wearer.pose.device, reference.parts(), wearer.parts()[:, 2:]
        with reduced_precision(device):
            read = self.reader(torch.cat([2 * resize(theirs, canvas.CELLS), reference.guides(canvas.CELLS)], 1))
        drawn, surface = (resize(part, canvas.CELLS) for part in self._volume(read, reference.pose, wearer.pose))
        flows = [side[:, :2] for side in both_sides(reference.pose, surface)]
        turn = (reference.pose - wearer.pose)[:, :, 2, None, None].expand(-1, -1, *canvas.CELLS) * (3 / _UNIT)
        inputs = [drawn, surface, *(canvas.sample(read, flow.detach()) for flow in flows)]
        inputs += [2 * resize(ours, canvas.CELLS), wearer.guides(canvas.CELLS), turn]
        with reduced_precision(device):
            shift, fitted = self.fitter(torch.cat(inputs, 1)).split([4, 8], 1)
        found = torch.cat(flows, 1) + 16 * shift
        carried = canvas.sample(theirs, resize(found[:, :2].detach(), SIZE))
        fitted = resize(fitted, size_of(ours))
        with reduced_precision(device):
            logits = self.trimmer(torch.cat([fitted, 2 * ours, 2 * carried], 1))
        return Turned(3 * (logits + fitted[:, :3]), found)
