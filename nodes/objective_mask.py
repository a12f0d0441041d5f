"""The Objective Mask node: stage 3."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline import canvas
from ..hair_pipeline.labels import PALETTE, Label, colourise
from ..hair_pipeline.values import Latent, Objective
from . import display, host, mask_edits, sockets
from .batches import each
from .convert import MaskMode, image_batch, mask_batch, to_shapes

if TYPE_CHECKING:
    from ..hair_pipeline.stages.objective import Shape

EDITS_SIDE = 2048  # the most pixels along the photo at which strokes are handed to the library
EDITOR = {
    "widgetType": "HAIR_EDITS",
    "editor": {
        "version": mask_edits.VERSION,
        "size": [canvas.WIDTH, canvas.HEIGHT],
        "maxLength": mask_edits.MAX_LENGTH,
        "maxRadius": mask_edits.MAX_RADIUS,
        "colours": {label.name.lower(): PALETTE[label] for label in (Label.HAIR, Label.SKIN, Label.BACKGROUND)},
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
        source: tuple[Latent, ...],
        aligned: tuple[Latent, ...],
        mask: Tensor | None = None,
        mask_mode: MaskMode = "replace",
        keep_hat: bool = False,
        edits: str = "",
    ) -> io.NodeOutput:
        with host.working(source[0].head.models):
            from ..hair_pipeline.previews import on_photo, preview
            from ..hair_pipeline.stages.objective import objective_mask

            strokes = mask_edits.parse(edits)
            painted = mask_edits.paint(strokes).float() if strokes else None

            def decide(person: Latent, hair: Latent, shape: Shape) -> Objective:
                if painted is not None:
                    brushes = on_photo(person.head, painted, EDITS_SIDE, nearest=True)
                    shape = replace(shape, edits=brushes.to(torch.uint8))
                return objective_mask(person, hair, shape)

            objectives = each(decide, source=source, aligned=aligned, mask=to_shapes(mask, mask_mode, keep_hat))
            return io.NodeOutput(
                objectives,
                image_batch(preview(one) for one in objectives),
                mask_batch(on_photo(one.head, one.hair) for one in objectives),
                mask_batch(on_photo(one.head, one.uncovered) for one in objectives),
                ui={"hair_labels": [_layers(objectives[0])]},
            )


def _layers(objective: Objective) -> dict[str, Any]:
    """What the editor draws beneath the strokes."""
    photo, labels = objective.head.image * objective.head.inside, colourise(objective.labels) * objective.head.inside
    return {
        "photo": display.thumbnail(photo),
        "labels": display.thumbnail(labels),
        "view": display.covered(objective.head),
    }
