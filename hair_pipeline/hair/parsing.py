"""From the parser's labels to those that the stages use. Maps are [B, 1, H, W], of the canvas."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..geometry import ear_top, off_face, yaw
from ..imaging.filters import Size, blur, dilate, energy, mean_within, resize, size_of, smoothstep
from ..imaging.regions import joined
from ..labels import FACE, Label, among
from ..networks.layout import Layout

_CHIN = canvas.TOP + 7 * canvas.CROP // 8
_EAR = 38  # canvas pixels: a whole ear is taller
_EAR_HEIGHT = 60  # canvas pixels: that of a usual ear
# Landmarks along the upper and the lower edge of each brow, from the nose outward.
_BROWS = (((107, 66, 105, 63, 70), (55, 65, 52, 53, 46)), ((336, 296, 334, 293, 300), (285, 295, 282, 283, 276)))
_BROW_RADII = (4.0, 4.2, 3.7, 2.6, 1.0)  # canvas pixels
_SKIN_LIKE = 0.22  # distance between log colours, less their brightness


def _between(mask: Tensor) -> Tensor:
    """The pixels that have some of the mask to their left and to their right."""
    return mask.cummax(3).values * mask.flip(3).cummax(3).values.flip(3)


def with_brim(labels: Tensor) -> Tensor:
    """A brim that shows behind the neck is taken for clothes, though it ends above the chin. Call it hat."""
    if not (labels == Label.HAT).any():
        return labels
    clothes, low = among(labels, Label.CLOTHES), canvas.positions(canvas.SIZE, labels.device)[:, 1:] > _CHIN
    brim = (clothes - joined(clothes, low.float())) * dilate(among(labels, Label.EAR, Label.HAT), 40)
    return labels.masked_fill(dilate(brim, 6) * among(labels, Label.BACKGROUND) + brim > 0, Label.HAT)


def with_chest(labels: Tensor, image: Tensor) -> Tensor:
    """The parser was taught nothing below the collar, and calls a bare chest background. Call it neck."""
    trunk = among(labels, Label.NECK, Label.CLOTHES)
    enclosed = _between(trunk + among(labels, Label.HAIR)) * dilate(trunk, 12).cummax(2).values
    enclosed[..., :_CHIN, :] = 0
    shade = (blur(image, 2) + 0.03).log()
    offset = shade - mean_within(shade, among(labels, Label.NECK, Label.SKIN))
    light = offset.mean(1, keepdim=True)
    alike = (energy(offset - light).sqrt() + 0.12 * light.abs() < _SKIN_LIKE).float()
    gap = enclosed * among(labels, Label.BACKGROUND)
    chest = (gap * blur(alike * gap, 3) > 0.5 * blur(gap, 3)).float()
    # Thin hair over a pale wall has the colour of skin too, but lies above the shoulders.
    covered = trunk.cummax(2).values.maximum(_between(trunk))
    chest = chest * dilate(covered, 2)
    return labels.masked_fill(chest * (blur(chest.maximum(trunk), 5) > 0.55) > 0, Label.NECK)


def without_whiskers(hair: Tensor, labels: Tensor, amodal: Tensor) -> Tensor:
    """The parser's belief in hair, lowered on the cheek below the middle of a bare ear: that is beard."""
    height = canvas.positions(canvas.SIZE, hair.device)[:, 1:].chunk(2, 3)[0]
    sides = [
        smoothstep(height - mean_within(height, ear), -6, 6) * smoothstep(ear.sum(), 250, 400)
        for ear in among(labels, Label.EAR).chunk(2, 3)
    ]
    return hair.minimum(1 - 0.7 * torch.cat(sides, 3) * blur(dilate(among(amodal, *FACE), 2), 1))


def beyond_jaw(landmarks: Tensor, device: torch.device) -> Tensor:
    """The map of where, below the temples, the face of these [468, 3] landmarks has ended."""
    x, y = canvas.positions(canvas.SIZE, device).split(1, 1)
    # On the far side of a turned head the landmarks are the silhouette itself, up to the brow.
    far = smoothstep((x - float(landmarks[1, 0])).sign() * yaw(landmarks), 8, 20)
    return smoothstep(off_face(landmarks, device) + 2 * far, -1, 4) * (y > ear_top(landmarks) + 25 - 45 * far)


def _beyond_neck(poses: Tensor, size: Size) -> Tensor:
    """[B, 1, h, w]: 1 to the sides of where a neck of usual width stands under heads of these poses."""
    x, y = canvas.positions(size, poses.device).split(1, 1)
    middle = (poses[:, 0, 3] + 0.45 * poses[:, 0, 2])[:, None, None, None]
    return smoothstep((x - middle).abs() - 0.35 * (y - _CHIN - 10).clamp_min(0), 46, 62)


def _rounded(chances: Tensor, labels: Tensor, hidden: Tensor, certain: Tensor) -> Tensor:
    """`labels`, with the likeliest of `chances` where they are `hidden` and not `certain`, in a smooth silhouette."""
    guess = chances.max(1, keepdim=True).indices.byte().where(hidden > certain, labels)
    body = 1 - among(guess, Label.BACKGROUND)
    by_ears = smoothstep(blur(among(guess, Label.EAR), 6), 0, 0.12)
    smooth = blur(body, 5.5).lerp(blur(body, 2.5), by_ears)
    chances[:, Label.BACKGROUND] = 0
    guess = guess.where(hidden <= body, chances.max(1, keepdim=True).indices.byte())
    outside = (smooth < 0.56) * hidden * (1 - among(labels, Label.FEATURE, Label.GLASSES))
    return guess.masked_fill(outside > 0, Label.BACKGROUND)


