"""StyleGAN2: the published layout's numbers, F of any extent, other files, and the route from fitting to a transfer."""

import json
import re
from argparse import Namespace
from pathlib import PurePosixPath

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from hair_pipeline import canvas
from hair_pipeline.errors import HairError
from hair_pipeline.models import fit_generator, load_models
from hair_pipeline.networks.choices import generators
from hair_pipeline.networks.generator import Place
from hair_pipeline.networks.stylegan2 import load_checkpoint
from hair_pipeline.pipeline import Options, run_stages
from hair_pipeline.window import CROP

NARROW = (16, 16, 16, 512, 8, 8, 8)  # channels at 4 to 256 px


def random_weights(layout, seed=0):
    """The recipe that the expected outputs were computed with."""
    random, state = np.random.RandomState(seed), {}
    for name, shape in layout.items():
        if name.endswith(".kernel"):
            value = np.outer((1, 3, 3, 1), (1, 3, 3, 1)).astype(np.float32) / 16
        else:
            value = random.standard_normal(shape).astype(np.float32)
            if re.fullmatch(r"style\..*\.weight", name):
                value = 100 * value
            elif name.endswith("modulation.bias"):
                value = 1 + 0.1 * value
            elif name.endswith(("bias", "noise.weight")):
                value = 0.1 * value
        state[name] = torch.from_numpy(value)
    return state


