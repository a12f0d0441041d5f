"""nodes/host.py under ComfyUI's own memory management, with stand-ins for devices."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import sys
from types import ModuleType

import torch
from comfy.cli_args import args

args.cpu = True
from comfy import model_management

plugin = sys.modules["plugin"] = ModuleType("plugin")
plugin.__path__ = [sys.argv[1]]
sys.modules["server"] = ModuleType("server")  # only previews need it, and it takes seconds to import
sys.modules["server"].PromptServer = None
from plugin.hair_pipeline import canvas, examples, read_photo
from plugin.hair_pipeline.stages.crop import crop_head
from plugin.hair_pipeline.weights.catalogue import default_folder
from plugin.nodes import folders, host

folders.models = default_folder
real = model_management.get_torch_device
model_management.get_torch_device = lambda: torch.device("privateuseone", 0)  # DirectML
models = host.load()
model_management.get_torch_device = real
patcher = host._patchers[models]
assert models.device == patcher.load_device == patcher.offload_device == torch.device("cpu")

patcher.offload_device = torch.device("cpu:1")  # now offloading is a move, as from a GPU
with host.working(models):
    crop_head(models, read_photo(examples.path("short-dark")))
constant = canvas.positions(canvas.CELLS, models.device)
assert models.memory.entries
model_management.unload_all_models()
assert not models.memory.entries and canvas.positions(canvas.CELLS, models.device) is not constant
"""


def test_a_weak_device_is_passed_over_and_unloading_frees_what_was_remembered():
    if not (folder := os.getenv("COMFYUI_DIR")):
        pytest.skip("needs COMFYUI_DIR")
    command = [sys.executable, "-c", SCRIPT, Path(__file__).parents[2]]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert "Using the CPU" in finished.stderr
