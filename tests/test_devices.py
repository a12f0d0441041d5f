"""Transfers on a GPU, wherever there is one."""

import pytest
import torch

from hair_pipeline import PRESETS, Options, Shape, embed_photo, load_models, mix, run_stages
from hair_pipeline.previews import intermediates, on_photo, preview

pytestmark = pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def gpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.backends.cudnn, "deterministic", True)  # as the command does
        yield load_models()


@pytest.fixture(scope="module")
def run(gpu, example):
    return run_stages(gpu, example("turned"), example("long-blonde"))


def test_the_gpu_gives_the_cpus_haircut(run, models):
    wanted = run_stages(models, run.source.head.photo, run.reference.head.photo).result
    ours, theirs = run.result.hair > 0.5, wanted.hair > 0.5
    assert run.source.w.device.type != "cpu" and run.result.photo.pixels.device.type == "cpu"
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.95
    assert (run.result.photo.pixels - wanted.photo.pixels).abs().mean() < 0.02


def test_a_run_repeats_exactly(run, gpu):
    gpu.memory.clear()
    again = run_stages(gpu, run.source.head.photo, run.reference.head.photo).result
    assert torch.equal(again.photo.pixels, run.result.photo.pixels)


def test_a_photo_embeds_alike_alone_and_in_a_pair(run, gpu):
    gpu.memory.clear()
    assert torch.equal(embed_photo(gpu, run.reference.head.photo).w, run.reference.w)


def test_a_retouch_repeats_exactly(run, gpu):
    first, second = (run_stages(gpu, run.source, run.reference, Options("best")).result for _ in range(2))
    assert torch.equal(first.photo.pixels, second.photo.pixels)


@pytest.mark.parametrize(
    "options",
    [
        Options(colour=(0.6, 0.2, 0.1), skip=frozenset({"align", "inpaint"})),
        Options(take="colour"),
        Options(take="shape", shape=Shape(torch.eye(8)[None, None], "add", torch.eye(8).byte()[None, None] * 2, True)),
    ],
)
def test_the_controls_run(run, gpu, options):
    result = run_stages(gpu, run.source, run.reference, options).result
    assert result.photo.pixels.isfinite().all() and result.hair.sum() > 1000


def test_mixes_and_pictures_come_back_on_the_cpu(run, gpu):
    values = run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended
    mixed = mix(run.source, run.reference, 0.5, PRESETS["fast"], models=gpu)
    pictures = [
        *intermediates(gpu, *values).values(),
        *map(preview, (*values, mixed)),
        on_photo(mixed.head, mixed.head.hair),
    ]
    assert all(picture.device.type == "cpu" and picture.std() > 0.01 for picture in pictures)
