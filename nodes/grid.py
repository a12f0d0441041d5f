"""The Haircut Grid node."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.lifting import flattened
from ..hair_pipeline.values import Photo
from . import host, sockets
from .batches import blaming, each, paired
from .convert import image_batch, to_photo

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models


class Grid(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairGrid",
            "Haircut Grid",
            "Lays out a batch or a list of photos as one numbered picture, or as pages for a client to take home.",
            group="pictures",
            is_input_list=True,
            inputs=[
                io.Image.Input("photos", tooltip="A batch or a list, such as one face with many haircuts."),
                io.Int.Input("columns", optional=True, tooltip="Photos in a row.", default=4, min=1, max=32),
                io.Int.Input(
                    "size", optional=True, tooltip="Each photo's longer side, in pixels.", default=512, min=64, max=2048
                ),
                io.String.Input(
                    "captions",
                    optional=True,
                    tooltip="A line for each photo, in place of its number.",
                    default="",
                    multiline=True,
                ),
                io.Image.Input(
                    "client", optional=True, tooltip="The person as they are. With it, the grid is pages to print."
                ),
                io.Image.Input(
                    "references", optional=True, tooltip="Each photo's reference, for an inset on the client's pages."
                ),
                sockets.face_input("face", "the client's photo"),
                sockets.models_input(),
            ],
            outputs=[
                io.Image.Output("grid", tooltip="All the photos in one picture, or a batch of the client's pages.")
            ],
        )

    @classmethod
    def execute(
        cls,
        photos: list[Tensor],
        columns: Sequence[int] = (4,),
        size: Sequence[int] = (512,),
        captions: Sequence[str] = (),
        client: Sequence[Tensor] = (),
        references: Sequence[Tensor] = (),
        face: Sequence[int] = (0,),
        models: Sequence[Models | None] = (None,),
    ) -> io.NodeOutput:
        from ..hair_pipeline.sheets import sheet

        images, lines = _images(photos), chain("\n".join(captions).splitlines(), repeat(""))
        texts = [next(lines).strip() or str(number) for number in range(1, len(images) + 1)]
        if not client:
            pictures = [flattened(to_photo(image)) for image in images]
            return io.NodeOutput(image_batch([sheet(pictures, texts, columns[0], size[0])]))
        with host.working(models[0]) as loaded:
            pages = _pages(loaded, _images(client), face[0], images, texts, _images(references))
            return io.NodeOutput(image_batch(page.pixels for page in pages))


def _images(batches: Sequence[Tensor]) -> list[Tensor]:
    return [image for batch in batches for image in batch]


def _pages(
    models: Models,
    clients: list[Tensor],
    face: int,
    images: list[Tensor],
    captions: list[str],
    references: list[Tensor],
) -> list[Photo]:
    from ..hair_pipeline.client_sheets import Look, client_sheets
    from ..hair_pipeline.stages.crop import crop_head

    if len(clients) != 1:
        raise HairError(f"The pages are for one client, but {len(clients)} photos are connected.")
    with blaming("Client"):
        client = crop_head(models, to_photo(clients[0]), face or None)
    with blaming("References"):
        heads = each(lambda image: crop_head(models, to_photo(image)), references=references) if references else [None]
    rows = paired(photos=list(zip(images, captions, strict=True)), references=heads)
    return list(client_sheets(client, (Look(to_photo(image), text, head) for (image, text), head in rows)))
