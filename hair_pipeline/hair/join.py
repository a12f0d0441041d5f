"""Joins the three sources of a result: the generator's render, the reference's detail and the source's photo."""

from functools import partial

from torch import Tensor

from .. import canvas
from ..imaging.colour import from_log, log_colour, shading
from ..imaging.filters import (
    blur,
    blur_within,
    chroma,
    dilate,
    erode,
    mean_within,
    resize,
    size_of,
    smoothstep,
    spread,
)
from ..labels import FLESH, SKINS, Label, among
from ..values import Coat, Objective, Overlay, Plate
from ..window import Window
from .enlarging import Skin, enlarged, overlay_of
from .strands import bands
from .unmixing import Unmixed
from .warping import HairLayer

_OWN_SHADING = 0.4  # the reference's share in the light and shade of hair that it shows
_OWN_LOCKS = 0.4  # and in the locks of hair that the generator can copy
_OWN_TINTS = 0.4  # the share of their stray tints that locks keep
_DYED = (0.1, 0.2)  # hair whose tints differ this much is dyed in several colours, and keeps its own shading whole
_SOFTEST = 0.35  # the least share of their variance that the generator's strands keep in a soft photo


def _tinted(band: Tensor, tint: Tensor, kept: float) -> Tensor:
    """A [1, 3, H, W] band in the hair's `tint`, but for glints. Other tints are mostly noise and colour grading."""
    grey = band.mean(1, keepdim=True)
    return (tint * grey).lerp_(band, smoothstep(grey, 0.1, 0.6).clamp_min_(kept))


def hair_colour(drawn: Unmixed, layer: HairLayer, window: Window, detail: float) -> Tensor:
    """[1, 3, H, W] from 0 to about 1: the reference's colour, shaded by both, with the detail of either."""
    enlarge, reduce = partial(resize, size=size_of(drawn.alpha)), partial(resize, size=window.size(canvas.CELL))
    weight, confidence = reduce(drawn.alpha) + 1e-5, reduce(layer.confidence)
    known = weight * (confidence + 0.05)
    # The generator lends only lightness. Its tints are those of the hair that it would give this face.
    drawn_shading, locks, strands = bands(drawn.hair.mean(1, keepdim=True), weight)
    own_shading, own_locks, own_strands = bands(log_colour(layer.colour), known)
    ours, theirs = mean_within(strands.square(), drawn.alpha) + 1e-6, reduce(own_strands.mean(1, keepdim=True).square())
    # Coils, locs and braids are beyond the generator. Other hair it copies well, and mends as it does.
    busier = mean_within(theirs, known) / ours
    copied = layer.straight * smoothstep(busier, 4.5, 2.5)

    # Highlights have a tint of their own, which the generator's are given.
    slope = mean_within(own_locks * own_locks.mean(1, keepdim=True), known) + 1e-4
    tint = (slope / slope.mean()).clamp(0.85, 1.15)
    own_strands, own_locks = _tinted(own_strands, tint, 0), _tinted(own_locks, tint, _OWN_TINTS)
    lacking = own_shading - drawn_shading
    lacking = lacking - mean_within(lacking, weight)
    kept = _OWN_SHADING * (0.4 + 0.6 * blur(layer.seen, 6) + 0.5 * blur(layer.exact, 6))
    kept = kept + (1 - kept) * smoothstep(mean_within(chroma(lacking), weight), *_DYED)
    locks = (tint * locks).lerp(
        own_locks, detail * confidence * (1 - (1 - _OWN_LOCKS) * copied * (1 - 0.6 * layer.exact))
    )
    broad = drawn_shading - mean_within(drawn_shading, weight) + detail * kept * lacking + locks

    # The two sets of strands are unrelated, so their variances add up. The generator's make up what the reference's
    # lack where those are blurred, burnt out or black.
    share = detail * layer.confidence * enlarge(1 - 0.8 * copied * (1 - layer.exact))
    wanted = 1 + detail * (busier.clamp(_SOFTEST, 1) - 1)
    left = wanted * (1 - (blur_within(theirs * reduce(share), weight, 5) / (wanted * ours)).minimum(reduce(share)))
    light = enlarge(broad) + strands * enlarge(tint * left.clamp_min(0).sqrt()) + own_strands * share.sqrt()

    mean = mean_within(reduce(layer.colour), weight * (reduce(layer.alpha) + 0.05))
    return from_log(light + log_colour(mean) - mean_within(reduce(light.exp()), weight).log()).clamp_min_(0)


def _drawn_skin(drawn: Unmixed, bare: Tensor, painted: Tensor, labels: Tensor) -> Skin:
    """The render's skin in the photo's tone, where that is painted. The other pictures are in canvas pixels."""
    skin = among(labels, *SKINS)
    lacking = log_colour(blur_within(bare, skin, 2)) - blur(resize(drawn.under, size_of(skin)), 2)
    gain = spread(lacking, erode(skin * drawn.skin, 2) * (1.05 - painted), 4)
    own = dilate(among(labels, Label.FEATURE, Label.GLASSES, Label.BROW), 3)
    share = blur(erode(skin * drawn.skin, 1) * (1 - own), 1) * smoothstep(blur(painted, 2.5), 0.3, 0.95)
    return Skin(from_log(drawn.under + resize(gain, size_of(drawn.under))), share)


def _matt(bare: Tensor, labels: Tensor, share: Tensor) -> Tensor:
    """The RGB gain that takes a `share` of the gloss off a face. It has the light's hue, and would shade grey."""
    skin, light = among(labels, Label.SKIN), log_colour(bare)
    hue = mean_within(light, skin) - blur_within(light, skin + 1e-4, 2)
    paler = smoothstep(hue[:, :1] - hue[:, 2:], 0, 0.1)
    return ((hue - hue.mean(1, keepdim=True)) * paler * share * blur(skin, 1)).exp()


def join(
    drawn: Unmixed,
    colour: Tensor,
    alpha: Tensor,
    shadow: Tensor,
    objective: Objective,
    plate: Plate,
    bare: Tensor,
    window: Window,
) -> tuple[Overlay, Coat]:
    """The plate with the render's skin, and the hair with its shadow.

    `shadow` is the logarithm of a gain, in canvas pixels, and `bare` the RGB map under the hair.
    """
    per_cell, enlarge = window.per_cell(alpha), partial(resize, size=size_of(alpha))
    labels, laid = window.of(objective.amodal), resize(alpha, window.size(canvas.CELL))
    skin = _drawn_skin(drawn, window.of(bare), window.of(plate.cover), labels)
    bald = overlay_of(plate, objective, window, per_cell, enlarged(plate, objective, window, per_cell, skin))

    person = blur(1 - among(labels, Label.BACKGROUND, Label.FEATURE).maximum(window.of(objective.head.hands)), 1.4)
    near = smoothstep(blur(laid, 9), 0.01, 0.2) * person
    roots = smoothstep(blur(laid, 5), 0.01, 0.25) * person * blur(erode(among(labels, *SKINS), 1) * drawn.skin, 1.4)
    fine = drawn.shade.clamp(-0.03, 0.7) * enlarge(roots)
    # The render's roots bring some of the shadow with them.
    cast = (shadow * near + blur(resize(fine, size_of(laid)), 1.4) / 2).clamp_max(0)
    depth = shading(cast, blur(among(labels, *FLESH), 1)) * _matt(
        window.of(bare), labels, 0.7 * smoothstep(cast, 0, -0.25)
    )
    return bald, Coat(colour, alpha, enlarge(depth.clamp_max_(1)).mul_(shading((1 - fine).log_(), fine.new_ones(1))))
