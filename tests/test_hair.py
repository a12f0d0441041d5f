"""Strands, and what is done to hair's own pixels."""

import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import PRESETS, Options, canvas, run_stages
from hair_pipeline.hair.attributes import firm_hair
from hair_pipeline.hair.haze import haze, without_backdrop
from hair_pipeline.hair.plate import paint_plate
from hair_pipeline.hair.strands import comb, fibres, grain, heading, speckle
from hair_pipeline.imaging.filters import blur, dilate, erode, mean_within
from hair_pipeline.imaging.regions import joined
from hair_pipeline.labels import Label, among
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.stages.inpaint import inpaint

ANGLES = st.floats(0, math.pi)
CPU = torch.device("cpu")
WHOLE = torch.ones(1, 1, 96, 96)


def way(angle):
    return torch.tensor([math.cos(angle), math.sin(angle)]).view(1, 2, 1, 1) * WHOLE


@settings(max_examples=20)
@given(ANGLES, st.integers(0, 99))
def test_drawn_strands_are_found_to_run_the_way_they_were_drawn(angle, seed):
    strands = fibres(way(angle), 30, 1.5, seed)
    along = (heading(grain(strands, WHOLE)) * way(angle)).sum(1).abs()
    assert along[..., 20:-20, 20:-20].mean() > 0.97
    assert strands.std() == pytest.approx(1, abs=0.2)


@settings(max_examples=20)
@given(ANGLES, st.floats(10, 40))
def test_combing_keeps_lines_along_the_comb_and_wipes_those_across_it(angle, length):
    x, y = torch.meshgrid(torch.arange(96.0), torch.arange(96.0), indexing="xy")
    lines = (0.6 * (y * math.cos(angle) - x * math.sin(angle))).sin()[None, None]
    kept, wiped = (comb(lines, way(a), length)[..., 22:-22, 22:-22].std() for a in (angle, angle + math.pi / 2))
    assert kept > 0.55 and wiped < 0.25


@given(st.integers(0, 999))
def test_joined_parts_hold_a_seed_and_touch_nothing_that_is_left_out(seed):
    mask, seeds = (speckle((96, 96), 6, seed, CPU) > 0.6).float(), (speckle((96, 96), 1, seed + 1, CPU) > 2.8).float()
    kept = joined(mask, seeds)
    assert (kept <= mask).all() and (kept >= mask * seeds).all()
    assert not (dilate(kept, 1) * (mask - kept)).any()


@pytest.fixture(scope="module")
def dark(models, example):
    return crop_head(models, example("long-dark"))


def test_smoke_over_dark_hair_is_measured_and_clear_hair_has_none(dark):
    hair, (across, height) = firm_hair(dark), canvas.positions(canvas.SIZE, CPU).split(1, 1)
    smoke = 0.6 * ((height - 270) / 40).clamp(0, 1) * (across > canvas.CENTRE[0])
    assert not haze(dark.image, hair).any()
    found = haze(dark.image.lerp(torch.ones(()), smoke), hair)
    assert mean_within(found, hair * (smoke > 0.59)) > 0.4 > 0.05 > mean_within(found, hair * (height < 240))


def test_backdrop_that_the_parser_took_for_hair_is_dropped(dark):
    extra = dilate(firm_hair(dark), 16) * erode(among(dark.labels, Label.BACKGROUND), 3) * dark.inside
    hair = dark.hair.maximum(dilate(extra, 3))
    kept = (without_backdrop(hair, dark.labels.masked_fill(hair > 0.5, Label.HAIR), dark.image) > 0.5).float()
    assert mean_within(kept, extra) < 0.3 and mean_within(kept, erode(firm_hair(dark), 5)) > 0.98


def test_hair_below_the_canvas_is_removed_too(models, example, long_haired):
    run = run_stages(models, long_haired, example("short-dark"), Options("fast"))
    low = slice(1120, 1300)
    before, after = (photo.pixels[..., low, :].mean(1, keepdim=True) for photo in (long_haired, run.result.photo))
    hair = erode((before < 0.2).float(), 10)
    assert hair.sum() > 2000
    assert mean_within(run.result.uncovered[..., low, :], hair) > 0.9 and mean_within(after - before, hair) > 0.1


def test_long_hair_ends_before_the_canvas_does(models, example, long_haired):
    hair = run_stages(models, example("short-dark"), long_haired, Options("fast")).objective.hair
    assert hair[..., 460, :].sum() > 40 and hair[..., -8:, :].max() < 0.1


def test_inpainting_restores_hidden_skin_better_than_the_painter_alone(models, example):
    run = run_stages(models, example("grey-crop"), example("short-dark"), Options("fast", skip=frozenset({"inpaint"})))
    head, height = run.source.head, canvas.positions(canvas.SIZE, CPU)[:, 1:]
    hidden = among(head.labels, Label.SKIN, Label.BROW) * (height < 200)
    objective = replace(run.objective, removed=run.objective.removed.maximum(blur(hidden, 1)))
    plates = inpaint(run.source, objective, PRESETS["balanced"].inpaint).plate, paint_plate(objective)
    ours, alone = (mean_within((plate.image - head.image).abs(), erode(hidden, 2)).mean() for plate in plates)
    assert ours < 0.9 * alone
