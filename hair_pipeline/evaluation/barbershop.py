"""Our reimplementation of Barbershop (Zhu, Abdal, Femiani and Wonka, 2021), to follow an alignment."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import erode, resize, size_of
from ..labels import Label
from ..losses import grams, label_loss, style_loss
from ..models import Models
from ..networks.generator import COARSE_ROWS
from ..optimize import Problem, optimize
from ..stages.align import shifted
from ..stages.code_mix import Targets
from ..stages.viewer import Viewer, soft_labels
from ..values import Latent, Objective, Photo, Progress, silent
from .plan import BaselineSettings
from .rendering import rendered_on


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

    return Problem("Barbershop: aligning to the labels", [shift], terms, jointly=True)


def appearance_problem(source: Latent, aligned: Latent, goal: Targets, f: Tensor, weight: Tensor) -> Problem:
    """Moves `weight`, the aligned reference's share in each entry of the late rows."""

    def terms() -> dict[str, Tensor]:
        keep, hair = goal.losses(goal.viewer(source.w.lerp(aligned.w, weight.sigmoid()), f).features)
        return {"keep": keep, "hair": hair}

    return Problem("Barbershop: blending", [weight], terms)


@torch.no_grad()
def barbershop(
    models: Models,
    source: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BaselineSettings,
    progress: Progress = silent,
) -> Photo:
    """Both latents are embedded in FS."""
    goal = Targets.of(Viewer(models, fine=True), aligned, objective)

    def structure(latent: Latent, region: Tensor, safe: Tensor) -> Tensor:
        """The embedded F where it already shows what is wanted, and elsewhere F of codes moved to the labels."""
        shift, embedded = latent.w.new_zeros(1, COARSE_ROWS, 512), canvas.crop_of(latent.f)
        problem = segmentation_problem(models, latent, objective.labels, region, shift)
        optimize(problem, settings.steps, settings.rate, progress)
        return models.generator.features(shifted(models, latent, shift)).lerp(embedded, resize(safe, size_of(embedded)))

    drawn = Viewer(models)(aligned.w, canvas.crop_of(aligned.f)).logits.softmax(1)[:, Label.HAIR, None]
    face = structure(source, goal.kept, erode(goal.kept, 2))
    f = face.lerp(structure(aligned, goal.hair, drawn), resize(goal.hair, size_of(face)))

    weight = torch.zeros_like(source.w)
    optimize(appearance_problem(source, aligned, goal, f, weight), settings.steps, 4 * settings.rate, progress)
    return rendered_on(models, source, aligned, objective, source.w.lerp(aligned.w, weight.sigmoid()), f)
