"""Paints skin, ears, clothes and background into a hole, following labels and continuing the photo."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.filters import erode, fill, resize, size_of, smoothstep
from ..labels import FLESH, Label, among, one_hot
from .unet import UNet

_PLAIN_TOP = 0.12  # the grey of clothes of which nothing shows
_SCRAP = (0.0003, 0.002)  # shares of the picture


def underpaint(image: Tensor, hole: Tensor, labels: Tensor) -> Tensor:
    """Fill the hole smoothly, each of flesh, clothes and background from what is visible of it.

    `image` is [B, 3, H, W] in 0..1; `hole` (0 or 1) and `labels` are [B, 1, H, W].
    """
    flesh, clothes = among(labels, *FLESH), among(labels, Label.CLOTHES)
    regions = torch.stack([flesh, clothes, 1 - flesh - clothes])
    donors = torch.stack([among(labels, Label.SKIN, Label.NECK), clothes, among(labels, Label.BACKGROUND)])
    donors = erode(donors.flatten(0, 1), 2).view_as(donors) * (1 - hole)
    donors = donors + 1e-4 * (1 - hole) * (donors.amax((2, 3, 4), keepdim=True) == 0)
    sums = F.avg_pool2d(torch.cat([image * donors, donors], 2).flatten(0, 1), 2)
    filled = resize(fill(sums[:, :3] / sums[:, 3:].clamp_min(1e-9), sums[:, 3:]), size_of(image))
    filled = filled.unflatten(0, (3, -1))
    # A scrap of clothes is as likely a mistake of the parser's, and would dress the person in the wall's colour.
    filled[1] = _PLAIN_TOP + (filled[1] - _PLAIN_TOP) * smoothstep(donors[1].mean((2, 3), keepdim=True), *_SCRAP)
    return image.lerp((filled * regions).sum(0), hole)


class Painter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(3 + 1 + len(Label), 3, (32, 64, 96, 128, 192))

    def forward(self, base: Tensor, hole: Tensor, labels: Tensor) -> Tensor:
        """Finish `base`, a [B, 3, H, W] underpainting in 0..1. `hole` and `labels` are as for `underpaint`."""
        inputs = [4 * base - 2, hole, one_hot(labels)]
        return base + hole * self.net(torch.cat(inputs, 1)) / 2