def small_weights(widths=NARROW, seed=0):
    layout = {"input.input": (1, widths[0], 4, 4)}
    for index in (1, 2):
        layout |= {f"style.{index}.weight": (512, 512), f"style.{index}.bias": (512,)}

    def modulated(name, outputs, inputs, taps):
        layout[f"{name}.conv.weight"] = (1, outputs, inputs, taps, taps)
        layout[f"{name}.conv.modulation.weight"], layout[f"{name}.conv.modulation.bias"] = (inputs, 512), (inputs,)

    for number in range(2 * len(widths) - 1):
        name, level = f"convs.{number - 1}" if number else "conv1", (number + 1) // 2
        modulated(name, widths[level], widths[number // 2], 3)
        layout[f"{name}.noise.weight"], layout[f"{name}.activate.bias"] = (1,), (widths[level],)
        layout[f"{name}.conv.blur.kernel"], layout[f"noises.noise_{number}"] = (4, 4), (1, 1, 4 << level, 4 << level)
    for level, width in enumerate(widths):
        name = f"to_rgbs.{level - 1}" if level else "to_rgb1"
        modulated(name, 3, width, 1)
        layout[f"{name}.bias"], layout[f"{name}.upsample.kernel"] = (1, 3, 1, 1), (4, 4)
    return random_weights(layout, seed)


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(checkpoint):
        torch.save(checkpoint, tmp_path / "mine.pt")
        return load_checkpoint(tmp_path / "mine.pt")

    return saved_and_loaded


def codes(generator, count=1):
    z = torch.randn(count * generator.rows, 512, generator=torch.Generator().manual_seed(1))
    return generator.map(z).view(count, generator.rows, 512)


@pytest.mark.parametrize("size", [256, 1024])
def test_it_matches_the_reference_implementation(shared_data, load, size):
    layout = json.loads((shared_data / "stylegan2" / f"layout-{size}.json").read_text())
    expected = load_file(shared_data / "stylegan2" / f"expected-{size}.safetensors")
    generator = load({"g_ema": random_weights(layout), "latent_avg": torch.zeros(512)})
    assert (generator.size, generator.rows) == (size, expected["z"].shape[-2])

    w = generator.map(expected["z"].view(-1, 512))[None]
    f = generator.features(w)
    image = 2 * generator.render(f, w) - 1
    found = {"w": w, "features": f[:, ::32], "image": image[..., :: size // 64, :: size // 64]}
    for name, value in found.items():
        assert (value - expected[name]).abs().max() < 2e-5 * expected[name].abs().max(), name


def test_f_depends_on_the_early_rows_alone_and_the_picture_on_every_row(load):
    generator = load({"g_ema": small_weights()})
    w = codes(generator).requires_grad_()
    f = generator.features(w)
    (early,) = torch.autograd.grad(f.square().sum(), w, retain_graph=True)
    (every,) = torch.autograd.grad(generator.render(f, w).square().sum(), w)
    assert early[0].any(1).tolist() == [row < generator.early_rows for row in range(generator.rows)]
    assert every[0].any(1).all()


def test_a_batch_renders_as_its_members_do(load):
    generator = load({"g_ema": small_weights()})
    w = codes(generator, 2)
    alone = torch.cat([generator.render(generator.features(one), one) for one in w.split(1)])
    torch.testing.assert_close(generator.render(generator.features(w), w), alone, atol=1e-3, rtol=1e-4)


def test_on_the_canvas_the_crop_renders_as_it_does_alone(load):
    generator = load({"g_ema": small_weights()})
    w = codes(generator)
    f = generator.features(w)
    wide = generator.render(canvas.around(f), w, Place(-CROP.top, -CROP.left))
    assert wide.shape == (1, 3, *canvas.SIZE)
    inner = (..., slice(32, -32), slice(32, -32))
    torch.testing.assert_close(canvas.crop_of(wide)[inner], generator.render(f, w)[inner], atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("cells", [(1, 1), (5, 32), (31, 31), (33, 46)])
def test_f_may_have_any_extent(load, cells):
    generator = load({"g_ema": small_weights()})
    image = generator.render(torch.ones(1, 512, *cells), codes(generator))
    assert image.shape == (1, 3, 8 * cells[0], 8 * cells[1]) and image.isfinite().all()


@pytest.mark.parametrize("strength", [0, 1e5])
def test_demodulation_is_safe_in_half_precision(load, strength):
    state = small_weights()
    for name in ("convs.4.conv.modulation.weight", "convs.4.conv.modulation.bias"):
        state[name] *= strength / 10
    generator = load({"g_ema": state})
    w = codes(generator)
    with torch.autocast("cpu", torch.float16):
        half = generator.features(w)
    exact = generator.features(w)
    assert (half - exact).abs().max() < 0.02 * exact.abs().max()


def test_the_name_follows_the_weights_and_not_the_file(load):
    name = load({"g_ema": small_weights()}).name
    assert re.fullmatch(r"[a-z0-9-]+", name)
    as_training_saves_it = {"g_ema": dict(reversed(small_weights().items())), "d": {}, "args": Namespace(size=256)}
    assert load(as_training_saves_it).name == name
    changed = small_weights()
    changed["convs.9.activate.bias"][0] += 1e-3
    assert load({"g_ema": changed}).name != name


def test_a_512_px_checkpoint_in_half_precision_loads(load):
    generator = load({"g_ema": {name: value.half() for name, value in small_weights((*NARROW, 4)).items()}})
    w = codes(generator)
    assert generator.render(generator.features(w), w).shape == (1, 3, 512, 512)


def altered(name, value):
    return {"g_ema": small_weights() | {name: value}}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.zeros(3), "no g_ema"),
        (lambda: {"state_dict": small_weights()}, "no g_ema"),
        (lambda: {"g_ema": {"mapping.fc0.weight": torch.zeros(512, 512)}}, "has no style.1.weight"),
        (lambda: {"g_ema": small_weights(NARROW[:-1])}, "renders 128 px"),
        (lambda: {"g_ema": small_weights((8,) * 7)}, r"convs.5.conv.weight has the shape \[1, 8, 8, 3, 3\]"),
        (lambda: altered("noises.noise_3", None), "has no noises.noise_3"),
        (lambda: altered("to_rgb1.bias", torch.full((1, 3, 1, 1), torch.nan)), "not numbers"),
        (lambda: {"g_ema": small_weights(), "extra": PurePosixPath("an object")}, "more than weights"),
    ],
)
def test_other_checkpoints_are_refused_with_the_cause(load, make, message):
    with pytest.raises(HairError, match=rf"mine\.pt.*{message}"):
        load(make())


@pytest.mark.parametrize("damage", [lambda data: data[:0], lambda data: data[:-5000], lambda data: b"<html>404</html>"])
def test_a_damaged_file_is_refused(tmp_path, damage):
    torch.save({"g_ema": small_weights()}, path := tmp_path / "mine.pt")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(HairError, match="damaged"):
        load_checkpoint(path)


def test_a_new_generator_is_fitted_and_then_transfers_hair(example, models_folder, monkeypatch):
    torch.save({"g_ema": small_weights()}, models_folder / "mine.pt")
    assert "mine.pt" in generators(models_folder)

    heads, draft = paths = fit_generator(models_folder, "mine.pt", "cpu", samples=16)
    written = [path.stat().st_mtime_ns for path in paths]
    name = load_models(models_folder, "mine.pt", "cpu").generator.name
    assert all(path.parent == models_folder and name in path.name for path in paths)
    assert [path.stat().st_mtime_ns for path in paths] == written

    # Earlier versions fitted no draft encoder.
    draft.unlink()
    monkeypatch.setattr("hair_pipeline.fitting.draft_encoder._MOST", 16)
    mine = load_models(models_folder, "mine.pt", "cpu")
    assert draft.is_file() and heads.stat().st_mtime_ns == written[0]

    source = example("short-dark")
    run = run_stages(mine, source, example("long-blonde"), Options(preset="fast"))
    assert run.blended.w.shape == (1, 14, 512) and run.blended.f.isfinite().all()
    changed = (run.result.photo.pixels - source.pixels).abs().amax(1, keepdim=True) > 0.05
    assert changed[run.result.hair > 0.5].float().mean() > 0.5 and changed.float().mean() < 0.7