def _life_size(ears: Tensor) -> Tensor:
    """A [B, 1, h, w] mask of ears, each shrunk toward its lobe until it is no taller than usual."""
    where, sides = canvas.positions(size_of(ears), ears.device), []
    for side in (where[:, :1] < canvas.CENTRE[0], where[:, :1] > canvas.CENTRE[0]):
        ear = ears * side
        lower = where[:, 1:] - mean_within(where[:, 1:], ear)
        height = 4 * mean_within(lower.square(), ear).sqrt()
        lobe = mean_within(where, ear * (lower > 0.33 * height))
        sides.append(canvas.sample(ear, lobe + (where - lobe) * (height / _EAR_HEIGHT).clamp_min(1)))
    return sides[0] + sides[1]


def with_brows(amodal: Tensor, labels: Tensor, landmarks: Tensor) -> Tensor:
    """`amodal`, with brows along the [468, 3] landmarks wherever hair hides them. The layout draws only stubs."""
    lines = torch.stack([landmarks[list(upper), :2].lerp(landmarks[list(lower), :2], 0.55) for upper, lower in _BROWS])
    discs = torch.cat([lines.mT, torch.tensor(_BROW_RADII).expand(2, 1, -1)], 1)
    discs = F.interpolate(discs, 25, mode="linear", align_corners=True).mT.flatten(0, 1).to(amodal.device)
    where = canvas.crop_of(canvas.positions(canvas.SIZE, amodal.device))[0].flatten(1).T
    discs = (torch.cdist(where, discs[:, :2]) < discs[:, 2]).T.reshape(2, -1, canvas.CROP, canvas.CROP)
    brows, heads = (canvas.around(part.any(1, True).float()) for part in (discs, discs[:, :16]))
    hidden = dilate(among(labels, Label.HAIR, Label.HAT), 3) * (1 - among(labels, Label.BROW))
    brows = (brows * (mean_within(hidden, brows) > 0.12)).amax(0, keepdim=True)
    drawn = torch.full_like(amodal, Label.SKIN).masked_fill(brows > 0, Label.BROW)
    amodal = amodal.where(hidden * dilate(brows, 8) * among(amodal, Label.SKIN, Label.BROW) == 0, drawn)
    brows = among(amodal, Label.BROW)
    strays = (brows - joined(brows, heads.amax(0, keepdim=True))) * dilate(hidden, 4)  # they would be painted as dots
    return amodal.masked_fill(strays > 0, Label.SKIN)


def amodal_labels(
    layout: Layout, labels: Tensor, inside: Tensor, poses: Tensor, faceless: Tensor | None = None
) -> Tensor:
    """The labels as if there were no hair, no hat and no frame. `poses` is [B, 3, 4], `faceless` a `beyond_jaw`."""
    hidden = dilate(among(labels, Label.HAIR, Label.HAT), 3).maximum(dilate(1 - inside, 1))
    logits = layout(labels, hidden, poses)
    logits[:, [Label.HAIR, Label.HAT, Label.EARRING]] = -1e4
    # Where it is in doubt, the layout widens the jaw, and spreads the neck over the shoulders.
    dressed = smoothstep(among(labels, Label.CLOTHES).sum((2, 3), keepdim=True), 200, 1500)
    above = canvas.positions(size_of(logits), labels.device)[:, 1:] < _CHIN + 10
    logits[:, Label.NECK, None] -= 4 * _beyond_neck(poses, size_of(logits)) * dressed.maximum(above.float())
    if faceless is not None:
        logits[:, Label.SKIN, None] -= 8 * resize(faceless * (1 - among(labels, *FACE)), size_of(logits))
    # Nothing teaches the layout where an ear ends under hair, so it draws them too large.
    ears = resize(among(labels, Label.EAR), size_of(logits))
    guessed = (logits.argmax(1, keepdim=True) == Label.EAR).float()
    shown, whole = (mask.unflatten(3, (2, -1)).sum((2, 4), keepdim=True) for mask in (ears, guessed))
    share = (shown / whole.clamp_min(1)).expand(-1, -1, -1, -1, ears.shape[-1] // 2).flatten(3)
    rows = (ears.unflatten(3, (2, -1)).amax(4, keepdim=True) > 0.5).sum(2, keepdim=True)
    stump = (rows * canvas.HEIGHT / ears.shape[2] < _EAR).repeat_interleave(ears.shape[-1] // 2, 4).flatten(3)
    possible = (ears > 0.3) | (share < 0.5) & (dilate(ears, 1) > 0.5) | stump & (blur(_life_size(guessed), 1.2) > 0.52)
    logits[:, Label.EAR, None] -= 20 * ~possible
    chances = resize(blur(logits.softmax(1), 0.8), canvas.SIZE)
    certain = among(labels, Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR)
    return _rounded(chances, labels, hidden, certain)
