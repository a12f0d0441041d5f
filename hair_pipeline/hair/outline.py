"""Holds carried hair to the objective's shape, while leaving it its own strands."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import blur, grow, ramp, shrink
from ..imaging.regions import joined
from ..labels import Label, among
from ..photo.frame import below_ears, beside_eyes
from ..values import Head, Objective
from ..window import Window

STRAY = 24  # canvas pixels by which a strand may leave the hair


class Bounds(NamedTuple):
    """Maps of opacities."""

    least: Tensor  # before grooming
    tucked: Tensor  # the least after it
    fringe: Tensor  # the most that patches may have
    most: Tensor


def frizz_of(reference: Head, alpha: Tensor, usable: Tensor) -> Tensor:
    """0 for hair with a clean outline, 1 for hair whose outline is all loose strands. The others are maps."""
    plain = (blur(alpha, 4) > 0.5).float()
    outer = shrink(usable * among(reference.beneath, Label.BACKGROUND), 6)
    crossings = [
        (edge.diff(dim=3, prepend=edge[..., :1]).hypot(edge.diff(dim=2, prepend=edge[..., :1, :])) * outer).sum()
        for edge in (alpha, blur(plain, 1))
    ]
    return ramp(crossings[0] / crossings[1].clamp_min(1), 1.3, 2.2)


def sideburns(objective: Objective) -> Tensor:
    """The map that rises to 1 toward the lower end of hair that stops on the temple, in front of the ear."""
    head, shape = objective.head, objective.hair
    depth = below_ears(head.landmarks, shape.device)
    temples = ramp(beside_eyes(head.landmarks, shape.device), 4, 12) * ramp(depth, -34, -16) * ramp(depth, 50, 35)
    ending = ramp(blur(F.pad(shape, (0, 0, -9, 9)).maximum(1 - grow(shape, 12)), 5), 0.75, 0.1)
    return temples * ending * blur(among(objective.beneath, Label.SKIN), 1.4)


def opacity_bounds(objective: Objective, wanted: Tensor, shares: Tensor, frizz: Tensor, close: Tensor) -> Bounds:
    """All but `frizz` are maps: of the shape, of what each flow brings, and of what lies on the skull."""
    seen, mirrored = shares.sum(0, keepdim=True), shares[1:].sum(0, keepdim=True)
    depth = blur(wanted, 1.6).lerp(
        blur(wanted, 5), frizz * blur(among(objective.beneath, Label.BACKGROUND), 3).clamp_min(0.5)
    )
    # Hair behind the head comes right up to it.
    body = 1 - among(objective.beneath, Label.BACKGROUND)
    tucked = ramp(blur(wanted.maximum(body), 3), 0.8, 0.98) * blur(grow(body, 3) * grow(1 - body, 1), 1) * wanted
    strays = ramp(blur(wanted, 11), 0.003, 0.06) * blur(grow(wanted, STRAY - 4), 1.4)
    # A long wisp would give its mirror image away.
    strays = strays * (1 - ramp(blur(mirrored, 10), 0.05, 0.25) * ramp(blur(wanted, 4), 0.25, 0.03))
    # Hair that lies `close` to the skull has just the wanted outline.
    exact = ramp(blur(wanted, 1), 0.3, 0.7)
    least = (ramp(depth, 0.65, 0.98) * (1 - seen)).maximum(close * exact * blur(1 - body, 1.4).maximum(1 - seen))
    most = strays.lerp(grow(exact, 1), close * blur(1 - body, 1.4))
    return Bounds(least, tucked, ramp(depth, 0.08, 0.42), most * (1 - objective.front))


def without_flecks(alpha: Tensor, window: Window, objective: Objective, doubtful: Tensor) -> Tensor:
    """Drops flecks in the air where the map `doubtful` is 1, and scraps of hair on the ears or adrift."""
    laid, shape = window.to_map(alpha), objective.hair
    faint, firm = (laid > 0.12).float(), (laid > 0.45).float()
    flecks = grow(faint - joined(faint, (shape > 0.5).float()), 2) * doubtful * (1 - grow(shape, 1))
    anchors = (blur(laid, 6) > 0.4).maximum(1 - among(objective.beneath, Label.BACKGROUND))
    kept = joined(firm, 1 - grow(among(objective.beneath, Label.EAR), 10)) * joined(grow(faint, 3), anchors)
    scraps = blur(grow(firm - kept, 4) * (1 - grow(kept, 2)), 1)
    return alpha * window.of(1 - flecks.maximum(scraps), window.per_cell(alpha))
