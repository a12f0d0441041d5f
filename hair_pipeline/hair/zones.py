"""Where a change to part of a haircut may reach. The rest of the source's hair keeps its pixels."""

from torch import Tensor

from .. import canvas
from ..geometry import below_ears
from ..imaging.filters import blur, dilate, energy, share_along, smoothstep
from ..labels import FACE, Label, among
from ..values import Coat, Head, Overlay

_TOP, _BROWS, _TEMPLES = 10, 9, [54, 284]  # landmarks
_FRINGE = 0.3  # the least share of the forehead that one covers


def _off_forehead(head: Head) -> Tensor:
    """The map of canvas pixels from the line across the top of the forehead."""
    where = canvas.positions(canvas.SIZE, head.hair.device)
    ends = head.landmarks[_TEMPLES, :2].lerp(head.landmarks[_TOP, :2], 0.4)
    left, right = ends.to(where.device)[..., None, None].split(1)
    along = share_along(where - left, right - left, 1).clamp(0, 1)
    return energy(where - left.lerp(right, along)).sqrt()


def forehead(head: Head) -> Tensor:
    """The map of the skin between the brows and the usual hairline."""
    top, brows = head.landmarks[[_TOP, _BROWS], 1].tolist()
    height = canvas.positions(canvas.SIZE, head.hair.device)[:, 1:]
    return among(head.amodal, Label.SKIN) * (height > top - 5) * (height < brows - 8) * (_off_forehead(head) < 40)


def has_fringe(hair: Tensor, head: Head) -> bool:
    """Whether a map of hair covers enough of the middle of this head's forehead. Any long hair covers its sides."""
    left, right = head.landmarks[_TEMPLES, 0].tolist()
    across = (canvas.positions(canvas.SIZE, hair.device)[:, :1] - left) / (right - left)
    brow = forehead(head) * ((across - 0.5).abs() < 0.3)
    return bool((hair * brow).sum() > _FRINGE * brow.sum())


def fringe_zone(head: Head) -> Tensor:
    """The map of the forehead, fading out in the hair above and beside it."""
    face = blur(dilate(among(head.amodal, *FACE) * (head.hair < 0.5), 16), 9)
    person = blur(1 - among(head.labels, Label.BACKGROUND), 3)
    zone = smoothstep(face.maximum(smoothstep(_off_forehead(head), 75, 25)), 0.1, 0.9)
    return zone * smoothstep(below_ears(head.landmarks, face.device), 45, 5) * smoothstep(person, 0.5, 1)


def edited_zone(before: Tensor, after: Tensor) -> Tensor:
    """The map around where two maps of hair differ."""
    return smoothstep(blur(dilate(((after - before).abs() > 0.3).float(), 18), 6), 0.05, 0.95)


def confined(base: Overlay, coat: Coat, zone: Tensor) -> tuple[Overlay, Coat]:
    """Both, within a map. Where the new hair fades into the old, the old still lies under it."""
    share = base.window.of(zone, base.window.per_cell(coat.alpha))
    return base.within(smoothstep(zone, 0.9, 1)), Coat(coat.colour, coat.alpha * share, 1 + (coat.shadow - 1) * share)
