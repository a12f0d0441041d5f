"""The evaluation's pairs and measures, on inputs whose answers are known."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hair_pipeline import canvas
from hair_pipeline.errors import HairError
from hair_pipeline.evaluation.groups import skin_tone
from hair_pipeline.evaluation.loho import orthogonal
from hair_pipeline.evaluation.metrics import Look, kept, transferred
from hair_pipeline.evaluation.pairs import draw_cases, list_photos
from hair_pipeline.evaluation.realism import Sample, frechet_distance, kernel_distances
from hair_pipeline.labels import Label


@given(st.integers(2, 12), st.integers(0, 2**63 - 1), st.data())
def test_pairs_are_seeded_distinct_even_and_only_added_to(count, seed, data):
    photos = [Path(f"IMG_{index}.jpg") for index in range(count)]
    every = draw_cases(photos, count * (count - 1), seed)
    assert len({(case.source, case.reference) for case in every if case.source != case.reference}) == len(every)
    assert not any(case.truth for case in every)
    for side in ("source", "reference"):
        assert Counter(getattr(case, side) for case in every[:count]) == Counter(photos)
    fewer = data.draw(st.integers(1, len(every)))
    assert draw_cases(photos, fewer, seed) == every[:fewer]


def test_another_seed_draws_other_pairs():
    photos = [Path(f"{index}.jpg") for index in range(20)]
    assert draw_cases(photos, 5, 0) != draw_cases(photos, 5, 1)


def test_the_truth_is_the_references_person_from_the_sources_side():
    photos = [Path(name) for name in ("a_b_front.jpg", "a_b_left.png", "c_Front.jpg", "other.jpg")]
    found = {(case.source.name, case.reference.name): case.truth for case in draw_cases(photos, 10, 0)}
    assert ("a_b_front.jpg", "a_b_left.png") not in found
    assert found["c_Front.jpg", "a_b_left.png"] == Path("a_b_front.jpg")
    assert found["a_b_front.jpg", "c_Front.jpg"] == Path("c_Front.jpg")
    assert found["a_b_left.png", "c_Front.jpg"] is found["other.jpg", "a_b_left.png"] is None
    with pytest.raises(HairError, match="only 10 pairs"):
        draw_cases(photos, 11, 0)
    with pytest.raises(HairError, match="two people"):
        draw_cases(photos[:2], 1, 0)


def test_photos_are_listed_once_and_the_output_may_not_lie_among_them(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_photos([tmp_path, tmp_path / "a.png"], tmp_path / "out")] == ["a.png", "b.JPG"]
    with pytest.raises(HairError, match="another output folder"):
        list_photos([tmp_path], tmp_path / "out" / "..")
    with pytest.raises(HairError, match="There is no"):
        list_photos([tmp_path / "absent"], tmp_path / "out")


def picture(hair_rows, hair=0.2, rest=0.6, label=Label.HAIR):
    """Flat colours, with a band of `label` over these rows of the canvas."""
    image = torch.tensor(rest).view(1, -1, 1, 1).expand(1, 3, *canvas.SIZE).clone()
    labels = torch.zeros(1, 1, *canvas.SIZE, dtype=torch.uint8)
    image[:, :, slice(*hair_rows)], labels[:, :, slice(*hair_rows)] = torch.tensor(hair).view(-1, 1, 1), label
    return Look(image, torch.ones_like(image[:, :1]), labels, torch.zeros(384))


def test_what_is_kept_is_measured_away_from_both_hairs():
    source = picture((100, 140))
    assert kept(picture((120, 180), hair=0.9), source) == pytest.approx({"psnr": 58.9, "ssim": 1}, rel=1e-3)
    brighter = kept(picture((100, 140), rest=0.7), source)
    assert brighter["psnr"] == pytest.approx(20, abs=0.01) and brighter["ssim"] < 0.995
    assert kept(picture((0, canvas.HEIGHT)), source) == {}


def test_shape_and_colour_are_measured_against_the_truth_in_the_crop_and_over_the_head():
    top = canvas.TOP
    result, reference = picture((top, top + 40), hair=0.0), picture((0, 200), hair=0.0)
    scores = transferred(result, reference, picture((top - 80, top + 80), hair=1.0))
    assert scores == pytest.approx({"shape": 0.5, "head shape": 0.25, "colour": 100, "head colour": 100}, rel=1e-3)
    assert transferred(result, reference, None) == {"colour": 0, "head colour": 0}
    assert transferred(picture((0, 0)), reference, reference) == {"shape": 0, "head shape": 0}


def test_skin_tones_are_told_apart():
    skins = {"light": (0.93, 0.78, 0.69), "medium": (0.72, 0.53, 0.41), "dark": (0.36, 0.23, 0.17)}
    assert [skin_tone(picture((200, 300), rgb, label=Label.SKIN)) for rgb in skins.values()] == list(skins)


def test_realism_grows_with_the_distance_and_copying_the_sources_earns_nothing():
    features, people = torch.randn(200, 8, generator=torch.Generator().manual_seed(0)), range(200)
    real = Sample(features, people)
    copies, near, far = (kernel_distances(Sample(features + shift, people), real) for shift in (0, 0.3, 0.6))
    assert abs(copies.mean()) < copies.std() / 2
    assert copies.mean() + 3 * copies.std() < near.mean() and (near < far).all()
    assert frechet_distance(Sample(features + 0.5, people), real) == pytest.approx(8 * 0.5**2, abs=1e-4)


def test_the_appearance_gradient_loses_only_its_part_along_the_structure_gradient():
    variable = torch.tensor([1.0, 2.0], requires_grad=True)
    appearance = variable.square().sum()
    loss = orthogonal(appearance, 5 * variable[0], variable)
    assert loss == appearance and torch.autograd.grad(loss, variable)[0].tolist() == [0, 4]


def test_the_help_needs_no_torch(tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "hair_pipeline", "evaluate", "--help"]
    shown = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "--baseline-pairs" in shown.stdout and " torch" not in shown.stderr
