"""Bends a flow until it lays the outlines of one canvas on those of another."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, resize, signed_distance, size_of
from ..optimize import Problem, optimize
from ..values import Progress, silent

KNOTS = (20, 20)
_STIFFNESS = 14.0
_TOLERANCE = 7.0  # canvas pixels; an edge much farther off is another edge, and is not pulled in


def bent(flows: Tensor, knots: Tensor) -> Tensor:
    """[N, 2, h, w] flows moved smoothly by [N, 2, *KNOTS] canvas pixels."""
    down, across = (torch.eye(count, device=knots.device)[None, None] for count in KNOTS)
    height, width = size_of(flows)  # two matrix products, whose gradient repeats exactly on every device
    down, across = resize(down, (height, KNOTS[0]), sharp=True), resize(across, (KNOTS[1], width), sharp=True)
    return flows + down @ knots @ across


def full_flow(flows: Tensor) -> Tensor:
    """[N, 2, h, w] flows as maps."""
    shift = flows - canvas.positions(size_of(flows), flows.device)
    return canvas.positions(canvas.SIZE, flows.device) + resize(shift, canvas.SIZE)


def flow_problem(flows: Tensor, knots: Tensor, reference: Tensor, wanted: Tensor) -> Problem:
    """Moves `knots`. `reference` and `wanted` are [1, C, h, w] masks of like parts of the two canvases."""
    step = canvas.WIDTH / flows.shape[-1]
    theirs, ours = (step * blur(signed_distance(torch.cat([reference, wanted], 1)), 0.8)).chunk(2, 1)
    band = (ours / 6).square().neg().exp()
    band = band / band.sum((2, 3), keepdim=True).clamp_min(1)
    theirs, spacing = theirs.expand(len(flows), -1, -1, -1), canvas.WIDTH / KNOTS[1]

    def terms() -> dict[str, Tensor]:
        error = (canvas.sample(theirs, bent(flows, knots)) - ours) / _TOLERANCE
        strain = sum((knots.diff(dim=dim) / spacing).square().mean((1, 2, 3)).sum() for dim in (2, 3))
        return {"edge": (error.square().log1p() * band).sum(), "strain": _STIFFNESS * torch.as_tensor(strain)}

    return Problem("Fitting the hair", [knots], terms)


def register(
    flows: Tensor, reference: Tensor, wanted: Tensor, steps: int, reach: float, progress: Progress = silent
) -> Tensor:
    """[N, 2, h, w] flows, bent by up to `reach` canvas pixels. The masks are as for `flow_problem`."""
    knots = flows.new_zeros(len(flows), 2, *KNOTS)
    optimize(flow_problem(flows, knots, reference, wanted), steps, reach / steps, progress)
    return bent(flows, knots)
