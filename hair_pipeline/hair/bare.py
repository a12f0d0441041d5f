"""Takes the forehead, brows, ears and neck that the old hair hid from the generator's picture of the bare head."""

import torch
import torch.nn.functional as F
from torch import Tensor, fft

from .. import canvas
from ..imaging.filters import blur, blur_within, fill, grow, mean_within, ramp, resize, shrink, spread
from ..labels import FACE, FLESH, Label, among
from ..networks.turner import SIZE
from ..photo.crop import picture_in
from ..photo.frame import below_ears
from ..values import Objective
from ..window import Window
from .registration import full_flow, register
from .strands import speckle

_PARTS = (FACE, (Label.EAR, Label.EARRING), (Label.BROW,), (Label.FEATURE,), (*FLESH, Label.EARRING))
_SKIN = (Label.SKIN, Label.EAR, Label.NECK)
_STEPS = 30
_TOE = 0.03


def _registered(image: Tensor, drawn: Tensor, beneath: Tensor) -> tuple[Tensor, Tensor]:
    """The maps of a render and of its labels, bent to lie on the labels `beneath`."""
    crop = canvas.crop_mask(image.device)
    theirs, ours = (resize(torch.cat([among(x, *part) * crop for part in _PARTS], 1), SIZE) for x in (drawn, beneath))
    flow = full_flow(register(canvas.positions(SIZE, image.device), theirs, ours, _STEPS, 18))
    return canvas.sample(image, flow, "bicubic").clamp(0, 1), canvas.sample(drawn.float(), flow, "nearest").byte()


def _toned(image: Tensor, photo: Tensor, shown: Tensor) -> Tensor:
    """An RGB map in the tone that the photo has where both show skin. Shadows and beards count only close by."""
    ratio = ((blur_within(photo, shown, 2) + _TOE) / (blur_within(image, shown, 2) + _TOE)).log()
    typical = shown * (-12 * (ratio - mean_within(ratio, shown)).square().mean(1, keepdim=True)).exp()
    broad = spread(ratio, typical, 14)
    near = spread(ratio - broad, shown, 3) * ramp(blur(shown, 9), 0, 0.4)
    return ((image + _TOE) * (broad + near).exp() - _TOE).clamp(0, 1)


def pores(objective: Objective, window: Window, per_cell: int) -> Tensor:
    """[1, 1, H, W] gains that give painted skin the finest texture of the person's own, from its calmest patch."""
    head, side = objective.head, 3
    own = among(head.labels, Label.SKIN) * (objective.removed == 0) * head.inside * (1 - head.hands)
    grey = (head.image.mean(1, keepdim=True) + _TOE).log()
    busy = resize((grey - blur(grey, 2)).abs() + 1 - own, canvas.CELLS)
    busy = F.avg_pool2d(busy, side, 1)[0, 0]
    top, left = divmod(int(busy.argmin()), busy.shape[1])
    patch = picture_in(head, Window(top, left, top + side, left + side), per_cell).mean(1, keepdim=True)
    patch = (patch + _TOE).log()
    patch = (patch - blur(patch, per_cell / 7)).clamp(-0.1, 0.1) * (busy.min() < 0.15)
    # The patch's spectrum with new phases: tiles would show their pattern.
    size, taper = window.size(per_cell), torch.hann_window(side * per_cell, device=patch.device)
    taper = taper[:, None] * taper
    noise = speckle(size, 1, 0, patch.device)
    texture = fft.irfft2(fft.rfft2(noise) * fft.rfft2(patch * taper / taper.norm(), size), size)
    return 1 + texture * window.of(blur(among(objective.beneath, *_SKIN), 1), per_cell)


def bare_skin(painted: Tensor, objective: Objective, image: Tensor, drawn: Tensor) -> Tensor:
    """The RGB map `painted`, with the skin of the map `image`, whose labels are `drawn`, where old hair was."""
    head, beneath = objective.head, objective.beneath
    image, drawn = _registered(image, drawn, beneath)
    hole = (objective.removed > 0.02).float()
    flesh = among(beneath, *FLESH)
    brow = grow(among(beneath, Label.BROW), 4)
    usable = among(drawn, *_SKIN).maximum(among(drawn, Label.BROW) * brow)
    usable = shrink(usable, 1) * (1 - grow(among(drawn, Label.HAIR, Label.HAT, Label.EARRING, Label.GLASSES), 4))
    shown = usable * shrink(among(head.labels, *_SKIN) * (1 - brow), 1) * (1 - hole) * head.inside * (1 - head.hands)
    if shown.sum() < 500:
        return painted
    # The generator leaves single hairs of the old fringe on the forehead.
    forehead = shrink(among(beneath, Label.SKIN) * (1 - brow) * (below_ears(head.landmarks, hole.device) < -10), 1)
    unlined = blur(shrink(grow(image, 2), 2), 0.8)
    image = image.lerp(unlined, forehead * grow(ramp((unlined - image).mean(1, keepdim=True), 0.02, 0.05), 1))
    image = _toned(image, head.image, shown)
    weight = ramp(blur(usable, 1), 0.5, 1) * flesh * canvas.crop_fade(image.device)
    # Where the render shows no skin, the painter's goes on in the render's tone.
    known = (weight * hole).maximum(shrink(flesh, 1) * (1 - hole))
    change = (image - painted) * hole
    onward = fill(blur_within(change, known, 3), known) * ramp(blur(known, 16), 0.02, 0.3)
    return (painted + onward.lerp(change, weight) * hole * ramp(blur(flesh, 0.8), 0.2, 0.9)).clamp(0, 1)
