"""Finds all of a person's old hair, down to stray strands and its shadow."""

from torch import Tensor

from .. import canvas
from ..geometry import beside_eyes
from ..imaging.filters import blur, blur_within, dilate, energy, erode, share_along, smoothstep
from ..imaging.regions import joined
from ..labels import Label, among
from ..memory import Memory, fingerprint, measured_once
from ..values import Head
from .matte import matte

_DETAILS = (Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR)


@measured_once
def plain_backdrop(head: Head) -> Tensor:
    """The map of backdrop that has no texture. It is easy to paint, and shows the faintest hair."""
    backdrop = erode(among(head.amodal, Label.BACKGROUND), 3) * head.inside * (1 - head.hands)
    away = backdrop * (1 - dilate((head.hair > 0.2).float().maximum(among(head.labels, Label.HAT)), 6))
    detail = (head.image - blur_within(head.image, away, 3)).abs().mean(1, keepdim=True)
    return backdrop * (blur_within((detail > 0.008).float(), away, 30) < 0.25)


def _on_cheeks(toward: Tensor, worn: Tensor, cheeks: Tensor) -> Tensor:
    """The map of single hairs that fall from the hair over the cheeks. Those of a beard are too many."""
    lines = (toward > 0.06) * cheeks * dilate(worn, 35)
    lines = lines * (1 - dilate((blur_within(lines, cheeks, 8) > 0.16) * (1 - dilate(worn, 10)), 8))
    near = dilate(worn, 4)
    strong = joined(dilate(lines, 2) * (1 - near), (toward > 0.2) * lines * (1 - near))
    return lines * joined(strong, dilate(worn, 16))


def _strands(head: Head, worn: Tensor, colour: Tensor, cheeks: Tensor) -> Tensor:
    """The map of single hairs: thin lines near the hair `worn` that lean toward the RGB map of its `colour`."""
    open_air = among(head.amodal, Label.BACKGROUND)
    body, backdrop = (erode(side, 2) * (1 - worn) for side in (1 - open_air, open_air))
    around = blur_within(head.image, body, 3).lerp(blur_within(head.image, backdrop, 3), open_air)
    line = colour - around
    toward = share_along(head.image - around, line, 0.02)
    jawline = dilate(among(head.labels, Label.SKIN), 4) * dilate(among(head.labels, Label.NECK), 4)
    features = dilate(among(head.labels, *_DETAILS), 5).maximum(jawline) * (1 - open_air)
    toward = toward * (body + backdrop) * (1 - features)
    strands = (toward > 0.14) * dilate(worn, 14) * (1 - cheeks)
    strands = strands.maximum(_on_cheeks(toward, worn, cheeks * (beside_eyes(head.landmarks, worn.device) > 2)))
    faint = (toward * energy(line).sqrt() > 0.016) * plain_backdrop(head)
    roots = worn.maximum(among(head.labels, Label.EAR, Label.NECK) * worn.amax())  # hair comes out from behind these
    faint = faint * (1 - dilate(erode(faint, 1), 4) * (1 - dilate(roots, 14)))  # a broad line is part of the backdrop
    faint = faint * dilate(worn, 60).maximum(dilate(roots, 20))
    loose = joined(dilate(faint, 3), faint * (toward > 0.06) * dilate(roots, 14))
    return strands.maximum(faint * joined(dilate(faint, 5).maximum(dilate(worn, 14)), worn).maximum(loose))


def _found(head: Head, keep_hat: bool) -> Tensor:
    hat = among(head.labels, Label.HAT)
    worn = (head.hair > 0.2).float().maximum(hat * (not keep_hat))
    cut = matte(head)
    depth = canvas.positions(canvas.SIZE, hat.device)[:, 1:] - canvas.CENTRE[1]
    cheeks, details = (depth > 0) * among(head.labels, Label.SKIN), among(head.labels, *_DETAILS)
    strands = _strands(head, worn, cut.window.to_map(cut.colour), cheeks)
    beard = cheeks * dilate(among(head.labels, Label.EAR), 14).maximum((depth > 35).float())
    shadow = dilate(worn, 6) * (1 - beard) * (1 - dilate(details, 3)) * among(head.amodal, Label.SKIN)
    behind = among(head.amodal, Label.BACKGROUND, Label.CLOTHES, Label.NECK)
    thin = strands.maximum((cut.window.to_map(cut.alpha) > 0.05).float())
    removed = dilate(worn.maximum(shadow), 3).maximum(dilate(thin, 2)).maximum(dilate(worn, 6) * behind)
    open_air = among(head.amodal, Label.BACKGROUND)
    removed = removed.maximum(dilate(thin * open_air, 5) * open_air * dilate(1 - open_air, 4))  # strands reach the body

    # Hair that only hangs behind the jaw or the neck hides nothing of them, and their own edge beats a painted one.
    over = worn.maximum(strands) * erode(1 - open_air, 4)
    clear = smoothstep(blur(among(head.labels, Label.SKIN, Label.NECK, Label.EAR), 2), 0.75, 0.97) * (depth > 0)
    clear = clear * (1 - smoothstep(blur(dilate(over, 7), 2), 0, 0.6))
    tips = among(head.labels, Label.EAR, Label.BROW) * (blur(worn, 2.5) > 0.25)  # they are dark with hair
    worn_too = among(head.labels, Label.EARRING).maximum(hat * keep_hat)
    spared = (details - tips).maximum(worn_too).maximum(head.hands)
    return smoothstep(blur(removed, 1.5), 0.1, 0.6) * (1 - smoothstep(blur(spared, 1), 0.5, 0.95)) * (1 - clear)


def old_hair(memory: Memory, head: Head, keep_hat: bool) -> Tensor:
    """The map of the hair with its stray strands and its shadow, and the hat."""
    key = (_found, fingerprint(head.image), fingerprint(head.hair), keep_hat, head.image.device)
    return memory.recall(key, lambda: _found(head, keep_hat))
