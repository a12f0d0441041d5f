"""What installing does on other machines. uv works it out from the package index, and installs nothing."""

import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

OURS = (Path(__file__).parents[1] / "requirements.txt").read_text().splitlines()
PYTHON = (Path(__file__).parents[1] / ".python-version").read_text().strip()
MACHINES = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
# A mirror may list a new release in one answer and not in the next, and the tests compare answers.
SETTLED = str(date.today() - timedelta(days=14))


def resolve(requirements, platform, *options):
    """The newest versions that go together, as a set of pins."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate", "--no-config"]
    command += ["--python", sys.executable, "--python-version", PYTHON, "--python-platform", platform, *options]
    command += ["--exclude-newer", SETTLED]
    if mirror := os.getenv("PIP_INDEX_URL"):
        command += ["--default-index", mirror]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    finished = subprocess.run(command, input="\n".join(requirements), capture_output=True, text=True, env=environment)
    assert finished.returncode == 0, finished.stderr
    return set(finished.stdout.split())


def name_of(pin):
    return pin.partition("==")[0]


@pytest.fixture(scope="module")
def comfyui():
    """ComfyUI's requirements, less its own packages, which need nothing."""
    if not (folder := os.getenv("COMFYUI_DIR")):
        pytest.skip("needs COMFYUI_DIR")
    return [line for line in Path(folder, "requirements.txt").read_text().splitlines() if not line.startswith("comfy")]


@pytest.mark.parametrize("platform", MACHINES)
def test_installing_changes_no_package_of_comfyuis(comfyui, platform):
    installed = resolve(comfyui, platform)
    # pip takes the newest release of what is missing, and would upgrade whatever stands in that one's way.
    newest = {pin for pin in resolve(OURS, platform) if name_of(pin) not in map(name_of, installed)}
    added = resolve([*OURS, *installed], platform) - installed
    assert added and added <= newest


@pytest.mark.parametrize("platform", MACHINES)
def test_every_machine_gets_wheels_and_compiles_nothing(platform):
    assert resolve(OURS, platform, "--only-binary", ":all:") == resolve(OURS, platform)
