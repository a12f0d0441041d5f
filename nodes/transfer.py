"""The Hair Transfer node: every stage in one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.presets import DEFAULT_PRESET, Mirror, Take
from ..hair_pipeline.values import Photo, Result
from . import display, host, settings, sockets
from .batches import Faceless, blaming, calls, each, paired
from .convert import (
    AnyColour,
    Frame,
    MaskMode,
    as_source,
    dye_of,
    to_colours,
    to_frames,
    to_head,
    to_masks,
    to_photos,
    to_shapes,
    with_hair,
)

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models
    from ..hair_pipeline.pipeline import Options

BOTH = "shape and colour"
TAKE: dict[str, Take] = {BOTH: "both", "shape only": "shape", "colour only": "colour", "fringe only": "fringe"}


class Transfer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairTransfer",
            "Hair Transfer",
            "Gives the person in one photo the hairstyle from another.",
            search_aliases=["hairstyle", "haircut", "hair swap", "hair color"],
            is_input_list=True,
            inputs=[
                io.Image.Input("source", tooltip="The person who gets new hair: an uncropped photo, or a batch."),
                io.Image.Input(
                    "reference",
                    optional=True,
                    tooltip="A photo of the hair to copy, from any side, or a batch. A new colour alone needs none.",
                ),
                sockets.colour_input(),
                settings.preset_input(),
                io.Combo.Input(
                    "take", list(TAKE), optional=True, tooltip="What to take from the reference.", default=BOTH
                ),
                sockets.face_input("face", "the source"),
                sockets.face_input("reference_face", "the reference"),
                *sockets.shape_inputs(),
                sockets.models_input(),
                sockets.seed_input(),
                sockets.transparency_input(),
                sockets.detail_input(),
                sockets.headscarf_input(),
                sockets.mirror_input(),
                sockets.marked_input("reference_mask", "the reference"),
                io.Image.Input("other_views", "other views", optional=True, tooltip=sockets.VIEWS_HELP),
            ],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(
        cls, models: list[Models] | None = None, other_views: Sequence[Tensor] = (), **lists: list[Any]
    ) -> io.NodeOutput:
        with host.working(models[0] if models else None) as loaded:
            # One copy of a photo, however many others it goes with.
            frames, photo_of = cache(to_frames), lru_cache(maxsize=2)(Frame.photo)
            views = tuple(view for batch in other_views for view in to_photos(batch))
            jobs = [_jobs(loaded, frames, views, **call) for call in calls(lists)]
            each(partial(_check, loaded, photo_of), jobs=[job for batch in jobs for job in batch])
            return display.result_output(partial(_run, loaded, photo_of), jobs)


@dataclass(frozen=True)
class _Job:
    source: Frame
    reference: Frame | None  # None where only the colour changes, and `options` holds it
    options: Options


def _jobs(
    models: Models,
    frames: Callable[[Tensor, Tensor | None], Sequence[Frame]],
    other_views: tuple[Photo, ...],
    source: Tensor,
    reference: Tensor | None = None,
    colour: AnyColour = None,
    preset: str = DEFAULT_PRESET,
    take: str = BOTH,
    face: int = 0,
    reference_face: int = 0,
    mask: Tensor | None = None,
    mask_mode: MaskMode = "replace",
    keep_hat: bool = False,
    seed: int = 0,
    transparency: Tensor | None = None,
    detail: float = 1.0,
    remove_headscarf: bool = False,
    mirror: Mirror = "never",
    reference_mask: Tensor | None = None,
) -> list[_Job]:
    from ..hair_pipeline.pipeline import Options

    shared = Options(
        preset,
        face or None,
        reference_face or None,
        seed,
        take=TAKE[take],
        detail=detail,
        mirror=mirror,
        other_views=other_views,
    )
    if colour is not None and (reference is None or shared.take == "colour"):
        reference, reference_mask = None, None
        shared = replace(shared, take="colour", reference_face=shared.face, other_views=())
    elif reference is None:
        raise HairError("Connect a reference for a new haircut, or a colour to dye the source's own.")
    with blaming("Source"):
        sources = frames(source, transparency)
    with blaming("Reference"):
        references = [None] if reference is None else frames(reference, None)
    rows = paired(
        source=sources,
        reference=references,
        colour=to_colours(colour, models),
        mask=to_shapes(mask, mask_mode, keep_hat, remove_headscarf),
        reference_mask=to_masks(reference_mask, "reference mask"),
    )
    jobs = []
    for person, hair, given, shape, marked in rows:
        dye, dyeing = dye_of(given)
        jobs.append(_Job(person, hair, replace(shared, colour=dye, dyeing=dyeing, shape=shape, reference_mask=marked)))
    return jobs


def _check(models: Models, photo_of: Callable[[Frame], Photo], job: _Job) -> None:
    """Raise whatever the photos would raise later, when other jobs' work would be lost with it."""
    with blaming("Source"):
        source = photo_of(job.source)
        if job.options.face is not None:
            to_head(models, source, job.options.face)
    if job.reference is not None:
        with blaming("Reference"):
            options = job.options
            head = to_head(models, photo_of(job.reference), options.reference_face or 0, options.reference_mask)
            if isinstance(head, Faceless):
                raise HairError(head.reason)
            if options.take == "colour":
                with_hair(head)


def _run(models: Models, photo_of: Callable[[Frame], Photo], job: _Job) -> Result | Faceless:
    from ..hair_pipeline.pipeline import run_stages

    source = photo_of(job.source)
    if isinstance(head := as_source(to_head(models, source, job.options.face or 0)), Faceless):
        return head
    return run_stages(models, source, photo_of(job.reference or job.source), job.options, host.progress).result
