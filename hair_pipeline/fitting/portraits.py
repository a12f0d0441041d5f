"""Samples of a generator with their codes, F and labels: the truth behind made-up drafts."""

from dataclasses import dataclass, fields

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, dilate, erode, resize, size_of, smoothstep
from ..labels import FLESH, Label
from ..networks.fitted import Fitted
from ..networks.generator import CELLS, Generator
from ..networks.layers import reduced_precision
from .augment import chance

_CROP = (canvas.CROP, canvas.CROP)


@dataclass(frozen=True)
class Portraits:
    white: Tensor  # [N, rows, 512] whitened codes
    f: Tensor  # [N, 512, 32, 32] half precision, in units of its standard deviation
    images: Tensor  # [N, 3, 256, 256] uint8
    chances: Tensor  # [N, len(Label), 64, 64] half precision: the sketch head's labels

    def __len__(self) -> int:
        return len(self.f)

    def draw(self, count: int) -> Portraits:
        index = torch.randint(len(self), (count,), device=self.f.device)
        return Portraits(*(getattr(self, field.name)[index] for field in fields(self)))

    def with_more_hair(self) -> Portraits:
        """Some get a moved copy of their hair behind it. No sample has hair as large, or as far out, as photos do.

        The generator draws each cell from its neighbours alone, so picture and F can be cut up alike.
        """
        hair = self.chances[:, Label.HAIR, None].float()
        cells = [int(torch.randint(-7, 2, ())), int(torch.randint(-7, 8, ()))]

        def moved(picture: Tensor) -> Tensor:
            down, across = (step * picture.shape[-1] // CELLS for step in cells)
            return F.pad(picture, (across, -across, down, -down))

        head = self.chances[:, [*FLESH, Label.HAIR]].sum(1, keepdim=True).float()
        behind = smoothstep(blur(erode(head, 1), 1), 0.9, 0.5) * (1 - smoothstep(blur(head - hair, 2), 0, 0.3))
        around = self.chances[:, [Label.HAIR, Label.BACKGROUND]].sum(1, keepdim=True).float()
        share = moved(blur(dilate(hair, 2) * erode(around, 2), 1)) * behind * chance(hair, 0.3)
        parts = (self.f.float(), self.images.float(), self.chances.float())
        return Portraits(self.white, *(part.lerp(moved(part), resize(share, size_of(part))) for part in parts))

    @staticmethod
    def join(parts: list[Portraits]) -> Portraits:
        return Portraits(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Portraits)))


@torch.no_grad()
def draw_portrait(generator: Generator, fitted: Fitted) -> Portraits:
    """One sample. Half take their late rows from another code, so that those cannot tell what F is."""
    device = fitted.turn.device
    first, second = fitted.space.whiten(generator.map(torch.randn(2, 512, device=device))) * (
        0.7 + 0.3 * torch.rand(())
    )
    white = first.repeat(1, generator.rows, 1)
    if torch.rand(()) < 0.5:
        white[:, generator.early_rows :] = second
    w = fitted.space.to_w(white)
    f = generator.features(w)
    with reduced_precision(device):
        image = generator.render(f, w)
        logits = fitted.sketch(f / fitted.feature_scale, white[:, generator.early_rows :]).logits
    pixels = resize(image.float().clamp(0, 1), _CROP).mul(255).round().byte()
    return Portraits(white, (f / fitted.feature_scale).half(), pixels, logits.softmax(1).half())
