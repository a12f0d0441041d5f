"""Our reimplementation of LOHO (Saha, Duke, Shkurti, Taylor and Aarabi, 2021), to follow an alignment."""

import torch
from torch import Tensor, nn

from .. import canvas
from ..hair.plate import paint_plate
from ..imaging.filters import blur, dilate, erode, mean_within, resize, size_of
from ..labels import FACE, Label, among
from ..losses import grams, perceptual_loss, style_loss
from ..models import Models
from ..networks.generator import Generator
from ..optimize import Problem, optimize
from ..values import Blended, Latent, Objective, Progress, silent
from .plan import BaselineSettings
from .rendering import Targets, photo_of_crop, showing, targets

_STRUCTURE = slice(2, None)  # the deep VGG blocks
_APPEARANCE_WEIGHT = 20.0
_NOISE_WEIGHT = 0.02


class _Renderer(nn.Module):
    """The generator from codes to RGB, with noise maps that can be changed without touching its own."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator
        self.noise = {name: value for name, value in self.named_parameters() if name.endswith(".noise")}

    def forward(self, w: Tensor) -> Tensor:
        return self.generator.render(self.generator.features(w), w)

    def with_noise(self, w: Tensor, changes: list[Tensor]) -> Tensor:
        """`changes` has one map for each of `noise`, in units of its spread."""
        pairs = zip(self.noise.items(), changes, strict=True)
        return torch.func.functional_call(self, {name: own + own.std() * change for (name, own), change in pairs}, (w,))


def orthogonal(appearance: Tensor, structure: Tensor, variable: Tensor) -> Tensor:
    """The `appearance` loss, with a gradient to `variable` that has no part along the gradient of `structure`."""
    ours, theirs = (torch.autograd.grad(loss, variable, retain_graph=True)[0] for loss in (appearance, structure))
    along = theirs * (ours * theirs).sum() / theirs.square().sum().clamp_min(1e-20)
    return appearance - (along * (variable - variable.detach())).sum()


def _mean_feature(features: list[Tensor], hair: Tensor) -> Tensor:
    return mean_within(features[0], resize(hair, size_of(features[0])))


def loho_problem(
    source: Latent, aligned: Latent, goal: Targets, shift: Tensor, noise: list[Tensor], second: bool
) -> Problem:
    """Moves `shift`, a whitened change of all rows, and `noise`. The `second` phase adds the look of the hair."""
    models = goal.viewer.models
    renderer, hair = _Renderer(models.generator), erode(goal.hair, 3)
    reference = models.perceptual(photo_of_crop(aligned.head), goal.viewer.blocks)
    their_hair = canvas.crop_of(aligned.head.hair)
    look, style = _mean_feature(reference, their_hair), grams(reference, their_hair)
    face = goal.kept * canvas.crop_of(among(source.head.labels, *FACE, Label.EAR, Label.NECK))

    def terms() -> dict[str, Tensor]:
        features = goal.viewer.features(renderer.with_noise(models.fitted.space.shifted(source.w, shift), noise))
        found = {
            "face": perceptual_loss(features, goal.source, face),
            "structure": perceptual_loss(features[_STRUCTURE], goal.aligned[_STRUCTURE], hair),
            "noise": _NOISE_WEIGHT * torch.stack([change.square().mean() for change in noise]).mean(),
        }
        if second:
            appearance = _APPEARANCE_WEIGHT * (_mean_feature(features, hair) - look).square().sum()
            found["appearance"] = orthogonal(appearance, found["structure"], shift)
            found["style"] = style_loss(grams(features, hair), style)
        return found

    return Problem("LOHO: appearance" if second else "LOHO: structure", [shift, *noise], terms)


@torch.no_grad()
def loho(
    models: Models,
    source: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BaselineSettings,
    progress: Progress = silent,
) -> Blended:
    """A latent for Paste Back, whose face and hair in the FFHQ crop are a render."""
    head, goal = source.head, targets(models, aligned, objective)
    renderer = _Renderer(models.generator)
    shift, noise = torch.zeros_like(source.w), [torch.zeros_like(own) for own in renderer.noise.values()]
    for second in (False, True):
        optimize(loho_problem(source, aligned, goal, shift, noise, second), settings.steps, settings.rate, progress)
    w = models.fitted.space.shifted(source.w, shift)
    render = renderer.with_noise(w, noise)

    # The source's background comes back softly, with its old hair painted out.
    plate = paint_plate(models, objective)
    person = blur(dilate(among(objective.labels, *FACE, Label.EAR, Label.HAIR), 1), 2)
    opacity = person + (1 - person) * plate.cover
    front, behind = (canvas.crop_of(part) for part in (person / opacity.clamp_min(1e-6), plate.image))
    image = resize(behind, size_of(render)).lerp(render, resize(front, size_of(render)))
    f = canvas.around(models.generator.features(w))
    return Blended(head, source.generator, source.seed, w, f, showing(image, objective, canvas.crop_of(opacity)))
