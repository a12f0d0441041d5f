"""Fills a hole with patches of the picture around it, from the rim inward, so that lines and patterns go on."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import bounds, dilate, signed_distance, size_of

_STRIDE = 12  # pixels between patches
SIDE = 2 * _STRIDE
_MOST = 8000  # places that are compared
_NEAR = 30  # pixels within which a patch counts as coming from the same place
_FAR, _HOLEY, _BROAD = (
    0.05,
    3.0,
    1.0,
)  # weights: a patch's distance, the share that it cannot fill, and its broad misfit
_CRISP = 4  # how abruptly one patch gives way to the next


class Borrowed(NamedTuple):
    """[4, 1, H, W] each: for every pixel, the four patches that lie on it."""

    places: Tensor  # the index of the pixel that the patch has there, in the flat [S, H, W] sources
    share: Tensor  # they add up to 1, or to 0 where no patch is of use

    def read(self, sources: Tensor) -> Tensor:
        """[4, C, H, W] of [S, C, H, W] pictures."""
        return sources.transpose(0, 1).flatten(1)[:, self.places[:, 0]].transpose(0, 1)


def _square(width: int, steps: range, device: torch.device) -> Tensor:
    """Flat offsets to the pixels that lie these `steps` across and down, in a picture of this width."""
    offsets = torch.tensor(steps, device=device)
    return (offsets[:, None] * width + offsets).flatten()


def _described(picture: Tensor, centres: Tensor, blocks: int) -> Tensor:
    """[N, blocks ** 2 x C] means over the patches of an [S, C, H, W] picture, at flat indices of even pixels."""
    half, width, side = F.avg_pool2d(picture, 2), picture.shape[3], _STRIDE // blocks
    half = F.avg_pool2d(half, side, 1, side // 2) if side > 1 else half
    offsets = _square(width // 2, range(side // 2 - _STRIDE // 2, _STRIDE // 2, side), picture.device)
    indices = (centres // width // 2 * (width // 2) + centres % width // 2)[:, None] + offsets
    return half.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, indices.flatten()).view(len(centres), -1)


def _places(usable: Tensor, wanted: Tensor) -> Tensor:
    """Flat indices of patch centres in [S, 1, H, W] sources: every second pixel, and fewer far from the hole."""
    height, width = size_of(wanted)
    whole = F.avg_pool2d(usable, 2)
    odds = (F.avg_pool2d(whole, _STRIDE + 1, 1, _STRIDE // 2) > 0.6) * (whole == 1)
    odds = odds / (1 - signed_distance(F.max_pool2d(wanted, 2)).clamp_max(0) / 8).square()
    dice = torch.rand(odds.shape, generator=torch.Generator().manual_seed(0), device="cpu").to(odds.device)
    source, _, y, x = (dice * odds.sum() < odds * _MOST).nonzero().T
    return (source * height + 2 * y) * width + 2 * x


def _choose(fine: Tensor, broad: Tensor, usable: Tensor, wanted: Tensor, nodes: Tensor, places: Tensor) -> Tensor:
    """For each of the patches centred on the flat indices `nodes`, the index that it is taken from."""
    (height, width), device = size_of(wanted), wanted.device
    every, nudges = _square(width, range(-_STRIDE, _STRIDE), device), _square(width, range(-1, 2), device)

    def points(indices: Tensor) -> Tensor:
        return torch.stack([indices % width, indices // width % height], 1).float()

    ours, theirs = _described(broad, torch.cat([nodes, places]), 4).split([len(nodes), len(places)])
    cost = torch.cdist(ours, theirs).square_().mul_(_BROAD / 16)
    cost += torch.cdist(points(nodes) / _NEAR, points(places) / _NEAR).square_().log1p_().mul_(_FAR)
    theirs, holes = (_described(part, places, _STRIDE) for part in (fine, 1 - usable))
    needed = _described(wanted, nodes, _STRIDE)
    cost.addmm_(needed / needed.sum(1, keepdim=True), holes.T, alpha=_HOLEY)
    theirs = torch.cat([theirs, theirs.square()], 1).T.contiguous()

    detail, known, fine, usable = (
        fine[0].flatten().clone(),
        usable[0].flatten().clone(),
        fine.flatten(),
        usable.flatten(),
    )
    depth = (signed_distance(1 - known.view_as(wanted)).flatten()[nodes].clamp_min(0) / _STRIDE + 0.5).floor()
    turns = 4 * depth + (points(nodes) / _STRIDE % 2) @ nodes.new_tensor([1, 2]).float()  # those of a turn lie apart
    chosen = torch.empty_like(nodes)
    for turn in turns.unique():
        now = (turns == turn).nonzero()[:, 0]
        pixels = nodes[now, None] + every
        have, weight = detail[pixels], known[pixels]
        weight = weight / (weight.sum(1, keepdim=True) + SIDE)
        halved = (F.avg_pool2d(part.view(-1, 1, SIDE, SIDE), 2).flatten(1) for part in (-8 * have * weight, 4 * weight))
        best = places[torch.addmm(cost[now], torch.cat(list(halved), 1), theirs).min(1).indices, None] + nudges
        misfit = ((fine[best[..., None] + every] - have[:, None]).square() * weight[:, None]).sum(2)
        chosen[now] = best = best.gather(1, misfit.argmin(1, keepdim=True))[:, 0]
        detail[pixels] = fine[best[:, None] + every].lerp(have, known[pixels])
        known[pixels] = known[pixels].maximum(usable[best[:, None] + every])
    return chosen


def borrow(fine: Tensor, broad: Tensor, kinds: Tensor, usable: Tensor, wanted: Tensor) -> Borrowed:
    """Patches for the [1, 1, H, W] mask `wanted`, of even sides, from S sources. The first is the one with the hole.

    `fine` [S, 1, H, W] is the detail that must go on, and `usable` masks where it is known. `broad` [S, C, H, W] is
    what a patch should be like, also inside the hole. A pixel is only taken from one of the same [S, 1, H, W] `kinds`.
    """
    (height, width), device = size_of(wanted), wanted.device
    nothing = Borrowed(kinds.new_zeros(4, 1, height, width).long(), wanted.new_zeros(4, 1, height, width))
    span = bounds(wanted, margin=5 * SIDE, multiple=_STRIDE)
    if span is None:
        return nothing
    numbers = torch.arange(fine.numel(), device=device).view_as(fine)
    fine, broad, kinds, usable, wanted, numbers = (
        F.pad(part[..., span[0], span[1]], (SIDE,) * 4) for part in (fine, broad, kinds, usable, wanted, numbers)
    )
    y, x = (dilate(wanted, _STRIDE // 2)[0, 0, ::_STRIDE, ::_STRIDE].nonzero() * _STRIDE).T
    nodes, places = y * wanted.shape[3] + x, _places(usable, wanted)
    if not len(places):
        return nothing
    chosen = _choose(fine, broad, usable, wanted, nodes, places)

    every = _square(wanted.shape[3], range(-_STRIDE, _STRIDE), device)
    tent = 1 - (torch.arange(SIDE, device=device) + 0.5 - _STRIDE).abs() / _STRIDE
    here, there = nodes[:, None] + every, chosen[:, None] + every
    fits = usable.flatten()[there] * (kinds.flatten()[there] == kinds.flatten()[here]) * wanted.flatten()[here]
    layer = (x // _STRIDE % 2 + y // _STRIDE % 2 * 2)[:, None]
    index, share = numbers.new_zeros(4, wanted.numel()), wanted.new_zeros(4, wanted.numel())
    index[layer, here], share[layer, here] = numbers.flatten()[there], fits * (tent[:, None] * tent).flatten() ** _CRISP
    for whole, part in zip(nothing, (index, share / share.sum(0).clamp_min(1e-12)), strict=True):
        whole[..., span[0], span[1]] = part.view(4, 1, *size_of(wanted))[..., SIDE:-SIDE, SIDE:-SIDE]
    return nothing
