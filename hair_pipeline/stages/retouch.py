"""Blend's last step: the generator redraws what no photo showed.

Its render is fitted to the finished picture: closely where that holds real pixels, loosely where they are painted or
patched. There F stays as the codes make it, so the generator draws ears, jaw, brows and hairline as it knows them.
"""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from .. import canvas
from ..hair.carry import Carried
from ..hair.redraw import earlobes, lay_render, made_up, toned
from ..hair.registration import KNOTS, bent
from ..imaging.filters import blur, grow, resize, size_of
from ..losses import label_loss, perceptual_loss, pixel_loss
from ..optimize import Problem, optimize
from ..presets import EmbedSettings
from ..values import Head, Objective, Overlay, Progress
from .embed import embed
from .viewer import View, Viewer, soft_labels

_FIRST_GUESS = EmbedSettings(steps=60, feature_steps=0, label_weight=0.3, prior_weight=0.01)
_RATE = 0.08
_BEND = 6.4 * canvas.WIDTH / canvas.CROP  # `canvas.sample` takes the crop for a whole canvas


@dataclass(frozen=True)
class Drawing:
    """A render that is being fitted. `shift`, `offset` and `flow` are optimised, from zero."""

    head: Head  # of the finished picture
    start: Tensor  # [1, rows, 512] whitened codes
    free: Tensor  # map: 1 where the generator may draw as it likes
    shift: Tensor  # [1, rows, 512]
    offset: Tensor  # [1, 512, 32, 32] to F
    flow: Tensor  # [1, 2, *KNOTS] bends the render, by about 6 canvas pixels to a unit

    def view(self) -> View:
        models = self.head.models
        # The late rows set texture, which a fit to a small picture would make soft.
        early = torch.arange(models.generator.rows, device=self.shift.device)[:, None] < models.generator.early_rows
        w = models.fitted.space.to_w(self.start + self.shift * (0.2 + 0.3 * early))
        held = 1 - resize(canvas.crop_of(self.free), size_of(self.offset))
        return Viewer(models)(w, models.generator.features(w) + held * models.fitted.feature_scale * self.offset)

    def moved(self, picture: Tensor, mode: str = "bilinear") -> Tensor:
        """A [1, C, S, S] picture of the crop, moved along the flow."""
        here = canvas.positions(size_of(picture), picture.device)
        at, nothing = bent(here, _BEND * self.flow), picture - picture.detach()
        if nothing.requires_grad:  # sampling's own gradient to the picture does not repeat exactly on a GPU
            nothing.register_hook(partial(canvas.sample, at=2 * here - at.detach()))
        return canvas.sample(picture.detach(), at, mode) + nothing


def retouch_problem(drawing: Drawing) -> Problem:
    """Moves the drawing's `shift`, `offset` and `flow`."""
    head, free = drawing.head, drawing.free
    picture, labels = canvas.crop_of(head.image), soft_labels(head.labels)
    wanted = head.models.perceptual(picture, 3)
    attention = canvas.crop_of(head.inside * (1 - 0.8 * free) * (0.2 + blur(grow(free, 12), 4)))
    inside, outlined = canvas.crop_of(head.inside), canvas.crop_of(head.inside * (0.2 + free))

    def terms() -> dict[str, Tensor]:
        view = drawing.view()
        render = drawing.moved(view.render)
        image = toned(render, picture, inside, 16)
        return {
            "pixel": 2 * pixel_loss(image, picture, attention),
            "tone": 0.5 * pixel_loss(render, picture, inside),
            "perceptual": perceptual_loss(head.models.perceptual(image, 3), wanted, attention),
            "label": 0.1 * label_loss(drawing.moved(view.logits), labels, outlined),
            "smooth": 0.3 * (drawing.flow.diff(2, 2).square().mean() + drawing.flow.diff(2, 3).square().mean()),
        }

    variables = [drawing.shift, drawing.offset, drawing.flow]
    return Problem("Retouching", variables, terms, lambda: drawing.view().sketch.image)


def retouch(overlay: Overlay, objective: Objective, hair: Carried, steps: int, progress: Progress) -> Overlay:
    head, window = objective.head, overlay.window
    models, free = head.models, made_up(objective, overlay, hair)
    if not canvas.crop_of(free).any():
        return overlay
    image = (head.image * window.to_map(overlay.keep, 1) + window.to_map(overlay.add)).clamp(0, 1)
    finished = replace(head, image=image, labels=objective.labels, tokens=models.backbone(image, head.inside))
    start = models.fitted.space.whiten(embed(finished, _FIRST_GUESS, 0, progress).w)
    zeros = (start.new_zeros(shape) for shape in (start.shape, (1, 512, 32, 32), (1, 2, *KNOTS)))
    drawing = Drawing(finished, start, free * (1 - earlobes(objective.beneath)), *zeros)
    optimize(retouch_problem(drawing), steps, _RATE, progress)
    view = drawing.view()
    render = drawing.moved(view.full, "bicubic").clamp_(0, 1)
    return lay_render(overlay, finished, free, render, drawing.moved(view.parsed).softmax(1))
