"""New hair leaves the reference's light behind, and takes the source's."""

from dataclasses import replace

import pytest
import torch

from hair_pipeline import Options, Photo, canvas, run_stages
from hair_pipeline.hair.attributes import firm_hair
from hair_pipeline.hair.foreign import foreign_matter
from hair_pipeline.hair.light import relight
from hair_pipeline.imaging.colour import hazy
from hair_pipeline.imaging.filters import blur, erode, mean_within
from hair_pipeline.labels import FLESH, among
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.values import Light

LIGHTS = {"candle": (0.8, 0.64, 0.45), "dusk": (0.5, 0.58, 0.72)}


def under(photo, light):
    return Photo(photo.pixels * torch.tensor(LIGHTS[light]).view(1, 3, 1, 1))


def colour(run):
    return mean_within(run.result.photo.pixels, erode((run.result.hair > 0.9).float(), 4)).flatten().log()


def rightward(result):
    """The logarithm of how much brighter the hair's right half is."""
    halves = zip(result.photo.pixels.chunk(2, 3), (result.hair > 0.9).float().chunk(2, 3), strict=True)
    left, right = (mean_within(*half).mean().log() for half in halves)
    return right - left


@pytest.mark.parametrize("light", LIGHTS)
def test_the_hair_follows_the_sources_light_and_not_the_references(models, run, light):
    change, options = torch.tensor(LIGHTS[light]).log(), Options("fast")
    ours = run_stages(models, under(run.source.head.photo, light), run.reference, options)
    theirs = run_stages(models, run.source, under(run.reference.head.photo, light), options)
    assert (colour(ours) - colour(run) - change).norm() < 0.35 * change.norm()
    assert (colour(theirs) - colour(run)).norm() < 0.35 * change.norm()


@pytest.mark.parametrize("side", [-1, 1])
def test_the_hair_is_brighter_on_the_side_that_the_light_comes_from(models, run, side):
    pixels = run.source.head.photo.pixels
    lit = Photo(pixels * (side * torch.linspace(-0.7, 0.7, pixels.shape[3]) - 0.5).exp().clamp_max(1))
    assert side * crop_head(models, lit).light.slope > 0.3
    result = run_stages(models, lit, run.reference, Options("fast")).result
    assert side * (rightward(result) - rightward(run.result)) > 0.25


def test_hair_that_was_crushed_to_black_gets_a_usual_level_and_fair_hair_keeps_its_own(run):
    light = replace(run.source.head.light, gain=torch.zeros(1, 3, 1, 1), black=torch.zeros(1, 3, 1, 1))
    crushed, fair = (
        relight(torch.full((1, 3, 64, 64), level), torch.ones(1, 1, 64, 64), 8, light, light, 1)
        for level in (0.04, 0.6)
    )
    assert 0.07 < crushed.mean() < 0.1 and fair.mean() == pytest.approx(0.6, abs=0.01)


def test_a_dark_sleeve_at_the_outline_is_not_taken_for_fair_hair(run):
    head = run.reference.head
    x, y = canvas.positions(canvas.SIZE, head.image.device).split(1, 1)
    hair = firm_hair(head)
    edge = x[hair * (y == 200.5) > 0].min()
    sleeve = ((x - edge).hypot((y - 200) / 2) < 9) * hair
    tone, foreign = foreign_matter(head.image * (1 - 0.9 * sleeve), head)
    assert mean_within(foreign, erode(sleeve, 2)) > 0.9 and mean_within(foreign, erode(hair, 8) * (x > 280)) < 0.05
    assert mean_within(tone, sleeve).mean() > 0.7 * mean_within(head.image, sleeve).mean()


def test_dark_skin_is_not_dim_light(models, run):
    head = run.source.head
    skin = on_photo(head, blur(among(head.labels, *FLESH), 1))
    darker = Photo(head.photo.pixels * (-0.4 * skin).exp())
    assert (crop_head(models, darker).light.gain - head.light.gain).abs().max() < 0.15


def test_new_hair_is_no_blacker_than_a_hazy_photo(models, shortened):
    haze = torch.tensor([0.26, 0.22, 0.18]).view(1, 3, 1, 1)
    faded = Photo(hazy(shortened.source.head.photo.pixels, haze))
    result = run_stages(models, faded, shortened.reference, Options("fast")).result
    darkest = [
        one.photo.pixels.mean(1, keepdim=True)[erode((one.hair > 0.9).float(), 4) > 0].quantile(0.05)
        for one in (shortened.result, result)
    ]
    assert darkest[0] < 0.12 and darkest[1] > 0.16


def test_a_lamp_that_would_explain_all_of_a_brown_leaves_some_and_does_not_touch_copper():
    plain = Light(torch.zeros(1, 3, 1, 1), torch.zeros(1, 3, 1, 1), *torch.ones(3, 1, 1, 1, 1))
    warm = replace(plain, gain=torch.tensor([0.15, 0, -0.15]).view(1, 3, 1, 1))

    def unlit(*rgb):
        hair = torch.tensor(rgb).view(1, 3, 1, 1).expand(-1, -1, 64, 64) * warm.gain.exp()
        return relight(hair, torch.ones(1, 1, 64, 64), 8, warm, plain, 1).mean((0, 2, 3))

    assert unlit(0.25, 0.25, 0.25)[0] > 1.1 * unlit(0.25, 0.25, 0.25)[2]
    assert unlit(0.6, 0.35, 0.2).tolist() == pytest.approx([0.6, 0.35, 0.2], abs=0.01)
