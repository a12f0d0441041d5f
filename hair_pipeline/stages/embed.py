"""Stage 1: find the codes, W+ and then F, that render as the photo."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, grow, resize
from ..labels import FLESH, Label, among
from ..losses import label_loss, perceptual_loss, pixel_loss
from ..memory import fingerprint
from ..optimize import Problem, optimize
from ..presets import EmbedSettings
from ..values import Head, Latent, Progress, silent
from .viewer import Viewer, soft_labels

_NUDGE = 0.01  # the seed's share in the first guess


def on_canvas(crop: Tensor, surround: Tensor) -> Tensor:
    """F of the canvas, from F of the crop and a canvas of F for what lies around it."""
    weight = canvas.crop_mask(crop.device, canvas.CELLS)
    return surround.lerp(canvas.around(crop), weight * (2 * blur(weight, 1) - 1).clamp_min(0))


def _attention(head: Head) -> Tensor:
    """The person counts for more than what is behind them."""
    return head.inside * (0.25 + 0.75 * grow(among(head.labels, *FLESH, Label.HAIR), 6))


def code_problem(head: Head, white: Tensor, settings: EmbedSettings) -> Problem:
    """Moves `white`, whitened [1, rows, 512] codes."""
    space, viewer = head.models.fitted.space, Viewer(head.models, settings.full_size)
    photo, mask, labels = canvas.crop_of(viewer.photo(head)), canvas.crop_of(_attention(head)), soft_labels(head.labels)
    wanted = viewer.features(photo)

    def terms() -> dict[str, Tensor]:
        view = viewer(space.to_w(white))
        return {
            "pixel": settings.pixel_weight * pixel_loss(view.image, photo, mask),
            "perceptual": settings.perceptual_weight * perceptual_loss(view.features, wanted, mask),
            "label": settings.label_weight * label_loss(view.sketch.logits, labels, mask),
            "prior": settings.prior_weight * white.square().mean(),
        }

    return Problem("Embedding the head", [white], terms, lambda: viewer(space.to_w(white)).sketch.image)


def feature_problem(head: Head, white: Tensor, f: Tensor, settings: EmbedSettings) -> Problem:
    """Moves `f`, F of the whole canvas, and the rows of `white` that come after it."""
    space, viewer = head.models.fitted.space, Viewer(head.models, settings.full_size)
    photo, mask, start = viewer.photo(head), _attention(head), f.clone()
    wanted = viewer.features(photo)

    def terms() -> dict[str, Tensor]:
        view = viewer(space.to_w(white), f)
        return {
            "pixel": settings.pixel_weight * pixel_loss(view.image, photo, mask),
            "perceptual": settings.perceptual_weight * perceptual_loss(view.features, wanted, mask),
            "feature": settings.feature_weight * (f - start).square().mean(),
        }

    return Problem("Embedding the detail", [f, white], terms, lambda: viewer(space.to_w(white), f).sketch.image)


def _embed(head: Head, settings: EmbedSettings, seed: int, progress: Progress) -> tuple[Tensor, Tensor]:
    generator, fitted = head.models.generator, head.models.fitted
    cells = resize(head.tokens, canvas.CELLS)
    nudge = torch.randn(1, generator.rows, 512, generator=torch.Generator().manual_seed(seed % 2**64)).to(cells.device)
    white = fitted.encoder.code(canvas.crop_of(cells), canvas.crop_of(head.image))[:, None] + _NUDGE * nudge
    if settings.steps:
        optimize(code_problem(head, white, settings), settings.steps, settings.rate, progress)
    surround = fitted.encoder.features(cells, head.image) * fitted.feature_scale
    f = on_canvas(generator.features(fitted.space.to_w(white)), surround)
    if settings.feature_steps:
        optimize(feature_problem(head, white, f, settings), settings.feature_steps, settings.rate / 2, progress)
    return fitted.space.to_w(white), f.contiguous()


@torch.no_grad()
def embed(head: Head, settings: EmbedSettings, seed: int = 0, progress: Progress = silent) -> Latent:
    key = (fingerprint(head.image), head.face, settings, seed, head.models.device)
    return Latent(head, *head.models.memory.recall(key, lambda: _embed(head, settings, seed, progress)))
