"""Resizing, blurring and morphology on [B, C, H, W] float pictures."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from .constants import constant

Size = tuple[int, int]
TOE = 0.08  # added before a logarithm, so that noise in black hair does not grow
_BLOCK = 16  # pixels of a line that one matrix product blurs


def size_of(picture: Tensor) -> Size:
    return picture.shape[-2], picture.shape[-1]


def resize(picture: Tensor, size: Size, sharp: bool = False) -> Tensor:
    """Without aliasing when it shrinks. `sharp` is bicubic, and may overshoot."""
    height, width = size_of(picture)
    if (height, width) == tuple(size):
        return picture
    factor = height // size[0]
    if not sharp and (size[0] * factor, size[1] * factor) == (height, width):
        return F.avg_pool2d(picture, factor)
    shrinks = size[0] < height or size[1] < width
    return F.interpolate(picture, size, mode="bicubic" if sharp else "bilinear", antialias=shrinks)


def resize_labels(labels: Tensor, size: Size) -> Tensor:
    return F.interpolate(labels.float(), size, mode="nearest-exact").to(labels.dtype)


@constant
def _gaussian(sigma: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The matrix that blurs _BLOCK pixels of a line, given them and their neighbours."""
    radius = math.ceil(2.5 * sigma)
    steps = torch.arange(-radius, _BLOCK + radius, device=device)
    apart = steps - steps[radius:-radius, None]
    return (apart / sigma).square().mul(-0.5).masked_fill(apart.abs() > radius, -math.inf).softmax(1).to(dtype)


