"""Finds all of a person's old hair, down to stray strands and its shadow."""

from typing import NamedTuple

from torch import Tensor

from ..imaging.filters import blur, blur_within, dilate, erode, lightness, smoothstep, spread
from ..imaging.regions import joined
from ..labels import DETAILS, FACE, FLESH, SKINS, Label, among
from ..models import Models
from ..networks.layers import reduced_precision
from ..values import Head
from ..window import Window

_LIKELY, _FAINT = 0.4, 0.15  # the tracer's belief at which a strand begins, and down to which it is followed
_PLAIN = 0.035  # fine contrast
_REACH = 70  # canvas pixels from the hair within which strands are looked for


class OldHair(NamedTuple):
    """Maps of the canvas."""

    strands: Tensor  # 1 on the hair and on every loose strand of it
    faint: Tensor  # 1 on what may be more of those strands
    shadow: Tensor  # the logarithm of the light that it takes from the person


def _no_brighter(shadow: Tensor, head: Head, strands: Tensor) -> Tensor:
    """The map `shadow`, held to what skin lacks of the unshaded skin beside it."""
    light, skin = lightness(head.image), among(head.labels, *SKINS) * (1 - strands)
    unshaded = spread(light, skin * smoothstep(shadow, 0.08, 0.02) + 1e-9, 10)
    lacking = (unshaded - spread(light, skin + 1e-9, 2)).clamp_min(0)
    return shadow.lerp(shadow.minimum(lacking), blur(among(head.amodal, *SKINS), 1))


def _traced(models: Models, head: Head) -> OldHair:
    hair = (head.hair > 0.3).float()
    window = Window.around(hair, _REACH, sizes=5)
    with reduced_precision(hair.device):
        traces = models.tracer(*(window.of(part) for part in (head.image, hair, head.labels)))
    strands = window.to_map(traces.strands.sigmoid()) * head.inside * (1 - dilate(among(head.labels, Label.GLASSES), 2))
    faint = (strands > _FAINT) * (1 - dilate(among(head.labels, *FACE, Label.EAR), 2))
    strands = (strands > _LIKELY).float()
    # Neither network reads the last pixels before the photo's frame well.
    strands = strands.maximum(hair).maximum(dilate(hair, 10) * dilate(1 - head.inside, 5))
    faint = faint * joined(dilate(faint.maximum(strands), 2), strands)
    near = joined(dilate(strands.maximum(faint), 10), hair)
    person = (1 - among(head.amodal, Label.BACKGROUND)) * (1 - blur(dilate(among(head.labels, Label.FEATURE), 4), 3))
    shadow = blur_within(window.to_map(traces.shadow), person * (1.001 - strands), 2.5)
    shadow = _no_brighter(shadow, head, strands)
    return OldHair(strands * near, faint * near, shadow * blur(person, 0.8) * smoothstep(blur(hair, 16), 0.04, 0.2))


def old_hair(models: Models, head: Head) -> OldHair:
    return models.memory.recall((_traced, head.key), lambda: _traced(models, head))


def _plain(head: Head, worn: Tensor) -> Tensor:
    """The map of where the photo, outside the mask `worn`, shows nothing that painting would lose."""
    light, shown = lightness(head.image), 1 - dilate(worn, 3)
    contrast = (light - blur_within(light, shown + 1e-4, 3)).abs()
    return (spread(contrast, shown * head.inside + 1e-6, 4) < _PLAIN).float()


def _earrings(head: Head) -> Tensor:
    """Their map. In the open it closes over the gaps. Before hair it leaves out the rim, which shows that hair."""
    earrings, behind = among(head.labels, Label.EARRING), smoothstep(blur(head.hair, 10), 0.15, 0.35)
    sure = smoothstep(blur(earrings, 1.6), 0.45, 0.8) * smoothstep(head.hair, 0.3, 0.1)
    return erode(dilate(earrings, 6), 6).lerp(sure, behind)


def _removal(models: Models, head: Head, keep_hat: bool) -> Tensor:
    hat, flesh, old = among(head.labels, Label.HAT), among(head.labels, *FLESH), old_hair(models, head)
    worn = old.strands.maximum(dilate(hat, 2) * (not keep_hat))
    # Doubt and a margin cost nothing where the photo is plain. A collar, a pattern or a jaw beats a painted one.
    margin = dilate(worn.maximum(old.faint), 4) * _plain(head, worn) * (1 - dilate(flesh, 1))
    removed = dilate(worn, 1).maximum(dilate(worn, 2) * (1 - flesh)).maximum(margin)
    removed = removed.maximum(dilate(worn, 3) * among(head.labels, Label.BACKGROUND))
    # What shows through a chink in the hair lies in its deep shadow.
    removed = removed.maximum((blur(removed, 6) > 0.7) * (1 - among(head.labels, *FACE, Label.EAR)))
    spared = among(head.labels, *DETAILS).masked_fill(head.labels == Label.EARRING, 0).maximum(_earrings(head))
    spared = spared.maximum(hat * keep_hat).maximum(head.hands)
    return smoothstep(blur(removed, 1.2), 0.2, 0.7) * (1 - smoothstep(blur(spared, 1), 0.5, 0.95))


def removal(models: Models, head: Head, keep_hat: bool) -> Tensor:
    """The map of what must be painted over: the hair, and the hat unless it is kept."""
    return models.memory.recall((_removal, head.key, keep_hat), lambda: _removal(models, head, keep_hat))
