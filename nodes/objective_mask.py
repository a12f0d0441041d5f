"""The Objective Mask node: stage 3."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline import canvas
from ..hair_pipeline.labels import PALETTE, Label, colourise
from ..hair_pipeline.memory import measured_once
from ..hair_pipeline.values import Head, Latent, Objective
from . import display, host, likeness, mask_edits, sockets
from .batches import Batch, Faceless, each, each_face, made_by, models_of, with_faces
from .convert import MaskMode, as_source, image_batch, to_shapes

if TYPE_CHECKING:
    from ..hair_pipeline.stages.objective import Shape

EDITS_SIDE = 2048  # the most pixels along the photo at which strokes are handed to the library
OTHER_PHOTO = "Your strokes were painted on another photo. They are kept for it, and not used here."
REMOVE_COLOUR = (235, 60, 60)
EDITOR = {
    "widgetType": "HAIR_EDITS",
    "editor": {
        "version": mask_edits.VERSIONS[-1],
        "size": [canvas.WIDTH, canvas.HEIGHT],
        "maxLength": mask_edits.MAX_LENGTH,
        "maxRadius": mask_edits.MAX_RADIUS,
        "colours": {label.name.lower(): PALETTE[label] for label in (Label.HAIR, Label.SKIN, Label.BACKGROUND)}
        | {"remove": REMOVE_COLOUR},
    },
}


class ObjectiveMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairObjectiveMask",
            "Objective Mask",
            "Stage 3. Decides where hair, skin and background will be. Paint on it to change the haircut.",
            group="stages",
            inputs=[
                sockets.source_input(),
                sockets.aligned_input(),
                *sockets.shape_inputs(),
                io.String.Input(
                    "edits",
                    optional=True,
                    tooltip="Your brush strokes. They are saved with the workflow.",
                    default="",
                    socketless=True,
                    extra_dict=EDITOR,
                ),
                sockets.headscarf_input(),
                io.Boolean.Input(
                    "fringe_only",
                    "fringe only",
                    True,
                    "Take only the reference's fringe.",
                    default=False,
                    advanced=True,
                ),
            ],
            outputs=[
                sockets.OBJECTIVE.Output("objective", tooltip="For Inpaint Source and Blend Hair."),
                io.Image.Output("preview", tooltip="The labels, in colour."),
                sockets.hair_output(),
                sockets.uncovered_output(),
            ],
        )

    @classmethod
    def execute(
        cls,
        source: Batch[Latent],
        aligned: Batch[Latent],
        mask: Tensor | None = None,
        mask_mode: MaskMode = "replace",
        keep_hat: bool = False,
        edits: str = "",
        remove_headscarf: bool = False,
        fringe_only: bool = False,
    ) -> io.NodeOutput:
        with host.working(models_of(source)) as models:
            from ..hair_pipeline.previews import on_photo
            from ..hair_pipeline.stages.objective import objective_mask

            strokes = mask_edits.parse(edits)

            def decide(person: Latent, hair: Latent, shape: Shape) -> Objective:
                if strokes and (own := mask_edits.on_face(strokes, _mark(person.head))):
                    brushes = on_photo(person.head, mask_edits.paint(own).float(), EDITS_SIDE, nearest=True)
                    shape = replace(shape, edits=brushes.to(torch.uint8))
                return objective_mask(models, person, hair, replace(shape, fringe_only=fringe_only))

            shapes = to_shapes(mask, mask_mode, keep_hat, remove_headscarf)
            hairs = with_faces("Reference", aligned, source)  # Align may have been bypassed
            objectives = each_face(decide, source=each(as_source, source=source), aligned=hairs, mask=shapes)
            faces = [one for one in objectives if not isinstance(one, Faceless)]
            marks = [mask_edits.known_as(strokes, _mark(one.head)) for one in faces]
            unused = strokes and marks and not any(mask_edits.on_face(strokes, mark) for mark in marks)
            return io.NodeOutput(
                made_by(models, objectives),
                image_batch(display.previews(objectives)),
                display.masks(objectives, lambda one: (one.head, one.hair)),
                display.masks(objectives, lambda one: (one.head, one.uncovered)),
                ui={
                    "hair_labels": [_layers(one) | {"marks": marks} for one in faces[:1]],
                    "hair_notes": [
                        *([OTHER_PHOTO] if unused else []),
                        *dict.fromkeys(note for one in faces for note in one.notes),
                    ],
                },
            )


@measured_once
def _mark(head: Head) -> str:
    return likeness.mark_of(head.photo.pixels, head.face)


def _layers(objective: Objective) -> dict[str, Any]:
    """What the editor draws beneath the strokes."""
    photo, labels = objective.head.image * objective.head.inside, colourise(objective.labels) * objective.head.inside
    return {
        "photo": display.thumbnail(photo),
        "labels": display.thumbnail(labels),
        "view": display.covered(objective.head),
    }
