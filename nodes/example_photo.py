"""The Example Photo node, and the route from which the browser shows its pictures."""

from aiohttp import web
from comfy_api.latest import io
from server import PromptServer

from ..hair_pipeline import examples
from . import sockets
from .convert import image_batch


class ExamplePhoto(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairExamplePhoto",
            "Example Photo",
            "A generated face to try things on. Drop a photo of your own on it to use that instead.",
            group="pictures",
            inputs=[io.Combo.Input("example", examples.names(), tooltip="None of these people exist.")],
            outputs=[io.Image.Output("photo", tooltip="The example photo.")],
        )

    @classmethod
    def execute(cls, example: str) -> io.NodeOutput:
        from ..hair_pipeline.io.files import read_photo

        return io.NodeOutput(image_batch([read_photo(examples.path(example)).pixels]))


def serve() -> None:
    @PromptServer.instance.routes.get("/hair/examples/{name}")
    async def picture(request: web.Request) -> web.FileResponse:
        if (name := request.match_info["name"]) not in examples.names():
            raise web.HTTPNotFound
        return web.FileResponse(examples.path(name))
