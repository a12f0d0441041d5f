"""Grows hair that the reference does not show out of patches of the hair that it does.

Patches are only moved, turned and mirrored, so nothing is stretched. Each is chosen to match
the wanted outline and its neighbours, and to come from near the same place on the head.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.constants import constant
from ..imaging.filters import blur, bounds, dilate, energy, erode, mean_within, resize, size_of
from .strands import grain

STRIDE = 16  # canvas pixels between patches, which are twice as wide
_TAPS = 12  # samples across a patch when comparing
_ANGLES = (0.0, -0.4, 0.4, -1.3, 1.3)
_ROUNDS = 2
_CONTINUES = 0.22  # a patch's reward for each neighbour that it continues
_MOST_PLACES = 2500  # places in the reference; each is tried at every angle and mirrored
_GRID = canvas.WIDTH // STRIDE + 1  # patches across and down, centred on multiples of STRIDE
_CRISP = 5  # how abruptly one patch gives way to the next

Reader = Callable[[Tensor], Tensor]


@constant
def _lattice(count: int, first: float, step: float, device: torch.device) -> Tensor:
    """[2, count ** 2] evenly spaced points (x, y), row by row."""
    steps = torch.arange(count, device=device) * float(step) + first
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)


def _patches(picture: Tensor, centres: Tensor, turns: Tensor) -> Tensor:
    """[N, C, _TAPS ** 2] samples of a picture of the canvas around [N, 2] centres, under [N, 2, 2] turns."""
    offsets = _lattice(_TAPS, STRIDE / _TAPS - STRIDE, 2 * STRIDE / _TAPS, picture.device)
    return canvas.sample(picture, (centres[..., None] + turns @ offsets).transpose(0, 1)[None])[0].transpose(0, 1)


def _candidates(hair: Tensor, turning: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The [P, 2] places in and around the hair, [T, 2, 2] turns, and a map of each pixel's nearest place, or -1."""
    near = blur(hair, 6)[0, 0] > 0.08
    step = 4 if near.sum() < 16 * _MOST_PLACES else 8  # a divisor of STRIDE, so that a patch can go on in the next
    near = near[step // 2 :: step, step // 2 :: step]
    places = canvas.positions(size_of(near), hair.device)[0][:, near].T
    turns = [
        [[side * math.cos(a), -math.sin(a)], [side * math.sin(a), math.cos(a)]] for a in _ANGLES for side in (1, -1)
    ][: None if turning else 1]
    numbers = near.flatten().cumsum(0).view_as(near) * near - 1
    return places, torch.tensor(turns, device=hair.device), numbers[None, None].float()


def _grain_cost(theirs: Tensor, ours: Tensor, known: Tensor, nodes: Tensor, places: Tensor, turns: Tensor) -> Tensor:
    """[nodes, T x P]: how far each candidate's strands run across the way that they should run."""

    def read(picture: Tensor, points: Tensor) -> Tensor:
        return canvas.sample(picture, points.T[None, :, :, None])[0, :, :, 0].T

    grains = [
        grain(side[:, :3].mean(1, keepdim=True), erode(side[:, 3:4], 2) * w) for side, w in ((theirs, 1), (ours, known))
    ]
    tidy = mean_within(energy(grains[0]).sqrt(), theirs[:, 3:4]).flatten()
    # Where it is not known, hair runs along its outline.
    outline = grain(blur(ours[:, 3:4], 10) * 100, ours[:, 3:4])
    wanted = blur(grains[1] * known * ours[:, 3:4] + 0.15 * outline * ours[:, 3:4], 14)
    wanted = F.normalize(read(wanted, nodes), dim=1) * tidy
    cos, sin = read(grains[0], places).T
    tensors = turns.mT[:, None] @ torch.stack([cos, sin, sin, -cos], 1).view(-1, 2, 2) @ turns[:, None]
    return torch.cdist(wanted, tensors[:, :, 0].flatten(0, 1)).square() * tidy


def _overlaps(at: Tensor, sharpness: float) -> Iterator[tuple[Tensor, Tensor]]:
    """For each of the four patches that meet at [1, 2, H, W] positions: its [H, W] number, and its share."""
    wavy = (at + 3 * (at.flip(1) * 0.23 + 2 * (at * 0.11).sin()).sin())[0] / STRIDE  # so that no seam is straight
    nearest = torch.stack([(wavy / 2).round() * 2, ((wavy - 1) / 2).round() * 2 + 1])  # the even one, and the odd
    shares = (1 - (wavy - nearest).abs()) ** sharpness
    shares, nearest = shares / shares.sum(0), nearest.clamp_(0, _GRID - 1).int()
    for x, y in product((0, 1), repeat=2):
        yield nearest[x, 0].add(nearest[y, 1], alpha=_GRID), shares[x, 0] * shares[y, 1]


def _sewn(read: Reader, patches: Tensor, at: Tensor, overlaps: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    total = at.new_zeros(())
    for numbers, share in overlaps:
        matrix = patches.index_select(1, numbers.flatten()).view(1, 2, 3, *numbers.shape)
        flow = matrix[:, :, 2].addcmul(matrix[:, :, 0], at[:, :1]).addcmul_(matrix[:, :, 1], at[:, 1:])
        total = total.addcmul(read(flow), share)
    return total


def stitch(read: Reader, patches: Tensor, at: Tensor) -> Tensor:
    """The quilt at [1, 2, H, W] positions. `read` gives the reference's [1, C, H, W] values at such positions."""
    return _sewn(read, patches, at, _overlaps(at, _CRISP))


def choose_patches(theirs: Tensor, ours: Tensor, known: Tensor, expected: Tensor, turning: bool = True) -> Tensor:
    """[6, patches] affine maps from the source's canvas to the reference's, for `stitch`.

    `theirs` and `ours` are maps of RGB, the hair mask and a mask of the skin beside it. `theirs` has a sixth
    channel: where those are valid. Our RGB is right where the map `known` is 1, and a blurred guess elsewhere.
    `expected` is [N, 2, H, W]: places in the reference that each pixel might correspond to.
    Without `turning`, patches are neither turned nor mirrored.
    """
    device = ours.device
    half = (canvas.HEIGHT // 2, canvas.WIDTH // 2)
    nodes = _lattice(_GRID, 0, STRIDE, device).T
    upright = torch.eye(2, device=device).expand(len(nodes), 2, 2)
    patches = torch.cat([upright, torch.zeros_like(nodes)[..., None]], 2).flatten(1).T.contiguous()
    needed = (
        _patches(blur(ours[:, 3:4], 4) * dilate(1 - known, STRIDE // 2), nodes, upright).amax((1, 2)) > 0.01
    ).nonzero()[:, 0]
    places, kinds, numbers = _candidates(theirs[:, 3:4], turning)
    if not len(needed) or not len(places):
        return patches
    nodes, upright = nodes[needed], upright[needed]
    centres, turns = places.repeat(len(kinds), 1), kinds.repeat_interleave(len(places), 0)

    grey = theirs[:, :3].mean(1, keepdim=True)
    contrast = mean_within((grey - mean_within(grey, theirs[:, 3:4])).square(), theirs[:, 3:4]).sqrt() + 0.01
    tones = resize(blur(grey / contrast, 0.8), half)
    outlines = [resize(blur(side[:, 3:5], 2), half) for side in (theirs, ours)]
    their_shape, our_shape = _patches(outlines[0], centres, turns), _patches(outlines[1], nodes, upright)
    valid = _patches(resize(theirs[:, 5:], half), centres, turns)[:, 0]
    weights = torch.tensor([4.0, 1.5], device=device)[:, None]
    cost = torch.cdist((our_shape * weights).flatten(1), (their_shape * weights).flatten(1)).square() / _TAPS**2
    cost += 8 * (our_shape[:, 0] + 0.7) @ (1 - valid).T / _TAPS**2 + 0.08 * turns[:, 0, 1].abs()
    spots = canvas.sample(expected, nodes.T[None, :, :, None].expand(len(expected), -1, -1, -1))[..., 0].mT
    away = (torch.cdist(spots, places.expand(len(spots), -1, -1)).amin(0) / 50).square().log1p()
    cost += 0.5 * away.repeat(1, len(kinds)) + 2.5 * _grain_cost(theirs, ours, known, nodes, places, kinds)

    their_tone, inner = _patches(tones, centres, turns)[:, 0], our_shape[:, 0]
    # Flat patches would win every match.
    cost += 0.6 * inner @ their_tone.square().T / _TAPS**2 - 0.25 * their_tone.var(1).clamp_max(1.5)
    start, known = resize(blur(ours[:, :3].mean(1, keepdim=True) / contrast, 0.8), half), resize(known, half)
    window = bounds(resize(ours[:, 3:4], half), margin=STRIDE)
    assert window is not None
    at = canvas.positions(half, device)[..., window[0], window[1]]
    padding = (window[1].start, half[1] - window[1].stop, window[0].start, half[0] - window[0].stop)
    overlaps, guess, choice = list(_overlaps(at, 1)), start, torch.zeros_like(needed)
    apart = torch.cdist(nodes, nodes).fill_diagonal_(math.inf)
    crowd = (apart < 3.2 * STRIDE) + 0.08 * apart.isfinite()
    ends, starts = (apart < 1.1 * STRIDE).nonzero().T  # each patch with each of its four neighbours
    phases = (nodes / STRIDE % 2) @ torch.tensor([1.0, 2.0], device=device)
    for index in range(1 + 4 * _ROUNDS):
        now = ((phases == index % 4) | (index == 0)).nonzero()[:, 0]
        if not len(now):
            continue
        total = torch.addmm(
            cost[now], (inner * _patches(guess, nodes, upright)[:, 0])[now], their_tone.T, alpha=-1.2 / _TAPS**2
        )
        if index:
            # A patch that is used nearby would show twice. One that continues its neighbour leaves no seam.
            taken = (torch.cdist(centres[choice], places) / 6).square().clamp_max(20).neg().exp()
            total.view(len(now), len(kinds), len(places)).add_((crowd[now] @ taken)[:, None], alpha=0.25)
            onward = (
                centres[choice[starts]] + (turns[choice[starts]] @ (nodes[ends] - nodes[starts])[..., None])[..., 0]
            )
            place = canvas.sample(numbers, onward.T[None, :, :, None], "nearest").flatten().long()
            row = torch.full_like(choice, -1).index_copy_(0, now, torch.arange(len(now), device=device))[ends]
            column = choice[starts] // len(places) * len(places) + place
            total.index_put_((row, column), -_CONTINUES * ((place >= 0) & (row >= 0)), accumulate=True)
        choice[now] = total.min(1).indices
        turn = turns[choice]
        patches[:, needed] = torch.cat([turn, centres[choice, :, None] - turn @ nodes[..., None]], 2).flatten(1).T
        guess = _sewn(partial(canvas.sample, tones), patches, at, overlaps)
        guess = F.pad(guess, padding).lerp(start, known)
    return patches
