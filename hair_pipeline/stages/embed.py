"""Stage 1: find the codes, W+ and then F, that render as the photo."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, grow, resize
from ..labels import FLESH, Label, among
from ..losses import label_loss, perceptual_loss, pixel_loss
from ..memory import fingerprint
from ..optimize import Problem, optimize
from ..presets import EmbedSettings
from ..values import Head, Latent, Progress, silent
from ..window import WHOLE, Window
from .viewer import Viewer, soft_labels

_NUDGE = 0.01  # the seed's share in the first guess


def on_canvas(crop: Tensor, surround: Tensor) -> Tensor:
    """F of the canvas, from F of the crop and a canvas of F for what lies around it."""
    weight = canvas.crop_mask(crop.device, canvas.CELLS)
    return surround.lerp(canvas.around(crop), weight * (2 * blur(weight, 1) - 1).clamp_min(0))


def _person(head: Head) -> Tensor:
    return head.inside * grow(among(head.labels, *FLESH, Label.HAIR), 6)


def _attention(head: Head) -> Tensor:
    """The person counts for more than what is behind them."""
    return head.inside.lerp(_person(head), 0.75)


def code_problem(heads: Sequence[Head], white: Tensor, settings: EmbedSettings) -> Problem:
    """Moves `white`, whitened [len(heads), rows, 512] codes. No head's codes affect another's."""
    space, viewer = heads[0].models.fitted.space, Viewer(heads[0].models, settings.full_size)
    photo, mask = (torch.cat([canvas.crop_of(read(head)) for head in heads]) for read in (viewer.photo, _attention))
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


def feature_problem(head: Head, white: Tensor, f: Tensor, settings: EmbedSettings) -> Problem:
    """Moves the part of `f`, F of the canvas, that shows the person, and the rows of `white` that come after it."""
    space, viewer = head.models.fitted.space, Viewer(head.models, settings.full_size, fine=True)
    # A real render's noise is laid out for the whole canvas.
    window = WHOLE if settings.full_size else Window.around(_person(head), 2 * canvas.CELL, sizes=5)
    photo, mask, part = window.of(viewer.photo(head)), window.of(_attention(head)), window.of(f).detach()
    wanted, start = viewer.features(photo), part.clone()

    def terms() -> dict[str, Tensor]:
        view = viewer(space.to_w(white), part)
        return {
            "pixel": settings.pixel_weight * pixel_loss(view.image, photo, mask),
            "perceptual": settings.perceptual_weight * perceptual_loss(view.features, wanted, mask),
            "feature": settings.feature_weight * F.mse_loss(part, start),
        }

    return Problem("Embedding the detail", [part, white], terms, lambda: viewer(space.to_w(white), part).sketch.image)


def _together(device: torch.device) -> int:
    """How many heads share each step on their codes. A GPU waits for steps to be launched, so a second head is free."""
    return 1 if device.type == "cpu" else 2


def _codes(heads: Sequence[Head], settings: EmbedSettings, seed: int, progress: Progress) -> Tensor:
    """Whitened [len(heads), rows, 512] codes."""
    models, count = heads[0].models, len(heads)
    # The batch is always full: its size would change the rounding, and a photo must embed alike in any company.
    heads = [*heads, *[heads[0]] * (_together(models.device) - count)]
    cells = canvas.crop_of(resize(torch.cat([head.tokens for head in heads]), canvas.CELLS))
    guess = models.fitted.encoder.code(cells, torch.cat([canvas.crop_of(head.image) for head in heads]))
    nudge = torch.randn(1, models.generator.rows, 512, generator=torch.Generator().manual_seed(seed % 2**64))
    white = guess[:, None] + _NUDGE * nudge.to(guess.device)
    if settings.steps:
        optimize(code_problem(heads, white, settings), settings.steps, settings.rate, progress)
    return white[:count]


def _with_features(head: Head, white: Tensor, settings: EmbedSettings, progress: Progress) -> tuple[Tensor, Tensor]:
    """W+ and F, from whitened [1, rows, 512] codes."""
    generator, fitted = head.models.generator, head.models.fitted
    surround = fitted.encoder.features(resize(head.tokens, canvas.CELLS), head.image) * fitted.feature_scale
    f, white = on_canvas(generator.features(fitted.space.to_w(white)), surround), white.clone()
    if settings.feature_steps:
        optimize(feature_problem(head, white, f, settings), settings.feature_steps, settings.rate / 2, progress)
    return fitted.space.to_w(white), f.contiguous()


@torch.no_grad()
def embed_all(
    heads: Sequence[Head], settings: EmbedSettings, seed: int = 0, progress: Progress = silent
) -> list[Latent]:
    """A latent for each of one or more heads, which have the same models."""
    models = heads[0].models
    keys = [(fingerprint(head.image), head.face, settings, seed, models.device) for head in heads]
    by_key, size = dict(zip(keys, heads, strict=True)), _together(models.device)

    def compute(new: list[Any]) -> Iterator[tuple[Tensor, Tensor]]:
        for start in range(0, len(new), size):
            batch = [by_key[key] for key in new[start : start + size]]
            for head, white in zip(batch, _codes(batch, settings, seed, progress).split(1), strict=True):
                yield _with_features(head, white, settings, progress)

    return [Latent(head, *found) for head, found in zip(heads, models.memory.recall_all(keys, compute), strict=True)]


def embed(head: Head, settings: EmbedSettings, seed: int = 0, progress: Progress = silent) -> Latent:
    return embed_all([head], settings, seed, progress)[0]
