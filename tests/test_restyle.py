"""Each change to one's own hair does what it says, and no more."""

import pytest
import torch

from hair_pipeline import HairError, Photo, Restyle, examples, read_photo, restyle
from hair_pipeline.cli import main
from hair_pipeline.imaging.filters import dilate, erode
from hair_pipeline.labels import Label, among
from hair_pipeline.previews import on_photo
from hair_pipeline.restyling import NO_HAIR, TOO_SHORT
from hair_pipeline.stages.crop import crop_head


@pytest.fixture(scope="module")
def head(run):
    return run.reference.head


def restyled(models, head, **change):
    """The result, its hair as the parser sees it, and the mask of the pixels that changed."""
    result = restyle(head.photo, Restyle(**change), models, preset="fast")
    changed = (result.photo.pixels != head.photo.pixels).any(1, keepdim=True)
    assert not (changed & (on_photo(head, erode(among(head.labels, Label.FEATURE), 2)) > 0.5)).float().mean() > 0.002
    return result, (crop_head(models, result.photo).hair > 0.5).float(), changed


def lowest(hair):
    return int((hair[0, 0].sum(1) > 12).nonzero().max())


def test_a_trim_takes_off_its_centimetres_and_leaves_the_rest(models, head):
    result, hair, changed = restyled(models, head, shorten=6)
    assert lowest(head.hair > 0.5) - lowest(hair) == pytest.approx(60, abs=18)
    above = torch.ones_like(hair)
    above[..., lowest(hair) - 90 :, :] = 0
    assert not (changed & (on_photo(head, above) > 0.5)).any() and result.uncovered.any()


def test_a_trim_stops_at_the_ears_and_says_so(models, head):
    result, hair, _ = restyled(models, head, shorten=50)
    assert TOO_SHORT in result.notes and hair.sum() > 0.3 * head.hair.sum()


def test_a_trim_leaves_a_knot_that_rises_above_the_canvas(models, shared_data):
    photo = read_photo(shared_data / "everyday" / "messy-top-knot.jpg")
    result, top = restyle(photo, Restyle(shorten=3), models), photo.size[0] // 4
    assert torch.equal(result.photo.pixels[..., :top, :], photo.pixels[..., :top, :])
    assert not result.uncovered[..., :top, :].any()


@pytest.mark.parametrize(("volume", "low", "high"), [(0.6, 0.55, 0.92), (1.5, 1.08, 1.6)])
def test_volume_changes_the_hairs_area(models, head, volume, low, high):
    _, hair, changed = restyled(models, head, volume=volume)
    assert low < hair.sum() / (head.hair > 0.5).sum() < high
    assert not (changed & (on_photo(head, 1 - dilate(hair.maximum(head.hair.round()), 80)) > 0.5)).any()


def test_bald_leaves_no_hair_and_nothing_more_to_change(models, head):
    result, hair, _ = restyled(models, head, bald=True)
    assert hair.sum() < 0.03 * head.hair.sum() and not result.hair.any()
    again = restyle(result.photo, Restyle(volume=2), models)
    assert again.photo is result.photo and again.notes == (NO_HAIR,)


def test_the_parting_changes_sides(models, head):
    own = (head.hair > 0.5).float()
    _, hair, _ = restyled(models, head, flip_parting=True)
    assert (hair - own.flip(3)).abs().sum() < 0.7 * (hair - own).abs().sum()


def test_a_cut_out_stays_one(models, head):
    alpha = on_photo(head, 1 - among(head.labels, Label.BACKGROUND))
    result = restyle(Photo(head.photo.pixels, alpha), Restyle(volume=1.5), models)
    assert result.photo.alpha.sum() > 1.03 * alpha.sum() and result.photo.alpha[..., :8, :8].max() == 0


@pytest.mark.parametrize("change", [{"shorten": -1}, {"shorten": float("nan")}, {"volume": 0}, {"volume": 9}])
def test_a_change_out_of_range_is_refused(change):
    with pytest.raises(HairError, match=" to "):
        Restyle(**change)


def test_the_command_needs_no_reference(models, head, tmp_path):
    given = ["run", str(examples.path("long-blonde")), "-o", str(tmp_path / "out.png"), "--device", "cpu"]
    assert main([*given, "--shorten", "6", "--volume", "1.2"]) == 0
    wanted = restyle(head.photo, Restyle(6, 1.2), models).photo.pixels
    assert (read_photo(tmp_path / "out.png").pixels - wanted).abs().max() < 0.01
    with pytest.raises(SystemExit):
        main([*given, "--bald", "--stages", str(tmp_path)])
