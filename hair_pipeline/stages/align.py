"""Stage 2: turn the reference's hair to the source's pose."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..geometry import yaw
from ..hair.attributes import firm_hair
from ..hair.fitting import always_in_front, fit_to_head
from ..hair.placing import Placed, place, view_of
from ..hair.registration import full_flow, register
from ..imaging.filters import blur, dilate, resize, size_of, smoothstep
from ..imaging.regions import slic
from ..labels import Label, among
from ..losses import grams, pose_loss, style_loss
from ..models import Models
from ..networks.generator import COARSE_ROWS
from ..networks.sketch import POINTS
from ..networks.turner import HAIR, SIZE, UNKNOWN
from ..optimize import Problem, optimize
from ..presets import AlignSettings, EmbedSettings, Mirror
from ..values import Aligned, Head, Latent, Progress, Warp, silent
from .crop import mirror_head
from .embed import embed, on_canvas
from .viewer import View, Viewer
from .wiring import expect_generator, expect_person

_MIRROR_GAIN = 15  # degrees that a mirror must save, since it also moves the parting
_POSED = 0.05  # the pose loss at which the head is turned: under two canvas pixels
_BEND = 32.0  # canvas pixels that a flow can travel after a full turn
_KNOWN = 45  # degrees of yaw within which the generator has seen heads
_GENERATOR_SHARE = 0.25  # of the shape of turned hair, inside the crop


def shifted(models: Models, latent: Latent, shift: Tensor) -> Tensor:
    """The latent's codes with a whitened shift of the first rows: [1, COARSE_ROWS, 512], or [1, 1, 512] for all."""
    shift = F.pad(shift.expand(-1, COARSE_ROWS, -1), (0, 0, 0, latent.w.shape[1] - COARSE_ROWS))
    return models.fitted.space.shifted(latent.w, shift)


def _hair_logit(view: View) -> Tensor:
    return view.logits.softmax(1)[:, Label.HAIR, None].clamp(1e-4, 1 - 1e-4).logit()


def pose_problem(
    models: Models, reference: Latent, source: Head, shape: Tensor, shift: Tensor, settings: AlignSettings
) -> Problem:
    """Moves `shift`. `shape` is a map of where the turned hair is expected."""
    head = reference.head
    viewer = Viewer(models, settings.full_size, blocks=4)
    photo = canvas.crop_of(viewer.photo(head))
    regions, centres = slic(photo, canvas.crop_of(head.hair))
    style = grams(viewer.features(photo), regions)
    landmarks = source.landmarks[None, POINTS, :2].to(shift.device)
    shape = canvas.crop_of(shape)
    previous = shift.clone()

    def terms() -> dict[str, Tensor]:
        view = viewer(shifted(models, reference, shift))
        hair = _hair_logit(view) if settings.shape_weight else _hair_logit(view).detach()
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

    def preview() -> Tensor:
        return viewer(shifted(models, reference, shift)).sketch.image

    enough = ("pose", _POSED * settings.pose_weight)
    return Problem("Aligning the hair", [shift], terms, preview, enough)


