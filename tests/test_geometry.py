"""The canvas, its windows, and the way to and from a photo."""

import math
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from hair_pipeline import HairError, canvas
from hair_pipeline.geometry import mirror_landmarks, yaw
from hair_pipeline.imaging import affine
from hair_pipeline.imaging.filters import blur, bounds, dilate, fill, opaque, resize, signed_distance
from hair_pipeline.imaging.sampling import read_at
from hair_pipeline.lifting import picture_in
from hair_pipeline.networks.faces import LEFT_EYE, RIGHT_EYE
from hair_pipeline.stages.paste import paste_back
from hair_pipeline.values import Blended, Overlay, Photo
from hair_pipeline.window import WHOLE, Window


@st.composite
def heads(draw):
    """A smooth photo with a canvas anywhere on it, at any scale and roll."""
    size = draw(st.integers(40, 400)), draw(st.integers(40, 400))
    pixels = resize(torch.rand(1, 3, 4, 4, generator=torch.Generator().manual_seed(draw(st.integers(0, 99)))), size)
    scale, roll = draw(st.floats(0.15, 3)), draw(st.floats(-math.pi, math.pi))
    turn = scale * torch.tensor([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
    face = torch.tensor([draw(st.floats(0, 1)) * size[1], draw(st.floats(0, 1)) * size[0]])
    to_photo = torch.cat([turn, (face - turn @ torch.tensor(canvas.CENTRE).float())[:, None]], 1)
    blank = torch.zeros(1, 1, *canvas.SIZE)
    return SimpleNamespace(
        photo=Photo(pixels), to_photo=to_photo, image=blank, labels=blank.byte(), amodal=blank, notes=()
    )


def pasted(head, keep, add):
    nothing = torch.zeros_like(add[:, :1])
    overlay = Overlay(opaque(keep), torch.cat([add, nothing], 1), nothing, nothing, WHOLE)
    return paste_back(Blended(head, "toy", 0, None, None, overlay)).photo.pixels


@settings(max_examples=25)
@given(heads())
def test_crop_then_paste_is_the_identity(head):
    picture = picture_in(head, WHOLE, 8)
    assert (pasted(head, torch.zeros_like(picture), picture) - head.photo.pixels).abs().max() < 0.04


@settings(max_examples=25)
@given(heads())
def test_pasting_changes_only_the_pixels_under_the_overlay(head):
    add = torch.zeros(1, 3, *canvas.SIZE)
    x, y = canvas.CENTRE
    add[..., y - 30 : y + 30, x - 30 : x + 30] = 0.2
    changed = (pasted(head, torch.ones_like(add), add) != head.photo.pixels)[0].any(0).nonzero().flip(1) + 0.5
    reach = (affine.move(affine.invert(head.to_photo), changed) - torch.tensor([x, y])).abs()
    assert len(changed) and reach.max() < 33 + 4 / affine.zoom(head.to_photo)


@settings(max_examples=10)
@given(heads(), st.integers(1, 9000))
def test_pasting_in_bands_leaves_no_seam(head, band):
    add = 0.2 * blur(torch.rand(1, 3, *canvas.SIZE, generator=torch.Generator().manual_seed(0)), 8)
    whole = pasted(head, 1 - add, add)
    with patch("hair_pipeline.io.form._BAND", band):
        assert torch.allclose(pasted(head, 1 - add, add), whole, atol=0.01)


@settings(max_examples=1)
@given(heads())
def test_a_blend_that_is_not_numbers_is_an_error(head):
    add = torch.full((1, 3, *canvas.SIZE), torch.nan)
    with pytest.raises(HairError, match="not numbers"):
        pasted(head, add, add)


@settings(max_examples=25)
@given(st.integers(0, 559), st.integers(0, 559), st.integers(0, 60), st.integers(4, 20))
def test_a_window_holds_its_mask_and_reads_what_the_canvas_has(x, y, margin, per_cell):
    mask = torch.zeros(1, 1, *canvas.SIZE)
    mask[..., y, x] = 1
    window = Window.around(mask, margin)
    assert torch.equal(window.to_map(window.of(mask)), mask)
    where = window.positions(per_cell, mask.device)
    assert torch.allclose(window.sample(where, where), where, atol=0.05)
    assert torch.allclose(affine.move(window.frame(per_cell), torch.tensor([[0.5, 0.5]]))[0], where[0, :, 0, 0])


@given(st.integers(0, 559), st.integers(0, 559), st.integers(0, 60), st.sampled_from([1, 8, 16]))
def test_bounds_of_few_sizes_hold_the_tight_ones_and_are_no_wider_than_needed(first, second, margin, multiple):
    mask = torch.zeros(1, 1, *canvas.SIZE)
    mask[..., first, second] = mask[..., 300, first] = 1
    for tight, wide in zip(bounds(mask, margin, multiple), bounds(mask, margin, multiple, sizes=5), strict=True):
        assert 0 <= wide.start <= tight.start and tight.stop <= wide.stop <= 560 and wide.start % multiple == 0
        assert wide.stop - wide.start == 112 * math.ceil((tight.stop - tight.start) / 112)


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(0, 12))
def test_dilation_is_a_square_maximum(seed, pixels):
    picture = torch.rand(1, 2, 17, 9, generator=torch.Generator().manual_seed(seed))
    assert torch.equal(dilate(picture, pixels), torch.nn.functional.max_pool2d(picture, 2 * pixels + 1, 1, pixels))


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(2, 70), st.integers(2, 70))
def test_fill_keeps_what_is_known_and_stays_in_its_range(seed, height, width):
    picture, chance = torch.rand(2, 1, 1, height, width, generator=torch.Generator().manual_seed(seed))
    known = (chance <= chance.quantile(0.1)).float()
    filled, given_values = fill(picture, known), picture[known > 0]
    assert torch.allclose(filled[known > 0], given_values, atol=1e-5)
    assert given_values.min() - 1e-5 <= filled.min() and filled.max() <= given_values.max() + 1e-5


