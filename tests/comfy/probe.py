"""A second plugin, for the tests only: odd inputs, faults, and a look inside the running ComfyUI."""

import asyncio
import gc
from pathlib import Path

import comfy.utils
import folder_paths
import torch
from aiohttp import web
from comfy import model_management
from comfy_api.latest import ComfyExtension, io
from server import PromptServer


class Distort(io.ComfyNode):
    """An image as other nodes really hand it on."""

    @classmethod
    def define_schema(cls):
        inputs = [io.Image.Input("image"), io.Int.Input("channels"), io.Boolean.Input("half"), io.Float.Input("gain")]
        return io.Schema("ProbeDistort", inputs=inputs, outputs=[io.Image.Output()])

    @classmethod
    def execute(cls, image, channels, half, gain):
        alpha = torch.linspace(0, 1, image.shape[2]).expand(image.shape[:3])[..., None]
        image = (image - 0.5) * gain + 0.5
        image = {1: image.mean(-1, keepdim=True), 3: image, 4: torch.cat([image, alpha], -1)}[channels]
        return io.NodeOutput(image.half() if half else image)


class Describe(io.ComfyNode):
    @classmethod
    def define_schema(cls):
        return io.Schema("ProbeDescribe", inputs=[io.AnyType.Input("value")], is_output_node=True)

    @classmethod
    def execute(cls, value):
        return io.NodeOutput(ui={"shape": list(value.shape), "range": [float(value.min()), float(value.max())]})


class Offload(io.ComfyNode):
    """Take the models off their device as another plugin's node would: under inference mode.

    With `apart`, a CPU then counts as two devices, between which weights are really copied.
    """

    @classmethod
    def define_schema(cls):
        inputs = [io.AnyType.Input("value"), io.Boolean.Input("apart")]
        return io.Schema("ProbeOffload", inputs=inputs, outputs=[io.AnyType.Output()], is_output_node=True)

    @classmethod
    def execute(cls, value, apart):
        (patcher,) = model_management.loaded_models()
        device = patcher.load_device
        if device.type == "cpu":
            patcher.load_device, patcher.offload_device = map(
                torch.device, ["cpu:0", "cpu:1"] if apart else ["cpu"] * 2
            )
        weights = patcher.model.models().state_dict
        before = weights()
        model_management.free_memory(1e30, device)
        moved = all(tensor.data_ptr() != before[name].data_ptr() for name, tensor in weights().items())
        return io.NodeOutput(value, ui={"moved": [moved], "loaded": [len(model_management.loaded_models())]})


async def arm(request):
    """At the next progress of one node, press Cancel or run out of memory."""
    order = await request.json()
    bar = comfy.utils.ProgressBar
    update = bar.update_absolute

    def update_then_fail(self, value, *rest):
        update(self, value, *rest)
        if value > 0 and PromptServer.instance.last_node_id == order["node"]:
            bar.update_absolute = update
            if order["fault"] == "memory":
                raise torch.OutOfMemoryError("out of memory")
            model_management.interrupt_current_processing()

    bar.update_absolute = update_then_fail
    return web.Response()


async def graphs(request):
    """How many tensors of an optimisation stay alive.

    ComfyUI collects garbage after a run, in its own thread. Until that ends, `gc.collect` here does nothing.
    """
    for _ in range(20):
        gc.collect()
        if not (alive := sum(type(one) is torch.Tensor and one.requires_grad for one in gc.get_objects())):
            break
        await asyncio.sleep(0.5)
    return web.json_response(alive)


@web.middleware
async def other_front_end(request, handler):
    """A browser with this cookie gets the front end in the base folder, so that one server can show two."""
    if "newest" in request.cookies:
        root = Path(folder_paths.base_path, "newest").resolve()
        file = (root / (request.path.lstrip("/") or "index.html")).resolve()
        if file.is_relative_to(root) and file.is_file():
            return web.FileResponse(file)
    return await handler(request)


class Probe(ComfyExtension):
    async def on_load(self):
        PromptServer.instance.app.middlewares.append(other_front_end)
        PromptServer.instance.routes.post("/probe/arm")(arm)
        PromptServer.instance.routes.get("/probe/graphs")(graphs)

    async def get_node_list(self):
        return [Distort, Describe, Offload]


def comfy_entrypoint():
    return Probe()
