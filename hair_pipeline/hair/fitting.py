"""Fits placed hair to the source's own skull, ears and cheeks. Masks are maps at the turner's size."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, grow, mean_within, ramp, resize, shrink, signed_distance
from ..imaging.regions import joined
from ..labels import FACE, Label, among
from ..networks.turner import BODY, EAR, EMPTY, HAIR, SIZE
from ..photo.frame import below_ears
from ..values import Head
from .nature import closeness, hanging, thickness
from .placing import Placed
from .strands import speckle

_STEP = canvas.WIDTH / SIZE[1]  # canvas pixels in one pixel of the masks
_EAR_SHOWN = 0.22  # the share of an ear that must show for it to stay in front of the hair


def always_in_front(source: Head) -> Tensor:
    """The map of what no hair covers."""
    face = grow(among(source.labels, Label.FEATURE), 2).maximum(among(source.labels, Label.GLASSES))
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
        theirs = theirs * grow(ours, 7)
        share = theirs.sum() / ours.sum().clamp_min(1)
        below_top = (theirs.sum(3, keepdim=True) > 0.8).float().cummax(2).values
        whole = (share > 3 * _EAR_SHOWN) | (share <= _EAR_SHOWN) & (mean_within(over, ours) < 0.45)
        halves.append(ours * (below_top * (share > _EAR_SHOWN)).maximum(whole.float()))
    return torch.cat(halves, 3)


def _gaps(parts: Tensor, source: Head, in_front: Tensor) -> Tensor:
    """Where hair must go on, since the reference's head hid it or was smaller than the source's."""
    hair, empty, _ = masks = (parts[:, [HAIR, EMPTY, BODY]] > 0.5).float().split(1, 1)
    to_hair, to_empty, to_body = (-_STEP * signed_distance(torch.cat(masks, 1))).split(1, 1)
    background, ears = _mask(source.beneath, Label.BACKGROUND), _mask(source.beneath, Label.EAR)
    depth = _below_ears(source)

    # Behind the reference's ear, cheek or shoulder, but only between its hair and the source's head.
    left, right = (hair * (1 - _mask(source.beneath, *FACE))).chunk(2, 3)
    inward = torch.cat([left.cummax(3).values, right.flip(3).cummax(3).values.flip(3)], 3)
    inward = inward.maximum(hair.flip(2).cummax(2).values.flip(2) * (depth > 20)).maximum((depth > 110).float())
    bare = grow(background, 1).maximum(ears).maximum(parts[:, EAR, None] * (1 - grow(in_front, 6)))
    hidden = (1 - empty) * bare * (to_hair <= to_empty) * (to_hair < 30) * inward
    # The scalp must not stick out of the hair, though it may out of shaved sides.
    skull = resize(among(source.labels, *FACE).maximum(shrink(among(source.beneath, *FACE), 8)), SIZE)
    scalp = grow(skull, 1) * grow(empty, 1) * (depth < -4) * (to_hair < 20) * (to_hair < to_body)
    # Nor may the rim of a covered ear.
    rim = grow(ears - in_front, 1) * ramp(blur_within(hair, ears + 1e-4, 3), 0.4, 0.5) * (1 - grow(in_front, 2))
    return hidden.maximum(scalp).maximum(rim)


def _tidied(shape: Tensor, source: Head) -> Tensor:
    """Turned hair, with locks that fall past the far cheek made whole, and without tufts and islands."""
    background = _mask(source.beneath, Label.BACKGROUND)
    closed = -F.max_pool2d(-F.max_pool2d(grow(shape, 1), (25, 1), 1, (12, 0)), (25, 1), 1, (12, 0))
    shape = shape.maximum(shrink(closed, 1) * background * grow(_mask(source.beneath, Label.FEATURE), 12))
    showing = (1 - _mask(source.beneath, *FACE, Label.EAR)).maximum((_below_ears(source) < 30).float())
    bulk = (blur(shape * showing, 3.2) > 0.52).float()
    shape = shape * (1 - ramp(_below_ears(source), 25, 40) * (1 - blur(grow(bulk, 3), 0.8)))
    return shape * grow(joined((shape > 0.5).float(), (_below_ears(source) < 0).float()), 1)


def _tapered(shape: Tensor, reference: Head, source: Head) -> Tensor:
    """Turned hair that narrows toward the nape, unless the reference's is seen to hang."""
    depth = _below_ears(source)
    away = -_STEP * signed_distance(1 - _mask(source.beneath, Label.BACKGROUND))
    thickest = (away * (shape > 0.5) * (depth.abs() < 12)).amax()
    allowed = thickest * (1 - ((depth + 15) / 130).clamp(0, 1) ** 1.5) + 4
    return shape * (1 - ramp(away - allowed, -3, 5) * ramp(depth, -15, 0) * ramp(hanging(reference), 900, 300))


