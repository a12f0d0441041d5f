"""Finishing with another model, for which pictures that are shifted, scaled, tinted and blurred stand in."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import HairError, Photo, crop_for_retouch, stitch_retouch
from hair_pipeline.imaging import affine
from hair_pipeline.imaging.filters import blur, dilate, erode, mean_within, resize, size_of
from hair_pipeline.imaging.matching import registered
from hair_pipeline.labels import Label, among
from hair_pipeline.previews import on_photo


@pytest.fixture(scope="module")
def crop(models, shortened):
    return crop_for_retouch(shortened.result, models, side=768)


def drifted(picture, across=1.0, down=1.0):
    size = round(picture.shape[2] * down), round(picture.shape[3] * across)
    moved = affine.pull(picture, affine.scaling(1.03 / across, 1.03 / down, -17.3, 6.6), size, "bicubic")
    return Photo((blur(moved, 0.8) * torch.tensor([0.92, 0.85, 0.75]).view(1, 3, 1, 1) + 0.05).clamp(0, 1))


def in_crop(crop, picture):
    return affine.pull(picture, crop.to_photo, size_of(crop.mask))


def test_the_mask_is_strong_on_what_was_made_up_and_zero_on_the_face(crop, shortened):
    assert all(side % 64 == 0 for side in size_of(crop.image))
    assert crop.mask.numel() == pytest.approx(768**2, rel=0.15)
    head, result = crop.head, shortened.result
    parts = erode(result.uncovered, 12), erode(result.hair, 20), on_photo(head, among(head.labels, Label.FEATURE))
    made_up, hair, features = (float(mean_within(crop.mask, in_crop(crop, part))) for part in parts)
    assert made_up > 0.9 and 0.2 < hair < 0.5 and features < 0.005


@pytest.mark.parametrize("scale", [(1, 1), (0.7, 0.8)])
def test_drift_is_undone_and_the_face_comes_back_exactly(models, crop, scale):
    head = crop.head
    result = stitch_retouch(crop, drifted(crop.image, *scale), models)
    face = on_photo(head, among(head.labels, Label.FEATURE)) > 0.99
    assert not ((result.photo.pixels != head.photo.pixels) & face).any()

    def off(rows, columns):
        apart = blur(result.photo.pixels.roll((rows, columns), (2, 3)) - head.photo.pixels, 1).abs()
        return mean_within(apart, erode(result.hair, 4)).mean()

    assert off(0, 0) < min(0.015, off(1, 0), off(-1, 0), off(0, 1), off(0, -1))


def test_a_haircut_that_a_model_made_by_itself_is_taken_from_its_whole_picture(models, run):
    photo, wanted = run.source.head.photo, run.result
    crop = crop_for_retouch(photo, models)
    assert mean_within(crop.mask, in_crop(crop, on_photo(crop.head, erode(crop.head.hair.round(), 6)))) > 0.9
    result = stitch_retouch(crop, drifted(wanted.photo.pixels, 0.9, 0.9), models)
    assert mean_within(blur(result.photo.pixels - wanted.photo.pixels, 1).abs(), erode(wanted.hair, 4)).mean() < 0.03
    far = dilate(wanted.hair.maximum(wanted.uncovered), 70) == 0
    assert far.any() and not ((result.photo.pixels != photo.pixels) & far).any()


def test_a_picture_without_a_face_is_refused(models, crop):
    with pytest.raises(HairError, match="retouched picture"):
        stitch_retouch(crop, Photo(torch.zeros(1, 3, 300, 300)), models)


@settings(max_examples=10)
@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0.98, 1.02), st.floats(0.6, 1.2))
def test_registering_finds_a_map_whatever_was_redrawn(left, top, zoom, gain):
    picture = resize(torch.rand(1, 3, 30, 30, generator=torch.Generator().manual_seed(0)), (200, 200), sharp=True)
    true = affine.scaling(zoom, zoom, 20 + left, 20 + top)
    wanted = gain * affine.pull(picture, true, (160, 160))
    wanted[..., :50, :70] = 0.2
    found = registered(picture, affine.scaling(1, 1, 20, 20), wanted, torch.ones(1, 1, 160, 160))
    corners = torch.tensor([[0.0, 0], [160, 0], [0, 160], [160, 160]])
    assert (affine.move(found, corners) - affine.move(true, corners)).abs().max() < 0.3
