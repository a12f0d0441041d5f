"""The Haircut Grid node."""

from collections.abc import Sequence

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.lifting import flattened
from . import sockets
from .convert import image_batch, to_photo


class Grid(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairGrid",
            "Haircut Grid",
            "Lays out a batch or a list of photos as one numbered picture.",
            group="pictures",
            is_input_list=True,
            inputs=[
                io.Image.Input("photos", tooltip="A batch or a list, such as one face with many haircuts."),
                io.Int.Input("columns", optional=True, tooltip="Photos in a row.", default=4, min=1, max=32),
                io.Int.Input(
                    "size", optional=True, tooltip="Each photo's longer side, in pixels.", default=512, min=64, max=2048
                ),
            ],
            outputs=[io.Image.Output("grid", tooltip="All the photos in one picture.")],
        )

    @classmethod
    def execute(
        cls, photos: list[Tensor], columns: Sequence[int] = (4,), size: Sequence[int] = (512,)
    ) -> io.NodeOutput:
        from ..hair_pipeline.sheets import sheet

        pictures = [flattened(to_photo(photo)) for batch in photos for photo in batch]
        numbers = [str(index + 1) for index in range(len(pictures))]
        return io.NodeOutput(image_batch([sheet(pictures, numbers, columns[0], size[0])]))
