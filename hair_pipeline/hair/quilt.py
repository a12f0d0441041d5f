"""Grows hair that the reference does not show out of patches of the hair that it does.

Patches are only moved, turned a little and mirrored, so nothing is stretched. Each is chosen to match
the wanted outline and its neighbours, and to come from near the same place on the head.
"""

import math

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import Size, blur, mean_within, resize

STRIDE = 16  # canvas pixels between patches, which are twice as wide
_TAPS = 12  # samples across a patch when comparing
_ANGLES = (0.0, -0.35, 0.35)
_MOST_CANDIDATES = 2500  # places in the reference; each is tried at every angle and mirrored
_GRID = (canvas.HEIGHT // STRIDE + 1, canvas.WIDTH // STRIDE + 1)  # patches are centred on multiples of STRIDE


def _patches(picture: Tensor, centres: Tensor, turns: Tensor) -> Tensor:
    """[N, C, _TAPS ** 2] samples of a picture of the canvas around [N, 2] centres, under [N, 2, 2] turns."""
    steps = ((torch.arange(_TAPS, device=picture.device) + 0.5) / _TAPS - 0.5) * 2 * STRIDE
    offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)
    return canvas.sample(picture, (centres[..., None] + turns @ offsets).transpose(0, 1)[None])[0].transpose(0, 1)


def _candidates(hair: Tensor) -> tuple[Tensor, Tensor]:
    """Centres [N, 2] and turns [N, 2, 2] of patches in and around the hair."""
    near = blur(hair, 6) > 0.08
    step = max(3, math.ceil(math.sqrt(float(near.sum()) / _MOST_CANDIDATES)))
    where = canvas.positions(canvas.SIZE, hair.device)[0, :, ::step, ::step]
    places = where[:, near[0, 0, ::step, ::step]].T
    turns = [
        [[side * math.cos(a), -math.sin(a)], [side * math.sin(a), math.cos(a)]] for a in _ANGLES for side in (1, -1)
    ]
    return places.repeat(len(turns), 1), torch.tensor(turns, device=hair.device).repeat_interleave(len(places), 0)


def stitch(picture: Tensor, patches: Tensor, size: Size, window: tuple[slice, slice], sharpness: float) -> Tensor:
    """Lay chosen `patches` of a [1, C, H, W] picture of the canvas over a window of a picture of `size`."""
    at = canvas.positions(size, picture.device)[0, :, window[0], window[1]]
    wavy = at + 3 * (at.flip(0) * 0.23 + 2 * (at * 0.11).sin()).sin()  # so that no seam is straight
    total, weights = picture.new_zeros(()), picture.new_zeros(())
    for phase in ((0, 0), (0, 1), (1, 0), (1, 1)):
        index = [(((wavy[axis] / STRIDE - phase[axis]) / 2).round() * 2 + phase[axis]) for axis in (0, 1)]
        weight = ((1 - (wavy[0] / STRIDE - index[0]).abs()) * (1 - (wavy[1] / STRIDE - index[1]).abs())) ** sharpness
        matrix = patches[:, (index[1].clamp(0, _GRID[0] - 1) * _GRID[1] + index[0].clamp(0, _GRID[1] - 1)).long()]
        flow = matrix[0::3] * at[0] + matrix[1::3] * at[1] + matrix[2::3]
        total, weights = total + weight * canvas.sample(picture, flow[None]), weights + weight
    return total / weights


def choose_patches(theirs: Tensor, ours: Tensor, known: Tensor, expected: Tensor, rounds: int) -> Tensor:
    """[6, patches] affine maps from the source's canvas to the reference's, for `stitch`.

    `theirs` and `ours` are [1, 6, H, W] maps of RGB, the hair mask, a mask of the skin beside it, and
    where those are valid. Our RGB is right where the map `known` is 1, and a blurred guess elsewhere.
    `expected` is [N, 2, H, W]: places in the reference that each pixel might correspond to.
    """
    device = ours.device
    half = (canvas.HEIGHT // 2, canvas.WIDTH // 2)
    rows, columns = (torch.arange(count, device=device) * float(STRIDE) for count in _GRID)
    nodes = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1).T
    upright = torch.eye(2, device=device).expand(len(nodes), 2, 2)
    patches = torch.cat([upright, torch.zeros_like(nodes)[..., None]], 2).flatten(1).T.contiguous()
    needed = (_patches(blur(ours[:, 3:4], 4), nodes, upright).amax((1, 2)) > 0.02).nonzero()[:, 0]
    centres, turns = _candidates(theirs[:, 3:4])
    if not len(needed) or not len(centres):
        return patches
    nodes, upright = nodes[needed], upright[needed]

    grey = theirs[:, :3].mean(1, keepdim=True)
    contrast = mean_within((grey - mean_within(grey, theirs[:, 3:4])).square(), theirs[:, 3:4]).sqrt() + 0.01
    tones = resize(blur(grey / contrast, 0.8), half)
    outlines = [resize(blur(side[:, 3:5], 2), half) for side in (theirs, ours)]
    their_shape, our_shape = _patches(outlines[0], centres, turns), _patches(outlines[1], nodes, upright)
    valid = _patches(resize(theirs[:, 5:], half), centres, turns)[:, 0]
    weights = torch.tensor([4.0, 1.5], device=device)[:, None]
    cost = torch.cdist((our_shape * weights).flatten(1), (their_shape * weights).flatten(1)).square() / _TAPS**2
    cost += 8 * our_shape[:, 0] @ (1 - valid).T / _TAPS**2 + 0.02 * (turns[:, 0, 1] != 0)
    spots = canvas.sample(expected, nodes.T[None, :, :, None].expand(len(expected), -1, -1, -1))[..., 0].mT
    cost += 0.5 * (torch.cdist(spots, centres.expand(len(spots), -1, -1)).amin(0) / 50).square().log1p()

    their_tone, inner = _patches(tones, centres, turns)[:, 0], our_shape[:, 0]
    start, known = resize(blur(ours[:, :3].mean(1, keepdim=True) / contrast, 0.8), half), resize(known, half)
    guess, choice = start, torch.zeros_like(needed)
    neighbours = (torch.cdist(nodes, nodes) < 3.2 * STRIDE).float().fill_diagonal_(0)
    phases = (nodes / STRIDE % 2) @ torch.tensor([1.0, 2.0], device=device)
    for index in range(4 * rounds):
        tone = _patches(guess, nodes, upright)[:, 0]
        now = (phases == index % 4) | (index == 0)
        mismatch = (inner[now] @ their_tone.square().T - 2 * (inner * tone)[now] @ their_tone.T) / _TAPS**2
        # A patch that a neighbour uses would show twice, and flat patches would win every match.
        taken = (torch.cdist(centres[choice], centres[: len(centres) // (2 * len(_ANGLES))]) / 6).square().neg().exp()
        repeats = ((neighbours[now] + 0.08) @ taken).repeat(1, 2 * len(_ANGLES)) * (index > 0)
        choice[now] = (cost[now] + 0.6 * mismatch + 0.25 * repeats - 0.25 * their_tone.var(1).clamp_max(1.5)).argmin(1)
        turn = turns[choice]
        patches[:, needed] = torch.cat([turn, centres[choice, :, None] - turn @ nodes[..., None]], 2).flatten(1).T
        guess = stitch(tones, patches, half, (slice(None), slice(None)), 1).lerp(start, known)
    return patches
