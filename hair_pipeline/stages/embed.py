"""Stage 1: find the codes, W+ and then F, that render as the photo."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, dilate, resize
from ..labels import FLESH, Label, among
from ..losses import label_loss, perceptual_loss, pixel_loss
from ..memory import fingerprint
from ..models import Models
from ..optimize import Problem, optimize
from ..presets import EmbedSettings
from ..values import Head, Latent, Progress, silent
from ..window import CROP, Window
from .viewer import Viewer, soft_labels

_NUDGE = 0.01  # the seed's share in the first guess


def on_canvas(crop: Tensor, surround: Tensor) -> Tensor:
    """F of the canvas, from F of the crop and a canvas of F for what lies around it."""
    weight = canvas.crop_mask(crop.device, canvas.CELLS)
    return surround.lerp(canvas.around(crop), weight * (2 * blur(weight, 1) - 1).clamp_min(0))


def _person(head: Head) -> Tensor:
    return head.inside * dilate(among(head.labels, *FLESH, Label.HAIR), 6)


def _attention(head: Head, settings: EmbedSettings) -> Tensor:
    """For us, the person counts for more than what is behind them."""
    return head.inside.lerp(_person(head), 0.75) if settings.method == "ours" else head.inside


def code_problem(models: Models, heads: Sequence[Head], white: Tensor, settings: EmbedSettings) -> Problem:
    """Moves `white`, whitened [len(heads), rows, 512] codes. No head's codes affect another's."""
    space, viewer = models.fitted.space, Viewer(models, settings.full_size)
    photo = torch.cat([canvas.crop_of(viewer.photo(head)) for head in heads])
    mask = torch.cat([canvas.crop_of(_attention(head, settings)) for head in heads])
    wanted, labels = viewer.features(photo), soft_labels(torch.cat([head.labels for head in heads]))

    def terms() -> dict[str, Tensor]:
        view = viewer(space.to_w(white))
        return {
            "pixel": settings.pixel_weight * pixel_loss(view.image, photo, mask),
            "perceptual": settings.perceptual_weight * perceptual_loss(view.features, wanted, mask),
            "label": settings.label_weight * label_loss(view.sketch.logits, labels, mask),
            "prior": settings.prior_weight * len(heads) * white.square().mean(),
        }

    return Problem("Embedding the head", [white], terms, lambda: viewer(space.to_w(white[:1])).sketch.image)


def feature_problem(models: Models, head: Head, white: Tensor, f: Tensor, settings: EmbedSettings) -> Problem:
    """Moves the part of `f`, F of the canvas, that shows the person, and the rows of `white` that come after it."""
    space, viewer = models.fitted.space, Viewer(models, settings.full_size, fine=True)
    window = Window.around(_person(head), 2 * canvas.CELL, sizes=5) if settings.method == "ours" else CROP
    photo, mask, part = window.of(viewer.photo(head)), window.of(_attention(head, settings)), window.of(f).detach()
    wanted, start = viewer.features(photo), part.clone()

    def terms() -> dict[str, Tensor]:
        view = viewer(space.to_w(white), part, window)
        return {
            "pixel": settings.pixel_weight * pixel_loss(view.image, photo, mask),
            "perceptual": settings.perceptual_weight * perceptual_loss(view.features, wanted, mask),
            "feature": settings.feature_weight * F.mse_loss(part, start),
        }

    return Problem(
        "Embedding the detail", [part, white], terms, lambda: viewer(space.to_w(white), part, window).sketch.image
    )


def _together(device: torch.device) -> int:
    """How many heads share each step on their codes. A GPU waits for steps to be launched, so a second head is free."""
    return 1 if device.type == "cpu" else 2


def _codes(models: Models, heads: Sequence[Head], settings: EmbedSettings, seed: int, progress: Progress) -> Tensor:
    """Whitened [len(heads), rows, 512] codes."""
    count = len(heads)
    # The batch is always full: its size would change the rounding, and a photo must embed alike in any company.
    heads = [*heads, *[heads[0]] * (_together(models.device) - count)]
    if settings.method == "ours":
        cells = canvas.crop_of(resize(torch.cat([head.tokens for head in heads]), canvas.CELLS))
        guess = models.fitted.encoder.code(cells, torch.cat([canvas.crop_of(head.image) for head in heads]))
    else:
        guess = torch.zeros(len(heads), 512, device=models.device)  # the mean code
    nudge = torch.randn(1, models.generator.rows, 512, generator=torch.Generator().manual_seed(seed % 2**64))
    white = guess[:, None] + _NUDGE * nudge.to(guess.device)
    if settings.steps:
        optimize(code_problem(models, heads, white, settings), settings.steps, settings.rate, progress)
    return white[:count]


def features_of(models: Models, head: Head, w: Tensor) -> Tensor:
    """F of the canvas: that of [1, rows, 512] codes on the crop, and the encoder's guess around it."""
    fitted = models.fitted
    surround = fitted.encoder.features(resize(head.tokens, canvas.CELLS), head.image) * fitted.feature_scale
    return on_canvas(models.generator.features(w), surround).contiguous()


def _with_features(
    models: Models, head: Head, white: Tensor, settings: EmbedSettings, progress: Progress
) -> tuple[Tensor, Tensor]:
    """W+ and F, from whitened [1, rows, 512] codes."""
    space, white = models.fitted.space, white.clone()
    f = features_of(models, head, space.to_w(white))
    if settings.feature_steps:
        optimize(feature_problem(models, head, white, f, settings), settings.feature_steps, settings.rate / 2, progress)
    return space.to_w(white), f


@torch.no_grad()
def embed_all(
    models: Models, heads: Sequence[Head], settings: EmbedSettings, seed: int = 0, progress: Progress = silent
) -> list[Latent]:
    """A latent for each of one or more heads."""
    keys = [(fingerprint(head.image), head.face, settings, seed, models.device) for head in heads]
    by_key, size = dict(zip(keys, heads, strict=True)), _together(models.device)

    def compute(new: list[Any]) -> Iterator[tuple[Tensor, Tensor]]:
        for start in range(0, len(new), size):
            batch = [by_key[key] for key in new[start : start + size]]
            for head, white in zip(batch, _codes(models, batch, settings, seed, progress).split(1), strict=True):
                yield _with_features(models, head, white, settings, progress)

    return [
        Latent(head, models.generator.name, seed, *found)
        for head, found in zip(heads, models.memory.recall_all(keys, compute), strict=True)
    ]


def embed(models: Models, head: Head, settings: EmbedSettings, seed: int = 0, progress: Progress = silent) -> Latent:
    return embed_all(models, [head], settings, seed, progress)[0]
