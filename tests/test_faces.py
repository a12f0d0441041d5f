"""MediaPipe's models in torch, and the search for faces."""

import cmath
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hair_pipeline import examples, from_pillow, read_photo, to_pillow
from hair_pipeline.networks.faces import FaceFinder
from hair_pipeline.networks.lite import Pyramid, Square
from hair_pipeline.networks.tflite import Interpreter
from hair_pipeline.weights.catalogue import default_folder
from hair_pipeline.weights.fetch import fetch

PEOPLE = ("curly", "fringe", "grey-crop", "long-blonde", "long-dark", "red-waves", "short-dark", "turned")
# For each output of each model on `waves`, as LiteRT 2.5.1 computes it: the mean, and the mean under a cosine.
LITERT = {
    "face_detection_full_range_sparse": [0.8222, 3.4405e-05, -6.241, 0.0035255],
    "face_detection_short_range": [5.762, -0.0035279, -5.2006, -0.070518],
    "face_landmark": [68.57, -0.050143, -8.2272, -8.2272],
    "palm_detection_lite": [5.701, 0.0067083, -7.9031, 0.022831],
    "hand_landmark_lite": [60.727, -1.3234, 0.0020674, 0.0020674, 0.91092, 0.91092, -0.0029512, -0.0011339],
}


def waves(side):
    y, x, channel = np.ogrid[:side, :side, :3]
    return (0.5 + 0.5 * np.sin(x / (5 + channel) + 3 * np.cos(y / 11))).astype(np.float32)[None]


def summary(output):
    values = np.asarray(output, float).flatten()
    return [values.mean(), (values * np.cos(np.arange(len(values)))).mean()]


@pytest.fixture(scope="module")
def files():
    return fetch("faces", default_folder())


@pytest.fixture(scope="module")
def find(files):
    """A function from a Pillow picture to its faces' landmarks, as complex numbers."""
    finder = FaceFinder(files)
    return lambda picture: [torch.complex(*face.T[:2]) for face in finder(from_pillow(picture).pixels)]


@pytest.mark.parametrize("one_dnn", [True, False])
@pytest.mark.parametrize("name", LITERT)
def test_a_model_gives_what_litert_gives(files, monkeypatch, name, one_dnn):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: one_dnn)
    run = Interpreter(files[f"{name}.tflite"])
    picture = torch.from_numpy(waves(run.side))
    outputs = run(torch.cat([1 - picture, picture]))
    assert [value for output in outputs for value in summary(output[1])] == pytest.approx(LITERT[name], 1e-3, 1e-4)


@given(st.floats(300, 700), st.floats(300, 500), st.floats(20, 400), st.floats(-4, 4))
def test_a_cut_shows_the_places_that_its_frame_names(x, y, side, roll):
    places = torch.stack(torch.meshgrid(torch.arange(1003.0), torch.arange(801.0), indexing="xy")) + 0.5
    square = Square(x, y, side, roll)
    cut = Pyramid(torch.cat([places, places[:1]])[None] / 1003).cut(square, 32)
    assert torch.allclose(1003 * cut[0, 9, 20, :2], square.frame(32) @ torch.tensor([20.5, 9.5, 1]), atol=0.05)


@pytest.mark.parametrize("size", [(1, 1), (5000, 1), (3, 900)])
def test_a_sliver_has_no_face(find, size):
    assert find(Image.new("RGB", size, "grey")) == []


def turned(points, degrees, before, after):
    """Where points lie once Pillow has turned a picture of size `before` into one of size `after`."""
    return (points - complex(*before) / 2) * cmath.exp(-1j * math.radians(degrees)) + complex(*after) / 2


def error(found, wanted):
    """The mean distance between landmarks, in widths across the eyes."""
    return float((found - wanted).abs().mean() / (wanted[263] - wanted[33]).abs())


def assert_found_alike(find, picture, degrees):
    rolled = picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    wanted, found = [turned(face, degrees, picture.size, rolled.size) for face in find(picture)], find(rolled)
    assert len(found) == len(wanted) > 0
    assert all(min(error(face, other) for face in found) < 0.02 for other in wanted)


@pytest.mark.parametrize(
    ("name", "degrees"), [*zip(PEOPLE, (30, 55, 90, 135, 180, 215, 270, 160), strict=True), ("two-people", 180)]
)
def test_a_photo_at_any_roll_gives_the_upright_landmarks_turned(find, name, degrees):
    assert_found_alike(find, Image.open(examples.path(name)), degrees)


@pytest.mark.parametrize("name", ["messy-top-knot", "short-high-top-waistcoat", "two-afros-patterned-dresses"])
def test_real_photos_upside_down(find, shared_data, name):
    assert_found_alike(find, to_pillow(read_photo(shared_data / "everyday" / f"{name}.jpg").pixels), 180)


def test_the_back_of_a_head_has_no_face_at_any_roll(find, shared_data):
    picture = Image.open(shared_data / "everyday" / "back-long-copper.jpg")
    assert find(picture.rotate(135, Image.Resampling.BICUBIC, expand=True, fillcolor="grey")) == []


def test_fifty_small_faces_are_all_found_each_at_its_own_roll(find):
    heads = []
    for name in PEOPLE:
        picture = Image.open(examples.path(name))
        (face,) = find(picture)
        centre, reach = complex(face.mean()), 1.6 * float(face.imag.max() - face.imag.min())
        box = centre.real - reach, centre.imag - reach, centre.real + reach, centre.imag + reach
        heads.append((picture.crop(box).resize((320, 320)), (face - centre) * 160 / reach))  # the face is 100 high
    crowd, wanted = Image.new("RGB", (4000, 3000), "grey"), []
    for number in range(50):
        (head, face), x, y = heads[number % 8], 200 + 400 * (number % 10), 300 + 600 * (number // 10)
        degrees = 47 * number * (number % 3 == 0)
        crowd.paste(head.rotate(degrees, Image.Resampling.BICUBIC), (x - 160, y - 160))
        wanted.append(turned(face, degrees, (0, 0), (2 * x, 2 * y)))
    found = find(crowd)
    assert len(found) == 50
    assert all(min(error(face, other) for face in found) < 0.06 for other in wanted)
