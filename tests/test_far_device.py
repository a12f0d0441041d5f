"""No tensor is made on a fixed device, and no step waits for one. This needs no GPU."""

from collections import defaultdict
from dataclasses import replace

import pytest
import torch
from far_device import FAR, FarDevice, is_far, mark

from hair_pipeline import (
    PRESETS,
    Options,
    Shape,
    haircut_of,
    layers_of,
    load_latent,
    load_models,
    mix,
    run_stages,
    save_latent,
)
from hair_pipeline.optimize import Problem
from hair_pipeline.presets import EmbedSettings
from hair_pipeline.previews import intermediates, on_photo, preview


def test_the_far_device_is_as_strict_as_a_gpu():
    with FarDevice():
        there = torch.ones(3, device=FAR)
        assert (2 * there).device == FAR and (there.cpu() + torch.ones(3)).device != FAR
        with pytest.raises(RuntimeError, match="two devices"):
            there.add(torch.ones(3))
        with pytest.raises(RuntimeError, match="numpy"):
            there.numpy()


def test_the_far_device_notes_what_would_make_the_host_wait():
    with FarDevice() as device:
        there = torch.ones(3).to(FAR)
        assert (2 * there).sum() == 6 and len(there[there > 0]) == 3
    assert device.waits == ["to", "__bool__", "__getitem__"]


@pytest.fixture
def models(monkeypatch):
    monkeypatch.setattr("hair_pipeline.stages.embed._together", lambda device: 2)  # as on a GPU
    models = load_models(device="cpu")
    mark(*models.parameters(), *models.buffers())
    return models


def test_no_step_of_any_loop_makes_the_host_wait(models, example, monkeypatch):
    device, waits, build = FarDevice(), defaultdict(list), Problem.__init__

    def watched(problem, task, variables, terms, *rest, **more):
        def watched_terms():
            device.waits.clear()
            found = terms()
            waits[task] += device.waits
            return found

        build(problem, task, variables, watched_terms, *rest, **more)

    monkeypatch.setattr(Problem, "__init__", watched)
    blend = replace(PRESETS["fast"].blend, steps=1, retouch_steps=1)
    preset = replace(PRESETS["fast"], embed=EmbedSettings(steps=1, feature_steps=1), blend=blend)
    with device:
        run_stages(models, example("short-dark"), example("turned"), Options(preset))
    assert len(waits) == 7 and not any(waits.values()), waits


def test_every_stage_and_control_follows_the_models_device(models, example, long_haired, tmp_path):
    cut_out = replace(long_haired, alpha=(long_haired.pixels.mean(1, keepdim=True) < 0.95).float())
    shape = Shape(torch.eye(8)[None, None], "add", torch.eye(8).byte()[None, None] * 2, True)
    with FarDevice():
        run = run_stages(models, cut_out, example("turned"), Options("fast", shape=shape, take="shape"))
        dyed = run_stages(models, run.source, run.reference, Options("fast", take="colour", colour=(0.6, 0.2, 0.1)))
        turned = run_stages(
            models, run.reference, example("fringe"), Options("fast", take="fringe", skip=frozenset({"inpaint"}))
        )
        save_latent(haircut_of(models, run.reference), tmp_path / "cut.safetensors")
        haircut = load_latent(tmp_path / "cut.safetensors", models)
        mixed = mix(haircut, turned.reference, 0.5, PRESETS["fast"], models=models)
        values = run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended
        pictures = [*intermediates(models, *values).values(), *map(preview, values)]
        pictures.append(layers_of(run.blended).hair.pixels)
        pictures.append(on_photo(mixed.head, mixed.head.hair))
    assert run.blended.overlay.beyond is not None and len(turned.aligned.warp.flows) == 2
    assert all(map(is_far, (run.blended.w, run.blended.base.add, run.blended.coat.colour, haircut.f, mixed.f)))
    assert not any(map(is_far, (*pictures, run.result.photo.pixels, run.result.hair, dyed.result.photo.pixels)))
