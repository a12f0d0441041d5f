"""Stage 2: turn the reference's hair to the source's pose."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..hair.fitting import always_in_front, fit_to_head
from ..hair.nature import firm_hair
from ..hair.placing import Placed, place
from ..hair.registration import full_flow, register
from ..imaging.filters import blur, grow, ramp, resize, size_of
from ..imaging.regions import slic
from ..labels import Label, among
from ..losses import grams, pose_loss, style_loss
from ..networks.generator import COARSE_ROWS
from ..networks.sketch import POINTS
from ..networks.turner import HAIR
from ..optimize import Problem, optimize
from ..photo.crop import mirror_head
from ..photo.frame import yaw
from ..presets import AlignSettings, EmbedSettings
from ..values import Head, Latent, Progress, Warp, silent
from .embed import embed, on_canvas
from .viewer import View, Viewer
from .wiring import same_models

_MIRROR_GAIN = 15  # degrees that a mirror must save, since it also moves the parting
_POSED = 0.05  # the pose loss at which the head is turned: under two canvas pixels
_BEND = 32.0  # canvas pixels that a flow can travel after a full turn
_GENERATOR_SHARE = 0.25  # of the shape of turned hair, inside the crop


def shifted(latent: Latent, shift: Tensor) -> Tensor:
    """The latent's codes with a whitened shift of the first rows: [1, COARSE_ROWS, 512], or [1, 1, 512] for all."""
    shift = F.pad(shift.expand(-1, COARSE_ROWS, -1), (0, 0, 0, latent.w.shape[1] - COARSE_ROWS))
    return latent.head.models.fitted.space.shifted(latent.w, shift)


def _hair_logit(view: View) -> Tensor:
    return view.logits.softmax(1)[:, Label.HAIR, None].clamp(1e-4, 1 - 1e-4).logit()


def pose_problem(reference: Latent, source: Head, shape: Tensor, shift: Tensor, settings: AlignSettings) -> Problem:
    """Moves `shift`. `shape` is a map of where the turned hair is expected."""
    head = reference.head
    viewer = Viewer(head.models, settings.full_size, blocks=4)
    photo = canvas.crop_of(viewer.photo(head))
    regions, centres = slic(photo, canvas.crop_of(head.hair))
    style = grams(viewer.features(photo), regions)
    landmarks = source.landmarks[None, POINTS, :2].to(shift.device)
    shape = canvas.crop_of(shape)
    previous = shift.clone()

    def terms() -> dict[str, Tensor]:
        view = viewer(shifted(reference, shift))
        hair = _hair_logit(view)
        regions, moved = slic(view.image.detach(), hair.detach().sigmoid(), centres, rounds=1)
        step = (shift - previous).square().mean()
        centres.copy_(moved)
        previous.copy_(shift.detach())
        return {
            "pose": settings.pose_weight * pose_loss(view.sketch.points(), landmarks),
            "local style": settings.style_weight * style_loss(grams(view.features, regions), style),
            "step": settings.step_weight * step,
            "shape": settings.shape_weight * F.binary_cross_entropy_with_logits(hair, resize(shape, size_of(hair))),
        }

    enough = ("pose", _POSED * settings.pose_weight)
    return Problem("Aligning the hair", [shift], terms, lambda: viewer(shifted(reference, shift)).sketch.image, enough)


def _nearer_side(reference: Latent, source: Head, settings: AlignSettings, progress: Progress) -> Latent:
    ours, theirs = yaw(source.landmarks), yaw(reference.head.landmarks)
    if (
        settings.mirror
        and abs(ours - theirs) - abs(ours + theirs) > _MIRROR_GAIN
        and (head := mirror_head(reference.head))
    ):
        return embed(head, EmbedSettings(steps=settings.steps // 2, feature_steps=0), progress=progress)
    return reference


def warp_onto(reference: Head, source: Head, placed: Placed, steps: int, progress: Progress = silent) -> Warp:
    """Fit placed hair to the source's head, and bend the flows to its final shape."""
    hair, clear, front = fit_to_head(placed, reference, source)
    firm, size = firm_hair(reference), size_of(placed.flows)
    hair = hair * firm.amax()  # the turner draws a little hair even on the bald
    flows = placed.flows
    if placed.turned and steps:  # between like views the hair already lies right
        # Hair that the frame cuts off has no edge there, and neither has its guessed continuation.
        shown = canvas.sample(resize(reference.inside, size), flows[:1])
        flows = register(flows, resize(firm, size), resize(hair, size) * shown, steps, _BEND * placed.turned, progress)
    return Warp(source, full_flow(flows), hair, clear, front)


def unaligned(reference: Head, source: Head) -> Warp:
    """The reference's hair just where it lies on its own canvas."""
    flows = canvas.positions(canvas.SIZE, source.image.device)
    return Warp(
        source,
        flows,
        blur(firm_hair(reference), 0.8),
        among(reference.labels, Label.BACKGROUND),
        always_in_front(source),
    )


@torch.no_grad()
def align(reference: Latent, source: Latent, settings: AlignSettings, progress: Progress = silent) -> Latent:
    models = same_models(reference, source)
    reference = _nearer_side(reference, source.head, settings, progress)
    placed = place(reference.head, source.head)

    turn = yaw(source.head.landmarks) - yaw(reference.head.landmarks)
    shift = (turn * models.fitted.turn).repeat(1, COARSE_ROWS, 1)
    if settings.steps:
        problem = pose_problem(reference, source.head, placed.parts[:, HAIR, None], shift, settings)
        optimize(problem, settings.steps, settings.rate, progress)
    view = Viewer(models)(shifted(reference, shift))

    parts = placed.parts.clone()
    hair = canvas.crop_of(parts[:, HAIR, None])
    inner = ramp(blur(canvas.crop_mask(hair.device, size_of(parts)), 3), 0.6, 0.95)
    hair.lerp_(
        resize(_hair_logit(view).sigmoid(), size_of(hair)), canvas.crop_of(inner) * _GENERATOR_SHARE * placed.turned
    )
    warp = warp_onto(reference.head, source.head, replace(placed, parts=parts), settings.flow_steps, progress)

    # W+ smooths curls away. What F added to it in the reference comes along with the hair.
    flow = resize(warp.flows[:1], canvas.CELLS)
    plain = on_canvas(models.generator.features(reference.w), reference.f)
    detail = canvas.sample(reference.f - plain, flow) * resize(grow(warp.hair, 4), canvas.CELLS)
    return Latent(reference.head, view.w, on_canvas(view.f, canvas.sample(plain, flow)) + detail, warp=warp)
