"""Aligners that work on the codes alone, as the paper's do: the hair takes the shape that their render shows."""

from dataclasses import replace

import torch
from torch import Tensor

from ..geometry import yaw
from ..losses import pose_loss
from ..models import Models
from ..networks.generator import COARSE_ROWS
from ..networks.sketch import POINTS
from ..optimize import Problem, optimize
from ..presets import AlignSettings
from ..stages.align import rendered_warp, shifted
from ..stages.embed import on_canvas
from ..stages.viewer import Viewer
from ..values import Aligned, Head, Latent, Progress, silent

_DEGREES = 30  # of yaw in one unit of the distance that InterFaceGAN moves


@torch.no_grad()
def shaped_by_render(
    models: Models, turned: Latent, source: Head, settings: AlignSettings, progress: Progress = silent
) -> Aligned:
    """Give turned codes the shape that their render shows. The labels for what is uncovered stay ours."""
    warp = rendered_warp(models, turned.head, turned.w, source, settings.flow_steps, progress)
    return Aligned(turned.head, turned.generator, turned.seed, turned.w, turned.f, replace(warp, amodal=source.amodal))


@torch.no_grad()
def interfacegan(
    models: Models, reference: Latent, source: Head, settings: AlignSettings, progress: Progress = silent
) -> Aligned:
    """Move the codes along the fitted pose direction, by the distance at which the landmarks best meet the source's."""
    viewer, direction = Viewer(models), (_DEGREES * models.fitted.turn).expand(1, COARSE_ROWS, -1)
    distance = reference.w.new_tensor((yaw(source.landmarks) - yaw(reference.head.landmarks)) / _DEGREES)
    landmarks = source.landmarks[None, POINTS, :2].to(models.device)

    def terms() -> dict[str, Tensor]:
        return {"pose": pose_loss(viewer(shifted(models, reference, distance * direction)).sketch.points(), landmarks)}

    optimize(Problem("Turning by InterFaceGAN", [distance], terms), settings.steps, settings.rate, progress)
    view = viewer(shifted(models, reference, distance * direction))
    turned = replace(reference, w=view.w, f=on_canvas(view.f, reference.f))
    return shaped_by_render(models, turned, source, settings, progress)
