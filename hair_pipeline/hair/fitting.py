"""Fits placed hair to the source's own skull, ears and cheeks. Masks are maps at the turner's size."""

import torch
from torch import Tensor

from .. import canvas
from ..geometry import below_ears
from ..imaging.filters import blur, blur_within, dilate, erode, mean_within, resize, signed_distance, smoothstep
from ..labels import FACE, Label, among
from ..networks.shaper import Shaper
from ..networks.turner import BODY, EAR, EMPTY, HAIR, SIZE
from ..values import Head
from .attributes import thickness
from .placing import Placed
from .strands import speckle

_STEP = canvas.WIDTH / SIZE[1]  # canvas pixels in one pixel of the masks
_EAR_SHOWN = 0.22  # the share of an ear that must show for it to stay in front of the hair


def always_in_front(source: Head) -> Tensor:
    """The map of what no hair covers."""
    face = dilate(among(source.labels, Label.FEATURE), 2).maximum(among(source.labels, Label.GLASSES))
    return face.maximum(source.hands)


def _mask(labels: Tensor, *wanted: Label) -> Tensor:
    return resize(among(labels, *wanted), SIZE)


def _below_ears(source: Head) -> Tensor:
    """Canvas pixels below the top of the ears."""
    return below_ears(source.landmarks, source.image.device, SIZE)


def _ears_in_front(shown: Tensor, hair: Tensor, ears: Tensor) -> Tensor:
    """The rows of the source's `ears` that stay in front, where the reference's ear is `shown` or has little `hair`."""
    halves = []
    for theirs, over, ours in zip(*(mask.chunk(2, 3) for mask in (shown, hair, ears)), strict=True):
        theirs = theirs * dilate(ours, 7)
        share = theirs.sum() / ours.sum().clamp_min(1)
        below_top = (theirs.sum(3, keepdim=True) > 0.8).float().cummax(2).values
        whole = (share > 3 * _EAR_SHOWN) | (share <= _EAR_SHOWN) & (mean_within(over, ours) < 0.45)
        halves.append(ours * (below_top * (share > _EAR_SHOWN)).maximum(whole.float()))
    return torch.cat(halves, 3)


def _gaps(parts: Tensor, source: Head, in_front: Tensor) -> Tensor:
    """Where hair must go on, since the reference's head hid it or was smaller than the source's."""
    hair, empty, _ = masks = (parts[:, [HAIR, EMPTY, BODY]] > 0.5).float().split(1, 1)
    to_hair, to_empty, to_body = (-_STEP * signed_distance(torch.cat(masks, 1))).split(1, 1)
    background, ears = _mask(source.amodal, Label.BACKGROUND), _mask(source.amodal, Label.EAR)
    depth = _below_ears(source)

    # Behind the reference's ear, cheek or shoulder, but only between its hair and the source's head.
    left, right = (hair * (1 - _mask(source.amodal, *FACE))).chunk(2, 3)
    inward = torch.cat([left.cummax(3).values, right.flip(3).cummax(3).values.flip(3)], 3)
    inward = inward.maximum(hair.flip(2).cummax(2).values.flip(2) * (depth > 20)).maximum((depth > 110).float())
    bare = dilate(background, 1).maximum(ears).maximum(parts[:, EAR, None] * (1 - dilate(in_front, 6)))
    hidden = (1 - empty) * bare * (to_hair <= to_empty) * (to_hair < 30) * inward
    # The scalp must not stick out of the hair, though it may out of shaved sides.
    skull = resize(among(source.labels, *FACE).maximum(erode(among(source.amodal, *FACE), 8)), SIZE)
    scalp = dilate(skull, 1) * dilate(empty, 1) * (depth < -4) * (to_hair < 20) * (to_hair < to_body)
    # Nor may the rim of a covered ear.
    rim = (
        dilate(ears - in_front, 1) * smoothstep(blur_within(hair, ears + 1e-4, 3), 0.4, 0.5) * (1 - dilate(in_front, 2))
    )
    return hidden.maximum(scalp).maximum(rim)


def _ended(shape: Tensor) -> Tensor:
    """Hair that runs off the canvas ends before that, in rounded locks."""
    across, height = canvas.positions(SIZE, shape.device).split(1, 1)
    left = (canvas.HEIGHT - 30 - height + 7 * speckle((2, SIZE[1]), 3, 0, shape.device)[..., :1, :]) / 70
    left = left.minimum((height.minimum(across).minimum(canvas.WIDTH - across) - canvas.RIM + 4) / 30)
    return shape * smoothstep(blur(shape, 5) + left.clamp(-1, 1), 0.95, 1.05).maximum(smoothstep(left, 0.8, 1))


def _front(placed: Placed, reference: Head, source: Head, ears: Tensor) -> Tensor:
    """The map of what stays in front. Cheeks do, unless this hair falls over its own face there."""
    over_face = resize(reference.hair * erode(among(reference.amodal, *FACE), 3), SIZE)
    over_face = torch.stack([canvas.sample(over_face, flow) for flow in placed.flows.split(1)]).amax(0)
    cheeks = resize(smoothstep(_below_ears(source), 5, 30) * (1 - blur(dilate(over_face, 3), 1.4)), canvas.SIZE)
    front = erode(1 - among(source.amodal, Label.BACKGROUND), 2) * among(source.amodal, Label.EAR)
    front = front * smoothstep(resize(blur(dilate(ears, 1), 1), canvas.SIZE), 0.3, 0.7)
    front = front.maximum(smoothstep(cheeks, 0.4, 0.8) * erode(among(source.labels, *FACE), 2))
    return blur(front.maximum(always_in_front(source)), 0.8)


def fit_to_head(shaper: Shaper, placed: Placed, reference: Head, source: Head) -> tuple[Tensor, Tensor, Tensor]:
    """Close the gaps between placed hair and the source's head. Returns a `Warp`'s hair, clear and front."""
    parts, background = placed.parts.clone(), _mask(source.amodal, Label.BACKGROUND)
    ears = _ears_in_front(
        smoothstep(parts[:, EAR, None], 0.1, 0.5), parts[:, HAIR, None], _mask(source.amodal, Label.EAR)
    )
    # The turner draws hair thin, most of all where little shows, since much is then tied back.
    thin = 0.8 - 0.6 * thickness(reference)
    parts[:, HAIR, None] *= 1 + thin * placed.turned * (1 + background)
    shape = parts[:, HAIR, None].clamp_max(1).maximum(_gaps(parts, source, ears))
    chinks = (
        erode(dilate(shape.maximum(1 - background), 1), 1) * background * dilate(shape, 1) * dilate(1 - background, 1)
    )
    shape = shape.maximum(chinks)
    turned = shape.new_full((1, 1, 1, 1), placed.turned)
    mended = shaper(smoothstep(shape, 0.35, 0.65), _mask(source.amodal, *FACE), 1 - background, turned).sigmoid()
    # Between like views the outline is the real one, but around the bites that hands and ears take out of it.
    bites = blur(dilate(erode((mended - shape > 0.5).float(), 2), 16), 3)
    shape = shape.lerp(mended, bites.clamp_min(min(4 * placed.turned, 1)))
    # Beside shaved temples the skull keeps its own outline.
    clear = (parts[:, EMPTY, None] > 0.5) & (blur(shape, 4) > 1.5 * blur(parts[:, BODY, None] * (1 - shape), 4))
    shape = smoothstep(resize(blur(_ended(shape), 0.7), canvas.SIZE, sharp=True), 0.35, 0.65)
    clear = resize(clear.float(), canvas.SIZE) * (1 - shape)
    return shape, clear, _front(placed, reference, source, ears)
