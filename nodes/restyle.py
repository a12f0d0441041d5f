"""The Restyle Hair node."""

from typing import TYPE_CHECKING, Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.changes import LONGEST_TRIM, VOLUMES, Restyle
from ..hair_pipeline.values import Result
from . import display, host, sockets
from .batches import Faceless, calls
from .convert import Frame, as_source, to_frames, to_head

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models


class RestyleHair(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        trim = "Centimetres to take off, judged from the face's size. A trim ends at the ear lobes."
        volume = "How far the hair stands off the head. 1 is as it is."
        return sockets.schema(
            "HairRestyle",
            "Restyle Hair",
            "Small changes to the person's own hair, with no reference.",
            search_aliases=["trim", "shorten", "volume", "parting", "bald"],
            is_input_list=True,
            inputs=[
                io.Image.Input("photo", tooltip="The person: an uncropped photo, or a batch."),
                io.Float.Input("shorten", optional=True, tooltip=trim, default=0, min=0, max=LONGEST_TRIM, step=0.5),
                io.Float.Input(
                    "volume", optional=True, tooltip=volume, default=1, min=VOLUMES[0], max=VOLUMES[1], step=0.05
                ),
                io.Boolean.Input("flip_parting", "flip parting", True, "Mirror the haircut.", default=False),
                io.Boolean.Input("bald", optional=True, tooltip="Remove all of the hair.", default=False),
                sockets.face_input("face", "the photo"),
                sockets.models_input(),
                sockets.transparency_input(),
            ],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(cls, models: list[Models] | None = None, **lists: list[Any]) -> io.NodeOutput:
        with host.working(models[0] if models else None) as loaded:
            jobs = [_jobs(**call) for call in calls(lists)]
            return display.result_output(lambda job: _run(loaded, *job), jobs)


def _jobs(
    photo: Tensor, face: int = 0, transparency: Tensor | None = None, **change: Any
) -> list[tuple[Frame, int, Restyle]]:
    return [(one, face, Restyle(**change)) for one in to_frames(photo, transparency)]


def _run(models: Models, frame: Frame, face: int, change: Restyle) -> Result | Faceless:
    from ..hair_pipeline.restyling import restyle

    photo = frame.photo()
    head = as_source(to_head(models, photo, face))
    return head if isinstance(head, Faceless) else restyle(photo, change, models, face or None, progress=host.progress)
