"""What lies under and beside the hair: the jaw's edge, and single old hairs."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hair_pipeline import canvas
from hair_pipeline.geometry import beside_eyes, ear_top, off_face
from hair_pipeline.hair.removal import old_hair
from hair_pipeline.hair.tone import tone_by_height
from hair_pipeline.imaging.filters import dilate, erode, mean_within
from hair_pipeline.labels import Label, among
from hair_pipeline.memory import Memory
from hair_pipeline.stages.crop import crop_head

CPU = torch.device("cpu")
X, Y = canvas.positions(canvas.SIZE, CPU).split(1, 1)


@pytest.fixture(scope="module")
def short(models, example):
    return crop_head(models, example("short-dark"))


def test_a_single_hair_on_the_cheek_goes_and_a_mole_stays(short):
    skin = erode(among(short.labels, Label.SKIN), 3) * (beside_eyes(short.landmarks, CPU) > 8)
    row = canvas.CENTRE[1] + 12
    columns = skin[0, 0, row].nonzero()[:, 0]
    column = int(columns[columns < canvas.CENTRE[0]].max())
    strand = ((X - column).abs() < 0.6) * (row + 10 > Y) * (ear_top(short.landmarks) - 30 < Y)
    mole = (X - canvas.CENTRE[0] - 32).hypot(Y - row - 30) < 1.5
    marked = replace(short, image=short.image * (1 - 0.7 * (strand | mole)))
    lower = (strand * (row - 8 < Y)).float()
    assert (
        mean_within(old_hair(Memory(0), short, False), lower)
        < 0.2
        < 0.8
        < mean_within(old_hair(Memory(0), marked, False), lower)
    )
    assert not (old_hair(Memory(0), marked, False) * mole).any()


def test_hair_behind_the_neck_leaves_the_neck_alone(short):
    neck = among(short.labels, Label.NECK) * (Y < canvas.TOP + 235) * (Y > canvas.TOP + 205)
    behind = dilate(neck, 14) * among(short.labels, Label.BACKGROUND) * (Y < canvas.TOP + 235)
    image, labels = short.image.lerp(torch.zeros(()), behind), short.labels.masked_fill(behind > 0, Label.HAIR)
    removed = old_hair(Memory(0), replace(short, image=image, labels=labels, hair=short.hair.maximum(behind)), False)
    beside = neck * dilate(behind, 8) * erode(among(short.labels, Label.NECK, Label.SKIN), 4)
    assert beside.sum() > 20 and mean_within(removed, behind) > 0.95 and mean_within(removed, beside) < 0.15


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
