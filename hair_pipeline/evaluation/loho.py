"""Our reimplementation of LOHO (Saha, Duke, Shkurti, Taylor and Aarabi, 2021), to follow an alignment."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import erode, mean_within, resize, size_of
from ..labels import FACE, Label, among
from ..losses import grams, perceptual_loss, style_loss
from ..models import Models
from ..networks.generator import Generator
from ..optimize import Problem, optimize
from ..stages.code_mix import Targets
from ..stages.viewer import Viewer
from ..values import Latent, Objective, Photo, Progress, silent
from .plan import BaselineSettings
from .rendering import rendered_on

_STRUCTURE = slice(-2, None)  # the deepest VGG blocks
_APPEARANCE_WEIGHT = 20.0
_SKETCHES_TO_A_RENDER = 12
_NOISE_WEIGHT = 0.02


class Noise(nn.Module):
    """Changes to a generator's noise maps, in units of their spread, which leave its own untouched."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator
        self.own = {name: value for name, value in self.named_parameters() if name.endswith(".noise")}
        self.changes = [torch.zeros_like(own) for own in self.own.values()]

    def forward[T](self, work: Callable[[], T]) -> T:
        return work()

    def during[T](self, work: Callable[[], T]) -> T:
        pairs = zip(self.own.items(), self.changes, strict=True)
        changed = {name: own + own.std() * change for (name, own), change in pairs}
        return torch.func.functional_call(self, changed, (work,))


def orthogonal(appearance: Tensor, structure: Tensor, variable: Tensor) -> Tensor:
    """The `appearance` loss, with a gradient to `variable` that has no part along the gradient of `structure`."""
    ours, theirs = (torch.autograd.grad(loss, variable, retain_graph=True)[0] for loss in (appearance, structure))
    along = theirs * (ours * theirs).sum() / theirs.square().sum().clamp_min(1e-20)
    return appearance - (along * (variable - variable.detach())).sum()


def _mean_feature(features: list[Tensor], hair: Tensor) -> Tensor:
    return mean_within(features[0], resize(hair, size_of(features[0])))


def loho_problem(source: Latent, goal: Targets, shift: Tensor, noise: Noise, second: bool) -> Problem:
    """Moves `shift`, a whitened change of all rows, and `noise`. The `second` phase adds the look of the hair."""
    space, hair = goal.viewer.models.fitted.space, erode(goal.hair, 3)
    look, style = _mean_feature(*goal.reference), grams(*goal.reference)
    face = goal.kept * canvas.crop_of(among(source.head.labels, *FACE, Label.EAR, Label.NECK))

    def terms() -> dict[str, Tensor]:
        features = noise.during(lambda: goal.viewer(space.shifted(source.w, shift)).features)
        found = {
            "face": perceptual_loss(features, goal.source, face),
            "structure": perceptual_loss(features[_STRUCTURE], goal.aligned[_STRUCTURE], hair),
            "noise": _NOISE_WEIGHT * torch.stack([change.square().mean() for change in noise.changes]).mean(),
        }
        if second:
            appearance = _APPEARANCE_WEIGHT * (_mean_feature(features, hair) - look).square().sum()
            found["appearance"] = orthogonal(appearance, found["structure"], shift)
            found["style"] = style_loss(grams(features, hair), style)
        return found

    return Problem("LOHO: appearance" if second else "LOHO: structure", [shift, *noise.changes], terms)


@torch.no_grad()
def loho(
    models: Models,
    source: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BaselineSettings,
    progress: Progress = silent,
) -> Photo:
    goal = Targets.of(Viewer(models), aligned, objective)
    shift, noise = torch.zeros_like(source.w), Noise(models.generator)
    for second in (False, True):
        optimize(loho_problem(source, goal, shift, noise, second), settings.steps, settings.rate, progress)
    if steps := settings.steps // _SKETCHES_TO_A_RENDER:  # a sketch shows no noise
        goal = Targets.of(Viewer(models, full_size=True, blocks=4), aligned, objective)
        optimize(loho_problem(source, goal, shift, noise, second=True), steps, settings.rate / 2, progress)
    w = models.fitted.space.shifted(source.w, shift)
    return noise.during(lambda: rendered_on(models, source, aligned, objective, w, models.generator.features(w)))
