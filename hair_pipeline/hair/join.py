"""Joins the three sources of a result: the generator's render, the reference's detail and the source's photo."""

from functools import partial

from torch import Tensor

from .. import canvas
from ..imaging.colour import from_log, log_colour
from ..imaging.filters import (
    blur,
    blur_within,
    dilate,
    energy,
    erode,
    mean_within,
    opaque,
    resize,
    resize_labels,
    size_of,
    smoothstep,
    spread,
)
from ..labels import FACE, FLESH, SKINS, Label, among
from ..networks.joiner import PIXELS_PER_CELL, Joiner, Lighting
from ..networks.layers import reduced_precision
from ..values import Objective, Overlay, Plate
from ..window import Window
from .flyaways import flyaways
from .plate import enlarged
from .pores import pores
from .strands import grain
from .unmixing import Unmixed
from .warping import HairLayer

_DETAIL_SIZE = 9  # canvas pixels: smaller things are the hair's own detail, and larger ones its light and shade
_OWN_SHADING = 0.5  # the reference's share in the light and shade of hair that it shows
_OWN_TINTS = 0.5  # of those of its tints that do not follow from lightness: most are its light's, or its backdrop's


def hair_colour(drawn: Unmixed, layer: HairLayer, window: Window, detail: float) -> Tensor:
    """[1, 3, H, W] in 0..1: the reference's colour, shaded largely by the generator, with the detail of either."""
    enlarge, reduce = partial(resize, size=size_of(drawn.alpha)), partial(resize, size=window.size(canvas.CELL))
    zoom = window.per_cell(drawn.alpha) / canvas.CELL
    weight, theirs = reduce(drawn.alpha) + 1e-5, log_colour(layer.colour)
    known = weight * (reduce(layer.confidence) + 0.05)
    broad, their_broad = spread(reduce(drawn.hair), weight, _DETAIL_SIZE), spread(reduce(theirs), known, _DETAIL_SIZE)
    lacking = their_broad - broad
    lacking = (lacking - mean_within(lacking, weight)) * (0.4 + 0.6 * blur(reduce(layer.seen), 6))

    own = theirs - enlarge(their_broad)
    lighter, small = own.mean(1, keepdim=True), reduce(own)
    slope = mean_within(small * small.mean(1, keepdim=True), known)
    own = (lighter * (slope + 1e-6) / (slope.mean() + 1e-6)).lerp(own, _OWN_TINTS)
    # The two sets of strands are unrelated, so their variances add up.
    share, generated = detail * layer.confidence, drawn.hair - enlarge(broad)
    # Where the reference is blurred, burnt out or black, the generator's make up for what it lacks.
    fine = [reduce((part[:, 1:2] - blur(part[:, 1:2], 1.5 * zoom)).square()) for part in (own, generated)]
    theirs, ours = (blur_within(part, known, 6) + 1e-6 for part in fine)
    strands = generated * (1 - share * enlarge((theirs / ours).clamp_max(1))).clamp_min(0).sqrt() + own * share.sqrt()
    light = enlarge(broad + detail * _OWN_SHADING * lacking) + strands
    wanted = mean_within(reduce(layer.colour), weight * (reduce(layer.alpha) + 0.05))
    return from_log(light + log_colour(wanted) - mean_within(reduce(light.exp()), weight).log()).clamp_(0, 1)


