"""Decides where the new hair ends: by the render, by the reference's matte, and with tapered ends and loose strands."""

from torch import Tensor

from ..imaging.filters import blur, dilate, erode, resize, size_of, smoothstep
from ..imaging.regions import joined
from ..labels import FACE, FLESH, Label, among
from ..values import Objective
from ..window import Window
from .ends import tapered
from .flyaways import flyaways
from .strands import grain
from .unmixing import Unmixed
from .warping import HairLayer

_VISIBLE = 0.15  # opacity


def _specks(alpha: Tensor, hair: Tensor) -> Tensor:
    """[1, 1, H, W]: 1 on what is not joined to the `hair`, such as a piece of a strand whose root was lost."""
    visible = (alpha > _VISIBLE).float()
    return blur(dilate(visible * (1 - joined(dilate(visible, 1), (hair > 0.5).float())), 2), 1)


def hair_opacity(
    drawn: Unmixed, layer: HairLayer, objective: Objective, window: Window, detail: float, seed: int
) -> Tensor:
    """[1, 1, H, W]: the render's outline, with loose strands. The reference keeps its own where its photo shows
    that clearly, and curls keep theirs wherever it runs alike."""
    size, per_cell = size_of(drawn.alpha), window.per_cell(drawn.alpha)
    shape, front, labels = (window.of(part) for part in (objective.hair, objective.front, objective.amodal))
    flesh, laid = among(labels, *FLESH), resize(drawn.alpha, size_of(shape))
    theirs = resize(layer.alpha, size_of(shape)) * (1 - front)
    alike = smoothstep(blur((blur(theirs, 3) - blur(laid, 3)).abs(), 3), 0.35, 0.15)
    rim = smoothstep(blur(laid, 5), 0.99, 0.9) * smoothstep(blur(laid, 5), 0.01, 0.06)
    face = blur(dilate(among(labels, *FACE, Label.EAR), 2), 2)
    own = (1 - layer.straight).maximum(0.6 * face * layer.seen)
    alpha = drawn.alpha.lerp(layer.alpha, resize(detail * own * alike * rim, size))
    unbitten = smoothstep(blur(dilate(blur(laid - theirs, 5), 12), 4), 0.8, 0.6)
    wisps = layer.alpha * resize(blur(dilate(shape, 18), 3), size)
    outer = smoothstep(blur(laid.maximum(flesh), 8), 0.99, 0.9)
    matted = detail * (1 - face) * unbitten * outer
    alpha = alpha.lerp(wisps, layer.measured * resize(matted, size))
    alpha = alpha * (1 - smoothstep(layer.straight, 0.1, 0.5) * _specks(alpha, resize(erode(laid, 2), size)))

    across = grain(resize(drawn.hair[:, 1:2], size_of(shape)), erode(laid, 2) + 1e-4 * laid)
    blunt = smoothstep(layer.straight, 0.35, 0.8) * (1 - 0.7 * blur(matted * resize(layer.measured, size_of(shape)), 5))
    alpha = tapered(alpha, across, blunt, labels, window, seed)

    # Hair that lies close to the skull has no length to stray with, and at the hairline it is short and fine.
    free = (1 - face) * smoothstep(blur(laid * (1 - flesh), 10), 0.15, 0.45)
    roots = face * (1 - dilate(front, 4))
    alpha = alpha + (1 - alpha) * flyaways(laid, free, roots, across, float(layer.straight), window, per_cell, seed)

    # Hair behind the head comes right up to it, also where the render's jaw is wider than the photo's.
    wanted = shape.maximum(front * erode(dilate(shape, 6), 4))
    tucked = smoothstep(blur(wanted.maximum(flesh), 3), 0.8, 0.98) * wanted
    tucked = tucked * blur(dilate(flesh, 4) * dilate(1 - flesh, 2), 0.8)
    return alpha.maximum(resize(tucked, size)) * resize(1 - front, size)
