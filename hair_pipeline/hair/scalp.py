"""The scalp that shows in roots, stubble and fades. It must be that of the head that now wears the hair."""

from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, grow, mean_within, ramp
from ..labels import FACE, Label, among
from ..photo.frame import below_ears, beside_eyes, off_face, yaw
from ..values import Head
from .light import skin_colour
from .nature import closeness, shortness

_SHADED = 0.8  # the light on the scalp, against that on the face


def _tint(colour: Tensor) -> Tensor:
    return colour - colour.mean(1, keepdim=True)


def scalp_share(reference: Head, colour: Tensor, alpha: Tensor) -> Tensor:
    """The map of how much scalp shows through hair with these RGB and opacity maps: stubble, and the sides of a fade.

    Scalp is told by the skin's tint in hair that elsewhere has none. Fair hair is too like skin for that, and gets 0.
    """
    local, skin = blur_within(colour, alpha + 1e-3, 2.5), _SHADED * skin_colour(reference)
    depth = below_ears(reference.landmarks, alpha.device)
    hair = mean_within(local, alpha.square() * (depth < -45) * (-6 * local.mean(1, keepdim=True)).exp())
    way = _tint(skin - hair)
    tinted = (_tint(local - hair) * way).sum(1, keepdim=True) / (way.square().sum() + 2e-4)
    bright = local.mean(1, keepdim=True) / skin.mean()
    skull = blur(grow(among(reference.beneath, *FACE), 10), 4) * ramp(depth, -70, -40).maximum(closeness(reference))
    dark = ramp(_tint(hair).norm() / _tint(skin).norm().clamp_min(0.02), 0.45, 0.25)
    return tinted.minimum(bright).clamp(0, 0.85) * skull * dark * shortness(reference)


def with_scalp(colour: Tensor, share: Tensor, reference: Head, head: Head, per_cell: int) -> Tensor:
    """[1, 3, H, W] hair in which a [1, 1, H, W] `share` of the reference's scalp is replaced by that of `head`."""
    if not share.any():
        return colour
    theirs, ours = (_SHADED * skin_colour(one) for one in (reference, head))
    local = blur(colour, 3 * per_cell / canvas.CELL)
    return (colour + 0.03) * ((local + share * (ours - theirs)).clamp_min(0) + 0.03) / (local + 0.03) - 0.03


def root_gains(reference: Head, head: Head, laid: Tensor, skin: Tensor) -> Tensor:
    """RGB gains for the map of hair `laid` on `skin`. The other scalp shows in its roots, and may be far paler."""
    theirs, ours = (skin_colour(one) + 0.02 for one in (reference, head))
    return (ours / theirs).clamp(0.3, 1) ** (0.6 * skin * ramp(blur((1 - laid) * skin, 6), 0, 0.3))


def stubble(head: Head, beneath: Tensor, colour: Tensor, alpha: Tensor) -> Tensor:
    """The map of the light that stubble takes from bare temples, under hair with these RGB and opacity maps.

    The parser takes the sides of a fade for skin, most of all on dark skin. But nobody's hair ends above the temples.
    """
    landmarks, device = head.landmarks, alpha.device
    depth = below_ears(landmarks, device)
    turn = abs(yaw(landmarks))  # more of the temple then shows in front of the hairline
    sides = ramp(off_face(landmarks, device) - 0.25 * turn, -9, 3) * ramp(depth, 30, -15)
    sides = sides * ramp(beside_eyes(landmarks, device) - 0.4 * turn, 8, 20)
    darker = 1 - mean_within(colour, alpha).mean() / skin_colour(head).mean().clamp_min(0.02)
    near = blur(alpha.cummax(2).values * grow(alpha, 40), 4)
    dense = 0.42 + 0.35 * ramp(blur(alpha, 9), 0.02, 0.3)  # it thickens toward the hair
    return dense * darker.clamp(0, 1) * sides * near * blur(among(beneath, Label.SKIN), 1)
