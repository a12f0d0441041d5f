"""Finds all of a person's old hair, down to stray strands and its shadow."""

from typing import NamedTuple

from torch import Tensor

from ..imaging.filters import blur, blur_within, dilate, smoothstep
from ..imaging.regions import joined
from ..labels import DETAILS, FACE, FLESH, Label, among
from ..memory import fingerprint
from ..models import Models
from ..networks.layers import reduced_precision
from ..values import Head
from ..window import Window

_LIKELY, _FAINT = 0.4, 0.15  # the tracer's belief at which a strand begins, and down to which it is followed
_REACH = 70  # canvas pixels from the hair within which strands are looked for


class OldHair(NamedTuple):
    """Maps of the canvas."""

    strands: Tensor  # 1 on the hair and on every loose strand of it
    shadow: Tensor  # the logarithm of the light that it takes from the person


def _traced(models: Models, head: Head) -> OldHair:
    hair = (head.hair > 0.3).float()
    window = Window.around(hair, _REACH, sizes=5)
    with reduced_precision(hair.device):
        traces = models.tracer(*(window.of(part) for part in (head.image, hair, head.labels)))
    strands = window.to_map(traces.strands.sigmoid()) * head.inside * (1 - dilate(among(head.labels, Label.GLASSES), 2))
    faint = (strands > _FAINT) * (1 - dilate(among(head.labels, *FACE, Label.EAR), 2))
    strands = (strands > _LIKELY).float()
    strands = strands.maximum(faint * joined(dilate(faint, 2), strands))
    # Neither network reads the last pixels before the photo's frame well.
    strands = strands.maximum(hair).maximum(dilate(hair, 10) * dilate(1 - head.inside, 5))
    strands = strands * joined(dilate(strands, 10), hair)
    person = (1 - among(head.amodal, Label.BACKGROUND)) * (1 - blur(dilate(among(head.labels, Label.FEATURE), 4), 3))
    shadow = blur_within(window.to_map(traces.shadow), person * (1.001 - strands), 2.5)
    return OldHair(strands, shadow * blur(person, 0.8) * smoothstep(blur(hair, 16), 0.04, 0.2))


def old_hair(models: Models, head: Head) -> OldHair:
    key = (_traced, fingerprint(head.image), fingerprint(head.hair), head.image.device)
    return models.memory.recall(key, lambda: _traced(models, head))


def removal(models: Models, head: Head, keep_hat: bool) -> Tensor:
    """The map of what must be painted over: the hair, and the hat unless it is kept."""
    hat = among(head.labels, Label.HAT)
    worn = old_hair(models, head).strands.maximum(dilate(hat, 2) * (not keep_hat))
    # A margin costs nothing on clothes and background. A face's own edge beats a painted one.
    removed = dilate(worn, 1).maximum(dilate(worn, 4) * (1 - among(head.labels, *FLESH)))
    spared = among(head.labels, *DETAILS).maximum(hat * keep_hat).maximum(head.hands)
    return smoothstep(blur(removed, 1.2), 0.2, 0.7) * (1 - smoothstep(blur(spared, 1), 0.5, 0.95))
