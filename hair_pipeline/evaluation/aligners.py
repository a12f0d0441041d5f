"""Aligners that work on the codes alone, as the paper's do: the hair takes the shape that their render shows."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..geometry import yaw
from ..hair.placing import Placed, view_of
from ..imaging.filters import resize
from ..losses import pose_loss
from ..models import Models
from ..networks.generator import COARSE_ROWS
from ..networks.sketch import POINTS
from ..networks.turner import SIZE, UNKNOWN
from ..optimize import Problem, optimize
from ..presets import AlignSettings
from ..stages.align import shifted, warp_onto
from ..stages.embed import on_canvas
from ..stages.viewer import Viewer
from ..values import Aligned, Head, Latent, Progress, silent

_DEGREES = 30  # of yaw in one unit of the distance that InterFaceGAN moves


@torch.no_grad()
def shaped_by_render(
    models: Models, turned: Latent, source: Head, settings: AlignSettings, progress: Progress = silent
) -> Aligned:
    """Give turned codes a Warp of their own: the shape from their parsed render, and flows registered to it.

    Codes draw only the FFHQ crop. The turner completes hair that it cuts off. Below it, the reference's hangs on.
    """
    head = turned.head
    logits = resize(Viewer(models, full_size=True)(turned.w).logits, (canvas.CROP, canvas.CROP))
    drawn = logits.argmax(1, keepdim=True).byte()
    below = (canvas.positions(canvas.SIZE, drawn.device)[:, 1:] > canvas.TOP + canvas.CROP) * head.inside
    labels, known = canvas.around(drawn) + head.labels * (below > 0), canvas.around(torch.ones_like(drawn)) + below
    seen = view_of(source, labels.masked_fill(known == 0, UNKNOWN))
    parts = models.turner(seen, view_of(source, source.amodal)).logits.softmax(1)
    placed = Placed(parts, canvas.positions(SIZE, parts.device), 1)
    warp = warp_onto(head, source, placed, settings.flow_steps, progress)
    return Aligned(head, turned.generator, turned.seed, turned.w, turned.f, warp)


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
