"""Random haircuts: where each strand is rooted, how it is combed, and how long it is. All is in head space."""

from dataclasses import dataclass
from random import choice, choices, gauss, random, uniform

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...geometry import SKULL
from ...imaging.filters import smoothstep

STRANDS = 900
_UP, _BACK, _RIGHT = torch.tensor([[0.0, -1, 0], [0, 0, 1], [1, 0, 0]])


class Hairline:
    """The lowest root at each angle round the head, in degrees from the nose."""

    def __init__(self) -> None:
        self.brow, burn, nape = gauss(-0.69, 0.055), uniform(-0.12, 0.16), uniform(0.25, 0.45)
        corner = self.brow + (uniform(0, 0.1) if random() < 0.55 else uniform(-0.16, 0.02))
        self.line = {0: self.brow, 36: corner, 52: gauss(-0.45, 0.06), 66: -0.22, 76: burn, 87: burn, 94: -0.18}
        self.line |= {108: -0.15, 122: 0.18, 140: nape, 180: nape}

    def bears(self, points: Tensor) -> Tensor:
        """Which of these [N, 3] points of the head grow hair."""
        around = points[:, 0].abs().atan2(0.05 - points[:, 2]).rad2deg()
        return points[:, 1] < torch.from_numpy(np.interp(around, list(self.line), list(self.line.values())))


@dataclass
class Haircut:
    """Tensors have a row for each strand, and one column or three."""

    roots: Tensor
    comb: Tensor  # the way that it sets out
    length: Tensor
    stiff: Tensor  # the length over which it keeps that way, before it falls
    room: Tensor  # how far it stands off the head
    side: Tensor  # -1 or 1: the side of the face that it falls on, or 0 if it falls over it
    tucked: Tensor  # 1 if it goes behind the ear
    forward: Tensor  # 1 if it lies on the chest, and -1 on the back
    hem: Tensor  # the height at which it is cut
    opening: tuple[float, float, float, float]  # for the face: its peak's x and y, its half width and its depth
    hairline: Hairline
    cheek: float  # the depth behind which it hangs beside the face
    curl: float = 0
    flare: float = 0  # the room that it gains along its length


def _roots(hairline: Hairline) -> tuple[Tensor, Tensor]:
    """[STRANDS, 3] roots, and their normals."""
    normals = F.normalize(torch.randn(3 * STRANDS, 3))
    centre, radii = torch.tensor(SKULL)
    points = centre + normals * radii
    lower = normals[:, 1] > 0.2
    points[lower] = torch.tensor([0, -0.05, 0.2]) + normals[lower] * torch.tensor([0.53, 0.5, 0.5])
    points = torch.cat([points, (centre + normals * radii)[lower], (centre + normals * radii)[~lower] * 0.97 + 0.01])
    normals = torch.cat([normals, normals[lower], normals[~lower]])
    picked = hairline.bears(points).float().multinomial(STRANDS, replacement=True)
    return points[picked], normals[picked]


def _fringed(cut: Haircut, front: Tensor) -> None:
    x = cut.roots[:, :1]
    slant = 0 if random() < 0.5 else uniform(-0.6, 0.6)
    fringe = (front > 0.5) & (x.abs() < uniform(0.3, 0.55)) & (torch.rand_like(x) < uniform(0.4, 1))
    hem = uniform(-0.5, -0.2) + slant * x + uniform(0, 0.5) * x.square() + uniform(0, 0.05) * torch.randn_like(x)
    comb = -_BACK - 0.6 * _UP + (0.6 * x + slant) * _RIGHT
    for name, value in {
        "comb": comb,
        "hem": hem,
        "length": 0.9,
        "stiff": 0.1,
        "side": 0,
        "tucked": 0,
        "room": 0.05,
    }.items():
        setattr(cut, name, torch.where(fringe, value, getattr(cut, name)))


