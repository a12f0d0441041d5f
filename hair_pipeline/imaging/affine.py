"""Affine maps between pictures. A map is a [2, 3] matrix on the CPU, and a pixel's centre lies at +0.5."""

import math

import torch
from torch import Tensor

from .filters import Size, resize, size_of
from .sampling import read_at


def compose(outer: Tensor, inner: Tensor) -> Tensor:
    """The map that applies `inner`, then `outer`."""
    return torch.cat([outer[:, :2] @ inner[:, :2], outer[:, :2] @ inner[:, 2:] + outer[:, 2:]], 1)


def invert(matrix: Tensor) -> Tensor:
    linear = matrix[:, :2].inverse()
    return torch.cat([linear, -linear @ matrix[:, 2:]], 1)


def scaling(x: float, y: float, left: float = 0, top: float = 0) -> Tensor:
    return torch.tensor([[x, 0, left], [0, y, top]], dtype=torch.float32)


def move(matrix: Tensor, points: Tensor) -> Tensor:
    """Map [N, 2] points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def zoom(matrix: Tensor) -> float:
    """How much the map enlarges."""
    return math.sqrt(abs(float(matrix[:, :2].det())))


def footprint(matrix: Tensor, size: Size, within: Size, margin: float = 0) -> tuple[slice, slice]:
    """The rows and columns of a picture of size `within` that a mapped picture of `size` touches; never empty."""
    corners = move(matrix, torch.tensor([[0.0, 0], [size[1], 0], [0, size[0]], [size[1], size[0]]]))
    spans = []
    for values, length in zip(corners.T.flip(0).tolist(), within, strict=True):
        start = min(max(math.floor(min(values) - margin), 0), length - 1)
        spans.append(slice(start, min(max(math.ceil(max(values) + margin), start + 1), length)))
    return spans[0], spans[1]


def _grid(matrix: Tensor, size: Size, source: Size, device: torch.device) -> Tensor:
    matrix = compose(scaling(2 / source[1], 2 / source[0], -1, -1), matrix).to(device)
    ys, xs = (torch.arange(length, device=device) + 0.5 for length in size)
    return (ys[:, None, None] * matrix[:, 1] + (xs[:, None] * matrix[:, 0] + matrix[:, 2]))[None]


def pull(
    picture: Tensor,
    matrix: Tensor,
    size: Size,
    mode: str = "bilinear",
    device: torch.device | None = None,
    padding: str = "reflection",
) -> Tensor:
    """A picture of `size` whose pixels `matrix` finds in the [1, C, H, W] `picture`, without aliasing.

    `padding` says what lies beyond the border. Only the part of `picture` that is needed is read, or moved to `device`.
    """
    step = zoom(matrix)
    rows, columns = footprint(matrix, size, size_of(picture), 3 * max(step, 1))
    part = picture[..., rows, columns].to(device or picture.device)
    matrix = compose(scaling(1, 1, -columns.start, -rows.start), matrix)
    if step > 1.2 and mode != "nearest":
        height, width = size_of(part)
        part = resize(part, (math.ceil(height / step * 1.1), math.ceil(width / step * 1.1)), sharp=True)
        matrix = compose(scaling(part.shape[-1] / width, part.shape[-2] / height), matrix)
    return read_at(part, _grid(matrix, size, size_of(part), part.device), mode, padding)


def coverage(matrix: Tensor, size: Size, source: Size, device: torch.device) -> Tensor:
    """[1, 1, *size]: 1 at the pixels that `matrix` finds inside a picture of size `source`."""
    return (_grid(matrix, size, source, device).abs().amax(-1) <= 1)[None].float()
