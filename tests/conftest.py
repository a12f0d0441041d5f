"""Fixtures that all tests share."""

from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import hair_pipeline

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
