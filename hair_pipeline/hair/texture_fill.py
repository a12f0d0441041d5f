"""Gives painted clothes, background and skin the photo's own pattern, focus and grain, from patches of it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur, blur_within, dilate, energy, erode, smoothstep, spread
from ..imaging.patches import borrow
from ..labels import Label, among
from ..values import Head, Objective, Patches

_SURFACES = ((Label.CLOTHES, Label.HAT), (Label.BACKGROUND,), (Label.SKIN, Label.NECK))
_DETAILS = (Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR, Label.EARRING)
_THREADS, _MOTIFS = 3, 10  # canvas pixels up to which patches supply a calm surface, and a patterned one
_BOLDEST = 7  # times a surface's fine contrast: anything bolder is a thing, which must not be repeated
_BUSY = (0.015, 0.05)  # fine contrast from which a surface counts as patterned, and wholly so
_BEARD = canvas.CENTRE[1] + 30  # canvas height below which a face may have one


def _twins(head: Head) -> Tensor:
    """[1, 2, H, W] canvas positions, mirrored about the middle of the body."""
    where = canvas.positions(canvas.SIZE, head.image.device)
    joints = head.shoulders.to(where.device)[..., None, None]
    middle, across = joints.mean(0), F.normalize(joints.diff(dim=0))
    return where - 2 * across * ((where - middle) * across).sum(1, keepdim=True)


def _within(light: Tensor, surfaces: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """A [1, C, H, W] map, smoothed within each of [N, 1, H, W] surfaces from the pixels that `weight` picks."""
    return (spread(light.expand(len(surfaces), -1, -1, -1), surfaces * weight, sigma) * surfaces).sum(0, keepdim=True)


def _usable(objective: Objective, surfaces: Tensor, hole: Tensor) -> Tensor:
    """The map of where the photo shows a surface's own texture. For skin that is the forehead and the cheeks."""
    head = objective.head
    low = canvas.positions(canvas.SIZE, hole.device)[:, 1:] > _BEARD
    other = dilate(among(head.labels, *_DETAILS), 5).maximum(
        among(head.labels, Label.SKIN) * low + among(head.labels, Label.NECK)
    )
    plain = erode(surfaces[:2], 1).sum(0, keepdim=True) + erode(surfaces[2:], 5)
    return erode(head.inside * (1 - hole) * (head.hands < 0.5), 1) * plain * (1 - other)


def texture_fill(painted: Tensor, objective: Objective) -> tuple[Tensor, Patches]:
    """`painted` is the RGB map of the bare source."""
    head, hole = objective.head, (objective.removed > 0.02).float()
    surfaces = torch.cat([among(objective.amodal, *surface) for surface in _SURFACES])
    (clothes, _, skin), anywhere = surfaces.split(1), surfaces.sum(0, keepdim=True)
    usable = _usable(objective, surfaces, hole)
    wanted = hole * head.inside * anywhere

    light = log_colour(painted)
    motifs, threads = (
        (light - _within(light, surfaces, usable + 0.05, size)) * anywhere for size in (_MOTIFS, _THREADS)
    )
    # A geometric mean, so that a lapel or a door frame does not count as texture.
    grey = light.mean(1, keepdim=True)
    rough = _within(blur((grey - blur(grey, 1.4)).abs(), 1).add(0.003).log(), surfaces, usable + 1e-6, 7)
    contrast = rough.exp()
    fine = (motifs + threads).mean(1, keepdim=True) / (8 * contrast + 0.06)
    broad = torch.cat([2 * (light - motifs) * anywhere, 0.8 * rough, 2 * clothes, 2 * skin], 1)

    # The other side of the body is a second source, where a collar or a strap lies at its twin's place.
    twins, where = _twins(head), canvas.positions(canvas.SIZE, hole.device)
    own = torch.cat([fine, broad, clothes + 2 * skin, usable, threads, motifs, where], 1)
    sources = torch.cat([own, canvas.sample(own, twins, "nearest")])
    fine, broad, kinds, usable, details = sources.split([1, broad.shape[1], 1, 1, 8], 1)
    usable[1:] *= (kinds[1:] == 1) * (canvas.fade_at(twins) > 0)
    patches = borrow(fine, broad, kinds, usable, wanted)
    taken, covered = patches.read(details), patches.share.sum(0, keepdim=True)
    flow = taken[:, 6:].gather(0, patches.share.max(0, keepdim=True).indices.expand(-1, 2, -1, -1))

    busy = smoothstep(blur_within(contrast, anywhere * (1 - skin), 8), *_BUSY) * (1 - skin)
    detail, most = (taken[:, :6] * patches.share).sum(0, keepdim=True), _BOLDEST * contrast * (1 + 2 * busy - skin / 2)
    new_threads, new_motifs = (detail * (1 + (detail / most).square().square()).rsqrt().sqrt()).chunk(2, 1)
    change = new_threads.lerp(new_motifs - motifs, busy) * covered * blur(hole, 1)
    # Between two patches the flow jumps, and cannot be enlarged.
    seams = energy(F.avg_pool2d(flow, 3, 1, 1) - flow) > 0.5
    return from_log(light + change).clamp_(0, 1), Patches(flow, covered * ~seams, change * skin)
