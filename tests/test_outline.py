"""The new hair's outline: its ends, the ears under it, and the colour of its roots."""

from types import SimpleNamespace

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import canvas
from hair_pipeline.hair.ends import tapered
from hair_pipeline.hair.fitting import _over_ears
from hair_pipeline.hair.lighting import on_skin
from hair_pipeline.imaging.filters import mean_within, resize
from hair_pipeline.labels import Label
from hair_pipeline.networks.turner import SIZE
from hair_pipeline.window import WHOLE

X, Y = canvas.positions(canvas.SIZE, torch.device("cpu")).split(1, 1)
AIR = torch.zeros_like(X).byte()


@settings(max_examples=5)
@given(st.integers(360, 460), st.integers(0, 2**40))
def test_hanging_hair_ends_unevenly_at_its_length_and_keeps_its_sides(length, seed):
    hair = (((X - 180).abs() < 50) & (Y > 100) & (length > Y)).float()
    falling = torch.cat([1 + 0 * X, 0 * X], 1)
    alpha = tapered(hair, falling, torch.ones_like(X), AIR, WHOLE, seed)
    ends = 100 + alpha[0, 0, :, 150:210].sum(0)
    assert abs(ends.mean() - length) < 6 and 1 < ends.std() < 8
    assert (alpha - hair)[..., : length - 45, :].abs().max() < 0.01
    assert torch.equal(tapered(hair, falling, 0 * X, AIR, WHOLE, seed), hair)


def test_hair_covers_the_tip_of_an_ear_under_it_and_leaves_a_bare_ear():
    ear = ((X - 190) / 14).hypot((Y - 230) / 28) < 1
    source = SimpleNamespace(amodal=AIR.masked_fill(X > 200, Label.SKIN).masked_fill(ear, Label.EAR))
    long, short = (resize(((X > 183) & (end > Y)).float(), SIZE) for end in (400, 205))
    ear = resize(ear.float(), SIZE)
    assert mean_within(long, ear) < 0.85 and mean_within(_over_ears(long, source), ear) > 0.99
    assert torch.equal(_over_ears(short, source), short)


def test_roots_take_some_of_the_skins_colour_and_the_lengths_none():
    skin, black = (
        torch.tensor(rgb).view(1, 3, 1, 1).expand(-1, -1, *canvas.SIZE) for rgb in ((0.8, 0.6, 0.5), (0.1,) * 3)
    )
    colour = on_skin(black, (Y < 160).float(), skin, AIR + Label.SKIN, WHOLE)[0, :, :, 280]
    red, _, blue = colour[:, 157]
    assert 0.11 < blue < red < 0.2 and torch.allclose(colour[:, :110], torch.tensor(0.1), atol=1e-3)
