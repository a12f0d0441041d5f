"""The Before and After node. ComfyUI's own Compare Images draws nothing in its classic node design."""

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.lifting import flattened
from . import display, sockets
from .batches import each
from .convert import to_photo

SIDE = 1536


class Compare(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairCompare",
            "Before and After",
            "Shows two photos with a divider that follows the pointer.",
            group="pictures",
            is_output_node=True,
            inputs=[
                io.Image.Input("before", tooltip="The source photo, shown on the left."),
                io.Image.Input("after", tooltip="The result, shown on the right."),
            ],
        )

    @classmethod
    def execute(cls, before: Tensor, after: Tensor) -> io.NodeOutput:
        left, right = (
            [display.thumbnail(flattened(to_photo(one)), SIDE) for one in batch] for batch in (before, after)
        )
        pairs = each(lambda old, new: {"before": old, "after": new}, before=left, after=right)
        return io.NodeOutput(ui={"hair_pairs": list(pairs)})