@pytest.mark.parametrize("sigma", [1, 2.5, 4, 9])
def test_blur_has_its_width_and_does_not_shift(sigma):
    picture = torch.zeros(1, 1, 120, 120)
    picture[..., 54:66, 54:66] = 1
    weights, xs = blur(picture, sigma).sum(2).flatten() / 144, torch.arange(120) - 59.5
    assert abs((weights * xs).sum()) < 0.05
    assert ((weights * xs**2).sum() - 143 / 12).sqrt() == pytest.approx(sigma, rel=0.15)


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(1, 50), st.integers(1, 50), st.floats(0.3, 2.9))
def test_blur_is_a_gaussian_that_repeats_the_border(seed, height, width, sigma):
    picture = torch.rand(2, 3, height, width, generator=torch.Generator().manual_seed(seed))
    wanted = ndimage.gaussian_filter(picture, sigma, mode="nearest", radius=math.ceil(2.5 * sigma), axes=(2, 3))
    assert torch.allclose(blur(picture, sigma), torch.from_numpy(wanted), atol=1e-5)


@settings(max_examples=25)
@given(st.integers(1, 9), st.integers(1, 30), st.sampled_from(["nearest", "bilinear", "bicubic"]))
def test_reading_a_picture_gives_the_same_on_any_number_of_threads(threads, height, mode):
    seeded = torch.Generator().manual_seed(height)
    picture, grid = torch.rand(1, 3, 9, 7, generator=seeded), torch.randn(1, height, 5, 2, generator=seeded)
    with patch("torch.get_num_threads", lambda: threads), patch("hair_pipeline.imaging.sampling._SHARED", 0):
        read = read_at(picture, grid, mode)
    assert torch.equal(read, torch.nn.functional.grid_sample(picture, grid, mode, align_corners=False))


def test_signed_distance_is_positive_inside():
    mask = torch.zeros(1, 1, 3, 6)
    mask[..., 3:] = 1
    assert signed_distance(mask)[0, 0, 1].tolist() == [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]


@settings(max_examples=15)
@given(st.sampled_from(["source", "reference"]), st.floats(-50, 50), st.floats(-25, 25), st.floats(-30, 30))
def test_mirrored_landmarks_are_those_of_a_face_that_is_turned_the_other_way(run, who, turn, tip, aside):
    face = getattr(run, who).head.landmarks
    turning = torch.from_numpy(Rotation.from_euler("yx", [turn, tip], degrees=True).as_matrix()).float()
    face = (face - face.mean(0)) @ turning.T + face.mean(0) + torch.tensor([aside, 0, 0])
    mirrored = mirror_landmarks(face)
    assert yaw(mirrored) == pytest.approx(-yaw(face), abs=1)
    assert (mirror_landmarks(mirrored) - face).norm(dim=1).mean() < 0.5
    for one, twin in ((LEFT_EYE, RIGHT_EYE), (RIGHT_EYE, LEFT_EYE), ([152], [152]), ([234], [454])):
        x, y, _ = face[twin].mean(0).tolist()
        assert mirrored[one, :2].mean(0).tolist() == pytest.approx([canvas.WIDTH - x, y], abs=1)


@given(st.integers(0, 500), st.integers(0, 500), st.integers(1, 59), st.integers(1, 59), st.integers(3, 14))
def test_a_networks_window_holds_the_mask_and_begins_on_its_coarsest_grid(top, left, height, width, sizes):
    mask = torch.zeros(1, 1, *canvas.SIZE)
    mask[..., top : top + height, left : left + width] = 1
    window = Window.around(mask, 5, sizes)
    assert window.of(mask).sum() == mask.sum() and window.top % 4 == window.left % 4 == 0
