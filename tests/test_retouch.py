"""What is made up where the old hair was, and the generator's redrawing of it."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import PRESETS, Options, canvas, run_stages
from hair_pipeline.hair.carry import carry, hair_window
from hair_pipeline.hair.hairline import hairline
from hair_pipeline.hair.plate import enlarged
from hair_pipeline.hair.strands import speckle
from hair_pipeline.hair.tone import without_sheen
from hair_pipeline.imaging.filters import blur, grow, mean_within, resize, shrink
from hair_pipeline.labels import Label, among
from hair_pipeline.photo.crop import crop_head, lift
from hair_pipeline.photo.frame import head_pose
from hair_pipeline.photo.parsing import see_beneath, with_brim, with_brows
from hair_pipeline.values import Objective, Plate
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
    assert ((skin * (1 - line.shade)).lerp(line.colour, line.alpha) - image).abs().mean() < 0.01
    assert line.alpha[..., :12, :].min() > 0.97 and not line.alpha[..., 40:, :].any()


def test_sheen_is_taken_off_a_tone_but_fair_hair_stays_fair():
    alpha = torch.ones(1, 1, 8, 8)
    colour = torch.tensor([0.1] * 4 + [0.5] * 4).expand(1, 3, 8, 8)
    assert without_sheen(torch.tensor(0.25), colour, alpha).max() < 0.14
    assert without_sheen(torch.tensor(0.7), colour, alpha).min() > 0.55


def test_a_brow_under_a_fringe_is_drawn_where_it_was(short):
    brows = among(short.labels, Label.BROW)
    covered = short.labels.masked_fill(grow(brows, 8) > 0, Label.HAIR)
    drawn = among(with_brows(short.beneath.masked_fill(brows > 0, Label.SKIN), covered, short.landmarks), Label.BROW)
    assert mean_within(drawn, brows) > 0.5 and mean_within(grow(brows, 4), drawn) > 0.85
    assert with_brows(short.beneath, short.labels, short.landmarks).equal(short.beneath)


def test_an_ear_that_shows_only_its_lobe_is_guessed_at_life_size(models, example):
    head = crop_head(models, example("turned"))
    ear = among(head.beneath, Label.EAR)
    lobe = (Y * ear).max() - 14
    labels = head.labels.masked_fill(
        grow(ear, 25) * (lobe > Y) * (1 - among(head.labels, Label.FEATURE)) > 0, Label.HAIR
    )
    guess = among(see_beneath(models.layout, labels, head.inside, head_pose(head.landmarks)[None]), Label.EAR)
    assert 40 < max(int(side.amax(3).sum()) for side in guess.chunk(2, 3)) < 70


def test_a_brim_behind_the_neck_goes_with_its_hat(short):
    brim = ((X - 205).abs() < 8) & ((Y - 285).abs() < 12)
    labels = short.labels.masked_fill(brim, Label.CLOTHES)
    capped = with_brim(labels.masked_fill(labels == Label.HAIR, Label.HAT))
    assert (capped[brim] == Label.HAT).all() and capped[..., 340:, :].equal(labels[..., 340:, :])
    assert with_brim(labels).equal(labels)


@settings(max_examples=10)
@given(st.floats(-0.4, 0.4))
def test_a_painted_outline_is_enlarged_straight_and_crisp(short, slope):
    body = slope * (Y - 224) + 280 > X
    labels, cover = torch.where(body, Label.NECK, Label.BACKGROUND).byte(), torch.ones_like(X)
    objective = Objective(short, labels, labels, labels, 0 * cover, cover, 0 * cover)
    picture = enlarged(Plate(body.float().expand(1, 3, -1, -1), cover), objective, CROP, 32)[0, 0, 100:-100]
    assert ((picture > 0.1) & (picture < 0.9)).sum(1).max() <= 7
    assert (picture.sum(1)[8:] - picture.sum(1)[:-8] - 8 * slope).abs().mean() < 0.6


def test_retouching_redraws_painted_skin_and_leaves_the_face_and_the_real_hair(models, example, monkeypatch):
    monkeypatch.setattr("hair_pipeline.stages.retouch._FIRST_GUESS", PRESETS["balanced"].embed)
    fast = PRESETS["fast"]
    plain = run_stages(models, example("long-dark"), example("short-dark"), Options(fast))
    preset = replace(fast, blend=replace(fast.blend, retouch_steps=3))
    redrawn = run_stages(models, plain.source, plain.reference, Options(preset))
    head, objective = plain.source.head, plain.objective
    before, after = (lift(run.result.photo.pixels, head.to_photo, CPU)[0] for run in (plain, redrawn))
    change = (after - before).abs().mean(1, keepdim=True)
    painted = objective.uncovered * among(objective.beneath, Label.SKIN, Label.EAR)
    assert 0.01 < mean_within(change, painted) < 0.1
    assert mean_within((after - before).mean(1, keepdim=True), painted).abs() < 0.03
    seen = carry(plain.aligned.head, plain.aligned.warp, objective, hair_window(objective), 12).seen
    shown = shrink((seen * objective.hair > 0.9).float(), 8)
    kept = (among(head.labels, Label.FEATURE), shown, 1 - canvas.crop_mask(CPU))
    changes = [float(mean_within(change, part)) for part in kept]
    assert shown.sum() > 500 and max(changes) < 1e-3, changes
    assert resize(redrawn.result.uncovered, (8, 8)).sum() >= resize(plain.result.uncovered, (8, 8)).sum()
