"""A change to part of a haircut leaves the rest of the person's hair as it is."""

import pytest
import torch

from hair_pipeline import Options, Shape, canvas, run_stages, shade
from hair_pipeline.hair.zones import forehead
from hair_pipeline.imaging.filters import dilate, erode, mean_within
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.stages.objective import NO_FRINGE, objective_mask


@pytest.fixture(scope="module")
def source(run):
    """Long fair hair, with a bare forehead."""
    return run.reference


def changed(head, result, where):
    """The share of a map's pixels."""
    return float(mean_within((result.photo.pixels != head.photo.pixels).any(1, keepdim=True), on_photo(head, where)))


def below(height):
    return (canvas.positions(canvas.SIZE, torch.device("cpu"))[:, 1:] > height).float()


def test_a_fringe_covers_the_forehead_in_the_persons_own_colour(models, source, example):
    head, result = source.head, run_stages(models, source, example("fringe"), Options("fast", take="fringe")).result
    hair, brow = crop_head(models, result.photo).hair, forehead(head)
    assert mean_within(hair, brow) > mean_within(head.hair, brow) + 0.3 and NO_FRINGE not in result.notes
    own = mean_within(head.photo.pixels, on_photo(head, erode(head.hair.round(), 4)))
    assert (mean_within(result.photo.pixels, (result.hair > 0.9).float()) - own).abs().max() < 0.12
    assert changed(head, result, below(canvas.CENTRE[1] + 70)) == 0 and not result.uncovered.any()


def test_a_reference_without_a_fringe_gets_a_note(models, run):
    assert NO_FRINGE in run_stages(models, run.source, run.reference, Options("fast", take="fringe")).result.notes


@pytest.fixture(scope="module")
def patch(source):
    return forehead(source.head) * (1 - below(float(source.head.landmarks[151, 1]) + 4))


def test_hair_that_is_painted_onto_ones_own_changes_nothing_far_from_it(models, source, patch):
    head, options = source.head, Options("fast", shape=Shape(on_photo(source.head, patch), "add"))
    result = run_stages(models, source, source, options).result
    assert mean_within(crop_head(models, result.photo).hair, patch) > mean_within(head.hair, patch) + 0.3
    assert changed(head, result, 1 - dilate(patch, 45)) == 0


def test_a_dye_beside_painted_hair_takes_on_all_of_it(models, source, patch):
    head = source.head
    options = Options("fast", colour=shade("espresso"), shape=Shape(on_photo(head, patch), "add"))
    pixels = run_stages(models, source, source, options).result.photo.pixels
    assert mean_within(pixels, on_photo(head, erode(head.hair.round(), 6) * below(canvas.CENTRE[1]))).max() < 0.3


def test_erasing_ones_own_hair_takes_its_loose_strands_too(models, source):
    objective = objective_mask(models, source, source, Shape(torch.ones(1, 1, 4, 4), "remove"))
    assert (objective.zone[objective.removed * source.head.inside > 0.5] > 0.99).all()
