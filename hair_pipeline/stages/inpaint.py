"""Stage 4: give the source what its old hair hid."""

import torch
from torch import Tensor

from .. import canvas
from ..geometry import below_ears
from ..hair.enlarging import bare_overlay
from ..hair.plate import paint_plate
from ..imaging.filters import dilate, resize, smoothstep
from ..labels import FLESH, among
from ..losses import label_loss, pixel_loss, pose_loss
from ..memory import fingerprint
from ..models import Models
from ..networks.generator import COARSE_ROWS
from ..networks.sketch import POINTS
from ..optimize import Problem, optimize
from ..presets import InpaintSettings
from ..values import Inpainted, Latent, Objective, Photo, Progress, Result, silent
from .align import shifted
from .embed import on_canvas
from .paste import pasted
from .viewer import Viewer, soft_labels
from .wiring import expect_generator, expect_head

_TASK = "Inpainting the source"
_CROWN = canvas.TOP + 25  # canvas height above which nearly every haircut covers the scalp
WRONG_OBJECTIVE = "The objective is of another head. Connect the source's latent here, the one that Objective Mask has."


def _wanted(objective: Objective) -> Tensor:
    """The labels to draw: the objective's with no hair, whose edge would lie on the skin, and with the whole scalp."""
    head = objective.head
    return objective.amodal.where(below_ears(head.landmarks, head.image.device) > 20, head.amodal)


def label_problem(
    models: Models, source: Latent, objective: Objective, shift: Tensor, settings: InpaintSettings
) -> Problem:
    """Moves `shift`, a whitened [1, 1, 512] change to the source's first rows."""
    head, wanted = source.head, _wanted(objective)
    viewer = Viewer(models, settings.full_size)
    photo, labels = canvas.crop_of(viewer.photo(head)), soft_labels(wanted)
    flesh, height = among(wanted, *FLESH), canvas.positions(canvas.SIZE, shift.device)[:, 1:]
    outline = (1 - flesh) * dilate(flesh, 14) * (below_ears(head.landmarks, shift.device) > 0)
    hidden = flesh * dilate(objective.removed, 3) * smoothstep(height, _CROWN, _CROWN + 40)
    attention = canvas.crop_of(0.3 * (flesh + outline) + 2 * hidden)
    kept = canvas.crop_of(head.inside * (1 - objective.removed) * among(head.labels, *FLESH))
    landmarks = head.landmarks[None, POINTS, :2].to(shift.device)

    def terms() -> dict[str, Tensor]:
        view = viewer(shifted(models, source, shift))
        same = 5 * pixel_loss(view.image, photo, kept) + pose_loss(view.sketch.points(), landmarks)
        return {
            "label": settings.label_weight * label_loss(view.logits, labels, attention),
            "keep": settings.keep_weight * same,
        }

    def preview() -> Tensor:
        return viewer(shifted(models, source, shift)).sketch.image

    return Problem(_TASK, [shift], terms, preview, jointly=True)


def published_problem(
    models: Models, source: Latent, objective: Objective, shift: Tensor, settings: InpaintSettings
) -> Problem:
    """Moves `shift`, a whitened [1, COARSE_ROWS, 512] change, toward S_obj itself, new hair and all."""
    viewer = Viewer(models, settings.full_size)
    labels, inside = soft_labels(objective.labels), canvas.crop_of(source.head.inside)

    def terms() -> dict[str, Tensor]:
        logits = viewer(shifted(models, source, shift)).logits
        return {"label": settings.label_weight * label_loss(logits, labels, inside)}

    return Problem(_TASK, [shift], terms, lambda: viewer(shifted(models, source, shift)).sketch.image, jointly=True)


def _codes(
    models: Models, source: Latent, objective: Objective, settings: InpaintSettings, progress: Progress
) -> Tensor:
    rows, problem = (1, label_problem) if settings.method == "ours" else (COARSE_ROWS, published_problem)
    shift = source.w.new_zeros(1, rows, 512)
    if settings.steps:
        optimize(problem(models, source, objective, shift, settings), settings.steps, settings.rate, progress)
    return shifted(models, source, shift)


@torch.no_grad()
def inpaint(
    models: Models,
    source: Latent,
    objective: Objective,
    settings: InpaintSettings,
    progress: Progress = silent,
    plate: Photo | None = None,
) -> Inpainted:
    """A `plate` of the source's size shows what the old hair hid, in place of the painter's guess."""
    head = source.head
    expect_generator(models, source)
    expect_head(head, objective.head, WRONG_OBJECTIVE)
    wanted = _wanted(objective) if settings.method == "ours" else objective.labels  # ours serves under every haircut
    key = (*map(fingerprint, (source.w, head.image, wanted, objective.removed)), settings, source.w.device)
    w = models.memory.recall(key, lambda: _codes(models, source, objective, settings, progress))
    changed = resize(dilate(objective.removed.maximum(objective.hair), canvas.CELL), canvas.CELLS)
    f = source.f.lerp(on_canvas(models.generator.features(w), source.f), changed)
    return Inpainted(head, source.generator, source.seed, w, f, paint_plate(models, objective, plate))


@torch.no_grad()
def bare_photo(inpainted: Inpainted, objective: Objective) -> Result:
    """The plate at the photo's size. Its `uncovered` mask is all that was painted."""
    return pasted(objective.head, bare_overlay(inpainted.plate, objective))
