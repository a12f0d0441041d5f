"""Has the finisher retouch the joined picture."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, dilate, resize, size_of, smoothstep
from ..labels import FLESH, Label, among
from ..lifting import opacity_of, picture_in
from ..networks.finisher import PIXELS_PER_CELL, Finisher, Regions
from ..values import Objective, Overlay

_REACH = 12  # canvas pixels from new hair and painted skin
OWN = (Label.FEATURE, Label.BROW, Label.GLASSES, Label.EARRING)  # these stay the photo's, wherever they show


def regions_of(hair: Tensor, flesh: Tensor, painted: Tensor, spared: Tensor) -> Regions:
    """From [B, 1, h, w] masks in canvas pixels. `flesh` and `spared` go on under the hair."""
    flesh = flesh * (1 - hair)
    near = blur(dilate(smoothstep(blur(hair.maximum(painted * flesh), 1.4), 0.3, 0.6), _REACH), 3)
    return Regions(hair, flesh, painted * flesh, near * (1 - blur(dilate(spared * (hair < 0.5), 2), 1.2)))


def paste_up(overlay: Overlay, objective: Objective) -> tuple[Tensor, Regions]:
    """The overlay's window of the changed photo at the finisher's resolution, and its regions in canvas pixels."""
    head, window = objective.head, overlay.window
    keep, add = (resize(part, window.size(PIXELS_PER_CELL), sharp=True) for part in (overlay.keep, overlay.add))
    image = picture_in(head, window, PIXELS_PER_CELL) * keep[:, :3] + add[:, :3]
    image = image + canvas.OUTSIDE * (1 - keep[:, 3:] - add[:, 3:])  # a cut-out is seen on grey
    image = canvas.OUTSIDE + (image.clamp(0, 1) - canvas.OUTSIDE) * window.of(head.inside, PIXELS_PER_CELL)

    masks = torch.cat([overlay.hair, overlay.uncovered, overlay.keep[:, 3:], overlay.add[:, 3:]], 1)
    hair, painted, kept, added = resize(masks, window.size(canvas.CELL)).split(1, 1)
    clear = window.of(opacity_of(head.photo, head.to_photo, image.device)) * kept + added < 0.98
    spared = window.of(among(head.labels, *OWN).maximum(head.hands).maximum(among(objective.amodal, Label.HAT)))
    regions = regions_of(hair, window.of(among(objective.amodal, *FLESH)), painted, spared)
    inside = window.of(head.inside)
    return image, Regions(*(part * inside for part in regions._replace(reach=regions.reach * ~clear)))


def finished(finisher: Finisher, overlay: Overlay, objective: Objective, seed: int) -> Overlay:
    image, regions = paste_up(overlay, objective)
    dice = torch.Generator().manual_seed(seed % 2**64)
    noise = torch.randn(1, 1, *(cells * PIXELS_PER_CELL for cells in canvas.CELLS), generator=dice, device="cpu")
    noise = overlay.window.of(noise).to(image.device)
    retouch = finisher(image, Regions(*(resize(part, size_of(image)) for part in regions)), noise)
    keep, add = (resize(part, size_of(overlay.add), sharp=True) for part in (retouch.keep, retouch.add))
    keep, add = F.pad(keep, (0, 0, 0, 0, 0, 1), value=1), F.pad(add, (0, 0, 0, 0, 0, 1))
    return replace(overlay, keep=overlay.keep * keep, add=add.addcmul_(overlay.add, keep))
