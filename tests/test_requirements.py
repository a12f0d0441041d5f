"""What installing does on other machines. uv works it out from the package index, and installs nothing."""

import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

OURS = (Path(__file__).parents[1] / "requirements.txt").read_text().splitlines()
WINDOWS, APPLE_SILICON, INTEL_MAC = "x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin"
# A mirror may list a new release in one answer and not in the next, and the tests compare answers.
SETTLED = str(date.today() - timedelta(days=14))


def resolve(requirements, platform, *options, python="3.12", before=SETTLED):
    """The newest versions that go together, as a set of pins."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate", "--no-config"]
    command += ["--python", sys.executable, "--python-version", python, "--python-platform", platform, *options]
    command += ["--exclude-newer", before]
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


@pytest.mark.parametrize("platform", [WINDOWS, APPLE_SILICON, INTEL_MAC])
@pytest.mark.parametrize("age", ["older", "current"])
def test_installing_changes_no_package_of_comfyuis(comfyui, age, platform):
    if platform == INTEL_MAC:  # its torch works with no other numpy
        comfyui = [*comfyui, "numpy<2"]
    if age == "older":  # set up in April 2025, beside plugins that need numpy 1; ComfyUI has since asked for a newer av
        lines = [*(line for line in comfyui if not line.startswith(("av", "PyOpenGL"))), "numpy<2", "Pillow==11.1.0"]
        installed = resolve(lines, platform, before="2025-04-15")
    else:
        installed = resolve(comfyui, platform)
    # pip takes the newest release of what is missing, and would upgrade whatever stands in that one's way.
    newest = {pin for pin in resolve(OURS, platform) if name_of(pin) not in map(name_of, installed)}
    added = resolve([*OURS, *installed], platform) - installed
    assert added and added <= newest


@pytest.mark.parametrize("python", ["3.10", "3.12"])
@pytest.mark.parametrize("platform", [WINDOWS, APPLE_SILICON, INTEL_MAC])
def test_every_machine_gets_wheels_and_compiles_nothing(platform, python):
    wheels = resolve(OURS, platform, "--only-binary", ":all:", python=python)
    assert wheels == resolve(OURS, platform, python=python)
    if platform == INTEL_MAC:
        assert {"torch==2.2.2", "numpy==1.26.4"} <= wheels
