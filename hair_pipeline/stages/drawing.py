"""Blend's search for the codes and the F that draw a draft: the encoder's one pass, and any steps after it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import Size, blur, dilate, resize, resize_labels, size_of
from ..labels import FLESH, SKINS, Label, among
from ..losses import grams, perceptual_loss, pixel_loss, style_loss
from ..models import Models
from ..networks.draft_encoder import NOISE, Draft
from ..optimize import Problem, optimize
from ..presets import BlendSettings
from ..values import Progress
from ..window import Window
from .viewer import View, Viewer

_STRIDE = 0.03  # standard deviations in one unit of a step
_SURROUND = 14  # canvas pixels by which a drawing may leave its draft
_STAGES_SHARE = 0.25  # of F, where the draft is made up and the earlier stages' latents draw the same thing


@dataclass(frozen=True)
class Drawing:
    """A draft of a window, and what draws it. Steps change `shift` and `offset` in place, from zero."""

    models: Models
    draft: Draft
    window: Window
    seed: int
    white: Tensor  # [1, rows, 512] whitened codes
    shift: Tensor  # [1, 1, 512] of the late ones
    f: Tensor  # [1, 512, h, w]
    offset: Tensor  # to it

    def view(self, full_size: bool = False) -> View:
        fitted, early = self.models.fitted, self.models.generator.early_rows
        w = fitted.space.to_w(torch.cat([self.white[:, :early], self.white[:, early:] + _STRIDE * self.shift], 1))
        viewer = Viewer(self.models, full_size, blocks=3, fine=True)
        return viewer(w, self.f + _STRIDE * fitted.feature_scale * self.offset, self.window, self.seed)


def encode(models: Models, draft: Draft, window: Window, w: Tensor, f: Tensor, seed: int) -> Drawing:
    """Starts from the earlier stages' [1, rows, 512] codes and their F of the window."""
    fitted, early = models.fitted, models.generator.early_rows
    noise = torch.randn(1, NOISE, *canvas.CELLS, generator=torch.Generator().manual_seed(seed % 2**64), device="cpu")
    late, found = models.draft_encoder.encode(draft, w[:, early:], window.of(noise).to(f.device))
    white = fitted.space.whiten(torch.cat([w[:, :early], late.expand_as(w[:, early:])], 1))

    chances = resize(Viewer(models)(w, f).logits.softmax(1), size_of(f))
    hair, made_up = resize(draft.hair, size_of(f)), resize(draft.made_up, size_of(f))
    agreed = chances[:, list(SKINS)].sum(1, keepdim=True).lerp(chances[:, Label.HAIR, None], hair)
    found = found.lerp(f, _STAGES_SHARE * made_up * agreed.square())
    return Drawing(models, draft, window, seed, white, torch.zeros_like(white[:, :1]), found, torch.zeros_like(found))


def drawing_problem(drawing: Drawing, settings: BlendSettings, full_size: bool) -> Problem:
    """Moves the drawing's `offset` and `shift` until it shows what the draft has from photos."""
    draft, first = drawing.draft, drawing.view(full_size)
    real = 1 - draft.made_up
    hair, kept = draft.hair * real * (blur(draft.hair, 2) > 0.8), (1 - draft.hair) * real * (blur(draft.hair, 3) < 0.05)
    wanted = first.viewer.features(resize(draft.image, size_of(first.image)))
    picture, style = resize(draft.image, size_of(first.sketch.image)), grams(wanted, hair)

    def terms() -> dict[str, Tensor]:
        view = drawing.view(full_size)
        return {
            "keep": settings.keep_weight * pixel_loss(resize(view.image, size_of(picture)), picture, kept),
            "hair": settings.hair_weight * perceptual_loss(view.features, wanted, hair),
            "style": settings.style_weight * style_loss(grams(view.features, draft.hair), style),
        }

    task = "Retouching" if full_size else "Blending"
    return Problem(task, [drawing.offset, drawing.shift], terms, lambda: drawing.view().sketch.image)


def refine(drawing: Drawing, settings: BlendSettings, progress: Progress) -> None:
    """Steps on the sketch, and then on real renders."""
    for steps, full_size in ((settings.steps, settings.full_size), (settings.retouch_steps, True)):
        if steps:
            optimize(drawing_problem(drawing, settings, full_size), steps, settings.rate, progress)


def rendered(view: View, draft: Draft, size: Size) -> Tensor:
    """[1, 3, *size] in 0..1: the view's picture around the draft's hair and skin, and its plain backdrop elsewhere."""
    wanted = resize(dilate(draft.hair.maximum(among(draft.amodal, *FLESH)), _SURROUND), size_of(view.f)) > 0
    picture = resize(view.drawn(wanted), size, sharp=True).clamp_(0, 1)
    return picture.where(resize_labels(wanted, size), resize(draft.image, size))
