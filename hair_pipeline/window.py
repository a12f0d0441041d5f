"""A part of the canvas. Work at the photo's resolution is done only inside one."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from . import canvas
from .imaging import affine
from .imaging.filters import Size, bounds, resize
from .imaging.sampling import read_at

_GRID = 4  # cells


@dataclass(frozen=True)
class Window:
    """Its bounds are in cells. A picture of the window has a whole number of pixels to a cell."""

    top: int = 0
    left: int = 0
    bottom: int = canvas.CELLS[0]
    right: int = canvas.CELLS[1]

    @staticmethod
    def around(mask: Tensor, margin: int = 0, sizes: int | None = None) -> Window:
        """The `bounds` of a map, with a `margin` in canvas pixels; around the face if the map is empty.

        Give `sizes`, as for `bounds`, for what a network reads. The corner then lies on the network's coarsest grid,
        or a mask that is a pixel larger would change the answer everywhere.
        """
        spans = bounds(mask, margin, canvas.CELL)
        if spans is None:
            x, y = (middle // canvas.CELL for middle in canvas.CENTRE)
            return Window(y - 4, x - 4, y + 4, x + 4)
        (top, bottom), (left, right) = ((span.start // canvas.CELL, span.stop // canvas.CELL) for span in spans)
        if sizes:
            top, left, step = top - top % _GRID, left - left % _GRID, math.ceil(canvas.CELLS[0] / sizes)
            bottom, right = bottom + (top - bottom) % step, right + (left - right) % step
        return Window(top, left, bottom, right).within(WHOLE)

    @staticmethod
    def holding(points: Tensor) -> Window:
        """The least window with these [N, 2] canvas positions in it."""
        (left, top), (right, bottom) = (end.div(canvas.CELL).long().tolist() for end in points.aminmax(dim=0))
        return Window(top, left, bottom + 1, right + 1).within(WHOLE)

    def within(self, outer: Window) -> Window:
        """The nearest window that lies in `outer`."""
        top, left = min(max(self.top, outer.top), outer.bottom - 1), min(max(self.left, outer.left), outer.right - 1)
        return Window(
            top, left, max(min(self.bottom, outer.bottom), top + 1), max(min(self.right, outer.right), left + 1)
        )

    def inside(self, outer: Window, part: Tensor) -> Tensor:
        """A view of this window in a picture of the `outer` one."""
        scale = outer.per_cell(part)
        height, width = self.size(scale)
        return part.narrow(-2, (self.top - outer.top) * scale, height).narrow(
            -1, (self.left - outer.left) * scale, width
        )

    def size(self, per_cell: int) -> Size:
        return (self.bottom - self.top) * per_cell, (self.right - self.left) * per_cell

    def per_cell(self, part: Tensor) -> int:
        """The resolution of a picture of the window."""
        return part.shape[-1] // (self.right - self.left)

    def of(self, picture: Tensor, per_cell: int | None = None, sharp: bool = False) -> Tensor:
        """The window's part of a picture of the canvas, at another resolution if one is given."""
        part = self.inside(WHOLE, picture)
        return part if per_cell is None else resize(part, self.size(per_cell), sharp)

    def to_map(self, part: Tensor, value: float = 0) -> Tensor:
        """A picture of the window as a map of the canvas, which is `value` elsewhere."""
        margins = (self.left, canvas.CELLS[1] - self.right, self.top, canvas.CELLS[0] - self.bottom)
        return F.pad(resize(part, self.size(canvas.CELL)), [margin * canvas.CELL for margin in margins], value=value)

    def frame(self, per_cell: int) -> Tensor:
        """The affine map from the pixels of a picture of the window to canvas positions."""
        step = canvas.CELL / per_cell
        return affine.scaling(step, step, self.left * canvas.CELL, self.top * canvas.CELL)

    def positions(self, per_cell: int, device: torch.device) -> Tensor:
        """[1, 2, H, W] canvas positions of the pixels in a picture of the window."""
        ys, xs = (
            (torch.arange(start * per_cell, stop * per_cell, device=device) + 0.5) * (canvas.CELL / per_cell)
            for start, stop in ((self.top, self.bottom), (self.left, self.right))
        )
        return torch.stack(torch.meshgrid(xs, ys, indexing="xy"))[None]

    def sample(self, part: Tensor, at: Tensor, mode: str = "bilinear") -> Tensor:
        """Read a [1, C, H, W] picture of the window at [1, 2, h, w] canvas positions. Beyond it is zero."""
        spans = ((self.left, self.right), (self.top, self.bottom))
        grid = [
            (at[:, axis] * (2 / canvas.CELL) - (low + high)) / (high - low) for axis, (low, high) in enumerate(spans)
        ]
        return read_at(part, torch.stack(grid, -1), mode)


WHOLE = Window()
CROP = Window(
    *(side // canvas.CELL for side in (canvas.TOP, canvas.LEFT, canvas.TOP + canvas.CROP, canvas.LEFT + canvas.CROP))
)
