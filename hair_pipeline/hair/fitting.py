"""Fits placed hair to the source's own skull, ears and cheeks. Masks are maps at the turner's size."""

from torch import Tensor

from .. import canvas
from ..geometry import below_ears
from ..imaging.filters import blur, blur_within, dilate, erode, resize, smoothstep
from ..labels import FACE, Label, among
from ..networks.turner import BODY, EMPTY, HAIR, SIZE
from ..values import Head
from .placing import Placed
from .strands import speckle


def always_in_front(source: Head) -> Tensor:
    """The map of what no hair covers."""
    face = dilate(among(source.labels, Label.FEATURE), 2).maximum(among(source.labels, Label.GLASSES))
    return face.maximum(source.hands)


def _mask(labels: Tensor, *wanted: Label) -> Tensor:
    return resize(among(labels, *wanted), SIZE)


def _below_ears(source: Head) -> Tensor:
    """Canvas pixels below the top of the ears."""
    return below_ears(source.landmarks, source.image.device, SIZE)


def _closed(hair: Tensor, source: Head) -> Tensor:
    """The hair, which now also covers what would stick out of it of the scalp, and any chink beside the head."""
    air = _mask(source.amodal, Label.BACKGROUND)
    skull = resize(among(source.labels, *FACE).maximum(erode(among(source.amodal, *FACE), 8)), SIZE)
    crown = smoothstep(_below_ears(source), -20, -50)
    hair = hair.maximum(skull * crown * dilate(air, 2) * dilate(hair, 3))
    return hair.maximum(erode(dilate(hair.maximum(1 - air), 1), 1) * air * dilate(hair, 1) * dilate(1 - air, 1))


def _over_ears(hair: Tensor, source: Head) -> Tensor:
    """The hair, which now falls around the tip of an ear that it covers for the most part."""
    ears, air = _mask(source.amodal, Label.EAR), _mask(source.amodal, Label.BACKGROUND)
    tips = ears * (1 - hair) * smoothstep(blur_within(hair, ears + 1e-4, 8), 0.55, 0.7)
    around = smoothstep(blur(hair.maximum(dilate(tips, 3)), 3), 0.4, 0.6)
    return hair.maximum(around * (air + ears) * dilate(smoothstep(blur(tips, 1), 0.1, 0.4), 7))


def _ended(shape: Tensor) -> Tensor:
    """Hair that runs off the canvas ends before that, in rounded locks."""
    across, height = canvas.positions(SIZE, shape.device).split(1, 1)
    left = (canvas.HEIGHT - 30 - height + 7 * speckle((2, SIZE[1]), 3, 0, shape.device)[..., :1, :]) / 70
    left = left.minimum((height.minimum(across).minimum(canvas.WIDTH - across) - canvas.RIM + 4) / 30)
    return shape * smoothstep(blur(shape, 5) + left.clamp(-1, 1), 0.95, 1.05).maximum(smoothstep(left, 0.8, 1))


def _front(hair: Tensor, source: Head) -> Tensor:
    """The map of what stays in front, with the outline that its photo shows: bare ears, and bare cheeks."""
    ears = _mask(source.amodal, Label.EAR)
    bare = resize(smoothstep(blur_within(hair, ears + 1e-4, 2.5), 0.55, 0.4), canvas.SIZE)
    ears = erode(1 - among(source.amodal, Label.BACKGROUND), 2) * among(source.amodal, Label.EAR) * bare
    over_face = hair * resize(erode(among(source.amodal, *FACE), 6), SIZE)
    cheeks = resize(smoothstep(_below_ears(source), 5, 30) * (1 - blur(dilate(over_face, 3), 1.4)), canvas.SIZE)
    front = ears.maximum(smoothstep(cheeks, 0.4, 0.8) * erode(among(source.labels, *FACE), 2))
    return blur(front.maximum(always_in_front(source)), 0.8)


def fit_to_head(placed: Placed, source: Head) -> tuple[Tensor, Tensor, Tensor]:
    """A `Warp`'s hair, clear and front."""
    hair, empty, body = (placed.parts[:, part, None] for part in (HAIR, EMPTY, BODY))
    hair = _over_ears(smoothstep(hair, 0.3, 0.7), source)
    shape = _closed(hair, source)
    # Beside shaved temples the skull keeps its own outline.
    clear = (empty > 0.5) & (blur(shape, 4) > 1.5 * blur(body * (1 - shape), 4))
    shape = smoothstep(resize(blur(_ended(shape), 0.7), canvas.SIZE, sharp=True), 0.35, 0.65)
    return shape, resize(clear.float(), canvas.SIZE) * (1 - shape), _front(hair, source)
