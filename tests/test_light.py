"""New hair leaves the reference's light behind, and takes the source's."""

import pytest
import torch

from hair_pipeline import Options, Photo, run_stages
from hair_pipeline.imaging.filters import blur, erode, mean_within
from hair_pipeline.labels import FLESH, among
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head

LIGHTS = {"candle": (0.8, 0.64, 0.45), "dusk": (0.5, 0.58, 0.72)}


def under(photo, light):
    return Photo(photo.pixels * torch.tensor(LIGHTS[light]).view(1, 3, 1, 1))


def colour(run):
    return mean_within(run.result.photo.pixels, erode((run.result.hair > 0.9).float(), 4)).flatten().log()


@pytest.mark.parametrize("light", LIGHTS)
def test_the_hair_follows_the_sources_light_and_not_the_references(models, run, light):
    change, options = torch.tensor(LIGHTS[light]).log(), Options("fast")
    ours = run_stages(models, under(run.source.head.photo, light), run.reference, options)
    theirs = run_stages(models, run.source, under(run.reference.head.photo, light), options)
    assert (colour(ours) - colour(run) - change).norm() < 0.35 * change.norm()
    assert (colour(theirs) - colour(run)).norm() < 0.35 * change.norm()


@pytest.mark.parametrize("side", [-1, 1])
def test_the_meter_finds_the_side_that_the_light_comes_from(models, run, side):
    pixels = run.source.head.photo.pixels
    lit = Photo(pixels * (side * torch.linspace(-0.7, 0.7, pixels.shape[3]) - 0.5).exp().clamp_max(1))
    assert side * crop_head(models, lit).light.slope > 0.3


def test_dark_skin_is_not_dim_light(models, run):
    head = run.source.head
    skin = on_photo(head, blur(among(head.labels, *FLESH), 1))
    darker = Photo(head.photo.pixels * (-0.4 * skin).exp())
    assert (crop_head(models, darker).light.gain - head.light.gain).abs().max() < 0.15