def _chosen_side(
    models: Models, reference: Latent, source: Head, mirror: Mirror, settings: AlignSettings, progress: Progress
) -> Latent:
    ours, theirs = yaw(source.landmarks), yaw(reference.head.landmarks)
    nearer = abs(ours - theirs) - abs(ours + theirs) > _MIRROR_GAIN
    if not (mirror == "always" or (nearer and (mirror == "auto" or settings.mirror))):
        return reference
    quick = EmbedSettings(steps=settings.steps // 2)
    return embed(models, mirror_head(reference.head), quick, reference.seed, progress)


def warp_onto(reference: Head, source: Head, placed: Placed, steps: int, progress: Progress = silent) -> Warp:
    """Fit placed hair to the source's head, and bend the flows to its final shape."""
    hair, clear, front = fit_to_head(placed, source)
    firm, size = firm_hair(reference), size_of(placed.flows)
    hair = hair * firm.amax()  # the turner draws a little hair even on the bald
    flows = placed.flows
    if steps:
        # Hair that the frame cuts off has no edge there, and neither has its guessed continuation.
        shown = canvas.sample(resize(reference.inside, size), flows[:1])
        reach = _BEND * (0.25 + 0.75 * placed.turned)
        flows = register(flows, resize(firm, size), resize(hair, size) * shown, steps, reach, progress)
    return Warp(source, full_flow(flows), hair, clear, front, source.amodal)


def unaligned(reference: Head, source: Head) -> Warp:
    """The reference's hair just where it lies on its own canvas."""
    flows = canvas.positions(canvas.SIZE, source.image.device)
    return Warp(
        source,
        flows,
        blur(firm_hair(reference), 0.8),
        among(reference.labels, Label.BACKGROUND),
        always_in_front(source),
        source.amodal,
    )


def rendered_warp(
    models: Models, reference: Head, w: Tensor, source: Head, steps: int, progress: Progress = silent
) -> Warp:
    """The hair, and the labels around it, that the render of turned [1, rows, 512] codes shows.

    Codes draw only the FFHQ crop. The turner completes hair that it cuts off. Below it, the reference's hangs on.
    """
    logits = resize(Viewer(models, full_size=True)(w).logits, (canvas.CROP, canvas.CROP))
    drawn, inside = canvas.around(logits.argmax(1, keepdim=True).byte()), canvas.crop_mask(w.device) > 0
    below = (canvas.positions(canvas.SIZE, w.device)[:, 1:] > canvas.TOP + canvas.CROP) & (reference.inside > 0)
    seen = view_of(source, reference.labels.where(below, drawn).masked_fill(~(inside | below), UNKNOWN))
    parts = models.turner(seen, view_of(source, source.amodal)).logits.softmax(1)
    warp = warp_onto(reference, source, Placed(parts, canvas.positions(SIZE, w.device), 1), steps, progress)
    hidden = inside & (among(source.labels, Label.HAIR, Label.HAT) > among(drawn, Label.HAIR, Label.HAT))
    return replace(warp, amodal=drawn.where(hidden, source.amodal))


@torch.no_grad()
def align(
    models: Models,
    reference: Latent,
    source: Latent,
    settings: AlignSettings,
    progress: Progress = silent,
    mirror: Mirror = "never",
) -> Aligned:
    expect_generator(models, reference, source)
    expect_person(source)
    reference = _chosen_side(models, reference, source.head, mirror, settings, progress)
    placed = place(models.turner, reference.head, source.head)

    yaws = torch.tensor([yaw(head.landmarks) for head in (reference.head, source.head)])
    shift = (float(yaws.clamp(-_KNOWN, _KNOWN).diff()) * models.fitted.turn).repeat(1, COARSE_ROWS, 1)
    if settings.steps:
        problem = pose_problem(models, reference, source.head, placed.parts[:, HAIR, None], shift, settings)
        optimize(problem, settings.steps, settings.rate, progress)
    view = Viewer(models)(shifted(models, reference, shift))
    if settings.method == "published":
        warp = rendered_warp(models, reference.head, view.w, source.head, settings.flow_steps, progress)
        return Aligned(
            reference.head, reference.generator, reference.seed, view.w, on_canvas(view.f, reference.f), warp
        )

    parts = placed.parts.clone()
    hair = canvas.crop_of(parts[:, HAIR, None])
    inner = smoothstep(blur(canvas.crop_mask(hair.device, size_of(parts)), 3), 0.6, 0.95)
    share = _GENERATOR_SHARE * placed.turned * float(smoothstep(yaws.abs().max(), _KNOWN + 15, _KNOWN))
    hair.lerp_(resize(_hair_logit(view).sigmoid(), size_of(hair)), canvas.crop_of(inner) * share)
    warp = warp_onto(reference.head, source.head, replace(placed, parts=parts), settings.flow_steps, progress)

    # W+ smooths curls away. What F added to it in the reference comes along with the hair.
    flow = resize(warp.flows[:1], canvas.CELLS)
    plain = on_canvas(models.generator.features(reference.w), reference.f)
    detail = canvas.sample(reference.f - plain, flow) * resize(dilate(warp.hair, 4), canvas.CELLS)
    f = on_canvas(view.f, canvas.sample(plain, flow)) + detail
    return Aligned(reference.head, reference.generator, reference.seed, view.w, f, warp)
