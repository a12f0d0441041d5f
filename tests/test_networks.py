"""The networks' short cuts give what the long way does, and heads that users fitted still load."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from test_stylegan2 import small_weights

from hair_pipeline import load_models
from hair_pipeline.labels import Label
from hair_pipeline.networks.generator import CELLS, Place
from hair_pipeline.networks.stylegan2 import StyleGan2
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.weights.store import head_path


@pytest.mark.parametrize("cells", [(32, 32), (11, 19)])
def test_a_render_in_tiles_equals_one_in_a_piece(models, monkeypatch, cells):
    generator = models.generator
    w = generator.map(torch.randn(1, 512, generator=torch.Generator().manual_seed(0)))
    w = w[:, None].expand(-1, generator.rows, -1)
    f = generator.features(w)[..., : cells[0], : cells[1]]
    tiled = generator.render(f, w)
    monkeypatch.setattr("hair_pipeline.networks.compact._TILE", 10_000)
    assert torch.allclose(tiled, generator.render(f, w), atol=1e-4)


def test_a_render_of_some_cells_has_those_as_in_the_whole(models, run):
    f, wanted = run.source.f[..., 20:41, 24:43], torch.zeros(1, 1, 21, 19, dtype=torch.bool)
    wanted[..., 7:9, 16:] = True
    part, whole = (models.generator.render(f, run.source.w, wanted=cells) for cells in (wanted, None))
    assert torch.equal(part[..., 7 * 32 : 9 * 32, 16 * 32 :], whole[..., 7 * 32 : 9 * 32, 16 * 32 :])
    assert not torch.equal(part, whole)


def test_reading_only_the_photos_part_of_the_canvas_finds_the_same_hair(models, example):
    head = crop_head(models, example("fringe"))
    part, whole = models.backbone(head.image, head.inside), models.backbone(head.image)
    assert part.shape == whole.shape and not torch.equal(part, whole)
    ours, theirs = (
        (models.parser(tokens, head.image).argmax(1) == Label.HAIR) & (head.inside > 0.5) for tokens in (part, whole)
    )
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.95
    assert torch.equal(models.backbone(head.image, torch.ones_like(head.inside)), whole)


CORNERS, SEEDS = st.integers(-19, 40), st.integers(0, 2**53)


@given(CORNERS, CORNERS, st.integers(0, 40), st.integers(0, 40), st.sampled_from([1, 2, 4]), SEEDS)
def test_a_part_has_the_noise_that_it_has_in_the_whole(top, left, down, across, zoom, seed):
    noise = torch.randn(1, 1, CELLS * zoom, CELLS * zoom, generator=torch.Generator().manual_seed(0))
    whole = Place(top, left, seed).noise(noise, torch.empty(1, 1, 72 * zoom, 72 * zoom))
    part = whole[..., down * zoom : (down + CELLS) * zoom, across * zoom : (across + 7) * zoom]
    assert torch.equal(Place(top + down, left + across, seed).noise(noise, part), part)
    assert not torch.equal(Place(top, left, seed + 1).noise(noise, whole), whole)
    assert Place().noise(noise, noise) is noise


@pytest.mark.parametrize("kind", ["compact", "stylegan2"])
@settings(max_examples=4)
@given(top=CORNERS, left=CORNERS, down=st.integers(1, 4), across=st.integers(1, 4), seed=SEEDS)
def test_a_window_renders_as_it_does_in_a_larger_one(models, kind, top, left, down, across, seed):
    generator = models.generator if kind == "compact" else StyleGan2(small_weights(), "small")
    w = generator.map(torch.randn(1, 512, generator=torch.Generator().manual_seed(seed)))
    w = w[:, None].expand(-1, generator.rows, -1)
    f, zoom = generator.features(w)[..., 8:22, 8:22], generator.size // CELLS
    whole = generator.render(f, w, Place(top, left, seed))[..., down * zoom :, across * zoom :]
    part = generator.render(f[..., down:, across:], w, Place(top + down, left + across, seed))
    inner = (..., slice(4 * zoom, None), slice(4 * zoom, None))
    torch.testing.assert_close(part[inner], whole[inner], atol=1e-3, rtol=1e-4)


def test_heads_that_were_fitted_without_a_draft_encoder_go_with_the_shipped_one(models, models_folder):
    heads = load_file(head_path("compact"))
    save_file(heads | {"turn": 2 * heads["turn"]}, own := head_path("compact.heads", models_folder))
    mine = load_models(models_folder, device="cpu", progress=lambda task, *_: pytest.fail(task))
    assert torch.equal(mine.fitted.turn, 2 * heads["turn"]) and list(models_folder.glob("compact.*")) == [own]
    shipped = load_file(head_path("compact-draft"))
    assert all(torch.equal(value, shipped[name].float()) for name, value in mine.draft_encoder.state_dict().items())
