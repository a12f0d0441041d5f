"""From the parser's labels to those that the stages use. Maps are [B, 1, H, W], of the canvas."""

from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, grow, mean_within, resize, size_of
from ..labels import Label, among
from ..networks.layout import Layout

_CHIN = canvas.TOP + 7 * canvas.CROP // 8
_SKIN_LIKE = 0.22  # distance between log colours, less their brightness


def with_chest(labels: Tensor, image: Tensor) -> Tensor:
    """The parser was taught nothing below the collar, and calls a bare chest background. Call it neck."""
    body = among(labels, Label.NECK, Label.CLOTHES, Label.HAIR)
    enclosed = body.cummax(3).values * body.flip(3).cummax(3).values.flip(3)
    enclosed = enclosed * grow(among(labels, Label.NECK, Label.CLOTHES), 12).cummax(2).values
    enclosed[..., :_CHIN, :] = 0
    shade = (blur(image, 2) + 0.03).log()
    offset = shade - mean_within(shade, among(labels, Label.NECK, Label.SKIN))
    light = offset.mean(1, keepdim=True)
    alike = ((offset - light).norm(dim=1, keepdim=True) + 0.12 * light.abs() < _SKIN_LIKE).float()
    gap = enclosed * among(labels, Label.BACKGROUND)
    return labels.masked_fill(gap * blur(alike * gap, 3) > 0.5 * blur(gap, 3), Label.NECK)


def see_beneath(layout: Layout, labels: Tensor, inside: Tensor, poses: Tensor) -> Tensor:
    """The labels as if there were no hair, no hat and no frame. `poses` is [B, 3, 4]."""
    hidden = grow(among(labels, Label.HAIR, Label.HAT), 3).maximum(grow(1 - inside, 1))
    logits = layout(labels, hidden, poses)
    logits[:, [Label.HAIR, Label.HAT, Label.EARRING]] = -1e4
    # Nothing teaches the layout where an ear ends under hair, so it draws them too large.
    ears = resize(among(labels, Label.EAR), size_of(logits))
    guessed = (logits.argmax(1, keepdim=True) == Label.EAR).float()
    shown, whole = (mask.unflatten(3, (2, -1)).sum((2, 4), keepdim=True) for mask in (ears, guessed))
    share = (shown / whole.clamp_min(1)).expand(-1, -1, -1, -1, ears.shape[-1] // 2).flatten(3)
    possible = (ears > 0.3) | (share < 0.5) & (grow(ears, 1) > 0.5) | (share < 0.25) & (blur(guessed, 1.2) > 0.62)
    logits[:, Label.EAR, None] -= 20 * ~possible
    guess = resize(blur(logits.softmax(1), 0.8), canvas.SIZE).max(1, keepdim=True).indices.byte()
    certain = among(labels, Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR)
    return guess.where(hidden > certain, labels)