def _domed(head: Tensor, depth: Tensor) -> Tensor:
    """A head's outline, drawn toward the half ellipse that best fits it above `depth` 0. A bun stays."""
    upper, x = head * (depth < 0), canvas.positions(SIZE, head.device)[:, :1]
    x = x - mean_within(x, upper)
    width, height = (2 * mean_within(axis.square(), upper).sqrt() + 1 for axis in (x, depth))
    inward = (1 - (x / width).hypot(depth.clamp_max(0) / height)) * (width + height) / 2
    own = _STEP * blur(signed_distance(head), 1)
    return ramp(own + (inward - own).clamp(-10, 10) * ramp(depth, 30, 10), -2, 2)


def _on_skull(shape: Tensor, parts: Tensor, source: Head) -> Tensor:
    """Hair that has no outline of its own: above the ears it is as round as a skull, and no smaller than this one."""
    skull, ears = _mask(source.beneath, *FACE), _mask(source.beneath, Label.EAR)
    least = _mask(source.labels, *FACE).maximum(shrink(skull, 1))
    head = _domed(ramp(blur(shape.maximum(least), 3.2), 0.44, 0.54), _below_ears(source) + 30)
    head = head.maximum(least) * grow(shape, 3)
    bare = (parts[:, BODY, None] + parts[:, EAR, None] > 0.5) * (1 - shape) * (skull + ears)
    return shape.lerp(head * (1 - bare), ramp(_below_ears(source), 12, -4))


def _ended(shape: Tensor) -> Tensor:
    """Hair that runs off the canvas ends before that, in rounded locks."""
    height = canvas.positions(SIZE, shape.device)[:, 1:]
    left = (canvas.HEIGHT - 30 - height + 7 * speckle((2, SIZE[1]), 3, 0, shape.device)[..., :1, :]) / 70
    return shape * ramp(blur(shape, 5) + left.clamp(-1, 1), 0.95, 1.05).maximum(ramp(left, 0.8, 1))


def _front(placed: Placed, reference: Head, source: Head, ears: Tensor) -> Tensor:
    """The map of what stays in front. Cheeks do, unless this hair falls over its own face there."""
    over_face = resize(reference.hair * shrink(among(reference.beneath, *FACE), 3), SIZE)
    over_face = torch.stack([canvas.sample(over_face, flow) for flow in placed.flows.split(1)]).amax(0)
    cheeks = resize(ramp(_below_ears(source), 5, 30) * (1 - blur(grow(over_face, 3), 1.4)), canvas.SIZE)
    front = shrink(1 - among(source.beneath, Label.BACKGROUND), 2) * among(source.beneath, Label.EAR)
    front = front * ramp(resize(blur(grow(ears, 1), 1), canvas.SIZE), 0.3, 0.7)
    front = front.maximum(ramp(cheeks, 0.4, 0.8) * shrink(among(source.labels, *FACE), 1))
    return blur(front.maximum(always_in_front(source)), 0.8)


def fit_to_head(placed: Placed, reference: Head, source: Head) -> tuple[Tensor, Tensor, Tensor]:
    """Close the gaps between placed hair and the source's head. Returns a `Warp`'s hair, clear and front."""
    parts, background = placed.parts.clone(), _mask(source.beneath, Label.BACKGROUND)
    ears = _ears_in_front(ramp(parts[:, EAR, None], 0.1, 0.5), parts[:, HAIR, None], _mask(source.beneath, Label.EAR))
    # The turner draws hair thin, most of all where little shows, since much is then tied back.
    thin = 0.8 - 0.6 * thickness(reference)
    parts[:, HAIR, None] *= 1 + thin * placed.turned * (1 + background)
    shape = parts[:, HAIR, None].clamp_max(1).maximum(_gaps(parts, source, ears))
    chinks = shrink(grow(shape.maximum(1 - background), 1), 1) * background * grow(shape, 1) * grow(1 - background, 1)
    shape = shape.maximum(chinks)
    if placed.turned:
        shape = shape.lerp(_tidied(_tapered(shape, reference, source), source), min(2 * placed.turned, 1))
    if close := float(closeness(reference)):
        shape = shape.lerp(_on_skull(shape, parts, source), close)
    # Beside shaved temples the skull keeps its own outline.
    clear = (parts[:, EMPTY, None] > 0.5) & (blur(shape, 4) > 1.5 * blur(parts[:, BODY, None] * (1 - shape), 4))
    shape = ramp(resize(blur(_ended(shape), 0.7), canvas.SIZE, sharp=True), 0.35, 0.65)
    clear = resize(clear.float(), canvas.SIZE) * (1 - shape)
    return shape, clear, _front(placed, reference, source, ears)
