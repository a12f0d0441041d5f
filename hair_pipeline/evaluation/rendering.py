"""Puts a baseline's picture back into the photo, with the same matting and the same clean plate as ours."""

import torch
from torch import Tensor

from .. import canvas
from ..hair.draft import bare_head
from ..hair.join import join
from ..hair.plate import paint_plate
from ..hair.unmixing import unmix
from ..imaging.colour import from_log
from ..imaging.filters import blur, dilate, erode, resize, size_of, smoothstep, spread
from ..labels import FLESH, Label, among
from ..models import Models
from ..stages.embed import on_canvas
from ..stages.paste import pasted
from ..stages.viewer import Viewer
from ..values import Latent, Objective, Photo
from ..window import Window

PER_CELL = 16  # pixels to a cell of a baseline's picture


def laid_on(models: Models, objective: Objective, picture: Tensor, chances: Tensor, window: Window) -> Photo:
    """The source with the hair, and the uncovered skin, of a window's [1, 3, H, W] picture in 0..1.

    `chances` are those of its labels, in canvas pixels.
    """
    drawn = unmix(picture, chances, (chances[:, Label.HAIR, None] > 0.5).float())
    alpha = drawn.alpha * window.of(1 - objective.front, PER_CELL)
    plate, unshaded = paint_plate(models, objective), torch.zeros_like(chances[:, :1])
    colour, bare = from_log(drawn.hair).clamp(0, 1), bare_head(objective, plate)[0]
    base, coat = join(drawn, colour, alpha, unshaded, objective, plate, bare, window)
    return pasted(objective.head, base.coated(coat)).photo


def rendered_on(models: Models, source: Latent, aligned: Latent, objective: Objective, w: Tensor, f: Tensor) -> Photo:
    """`laid_on` for [1, rows, 512] codes and the crop's F. Hair that leaves the crop goes on as ours does."""
    own = Viewer(models)(w, f).logits.softmax(1)[:, Label.HAIR, None]
    crop = canvas.crop_mask(f.device)
    onward = spread(resize(canvas.around(own), canvas.SIZE), crop - erode(crop, 12), 30)
    reach = smoothstep(blur(crop.maximum(objective.hair * smoothstep(onward, 0.1, 0.3)), 12), 0.4, 0.8)
    window = Window.around(reach.maximum(objective.removed), 3 * canvas.CELL, sizes=10)
    f = on_canvas(f, source.f.lerp(aligned.f, resize(dilate(objective.hair, 4), canvas.CELLS)))
    view = Viewer(models)(w, window.of(f), window, source.seed)
    chances = resize(view.logits, window.size(canvas.CELL)).softmax(1)
    chances[:, Label.HAIR, None] *= window.of(reach)
    wanted = dilate(chances[:, Label.HAIR, None].maximum(window.of(among(objective.amodal, *FLESH))), 24) > 0.3
    picture = view.drawn(resize(wanted.float(), size_of(view.f)) > 0)
    return laid_on(models, objective, resize(picture, window.size(PER_CELL)).clamp(0, 1), chances, window)
