"""Strands, and what is done to hair's own pixels."""

import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import Options, run_stages
from hair_pipeline.hair.flyaways import flyaways
from hair_pipeline.hair.light import relight
from hair_pipeline.hair.strands import grain, speckle
from hair_pipeline.hair.unmixing import unmix
from hair_pipeline.imaging.colour import from_log
from hair_pipeline.imaging.filters import blur, dilate, mean_within, resize
from hair_pipeline.imaging.regions import joined
from hair_pipeline.labels import Label, one_hot
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.window import Window

ANGLES = st.floats(0, math.pi)
CPU = torch.device("cpu")
WHOLE = torch.ones(1, 1, 96, 96)
X, Y = torch.meshgrid(torch.arange(96.0), torch.arange(96.0), indexing="xy")
SEEDS = st.integers(0, 2**53)


def stripes(angle):
    """Strands that run at this angle."""
    return (1.2 * (Y * math.cos(angle) - X * math.sin(angle))).sin() * WHOLE


@settings(max_examples=20)
@given(ANGLES)
def test_strands_are_found_to_run_the_way_they_do(angle):
    across = grain(stripes(angle), WHOLE)[0, :, 20:-20, 20:-20].mean((1, 2))
    assert across.tolist() == pytest.approx([-math.cos(2 * angle), -math.sin(2 * angle)], abs=0.15)


@settings(max_examples=20)
@given(st.floats(16, 26), ANGLES, st.floats(0, 1), st.integers(8, 24), SEEDS)
def test_loose_strands_follow_the_seed_and_leave_only_the_free_outline(radius, angle, straight, per_cell, seed):
    beyond = (X - 48).hypot(Y - 48) * WHOLE - radius
    hair, across = (beyond < 0).float(), grain(stripes(angle), WHOLE)

    def drawn(free, seed=seed):
        return flyaways(hair, free, torch.zeros_like(free), across, straight, Window(0, 0, 12, 12), per_cell, seed)

    loose = drawn(WHOLE)
    assert loose.shape == (1, 1, 12 * per_cell, 12 * per_cell) and 0 <= loose.min() <= loose.max() <= 1
    assert torch.equal(drawn(WHOLE), loose) and not torch.equal(drawn(WHOLE, seed + 1), loose)
    loose, left = resize(loose, (96, 96)), resize(drawn(WHOLE * (X < 40)), (96, 96))
    near, far = mean_within(loose, (beyond > 0) * (beyond < 4) * WHOLE), mean_within(loose, (beyond > 14) * WHOLE)
    assert 0.005 < near < 0.6 and far < near / 5
    assert left[..., 64:].sum() < 0.1 * left.sum() and not drawn(0 * WHOLE).any()


@settings(max_examples=20)
@given(st.booleans(), st.floats(0, 0.15), st.floats(24, 34), st.integers(-2, 2), SEEDS)
def test_a_made_up_render_is_unmixed_into_its_hair_and_its_alpha(fair, tint, radius, mislabelled, seed):
    size = (192, 192)
    beyond = (X - 48).hypot(Y - 48) * WHOLE - radius
    alpha = (0.5 - resize(beyond, size) / 3 + 0.3 * speckle(size, 3, seed, CPU)).clamp(0, 1)
    colour = torch.tensor([tint, 0, -tint]).view(1, 3, 1, 1) + (0.65 if fair else 0.2)
    render = torch.full((1, 3, *size), 0.12 if fair else 0.8).lerp(colour, alpha)
    shape = (beyond < mislabelled).float()
    drawn = unmix(render, blur(one_hot(shape * Label.HAIR), 1), shape)
    edge = resize(beyond, size).abs() < 4
    assert (drawn.alpha - alpha)[edge].abs().mean() < 0.06
    assert drawn.alpha[resize(beyond, size) > 10].max() < 0.01 and drawn.alpha[resize(beyond, size) < -10].min() > 0.99
    # The backdrop leaves no fringe in the hair's colour.
    assert mean_within((from_log(drawn.hair) - colour).abs(), drawn.alpha * edge).max() < 0.04


@given(st.integers(0, 999))
def test_joined_parts_hold_a_seed_and_touch_nothing_that_is_left_out(seed):
    mask, seeds = (speckle((96, 96), 6, seed, CPU) > 0.6).float(), (speckle((96, 96), 1, seed + 1, CPU) > 2.8).float()
    kept = joined(mask, seeds)
    assert (kept <= mask).all() and (kept >= mask * seeds).all()
    assert not (dilate(kept, 1) * (mask - kept)).any()


@pytest.fixture(scope="module")
def dark(models, example):
    return crop_head(models, example("long-dark"))


def test_long_hair_ends_before_the_canvas_does(models, example, long_haired):
    hair = run_stages(models, example("short-dark"), long_haired, Options("fast")).objective.hair
    assert hair[..., 460, :].sum() > 40 and hair[..., -8:, :].max() < 0.1


def test_relighting_takes_the_sky_off_black_hair_and_leaves_dye_alone(dark):
    def relit(*rgb):
        colour = torch.tensor(rgb).view(1, 3, 1, 1).expand(1, 3, 64, 64)
        neutral = replace(dark.light, gain=torch.zeros_like(dark.light.gain))
        return relight(colour, torch.ones(1, 1, 64, 64), 8, neutral, neutral, 1).mean((0, 2, 3))

    assert relit(0.06, 0.12, 0.17).std() < 0.01
    for dye in ((0.62, 0.55, 0.72), (0.1, 0.25, 0.7)):  # lilac and blue
        assert relit(*dye).tolist() == pytest.approx(dye, abs=0.01)
