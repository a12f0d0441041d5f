"""Finds, in one pass, the codes and the F from which the generator draws a rough draft as a real head."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import blur, lightness, mean_within, resize, size_of
from ..imaging.orientation import structure_tensor
from ..labels import Label, among
from .fitted import PSpace
from .layers import Residual, reduced_precision

# What the draft shows under its hair. The rest is background.
PARTS = (
    (Label.SKIN,),
    (Label.FEATURE, Label.BROW, Label.GLASSES),
    (Label.EAR, Label.EARRING),
    (Label.NECK,),
    (Label.CLOTHES, Label.HAT),
)
_STEP = 4  # canvas pixels in one pixel of the first layer
_INPUTS = 4 * _STEP**2 + 4 + len(PARTS) + 1 + 6 + 2
NOISE = 16  # channels
_REGIONS = 3  # hair, skin and backdrop
_FAR = 0.8  # of half the crop. Everything farther out counts as this far, so that no border is drawn there


class Draft(NamedTuple):
    """Pictures of one part of the canvas, in canvas pixels. Their sides are multiples of a cell."""

    image: Tensor  # [B, 3, H, W] in 0..1. Clothes and background are blurred
    hair: Tensor  # [B, 1, H, W] its opacity
    amodal: Tensor  # [B, 1, H, W] labels under the hair
    made_up: Tensor  # [B, 1, H, W] 1 where hair or skin is from no photo
    positions: Tensor  # [B, 2, H, W] on the canvas


def _inputs(draft: Draft) -> tuple[Tensor, Tensor]:
    """The network's input, and the masks of its regions, at a quarter of the draft's size."""
    size = (draft.hair.shape[-2] // _STEP, draft.hair.shape[-1] // _STEP)
    light = lightness(draft.image)
    detail = light - blur(light, 3)
    tensor = resize(structure_tensor(detail) * draft.hair.square(), size)
    directions = []
    for pooled in (blur(tensor, 0.7), blur(tensor, 2.5)):
        directions += [2 * pooled[:, :2] / (pooled[:, 2:] + 1e-5), (pooled[:, 2:] + 1e-5).log() / 3 + 3]
    hair = resize(draft.hair, size)
    parts = resize(torch.cat([among(draft.amodal, *part) for part in PARTS], 1) * (1 - draft.hair), size)
    centre = draft.positions.new_tensor(canvas.CENTRE)[:, None, None]
    where = ((resize(draft.positions, size) - centre) / (canvas.CROP / 2)).clamp(-_FAR, _FAR)
    inputs = [
        F.pixel_unshuffle(torch.cat([2 * draft.image - 1, 4 * detail], 1), _STEP),
        F.pixel_unshuffle(2 * F.avg_pool2d(draft.hair, 2) - 1, 2),
        3 * parts,
        2 * resize(draft.made_up, size),
        *directions,
        2 * where,
    ]
    regions = torch.cat([hair, parts[:, :1], 1 - hair - parts[:, :4].sum(1, keepdim=True)], 1)
    return torch.cat(inputs, 1), regions * (where.abs().amax(1, keepdim=True) < _FAR).clamp_min(0.1)


class DraftEncoder(nn.Module):
    """It keeps the units that it learned in, so it goes with any fit of the other heads."""

    feature_scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.space = PSpace()
        self.register_buffer("feature_scale", torch.ones(()))
        fine, cell, coarse, broad, code = 48, 128, 128, 128, 256
        self.first = nn.Sequential(nn.Conv2d(_INPUTS, fine, 3, padding=1), Residual(fine))
        self.down = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(fine, cell, 4, 2, 1), Residual(cell)),
                nn.Sequential(nn.Conv2d(cell, coarse, 3, 2, 1), Residual(coarse)),
                nn.Sequential(nn.Conv2d(coarse, broad, 3, 2, 1), Residual(broad), Residual(broad, 2)),
            ]
        )
        self.start = nn.Linear(512, 48)
        self.summary = nn.Sequential(nn.Linear(48 + _REGIONS * (coarse + 3), code), nn.SiLU())
        self.shift = nn.Linear(code, 512 + 1)
        self.style = nn.Linear(code, coarse + 2 * cell)
        self.up = nn.ModuleList([nn.Sequential(Residual(coarse), Residual(coarse)), Residual(cell)])
        self.last = nn.Sequential(Residual(cell), nn.Conv2d(cell, 384, 3, padding=1), nn.SiLU(), nn.Conv2d(384, 512, 1))
        self.dice = nn.Conv2d(NOISE, cell, 3, padding=1, bias=False)
        for layer in (self.shift, self.style):
            nn.init.zeros_(layer.weight)

    def encode(self, draft: Draft, late: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """From a first guess at the [B, rows, 512] late codes to a better one, [B, 1, 512], and to F."""
        start = self.space.whiten(late).mean(1)
        with reduced_precision(late.device):
            white, f = self(draft, start, noise)
        return self.space.to_w(white)[:, None], f * self.feature_scale

    def forward(self, draft: Draft, start: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """From whitened [B, 512] late codes to better ones, and to F, [B, 512, H / 8, W / 8] of unit variance.

        Normal `noise`, [B, NOISE, H / 8, W / 8], chooses the locks and tufts that the draft leaves open.
        """
        with torch.autocast(start.device.type, enabled=False):
            inputs, regions = _inputs(draft)
        cells = self.down[0](self.first(inputs.contiguous(memory_format=torch.channels_last)))
        cells = cells + self.dice(noise)
        coarse = self.down[1](cells)
        coarse = self.up[0](coarse + _enlarged(self.down[2](coarse), coarse))

        seen = torch.cat([coarse.float(), 2 * resize(lightness(draft.image), size_of(coarse)) + 2], 1)
        seen = torch.cat([seen, 8 * resize(draft.image.diff(dim=1), size_of(coarse))], 1)
        means = [mean_within(seen, region).flatten(1) for region in resize(regions, size_of(coarse)).split(1, 1)]
        summary = self.summary(torch.cat([self.start(start), *means], 1))
        offset, gain, bias = self.style(summary)[:, :, None, None].chunk(3, 1)
        x = self.up[1](cells + _enlarged(coarse + offset, cells))
        kept, shift = self.shift(summary).float().tensor_split([1], 1)
        return start * (1 + kept) + shift, self.last(x * (1 + gain) + bias).float()


def _enlarged(x: Tensor, like: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # autocast would enlarge in float32
        return F.interpolate(x, scale_factor=2, mode="bilinear")[..., : like.shape[-2], : like.shape[-1]]
