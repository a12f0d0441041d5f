"""A photo with a transparent background: its alpha follows the hair."""

import pytest
import torch
from measures import difference

from hair_pipeline import Options, Photo, run_stages, transfer
from hair_pipeline.imaging.filters import blur, dilate, erode, fill, mean_within
from hair_pipeline.labels import Label, among
from hair_pipeline.previews import on_photo

FAST = Options("fast")


def cut_out(head, under):
    """The head's person, with the picture or level `under` wherever the photo is wholly transparent."""
    person = fill(1 - among(head.labels, Label.BACKGROUND), erode(head.inside, 2))
    alpha = blur((on_photo(head, person) > 0.5).float(), 1.5).mul(255).round() / 255
    return Photo(head.photo.pixels.where(alpha > 0, under), alpha)


@pytest.fixture(scope="module")
def grown(models, run):
    source = cut_out(run.source.head, 0)
    return source, run_stages(models, source, run.reference, FAST).result


def test_new_hair_is_not_clipped_and_has_no_fringe(grown, run):
    source, result = grown
    alpha, air = result.photo.alpha, erode((source.alpha == 0).float(), 4)
    assert (result.hair * air).sum() > 5000
    assert difference(alpha, result.hair, air * dilate(result.hair, 8)) < 0.01
    assert not (alpha * air * (dilate(result.hair, 20) == 0)).any()
    assert (alpha[erode(source.alpha, 4) * (result.uncovered == 0) == 1] > 0.99).all()
    # Thin hair has its own colour, with nothing of black or of the canvas's grey: as much as in an opaque photo.
    edge, backdrop = air * (alpha > 0.2) * (alpha < 0.6), run.source.head.photo.pixels
    ours = mean_within(result.photo.pixels * alpha, edge) / mean_within(alpha, edge)
    thin = air * (run.result.hair > 0.2) * (run.result.hair < 0.6)
    theirs = mean_within(run.result.photo.pixels - backdrop * (1 - run.result.hair), thin)
    assert (ours - theirs / mean_within(run.result.hair, thin)).abs().max() < 0.025


def test_what_lies_under_the_transparency_changes_nothing(models, grown, run, example):
    source, wanted = cut_out(run.source.head, example("curly").pixels.roll(330, 3)), grown[1].photo
    found = run_stages(models, source, run.reference, FAST).result.photo
    assert torch.equal(found.alpha, wanted.alpha)
    assert ((found.pixels - wanted.pixels) * found.alpha).abs().max() < 1 / 255


def test_the_old_hairs_silhouette_goes_and_the_body_stays_whole(models, run):
    source = cut_out(run.reference.head, 1)
    ours = run_stages(models, source, run.source, FAST)
    head, alpha, pixels = ours.source.head, ours.result.photo.alpha, ours.result.photo.pixels
    bared = (on_photo(head, head.hair) > 0.5) * (dilate(ours.result.hair, 6) < 0.01)
    air = on_photo(head, among(ours.objective.amodal, Label.BACKGROUND))
    gone, body = bared * erode(air, 8), bared * erode(1 - air, 8)
    assert gone.sum() > 5000 and body.sum() > 1000
    assert mean_within(alpha, gone) < 0.01 and mean_within(alpha, body) > 0.99
    assert alpha[..., -3:, :][body[..., -3:, :] > 0].min() > 0.9  # right down to the frame
    # The painted outline of the neck keeps the colour of skin.
    neck = on_photo(head, among(ours.objective.amodal, Label.NECK))
    edge = bared * dilate(neck, 4) * (alpha > 0.1) * (alpha < 0.7)
    outer, inner = (mean_within(pixels, part).flatten() for part in (edge, erode(neck, 4) * dilate(edge, 12)))
    assert edge.sum() > 50 and outer[0] - outer[2] > 0.75 * (inner[0] - inner[2])


def test_a_new_colour_keeps_the_alpha(models, grown):
    source = grown[0]
    result = transfer(source, source, models, preset="fast", take="colour", colour=(0.1, 0.2, 0.7))
    assert torch.equal(result.photo.alpha, source.alpha)
    red, _, blue = mean_within(result.photo.pixels, result.hair * source.alpha).flatten()
    assert blue > red + 0.3
