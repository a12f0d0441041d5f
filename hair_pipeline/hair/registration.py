"""Bends a flow until it lays the outlines of one canvas on those of another."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.constants import constant
from ..imaging.filters import Size, blur, resize, signed_distance, size_of
from ..optimize import Problem, optimize
from ..values import Progress, silent

KNOTS = (20, 20)
_STIFFNESS = 14.0
_TOLERANCE = 7.0  # canvas pixels; an edge much farther off is another edge, and is not pulled in


@constant
def _enlarging(size: Size, device: torch.device) -> tuple[Tensor, Tensor]:
    """The two matrices that resize knots. Unlike that of resizing, their gradient repeats exactly on every device."""
    down, across = (torch.eye(count, device=device)[None, None] for count in KNOTS)
    return resize(down, (size[0], KNOTS[0]), sharp=True)[0, 0], resize(across, (KNOTS[1], size[1]), sharp=True)[0, 0]


def bent(flows: Tensor, knots: Tensor) -> Tensor:
    """[N, 2, h, w] flows moved smoothly by [N, 2, *KNOTS] canvas pixels."""
    down, across = _enlarging(size_of(flows), knots.device)
    return flows + down @ knots @ across


def full_flow(flows: Tensor) -> Tensor:
    """[N, 2, h, w] flows as maps."""
    shift = flows - canvas.positions(size_of(flows), flows.device)
    return canvas.positions(canvas.SIZE, flows.device) + resize(shift, canvas.SIZE)


def flow_problem(flows: Tensor, knots: Tensor, reference: Tensor, wanted: Tensor) -> Problem:
    """Moves `knots`. `reference` and `wanted` are [1, C, h, w] masks of like parts of the two canvases."""
    step = canvas.WIDTH / flows.shape[-1]
    theirs, ours = (step / _TOLERANCE * blur(signed_distance(torch.cat([reference, wanted], 1)), 0.8)).chunk(2, 1)
    band = (ours * (_TOLERANCE / 6)).square().neg().exp()
    band = band / band.sum((2, 3), keepdim=True).clamp_min(1)
    theirs, ours = (side.expand(len(flows), -1, -1, -1) for side in (theirs, ours))
    stiffness = _STIFFNESS * len(flows) / (canvas.WIDTH / KNOTS[1]) ** 2

    def terms() -> dict[str, Tensor]:
        error = F.mse_loss(canvas.sample(theirs, bent(flows, knots)), ours, reduction="none")
        both_ways = torch.cat([knots, knots.mT])
        strain = F.mse_loss(both_ways[..., 1:], both_ways[..., :-1])
        return {"edge": (error.log1p() * band).sum(), "strain": 2 * stiffness * strain}

    return Problem("Fitting the hair", [knots], terms)


def register(
    flows: Tensor, reference: Tensor, wanted: Tensor, steps: int, reach: float, progress: Progress = silent
) -> Tensor:
    """[N, 2, h, w] flows, bent by up to `reach` canvas pixels. The masks are as for `flow_problem`."""
    knots = flows.new_zeros(len(flows), 2, *KNOTS)
    optimize(flow_problem(flows, knots, reference, wanted), steps, reach / steps, progress)
    return bent(flows, knots)
