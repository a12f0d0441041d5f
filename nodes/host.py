"""All that the nodes know of ComfyUI's inference mode, devices, progress and Cancel."""

import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher
from comfy.utils import ProgressBar
from server import PromptServer
from torch import Tensor, nn

from ..hair_pipeline.devices import able
from ..hair_pipeline.io.form import to_pillow
from ..hair_pipeline.weights.catalogue import DEFAULT_GENERATOR
from . import folders

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models

WORKING_MEMORY = 2 << 30  # bytes that ComfyUI is asked to keep free on the device, beside the weights
PREVIEW_SIDE = 512
PREVIEW_SHARE = 0.02  # of the time, at most, goes to live previews
PREVIEW_PAUSE = 0.25  # seconds between them, at least


class HairModels(nn.Module):
    """Stands for the networks in ComfyUI's memory management, which then moves them only as a whole.

    ComfyUI offloads models from inside other nodes, under inference mode. Weights copied there could
    never again take part in a backward pass, so the networks are no submodule and move only through `to`.
    """

    def __init__(self, models: Models, device: torch.device) -> None:
        super().__init__()
        self.models = weakref.ref(models)
        self.lies_on = device

    def to(self, device: torch.device) -> HairModels:  # type: ignore[override]
        if device != self.lies_on and (models := self.models()) is not None:
            models.forget()
            self.lies_on = torch.device("meta")  # nowhere, should the move run out of memory half-way
            with torch.inference_mode(False):
                models.to(device)
            self.lies_on = device
        return self


def obey_cancel() -> None:
    """Raise if the user has pressed Cancel."""
    model_management.throw_exception_if_processing_interrupted()


class Reporter:
    """The library's Progress in ComfyUI: a bar for each task, live previews, and Cancel."""

    def __init__(self) -> None:
        self.task = ""
        self.bar = ProgressBar(1)
        self.previewed_run: str | None = None
        self.next_preview = 0.0

    def __call__(self, task: str, done: int, total: int, preview: Callable[[], Tensor] | None) -> None:
        obey_cancel()
        if task != self.task or done < self.bar.current:
            self.task, self.bar = task, ProgressBar(total)
        self.bar.update_absolute(done, max(total, 1), self.draw(preview) if preview else None)

    def draw(self, preview: Callable[[], Tensor]) -> tuple[str, object, int] | None:
        """A live preview, if someone is watching and the last one of this run has been paid for."""
        start, server = time.perf_counter(), PromptServer.instance
        if server.client_id is None or (server.last_prompt_id == self.previewed_run and start < self.next_preview):
            return None
        self.previewed_run = server.last_prompt_id
        picture = to_pillow(preview())
        self.next_preview = start + max(PREVIEW_PAUSE, (time.perf_counter() - start) / PREVIEW_SHARE)
        return "JPEG", picture, PREVIEW_SIDE


progress = Reporter()
_patchers: weakref.WeakKeyDictionary[Models, ModelPatcher] = weakref.WeakKeyDictionary()
_loaded: weakref.WeakValueDictionary[str, Models] = weakref.WeakValueDictionary()
_latest: list[Models] = []  # outlives ComfyUI's cache, and with it the photos that it has embedded


def load(generator: str = DEFAULT_GENERATOR) -> Models:
    """The networks for a generator: one copy, however many nodes ask."""
    with torch.inference_mode(False):
        from ..hair_pipeline.models import load_models

        models = _loaded.get(generator)
        if models is None:
            # A new generator's heads are fitted while loading, which is work for the fast device.
            device = able(model_management.get_torch_device())
            model_management.free_memory(WORKING_MEMORY, device)
            models = load_models(folders.models(), generator, device, progress)
            size = model_management.module_size(models)
            offload = device if device.type == "cpu" else model_management.unet_offload_device()
            _patchers[models] = ModelPatcher(HairModels(models, device).to(offload), device, offload, size)
            _loaded[generator] = models
    _latest[:] = [models]
    return models


@contextmanager
def working(models: Models | None) -> Iterator[Models]:
    """Allow gradients, and put the networks (None: the default ones) on ComfyUI's device."""
    with torch.inference_mode(False):
        models = load() if models is None else models
        patcher = _patchers[models]
        model_management.load_models_gpu([patcher], WORKING_MEMORY, force_full_load=True)
        patcher.model.to(patcher.load_device)  # under --novram ComfyUI has left them where they were
        yield models
