"""Drawn earrings and wire glasses, which the photos have too few of. Masks are [B, 1, H, W], at canvas positions."""

import torch
from torch import Tensor

from ..fitting.augment import chance, pattern, uniform
from ..labels import FACE, Label, among
from .props import Props, tiled

_LOBES = [93, 323]  # landmarks beside the ear lobes
_EYES = [[33, 133], [362, 263]]


def _ellipse(at: Tensor, centre: Tensor, radii: Tensor, power: Tensor | float = 2.0) -> Tensor:
    """Canvas pixels outside a rounded shape: a diamond for a `power` of 1, an ellipse for 2, and then ever squarer."""
    return (((at - centre) / radii).abs().pow(power).sum(1, keepdim=True) ** (1 / power) - 1) * radii.amin(
        1, keepdim=True
    )


def _metal(at: Tensor) -> Tensor:
    """[B, 3, 1, 1] gold, silver, black or anything."""
    gold = at.new_tensor([0.85, 0.66, 0.3])[:, None, None] * uniform(at, 0.4, 1.15)
    return gold.lerp(uniform(at, 0, 1) ** 2, chance(at, 0.55)).lerp(uniform(at, 0, 1, 3), chance(at, 0.25))


def earrings(at: Tensor, landmarks: Tensor, props: Props) -> tuple[Tensor, Tensor]:
    """The RGB and the opacity of a pair: up to three beads, plates or hoops, one under the other."""
    colour, alpha, hung = (
        torch.zeros_like(at[:, :1]).expand(-1, 3, -1, -1),
        torch.zeros_like(at[:, :1]),
        uniform(at, 10, 24),
    )
    lobes = landmarks[:, _LOBES, :2, None, None]
    apart = uniform(at, 0, 9) * at.new_tensor([1, 0])[:, None, None]
    lobe = (lobes[:, 0] - apart).where(at[:, :1] < lobes[:, :, :1].mean(1), lobes[:, 1] + apart)
    for _ in range(int(torch.randint(1, 4, ()))):
        width = uniform(at, 1, 2.9).exp()
        radii = torch.cat([width, (width * uniform(at, 0.9, 2)).clamp_max(24)], 1)
        centre = lobe + torch.cat([0 * hung, hung + radii[:, 1:]], 1)
        outside = _ellipse(at, centre, radii, uniform(at, 1.2, 3))
        shape = (0.5 - outside.lerp(outside.abs() - uniform(at, 0.6, 2), chance(at, 0.25))).clamp(0, 1)
        stuff = tiled(props.fabrics, at).lerp(pattern(at), chance(at, 0.4))
        stuff = stuff.lerp(_metal(at) * (0.4 + 1.2 * stuff.mean(1, keepdim=True)), chance(at, 0.5)).clamp_max(1)
        colour, alpha, hung = stuff.lerp(colour, alpha), alpha.maximum(shape), hung + 2 * radii[:, 1:] - 1
    return colour, alpha


def glasses(at: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The RGB and the opacity of a thin frame, and the mask of that with its lenses."""
    eyes = (
        landmarks[:, _EYES, :2].mean(2)[..., None, None]
        + uniform(at, 2, 9)[:, None] * at.new_tensor([0, 1])[:, None, None]
    )
    middle, apart = eyes.mean(1), (eyes[:, 1] - eyes[:, 0])[:, :1].abs() + 1
    radii = apart * uniform(at, 0.4, 0.5) * torch.cat([uniform(at, 1, 1), uniform(at, 0.65, 1.05)], 1)
    power, half = uniform(at, 2, 3.5), uniform(at, 0.3, 1.5)
    outside = torch.minimum(*(_ellipse(at, middle.lerp(eyes[:, side], 1.1), radii, power) for side in (0, 1)))
    across, down = (at - middle).split(1, 1)
    bar = (down + 0.4 * radii[:, 1:]).abs() + 99 * ((outside < 0) | (across.abs() > 1.15 * apart))
    frame = (half + 0.5 - outside.abs().minimum(bar)).clamp(0, 1)
    return _metal(at), frame, ((outside < half + 1) | (frame > 0.3)).float()


def accessorised(image: Tensor, labels: Tensor, at: Tensor, landmarks: Tensor, props: Props) -> tuple[Tensor, Tensor]:
    """[B, 3, H, W] pictures and their labels, some with earrings or glasses. `landmarks` are [B, 468, 3]."""
    colour, alpha = earrings(at, landmarks, props)
    alpha = alpha * chance(at, 0.3) * (1 - among(labels, *FACE))
    image, labels = image.lerp(colour, alpha), labels.masked_fill(alpha > 0.3, Label.EARRING)
    colour, alpha, lenses = glasses(at, landmarks)
    worn = chance(at, 0.2) * (1 - among(labels, Label.GLASSES).amax((2, 3), keepdim=True))
    return image.lerp(colour, alpha * worn), labels.masked_fill(lenses * worn > 0, Label.GLASSES)