def blur(picture: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur that repeats the border. Wide ones run at a lower resolution."""
    height, width = size_of(picture)
    factor = int(sigma / 1.5)
    if factor > 1:
        small = F.avg_pool2d(picture, factor, ceil_mode=True)
        small = blur(small, math.sqrt((sigma / factor) ** 2 - 0.25))
        return F.interpolate(small, scale_factor=factor, mode="bilinear")[..., :height, :width]
    # Convolutions of so few channels are several times slower than matrix products.
    taps = _gaussian(sigma, picture.dtype, picture.device)
    span = taps.shape[1]
    radius = (span - _BLOCK) // 2
    padded = F.pad(picture, (radius, radius + -width % _BLOCK, radius, radius + -height % _BLOCK), mode="replicate")
    down = (taps @ padded.unfold(2, span, _BLOCK).mT).flatten(2, 3)[:, :, :height]
    return (down.unfold(3, span, _BLOCK).contiguous() @ taps.T).flatten(3)[..., :width]


def blur_within(picture: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """The local mean of the pixels that `weight` [B, 1, H, W] picks."""
    sums = blur(torch.cat([picture * weight, weight], 1), sigma)
    return sums[:, :-1] / sums[:, -1:].clamp_min(1e-5)


def dilate(mask: Tensor, pixels: int) -> Tensor:
    """The maximum over a square that reaches `pixels` each way."""
    for dim in (-1, -2):
        length, span = mask.shape[dim], 1
        mask = F.pad(mask, (pixels, pixels) if dim == -1 else (0, 0, pixels, pixels))
        while mask.shape[dim] > length:
            step = min(span, mask.shape[dim] - length)
            left = mask.shape[dim] - step
            mask = torch.maximum(mask.narrow(dim, 0, left), mask.narrow(dim, step, left))
            span += step
    return mask


def erode(mask: Tensor, pixels: int) -> Tensor:
    """The opposite of `dilate`, for masks in 0..1."""
    return 1 - dilate(1 - mask, pixels)


def lightness(image: Tensor) -> Tensor:
    """[B, 1, H, W] logarithm of a [B, 3, H, W] picture in 0..1, in which light and dark hair have like contrast."""
    return (image.mean(1, keepdim=True) + TOE).log()


def smoothstep(values: Tensor, start: float, end: float) -> Tensor:
    """0 at `start`, 1 at `end`, and a smooth step in between."""
    t = (values - start).div(end - start).clamp_(0, 1)
    return t.square() * torch.rsub(t, 3, alpha=2)


def energy(vectors: Tensor) -> Tensor:
    """[B, 1, H, W] squared lengths of [B, C, H, W] vectors. Torch's own norms are very slow across channels."""
    return vectors.square().sum(1, keepdim=True)


def chroma(image: Tensor) -> Tensor:
    """[B, 1, H, W] standard deviation of a [B, 3, H, W] picture's channels."""
    return (energy(image - image.mean(1, keepdim=True)) / 2).sqrt()


def share_along(offset: Tensor, line: Tensor, floor: float) -> Tensor:
    """[B, 1, H, W]: how far [B, C, H, W] offsets go along lines. It fades where a line's energy is below `floor`."""
    return (offset * line).sum(1, keepdim=True) / (energy(line) + floor)


def mean_within(picture: Tensor, weight: Tensor) -> Tensor:
    """[B, C, 1, 1] mean of the pixels that `weight` [B, 1, H, W] picks; zero where it picks none."""
    return (picture * weight).sum((2, 3), keepdim=True) / weight.sum((2, 3), keepdim=True).clamp_min(1e-6)


def fill(picture: Tensor, known: Tensor) -> Tensor:
    """Continue the pixels that `known` [B, 1, H, W] picks smoothly over the rest, by pull and push."""
    levels = [torch.cat([picture * known, known], 1)]
    while max(size_of(levels[-1])) > 1:
        levels.append(F.avg_pool2d(levels[-1], 2, ceil_mode=True, divisor_override=4))
    filled = levels[-1][:, :-1] / levels[-1][:, -1:].clamp_min(1e-12)
    for depth in range(len(levels) - 2, -1, -1):
        level = levels[depth]
        if depth:
            filled = F.avg_pool2d(F.pad(filled, (1, 1, 1, 1), mode="replicate"), 3, 1).lerp(filled, 0.3)
        coarse = F.interpolate(filled, scale_factor=2, mode="bilinear")[..., : level.shape[-2], : level.shape[-1]]
        weight = level[:, -1:]
        # A pixel is trusted once it has this weight. What it lacks of that comes from the coarser level.
        enough = weight.clamp_min(1 / 3 if depth else 1)
        filled = level[:, :-1].addcmul(coarse, enough - weight) / enough
    return filled


def spread(picture: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """The local mean of the pixels that `weight` [B, 1, H, W] picks, continued smoothly over the whole picture."""
    factor = max(int(sigma / 1.5), 1)
    sums = blur(F.avg_pool2d(torch.cat([picture * weight, weight], 1), factor, ceil_mode=True), sigma / factor)
    filled = fill(sums[:, :-1] / sums[:, -1:].clamp_min(1e-9), (sums[:, -1:] * 20).clamp_max(1))
    return F.interpolate(filled, scale_factor=factor, mode="bilinear")[..., : picture.shape[-2], : picture.shape[-1]]


def signed_distance(mask: Tensor) -> Tensor:
    """Pixels from the edge of each channel's `mask > 0.5`, positive inside, and at most the picture's height."""
    planes = (mask > 0.5).flatten(0, 1).cpu().numpy()
    distances = np.empty(planes.shape, np.float32)
    for distance, plane in zip(distances, planes, strict=True):
        if plane.any() and not plane.all():
            inner, outer = ndimage.distance_transform_edt(plane), ndimage.distance_transform_edt(~plane)
            distance[:] = np.where(plane, inner - 0.5, 0.5 - outer)
        else:
            distance[:] = len(plane) if plane.any() else -len(plane)
    return torch.from_numpy(distances).view(mask.shape).to(mask.device)


def bounds(mask: Tensor, margin: int = 0, multiple: int = 1, sizes: int | None = None) -> tuple[slice, slice] | None:
    """Rows and columns around the non-zero pixels of a [1, 1, H, W] mask, or None if it has none.

    With `sizes`, each side is widened to one of that many lengths. Give it for what a network reads: torch builds
    and keeps kernels for each new shape, and these fragment the heap over a long run.
    """
    present = mask[0, 0] != 0
    spans = []
    for line in (present.any(1), present.any(0)):
        found = line.nonzero()[:, 0].tolist()
        if not found:
            return None
        start = max(found[0] - margin, 0) // multiple * multiple
        length = min(math.ceil((found[-1] + 1 + margin) / multiple) * multiple, len(line)) - start
        step = math.ceil(len(line) / sizes / multiple) * multiple if sizes else 1
        wider = min(math.ceil(length / step) * step, len(line))
        start = min(max(start - (wider - length) // 2 // multiple * multiple, 0), len(line) - wider)
        spans.append(slice(start, start + wider))
    return spans[0], spans[1]


def opaque(image: Tensor) -> Tensor:
    """[B, 3, H, W] RGB as RGBA with an alpha of 1."""
    return F.pad(image, (0, 0, 0, 0, 0, 1), value=1)
