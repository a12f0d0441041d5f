"""One real ComfyUI for all of these tests, whose cache they share."""

from pathlib import Path

import pytest
from client import Client
from prompts import PLUGIN
from server import ROOT, TINY_MODEL, comfyui_folder, newest_front_end, running


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """ComfyUI's base folder."""
    return tmp_path_factory.mktemp("comfyui")


@pytest.fixture(scope="session")
def comfy(base):
    if not comfyui_folder().is_dir():
        pytest.skip(f"needs ComfyUI in {comfyui_folder()}: run `make test`, or set COMFYUI_DIR")
    plugins = {PLUGIN: ROOT, "probe.py": Path(__file__).with_name("probe.py"), **TINY_MODEL}
    (base / "newest").symlink_to(newest_front_end(), target_is_directory=True)  # for probe.py to serve
    flags = ["--cache-lru", "150"]  # by default only the last run is cached
    with (base / "log.txt").open("w") as log, running(base, plugins=plugins, log=log, flags=flags) as (address, _):
        yield Client(address)
