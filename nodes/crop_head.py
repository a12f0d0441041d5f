"""The Crop Head node."""

from typing import TYPE_CHECKING, Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.lifting import flattened
from ..hair_pipeline.values import Head, Photo
from . import display, host, likeness, roles, sockets
from .batches import Faceless, calls, each_in_lists, made_by, paired, with_faces
from .convert import image_batch, to_head, to_masks, to_photos

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models

_Wanted = tuple[Photo, int, Tensor | None]  # a face's number, and the mask of its hair


class CropHead(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairCropHead",
            "Crop Head",
            "Finds the faces in a photo and cuts out one head, with its hair and shoulders.",
            group="stages",
            is_input_list=True,
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
            inputs=[
                io.Image.Input("photo", tooltip="An ordinary, uncropped photo of any size, or a batch."),
                sockets.models_input(),
                sockets.face_input("face", "the photo"),
                io.String.Input(
                    "clicked",
                    optional=True,
                    tooltip="The photo in which you clicked a face. In any other, the largest face is taken.",
                    default="",
                    socketless=True,
                    extra_dict={"widgetType": "HAIR_FACES"},
                ),
                sockets.transparency_input(),
                sockets.marked_input("hair_mask", "the photo"),
            ],
            outputs=[
                sockets.HEAD.Output(
                    "head", tooltip="For Embed Head, or as the colour of Blend Hair.", is_output_list=True
                ),
                io.Image.Output("preview", tooltip="The head as the stages see it.", is_output_list=True),
            ],
        )

    @classmethod
    def execute(cls, models: list[Models] | None = None, **lists: list[Any]) -> io.NodeOutput:
        with host.working(models[0] if models else None) as loaded:
            wanted = [_wanted(**call) for call in calls(lists)]
            clicked = lists.get("clicked", [""])[0]
            outlived = clicked if _outlived(clicked, [one for batch in wanted for one in batch]) else ""
            batches = each_in_lists(lambda one: to_head(loaded, one[0], 0 if outlived else one[1], one[2]), wanted)
            heads = tuple(head for batch in batches for head in batch)
            if role := roles.needing_a_face(cls.hidden.prompt, cls.hidden.unique_id):
                with_faces(role, heads)  # the node that needs them would say so only after Embed Head's work
            faces = [head for head in heads if not isinstance(head, Faceless)]
            picker = [_picker(head, outlived) for head in faces[:1]]
            shown = display.notes([head.notes for head in heads]) | {"hair_faces": picker}
            edges = [made_by(loaded, batch) for batch in batches]
            return io.NodeOutput(edges, [image_batch(display.previews(batch)) for batch in batches], ui=shown)


def _wanted(
    photo: Tensor, face: int = 0, transparency: Tensor | None = None, hair_mask: Tensor | None = None, **_: Any
) -> list[_Wanted]:
    return paired(photo=to_photos(photo, transparency), face=[face], hair_mask=to_masks(hair_mask, "hair mask"))


def _outlived(clicked: str, wanted: list[_Wanted]) -> bool:
    """Whether the face's number comes from a click in a photo that is here no more."""
    numbered = [(photo, face) for photo, face, _ in wanted if clicked.startswith(f"{face} ")]
    marks = (likeness.mark_of(photo.pixels, face) for photo, face in numbered)
    return bool(numbered) and not any(likeness.alike(clicked, mark) for mark in marks)


def _picker(head: Head, outlived: str) -> dict[str, Any]:
    height, width = head.photo.size
    return {
        "photo": display.thumbnail(flattened(head.photo)),
        "size": [width, height],
        "boxes": head.boxes.tolist(),
        "face": head.face,
        "mark": likeness.mark_of(head.photo.pixels, head.face),
        "outlived": outlived,  # the click to forget
    }
