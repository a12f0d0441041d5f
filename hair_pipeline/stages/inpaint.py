"""Stage 4: give the source what its old hair hid."""

import torch
from torch import Tensor

from .. import canvas
from ..hair.bare import bare_skin
from ..hair.weave import weave
from ..imaging.filters import blur, blur_within, bounds, grow, ramp, resize
from ..labels import FLESH, Label, among
from ..losses import label_loss, pixel_loss, pose_loss
from ..networks.layers import reduced_precision
from ..networks.painter import underpaint
from ..networks.sketch import POINTS
from ..optimize import Problem, optimize
from ..photo.frame import ear_top
from ..presets import InpaintSettings
from ..values import Latent, Objective, Plate, Progress, silent
from .align import shifted
from .embed import on_canvas
from .viewer import View, Viewer, soft_labels
from .wiring import expect_head

_BROWS = canvas.TOP + 112  # canvas height
WRONG_OBJECTIVE = "The objective is of another head. Connect the source's latent here, the one that Objective Mask has."


def label_problem(source: Latent, objective: Objective, shift: Tensor, settings: InpaintSettings) -> Problem:
    """Moves `shift`, a whitened [1, 1, 512] change to the source's first rows.

    The generator draws the head bare: asked for the new hair as well, it would lay that hair's edge on the skin.
    """
    head = source.head
    viewer = Viewer(head.models, settings.full_size)
    photo, labels = canvas.crop_of(viewer.photo(head)), soft_labels(objective.beneath)
    flesh, height = among(objective.beneath, *FLESH), canvas.positions(canvas.SIZE, shift.device)[:, 1:]
    outline = (1 - flesh) * grow(flesh, 14) * (height > ear_top(head.landmarks))
    attention = canvas.crop_of(0.3 * (flesh + outline) + 3 * flesh * grow(objective.uncovered * flesh, 3))
    kept = canvas.crop_of(head.inside * (1 - objective.removed) * among(head.labels, *FLESH))
    landmarks = head.landmarks[None, POINTS, :2].to(shift.device)

    def terms() -> dict[str, Tensor]:
        view = viewer(shifted(source, shift))
        same = 5 * pixel_loss(view.image, photo, kept) + pose_loss(view.sketch.points(), landmarks)
        return {
            "label": settings.label_weight * label_loss(view.logits, labels, attention),
            "keep": settings.keep_weight * same,
        }

    def preview() -> Tensor:
        return viewer(shifted(source, shift)).sketch.image

    return Problem("Inpainting the source", [shift], terms, preview, jointly=True)


def paint_plate(objective: Objective, view: View | None = None) -> Plate:
    """Paint the old hair out, with the skin of a view of the inpainted latent if there is one."""
    head = objective.head
    hole = (objective.removed > 0.02).float()
    window = bounds(hole, margin=48, multiple=16)
    if window is None:
        return Plate(head.image, hole)
    hole = hole.maximum(grow(1 - head.inside, 1))
    base = underpaint(head.image, hole, objective.beneath)
    inputs = [part[..., window[0], window[1]] for part in (base, hole, objective.beneath)]
    image = base.clone()
    with reduced_precision(base.device):
        image[..., window[0], window[1]] = head.models.painter(*inputs).clamp(0, 1)
    # The painter's pores are blotches at the photo's size. Grain is added when pasting.
    skin = among(objective.beneath, Label.SKIN)
    # And high on the forehead it darkens toward a hairline that is no longer there.
    high = ramp(canvas.positions(canvas.SIZE, hole.device)[:, 1:], _BROWS, _BROWS - 20)
    even = base + blur_within(image - base, skin, 12) * ramp(blur(hole, 3), 0.5, 1)
    image = image.lerp(blur_within(image.lerp(even, high), skin, 1.6), blur(skin, 0.8) * skin * hole)
    if view is not None:
        image = bare_skin(image, objective, canvas.around(view.render), canvas.around(view.parsed.argmax(1, True)))
    body = among(objective.beneath, Label.BACKGROUND)
    image = image.lerp(blur(image, 0.9), grow(body, 1) * grow(1 - body, 1) * hole)  # labels have jagged edges
    return Plate(weave(image, objective), objective.removed)


@torch.no_grad()
def inpaint(source: Latent, objective: Objective, settings: InpaintSettings, progress: Progress = silent) -> Latent:
    expect_head(source.head, objective.head, WRONG_OBJECTIVE)
    shift = source.w.new_zeros(1, 1, 512)
    if settings.steps:
        optimize(label_problem(source, objective, shift, settings), settings.steps, settings.rate, progress)
    view = Viewer(source.head.models)(shifted(source, shift))
    changed = resize(grow(objective.removed.maximum(objective.hair), canvas.CELL), canvas.CELLS)
    f = source.f.lerp(on_canvas(view.f, source.f), changed)
    return Latent(source.head, view.w, f, plate=paint_plate(objective, view))
