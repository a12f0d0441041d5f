"""The outlines of the face and the skull, and the hair's tone down its length."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hair_pipeline import canvas
from hair_pipeline.geometry import off_face, off_skull
from hair_pipeline.hair.tone import tone_by_height
from hair_pipeline.imaging.filters import mean_within

CPU = torch.device("cpu")
X, Y = canvas.positions(canvas.SIZE, CPU).split(1, 1)


@given(st.integers(60, 200), st.integers(40, 200), st.floats(0.02, 0.9), st.floats(0.02, 0.9))
def test_the_tone_of_the_nearest_rows_goes_on_past_the_hair(top, height, upper, lower):
    rows = Y[..., :16]
    alpha = ((rows > top) & (rows < top + 2 * height)).float()
    tone = tone_by_height(torch.where(rows < top + height, upper, lower).expand(-1, 3, -1, -1), alpha)
    assert tone[..., top - 20, :].mean() == pytest.approx(upper, abs=0.06)
    assert tone[..., min(top + 2 * height + 20, canvas.HEIGHT - 1), :].mean() == pytest.approx(lower, abs=0.06)


@given(st.floats(30, 120), st.floats(-20, 40))
def test_the_distance_from_a_round_face_is_radial(radius, beyond):
    angles = torch.linspace(0, 2 * torch.pi, 468)
    landmarks = torch.stack([280 + radius * angles.cos(), 280 + radius * angles.sin(), 0 * angles], 1)
    assert off_face(landmarks, CPU)[0, 0, 280, round(280 + radius + beyond)] == pytest.approx(beyond, abs=2)


@given(st.floats(-1.2, 1.2), st.floats(-40, 40))
def test_the_skull_moves_with_the_head_and_is_longer_from_the_side(yaw, aside):
    cos, sin = math.cos(yaw), math.sin(yaw)
    pose = torch.tensor([[128 * cos, 0, -128 * sin, 280 + aside], [0, 128, 0, 224], [128 * sin, 0, 128 * cos, 0]])
    skull = (off_skull(pose, CPU) < 0).float()
    assert mean_within(X, skull) == pytest.approx(280 + aside - 14 * sin, abs=1)
    assert skull.sum(3).max() == pytest.approx(math.hypot(150 * cos, 179 * sin), abs=2)
