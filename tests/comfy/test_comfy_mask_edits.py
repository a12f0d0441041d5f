"""The parser of stored brush strokes. It needs no ComfyUI."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from plugin import node_module

edits, likeness = node_module("mask_edits"), node_module("likeness")
WIDTH, HEIGHT = edits.canvas.WIDTH, edits.canvas.HEIGHT

points = st.tuples(st.integers(0, WIDTH - 1), st.integers(0, HEIGHT - 1))
strokes = st.tuples(
    st.sampled_from(list(edits.BRUSHES)), st.integers(1, edits.MAX_RADIUS), st.lists(points, min_size=1, max_size=6)
)
drawings = st.lists(strokes, min_size=1, max_size=4)


def written(drawing):
    words = ([brush, radius, *(number for point in path for number in point)] for brush, radius, path in drawing)
    return ";".join(["v1", *(" ".join(map(str, stroke)) for stroke in words)])


@pytest.mark.parametrize("text", ["", " \n", "v1"])
def test_blank_edits_hold_no_strokes(text):
    assert edits.parse(text) == ()


def test_later_strokes_cover_and_erase_earlier_ones():
    painted = edits.paint(edits.parse("v1;hair 10 100 50 200 50;skin 4 130 50;erase 4 170 50;background 2 9 300"))
    assert painted.shape == (1, 1, HEIGHT, WIDTH)
    assert painted.dtype == torch.uint8
    assert painted[0, 0, 50, [89, 91, 130, 150, 170, 209, 212]].tolist() == [0, 1, 2, 1, 0, 1, 0]
    assert painted[0, 0, [38, 41, 59, 62], 150].tolist() == [0, 1, 1, 0]
    assert painted[0, 0, 300, 9] == edits.Brush.BACKGROUND


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v3;hair 5 1 1", "newer plugin"),
        ("v2;photo 1 abc;hair 5 1 1", "mark of their photo"),
        ('{"strokes": []}', "damaged"),
        ("v1;hair 5 1 1;wig 5 1 1", "stroke 2 is not"),
        ("v1;hair 5 1 1 7", "pairs"),
        ("v1;hair 5", "pairs"),
        ("v1;hair 5 -1 1", "whole numbers"),
        ("v1;hair 5 1.5 nan", "whole numbers"),
        ("v1;hair 5 1 " + "9" * 5000, "whole numbers"),
        ("v1;hair 0 1 1", "radius"),
        ("v1;hair 9999 1 1", "radius"),
        (f"v1;hair 5 {WIDTH} 1", "leaves"),
        (f"v1;hair 5 1 {HEIGHT}", "leaves"),
        ("v1;hair 5" + " 1 1" * edits.MAX_LENGTH, "longer than"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_edits_are_refused_with_their_cause(text, cause):
    with pytest.raises(edits.HairError, match=cause):
        edits.parse(text)


@given(drawings)
def test_written_strokes_are_read_back_and_the_last_lies_on_top(drawing):
    parsed = edits.parse(written(drawing))
    assert parsed == tuple(edits.Stroke(edits.BRUSHES[brush], radius, tuple(path)) for brush, radius, path in drawing)
    painted = edits.paint(parsed)
    assert all(painted[0, 0, y, x] == parsed[-1].brush for x, y in parsed[-1].points)


@settings(max_examples=400)
@given(drawings, st.integers(0, 200), st.integers(0, 5), st.text(max_size=6) | st.text("0123456789 ;-v", max_size=6))
def test_damaged_edits_are_refused_in_one_line_or_stay_in_bounds(drawing, at, cut, noise):
    text = written(drawing)
    at %= len(text)
    try:
        parsed = edits.parse(text[:at] + noise + text[at + cut :])
    except edits.HairError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(1 <= stroke.radius <= edits.MAX_RADIUS for stroke in parsed)
        assert all(0 <= x < WIDTH and 0 <= y < HEIGHT for stroke in parsed for x, y in stroke.points)
        assert edits.paint(parsed).max() <= max(edits.Brush)


def test_strokes_apply_to_their_own_face_in_their_own_photo(example):
    pixels = example("short-dark").pixels
    mark, other = likeness.mark_of(pixels, 1), likeness.mark_of(example("long-dark").pixels, 1)
    parsed = edits.parse(f"v2;hair 1 1 1;photo {mark};remove 2 1 1;hair 3 1 1;photo {other};skin 4 1 1")

    def radii(pixels, face):
        return [stroke.radius for stroke in edits.on_face(parsed, likeness.mark_of(pixels, face))]

    halved = torch.nn.functional.avg_pool2d(pixels, 2).mul(255).round().div(255)
    assert radii(pixels, 1) == radii(halved, 1) == [1, 2, 3]
    assert radii(example("long-dark").pixels, 1) == [1, 4]
    assert radii(pixels, 2) == radii(pixels.flip(3), 1) == radii(example("curly").pixels, 1) == [1]


@pytest.mark.parametrize("name", likeness.REDRAWN)
def test_strokes_on_an_example_face_outlive_its_redrawing(example, name):
    stored = edits.parse(f"v2;photo 1 {likeness.REDRAWN[name]['earlier']};hair 5 200 150")
    assert edits.on_face(stored, likeness.mark_of(example(name).pixels, 1)) == stored
    assert not edits.on_face(stored, likeness.mark_of(example("silver").pixels, 1))
