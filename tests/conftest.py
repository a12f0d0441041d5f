"""Fixtures that all tests share."""

import errno
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import hair_pipeline
from hair_pipeline.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    """The default models on the CPU, fetched if they are missing."""
    return hair_pipeline.load_models(device="cpu")


@pytest.fixture(scope="session")
def shared_data():
    """The development photos, which are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the development photos in {folder}, which may not be distributed with the project")
    return folder


@pytest.fixture(scope="session")
def example():
    """A function from an example's name to its Photo."""
    from hair_pipeline import examples

    return cache(lambda name: hair_pipeline.read_photo(examples.path(name)))


@pytest.fixture(scope="session")
def run(models, example):
    """Short dark hair becomes long and fair, at `fast`."""
    return hair_pipeline.run_stages(
        models, example("short-dark"), example("long-blonde"), hair_pipeline.Options("fast")
    )


@pytest.fixture(scope="session")
def shortened(models, run):
    """The other way round, which uncovers skin, clothes and background."""
    return hair_pipeline.run_stages(models, run.reference, run.source, hair_pipeline.Options("fast"))


@pytest.fixture
def models_folder(models, tmp_path):
    """A folder with the downloaded models, and nothing that was fitted."""
    from hair_pipeline.weights.catalogue import default_folder

    fitted = (".pt", ".heads.safetensors", ".draft.safetensors")
    for file in default_folder().iterdir():
        if file.is_file() and not file.name.startswith(".") and not file.name.endswith(fitted):
            (tmp_path / file.name).symlink_to(file)
    return tmp_path


@pytest.fixture
def full_disk(monkeypatch):
    """A context in which no written file reaches the disk."""

    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    @contextmanager
    def filled():
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", refuse)
            yield

    return filled


@pytest.fixture
def stand_in(monkeypatch):
    """Replaces the pipeline under the command, and records what it is asked."""
    from stand_ins import StandIn

    from hair_pipeline.cli import batch, run, workspace

    pipeline = StandIn()
    monkeypatch.setattr(workspace, "load_models", pipeline.load_models)
    for module in (run, batch):
        monkeypatch.setattr(module, "run_stages", pipeline.run_stages)
    return pipeline


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit status and the lines of its standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, capsys.readouterr().err.splitlines()

    return call


@pytest.fixture(scope="session")
def long_haired(example):
    """An example whose shoulders are drawn out until its hair hangs far below the canvas."""
    import torch

    from hair_pipeline.imaging.filters import resize

    pixels = example("long-dark").pixels
    return hair_pipeline.Photo(
        torch.cat([pixels[..., :600, :], resize(pixels[..., 600:, :], (900, 704), True)], 2).clamp(0, 1)
    )
