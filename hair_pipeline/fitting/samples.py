"""Samples of a generator, labelled by the parser and the landmark model."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..canvas import OUTSIDE
from ..geometry import yaw
from ..imaging import affine
from ..imaging.filters import resize, smoothstep
from ..networks.backbone import PATCH, Backbone
from ..networks.faces import FaceFinder
from ..networks.fitted import PSpace
from ..networks.generator import Generator
from ..networks.parser import Parser
from ..networks.sketch import LABELS_PER_CELL, POINTS
from .augment import chance, clouds, uniform

_BORDER = 40  # around a sample, so that it meets the backbone's patches as it would on the canvas
_CROP = (canvas.CROP, canvas.CROP)


@dataclass(frozen=True)
class Samples:
    white: Tensor  # [N, rows, 512] whitened codes
    f: Tensor  # [N, 512, 32, 32] half precision
    images: Tensor  # [N, 3, 256, 256] uint8
    tokens: Tensor  # [N, 768, 24, 24] half precision, of the crop and its border
    labels: Tensor  # [N, 1, 64, 64] uint8
    points: Tensor  # [N, len(POINTS), 2] canvas positions; NaN where no face was found
    yaw: Tensor  # [N] degrees; NaN likewise


def cells_of(tokens: Tensor) -> Tensor:
    """Samples' tokens on the 32 x 32 cells of the crop."""
    border = _BORDER // canvas.CELL
    side = tokens.shape[-1] * PATCH // canvas.CELL
    return resize(tokens.float(), (side, side))[..., border:-border, border:-border]


def _codes(generator: Generator, space: PSpace, count: int) -> tuple[Tensor, Tensor]:
    """Codes and their F. Half are plain; the rest are mixed and disturbed as the stages will disturb them."""
    z = torch.randn(2 * count, 512, device=space.mean.device)
    first, second = space.whiten(generator.map(z)).view(2, count, 1, 512, 1) * uniform(z[:count], 0.7, 1.1)
    odd = chance(first, 0.5)
    late = torch.arange(generator.rows, device=z.device)[:, None, None] >= uniform(first, 2, 2 * generator.rows)
    white = first.lerp(second, late * odd)
    white = (white + torch.randn_like(white) * odd * uniform(white, 0, 0.5))[..., 0]
    f = generator.features(space.to_w(white))
    odd = odd * chance(f, 0.5)
    other = generator.features(space.to_w(second[..., 0].expand_as(white)))
    f = f.lerp(other.roll(torch.randint(-6, 7, (2,)).tolist(), (2, 3)), odd * smoothstep(clouds(f, 1, 4), 0.5, 1.1))
    f = f + odd * uniform(f, 0, 0.4) * f.std() * torch.randn_like(f)
    return white, f


@torch.no_grad()
def draw_samples(
    generator: Generator, space: PSpace, backbone: Backbone, parser: Parser, faces: FaceFinder, count: int
) -> Samples:
    white, f = _codes(generator, space, count)
    images = resize(generator.render(f, space.to_w(white)).clamp(0, 1), _CROP)
    framed = F.pad(images, (_BORDER,) * 4, value=OUTSIDE)
    framed = framed.lerp(F.pad(images, (_BORDER,) * 4, mode="replicate"), chance(images, 0.6))
    tokens = backbone(framed)
    logits = parser(tokens, framed)[..., _BORDER:-_BORDER, _BORDER:-_BORDER]
    labels = resize(logits, (32 * LABELS_PER_CELL,) * 2).argmax(1, keepdim=True)

    points, angles = torch.full((count, len(POINTS), 2), torch.nan), torch.full((count,), torch.nan)
    for index, image in enumerate(images.cpu()):
        if (landmarks := faces.in_crop(image[None])) is not None:
            points[index] = affine.move(affine.scaling(1, 1, canvas.LEFT, canvas.TOP), landmarks[POINTS, :2])
            angles[index] = yaw(landmarks)
    pixels = images.mul(255).round().byte()
    return Samples(white, f.half(), pixels, tokens.half(), labels.byte(), points.to(f.device), angles.to(f.device))
