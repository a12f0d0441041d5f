"""No tensor is made on a fixed device. This needs no GPU."""

import pytest
import torch
from far_device import FAR, FarDevice, is_far, mark

from hair_pipeline import PRESETS, Options, Shape, load_models, mix, run_stages
from hair_pipeline.previews import intermediates, on_photo


def test_the_far_device_is_as_strict_as_a_gpu():
    with FarDevice():
        there = torch.ones(3, device=FAR)
        assert (2 * there).device == FAR and (there.cpu() + torch.ones(3)).device != FAR
        with pytest.raises(RuntimeError, match="two devices"):
            there.add(torch.ones(3))
        with pytest.raises(RuntimeError, match="numpy"):
            there.numpy()


def test_every_stage_and_control_follows_the_models_device(example, long_haired):
    models = load_models(device="cpu")
    mark(*models.parameters(), *models.buffers())
    shape = Shape(torch.eye(8)[None, None], "add", torch.eye(8).byte()[None, None] * 2, True)
    with FarDevice():
        run = run_stages(models, long_haired, example("turned"), Options("fast", shape=shape, take="shape"))
        dyed = run_stages(models, run.source, run.reference, Options("fast", take="colour", colour=(0.6, 0.2, 0.1)))
        turned = run_stages(models, run.reference, example("fringe"), Options("fast", skip=frozenset({"inpaint"})))
        mixed = mix(run.reference, run.source, 0.5, PRESETS["fast"])
        pictures = intermediates(run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended)
        pictures = [*pictures.values(), on_photo(mixed.head, mixed.head.hair)]
    assert run.blended.overlay.below is not None and len(turned.aligned.warp.flows) == 2
    assert all(map(is_far, (run.blended.w, run.blended.overlay.add, mixed.f)))
    assert not any(map(is_far, (*pictures, run.result.photo.pixels, run.result.hair, dyed.result.photo.pixels)))
