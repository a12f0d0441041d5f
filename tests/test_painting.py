"""What is made up where the old hair was."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import canvas
from hair_pipeline.hair.enlarging import enlarged
from hair_pipeline.hair.hairline import hairline
from hair_pipeline.hair.parsing import amodal_labels, with_brows
from hair_pipeline.hair.strands import speckle
from hair_pipeline.imaging.filters import blur, dilate, mean_within
from hair_pipeline.labels import Label, among
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.values import Objective, Patches, Plate
from hair_pipeline.window import CROP

CPU = torch.device("cpu")
X, Y = canvas.positions(canvas.SIZE, CPU).split(1, 1)


@pytest.fixture(scope="module")
def short(models, example):
    return crop_head(models, example("short-dark"))


@settings(max_examples=25)
@given(st.floats(0.05, 0.5), st.floats(0.3, 0.9), st.integers(0, 99))
def test_a_hairline_laid_on_its_own_skin_gives_the_photo_back(dark, light, seed):
    rows = torch.arange(64.0).view(1, 1, -1, 1).expand(1, 1, 64, 64)
    hair = (rows < 30).float()
    front, skin = (torch.full((1, 3, 64, 64), level) for level in (dark, light))
    image = skin.lerp(front, blur(hair, 2)) * (1 - 0.2 * hair * speckle((64, 64), 1, seed, CPU).abs().clamp_max(2))
    labels = torch.where(hair > 0, Label.HAIR, Label.SKIN).byte()
    line = hairline(image, image, front, labels, hair, torch.ones_like(hair))
    assert (skin.lerp(line.colour, line.alpha) - image).abs().mean() < 0.01
    assert line.alpha[..., :12, :].min() > 0.97 and not line.alpha[..., 40:, :].any()


def test_a_brow_under_a_fringe_is_drawn_where_it_was(short):
    brows = among(short.labels, Label.BROW)
    covered = short.labels.masked_fill(dilate(brows, 8) > 0, Label.HAIR)
    drawn = among(with_brows(short.amodal.masked_fill(brows > 0, Label.SKIN), covered, short.landmarks), Label.BROW)
    assert mean_within(drawn, brows) > 0.5 and mean_within(dilate(brows, 4), drawn) > 0.85
    assert with_brows(short.amodal, short.labels, short.landmarks).equal(short.amodal)


def test_an_ear_that_shows_only_its_lobe_is_guessed_at_life_size(models, example):
    head = crop_head(models, example("turned"))
    ear = among(head.amodal, Label.EAR)
    lobe = (Y * ear).max() - 14
    labels = head.labels.masked_fill(
        dilate(ear, 25) * (lobe > Y) * (1 - among(head.labels, Label.FEATURE)) > 0, Label.HAIR
    )
    guess = among(amodal_labels(models.layout, labels, head.inside, head.landmarks, head.shoulders), Label.EAR)
    assert 40 < max(int(side.amax(3).sum()) for side in guess.chunk(2, 3)) < 70


@settings(max_examples=10)
@given(st.floats(-0.4, 0.4))
def test_a_painted_outline_is_enlarged_straight_and_crisp(short, slope):
    body = slope * (Y - 224) + 280 > X
    labels, cover = torch.where(body, Label.NECK, Label.BACKGROUND).byte(), torch.ones_like(X)
    objective = Objective(short, labels, labels, labels, 0 * cover, cover, 0 * cover)
    unpatched = Patches(canvas.positions(canvas.SIZE, CPU), 0 * cover, 0 * cover)
    plate = Plate(body.float().expand(1, 3, -1, -1), cover, cover, 0 * cover, unpatched)
    picture = enlarged(plate, objective, CROP, 32)[0, 0, 100:-100]
    assert ((picture > 0.1) & (picture < 0.9)).sum(1).max() <= 7
    assert (picture.sum(1)[8:] - picture.sum(1)[:-8] - 8 * slope).abs().mean() < 0.6
