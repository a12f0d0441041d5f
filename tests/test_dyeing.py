"""Each control of a dye does what it says, and only to hair."""

import pytest
import torch

from hair_pipeline import SHADES, Dyeing, HairError, Photo, examples, read_photo, shade, transfer
from hair_pipeline.cli import main
from hair_pipeline.hair.dyeing import Dye, roots_of
from hair_pipeline.imaging.filters import dilate, erode, mean_within
from hair_pipeline.labels import Label, among
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head


@pytest.fixture(scope="module")
def dyed(models, run):
    """A function to the pixels of the long fair hair's photo, dyed."""

    def pixels(name, **dyeing):
        options = {"take": "colour", "colour": shade(name), "dyeing": Dyeing(**dyeing)}
        return transfer(run.reference, run.reference, models, **options).photo.pixels

    return pixels


@pytest.fixture(scope="module")
def head(run):
    return run.reference.head


def inner(head):
    return on_photo(head, erode(head.hair.round(), 5))


def test_every_shade_gets_shadows_and_highlights(models):
    for name in SHADES:
        rgb = torch.tensor(shade(name)).view(1, 3, 1, 1)
        levels = Dye.plain(models.swatch, rgb).ramp.mean(0)
        assert (levels.diff() > 0).all() and levels[1] < rgb.mean() - 0.02 and levels[-2] > rgb.mean() + 0.05
    assert shade("Ash-Blond") == shade("ash blonde") and shade("plaid") is None


@pytest.mark.parametrize("name", ["jet black", "copper", "platinum"])
def test_a_shade_is_the_hairs_mean_and_the_face_keeps_its_pixels(dyed, head, name):
    pixels, wanted = dyed(name), torch.tensor(shade(name)) * head.light.gain.exp().clamp_max(1).flatten()
    assert (mean_within(pixels, inner(head)).flatten() - wanted).abs().max() < 0.04
    spared = among(head.labels, Label.FEATURE, Label.SKIN) * (1 - dilate(head.hair.round(), 20))
    assert mean_within((pixels - head.photo.pixels).abs(), on_photo(head, spared)).max() < 1e-4


def test_strength_and_mask_say_how_much_takes_and_where(dyed, head):
    photo, full = head.photo.pixels, dyed("auburn")
    assert mean_within((dyed("auburn", strength=0.5) - (photo + full) / 2).abs(), inner(head)).max() < 0.01
    streak, third = dyed("auburn", mask=torch.tensor([[[[1.0] * 8 + [0] * 8]]])), photo.shape[3] // 3
    assert (streak - full)[..., :third].abs().max() < 0.01 and torch.equal(streak[..., -third:], photo[..., -third:])


def test_roots_are_on_top_and_leave_the_lengths(dyed, head):
    darker, roots = dyed("platinum") - dyed("platinum", roots=shade("espresso")), on_photo(head, roots_of(head))
    assert mean_within(darker, inner(head) * (roots > 0.9)).mean() > 0.3
    assert mean_within(darker.abs(), inner(head) * (roots == 0)).max() < 1e-3


def test_a_strength_out_of_range_is_refused():
    with pytest.raises(HairError, match="from 0 to 1"):
        Dyeing(strength=2)


def test_the_command_knows_shades(dyed, tmp_path):
    given = ["run", str(examples.path("long-blonde")), "-o", str(tmp_path / "out.png"), "--device", "cpu"]
    assert main([*given, "--color", "ash-brown", "--roots", "espresso", "--color-strength", "0.8"]) == 0
    wanted = dyed("ash brown", roots=shade("espresso"), strength=0.8)
    assert (read_photo(tmp_path / "out.png").pixels - wanted).abs().max() < 0.01
    with pytest.raises(SystemExit):
        main([*given, "--bald", "--roots", "espresso"])


def test_a_colour_photo_gives_its_roots_and_ends(models, dyed, head, example):
    rooted, dark = Photo(dyed("platinum", roots=shade("espresso"))), example("long-dark")
    result, other = transfer(dark, dark, models, preset="fast", take="colour", colour=rooted), crop_head(models, dark)
    roots = on_photo(other, roots_of(other))
    top, ends = (mean_within(result.photo.pixels, inner(other) * part).mean() for part in (roots > 0.9, roots == 0))
    assert ends - top > 0.12
