"""Blend as it was published: a mix of two codes, whose render is the result."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, opaque, resize, size_of, smoothstep
from ..labels import Label
from ..losses import grams, perceptual_loss, style_loss
from ..models import Models
from ..optimize import Problem, optimize
from ..presets import BlendSettings
from ..values import Blended, Head, Latent, Objective, Overlay, Progress
from ..window import CROP
from .colouring import Dyer
from .viewer import Viewer

ONLY_THE_CROP = "The published method draws the face crop anew, and changes nothing beyond it."


@dataclass(frozen=True, eq=False)
class Targets:
    """Masks of the crop, and the VGG features that a blend should have under them."""

    viewer: Viewer
    kept: Tensor
    hair: Tensor
    source: list[Tensor]  # of the source photo
    aligned: list[Tensor]  # of the aligned reference's picture
    other: Head  # the reference's

    @staticmethod
    def of(viewer: Viewer, aligned: Latent, objective: Objective) -> Targets:
        source = viewer.features(canvas.crop_of(viewer.photo(objective.head)))
        kept = objective.head.inside * (1 - objective.removed.maximum(objective.hair))
        kept, hair = map(canvas.crop_of, (kept, objective.hair))
        turned = viewer(aligned.w, canvas.crop_of(aligned.f)).features
        return Targets(viewer, kept, hair, source, turned, aligned.head)

    @cached_property
    def reference(self) -> tuple[list[Tensor], Tensor]:
        """The features of the reference photo, and the mask of its hair."""
        return self.viewer.features(canvas.crop_of(self.viewer.photo(self.other))), canvas.crop_of(self.other.hair)

    def losses(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """How far a blend is from the source where that is kept, and from the aligned reference on the hair."""
        return perceptual_loss(features, self.source, self.kept), perceptual_loss(features, self.aligned, self.hair)


def mix_problem(inpainted: Latent, aligned: Latent, goal: Targets, weight: Tensor, settings: BlendSettings) -> Problem:
    """Moves `weight`, the aligned reference's [1, rows, 512] share in each entry of W+."""
    style = grams(*goal.reference)

    def terms() -> dict[str, Tensor]:
        features = goal.viewer(inpainted.w.lerp(aligned.w, weight)).features
        keep, hair = goal.losses(features)
        return {
            "keep": settings.keep_weight * keep,
            "hair": settings.hair_weight * hair,
            "style": settings.style_weight * style_loss(grams(features, goal.hair), style),
        }

    return Problem("Blending", [weight], terms, lambda: goal.viewer(inpainted.w.lerp(aligned.w, weight)).sketch.image)


def mix_codes(
    models: Models,
    inpainted: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BlendSettings,
    dyer: Dyer | None,
    progress: Progress,
) -> Blended:
    """The FFHQ crop becomes the render of the final latent, but for a rim in which that fades into the photo."""
    head, viewer = objective.head, Viewer(models, settings.full_size, blocks=3)
    weight = torch.zeros_like(inpainted.w)
    if settings.steps:
        problem = mix_problem(inpainted, aligned, Targets.of(viewer, aligned, objective), weight, settings)
        optimize(problem, settings.steps, settings.rate, progress)
    f = inpainted.f.lerp(aligned.f, resize(objective.hair, canvas.CELLS))
    view = viewer(inpainted.w.lerp(aligned.w, weight), canvas.crop_of(f), seed=inpainted.seed)
    render = view.full.clamp(0, 1)
    per_cell = CROP.per_cell(render)
    hair = resize(view.logits.softmax(1)[:, Label.HAIR, None], size_of(render))
    if dyer is not None:
        render = render.lerp(dyer.dyed(render, hair, head, CROP), hair * dyer.share(head, CROP, per_cell))
    shown = CROP.of(smoothstep(blur(canvas.crop_mask(f.device), 2), 0.6, 0.99), per_cell)
    keep, uncovered = (1 - shown).expand(-1, 4, -1, -1), CROP.of(objective.uncovered, per_cell)
    overlay = Overlay(keep, opaque(render) * shown, hair, uncovered, CROP, (ONLY_THE_CROP,))
    overlay = overlay if objective.zone is None else overlay.within(objective.zone)
    return Blended(head, inpainted.generator, inpainted.seed, view.w, f, overlay)
