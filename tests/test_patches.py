"""Filling a hole with patches, and with lines."""

import math

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline.imaging.bridging import bridge
from hair_pipeline.imaging.filters import mean_within
from hair_pipeline.imaging.patches import borrow

X, Y = (axis[None, None] for axis in torch.meshgrid(torch.arange(180.0), torch.arange(150.0), indexing="xy"))


def filled(picture, hole, kinds):
    patches = borrow(picture * (1 - hole), kinds, kinds, 1 - hole, hole)
    return (patches.read(picture * (1 - hole)) * patches.share).sum(0, keepdim=True), patches


@settings(max_examples=15)
@given(st.floats(0, math.pi), st.floats(7, 30), st.integers(40, 140), st.integers(12, 28))
def test_stripes_of_any_pitch_and_slope_go_on_through_a_hole(angle, pitch, middle, radius):
    stripes = (2 * math.pi / pitch * (X * math.cos(angle) + Y * math.sin(angle))).sin()
    hole = ((X - middle).hypot(0.6 * (Y - 75)) < radius).float()
    assert mean_within((filled(stripes, hole, 0 * hole)[0] - stripes).abs(), hole) < 0.2


@settings(max_examples=15)
@given(st.integers(0, 170), st.integers(0, 140), st.integers(5, 60), st.floats(-1, 1))
def test_a_pixel_is_taken_only_from_a_known_one_of_its_kind(left, top, side, slope):
    hole = ((left <= X) & (left + side > X) & (top <= Y) & (top + side > Y)).float()
    kinds = (slope * (Y - 75) < X - 90).float()
    _, patches = filled(torch.rand(hole.shape, generator=torch.Generator().manual_seed(side)), hole, kinds)
    used, total = patches.share > 0, patches.share.sum(0, keepdim=True)
    assert not patches.read(hole)[used].any() and (patches.read(kinds) == kinds)[used].all()
    assert not (total * (1 - hole)).any() and mean_within(total, hole) > 0.8 and total.max() < 1.001


def test_with_nothing_to_take_from_nothing_is_filled():
    assert not filled(X, torch.ones_like(X), 0 * X)[1].share.any()
    assert not filled(X, torch.zeros_like(X), 0 * X)[1].share.any()


@settings(max_examples=15)
@given(st.floats(-0.6, 0.6), st.floats(-15, 15), st.floats(10, 25))
def test_a_horizon_is_drawn_through_a_hole_at_any_roll(level, height, radius):
    x, y = X[..., :140, :140] - 70, Y[..., :140, :140] - 70
    sky = (y * math.cos(level) - x * math.sin(level) - height).div(-1.5).sigmoid()
    hole = (x.hypot(y) < radius).float()
    drawn, trust = bridge(sky * (1 - hole), 1 - hole, level)
    assert mean_within((drawn - sky).abs(), hole) < 0.04 and mean_within(trust, hole) > 0.8