def _tied(cut: Haircut) -> None:
    """Makes a third of the strands a bun, a puff, or one or two tails."""
    part, angle = slice(STRANDS // 3), choice([uniform(-0.7, 0.5), uniform(-0.2, 1.5)])
    paired = random() < 0.2
    x = (2 * torch.randint(2, (part.stop, 1)) - 1) * uniform(0.4, 1.2) * paired
    outward = F.normalize(x * _RIGHT + np.sin(angle) * _UP + np.cos(angle) * _BACK)
    knot, scatter = torch.tensor(SKULL[0]) + outward * torch.tensor(SKULL[1]), F.normalize(torch.randn(part.stop, 3))
    cut.hem[part], cut.tucked[part], cut.side[part] = 9, 0, 0
    if random() < 0.45:
        radius = uniform(0.14, 0.3) if random() < 0.75 else uniform(0.3, 0.55)
        cut.roots[part], cut.comb[part], cut.length[part], cut.stiff[part] = (
            knot + 0.7 * radius * outward,
            scatter,
            radius,
            9,
        )
    else:
        cut.roots[part], cut.comb[part] = knot + 0.08 * scatter, outward + uniform(0, 0.5) * scatter
        cut.length[part] = uniform(0.6, 2.8) * torch.empty(part.stop, 1).uniform_(0.7, 1)
        cut.stiff[part], cut.room[part] = uniform(0.05, 0.3), uniform(0.08, 0.25) * torch.rand(part.stop, 1)
        cut.forward[part] = choices([-1, 1], [4 - 3 * paired, 1])[0]


def random_haircut() -> Haircut:
    roots, normals = _roots(hairline := Hairline())
    x, y, z = roots.split(1, 1)
    top, front = smoothstep(y, -0.35, -0.7), smoothstep(z, 0, -0.3) * smoothstep(y, -0.4, -0.55)
    parting = gauss(0, 0.04) if random() < 0.45 else uniform(-0.42, 0.42)
    side, layer, ones = (x - parting).sign(), torch.rand_like(x).sqrt(), torch.ones_like(x)
    heavy = 1 - 0.9 * side * parting  # more hair falls on the far side of the parting
    back = uniform(0, 0.5) if random() < 0.8 else uniform(0.5, 3)
    comb = side * _RIGHT * smoothstep(z, 0.7, 0.2) + _BACK * (back + 2 * z.clamp_min(0)) - _UP * (1 - top)
    opening = (parting, hairline.brow + uniform(-0.05, 0.05), uniform(0.42, 0.6), uniform(0.25, 0.8))
    each = ones.clone(), 0.25 * ones, 0.02 * ones, side, 0 * ones, -ones, 9 * ones
    cut = Haircut(roots, comb, *each, opening, hairline, uniform(-0.35, 0.05))

    kind = choices(["short", "long", "tied", "afro"], [30, 42, 18, 10])[0]
    if kind == "short":
        crown, sides = 0.03 + 0.6 * random() ** 1.3, 0.02 + 0.4 * random() ** 2.5
        raised = uniform(0.3, 1.5) * (random() < 0.5)
        lift = normals * uniform(0, 0.4) + _UP * top * raised * (0.4 + front)
        cut.comb = F.normalize(comb + uniform(-1.5, 1) * top * _BACK) + lift
        cut.length = (min(sides, crown) * (1.2 - y.clamp_min(-0.3)) / 1.5 * (1 - top) + crown * top) * (
            0.6 + 0.4 * layer
        )
        cut.stiff = uniform(0.04, 0.15) + raised * top * uniform(0.05, 0.25)
        cut.hem = 0.6 - smoothstep(z, 0, -0.2) * uniform(0.7, 1)
        cut.room = 0.015 + layer * cut.length * uniform(0.1, 0.4)
        cut.tucked = ones * (random() < 0.7) * smoothstep(z, -0.1, 0.1)
    elif kind == "afro":
        crown = uniform(0.1, 0.7)
        sides = crown * (uniform(0.6, 1.2) if random() < 0.6 else uniform(0.05, 0.5))
        cut.comb = normals + _UP * uniform(0, 1.5) * (1 - sides / crown) + _BACK * smoothstep(z, 0, -0.4) * random()
        cut.length, cut.stiff, cut.curl = sides + (crown - sides) * top, uniform(0.6, 4) * ones, uniform(0, 0.05)
    elif kind == "tied":
        cut.comb, cut.stiff, cut.tucked = (
            F.normalize(comb) * uniform(0, 1) + _BACK + _UP * (1 - top) * 0.3,
            2 * ones,
            ones.clone(),
        )
        cut.length, cut.room = 0.15 + 0.3 * top, 0.02 + layer * uniform(0.02, 0.16) * (0.5 + 0.5 * top)
        _tied(cut)
    else:
        hem = uniform(0.1, 1.1) if random() < 0.4 else uniform(1, 2.9)
        cut.curl = 0.1 * random() ** 2
        cut.hem = hem - (hem + 0.3) * 0.6 * random() ** 2 * (1 - layer * (1 - 0.5 * front)) + gauss(0, 0.2) * z
        cut.length, cut.flare = (hem + 1.7) * ones, uniform(-0.03, 0.08) + cut.curl * uniform(0, 3)
        cut.room = 0.02 + layer * (uniform(0.03, 0.17) + cut.curl) * (0.45 + 0.55 * top) * heavy
        cut.tucked = torch.where(side < 0, float(random() < 0.25), float(random() < 0.25))
        split = uniform(-0.6, 0.9)
        cut.forward = (torch.where(side < 0, split + gauss(0, 0.35), split + gauss(0, 0.35)) - z).sign()
        if random() < 0.06:
            _tied(cut)
    if kind != "afro" and random() < 0.24:
        _fringed(cut, front)
    return cut
