"""The Hair Layers node."""

from typing import TYPE_CHECKING

from comfy_api.latest import io

from ..hair_pipeline.io.form import blank
from ..hair_pipeline.values import Latent, Photo
from . import host, sockets
from .batches import Batch, Faceless, each, models_of
from .convert import image_batch, no_mask, with_alpha

if TYPE_CHECKING:
    from ..hair_pipeline.layers import Layers


class HairLayers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairLayers",
            "Hair Layers",
            "The result as three layers at full size, for a retoucher.",
            group="pictures",
            inputs=[sockets.LATENT.Input("blended", tooltip="From Blend Hair.")],
            outputs=[
                io.Image.Output("plate", tooltip="The source without its old hair."),
                io.Image.Output("shadow", tooltip="The new hair's shadow, to multiply the plate by."),
                io.Image.Output("hair", tooltip="The new hair with an alpha channel, to lay on top."),
                io.Mask.Output("alpha", tooltip="That alpha channel."),
            ],
        )

    @classmethod
    def execute(cls, blended: Batch[Latent]) -> io.NodeOutput:
        with host.working(models_of(blended)):
            stacks = each(_layers, blended=blended)
            hair = image_batch(with_alpha(one.hair) for one in stacks)
            return io.NodeOutput(
                image_batch(with_alpha(one.plate) for one in stacks),
                image_batch(one.shadow.pixels for one in stacks),
                hair,
                hair[..., 3],
            )


def _layers(one: Latent | Faceless) -> Layers:
    from ..hair_pipeline.layers import Layers, layers_of

    if not isinstance(one, Faceless):
        return layers_of(one)
    black = blank(1, 3, *one.photo.size)
    return Layers(one.photo, Photo(1 - black), Photo(black, no_mask(one.photo)))
