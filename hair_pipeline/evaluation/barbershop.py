"""Our reimplementation of Barbershop (Zhu, Abdal, Femiani and Wonka, 2021), to follow an alignment."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import erode, resize, size_of
from ..labels import Label
from ..losses import grams, label_loss, perceptual_loss, pixel_loss, style_loss
from ..models import Models
from ..networks.generator import COARSE_ROWS
from ..optimize import Problem, optimize
from ..stages.align import shifted
from ..stages.viewer import Viewer, soft_labels
from ..values import Blended, Latent, Objective, Progress, silent
from .plan import BaselineSettings
from .rendering import Targets, photo_of_crop, showing, targets


def _late(models: Models, latent: Latent, rows: Tensor) -> Tensor:
    """The latent's early rows, and the late ones of [1, rows, 512] `rows`."""
    early = models.generator.early_rows
    return torch.cat([latent.w[:, :early], rows[:, early:]], 1)


def detail_problem(source: Latent, goal: Targets, f: Tensor, shift: Tensor) -> Problem:
    """Moves `f`, F of the crop in units of its spread, and the late rows. The result shows this embedding itself."""
    models, head = goal.viewer.models, source.head
    fitted = models.fitted
    photo, inside, start = photo_of_crop(head), canvas.crop_of(head.inside), f.clone()

    def terms() -> dict[str, Tensor]:
        view = goal.viewer(_late(models, source, fitted.space.shifted(source.w, shift)), f * fitted.feature_scale)
        return {
            "pixel": pixel_loss(resize(view.image, size_of(photo)), photo, inside),
            "perceptual": perceptual_loss(view.features, goal.source, inside),
            "feature": 0.1 * (f - start).square().mean(),
        }

    return Problem("Barbershop: embedding the detail", [f, shift], terms)


def segmentation_problem(models: Models, latent: Latent, labels: Tensor, region: Tensor, shift: Tensor) -> Problem:
    """Moves the first rows toward the target `labels`, holding the style of the `region` that they supply."""
    viewer, wanted = Viewer(models), soft_labels(labels)
    style = grams(viewer(latent.w).features, region)

    def terms() -> dict[str, Tensor]:
        view = viewer(shifted(models, latent, shift))
        return {
            "label": label_loss(view.logits, wanted, torch.ones_like(region)),
            "style": style_loss(grams(view.features, region), style),
        }

    return Problem("Barbershop: aligning to the labels", [shift], terms)


def appearance_problem(source: Latent, aligned: Latent, goal: Targets, f: Tensor, weight: Tensor) -> Problem:
    """Moves `weight`, the aligned reference's share in each entry of the late rows."""

    def terms() -> dict[str, Tensor]:
        features = goal.viewer(
            _late(goal.viewer.models, source, source.w.lerp(aligned.w, weight.sigmoid())), f
        ).features
        return {
            "keep": perceptual_loss(features, goal.source, goal.kept),
            "hair": perceptual_loss(features, goal.aligned, goal.hair),
        }

    return Problem("Barbershop: blending", [weight], terms)


@torch.no_grad()
def barbershop(
    models: Models,
    source: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BaselineSettings,
    progress: Progress = silent,
) -> Blended:
    """A latent for Paste Back, whose whole FFHQ crop is a render."""
    goal = targets(models, aligned, objective)
    scale = models.fitted.feature_scale
    own, shift = canvas.crop_of(source.f) / scale, torch.zeros_like(source.w)
    optimize(detail_problem(source, goal, own, shift), settings.steps, settings.rate, progress)
    source = replace(source, w=_late(models, source, models.fitted.space.shifted(source.w, shift)))

    def structure(latent: Latent, embedded: Tensor, region: Tensor, safe: Tensor) -> Tensor:
        """The embedded F where it already shows what is wanted, and elsewhere F of codes moved to the labels."""
        shift = latent.w.new_zeros(1, COARSE_ROWS, 512)
        optimize(
            segmentation_problem(models, latent, objective.labels, region, shift),
            settings.steps,
            settings.rate,
            progress,
        )
        return models.generator.features(shifted(models, latent, shift)).lerp(embedded, resize(safe, size_of(embedded)))

    theirs = canvas.crop_of(aligned.f)
    drawn = Viewer(models)(aligned.w, theirs).logits.softmax(1)[:, Label.HAIR, None]
    face = structure(source, own * scale, goal.kept, erode(goal.kept, 2))
    f = face.lerp(structure(aligned, theirs, goal.hair, drawn), resize(goal.hair, size_of(face)))

    weight = torch.zeros_like(source.w)
    optimize(appearance_problem(source, aligned, goal, f, weight), settings.steps, 4 * settings.rate, progress)
    w = _late(models, source, source.w.lerp(aligned.w, weight.sigmoid()))
    overlay = showing(models.generator.render(f, w), objective)
    return Blended(source.head, source.generator, source.seed, w, canvas.around(f), overlay)