def hair_opacity(drawn: Unmixed, layer: HairLayer, objective: Objective, window: Window, detail: float, seed: int) -> Tensor:
    """[1, 1, H, W]: the render's outline, with loose strands. Curls and locs keep their own, where that runs alike."""
    size, per_cell = size_of(drawn.alpha), window.per_cell(drawn.alpha)
    shape, front, labels = (window.of(part) for part in (objective.hair, objective.front, objective.amodal))
    flesh, laid = among(labels, *FLESH), resize(drawn.alpha, size_of(shape))
    light, inner = log_colour(resize(layer.colour, size_of(shape)).mean(1, keepdim=True)), erode(laid, 2) + 1e-4 * laid
    across = grain(light, inner)
    straight = float(smoothstep(mean_within(energy(across).sqrt(), inner), 0.2, 0.5))
    # Hair that lies close to the skull has no length to stray with.
    free = (1 - blur(dilate(among(labels, *FACE, Label.EAR), 2), 2)) * smoothstep(
        blur(laid * (1 - flesh), 10), 0.1, 0.4
    )
    loose = flyaways(laid, free, across, straight, per_cell, seed)
    theirs = resize(layer.alpha, size_of(shape)) * (1 - front)
    alike = smoothstep(blur((blur(theirs, 3) - blur(laid, 3)).abs(), 3), 0.35, 0.15)
    rim = smoothstep(blur(laid, 5), 0.99, 0.9) * smoothstep(blur(laid, 5), 0.01, 0.06)
    alpha = drawn.alpha.lerp(layer.alpha, resize(detail * (1 - straight) * alike * rim, size))
    alpha = alpha + (1 - alpha) * loose

    # Hair behind the head comes right up to it, also where the render's jaw is wider than the photo's.
    wanted = shape.maximum(front * erode(dilate(shape, 6), 4))
    tucked = smoothstep(blur(wanted.maximum(flesh), 3), 0.8, 0.98) * wanted
    tucked = tucked * blur(dilate(flesh, 4) * dilate(1 - flesh, 1), 1)
    return alpha.maximum(resize(tucked, size)) * resize(1 - front, size)


def lighting_of(
    joiner: Joiner, colour: Tensor, alpha: Tensor, objective: Objective, bare: Tensor, window: Window
) -> Lighting:
    """For hair of a window, laid on the RGB map `bare`."""
    size = window.size(PIXELS_PER_CELL)
    under, inside = (window.of(part, PIXELS_PER_CELL) for part in (bare, objective.head.inside))
    colour, alpha = resize(colour, size), resize(alpha, size)
    with reduced_precision(alpha.device):
        return joiner(under.lerp(colour, alpha), alpha, resize_labels(window.of(objective.amodal), size), inside)


def _drawn_skin(drawn: Unmixed, bare: Tensor, painted: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The render's [1, 3, H, W] skin in the photo's tone, and where it replaces painted skin, in canvas pixels."""
    skin = among(labels, *SKINS)
    under, both = resize(drawn.under, size_of(skin)), erode(skin * drawn.skin, 2) * drawn.bare
    gain = spread(log_colour(blur_within(bare, skin, 2)) - under, both * (1.02 - painted), 6)
    own = dilate(among(labels, Label.FEATURE, Label.GLASSES, Label.BROW), 3)
    share = blur(erode(skin * drawn.skin, 1) * (1 - own), 1) * smoothstep(blur(painted, 1.5), 0.2, 0.9)
    return from_log(drawn.under + resize(gain, size_of(drawn.under))), share


def join(
    drawn: Unmixed,
    colour: Tensor,
    alpha: Tensor,
    shadow: Tensor,
    objective: Objective,
    plate: Plate,
    bare: Tensor,
    window: Window,
) -> Overlay:
    """The plate with the render's skin, then the hair's shadow, then the hair.

    `shadow` is a `Lighting`'s, and `bare` the RGB map under the hair.
    """
    per_cell, enlarge = window.per_cell(alpha), partial(resize, size=size_of(alpha))
    labels, laid = window.of(objective.amodal), resize(alpha, window.size(canvas.CELL))
    skin, redrawn = _drawn_skin(drawn, window.of(bare), window.of(plate.cover), labels)
    behind = enlarged(plate, objective, window, per_cell).lerp(skin, enlarge(redrawn))
    behind = behind * pores(objective, window, per_cell)

    person = 1 - among(labels, Label.BACKGROUND, Label.FEATURE).maximum(window.of(objective.head.hands))
    near = smoothstep(blur(laid, 5), 0.01, 0.25) * blur(person, 1.4)
    roots = near * blur(erode(among(labels, *SKINS), 1) * drawn.skin, 1.4) * (1 - redrawn)
    fine = drawn.shade.clamp(-0.03, 0.6) * enlarge(roots)
    # The render's roots bring some of the shadow with them.
    cast = (resize(shadow, size_of(laid)) * near + blur(resize(fine, size_of(laid)), 1.4)).clamp_max(0).exp()
    light = (1 - alpha) * opaque(enlarge(cast) * (1 - fine))
    cover = window.of(plate.cover, per_cell)
    add = (opaque(behind) * (cover * window.of(plate.opacity, per_cell)) * light).addcmul_(opaque(colour), alpha)
    return Overlay((1 - cover) * light, add, alpha, cover * (1 - alpha), window, below=plate.below)
