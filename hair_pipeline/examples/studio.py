"""Draws a plain top and a backdrop for a generated head, since the generator can draw neither."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..hair.strands import speckle
from ..imaging.filters import Size, blur, resize, size_of, smoothstep
from ..networks.faces import CHIN, EAR_LOBES
from ..shades import Rgb
from ..values import Head

_NOSE = 1  # a landmark
_COLLAR = 7  # canvas pixels


class Studio(NamedTuple):
    """Pictures of the canvas."""

    backdrop: Tensor  # RGB
    top: Tensor  # RGB
    worn: Tensor  # 1 on the top
    neck: Tensor  # 1 on the neck


def studio(head: Head, size: Size, colour: Rgb, wall: Rgb, seed: int) -> Studio:
    device, points = head.image.device, head.landmarks
    x, y = canvas.positions(size, device).split(1, 1)
    middle, chin = float(points[EAR_LOBES, 0].mean()), float(points[CHIN, 1])
    middle += 0.3 * (middle - float(points[_NOSE, 0]))
    radius, across = 0.39 * float(points[EAR_LOBES].diff(dim=0).norm()), (x - middle).abs()

    # The shoulders slope from the neck, and round off into the arms.
    beside = (across - radius).clamp_min(0)
    shoulder = chin - 14 + 0.3 * beside + 14 * (beside / 16).tanh() + (beside / 105) ** 5 * 30
    opening = ((across / radius).hypot((y - chin + 22).clamp_min(0) / 62) - 1) * radius
    body = smoothstep(y - shoulder, -0.8, 0.8)
    worn = body * smoothstep(opening, -0.6, 0.6)

    def noise(pitch: float, number: int) -> Tensor:
        return speckle(size, pitch * size[1] / canvas.WIDTH, seed + number, device)

    folds = resize(speckle((5, 34), 1, seed, device), size_of(x), sharp=True)
    folds = canvas.sample(folds, torch.cat([x + 0.5 * (x - middle).sign() * (y - chin) * (beside / 60).tanh(), y], 1))
    collar = smoothstep(opening, _COLLAR + 1, _COLLAR - 1)
    ribs = (90 * (y - chin + 22).atan2(across)).sin() * collar
    seams = (-((opening - _COLLAR) / 1.2).square()).exp() + (-(opening / 1.5).square()).exp()
    light = 0.3 * (-(y - shoulder).clamp_min(0) / 22).exp() - 0.35 * smoothstep(beside, 70, 140) - 0.3 * seams
    light += 0.06 * folds * (1 - collar) + 0.05 * ribs + 0.035 * noise(0.7, 1) + 0.02 * noise(2, 2)
    light -= 0.4 * (-opening.clamp_min(0) / 16).exp()
    top = x.new_tensor(colour).view(1, 3, 1, 1) * light.exp()
    glow = 1.06 - 0.3 * ((x - middle).hypot(y - canvas.CENTRE[1]) / 300).square() + 0.006 * noise(0.7, 3)
    neck = smoothstep(opening + 5 * smoothstep(y, chin - 8, chin - 40), 2.5, 1.5) * (y > chin - 90)
    return Studio(x.new_tensor(wall).view(1, 3, 1, 1) * glow, top, blur(worn, 0.5), blur(neck, 0.5))
